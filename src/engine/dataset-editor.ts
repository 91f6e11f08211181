import { type Config, namesOf } from "../config/config.js";
import { type DatasetEntity, datasetEntityOf } from "../config/datasets.js";
import { MemberEditor, type MemberText, newWarningTest, type OpenedMember } from "../config/editing/member-editor.js";
import { ConfigError, fieldOf, type Problem } from "../config/problems.js";
import { POLICY_NOTES, reasonText } from "../config/review/backfill-wording.js";
import { compareDataset, type EntityEdit } from "../config/review/dataset-edit.js";
import { ConfigWatch } from "../config/watch.js";
import { groupBy } from "../domain/grouping.js";
import { listed } from "../domain/phrases.js";
import { namesKey } from "../domain/run.js";
import type { Connectors } from "../ports/connector.js";
import type { RecordedReasons } from "./commands/recorded-reasons.js";
import { CHECKS_AT_ONCE } from "./commands/status-checks.js";
import { inParallel } from "./connections/parallel.js";
import { Engine, type EngineOptions } from "./engine.js";
import type { MissingColumn } from "./schema/missing-columns.js";

/** What most needs a look comes first. */
export const EFFECT_KINDS = [
  "widened",
  "withdrawn",
  "narrowed",
  "backfill",
  "unknown",
  "changed",
  "overridden",
] as const;

/** One thing that an edit does, and every entity that it does it to. An entity may be under several. */
export interface DatasetEffect {
  /**
   * `widened` and `narrowed` are of access, and `withdrawn` is narrowed access whose data the next run takes out.
   * `changed` recommends no backfill. `overridden` is a changed setting that doesn't reach these entities.
   */
  readonly kind: (typeof EFFECT_KINDS)[number];
  readonly message: string;
  readonly entities: readonly DatasetEntity[];
}

/** What saving a dataset's YAML would lead to. Lines count as in an `EditPreview`. */
export interface DatasetPreview {
  readonly problems: readonly Problem[];
  readonly warnings: readonly Problem[];
  readonly effects: readonly DatasetEffect[];
}

type Effect = Omit<DatasetEffect, "entities">;

const NOT_COMPARED = "The saved config has problems, so what this edit does to each customer can't be told.";

/** Reads, previews and replaces one dataset's YAML. */
export class DatasetEditor {
  readonly #connectors: Connectors;
  readonly #options: EngineOptions;
  readonly #members: MemberEditor;

  constructor(connectors: Connectors, options: EngineOptions = {}) {
    this.#connectors = connectors;
    this.#options = options;
    this.#members = new MemberEditor(connectors, options.config ?? "freshet.yaml", options.environment ?? process.env);
  }

  read(name: string): MemberText {
    return this.#members.open({ section: "datasets", name }).shown;
  }

  /** It reads the config and the state, and asks a source only for its columns, so that it stays quick for many customers. */
  async preview(name: string, yaml: string): Promise<DatasetPreview> {
    try {
      return await this.#preview(this.#members.open({ section: "datasets", name }), yaml);
    } catch (error) {
      if (!(error instanceof ConfigError)) throw error;
      return { problems: error.problems, warnings: [], effects: [] };
    }
  }

  /** Throws a `ConfigError` if the config would have problems, and `superseded` if `revision` isn't the latest. */
  save(name: string, yaml: string, revision: string): Promise<MemberText> {
    return this.#members.save({ section: "datasets", name }, yaml, revision);
  }

  async #preview(opened: OpenedMember, yaml: string): Promise<DatasetPreview> {
    const { member, file, secrets, config: before } = opened;
    const { draft, config } = this.#members.check(opened, yaml);
    const isNew = newWarningTest(opened);
    const written = config.warnings.filter((warning) => isNew(warning) || draft.place(warning).line > 0);
    const unknown = before ? [] : [{ file: file.name, line: 0, column: 0, field: "", message: NOT_COMPARED }];
    const edits = before ? compareDataset(before, config, member.name) : [];
    const missing = await this.#missingColumns(config, edits);
    const placed = ({ path, message }: MissingColumn): Problem =>
      draft.place({ file: file.name, line: 0, column: 0, field: fieldOf(["datasets", member.name, ...path]), message });
    const fatal = missing.filter(({ isFatal }) => isFatal);
    if (fatal.length > 0) throw new ConfigError(secrets.redactProblems(fatal.map(placed)));
    const warnings = secrets.redactProblems([
      ...unknown,
      ...draft.warnings,
      ...written.map(draft.place),
      ...missing.map(placed),
    ]);

