import { mayHaveRows } from "../../domain/erasure.js";
import { listed, timeOf } from "../../domain/phrases.js";
import { labelOf } from "../../domain/run.js";
import type { ErasedPlace, ErasureRecord } from "../../index.js";
import { notes, table } from "./text.js";

const OUTCOMES: Readonly<Record<ErasedPlace["status"], string>> = {
  erased: "erased",
  lacksColumn: "no such column",
  noMatch: "no match",
  unreached: "not reached",
  pending: "pending",
};

export function erasuresView(erasures: readonly ErasureRecord[], dryRun: boolean = false): string[] {
  return erasures.flatMap((erasure) => ["", ...erasureView(erasure, dryRun)]).slice(1);
}

function erasureView(erasure: ErasureRecord, dryRun: boolean): string[] {
  const { id, at, by, columns, places, keptFor, unreached, finishedAt } = erasure;
  const outcomeOf = ({ status }: ErasedPlace): string =>
    dryRun && status === "erased" ? "would erase" : OUTCOMES[status];
  const missed = [...new Set(places.filter(mayHaveRows).map(labelOf))];
  const none = places.every(({ rows, archivedRows }) => rows + archivedRows === 0) ? "No row matched. " : "";
  const future =
    none +
    (missed.length > 0 ? `Matching rows may remain at ${listed(missed)}.` : "Matching rows stay out from now on.");
  const ending = finishedAt === null ? unfinishedLine(erasure) : `It finished at ${timeOf(finishedAt)} UTC. ${future}`;
  return [
    dryRun
      ? `An erasure by ${listed(columns)} would do this:`
      : `Erasure ${id}, by ${listed(columns)}. ${by} asked for it at ${timeOf(at)} UTC.`,
    "",
    ...table(
      ["TRANSFER", "ENTITY", "OUTCOME", "SHARE ROWS", "ARCHIVE ROWS", "PLACE"],
      places.map((one) => [one.transfer, one.entity, outcomeOf(one), one.rows, one.archivedRows, one.place]),
    ),
    ...places.flatMap((one) => notes(one, one.notes)),
    ...(keptFor.length > 0
      ? ["", `The archive keeps the rows for entities outside the scope: ${keptFor.join(", ")}.`]
      : []),
    "",
    "Out of reach:",
    ...unreached.map((line) => `  ${line}`),
    ...(dryRun ? [] : ["", ending]),
  ];
}

/** For `status` and `run`. */
export function erasureLines(erasures: readonly ErasureRecord[] = []): string[] {
  return erasures.flatMap((one) => [
    "",
    one.finishedAt === null ? unfinishedLine(one) : `The erasure ${one.id} has finished.`,
  ]);
}

function unfinishedLine({ id, places, waitsFor }: ErasureRecord): string {
  const pending = [...new Set(places.filter(({ status }) => status === "pending").map(labelOf))];
  const where = pending.length > 0 ? ` at ${listed(pending)}` : "";
  return `The erasure ${id} is unfinished${where}. ${waitsFor === null ? "" : `${waitsFor} `}\`freshet erase\` or \`freshet run\` carries on.`;
}
