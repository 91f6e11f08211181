import type { ReactNode } from "react";

interface Props {
  /** Those that are null, undefined or false are left out. */
  readonly facts: Readonly<Record<string, ReactNode>>;
  readonly layout?: "across" | "down";
}

export function Facts({ facts, layout = "across" }: Props): ReactNode {
  const known = Object.entries(facts).filter(([, value]) => value !== null && value !== undefined && value !== false);
  return (
    <dl className={`facts facts-${layout}`}>
      {known.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}
