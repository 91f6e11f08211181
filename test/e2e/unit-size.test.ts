// Workers get smaller units than the local pool does, so a table must not depend on where units end.
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { LOCAL_POOL } from "../../src/engine/tasks/pool.js";
import { createProject } from "../support/project.js";

const VALUES = [
  ...[
    "",
    "7",
    "-0",
    "007",
    "1.50",
    "0.1234567890123456789",
    "9007199254740993",
    "99999999999999999999",
    "1e300",
    "NaN",
  ],
  ...["true", "2026-01-05", "2026-01-05 10:00:00", "2026-01-05T10:00:00.123456789", "2026-01-05T10:00:00+02:00"],
  ...["10:00:00", "word"],
];
const JSON_VALUES = ["null", "7", "1.50", "1e300", '"7"', "true", '"2026-01-05"', '{"a":1}', '{"b":"x"}', "[1]", "[]"];
const COLUMNS = 40;
const FILES = 3;

const FORMATS = {
  csv: { values: VALUES, write: (cells) => `${cells.map((_, at) => `c${at}`)}\n${cells}\n` },
  jsonl: { values: JSON_VALUES, write: (cells) => `{${cells.map((cell, at) => `"c${at}":${cell}`)}}\n` },
};

async function projectOf(files, filesPerUnit) {
  const shape = vi.spyOn(LOCAL_POOL, "unitSize").mockReturnValue({ files: filesPerUnit, atOnce: 1 });
  onTestFinished(() => shape.mockRestore());
  const project = await createProject({ fileOptions: { header: true } });
  await project.put(files);
  await project.run();
  return project;
}

async function tableOf(files, filesPerUnit) {
  const project = await projectOf(files, filesPerUnit);
  const [types, names] = [await project.types(), await project.columns()];
  const cells = names.map((name) => `list(${name}::VARCHAR ORDER BY _freshet_file)::VARCHAR AS ${name}`);
  const [values] = await project.share.query(`SELECT ${cells} FROM orders`);
  return names.map((name) => `${name} ${types[name]} ${values[name]}`);
}

test.each(Object.entries(FORMATS))(
  "%s files of mixed types give one table, in units of any size",
  async (format, { values, write }) => {
    const cells = fc.array(fc.constantFrom(...values), { minLength: COLUMNS, maxLength: COLUMNS });
    const sample = fc.sample(fc.array(cells, { minLength: FILES, maxLength: FILES }), { seed: 11, numRuns: 2 });
    for (const rows of sample) {
      const files = Object.fromEntries(rows.map((row, at) => [`${at}.${format}`, write(row)]));
      const whole = await tableOf(files, FILES);
      for (const size of [1, 2]) expect(await tableOf(files, size)).toEqual(whole);
    }
  },
);

test("a file without rows spells the columns, in whichever unit it is", async () => {
  const files = { "a.csv": "id,Name\n", "b.csv": "ID,name\n1,x\n" };
  const tables = [await projectOf(files, 1), await projectOf(files, 2)].map(({ share }) => share.read("orders"));
  for (const { columns } of await Promise.all(tables)) expect(columns.slice(0, 2)).toEqual(["id", "Name"]);
});
