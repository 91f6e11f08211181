interface StepEntity {
  readonly transfer: string;
  readonly entity: string;
}

/** The consent that a step would give. It is only an offer: whoever takes the step must still agree. */
export interface StepConsent {
  readonly acceptLoss?: boolean;
  readonly keepExpired?: boolean;
  readonly allowShrink?: boolean;
  readonly adopt?: boolean;
  readonly fingerprint?: string;
}

/** Options to add to a request that was refused. */
export interface Amendment extends StepConsent {
  readonly from?: string;
  readonly to?: string;
  readonly at?: string;
  readonly ignoreOverlap?: boolean;
  readonly ignoreSchedule?: boolean;
  readonly set?: Readonly<Record<string, string>>;
}

/** What can be done to one entity. Options are named as in the API's requests. */
export type EntityAction =
  | ({ readonly action: "run" | "rollback" | "prune" } & StepConsent)
  | ({
      readonly action: "backfill";
      /** `next-run` flags it. A range without ends is for the user to choose. */
      readonly mode: "full" | "next-run" | "range";
      readonly from?: string;
      readonly to?: string;
      readonly reprocess?: "none";
    } & StepConsent)
  | { readonly action: "verify"; readonly repair?: boolean; readonly from?: string; readonly to?: string }
  /** Without a `gap`, which is a slice or `FROM..TO`, it dismisses the recommendation. */
  | { readonly action: "dismiss"; readonly gap?: string }
  /** Without a `run`, it takes back a file that the user is to choose. */
  | { readonly action: "undo"; readonly run?: string; readonly clear?: boolean }
  | {
      readonly action: "retire";
      readonly leftovers?: boolean;
      readonly purge?: boolean;
      readonly forget?: boolean;
      readonly adopt?: boolean;
    }
  | { readonly action: "unflag" | "reinstate" | "status" | "history" }
  | { readonly action: "edit"; readonly setting?: string };

/** What a user can do next. `commandOf` words it for the command line, and the page shows it as a button. */
export type NextStep =
  | (EntityAction & StepEntity)
  | { readonly action: "resume" | "cancel" | "show"; readonly backfillId: string }
  | ({ readonly action: "retry"; readonly backfillId: string } & StepConsent)
  /** A full backfill of the entity that the message is about, from a connector, which doesn't know its name. */
  | { readonly action: "rebuild" }
  /** Makes the refused request again, with these options. */
  | ({ readonly action: "amend" } & Amendment)
  /** What only the command line can do. `words` follow the program's name. */
  | { readonly action: "shell"; readonly words: string };

/** A message and the steps that it advises. One that advises none, or that an earlier version stored, has only `message`. */
export interface Advice {
  /** For the command line, logs and alerts: each step is in it as a command. */
  readonly message: string;
  /** The same without flags or commands, except for what only the command line can do. */
  readonly text?: string;
  /** The likeliest fix is first. */
  readonly steps?: readonly NextStep[];
}

export const FULL_BACKFILL = { action: "backfill", mode: "full" } as const;
export const REBUILD: NextStep = { action: "rebuild" };

/** A step for an entity. `names` may be any record that has them, such as a run. */
export function stepFor({ transfer, entity }: StepEntity, action: EntityAction): NextStep {
  return { ...action, transfer, entity };
}

export function textOf({ message, text }: Advice): string {
  return text ?? message;
}
