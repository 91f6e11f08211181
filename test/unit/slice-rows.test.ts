import { expect, onTestFinished, test } from "vitest";
import { typeOfSql } from "../../src/domain/column-type.js";
import { Slicing } from "../../src/domain/slicing.js";
import { byColumn, SLICE } from "../../src/workbench/rows/slice-rows.js";
import { Workbench } from "../../src/workbench/session/workbench.js";
import { scratchFolder } from "../support/stores.js";

test("a day's last nanosecond is labelled with that day, before 1970 too", async () => {
  const bench = await Workbench.open(scratchFolder());
  onTestFinished(() => bench.close());
  const days = ["1965-03-01", "1969-12-31", "2026-09-03"];
  const column = { name: "moment", type: typeOfSql("TIMESTAMP_NS") };
  const values = days.map((day) => `(TIMESTAMP_NS '${day} 23:59:59.999999999')`).join(", ");
  const label = byColumn(new Slicing({ column: "moment" }, "UTC", ""), column);
  const { from } = label({ columns: [column], from: `(FROM (VALUES ${values}) AS given(moment))` });
  expect(await bench.query(`SELECT ${SLICE} AS day FROM ${from} ORDER BY moment`)).toEqual(
    days.map((day) => ({ day })),
  );
});
