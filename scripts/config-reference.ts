import type { z } from "zod";
import { alertSchema } from "../src/config/alerts.js";
import { archiveSchema } from "../src/config/archive.js";
import { exportSchema, fileOptionsSchema } from "../src/config/file-options-schema.js";
import { rateLimitSchema } from "../src/config/rate-limit.js";
import {
  backfillSchema,
  entitySchema,
  expectSchema,
  partitionSchema,
  rootSchema,
  transferSchema,
} from "../src/config/schema.js";
import { tlsSchema, workersSchema } from "../src/config/workers.js";
import { CONNECTORS } from "../src/connectors.js";
import { declarations } from "../src/ports/settings.js";

const INTRODUCTION = `# Configuration

<!-- Written by \`npm run docs\` from the schemas. Edit those, or scripts/config-reference.ts. -->

\`freshet.yaml\` names sources, shares and transfers. [config/](../config) has an example for each direction.
[Reuse](reuse.md) covers datasets, defaults and included files.

- Relative paths start at the file's folder.
- \`\${NAME}\` reads the environment, or a \`.env\` beside the file, under \`sources\`, \`shares\`, \`alerts\`, \`workers\` and
  \`archive.store\` only. An unset one fails just the transfers that need it.
- Durations look like \`90s\`, \`15m\`, \`12h\`, \`10d\` or \`10 days\`. A single value may stand for a list of one.
- Every problem is reported at once, with its line, up to 1,000 of them.

| Limit | Most |
| --- | --- |
| A file | 10 MiB |
| Keys and values in a file with its aliases written out, and in all datasets and transfers with what they inherit | 1,000,000; text counts one more for each 100 characters |
| Uses of one anchor | 10,000 |
| Entities; those written in a transfer that the page or the API edits | 50,000; 2,000 |
| Depth of nesting, of datasets that use others, and of included files | 100 |
| Characters in a key, a \`location\` or a \`target\`; in a glob; in any other value | 1,024; 4,096; 16,384 |
| Paths that the braces of one \`include\` stand for | 1,000 |
| \`ttl\`, \`lookback\`, \`keepPreviousFor\`, \`keepUnusedFor\` | \`100000d\` |
| Any other duration | \`7d\` |

An edit to a setting that is marked ● [recommends a backfill](backfills.md).`;

function sectionOf(title: string, schema: z.ZodType): string {
  const rows = Object.entries((schema as z.ZodObject).shape as Record<string, z.ZodType>).map(([name, field]) => {
    const { defining } = declarations.get(field) ?? {};
    return `| \`${name}\` | ${defining ? "●" : ""} | ${field.description?.replaceAll("|", "\\|")} |`;
  });
  return [`## ${title}`, "", "| Setting | | Meaning |", "| --- | --- | --- |", ...rows].join("\n");
}

/** The text of docs/configuration.md. */
export function configReference(): string {
  const connections = (["source", "share"] as const).flatMap((side) =>
    Object.entries(CONNECTORS).flatMap(([type, connector]) => {
      const role = connector[side];
      return role ? sectionOf(`A ${side} of type \`${type}\``, role.settings) : [];
    }),
  );
  const sections = [
    sectionOf("The top level", rootSchema),
    sectionOf("A transfer", transferSchema),
    sectionOf("A transfer's `backfill`", backfillSchema),
    sectionOf("A transfer's `rateLimit`", rateLimitSchema),
    sectionOf("An entity", entitySchema),
    sectionOf("An entity's `partition`", partitionSchema),
    sectionOf("An entity's `fileOptions`", fileOptionsSchema),
    sectionOf("An entity's `export`", exportSchema),
    sectionOf("An entity's `expect`", expectSchema),
    sectionOf("An alert", alertSchema),
    sectionOf("`archive`", archiveSchema),
    sectionOf("`workers`", workersSchema),
    sectionOf("The `tls` of `workers`", tlsSchema),
  ];
  return `${[INTRODUCTION, ...sections, ...connections].join("\n\n")}\n`;
}
