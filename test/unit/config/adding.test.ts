import { chmodSync, mkdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { YamlFile } from "../../../src/config/yaml-file.js";
import { settingsText } from "../../../src/config/yaml-text.js";
import { openFreshet, openTransferAdder } from "../../../src/index.js";
import { ENDS, edited, indent, SALES, transferNamed } from "./edited-file.js";

const OLD = transferNamed("old");
const NEW = `  sales:\n${indent(SALES, 4)}`;
const FLOW = "{ source: landing, share: acme, entities: { old: { location: old/ } } }";

function opened(content, environment = {}) {
  const file = edited(content, environment);
  const adder = openTransferAdder(file.options);
  async function add(name = "sales", yaml = SALES) {
    const { problems, addition } = await adder.preview(name, yaml);
    expect(problems).toEqual([]);
    return adder.add(name, yaml, addition.revision);
  }
  return { ...file, adder, add };
}

describe("adding a transfer", () => {
  test.each([
    [
      "before the next section",
      `transfers:\n${OLD}    # Old's.\n\n# Ends.\n${ENDS}`,
      `transfers:\n${OLD}    # Old's.\n${NEW}\n# Ends.\n${ENDS}`,
    ],
    ["without a last line break", `${ENDS}transfers:\n${OLD.trimEnd()}`, `${ENDS}transfers:\n${OLD}${NEW}`],
    ["in place of empty brackets", `transfers: {}\n${ENDS}`, `transfers:\n${NEW}${ENDS}`],
    ["under an empty heading", `transfers: # None.\n${ENDS}`, `transfers: # None.\n${NEW}${ENDS}`],
    ["with the section that it lacks", `${ENDS}# End.\n`, `${ENDS}transfers:\n${NEW}# End.\n`],
    [
      "between brackets",
      `${ENDS}transfers: { old: ${FLOW} } # All.\n`,
      `${ENDS}transfers: { old: ${FLOW}, sales: { source: landing, share: acme, entities: { orders: { location: orders/ } } } } # All.\n`,
    ],
  ])("puts only its text %s", async (_, before, after) => {
    const { add, text } = opened(before);
    await add();
    expect(text()).toBe(after);
  });

  test("keeps JSON as JSON", async () => {
    const config = new YamlFile("", "", `${ENDS}transfers:\n${OLD}`).value;
    const { add, text } = opened(JSON.stringify(config, null, 2));
    await add();
    expect(JSON.parse(text())).toEqual(new YamlFile("", "", `${ENDS}transfers:\n${OLD}${NEW}`).value);
  });

  test("keeps the encoding, the line breaks and the mode", async () => {
    const encoded = (text) => Buffer.from(`\ufeff# Café\n${text}`.replaceAll("\n", "\r\n"), "utf16le");
    const { add, bytes, file } = opened(encoded(`${ENDS}transfers:\n${OLD}`));
    chmodSync(file, 0o640);
    await add();
    expect([bytes(), statSync(file).mode & 0o777]).toEqual([encoded(`${ENDS}transfers:\n${OLD}${NEW}`), 0o640]);
  });

  test("goes where the transfers are, and refuses a taken name, a bad one and a changed file", async () => {
    const root = `include: [all.yaml]\n${ENDS}`;
    const { adder, add, home, file, text } = opened(root);
    const included = join(home, "all.yaml");
    writeFileSync(included, `transfers:\n${OLD}`);
    for (const change of [
      () => writeFileSync(included, `# Theirs.\ntransfers:\n${OLD}`),
      () => writeFileSync(file, `${root}\n`),
    ]) {
      const { revision } = (await adder.preview("sales", SALES)).addition;
      change();
      await expect(adder.add("sales", SALES, revision)).rejects.toMatchObject({ code: "superseded" });
    }
    const { revision } = (await adder.preview("sales", SALES)).addition;
    await expect(adder.add("old", SALES, revision)).rejects.toThrow('There is already a transfer "old"');
    for (const name of ["", "..", " a", "a\nb: c"])
      await expect(adder.add(name, SALES, revision)).rejects.toThrow("Choose another");
    await expect(adder.add("sales", SALES.replace("orders/", "../up"), revision)).rejects.toThrow(
      "can't contain . or ..",
    );
    await add();
    expect([text(), readFileSync(included, "utf8")]).toEqual([`${root}\n`, `# Theirs.\ntransfers:\n${OLD}${NEW}`]);
  });

  test("takes names and values as text, and no default entity unless asked", async () => {
    const defaults = "defaults: { where: { tenant: [] }, entities: { old: { location: old/ } } }\n";
    const { adder, add, options } = opened(
      `${ENDS.replace("local, path: ./out", "duckdb, path: ./out.duckdb")}${defaults}transfers: {}\n`,
      { KEY: "hunter2" },
    );
    const [name, variable] = ["a: &b #c", "${" + "KEY}"];
    const filters = [
      { column: "tenant", test: "is", values: [variable, "007", "x]\nshare: other"] },
      { column: "<<", test: "not", values: ["null"] },
    ];
    const choices = { source: "landing", share: "acme", entity: "true", location: "*in", filters };
    await add(name, adder.yamlOf(choices));
    const [{ entities }] = (await openFreshet(options).status({ transfers: [name] })).transfers;
    expect(entities.map((one) => one.name)).toEqual(["true"]);
    const { transfers } = new YamlFile(options.config, "").value;
    expect(transfers).toEqual({
      [name]: {
        source: "landing",
        share: "acme",
        where: { tenant: filters[0].values },
        unset: ["entities.old"],
        entities: { true: { location: "*in", where: { "<<": { not: ["null"] } } } },
      },
    });
    const { addition } = await adder.preview(
      "b",
      adder.yamlOf({ ...choices, entity: "new", withDefaultEntities: true }),
    );
    expect(addition.entities.map((one) => [one.name, one.access.includes(variable)])).toEqual([
      ["old", true],
      ["new", true],
    ]);
    expect(() => adder.yamlOf({ ...choices, filters: [filters[0], filters[0]] })).toThrow("can't be combined");
  });
});

test("any text is read back as it was written", () => {
  const text = fc.oneof(
    fc.string({ unit: "binary" }),
    fc.string({ unit: fc.constantFrom(..."ab:#-?*&!|>'\"%@`{}[],\\ \n\t\r\u0085\u2028\ufeff1.") }),
    fc.constantFrom("null", "True", "~", "<<", "1e3", "0x1F", ".inf", "---", "__proto__", "no"),
  );
  const property = fc.property(text, text, (key, value) => {
    const yaml = settingsText(
      new Map([
        [
          key,
          new Map([
            ["one", value],
            ["list", [value, key]],
          ]),
        ],
      ]),
    );
    expect(Object.entries(new YamlFile("", "", yaml).value)).toEqual([[key, { one: value, list: [value, key] }]]);
  });
  fc.assert(property, { seed: 26, numRuns: 300 });
});

test("an inspection stays within its source", async () => {
  const { home, options } = edited();
  mkdirSync(join(home, "in/orders"), { recursive: true });
  mkdirSync(join(home, "private"));
  writeFileSync(join(home, "private/a.csv"), "hidden\n1\n");
  symlinkSync(join(home, "private"), join(home, "in/link"));
  const inspect = (query) => openFreshet(options).inspectSource({ source: "landing", ...query });
  for (const location of ["../private", "orders/../../private", "./..", "orders/\0"])
    await expect(inspect({ location })).rejects.toMatchObject({ code: "usage" });
  for (const query of [
    { location: "link" },
    { location: join(home, "private") },
    { globs: ["../private/*"] },
    { globs: ["link/*"] },
    {},
  ]) {
    const { sample, files } = await inspect(query);
    expect([query, sample, files?.count ?? 0]).toEqual([query, null, 0]);
  }
});
