import { deliversRows } from "../../../config/config.js";
import { changedFields, type Definition } from "../../../domain/definition.js";
import { type EditEffect, EFFECT_ROWS, type RowEffect } from "../../../domain/edit-effect.js";
import type { Generation } from "../../../domain/generation.js";
import { areGlobsWithin } from "../../../domain/globs.js";
import { isDelivered, type LedgerRecord } from "../../../domain/ledger.js";
import { type EntitySnapshot, refusedBy, runSpecsFor } from "../../../domain/run-spec.js";
import { cellOf } from "../../../domain/sample.js";
import type { Column } from "../../../domain/type-model.js";
import type { Job } from "../../entity/job.js";
import type { Pruner } from "../../pipeline/target.js";
import { findExcluded } from "../../plan/exposure.js";
import { planWithdrawal, snapshotAfter, type WithdrawalPlan } from "../../plan/plan-withdrawal.js";
import { snapshotWithoutLease } from "../../run/inspect.js";
import { openTarget } from "../../wiring.js";
import { MORE_FILES, rebuiltTable, type TableVersion } from "./rebuilt-table.js";
import { tableEffect } from "./table-effect.js";

/** What a run does about an edit: first the withdrawal, and then perhaps the rebuild. */
interface Steps {
  readonly live: Generation;
  readonly definition: Definition;
  readonly withdrawal: WithdrawalPlan | undefined;
  /** Undefined if the withdrawal leaves nothing for a backfill to change. */
  readonly rebuild: EditEffect["when"] | undefined;
}

export function unknownEffect(when: EditEffect["when"], why: string): EditEffect {
  return { when, columns: [], rows: [], unknown: [why] };
}

/** What the config changes in what the customer has, from the state, the archive and the share's mark. */
export async function effectsOf(job: Job, sourceColumns: readonly Column[] | undefined): Promise<EditEffect[]> {
  const live = job.generation("live");
  if (live?.publishedAt == null)
    return [
      unknownEffect(
        "nextRun",
        "Nothing has been delivered to this place yet, so only reading the source tells what it gets.",
      ),
    ];
  const definition = { ...job.route.definition, view: live.definition.view };
  if (changedFields(live.definition, definition).length === 0) return [];
  const isTable = live.columns.length > 0;
  if (isTable !== deliversRows(job.route))
    return [
      unknownEffect(
        "backfill",
        "The share changes between copies and rows, so only reading the source tells what it gets.",
      ),
    ];
  if (isTable && !live.archived)
    return [unknownEffect("nextRun", "The archive has no rows of this entity until its next run.")];

  job.windows.move();
  const target = await openTarget(job, isTable);
  const { pruner } = target;
  const snapshot = await snapshotWithoutLease(job, target, definition);
  // A state that is older than its share may have rows that have been erased since.
  if (snapshot.live?.id !== live.id)
    return [
      unknownEffect(
        "nextRun",
        "The share doesn't hold what the state recorded, so the archive can't tell what changes.",
      ),
    ];
  const withdrawal = await planWithdrawal(job, pruner, snapshot, {});
  const after = withdrawal ? snapshotAfter(snapshot, withdrawal) : snapshot;
  const isLeft = changedFields(withdrawal?.after.baseline ?? live.definition, definition).length > 0;
  const steps = { live, definition, withdrawal, rebuild: isLeft ? timeOfRebuild(after, withdrawal) : undefined };
  const effects = await (isTable ? ofTable(job, pruner, steps, sourceColumns) : ofCopies(job, steps));
  const blocker = withdrawal?.blocker;
  return effects
    .map((effect, at) => (blocker && at === 0 && steps.rebuild !== "nextRun" ? { ...effect, blocker } : effect))
    .filter((effect) => effect.columns.length + effect.rows.length + effect.unknown.length > 0 || effect.blocker);
}

function timeOfRebuild(snapshot: EntitySnapshot, withdrawal: WithdrawalPlan | undefined): EditEffect["when"] {
  const [{ kind, definition, refusal }] = refusedBy(
    withdrawal?.blocker,
    runSpecsFor(snapshot, { kind: "run", consent: {} }),
  );
  const overwrites = definition.pattern === "overwrite" && snapshot.definition.pattern === "overwrite";
  return !refusal && (kind === "backfill" || overwrites) ? "nextRun" : "backfill";
}

async function ofTable(
  job: Job,
  pruner: Pruner,
  steps: Steps,
  sourceColumns: readonly Column[] | undefined,
): Promise<EditEffect[]> {
  const { live, definition, withdrawal, rebuild } = steps;
  const now: TableVersion = { generation: live, entries: job.state.contents(live.id).list() };
  const withdrawn = (withdrawal && (await afterWithdrawing(pruner, withdrawal))) ?? now;
  const rebuilt = rebuild && rebuiltTable(job, withdrawn, definition, sourceColumns);
  if (rebuilt && rebuild === "nextRun" && !rebuilt.hasUnknownRows)
    return [{ when: rebuild, ...(await tableEffect(job, now, rebuilt)) }];
  return [
    ...(withdrawn === now ? [] : [{ when: "nextRun", ...(await tableEffect(job, now, withdrawn)) } as const]),
    ...(rebuild && rebuilt ? [{ when: rebuild, ...(await tableEffect(job, withdrawn, rebuilt)) }] : []),
  ];
}

async function afterWithdrawing(
  pruner: Pruner,
  { held, spec, after, withdrawal }: WithdrawalPlan,
): Promise<TableVersion | undefined> {
  const left = await pruner.remainder?.(held, spec, after.baseline.mask);
  return (
    left && {
      generation: { ...held, ...left.layout, definition: after.baseline, withdrawal },
      entries: left.entries.filter(({ status }) => status === "live"),
    }
  );
}

async function ofCopies(job: Job, { live, definition, withdrawal, rebuild }: Steps): Promise<EditEffect[]> {
  const { files: withdrawn, withdrawal: revert } = withdrawal?.spec ?? {};
  const rows = [...fileEffect("go", withdrawn), ...fileEffect("come", revert?.returning)];
  const first: EditEffect = { when: "nextRun", columns: [], rows, unknown: [] };
  if (!rebuild) return [first];
  const baseline = withdrawal?.after.baseline ?? live.definition;
  if (baseline.sourceLocation !== definition.sourceLocation)
    return [first, unknownEffect(rebuild, "The files of another location are known only from the source.")];
  const { records } = await findExcluded(job, live, definition, async () => 0);
  // A sync delivers newly selected files, so those don't wait for a backfill.
  const unknown = areGlobsWithin(definition.globs, baseline.globs) ? [] : [MORE_FILES];
  const going = fileEffect("go", records, ({ key }) => !withdrawn?.has(key));
  return rebuild === "nextRun"
    ? [{ ...first, rows: [...fileEffect("go", records), ...fileEffect("come", revert?.returning)], unknown }]
    : [
        { ...first, unknown },
        { when: rebuild, columns: [], rows: going, unknown: [] },
      ];
}

function fileEffect(
  change: RowEffect["change"],
  records: Iterable<LedgerRecord> = [],
  counts: (record: LedgerRecord) => boolean = () => true,
): RowEffect[] {
  const keys: string[] = [];
  let count = 0;
  for (const record of records)
    if (isDelivered(record) && counts(record) && count++ < EFFECT_ROWS) keys.push(record.key);
  return count > 0 ? [{ change, unit: "file", count, columns: ["file"], rows: keys.map((key) => [cellOf(key)]) }] : [];
}
