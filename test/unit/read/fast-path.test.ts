import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { scanClean } from "../../../src/workbench/read/clean/scan-clean.js";
import { FAST_FROM_BYTES } from "../../../src/workbench/read/limits.js";
import { typeHintsOf } from "../../../src/workbench/read/settle.js";
import { sampleSize } from "../../support/sample.js";
import { MODIFIED, useReader } from "./reader.js";

const { read, place } = useReader();
const RUNS = { seed: Number(process.env.SEED ?? 7), numRuns: Number(process.env.RUNS ?? sampleSize(60, 1000)) };
/** Small enough that a block has a few lines. */
const FAST_FROM = 512;
const ROWS = 70;

const pad = (number) => String(number).padStart(2, "0");
const day = (n) => `20${pad(n % 30)}-${pad(1 + (n % 12))}-${pad(1 + (n % 28))}`;
const clock = (n) => `${pad(n % 24)}:${pad(n % 60)}:${pad((7 * n) % 60)}`;

/** Each kind of column: its usual value for a number, and unusual ones. `isBare` says that JSON writes it without quotes. */
const KINDS = [
  {
    isBare: true,
    usual: (n) => String(n - 50),
    odd: ["2.5", "-0", "007", "+1", "1e3", "1E+3", " 1", "1_000", "0x1F", "123456", "9".repeat(18), "9".repeat(19)],
  },
  {
    isBare: true,
    usual: (n) => `${n}.${1 + (n % 9)}`,
    odd: [
      "1.234",
      "1.50",
      "100.0",
      "-0.0",
      "0.00001",
      "0.0001",
      "0.1234567890123456789",
      "1e-30",
      ".5",
      "5.",
      "NaN",
      "7",
    ],
  },
  { isBare: true, usual: (n) => `${n}${"0".repeat(14)}1`, odd: ["0.5", `0.${"3".repeat(25)}`, "1".repeat(39)] },
  { isBare: true, usual: (n) => `0.${n}123456789012345`, odd: ["1e30", "0.10000000000000001", "1".repeat(25)] },
  { isBare: true, usual: (n) => (n % 3 ? "true" : "false"), odd: ["TRUE", "False", "tRue", "t", "1", "yes"] },
  { usual: (n) => `${n},${n % 10}`, odd: ["1,234", "1.234,5", "1.5", "1,23456", "12"] },
  {
    usual: day,
    odd: [
      "2023-02-29",
      "2024-02-29",
      "2024-04-31",
      "1500-01-01",
      "2024/01/02",
      "2024-1-2",
      "epoch",
      `${day(1)} 01:02:03`,
    ],
  },
  {
    usual: (n) => `${day(n)} ${clock(n)}`,
    odd: [
      `${day(1)}T01:02:03`,
      `${day(1)} 01:02:03.5`,
      `${day(1)} 01:02:03.123456789`,
      `${day(1)} 24:00:00`,
      `${day(1)} 01:02:03Z`,
      day(2),
    ],
  },
  {
    usual: (n) => `${day(n)}T${clock(n)}Z`,
    odd: [`${day(1)}T01:02:03+05:30`, `${day(1)}T01:02:03-16`, `${day(1)}T01:02:03`],
  },
  { usual: clock, odd: ["01:02:03.25", "25:00:00", "01:02"] },
  { usual: (n) => `${1 + (n % 12)}/${1 + (n % 11)}/2024`, odd: ["13/1/2024", "1/13/2024", day(1)] },
  { usual: () => null, odd: ["1", "word", day(1)] },
  ...Array(3).fill({
    usual: (n) => ["plain", "two words", "a, b; c", 'say "hi"', "é😀", " padded ", "back\\slash", "a\tb"][n % 8],
    odd: [
      "two\nlines",
      "cr\r",
      "\x1e",
      "\x1ez",
      "\0",
      "\ufeff",
      "\u2028",
      "# note",
      "Total",
      "North total",
      "consumer",
      "5",
      "'x'",
    ],
  }),
];
const ANYWHERE = ["", null, null, "NA", "n/a", "word"];

