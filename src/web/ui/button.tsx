import type { ComponentProps, ReactNode } from "react";
import { Link } from "wouter";
import { Icon, type IconName } from "./icon.js";

interface ButtonStyle {
  readonly variant?: "plain" | "primary" | "danger" | "quiet";
  readonly small?: boolean;
  readonly icon?: IconName;
  readonly children?: ReactNode;
}

function classOf(variant: ButtonStyle["variant"] = "plain", small = false): string {
  return `button button-${variant}${small ? " button-small" : ""}`;
}

export type ButtonProps = ButtonStyle & ComponentProps<"button"> & { readonly busy?: boolean };

/** A busy button ignores clicks but isn't disabled, so that it keeps the focus. */
export function Button({ variant, small, icon, busy, children, onClick, ...rest }: ButtonProps): ReactNode {
  const shown = busy ? "spinner" : icon;
  return (
    <button
      type="button"
      className={classOf(variant, small)}
      aria-busy={busy}
      onClick={busy ? (event) => event.preventDefault() : onClick}
      {...rest}
    >
      {shown && <Icon name={shown} />}
      {children}
    </button>
  );
}

export function LinkButton({ variant, small, icon, href, children }: ButtonStyle & { href: string }): ReactNode {
  return (
    <Link href={href} className={classOf(variant, small)}>
      {icon && <Icon name={icon} />}
      {children}
    </Link>
  );
}
