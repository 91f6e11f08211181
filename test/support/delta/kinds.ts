import { hasMinio } from "../minio.js";
import { openShare } from "../open-tables.js";
import type { ShareKind, SharePlace } from "../table-shares.js";
import { Lake } from "./lake.js";

/** Delta's timestamps end at microseconds. */
const refuses = [
  "1678-01-01 00:00:00.000000001",
  "2261-12-31 23:59:59.999999999",
  "1969-12-31 23:59:59.999999999+00",
  "2026-03-08 07:30:00.000000006+00",
];

export const DELTA_SHARES: readonly ShareKind[] = [
  { name: "delta", available: true, refuses, place: async () => deltaPlace(await Lake.create("local")) },
  { name: "delta on S3", available: hasMinio, refuses, place: async () => deltaPlace(await Lake.create("s3")) },
];

export function deltaPlace(lake: Lake): SharePlace {
  return {
    open: (signal) => openShare(lake.asShare, lake.home, signal),
    tables: () => lake.tables(),
    async read(target) {
      const { columns, rows } = await lake.read(target);
      return rows.map((row) => Object.fromEntries(columns.map((name, at) => [name, row[at]])));
    },
    tamper: (target, sql) => lake.tamper(target, sql),
    footprint: async () => [...(await lake.keys()), ...(await lake.privateKeys())],
  };
}