    const recorded = await this.#recorded(config, edits);
    const all = edits.flatMap((edit) =>
      effectsOf(edit, recorded.get(namesKey(namesOf(edit.after)))).map((effect) => ({ ...effect, of: edit.after })),
    );
    const effects = EFFECT_KINDS.flatMap((kind) => {
      const ofKind = all.filter((effect) => effect.kind === kind);
      return [...groupBy(ofKind, ({ message }) => message)].map(([message, group]) => ({
        kind,
        message: secrets.redact(message),
        entities: group.map(({ of }) => datasetEntityOf(of)),
      }));
    });
    return { problems: [], warnings, effects };
  }

  /** The columns that the changed settings name and a source lacks. One entity stands for all that read alike and change alike. */
  async #missingColumns(config: Config, edits: readonly EntityEdit[]): Promise<MissingColumn[]> {
    const engine = new Engine(this.#connectors, this.#options, new ConfigWatch(config.file, () => config));
    const alike = groupBy(
      edits.filter(({ changed, after }) => changed.length > 0 && after.entity.enabled),
      ({ changed, after: { transfer, entity } }) =>
        JSON.stringify([transfer.sourceName, "location" in entity.route && entity.route.location, changed]),
    );
    const firsts = [...alike.values()].flatMap((group) => group.slice(0, 1));
    const found = await inParallel(firsts, CHECKS_AT_ONCE, async ({ after, changed }) => {
      const scope = { transfers: [after.transfer.name], entities: [after.entity.name] };
      const { checks } = await engine.checkEdit(scope, { columnsOnly: true });
      const settings = changed.map((one) => one.split(".")[0]);
      return checks.flatMap(({ missing }) => missing.filter(({ path }) => settings.includes(String(path[0]))));
    });
    return [...new Map(found.flat().map((one) => [JSON.stringify(one), one])).values()];
  }

  /** Of the entities whose definitions change, by `namesKey`. */
  async #recorded(config: Config, edits: readonly EntityEdit[]): Promise<Map<string, RecordedReasons>> {
    const names = edits.filter(({ comparison }) => comparison?.reasons.length).map(({ after }) => namesOf(after));
    if (names.length === 0) return new Map();
    const engine = new Engine(this.#connectors, this.#options, new ConfigWatch(config.file, () => config));
    const scope = { transfers: names.map(({ transfer }) => transfer), entities: names.map(({ entity }) => entity) };
    return new Map((await engine.recordedReasons(scope)).map((one) => [namesKey(one), one]));
  }
}

function effectsOf(edit: EntityEdit, recorded: RecordedReasons | undefined): Effect[] {
  const { changed, overridden, comparison } = edit;
  const unreached: Effect[] =
    overridden.length > 0 ? [{ kind: "overridden", message: `Overrides or unsets ${listed(overridden)}.` }] : [];
  if (changed.length === 0) return unreached;
  if (!comparison) {
    const message = `Takes the new ${listed(changed)}. A variable that its source or share needs is unset, so no more can be told.`;
    return [{ kind: "unknown", message }, ...unreached];
  }

  const access = comparison.access.map(
    ({ direction, withdrawn, message }): Effect => ({ kind: withdrawn ? "withdrawn" : direction, message }),
  );
  // The state has the last word: an entity that was never built, or that goes back to what it was built by, needs none.
  // Nor does an edit that the next run repairs.
  const codes = new Set(comparison.reasons.map(({ code }) => code));
  const reasons = recorded?.reasons.filter(({ code, repairedByRun }) => codes.has(code) && !repairedByRun) ?? [];
  const texts = reasons.map((reason) => reasonText(reason, comparison.access, "above"));
  const backfills = [...texts, ...(texts.length > 0 ? POLICY_NOTES[edit.after.transfer.backfill.onChange] : [])];
  const outcome: Effect[] =
    backfills.length > 0
      ? [...new Set(backfills)].map((message) => ({ kind: "backfill", message }))
      : [{ kind: "changed", message: changeText(edit, recorded) }];
  return [...access, ...outcome, ...unreached];
}

function changeText({ before, after, changed }: EntityEdit, recorded: RecordedReasons | undefined): string {
  const taken = `Takes the new ${listed(changed)}.`;
  if (before.entity.enabled !== after.entity.enabled)
    return `${taken} ${after.entity.enabled ? "It is enabled again." : "It is then disabled, and its data and grants stay."}`;
  return recorded?.isStopped ? `${taken} It is stopped, and may need a backfill once it runs again.` : taken;
}
