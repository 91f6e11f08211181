import { nameUnder } from "../../../domain/column-renames.js";
import { isSelected } from "../../../domain/entitlement.js";
import type { Generation } from "../../../domain/generation.js";
import { hasOlderReader } from "../../../domain/improvements.js";
import { partitionImprovement, partitionValues } from "../../../domain/partition-folders.js";
import { listed } from "../../../domain/phrases.js";
import { columnNamed } from "../../../domain/schema.js";
import { sideFileTest } from "../../../domain/side-files.js";
import type { Context } from "../../context/context.js";

/** What a backfill would gain for an older reader's table, as far as the keys of its files show. */
export function ledgerImprovements({ state }: Pick<Context, "state">, live: Generation): string[] {
  if (!hasOlderReader(live)) return [];
  const sideFile = sideFileTest(live.definition.globs);
  const [sideFiles, names] = [[] as string[], new Set<string>()];
  for (const key of state.ledger(live.id).keysWithRows()) {
    if (sideFile(key) === "certain") sideFiles.push(key);
    else for (const { name } of partitionValues(key)) names.add(nameUnder(live.definition.rename, name));
  }
  const lacked = [...names].filter((name) => !columnNamed(live.columns, name) && isSelected(live.definition, name));
  const removal = `A backfill would remove the rows that came from side files and unfinished uploads: ${listed(sideFiles)}.`;
  return [...lacked.map(partitionImprovement), ...(sideFiles.length > 0 ? [removal] : [])];
}
