import type { Names } from "../../domain/run.js";
import type { Flagging, Run } from "../../index.js";
import { transferPath, withQuery } from "../paths.js";
import { request, warningsOrThrow } from "./client.js";
import type { BackfillBody } from "./types.js";

/** Gives the ids of the backfills that it made; a flag makes none. */
export async function requestBackfill(
  transfer: string,
  body: BackfillBody,
): Promise<{ ids: string[]; warnings: string[] }> {
  const path = transferPath(transfer, "/backfills");
  const { runs = [], flags = [] } = await request<{ runs?: Run[]; flags?: Flagging[] }>("POST", path, body);
  // A run's warnings are its plan's, which the dry run has shown.
  warningsOrThrow(runs);
  return { ids: runs.flatMap(({ backfillId }) => backfillId ?? []), warnings: warningsOrThrow(flags) };
}

/** Takes back "backfill on next run". */
export async function clearFlag({ transfer, entity }: Names): Promise<void> {
  const path = withQuery(transferPath(transfer, "/backfills/next-run"), { entity });
  warningsOrThrow((await request<{ flags: Flagging[] }>("DELETE", path)).flags);
}
