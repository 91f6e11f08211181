import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { ConfigError } from "../../../src/index.js";
import { ENDS, edited, indent, SALES, transferNamed } from "./edited-file.js";

const FLOW = "{ source: landing, share: acme, entities: { orders: { location: orders/ } } }";
const moved = (yaml) => yaml.replace("orders/", "moved/");

describe("reading", () => {
  test("gives the transfer's lines and comments, and none of its neighbours'", () => {
    const own = `# First.\n${SALES}    # globs: ["*.csv"]\n\n# Last.\n`;
    const { editor } = edited(
      `${ENDS}transfers:\n${transferNamed("a")}  # About sales.\n  sales: # Beside.\n${indent(own, 4)}\n  # About b.\n    # More.\n${transferNamed("b")}`,
    );
    expect(editor.read("sales")).toMatchObject({ transfer: "sales", yaml: own });
  });

  test("finds a name that is quoted, dotted or looks like a number", () => {
    const names = ['"a: b"', "a.b", "007"];
    const { editor } = edited(`${ENDS}transfers:\n${names.map((name, at) => `  ${name}:\n    v: ${at}\n`).join("")}`);
    expect(["a: b", "a.b", "007"].map((name) => editor.read(name).yaml)).toEqual(["v: 0\n", "v: 1\n", "v: 2\n"]);
  });

  test("refuses an unknown name without naming the others", () => {
    expect(() => edited().editor.read("sale")).toThrow(/^There is no transfer "sale"\.(?!.*sales)/);
  });

  test("refuses a transfer that a merge key brings in", () => {
    const { editor } = edited(`${ENDS}transfers:\n  <<: { sales: ${FLOW} }\n`);
    expect(() => editor.read("sales")).toThrow("can't be edited here");
  });
});

