import * as fs from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { rewrite } from "../../../src/config/editing/rewrite.js";
import { openConfigEditor, openFreshet } from "../../../src/index.js";
import { ENDS, edited, indent, SALES, transferNamed } from "./edited-file.js";

const FEW = `${SALES}concurrency: 2\n`;
const TWO = `${ENDS}transfers:\n  sales:\n${indent(SALES, 4)}${transferNamed("b")}`;

describe("saving", () => {
  test("refuses a stale revision", async () => {
    const { editor, file, text } = edited();
    const { revision } = editor.read("sales");
    fs.appendFileSync(file, "    # Newer.\n");
    await expect(editor.save("sales", FEW, revision)).rejects.toMatchObject({ code: "superseded" });
    expect(text()).toContain("# Newer.");
  });

  test("keeps an edit made elsewhere in the file", async () => {
    const { editor, file, text } = edited(TWO);
    const { revision } = editor.read("sales");
    const newer = `# Newer.\n${TWO.replace("b/", "c/")}`;
    fs.writeFileSync(file, newer);
    await editor.save("sales", FEW, revision);
    expect(text()).toBe(newer.replace(indent(SALES, 4), indent(FEW, 4)));
  });

  test("of two saves that wait for another process, one wins, and another transfer's is kept too", async () => {
    const { editor, options, home, save } = edited(TWO);
    const lock = join(home, ".freshet.yaml.saving");
    fs.writeFileSync(lock, "");
    const { revision } = editor.read("sales");
    const saves = [2, 3].map((n) => openConfigEditor(options).save("sales", `${SALES}concurrency: ${n}\n`, revision));
    const other = save((yaml) => `${yaml}# Kept.\n`, "b");
    expect(editor.read("sales").revision).toBe(revision);
    fs.rmSync(lock);

    const outcomes = await Promise.allSettled(saves);
    await other;
    expect(outcomes.flatMap(({ reason }) => reason?.code ?? [])).toEqual(["superseded"]);
    expect(outcomes.flatMap(({ value }) => value ?? [])).toEqual([editor.read("sales")]);
    expect(editor.read("b").yaml).toContain("# Kept.");
  });

  test("starts over if the file is written meanwhile", async () => {
    const { file, text } = edited("a");
    await rewrite(file, (bytes) => {
      if (String(bytes) === "a") fs.writeFileSync(file, "b");
      return Buffer.from(`${bytes}!`);
    });
    expect(text()).toBe("b!");
  });

  test("clears up after a save that was killed", async () => {
    const { home, save } = edited();
    fs.writeFileSync(join(home, ".freshet.yaml.saving"), "half");
    fs.utimesSync(join(home, ".freshet.yaml.saving"), 1, 1);
    await save(FEW);
    expect(fs.readdirSync(home)).toEqual(["freshet.yaml"]);
  });

  test("replaces the file behind a link in one step, with its mode and owner", async () => {
    const { home, file, save, text } = edited();
    const real = join(home, "kept/real.yaml");
    fs.mkdirSync(join(home, "kept"));
    fs.renameSync(file, real);
    fs.symlinkSync("kept/real.yaml", file);
    fs.chmodSync(real, 0o664);
    if (process.getuid() === 0) fs.chownSync(real, 1234, 5678);
    const { mode, uid, gid } = fs.statSync(real);
    const [reader, before] = [fs.openSync(real, "r"), text()];

    await save(FEW);
    expect(fs.readFileSync(reader, "utf8")).toBe(before);
    fs.closeSync(reader);
    expect(fs.readlinkSync(file)).toBe("kept/real.yaml");
    expect(fs.statSync(real)).toMatchObject({ mode, uid, gid });
    expect(text()).toContain("concurrency: 2");
  });

  test("says that a file is read-only", async () => {
    const { file, home, save, text } = edited(TWO);
    fs.chmodSync(file, 0o444);
    await expect(save(FEW)).rejects.toMatchObject({
      code: "accessDenied",
      message: expect.stringContaining("is read-only"),
    });
    expect([text(), fs.readdirSync(home)]).toEqual([TWO, ["freshet.yaml"]]);
  });

  test("says where the file itself has become unparsable", async () => {
    const { editor, file, problems, text } = edited(TWO);
    const { revision } = editor.read("sales");
    fs.appendFileSync(file, "\tstateDir: x\n");
    const message = /until its line 17 is fixed in the file itself\. This line is indented with a tab/;
    expect(() => editor.read("sales")).toThrow(message);
    await expect(editor.save("sales", FEW, revision)).rejects.toThrow(message);
    expect((await problems(FEW))[0]).toMatch(/^0:0 : .*line 17/);
    expect(text()).toBe(`${TWO}\tstateDir: x\n`);
  });

  test("refuses a snippet that would make the file too large to load", async () => {
    const { save, text } = edited(TWO);
    await expect(save(`${SALES}# ${"x".repeat(11 * 1024 * 1024)}\n`)).rejects.toThrow("too large");
    expect(text()).toBe(TWO);
  });
});

