import type { ReactNode } from "react";
import { Icon, type IconName } from "./icon.js";

export type Tone = "neutral" | "accent" | "success" | "warning" | "danger";

export interface BadgeStyle {
  readonly label: string;
  readonly tone: Tone;
  readonly icon: IconName;
}

export function Badge({ label, tone, icon }: BadgeStyle): ReactNode {
  return (
    <span className={`badge tone-${tone}`}>
      <Icon name={icon} />
      {label}
    </span>
  );
}

/** Quieter than a badge, for a column in which every row has one. */
export function Status({ label, tone, icon }: BadgeStyle): ReactNode {
  return (
    <span className={`status tone-${tone}`}>
      <Icon name={icon} />
      {label}
    </span>
  );
}
