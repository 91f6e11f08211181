import { relative } from "node:path";
import { fileURLToPath } from "node:url";
import { SyntaxKind } from "typescript/ast";
import { API, TypeFlags } from "typescript/sync";
import { expect, onTestFinished, test } from "vitest";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const SAMPLE = `${ROOT}test/support/stringified-steps.ts`;

/** The expressions that a node turns into text: the slots of an untagged template, the sides of a `+`, or the list that it joins. */
function stringifiedBy(node) {
  if (node.kind === SyntaxKind.TemplateExpression && node.parent.kind !== SyntaxKind.TaggedTemplateExpression)
    return node.templateSpans.map(({ expression }) => expression);
  const adds = [SyntaxKind.PlusToken, SyntaxKind.PlusEqualsToken];
  if (node.kind === SyntaxKind.BinaryExpression && adds.includes(node.operatorToken.kind))
    return [node.left, node.right];
  const callee = node.kind === SyntaxKind.CallExpression ? node.expression : undefined;
  return callee?.kind === SyntaxKind.PropertyAccessExpression && callee.name.text === "join" ? [callee.expression] : [];
}

/** The places in a project where a step, or a message that has steps, would become `[object Object]`. */
function stringifiedSteps({ program, checker }): string[] {
  const known = new Map();
  const isAdvice = (type): boolean => {
    if (!known.has(type)) {
      known.set(type, false);
      if (type.flags & TypeFlags.UnionOrIntersection) known.set(type, type.getTypes().some(isAdvice));
      else if (type.flags & TypeFlags.Object) {
        const has = (name) => checker.getPropertyOfType(type, name) !== undefined;
        const items = checker.isArrayLikeType(type) ? checker.getIndexInfosOfType(type) : [];
        known.set(type, has("action") || has("message") || items.some(({ valueType }) => isAdvice(valueType)));
      }
    }
    return known.get(type);
  };
  const files = program.getSourceFileNames().filter((file) => file.startsWith(ROOT) && !file.includes("node_modules"));
  return files.flatMap((file) => {
    const source = program.getSourceFile(file);
    const slots = [];
    const visit = (node) => {
      slots.push(...stringifiedBy(node));
      node.forEachChild(visit);
    };
    visit(source);
    const types = slots.length > 0 ? checker.getTypeAtLocation(slots) : [];
    return slots.filter((_, at) => isAdvice(types[at])).map((slot) => `${relative(ROOT, file)}: ${slot.getText()}`);
  });
}

test("no step or advice is put in an untagged template, or joined", () => {
  const api = new API({ cwd: ROOT });
  onTestFinished(() => api.close());
  const openProjects = [`${ROOT}tsconfig.json`, `${ROOT}src/web/tsconfig.json`];
  const projects = api.createSnapshot({ openProjects, openFiles: [SAMPLE] }).getProjects();
  // Write these with `advice` or `joinAdvice`, of src/domain/advice.ts, or take their `message`.
  expect([...new Set(projects.flatMap(stringifiedSteps))]).toEqual(
    ["step", "wording", "[wording]"].map((slot) => `${relative(ROOT, SAMPLE)}: ${slot}`),
  );
});