describe("saving changes only what was edited", () => {
  const json = { ...parse(ENDS), transfers: { sales: parse(SALES), a: parse(transferNamed("a")).a } };
  const block = `${ENDS}transfers:\n  sales:\n${indent(SALES, 4)}`;
  const commented = `# Café ☕ 𝄞\n${block}      # naïve\n\n  # é\n${transferNamed("a")}`;
  const utf16 = (text) => Buffer.from(`\ufeff${text}`, "utf16le");
  const FORMS = {
    "last in the file": [block],
    "no final line break": [block.trimEnd()],
    "before other sections": [`transfers:\n  sales:\n${indent(SALES, 4)}\n# Ends\n${ENDS}...\n`],
    "four spaces": [block.replace(/^ +/gm, (spaces) => spaces + spaces)],
    "an anchor and a comment by the name": [block.replace("sales:", "sales: &base  # Ours")],
    "an anchor on its own line": [block.replace("sales:", "sales:\n    &base")],
    "comments at the margin": [block.replace("    entities", "# margin\n  # half\n   \n    entities")],
    "a block scalar": [`${block}        version: |\n          # text\n\n          b\n\n  # a\n${transferNamed("a")}`],
    "a block scalar that keeps blank lines": [`${block}        version: |+\n          a\n\n\n${transferNamed("a")}`],
    "flow style": [`${ENDS}transfers:\n  sales:   &s ${FLOW}  # Ours\n${transferNamed("a")}`],
    "flow style on several lines": [`${ENDS}transfers:\n  sales: {\n    ${FLOW.slice(2, -2)}\n  }\n`],
    "flow style below the name": [`${ENDS}transfers:\n  sales:\n    ${FLOW}\n`],
    "inside flow transfers": [`${ENDS}transfers: { sales: ${FLOW}, a: ${FLOW.replaceAll("orders", "a")} } # é\n`],
    JSON: [JSON.stringify(json, null, 2)],
    "JSON with tabs": [JSON.stringify(json, null, "\t")],
    "JSON on one line": [JSON.stringify(json)],
    CRLF: [commented.replaceAll("\n", "\r\n")],
    CR: [commented.replaceAll("\n", "\r")],
    "mixed line breaks": [commented.replace(/(acme|orders\/)\n/g, "$1\r\n")],
    "a byte-order mark": [`\ufeff${commented}`],
    "UTF-16LE": [commented, utf16],
    "UTF-16BE": [commented, (text) => utf16(text).swap16()],
    "comments in Latin-1": [commented.replace(" ☕ 𝄞", ""), (text) => Buffer.from(text, "latin1")],
  };

  test.each(Object.entries(FORMS))("%s", async (_name, [text, encode = Buffer.from]) => {
    const { editor, save, bytes } = edited(encode(text));
    const first = editor.read("sales");
    expect(await save(first.yaml)).toEqual(first);
    expect(bytes()).toEqual(encode(text));

    const second = await save(moved);
    expect(bytes().toString("latin1")).toBe(encode(moved(text)).toString("latin1"));
    expect(second).toEqual(editor.read("sales"));
    expect(second.yaml).toBe(moved(first.yaml));
    expect(second.revision).not.toBe(first.revision);
  });

  test("new lines take the file's indentation and line breaks", async () => {
    const wide = (text) => text.replace(/^ +/gm, (spaces) => spaces + spaces).replaceAll("\n", "\r\n");
    const { save, text } = edited(wide(block));
    await save((yaml) => `${yaml}\r\n# Few.\nconcurrency: 2\n\n\n`);
    expect(text()).toBe(wide(`${block}\n    # Few.\n    concurrency: 2\n`));
  });

  test("a transfer in flow style can become a block", async () => {
    const { save, text } = edited(`${ENDS}transfers:\n  sales: &s ${FLOW}\n${transferNamed("a")}`);
    await save(SALES);
    expect(text()).toBe(`${ENDS}transfers:\n  sales: &s\n${indent(SALES, 4)}${transferNamed("a")}`);
  });

  test.each(["  sales:", "  sales: ~\n", "  sales: # Soon\n"])("an empty transfer can be filled: %j", async (line) => {
    const { save, text } = edited(`${ENDS}transfers:\n${line}`);
    await save(SALES);
    expect(parse(text()).transfers.sales).toEqual(parse(SALES));
  });

  test.each([
    `${FLOW} # Ours\n`,
    `# Ours\n${FLOW}\n`,
    "{\nsource: landing, # Ours\nshare: acme, entities: { orders: {\nlocation: orders/\n}}\n}\n",
    `${SALES}# Ours\n`,
  ])("any style fits a flow slot: %j", async (yaml) => {
    for (const [before, after] of [
      [`${ENDS}transfers: { sales: `, `, a: ${FLOW.replaceAll("orders", "a")} }\n`],
      [`${ENDS}transfers:\n  sales:`, `\n${transferNamed("a")}`],
    ]) {
      const { save, text, editor } = edited(`${before} {}${after}`);
      await save(yaml);
      expect(parse(text()).transfers.sales).toEqual(parse(SALES));
      expect([text().startsWith(before), text().endsWith(after)]).toEqual([true, true]);
      expect(editor.read("sales").yaml).toContain("# Ours");
    }
  });

  test("block style keeps its values when it must become flow style", async () => {
    const { save, text } = edited(`${ENDS}transfers: { sales: ${FLOW} }\n`);
    await save(`${SALES}    version: 007\n    globs:\n      - a,{b}\n      - |\n        c\n  bare:\n`);
    expect(parse(text()).transfers.sales.entities).toEqual({
      orders: { location: "orders/", version: "007", globs: ["a,{b}", "c\n"] },
      bare: null,
    });
  });

  test("a JSON config stays JSON", async () => {
    const { save, text, problems } = edited(JSON.stringify(json, null, 2));
    await save(`${SALES}    version: 1.10\n`);
    const expected = structuredClone(json);
    expected.transfers.sales.entities.orders.version = "1.10";
    expect(text()).toBe(JSON.stringify(expected, null, 2));
    expect(await problems(`${SALES}# Why\n`)).toEqual([expect.stringMatching(/^6:1 : The config is JSON/)]);
    expect(await problems(`${SALES}    glob: x\n`)).toEqual([expect.stringMatching(/^6:5 .*Did you mean "globs"/)]);
  });
});

