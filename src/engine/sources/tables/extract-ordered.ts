import { isDeepStrictEqual } from "node:util";
import type { Definition } from "../../../domain/definition.js";
import type { Hashing } from "../../../domain/hashing.js";
import { dropsRows } from "../../../domain/row-filter.js";
import type { Column } from "../../../domain/type-model.js";
import type { Extract } from "../../../ports/table-source.js";
import type { Job } from "../../entity/job.js";
import { LOCAL_POOL, type Pool } from "../../tasks/pool.js";
import { HashComparison } from "./comparison.js";
import { hashingWithin, keyIndex } from "./hashing.js";
import { filterFor } from "./need.js";
import type { ExtractOrder, TableExtract } from "./table-extract.js";
import type { TableLog } from "./table-log.js";
import { failsEveryRead } from "./table-readers.js";

/** What an extract needs of a `SourceTable`. */
interface Extractable {
  readonly log: TableLog | undefined;
  changeToken(): Promise<string | undefined>;
  highestCursor(definition: Definition): Promise<TableExtract["highest"]>;
  checked<Read extends Extract>(reading: Promise<Read>): Promise<Read>;
}

interface ExtractSetting {
  readonly definition: Definition;
  /** All the table's columns. */
  readonly all: readonly Column[];
  /** Where a whole extract runs. Default: in this process. */
  readonly pool: Pool | undefined;
  /** Default: the job's scratch folder. */
  readonly folder: string | undefined;
}

/** Takes the snapshot that an order asks for: the keys in the log, the rows that may differ, or else every row. */
export async function extractOrdered(
  job: Job,
  table: Extractable,
  { definition, all, pool = LOCAL_POOL, folder }: ExtractSetting,
  order: ExtractOrder,
): Promise<TableExtract> {
  const { need, from, below, hashing, known, feed, since } = order;
  const [source, bench] = [await job.sourceTables(), await job.bench()];
  const at = job.now();
  const token = from || below || since ? undefined : await table.changeToken();
  const position = feed === undefined || since ? undefined : await table.log?.position();
  const range = { from, below, filter: await filterFor(bench, need, all) };
  // The cursor passes the rows that the filter leaves out too. Asked afterwards, it could pass rows that came meanwhile.
  const highest =
    dropsRows(range.filter) && !below && !known && !since ? await table.highestCursor(definition) : undefined;
  const columns = all.filter(({ name }) => need.columns.includes(name));

  async function extractWith(hashes: Hashing | undefined): Promise<TableExtract> {
    const comparison = hashes && known && new HashComparison(keyIndex(hashes, definition, all), known);
    const request = { columns, ...range, hashing: hashes };
    const here = { ...request, folder: folder ?? bench.folder };
    const extract = await table.checked(
      since && table.log
        ? table.log.extract(here, since)
        : comparison
          ? source.extractDiffering(job.route.location, { ...here, hashing: hashes }, comparison)
          : pool.run(job, { kind: "extract", ...request }, folder),
    );
    const found = { hashing: hashes, picked: comparison?.picked, at, token, range, highest, facts: new Map() };
    return { position, ...extract, ...order, ...found };
  }

  // The hashes cover other entities' columns too, and one of those may be what the source refuses.
  return extractWith(hashing).catch((error: unknown) => {
    const least = hashing && hashingWithin(hashing, need.columns);
    return failsEveryRead(error) || isDeepStrictEqual(least, hashing) ? Promise.reject(error) : extractWith(least);
  });
}
