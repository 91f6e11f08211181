import { expect, test } from "vitest";
import { parse } from "yaml";
import { sampleCases } from "../../support/sample.js";
import { ENDS, edited } from "./edited-file.js";

const SEEDS = Number(process.env.FRESHET_EDITING_SEEDS ?? 30);

function chooser(seed) {
  let state = seed * 2654435761;
  return (...choices) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return choices[Math.floor((state / 2 ** 32) * choices.length)];
  };
}

/** A transfer's body at the margin, in a random style. Its version starts with `mark`. */
function bodyOf(pick, name, mark, step, flowOnly = false) {
  const pad = (depth) => " ".repeat(step * depth);
  const note = () => pick("", "", " # é: [x", "  ");
  const gap = () => pick([], [], [""], [`${pad(pick(0, 1, 3))}# "note`], ["  "]);
  if (flowOnly || pick(true, false, false)) {
    const entities = `entities: { ${name}: { location: ${name}/, version: ${pick(mark, `"${mark} # }"`)} } }`;
    return pick(
      [`{ source: landing, share: acme, ${entities} }`],
      [`{ source: landing,${note()}`, `${pad(1)}share: acme, ${entities} }`],
      ["{", `${pad(1)}source: landing, share: acme,${note()}`, ...gap(), `${pad(1)}${entities},`, "}"],
    );
  }
  const version = pick(
    [`version: ${mark}${note()}`],
    [`version: '${mark}`, `${pad(1)}# b'`],
    [`version: ${pick("|", ">", "|-", ">-")}${note()}`, `${pad(1)}${mark}`, "", `${pad(1)}# b`],
    [`version: ${mark}`, "globs:", `- "*.csv"${note()}`],
  );
  const parts = [
    [`source: ${pick("landing", '"landing"')}${note()}`],
    ["share:", `${pad(1)}acme`],
    ["entities:", `${pad(1)}${name}:${note()}`, ...gap(), `${pad(2)}location: ${name}/`],
  ];
  parts[2].push(...version.map((line) => line && pad(2) + line));
  parts.push(...parts.splice(0, pick(0, 1, 2)));
  return parts.flatMap((part) => [...gap(), ...part]);
}

function configOf(pick) {
  const step = pick(2, 4);
  const pad = (depth) => " ".repeat(step * depth);
  const enclosed = pick(true, false, false, false);
  const names = ["a", "b", "c"].slice(0, pick(1, 2, 3));
  const transfers = names.flatMap((name) => {
    const body = bodyOf(pick, name, `old-${name}`, step, enclosed);
    const head = `${pad(1)}${pick(name, `"${name}"`)}:${pick("", ` &${name}`)}`;
    const deeper = (lines) => lines.map((line) => line && pad(2) + line);
    const lines =
      body[0].startsWith("{") && pick(true, false)
        ? [`${head} ${body[0]}`, ...deeper(body.slice(1))]
        : [head + pick("", " # beside"), ...deeper(body)];
    if (enclosed) lines.push(`${lines.pop()},`);
    return [`${pad(1)}# Before ${name}`, ...lines, ...pick([], [""], ["", `${pad(1)}# Between`, ""])];
  });
  const section = (enclosed ? ["transfers: {", ...transfers, "}"] : ["transfers:", ...transfers]).join("\n");
  const text = pick(`${ENDS}${section}${pick("", "\n")}`, `---\n${section}\n# After\n${ENDS}`);
  return { names, text: pick("", "\ufeff") + text.replaceAll("\n", pick("\n", "\r\n")) };
}

test.each(
  sampleCases(
    Array.from({ length: SEEDS }, (_, seed) => seed + 1),
    8,
  ),
)("round trips, seed %i", async (seed) => {
  const pick = chooser(seed);
  const { names, text: original } = configOf(pick);
  const name = pick(...names);
  const { editor, save, text } = edited(original);
  const first = editor.read(name);
  const others = () => names.filter((other) => other !== name).map((other) => editor.read(other));
  const neighbours = others();
  expect(parse(first.yaml)).toEqual(parse(original).transfers[name]);

  await save(first.yaml, name);
  expect(text()).toBe(original);

  await save(first.yaml.replace("old-", "new-"), name);
  expect(text()).toBe(original.replace(`old-${name}`, `new-${name}`));
  expect(await save(first.yaml, name)).toEqual(first);
  expect(text()).toBe(original);

  const yaml = `${bodyOf(pick, name, "other", pick(2, 3, 4)).join("\n")}\n`;
  const saved = await save(yaml, name);
  const expected = parse(original);
  expected.transfers[name] = parse(yaml);
  expect(parse(text())).toEqual(expected);
  expect(parse(saved.yaml)).toEqual(parse(yaml));
  expect(others()).toEqual(neighbours);
  const landmarks = /^.*# (Before|Between|After|beside).*$/gm;
  expect(text().match(landmarks)).toEqual(original.match(landmarks));
});
