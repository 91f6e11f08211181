import type { SliceOptions } from "../../domain/backfill.js";
import type { ConsentOptions } from "../../domain/consent.js";
import type { Warned } from "../../domain/warnings.js";
import type { Blocker, Failure, OpenShare, Preview, RecipientStanding, Role } from "../../index.js";

export interface Me {
  readonly name: string;
  readonly role: Role;
  readonly transfers: readonly string[] | null;
  readonly readOnlyConfig: boolean;
}

export interface BackfillBody extends ConsentOptions, Partial<SliceOptions> {
  readonly mode: "next-run" | "full" | "range";
  readonly entities?: readonly string[];
  readonly from?: string;
  readonly to?: string;
  readonly at?: string;
  readonly description?: string;
  readonly set?: Readonly<Record<string, string>>;
  readonly ignoreOverlap?: boolean;
  readonly ignoreSchedule?: boolean;
}

export type EntityBlocker = Blocker & { readonly entity?: string };

/** The definition that a dialog is about, if it is known. */
export interface Shown {
  readonly fingerprint?: string | null;
}

export interface DryRun {
  readonly plans: readonly Preview[];
}

/** What runs, flags, dismissals and verifications have in common. */
export interface EntityOutcome extends Warned {
  readonly entity: string;
  readonly blockers: readonly Blocker[];
  readonly error?: Failure;
}

export interface RecipientsResponse {
  readonly recipients: readonly RecipientStanding[];
  readonly revoked: readonly string[];
  readonly shares: readonly OpenShare[];
  readonly endpoint: string | null;
}