describe("problems", () => {
  const around = `${ENDS}transfers:\n${transferNamed("a")}  sales:\n${indent(SALES, 4)}${transferNamed("b")}`;

  test.each([
    [`${SALES}    glob: x\n`, /^6:5 transfers\.sales\.entities\.orders\.glob: .*Did you mean "globs"/],
    [`# One\n\n${SALES.replace("acme", "acne")}`, /^4:1 transfers\.sales\.share: No share/],
    [`${SALES}    globs:\n      - a\n      - {}\n`, /^8:9 .*globs\[1\]/],
    [`${SALES}    globs: [a\n`, /^6:\d+ : Not valid YAML/],
    [`${SALES}    version: "a\n`, /^6:\d+ : Not valid YAML/],
    [`${SALES}\tconcurrency: 2\n`, /^6:\d+ : .*tab/],
    [`${SALES}share: acme\n`, /^6:1 : This key appears twice/],
    [`${SALES}    globs: *.csv\n`, /^6:12 : .*Put it in quotes/],
    [`${SALES}---\nstateDir: x\n`, /^6:1 : Not valid YAML/],
    [`${SALES}    target: b\n`, /^0:0 transfers\.b\.entities\.b\.target: .*same target/],
    [SALES.replace("source: landing\n", ""), /^1:1 transfers\.sales\.source: Required/],
    ["", /^1:1 transfers\.sales: Has no value/],
    ["[".repeat(5000), /^1:\d+ : /],
  ])("are counted within the snippet, and nothing is saved (%#)", async (yaml, expected) => {
    const { problems, save, text } = edited(around);
    expect((await problems(yaml))[0]).toMatch(expected);
    await expect(save(yaml)).rejects.toBeInstanceOf(ConfigError);
    expect(text()).toBe(around);
  });

  test.each([
    `${FLOW}, extra: ${FLOW.replaceAll("orders", "extra")}`,
    `${FLOW} }\nstateDir: elsewhere\n#`,
    `${SALES}\rstateDir: elsewhere\n`,
    `  ${FLOW}\nextra: ${FLOW.replaceAll("orders", "extra")}\n`,
  ])("a snippet can't leave its place: %j", async (yaml) => {
    for (const content of [around, `${ENDS}transfers: { sales: ${FLOW} }\n`]) {
      const { save, text } = edited(content);
      await expect(save(yaml)).rejects.toBeInstanceOf(ConfigError);
      expect(text()).toBe(content);
    }
  });

  test("a transfer that has problems can be read and mended", async () => {
    const { save, text } = edited(around.replace("location: orders/", "locaton: orders/"));
    await save((yaml) => yaml.replace("locaton", "location"));
    expect(text()).toBe(around);
  });
});

describe("anchors", () => {
  const lending = `${SALES}    globs: &csv ["*.csv"]\n`;
  const content = `${ENDS}transfers:\n${transferNamed("a", ", version: &v one")}  sales:\n${indent(lending, 4)}${transferNamed("b", ", globs: *csv, version: *v")}`;

  test("another transfer's can be used", async () => {
    const { save, text } = edited(content);
    await save(`${lending}    version: *v\n`);
    expect(parse(text()).transfers.sales.entities.orders.version).toBe("one");
  });

  test("an edit that reaches another transfer is warned of, and saved", async () => {
    const { editor, save, text } = edited(content);
    const shared = async (yaml) =>
      (await editor.preview("sales", yaml)).warnings.filter(({ message }) => message.includes("also changes"));
    expect(await shared(moved(lending))).toEqual([]);
    const yaml = lending.replace("*.csv", "*.tsv");
    expect(await shared(yaml)).toMatchObject([{ line: 0, message: expect.stringContaining('transfer "b"') }]);
    await save(yaml);
    expect(parse(text()).transfers.b.entities.b.globs).toEqual(["*.tsv"]);
  });

  test("one in use can't be removed or shadowed", async () => {
    const { problems } = edited(content);
    expect(await problems(SALES)).toEqual([expect.stringContaining("&csv is used elsewhere")]);
    expect(await problems(`${lending}    version: &v two\n`)).toEqual([expect.stringContaining("&v would take")]);
  });
});
