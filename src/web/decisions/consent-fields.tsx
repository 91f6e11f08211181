import type { ReactNode } from "react";
import type { ConsentOptions } from "../../domain/consent.js";
import type { StepConsent } from "../../domain/next-step.js";
import { textOf } from "../../domain/next-step.js";
import type { EntityBlocker } from "../api/types.js";
import { Checkbox, Choice } from "../ui/fields.js";
import { choiceOf } from "./dry-run-summary.js";
import { GUARDS } from "./guards.js";

export interface ConsentProps {
  readonly consent: ConsentOptions;
  readonly onChange: (consent: ConsentOptions) => void;
}

const KEEP = ["keep", "Keep it", "Consumers keep it, as Freshet last read it."] as const;
const DROP = ["drop", "Drop it", "Consumers lose it: the source can't give it again."] as const;
const LEAVE = ["leave", "Leave it alone", "Skip the slices that have expired data."] as const;

/** With `optional`, making no choice is a choice too. */
export function ExpiredChoice(props: ConsentProps & { legend: string; optional?: boolean }): ReactNode {
  const { consent, onChange, legend, optional } = props;
  return (
    <Choice
      label={legend}
      look="cards"
      value={choiceOf(consent) ?? (optional ? "leave" : undefined)}
      onChange={(choice) => onChange({ ...consent, keepExpired: choice === "keep", acceptLoss: choice === "drop" })}
      options={optional ? [LEAVE, KEEP, DROP] : [KEEP, DROP]}
    />
  );
}

/** The choice that a step offers, to start a dialog with. A guard's box always starts unticked. */
export function offeredChoice({ keepExpired, acceptLoss }: StepConsent = {}): ConsentOptions {
  return { keepExpired, acceptLoss };
}

/** A box for each guard that blocks or is `offered`, which stays once ticking it has lifted the blocker. */
export function GuardFields({
  consent,
  onChange,
  blockers = [],
  offered,
}: ConsentProps & { blockers?: readonly EntityBlocker[]; offered?: StepConsent }): ReactNode {
  return GUARDS.map(({ code, option, label }) => {
    const causes = blockers
      .filter((one) => one.code === code)
      .map((one) => `${one.entity ? `${one.entity}: ` : ""}${textOf(one)}`);
    return (
      (causes.length > 0 || consent[option] || offered?.[option]) && (
        <div key={code} className="callout tone-warning">
          <Checkbox
            label={label}
            hint={causes.join(" ")}
            value={consent[option] ?? false}
            onChange={(value) => onChange({ ...consent, [option]: value })}
          />
        </div>
      )
    );
  });
}
