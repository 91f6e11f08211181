import { expect, test } from "vitest";
import { WITHHELD, withoutData } from "../../src/server/data-free.js";
import { openApp } from "../support/api-app.js";
import { createProject } from "../support/project.js";

const READERS = "An admin's token, or the `freshet` command, shows";

test("only an admin gets a value from the data of an entity that masks a column", async () => {
  const project = await createProject({ mask: { pin: "null" }, partition: { path: "YYYY-MM-DD" } });
  await project.put({ "2026-01-01.csv": "id,pin\n1,1\n", "2026-01-02.csv": "id,pin\n2,1\n" });
  await project.run();
  await project.put({ "2026-01-02.csv": "id,pin\n2,1\n3,raw-line,1\n4,1\n" });
  await project.attempt();
  const { backfillId } = await project.attempt("backfill", { range: { from: "2026-01-01", to: "2026-01-02" } });
  project.set({ onBadFile: "skip" });
  await project.run();

  const { api, tokenFor } = await openApp(project);
  const answers = async (token) => {
    const get = async (path) => (await api("GET", path, undefined, token)).body;
    const { runs } = await get("/transfers/sales/runs");
    const { lines } = await get(`/transfers/sales/runs/${runs[2].id}/log`);
    return { runs, lines, ...(await get(`/backfills/${backfillId}`)), status: await get("/transfers/sales") };
  };
  const [admin, operator] = [await answers(tokenFor("boss", "admin")), await answers(tokenFor("operator", "operator"))];
  for (const part of Object.values(admin)) expect(JSON.stringify(part)).toContain("raw-line");
  expect(JSON.stringify(operator)).not.toContain("raw-line");

  const { runs, lines, backfill } = operator;
  for (const { message } of [runs[2].error, backfill, backfill.slices[1].error])
    expect(message).toMatch(new RegExp(`"2026-01-02.csv".* can't be read exactly.*${READERS} the full message`, "s"));
  expect(runs[0].warnings).toEqual([expect.stringContaining(READERS)]);
  expect(lines.at(-1)).toMatchObject({ message: "sync failed", fields: { causes: ["badFile"], why: WITHHELD } });
});

test("an entity without mask or exclude keeps its messages, and one with them has only those that are listed", () => {
  const entity = (name) => ({ name, error: { code: "io", message: "raw" }, newField: "raw", blockers: [blocker] });
  const blocker = { code: "loss", message: "raw", text: "raw", alertText: "" };
  const answer = { transfers: [{ name: "sales", entities: [entity("open"), entity("masked")] }] };
  expect(withoutData(answer, {}, ({ entity }) => entity !== "open").transfers[0].entities).toEqual([
    entity("open"),
    {
      name: "masked",
      error: { code: "io", message: WITHHELD },
      newField: WITHHELD,
      blockers: [{ code: "loss", message: WITHHELD }],
    },
  ]);
});

test("of all that the API can tell an operator, only free text is withheld", async () => {
  const { api } = await openApp(await createProject());
  const { paths, components } = (await api("GET", "/openapi.json")).body;
  /** A value with every field that a schema allows. */
  const sample = (schema) => {
    const { $ref, anyOf, oneOf, allOf, properties, items, type } = schema;
    if ($ref) return sample(components.schemas[$ref.split("/").at(-1)]);
    if (anyOf ?? oneOf ?? allOf) return sample((anyOf ?? oneOf ?? allOf)[0]);
    if (properties) return Object.fromEntries(Object.entries(properties).map(([name, one]) => [name, sample(one)]));
    return items ? [sample(items)] : [type].flat().includes("string") ? "text" : null;
  };
  const answers = Object.values(paths)
    .flatMap(Object.values)
    .filter(({ description }) => /viewer|operator/.test(description))
    .flatMap(({ responses }) => Object.values(responses))
    .map(({ content }) => sample(content["application/json"].schema));
  const withheld = new Set();
  JSON.stringify(
    withoutData(answers, {}, () => true),
    (name, value) => {
      if (Number.isNaN(Number(name)) && [value].flat().some((one) => typeof one === "string" && one.includes(READERS)))
        withheld.add(name);
      return value;
    },
  );
  expect([...withheld].sort()).toEqual(["improvements", "message", "obstacle", "text", "unknown", "warnings"]);
});
