import type { ReactNode } from "react";
import type { Tone } from "./badge.js";
import { Icon, type IconName } from "./icon.js";

const ICONS: Readonly<Record<Tone, IconName>> = {
  neutral: "info",
  accent: "info",
  success: "check",
  warning: "warning",
  danger: "error",
};

interface Props {
  readonly tone: Tone;
  readonly icon?: IconName;
  readonly title?: ReactNode;
  readonly actions?: ReactNode;
  readonly children?: ReactNode;
}

export function Callout({ tone, icon = ICONS[tone], title, actions, children }: Props): ReactNode {
  return (
    <div className={`callout tone-${tone}`} role={tone === "danger" ? "alert" : undefined}>
      <Icon name={icon} />
      <div className="callout-text">
        {title && <strong>{title}</strong>}
        {children}
      </div>
      {actions && <div className="actions">{actions}</div>}
    </div>
  );
}
