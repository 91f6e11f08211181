import { expect, test } from "vitest";
import { ConfigError } from "../../../src/index.js";
import { ENDS, edited, indent, SALES, transferNamed } from "./edited-file.js";

const SECRET = "hunter2-hunter2";
// No transfer uses the bucket, so nothing connects to it.
const PRIVATE = `sources:
  landing: { type: local, path: ./in }
  bucket: &bucket { type: s3, bucket: b-1, endpoint: "http://127.0.0.1:9", accessKeyId: AKIAEXAMPLE, secretAccessKey: &pw ${SECRET} }
shares:
  acme: &share { type: local, path: ./out }
alerts:
  - { type: webhook, url: &hook "http://127.0.0.1:9/hook", secret: "\${HOOK_SECRET}" }
`;
const ENVIRONMENT = { HOOK_SECRET: "from-the-environment" };
const configWith = (sales, before = "", after = "") =>
  `${PRIVATE}transfers:\n${before}  sales:\n${indent(sales, 4)}${after}`;

test.each([
  "version: *pw",
  "version: *hook",
  "columns: *share",
  "<<: *bucket",
  "<<: [*share]",
  "columns: { *pw : text }",
  "*pw : 1",
  "globs: *indirect",
])("an alias can't reach a credential: %s", async (line) => {
  const content = configWith(SALES, transferNamed("a", ", globs: &indirect [*pw]"));
  const { editor, save, text } = edited(content, ENVIRONMENT);
  const yaml = `${SALES}    ${line}\n`;
  const preview = await editor.preview("sales", yaml);
  expect(preview).toMatchObject({
    problems: [{ line: 6, column: 5 + line.indexOf("*"), message: expect.stringContaining("where credentials") }],
    entities: [],
  });
  const error = await save(yaml).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(ConfigError);
  expect(JSON.stringify([preview, error.problems, error.stack])).not.toContain(SECRET);
  expect(text()).toBe(content);
});

test("an alias that is in the file already is shown unexpanded, and can be removed", async () => {
  const { editor, save } = edited(configWith(`${SALES}    version: *pw\n`), ENVIRONMENT);
  expect(editor.read("sales").yaml).toBe(`${SALES}    version: *pw\n`);
  expect((await save(SALES)).yaml).toBe(SALES);
});

test("removing an anchor can't turn another transfer's alias to a credential", async () => {
  const content = configWith(`${SALES}    version: &pw one\n`, "", transferNamed("b", ", version: *pw"));
  expect(await edited(content, ENVIRONMENT).problems(SALES)).toEqual([expect.stringContaining("&pw is used")]);
});

test("a credential that is anchored in a transfer is neither shown nor lent", async () => {
  const ends = PRIVATE.replace(`&pw ${SECRET}`, "*pw");
  const content = `transfers:\n${transferNamed("a", `, version: &pw ${SECRET}`)}  sales:\n${indent(SALES, 4)}${ends}`;
  const { editor, problems } = edited(content, ENVIRONMENT);
  expect(() => editor.read("a")).toThrow("has an anchor on a credential");
  expect(await problems(`${SALES}    version: *pw\n`)).toEqual([expect.stringContaining("where credentials")]);
  expect(await problems(`${SALES}    version: &pw ${SECRET}\n`)).toEqual([expect.stringContaining("would take")]);
});

test("an edit can't change a source by way of an anchor", async () => {
  const yaml = `${SALES}    version: &where ./in\n`;
  const { problems } = edited(`transfers:\n  sales:\n${indent(yaml, 4)}${ENDS.replace("./in", "*where")}`);
  expect(await problems(yaml.replace("./in", "./other"))).toEqual([expect.stringContaining("outside the transfer")]);
});

test("a problem in a source doesn't repeat what may be part of a credential", async () => {
  const { problems } = edited(configWith(SALES).replace(SECRET, `abc,${SECRET}`), ENVIRONMENT);
  const found = await problems(SALES);
  expect(found).toEqual([expect.stringMatching(/^0:0 sources\.bucket: Unknown setting/)]);
  expect(found.join()).not.toContain(SECRET);
});

const COMMENTS = [
  [`# was ${SECRET}, I think`, "# was [secret], I think"],
  ["# from-the-environment", "# [secret]"],
  ["# password: retired-one", "# password: [secret]"],
  ["# postgres://app:retired@db/sales", "# postgres://app:[secret]@db/sales"],
  ["# primaryKeys: [id]", "# primaryKeys: [id]"],
];
const pasted = `${COMMENTS.map(([written]) => written).join("\n")}\n${SALES}`;
const masked = `${COMMENTS.map(([, shown]) => shown).join("\n")}\n${SALES}`;

test("a credential in a comment is hidden, and kept by a save", async () => {
  const { editor, save, text } = edited(configWith(pasted), ENVIRONMENT);
  expect(editor.read("sales").yaml).toBe(masked);
  expect((await save(`concurrency: 2\n${masked}`)).yaml).toBe(`concurrency: 2\n${masked}`);
  expect(text()).toBe(configWith(`concurrency: 2\n${pasted}`));
});

test("it is hidden while the config has problems, and isn't in the revision", () => {
  const broken = configWith(pasted).replace("type: s3", "type: s4");
  const shown = edited(broken, ENVIRONMENT).editor.read("sales");
  expect(shown.yaml).toBe(masked);
  expect(edited(broken.replaceAll(SECRET, "another-one"), ENVIRONMENT).editor.read("sales")).toEqual(shown);
});

test("a hidden comment that is moved into a value doesn't take the credential along", async () => {
  const { save, text } = edited(configWith(pasted), ENVIRONMENT);
  const yaml = `${SALES}    version: |\n      # was [secret], I think\n`;
  await save(yaml);
  expect(text()).toBe(configWith(yaml));
});

test.each(["default", `\${UNSET}`])(
  "the workers' credentials are hidden and out of an alias's reach, with the namespace %s",
  async (namespace) => {
    const workers = `workers:
  type: temporal
  namespace: ${namespace}
  apiKey: &key the-api-key
  scratch: { type: s3, bucket: b-2, endpoint: "http://127.0.0.1:9", accessKeyId: the-key-id, secretAccessKey: "\${S}" }
`;
    const content = workers + configWith(`# the-api-key the-key-id the-store-key\n${SALES}`);
    const { editor, problems } = edited(content, { ...ENVIRONMENT, S: "the-store-key" });
    expect(editor.read("sales").yaml).toBe(`# [secret] [secret] [secret]\n${SALES}`);
    expect(await problems(`${SALES}    version: *key\n`)).toEqual([expect.stringContaining("where credentials")]);
  },
);
