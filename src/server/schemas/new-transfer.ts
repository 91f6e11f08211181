import { z } from "@hono/zod-openapi";
import { PATTERNS } from "../../domain/definition.js";
import {
  type ConnectionKind,
  FILTER_TESTS,
  type NewTransferPreview,
  type SourceInspection,
  type TransferChoices,
  type TransferOptions,
} from "../../index.js";
import { problems } from "./config.js";
import { fileOptions } from "./definition.js";
import { mirror } from "./mirror.js";
import { failure, texts } from "./plans.js";

const connections = z.array(
  mirror<ConnectionKind>("ConnectionKind")(
    z.object({ name: z.string(), type: z.string(), holds: z.enum(["files", "tables"]) }),
  ),
);
const patterns = z.array(z.enum(PATTERNS));
const columns = z.array(z.object({ name: z.string(), type: z.string().nullable() }));

export const transferOptions = mirror<TransferOptions>("TransferOptions")(
  z.object({
    sources: connections,
    shares: connections,
    patterns: z.object({ copies: patterns, files: patterns, tables: patterns }),
    defaultEntities: texts,
  }),
);

export const sourceInspection = mirror<SourceInspection>("SourceInspection")(
  z.object({
    locations: texts,
    files: z.object({ count: z.number(), bytes: z.number(), isPartial: z.boolean() }).nullable(),
    sample: z
      .object({
        file: z.string(),
        layout: fileOptions.partial(),
        rowCount: z.number(),
        columns,
        rows: z.array(z.array(z.string().nullable())),
        warnings: texts,
        settings: z.object({ fileOptions: fileOptions.partial(), columns: z.record(z.string(), z.string()) }),
      })
      .nullable(),
    columns,
    error: failure.optional(),
  }),
);

export const transferChoices = mirror<TransferChoices>("TransferChoices")(
  z.strictObject({
    source: z.string(),
    share: z.string(),
    schedule: z.string().optional(),
    withDefaultEntities: z.boolean().optional(),
    entity: z.string(),
    location: z.string().optional(),
    globs: texts.optional(),
    export: z.string().optional(),
    pattern: z.string().optional(),
    primaryKeys: texts.optional(),
    cursor: z.string().optional(),
    select: texts.optional(),
    filters: z.array(z.strictObject({ column: z.string(), test: z.enum(FILTER_TESTS), values: texts })).optional(),
  }),
);

export const newTransferPreview = mirror<NewTransferPreview>("NewTransferPreview")(
  z.object({
    problems,
    warnings: problems,
    addition: z
      .object({
        file: z.string(),
        revision: z.string(),
        schedule: z.string().nullable(),
        entities: z.array(z.object({ name: z.string(), pattern: z.enum(PATTERNS).nullable(), access: z.string() })),
      })
      .nullable(),
  }),
);
