import { expect, test } from "vitest";
import { openApp } from "../support/api-app.js";
import { createDailyProject, day } from "../support/daily-project.js";

test("a failed backfill and its run keep their steps, and an operator gets them without the masked data", async () => {
  const project = await (await createDailyProject({ mask: { amount: "null" } })).deliver(1, 2);
  await project.put({ [`dt=${day(1)}/a.csv`]: `id,placed,amount\n1,${day(1)},1\n2,raw-line,1,1\n3,${day(1)},1\n` });
  const { backfillId } = await project.tryRange(1, 2);

  const { api, tokenFor } = await openApp(project);
  for (const [role, seesData] of [
    ["admin", true],
    ["operator", false],
  ]) {
    const token = await tokenFor(`an-${role}`, role);
    const { backfill } = (await api("GET", `/backfills/${backfillId}`, undefined, token)).body;
    const { runs } = (await api("GET", "/transfers/sales/runs", undefined, token)).body;
    for (const { message, text, steps } of [backfill, runs[0].error]) {
      expect(steps).toEqual([{ action: "retry", backfillId }]);
      expect(message).toContain(`Correct that, and run \`freshet backfills retry ${backfillId}\`.`);
      expect(text).toContain("Correct that, and run the backfill again.");
      expect(text.includes("raw-line")).toBe(seesData);
    }
  }
});

test("a usage error names the API's field, and the library's message the flag", async () => {
  const project = await createDailyProject();
  const { api } = await openApp(project);
  const request = { sequential: true, maxActive: 2 };
  const { body } = await api("POST", "/transfers/sales/backfills", {
    mode: "range",
    from: day(1),
    to: day(1),
    ...request,
  });
  expect(body.error.message).toBe(
    "`sequential` goes oldest first, one slice at a time. Leave out `order` and `maxActive`.",
  );
  await expect(project.tryRange(1, 1, request)).rejects.toThrow("Leave out --order and --max-active.");
});
