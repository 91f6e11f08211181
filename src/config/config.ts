import type { Definition } from "../domain/definition.js";
import { FreshetError } from "../domain/errors.js";
import type { Expectations } from "../domain/expectations.js";
import { quoted } from "../domain/phrases.js";
import type { Names } from "../domain/run.js";
import type { ShareSpec, SourceSpec } from "../ports/connector.js";
import { suggestion } from "../ports/settings.js";
import type { Destination } from "./alerts.js";
import type { ArchiveSettings } from "./archive.js";
import type { Inputs } from "./inputs.js";
import type { Problem } from "./problems.js";
import type { RateLimit } from "./rate-limit.js";
import type { BackfillPolicy, EntitySettings } from "./schema.js";
import type { Workers } from "./workers.js";

/** A freshet.yaml that has been checked and resolved. */
export interface Config {
  readonly file: string;
  /** The files that it includes. */
  readonly inputs: Inputs;
  readonly stateDir: string;
  readonly archive: ArchiveSettings;
  /** In bytes. */
  readonly memoryLimit: number | undefined;
  readonly transfers: readonly Transfer[];
  readonly datasets: ReadonlyMap<string, Inheritor>;
  /** Every source by name, in use or not. An error while a variable that it needs is unset. */
  readonly sources: ReadonlyMap<string, SourceSpec | FreshetError>;
  /** Every share by name, in use or not. An error while a variable that it needs is unset. */
  readonly shares: ReadonlyMap<string, ShareSpec | FreshetError>;
  readonly alerts: readonly Destination[];
  /** An error while a variable that it needs is unset. */
  readonly workers: Workers | FreshetError | undefined;
  readonly publicUrl: string | undefined;
  readonly warnings: readonly Problem[];
  readonly secrets: readonly string[];
}

/** A dataset or an entity, as far as reuse goes. */
export interface Inheritor {
  /** The dataset that it takes settings from. */
  readonly use?: string;
  /** As they are written, with those that it inherits. */
  readonly settings?: unknown;
}

export interface Transfer {
  readonly name: string;
  readonly renamedFrom: string | undefined;
  readonly sourceName: string;
  readonly shareName: string;
  readonly schedule: string | undefined;
  readonly timezone: string;
  readonly concurrency: number;
  readonly rateLimit: RateLimit | undefined;
  readonly backfill: BackfillPolicy;
  readonly entities: readonly Entity[];
}

export interface Entity extends Inheritor {
  readonly name: string;
  readonly renamedFrom: string | undefined;
  /** False if it or its transfer says so. */
  readonly enabled: boolean;
  /** `backfillOnNextRun`, from the entity and from its transfer. */
  readonly backfillLabels: readonly (string | true)[];
  readonly expect: Expectations;
  /** An error while a variable that the source or the share needs is unset. */
  readonly route: Route | FreshetError;
}

/** Where an entity's data comes from and goes to, and under which definition. */
export interface Route {
  readonly source: SourceSpec;
  /** Equal for sources with the same settings, whatever their names. It depends on secrets, so never store or show it. */
  readonly sourceId: string;
  readonly share: ShareSpec;
  /** A table's name, or a folder of the source: empty, or ending in `/`. */
  readonly location: string;
  /** A table's name, or such a folder of the share. */
  readonly target: string;
  readonly definition: Definition;
  /** From a table to files: the setting under which the config says how to write them. */
  readonly exportSetting?: "export" | "fileOptions";
  /** The settings for reading the source that are outside the definition. */
  readonly reading: Pick<
    EntitySettings,
    | "lookback"
    | "readyWhen"
    | "partition"
    | "onBadFile"
    | "optionalColumns"
    | "sameDateSnapshots"
    | "partialSnapshots"
    | "reconcile"
    | "ttl"
    | "onDeleted"
    | "changes"
    // As it is written. Beside `select` the definition has none.
    | "exclude"
  >;
}

/** Whether a route delivers rows, rather than copies of files. */
export function deliversRows({ source, share, definition }: Route): boolean {
  return source.holds === "tables" || share.holds === "tables" || definition.export !== null;
}

/** Which entities a command is for. What is left out means all. */
export interface Scope {
  readonly transfers?: readonly string[];
  readonly entities?: readonly string[];
}

export interface Selected {
  readonly transfer: Transfer;
  readonly entity: Entity;
}

export function namesOf({ transfer, entity }: Selected): Names {
  return { transfer: transfer.name, entity: entity.name };
}

export function select(config: Config, { transfers = [], entities = [] }: Scope): Selected[] {
  const inScope = <Named extends { name: string }>(all: readonly Named[], names: readonly string[], noun: string) => {
    const known = [...new Set(all.map(({ name }) => name))];
    const unknown = names.find((name) => !known.includes(name));
    if (unknown !== undefined) {
      throw new FreshetError("usage", `There is no ${noun} ${quoted(unknown)}.`, suggestion(unknown, known));
    }
    return all.filter(({ name }) => names.length === 0 || names.includes(name));
  };
  const candidates = inScope(config.transfers, transfers, "transfer").flatMap((transfer) =>
    transfer.entities.map((entity) => ({ name: entity.name, transfer, entity })),
  );
  return inScope(candidates, entities, "entity");
}