describe("previewing", () => {
  const entity = (name) => `  ${name}:\n    location: ${name}/\n`;
  const contents = (home) =>
    fs
      .readdirSync(home, { recursive: true })
      .map((name) => [name, fs.statSync(join(home, name)).isFile() && fs.readFileSync(join(home, name), "latin1")]);

  async function delivered(content) {
    const project = edited(content);
    for (const name of ["orders", "same", "old", "new"]) {
      fs.mkdirSync(join(project.home, "in", name), { recursive: true });
      for (const file of ["a.csv", "b.txt"]) fs.writeFileSync(join(project.home, "in", name, file), "id\n1\n");
    }
    const { runs } = await openFreshet(project.options).run();
    expect(new Set(runs.map(({ status }) => status))).toEqual(new Set(["succeeded"]));
    return project;
  }

  test("gives the recommendations that stand after saving, and changes nothing", async () => {
    const sales = SALES + entity("same") + entity("old");
    const { editor, home, options, save } = await delivered(`${ENDS}transfers:\n  sales:\n${indent(sales, 4)}`);
    const yaml = `${SALES}    globs: ["*.csv"]\n${entity("same")}${entity("new")}`;
    const before = contents(home);
    const preview = await editor.preview("sales", yaml);
    expect(contents(home)).toEqual(before);

    await save(yaml);
    const {
      recommended,
      onNextRun,
      blockers,
      steps: _steps,
      ...standing
    } = (await openFreshet(options).status()).transfers[0].entities[0].backfill;
    expect([recommended, onNextRun, blockers]).toEqual([true, false, []]);
    expect(preview).toEqual({
      problems: [],
      warnings: [],
      entities: [
        {
          name: "orders",
          change: "kept",
          recommendation: standing,
          effects: [expect.objectContaining({ when: "backfill" })],
        },
        { name: "same", change: "kept", recommendation: null, effects: [] },
        { name: "new", change: "added", recommendation: null, effects: [expect.objectContaining({ when: "nextRun" })] },
        { name: "old", change: "removed", recommendation: null, effects: [] },
      ],
    });
  });

  test("hides a credential that an earlier config put in the baseline", async () => {
    const bucket = "  b: { type: s3, bucket: b-1, accessKeyId: AKIAEXAMPLE, secretAccessKey: &pw hunter2-hunter2 }\n";
    const ends = ENDS.replace("shares:", `${bucket}shares:`);
    const { editor } = await delivered(`${ends}transfers:\n  sales:\n${indent(`${SALES}    version: *pw\n`, 4)}`);
    const shown = JSON.stringify((await editor.preview("sales", SALES)).entities[0].recommendation.reasons);
    expect(shown).toContain("[secret]");
    expect(shown).not.toContain("hunter2");
  });

  test("warns at the entity's line of what is doubtful or can't be observed, and makes no state", async () => {
    const { editor, home } = edited();
    const { problems, warnings } = await editor.preview("sales", SALES.replace("orders/", "orders/*"));
    expect(problems).toEqual([]);
    expect(warnings).toMatchObject([
      { line: 5, message: expect.stringContaining("never a glob") },
      { line: 4, message: expect.stringContaining("can't be read") },
    ]);
    expect(fs.readdirSync(home)).toEqual(["freshet.yaml"]);
  });
});