/** Changes to one line of a file's text. Most make it unclean or bad. */
const DAMAGE = [
  (line, { delimiter }) => `${line}${delimiter}`,
  (line) => line.replace(/[,;|\t][^,;|\t]*$/, ""),
  (line) => `${line}\n`,
  (line) => `${line}\r`,
  (line) => `# comment\n${line}`,
  (line) => `#${line}`,
  (line) => ` ${line}`,
  (line) => `${line} `,
  (line) => `"${line}`,
  (line) => `"a"b${line}`,
  (line) => line.replace(/,/, ', "x" ,'),
  (line) => line.replace('"a":', '"A":'),
  (line) => line.replace('"b":', '"a":'),
  (line) => line.replace(/}$/, ',"more":[1.10]}'),
  (line) => line.replace(/"}$/, '\\ud800"}'),
  (line) => line + line,
  (_, { header }) => header,
  (_, { header }) => `\ufeff${header}`,
  (_, { header }) => header.replace(/[^,;|\t]/g, ""),
];

const spot = fc.record({
  row: fc.oneof(fc.nat(ROWS - 1), fc.nat(ROWS - 1), fc.constant(ROWS - 1)),
  column: fc.nat(),
  pick: fc.nat(),
});
const rarely = (arbitrary) => fc.oneof({ arbitrary: fc.constant(undefined), weight: 5 }, arbitrary);
const file = fc.record({
  odd: fc.array(spot, { maxLength: 3 }),
  damage: rarely(spot),
  salt: fc.nat(20),
  end: fc.constantFrom("\n", "\n", "\r\n"),
  endsLine: fc.constantFrom(true, true, false),
  hasMark: rarely(fc.constant(true)),
  isLatin1: fc.constantFrom(...Array(15).fill(false), true),
});
const name = fc.constantFrom("a", "b", "file");
const feed = fc.record({
  kinds: fc.array(fc.nat(KINDS.length - 1), { minLength: 1, maxLength: 5 }),
  files: fc.array(file, { minLength: 1, maxLength: 2 }),
  delimiter: fc.constantFrom(",", ",", ";", "\t", "|"),
  isVerbose: fc.boolean(),
  hasHeader: fc.constantFrom(true, true, true, false),
  settings: fc.record({
    identifying: fc.subarray(["a", "b"]),
    asText: rarely(fc.array(name, { maxLength: 1 })),
    columns: rarely(fc.dictionary(name, fc.constantFrom("string", "bigint", "double", "date", "json"), { maxKeys: 1 })),
    nullValues: rarely(fc.subarray(["NA", "", "0", "a, b; c"])),
    skipBadFiles: rarely(fc.constant(true)),
  }),
});

