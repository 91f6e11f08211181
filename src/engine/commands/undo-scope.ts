import { namesOf, type Scope, type Selected } from "../../config/config.js";
import { advice, option, reworded, seeing } from "../../domain/advice.js";
import { FreshetError } from "../../domain/errors.js";
import { stepFor } from "../../domain/next-step.js";
import { listed, quoted } from "../../domain/phrases.js";
import { labelOf } from "../../domain/run.js";
import { undoneByKey } from "../../domain/undo.js";
import type { Context } from "../context/context.js";
import { splitByStoppage } from "../context/stoppage.js";
import type { UndoSubject } from "../pipeline/undoer.js";
import { refusedDecision } from "../run/refusals.js";
import { eachEntity } from "./each-entity.js";
import { type Undoing, type UndoRequest, undo } from "./undo.js";

/** Undoes a file or a sync in those of a scope's entities that it was delivered to. */
export async function undoScope(
  context: Context,
  scope: Scope,
  selected: readonly Selected[],
  request: UndoRequest,
): Promise<Undoing[]> {
  const subject = subjectOf(request);
  const concerned =
    "run" in subject ? withRun(context, selected, subject.run) : withFile(context, scope, selected, subject.file);
  const { active, refused } = splitByStoppage(context.state, scope, concerned, "retired");
  const undone = await eachEntity(context, active, (own, one) => undo(own, one, subject, request));
  return [...undone, ...refused.map(refusedDecision)];
}

function subjectOf({ file, run }: UndoRequest): UndoSubject {
  if (file !== undefined && run === undefined) return { file };
  if (run !== undefined && file === undefined) return { run };
  throw new FreshetError(
    "usage",
    "An undo takes back either one file or one sync.",
    reworded(advice`Give ${option("file")} KEY or ${option("run")} ID.`, "Give `file` or `run`."),
  );
}

function withRun({ state }: Context, selected: readonly Selected[], id: string): Selected[] {
  const run = state.history.run(id);
  const backfill = state.backfills.get(run?.backfillId ?? id);
  const names = run ?? (backfill && state.entities.namesOf(backfill.entity));
  const transfers = [...new Set(selected.map(({ transfer }) => transfer.name))];
  // Whoever asks about some transfers may have no right to know of the others.
  if (!names || !transfers.includes(names.transfer))
    throw new FreshetError(
      "usage",
      `No run has the id ${quoted(id)} in ${listed(transfers)}.`,
      advice`${seeing("history", "The history")} lists the ids.`,
    );
  if (run?.kind !== "sync") {
    const problem = advice`${id} is a ${String(run?.kind ?? backfill?.kind)}, and ${option("run")} takes back only a sync.`;
    const ways = advice`${stepFor(names, { action: "rollback" })} takes back the latest backfill, and ${reworded(advice`${option("file")} KEY`, "`file`")} one file.`;
    throw new FreshetError("usage", problem, ways);
  }
  const own = selected.filter((one) => labelOf(namesOf(one)) === labelOf(names));
  if (own.length > 0) return own;
  const nextStep = advice`Run ${stepFor(names, { action: "undo", run: id })}.`;
  throw new FreshetError("usage", `The sync ${id} belongs to ${labelOf(names)}.`, nextStep);
}

function withFile({ state }: Context, scope: Scope, selected: readonly Selected[], key: string): Selected[] {
  const locationsWith = (one: Selected, wanted: string): string[] => {
    const id = state.entities.find(namesOf(one));
    const undone = state.undoneFiles.of(id);
    // A commit that was cut off may have delivered the file.
    const isOpen = state.intents.of(id).some((intent) => state.ledger(intent.id).get(wanted));
    return state.generations
      .of(id)
      .filter(({ status }) => status === "live")
      .filter(
        (live) =>
          isOpen ||
          state.ledger(live.id).get(wanted) ||
          undoneByKey(undone, live.definition.sourceLocation).has(wanted),
      )
      .map(({ definition }) => definition.sourceLocation);
  };
  const holders = selected.filter((one) => locationsWith(one, key).length > 0);
  const labels = (some: readonly Selected[]): string => listed(some.map((one) => labelOf(namesOf(one))));
  if (new Set(holders.map((one) => locationsWith(one, key)[0])).size > 1 && !scope.entities?.length) {
    const problem = `${labels(holders)} each have a file ${quoted(key)}, from different locations.`;
    throw new FreshetError("usage", problem, advice`Say which with ${reworded(option("entity"), "`entities`")}.`);
  }
  if (holders.length > 0) return holders;

  const endings = key.split("/").map((_, at, parts) => parts.slice(at).join("/"));
  const meant = endings.find((ending) => selected.some((one) => locationsWith(one, ending).length > 0));
  const rule = "A key is relative to the entity's location, and only a file source has files.";
  const problem = `No file ${quoted(key)} has been delivered to ${labels(selected)}.`;
  throw new FreshetError("usage", problem, meant ? `Did you mean ${quoted(meant)}? ${rule}` : rule);
}
