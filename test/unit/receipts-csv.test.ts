import { expect, test } from "vitest";
import { receiptsCsv } from "../../src/domain/receipts-csv.js";

test("a spreadsheet takes a receipt's names and checksum as text", () => {
  const receipt = {
    id: 1,
    at: "2026-09-01T06:00:00.000Z",
    transfer: "007",
    entity: '=HYPERLINK("x")',
    place: " @sum,\nnext",
    kind: "sync",
    run: null,
    commit: null,
    rows: { added: 2, changed: 0, removed: 1 },
    rowsAfter: 9,
    slices: ["2026-08-30", "2026-08-31"],
    entitlement: { select: null, exclude: ["ssn"], mask: { email: "hash" }, where: { region: ["EU"] }, globs: [] },
    checksum: "1234567890123456",
  };
  expect(receiptsCsv([receipt])).toBe(
    "\uFEFFid,at,transfer,entity,place,kind,unit,added,changed,removed,after,slices,entitlement,checksum,run\r\n" +
      `1,"2026-09-01T06:00:00.000Z","'007","'=HYPERLINK(""x"")","' @sum,\nnext","sync","rows",2,0,1,9,` +
      `"2026-08-30 to 2026-08-31","where region is ""EU""; exclude ssn; mask email: hash","0x1234567890123456",\r\n`,
  );
});