function textOf(
  format,
  { kinds, delimiter, isVerbose, hasHeader },
  { odd, damage, salt, end, endsLine, hasMark, isLatin1 },
) {
  const names = ["a", "b", "file", "position", "it's"].slice(0, kinds.length);
  const rows = Array.from({ length: ROWS }, (_, row) => kinds.map((kind, at) => KINDS[kind].usual(row + salt * at)));
  for (const { row, column, pick } of odd) {
    const choices = [...KINDS[kinds[column % kinds.length]].odd, ...ANYWHERE];
    rows[row][column % kinds.length] = choices[pick % choices.length];
  }
  const field = (value) => {
    const needsQuotes = isVerbose || value === "" || value?.includes(delimiter) || /["\r\n]/.test(value);
    return value !== null && needsQuotes ? `"${value.replaceAll('"', '""')}"` : (value ?? "");
  };
  const member = (value, at) => {
    const isBare = KINDS[kinds[at]].isBare && /^(-?\d[\d.eE+-]*|true|false|NaN)$/.test(value);
    const json = isBare ? value : JSON.stringify(value);
    const escaped = json.replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
    return isVerbose ? `"${names[at]}": ${escaped}` : `"${names[at]}":${json}`;
  };
  const header = names.map(field).join(delimiter);
  const lines = rows.map((row) =>
    format === "csv" ? row.map(field).join(delimiter) : `{${row.map(member).join(isVerbose ? ", " : ",")}}`,
  );
  if (damage) lines[damage.row] = DAMAGE[damage.pick % DAMAGE.length](lines[damage.row], { delimiter, header });
  const text = [...(format === "csv" && hasHeader ? [header] : []), ...lines].join(end) + (endsLine ? end : "");
  return Buffer.from((hasMark ? "\ufeff" : "") + text, isLatin1 ? "latin1" : "utf8");
}

async function outcome(contents, settings) {
  try {
    const { parts, rows, rowsByFile, profiles, detected, warnings, skipped } = await read(contents, settings);
    // A file has NULL for another file's column only if both are in one part.
    const values = rows.map((row) => Object.fromEntries(Object.entries(row).filter(([, value]) => value !== null)));
    const types = new Map(parts.flatMap(({ columns }) => columns.map(({ name, type }) => [name, type])));
    return { types, values, rowsByFile, profiles, detected, warnings, skipped: skipped.map(String) };
  } catch (error) {
    expect(error.code, error.stack).toBe("badFile");
    return error.message;
  }
}

async function isClean(key, content, fastFrom = FAST_FROM) {
  const file = { key, path: await place(content), modified: MODIFIED };
  const target = { id: 0, options: {}, ...typeHintsOf({ overrides: [] }) };
  return (await scanClean({ file, target, fastFrom, pause: async () => {} })) !== undefined;
}

describe.each(["csv", "jsonl"])("%s", (format) => {
  test("the fast path gives the scanner's table, or its error", { timeout: 600_000 }, async () => {
    let clean = 0;
    const property = fc.asyncProperty(feed, async (given) => {
      const contents = Object.fromEntries(
        given.files.map((one, at) => [`${at}.${format}`, textOf(format, given, one)]),
      );
      const settings = Object.fromEntries(Object.entries(given.settings).filter(([, value]) => value !== undefined));
      const scanned = await outcome(contents, { ...settings, fastFrom: Number.POSITIVE_INFINITY });
      expect(await outcome(contents, { ...settings, fastFrom: FAST_FROM })).toEqual(scanned);
      if (await isClean(`0.${format}`, contents[`0.${format}`])) clean++;
    });
    await fc.assert(property, { ...RUNS, endOnFailure: true });
    expect(clean).toBeGreaterThan(RUNS.numRuns / 5);
  });

  test("large files are clean by default, and their rows keep their positions", async () => {
    const note = "x".repeat(100);
    const line = (id) => (format === "csv" ? `${id},${note}\n` : `${JSON.stringify({ id, note })}\n`);
    const ids = Array.from({ length: (3 * FAST_FROM_BYTES) / note.length }, (_, id) => id);
    const text = (format === "csv" ? "id,note\n" : "") + ids.map(line).join("");
    expect(await isClean(`a.${format}`, text, FAST_FROM_BYTES)).toBe(true);
    const { rows } = await read({ [`a.${format}`]: text, [`b.${format}`]: text });
    expect(rows.map(({ id }) => id).join()).toBe([...ids, ...ids].join());
  });
});

describe("what DuckDB would forgive, far into a file", () => {
  const around = (line) => ({ "a.csv": `id,qty\n${"1,2\n".repeat(200)}${line}\n${"1,2\n".repeat(200)}` });

  test("a fraction among integers makes a decimal", async () => {
    expect(await isClean("a.csv", around("1,2.5")["a.csv"])).toBe(true);
    const { types, rows } = await read(around("1,2.5"), { fastFrom: FAST_FROM });
    expect([types.qty, rows[200].qty]).toEqual(["DECIMAL(18,1)", "2.5"]);
  });

  test("a surplus empty field is refused", async () => {
    expect(await outcome(around("1,2,"), { fastFrom: FAST_FROM })).toMatch(/line 202.*3 fields/);
  });

  test("a value that a set type can't hold is refused with its line", async () => {
    const settings = { fastFrom: FAST_FROM, columns: { qty: "bigint" } };
    expect(await outcome(around("1,2.5"), settings)).toMatch(/line 202.*2\.5/);
  });
});
