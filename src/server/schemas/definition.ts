import { z } from "@hono/zod-openapi";
import { FILE_ORDERS, PATTERNS } from "../../domain/definition.js";
import {
  COMPRESSIONS,
  DECIMAL_HANDLING_MODES,
  FILE_FORMATS,
  MERGED_CELLS,
  SUBTOTALS,
} from "../../domain/file-options.js";
import { MASKS } from "../../domain/masks.js";
import type { WrittenDefinition } from "../../index.js";
import { mirror } from "./mirror.js";
import { texts } from "./plans.js";

export const fileOptions = z.object({
  format: z.enum(FILE_FORMATS),
  compression: z.enum(COMPRESSIONS),
  member: z.string(),
  sheet: z.string(),
  mergedCells: z.enum(MERGED_CELLS),
  delimiter: z.string(),
  quote: z.string(),
  escape: z.string(),
  header: z.boolean(),
  skipRows: z.number(),
  headerRows: z.number(),
  skipFooter: z.number(),
  subtotals: z.enum(SUBTOTALS),
  comment: z.string(),
  encoding: z.string(),
  nullValues: texts,
  decimalSeparator: z.enum([".", ","]),
  dateFormat: z.string(),
  timestampFormat: z.string(),
  truncatedAt: z.string(),
  logRestarts: texts,
  decimalHandlingMode: z.enum(DECIMAL_HANDLING_MODES),
});

const limits = z
  .object({ not: texts, from: z.string(), to: z.string(), last: z.string(), timezone: z.string() })
  .partial();

export const where = z.record(
  z.string(),
  z.union([texts, limits, z.object({ all: z.array(z.union([texts, limits])) })]),
);

export const definition = mirror<WrittenDefinition>("Definition")(
  z.object({
    sourceLocation: z.string(),
    shareLocation: z.string(),
    pattern: z.enum([...PATTERNS, "changes"]),
    primaryKeys: texts,
    cursor: z.string().nullable(),
    deleteFlags: z.array(z.object({ column: z.string(), values: texts.optional() })),
    fileOptions: fileOptions.partial(),
    export: fileOptions
      .pick({
        format: true,
        compression: true,
        delimiter: true,
        quote: true,
        escape: true,
        header: true,
        nullValues: true,
        dateFormat: true,
        timestampFormat: true,
      })
      .partial()
      .nullable(),
    fileOrder: z.enum(FILE_ORDERS),
    columns: z.record(z.string(), z.string()),
    globs: texts,
    snapshots: texts,
    select: texts.nullable(),
    exclude: texts,
    where,
    mask: z.record(z.string(), z.enum(MASKS)),
    rename: z.record(z.string(), z.string()),
    version: z.string().nullable(),
    view: z
      .object({
        identity: z.string().nullable(),
        text: z.string().nullable(),
        columns: texts,
        beneath: z.record(z.string(), z.string().nullable()).optional(),
        beneathVersion: z.number().optional(),
        isTable: z.boolean().optional(),
        isUpgraded: z.boolean().optional(),
      })
      .nullable(),
  }),
);
