import assert from "node:assert/strict";
import { join } from "node:path";
import type { TransferStatus } from "../../src/index.js";
import type { Contest, Round } from "../contest.js";
import { KB, randomFiles } from "../data.js";
import { type Lab, oneTransfer } from "../lab.js";

export const STATUS: Contest = {
  name: "status",
  work: "`status` on local sources",
  peer: "`node -e 0`",
  target: 6,
  rounds: 21,
  setUp: (lab) => lab.once("status", () => delivered(lab)),
};

async function delivered(lab: Lab): Promise<Round> {
  const folder = await lab.newFolder();
  const source = { type: "local", path: await randomFiles(lab, 100, KB) };
  const freshet = await lab.project(folder, oneTransfer(source, { type: "local", path: join(folder, "share") }));
  await lab.run(freshet("run"));
  return {
    freshet: freshet("status", "--json"),
    peer: [process.execPath, "-e", "0"],
    async check(output: string): Promise<void> {
      const [transfer] = (JSON.parse(output) as { transfers: TransferStatus[] }).transfers;
      assert.equal(transfer?.entities[0]?.backfill.recommended, false);
    },
  };
}
