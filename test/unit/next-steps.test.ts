import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseAst } from "vite";
import { expect, test } from "vitest";
import { advice, firstCommand, offering, option, shell, withMessage } from "../../src/domain/advice.js";
import { FreshetError } from "../../src/domain/errors.js";
import { FULL_BACKFILL, stepFor } from "../../src/domain/next-step.js";
import { errorDataOf, errorOf, failureOf } from "../../src/engine/context/failure.js";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const COMMAND_OR_FLAG = /\bfreshet [a-z]|`freshet $|(?:^|[\s`(])--[a-z]/;

/** The files that may spell out a command or a flag, each with the reason. */
const EXEMPT = {
  "src/domain/step-wording.ts": "It words steps as commands.",
  "src/config/schema.ts": "It describes settings, for the reference.",
  "src/config/starter.ts": "Only `init` gets there.",
  "src/config/yaml-file.ts": "It is about the file that the command line names.",
  "src/config/review/compare.ts": "Only `diff` has a base.",
  "src/config/review/sides.ts": "Only `diff` has a base.",
  "src/server/listen.ts": "It fails before anything is served.",
  "src/web/shell/sign-in.tsx": "Only the command line makes a token.",
  "connectors/s3/errors.ts": "It names a flag of MinIO's.",
};

/** The strings in some source code that name a command or a flag. */
function spelledOut(code: string, lang = "ts"): string[] {
  const texts = (node): string[] => {
    if (typeof node !== "object" || node === null || node.callee?.name === "shell") return [];
    if (node.type === "TemplateElement") return [node.value.cooked];
    return typeof node.value === "string" ? [node.value] : Object.values(node).flatMap(texts);
  };
  // Most files needn't be parsed.
  return /freshet |--[a-z]/.test(code)
    ? texts(parseAst(code, { lang })).filter((one) => COMMAND_OR_FLAG.test(one))
    : [];
}

test("no message outside the command line names a command or a flag, except through a step", () => {
  const bad = 'const a = "Add --adopt."; const b = `Run \\`freshet run\\`.`; const c = --n; // `freshet status`';
  expect(spelledOut(bad)).toEqual(["Add --adopt.", "Run `freshet run`."]);

  const found = ["src", "connectors", "state"]
    .flatMap((folder) => readdirSync(join(ROOT, folder), { recursive: true }).map((file) => `${folder}/${file}`))
    .filter((file) => /\.tsx?$/.test(file) && !file.startsWith("src/cli/"))
    .map((file) => [file, spelledOut(readFileSync(join(ROOT, file), "utf8"), file.split(".").at(-1))])
    .filter(([, texts]) => texts.length > 0);
  // Write these with `advice`, of src/domain/advice.ts.
  expect(found.filter(([file]) => !(file in EXEMPT))).toEqual([]);
  expect(found.map(([file]) => file).sort()).toEqual(Object.keys(EXEMPT).sort());
});

const names = { transfer: "sales", entity: "it's" };
const keep = stepFor(names, { ...FULL_BACKFILL, keepExpired: true });
const KEEP = "freshet backfill sales --entity 'it'\\''s' --full --keep-expired";

test("a message has its steps as commands, its text has none but the command line's own, and the order stays", () => {
  const [edit, restore] = [stepFor(names, { action: "edit" }), shell("state restore FILE")];
  const said = advice`${offering("Revert", edit)}, keep it with ${keep}, or run ${restore}. ${keep} ignores ${option("maxActive")}.`;
  expect(said).toEqual({
    message: `Revert, keep it with \`${KEEP}\`, or run \`freshet state restore FILE\`. \`${KEEP}\` ignores --max-active.`,
    text: "Revert, keep it, or run `freshet state restore FILE`. A full backfill that keeps expired data ignores `maxActive`.",
    steps: [edit, keep, restore],
  });
  expect(firstCommand(said)).toBe(KEEP);
  // A file's name is no step, whatever it looks like.
  expect(firstCommand(advice`The file ${"`freshet retire sales --purge`"} is bad.`)).toBeNull();
});

test("an error's steps reach the coordinator from a worker, and neither wording has a secret or outlives its value", () => {
  const context = { config: { secrets: ["hunter2"] }, log: { debug() {} } };
  const nextStep = advice`Rebuild it with ${keep}.`;
  const thrown = new FreshetError("schema", 'It has "4711" and hunter2.', nextStep, {
    alertText: advice`Bad. ${nextStep}`,
  });
  const sent = JSON.parse(JSON.stringify(errorDataOf(context, thrown, "here")));
  const failure = failureOf(context, errorOf(sent), "here");
  expect(JSON.stringify(sent)).not.toContain("hunter2");
  expect(failure).toMatchObject({
    text: expect.stringMatching(/^It has "4711" and .*\. Rebuild it\.$/),
    steps: [keep],
  });
  expect(withMessage(failure, failure.alertText)).toEqual({
    message: `Bad. Rebuild it with \`${KEEP}\`.`,
    text: "Bad. Rebuild it.",
    steps: [keep],
  });
});
