import {
  type CheckedEdit,
  MemberEditor,
  type MemberText,
  newWarningTest,
  type OpenedMember,
} from "../config/editing/member-editor.js";
import { ConfigError, fieldOf, type Problem } from "../config/problems.js";
import { ConfigWatch } from "../config/watch.js";
import { SECOND } from "../domain/duration.js";
import type { EditEffect } from "../domain/edit-effect.js";
import { textOf } from "../domain/next-step.js";
import type { Recommendation } from "../domain/run.js";
import { adviceIn } from "../domain/warnings.js";
import type { Connectors } from "../ports/connector.js";
import type { EntityStatus } from "./commands/status.js";
import { Engine, type EngineOptions } from "./engine.js";
import { describeMissing } from "./schema/missing-columns.js";

/** A preview checks entities against their source and share only if their checks start within this time. */
const PREVIEW_CHECKS_WITHIN = 5 * SECOND;

export interface TransferText extends MemberText {
  readonly transfer: string;
}

export interface EntityPreview {
  readonly name: string;
  readonly change: "added" | "removed" | "kept";
  /** Null if no backfill would be recommended. */
  readonly recommendation: Recommendation | null;
  /** What changes in the columns and the rows that the customer has, step by step. */
  readonly effects: readonly EditEffect[];
}

/**
 * What saving an edit would lead to. Line numbers count within the transfer's YAML, and are 0 for anything outside it.
 * If there are problems, the other lists are empty.
 */
export interface EditPreview {
  readonly problems: readonly Problem[];
  readonly warnings: readonly Problem[];
  readonly entities: readonly EntityPreview[];
}

/** Reads and replaces one transfer's YAML in the file that holds it, without showing or touching the rest. */
export class ConfigEditor {
  readonly #connectors: Connectors;
  readonly #options: EngineOptions;
  readonly #file: string;
  readonly #members: MemberEditor;

  constructor(connectors: Connectors, options: EngineOptions = {}) {
    this.#connectors = connectors;
    this.#options = options;
    this.#file = options.config ?? "freshet.yaml";
    this.#members = new MemberEditor(connectors, this.#file, options.environment ?? process.env);
  }

  /**
   * Reads a transfer's YAML, even if its settings have problems. Throws a `ConfigError` while a file isn't valid YAML.
   */
  read(transfer: string): TransferText {
    return { transfer, ...this.#members.open({ section: "transfers", name: transfer }).shown };
  }

  /** What saving `yaml` would lead to. It changes nothing. */
  async preview(transfer: string, yaml: string): Promise<EditPreview> {
    try {
      return await this.#preview(this.#members.open({ section: "transfers", name: transfer }), yaml);
    } catch (error) {
      if (!(error instanceof ConfigError)) throw error;
      return { problems: error.problems, warnings: [], entities: [] };
    }
  }

  /**
   * Saves a transfer's YAML. Throws a `ConfigError` if the config would have problems, and `superseded` if `revision`
   * isn't the latest.
   */
  async save(transfer: string, yaml: string, revision: string): Promise<TransferText> {
    return { transfer, ...(await this.#members.save({ section: "transfers", name: transfer }, yaml, revision)) };
  }

  async #preview(opened: OpenedMember, yaml: string): Promise<EditPreview> {
    const edit = this.#members.check(opened, yaml);
    const engine = new Engine(this.#connectors, this.#options, new ConfigWatch(this.#file, () => edit.config));
    return previewTransfer(engine, opened, edit);
  }
}

/** Asks a transfer's source and share about an edit. `engine` has the edited config. Throws a `ConfigError` for a missing column. */
export async function previewTransfer(
  engine: Engine,
  opened: OpenedMember,
  { draft, config }: CheckedEdit,
): Promise<EditPreview> {
  const { file, source, secrets } = opened;
  const transfer = opened.member.name;
  const scope = { transfers: [transfer] };
  const [{ transfers }, { checks }] = await Promise.all([
    engine.status(scope, { startWithin: PREVIEW_CHECKS_WITHIN }),
    engine.checkEdit(scope),
  ]);
  const missingColumns = (areFatal: boolean): Problem[] =>
    checks.flatMap(({ entity, missing }) =>
      missing
        .filter(({ isFatal }) => isFatal === areFatal)
        .map(({ path, message }) => {
          const field = fieldOf(["transfers", transfer, "entities", entity, ...path]);
          return draft.place({ file: file.name, line: 0, column: 0, field, message });
        }),
    );
  if (missingColumns(true).length > 0) throw new ConfigError(secrets.redactProblems(missingColumns(true)));
  const placed = new Set(checks.flatMap(({ missing }) => missing.map(describeMissing)));
  const effects = new Map(checks.map((check) => [check.entity, check.effects]));
  const statuses = transfers.flatMap(({ entities }) => entities);

  const edited = config.transfers.find(({ name }) => name === transfer);
  const ends = [`sources.${edited?.sourceName}`, `shares.${edited?.shareName}`];
  const isBrought = newWarningTest(opened);
  const isNew = (warning: Problem): boolean => /^(datasets|defaults)\./.test(warning.field) && isBrought(warning);
  const written = config.warnings
    .map(draft.place)
    .filter((warning) => warning.line > 0 || ends.includes(warning.field) || isNew(warning));
  const observed = statuses.flatMap((status) => {
    const field = `transfers.${transfer}.entities.${status.name}`;
    const messages = [
      ...(status.error ? [status.error] : []),
      ...adviceIn(status, [...status.unknown, ...status.warnings.filter((one) => !placed.has(one))]),
    ].map(textOf);
    return messages.map((message) => draft.place({ file: file.name, line: 0, column: 0, field, message }));
  });

  const unedited = opened.config?.transfers.find(({ name }) => name === transfer);
  const newNames = new Map(edited?.entities.map(({ name, renamedFrom }) => [renamedFrom, name]));
  const had = new Set(
    (unedited?.entities.map(({ name }) => name) ?? source.entities).map((name) => newNames.get(name) ?? name),
  );
  const kept = new Set(statuses.map(({ name }) => name));
  const removed = [...had].filter((name) => !kept.has(name));
  return {
    problems: [],
    warnings: secrets.redactProblems([...draft.warnings, ...written, ...missingColumns(false), ...observed]),
    entities: [
      ...statuses.map(
        (status): EntityPreview => ({
          name: status.name,
          change: had.has(status.name) ? "kept" : "added",
          recommendation: secrets.redactAll(recommendationIn(status)),
          effects: effects.get(status.name) ?? [],
        }),
      ),
      ...removed.map((name): EntityPreview => ({ name, change: "removed", recommendation: null, effects: [] })),
    ],
  };
}

function recommendationIn({ backfill }: EntityStatus): Recommendation | null {
  const { recommended, onNextRun: _onNextRun, blockers: _blockers, steps: _steps, ...recommendation } = backfill;
  return recommended ? recommendation : null;
}
