import { inspect } from "node:util";
import { describe, expect, test } from "vitest";
import { load, problemsOf, refusal, routeOf, warningsOf, yamlOf } from "./config-file.js";

const SECRET = "hunter2Xq7";
const ref = (name) => `\${${name}}`;
const bucket = (settings) => ({ source: { type: "s3", bucket: "raw", ...settings } });
const prefixed = (prefix, options) => routeOf(bucket({ prefix }), options).definition.sourceLocation;

describe("variables", () => {
  test.each([
    ["the environment", { env: { A: "x" } }],
    ["a .env", { dotEnv: "A=x" }],
    ["a .env as Windows saves it", { dotEnv: '\ufeffA="x"\r\n# note\r\nB=y\r\n' }],
    ["a .env as PowerShell saves it", { dotEnv: Buffer.from("\ufeffA=x\r\n", "utf16le") }],
    ["a .env written for a shell", { dotEnv: "export A='x' # note\n" }],
    ["the environment before a .env", { env: { A: "x" }, dotEnv: "A=y" }],
  ])("are read from %s", (_, options) => {
    expect(prefixed(`in/${ref("A")}-${ref("A")}`, options)).toBe("s3://raw/in/x-x/");
  });

  test("a value is never read as YAML or as another variable, and a doubled $ is literal", () => {
    const A = `x: [1] # $& ${ref("B")}`;
    expect(prefixed(`${ref("A")}/$${ref("A")}`, { env: { A, B: "b" } })).toBe(`s3://raw/${A}/${ref("A")}/`);
  });

  test.each([{}, { TTL: "" }])("an unset or empty one fails only the transfers that need it: %j", (env) => {
    const transfer = (source) => ({ source, share: "acme", entities: { [source]: null } });
    const { transfers, warnings } = load(
      {
        sources: { a: { type: "local", path: "a", ttl: ref("TTL") }, b: { type: "local", path: "b" } },
        transfers: { one: transfer("a"), two: transfer("b") },
      },
      { env },
    );
    const [one, two] = transfers.map(({ entities }) => entities[0].route);
    expect(one).toMatchObject({ code: "unsetVariable", message: expect.stringContaining("TTL") });
    expect(two.definition.sourceLocation).toBe("./b/");
    expect(warnings).toMatchObject([{ field: "sources.a.ttl", line: 5 }]);
  });

  test("an unset one hides no other problem", () => {
    expect(problemsOf(bucket({ endpoint: ref("URL"), regoin: "x" }))).toEqual([expect.stringContaining('"region"')]);
  });

  test("an unset one inside a private mapping is no problem", () => {
    const share = { type: "s3", bucket: "out", private: { bucket: "hidden", endpoint: ref("URL") } };
    expect(routeOf({ share }).code).toBe("unsetVariable");
  });

  test("a shell's default is refused, not taken for a folder's name", () => {
    expect(problemsOf(bucket({ prefix: ref("A:-in") }))).toEqual([expect.stringMatching(/prefix: .*has no defaults/)]);
  });

  test("in an entity one is plain text, with a warning", () => {
    const parts = [{ entity: { version: ref("A") } }, { env: { A: "x" } }];
    expect(routeOf(...parts).definition.version).toBe(ref("A"));
    expect(warningsOf(...parts)).toEqual([expect.stringContaining("under sources, shares, alerts and workers only")]);
  });
});

describe("secrets", () => {
  test("are listed for redaction, and are in no definition", () => {
    const config = load(bucket({ accessKeyId: "id", secretAccessKey: ref("A") }), { env: { A: SECRET } });
    expect(config.secrets).toContain(SECRET);
    expect(JSON.stringify(config.transfers[0].entities[0].route.definition)).not.toContain(SECRET);
  });

  test.each([
    { secretAccessKey: SECRET },
    { secretAccesKey: SECRET },
    { secretAccessKey: [SECRET] },
    { endpoint: `https://me:${SECRET}@127.0.0.1` },
    { endpoint: ref("A") },
    { ttl: ref("A") },
    { type: SECRET },
  ])("are in no message about %j", (settings) => {
    expect(inspect(refusal(bucket(settings), { env: { A: SECRET } }))).not.toContain(SECRET);
  });

  test.each(['"#', "*#", "!#", "!!#", "!#!x y", "@#", "|#", "> #", "%#", "[#", "#: x", '"\\U#"', "'a'#", "&a &# x"])(
    "are in no message about the YAML %s",
    (spelling) => {
      const text = yamlOf(bucket({ secretAccessKey: "HERE" })).replace("HERE", spelling.replace("#", SECRET));
      expect(inspect(refusal(text))).not.toContain(SECRET.slice(0, 6));
    },
  );

  test("are in no message when a missing space makes one part of a key", () => {
    const text = yamlOf({ source: "HERE" }).replace("HERE", `{ type: s3, bucket: raw, secretAccessKey:${SECRET} }`);
    expect(inspect(refusal(text))).not.toContain(SECRET);
    expect(problemsOf(text)).toEqual([expect.stringContaining("space after the colon")]);
  });

  test.each([
    ["sources.landing", "source", `{ type: s3, bucket: raw, accessKeyId: a, secretAccessKey: b,${SECRET} }`],
    ["shares.acme", "share", `{ type: postgres, url: postgres://app:b,${SECRET}@127.0.0.1:9/db }`],
    ["workers", "workers", `{ type: temporal, scratch: { type: local, path: ./s }, apiKey: b,${SECRET} }`],
  ])("are in no message when a comma makes part of one a key of %s", (field, part, written) => {
    const text = yamlOf({ [part]: "HERE" }).replace("HERE", written);
    expect(inspect(refusal(text))).not.toContain(SECRET);
    expect(problemsOf(text)).toContainEqual(expect.stringContaining(`${field}.…: Unknown setting. If it is part of`));
  });
});
