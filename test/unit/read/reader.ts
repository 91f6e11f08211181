import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect } from "vitest";
import { parseOverride, sqlType, widen } from "../../../src/domain/column-type.js";
import { TEXT, UNKNOWN } from "../../../src/domain/type-model.js";
import { readFiles } from "../../../src/workbench/read/read-files.js";
import { typeHintsOf } from "../../../src/workbench/read/settle.js";
import { warningsOf } from "../../../src/workbench/read/warnings.js";
import { Workbench } from "../../../src/workbench/session/workbench.js";
import { identifier, parquet } from "../../../src/workbench/sql/sql.js";

export const MODIFIED = 1_700_000_000_123.456;

/** Gives a test file one workbench, and ways to read files through it. */
export function useReader() {
  let folder: string;
  let bench: Workbench;
  beforeAll(async () => {
    folder = mkdtempSync(join(tmpdir(), "freshet-read-"));
    bench = await Workbench.open(folder);
  });
  afterAll(async () => {
    await bench.close();
    rmSync(folder, { recursive: true, force: true });
  });

  /** Text or bytes are saved; `{ sql }` is written as Parquet; `{ path }` is read in place. */
  async function place(content) {
    if (content.path) return content.path;
    const path = bench.scratchPath("input");
    if (content.sql) await bench.write(content.sql, path);
    else writeFileSync(path, content);
    return path;
  }

  /** Reads files by key. `rows` has each value as DuckDB prints it, unless turned off; `types` has the SQL types. */
  async function read(
    contents,
    {
      columns = {},
      asText = [],
      held = [],
      identifying,
      hasOlderReader,
      skipBadFiles,
      fastFrom,
      rows = true,
      ...options
    } = {},
  ) {
    const files = [];
    for (const [key, content] of Object.entries(contents)) {
      files.push({ key, path: await place(content), modified: MODIFIED });
    }
    const overrides = Object.entries(columns).map(([name, type]) => ({ name, type: parseOverride(type) }));
    const share = [...held, ...asText.map((name) => ({ name, type: TEXT }))];
    const result = await readFiles(bench, {
      files,
      options,
      overrides,
      held: share,
      identifying,
      hasOlderReader,
      folder,
      skipBadFiles,
      fastFrom,
    });

    const hints = typeHintsOf({ held: share, overrides, hasOlderReader });
    const model = new Map();
    const byFile = new Map(files.map(({ key }) => [key, []]));
    for (const part of result.parts) {
      const stored = await bench.query(`DESCRIBE FROM ${parquet([part.path])}`);
      const declared = part.columns.map(({ name, type }) => `NULL::${sqlType(type)} AS ${identifier(name)}, `);
      const expected = await bench.query(`DESCRIBE SELECT ${declared.join("")} '' AS _freshet_file,
        now() AS _freshet_file_modified, 1::BIGINT AS _freshet_row, now() AS _freshet_loaded_at`);
      const describe = (found) => found.map((row) => [row.column_name, row.column_type]);
      expect(describe(stored)).toEqual(describe(expected));

      for (const { name, type } of part.columns) model.set(name, widen(model.get(name) ?? UNKNOWN, type));
      if (!rows) continue;
      const cells = part.columns.map(({ name }) => `${identifier(name)}::VARCHAR`);
      const found = await bench.query(`SELECT _freshet_file AS file, _freshet_row::INTEGER AS position,
        [${cells.join(", ")}] AS cells FROM ${parquet([part.path])}`);
      expect(found).toHaveLength(part.rows);
      for (const { file, position, cells } of found) {
        byFile.get(file)[position - 1] = Object.fromEntries(part.columns.map(({ name }, at) => [name, cells[at]]));
      }
    }
    const types = [...model].map(([name, type]) => [name, type.kind === "unknown" ? "unknown" : sqlType(type)]);
    return {
      ...result,
      warnings: warningsOf(result.profiles, hints),
      model,
      types: Object.fromEntries(types),
      rows: [...byFile.values()].flat(),
    };
  }

  /** The message of the bad file that reading throws. */
  async function refusal(contents, settings) {
    const error = await read(contents, settings).then(
      ({ rows }) => expect.unreachable(`read ${JSON.stringify(rows).slice(0, 300)}`),
      (thrown) => thrown,
    );
    expect(error.code, error.message).toBe("badFile");
    expect(error.message).not.toContain(folder);
    return error.message;
  }

  return { read, refusal, place, folder: () => folder, query: (sql) => bench.query(sql) };
}
