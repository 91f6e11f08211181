import { expect, test } from "vitest";
import { MINUTE } from "../../../src/domain/duration.js";
import { thisProcess } from "../../../state/process-identity.js";
import { scratchFolder } from "../../support/stores.js";
import { ORDERS, openState, useOtherProcesses, withSqlite } from "./fixtures.js";

const startProcess = useOtherProcesses();

test("one run holds an entity at a time, until it releases it", () => {
  const { entities, leases } = openState();
  const [orders, refunds] = [ORDERS, { ...ORDERS, entity: "refunds" }].map((names) => entities.register(names));
  expect([leases.take(orders, "a"), leases.take(refunds, "b")]).toEqual([undefined, undefined]);
  expect(leases.take(orders, "c")).toEqual(thisProcess());
  leases.release("c");
  expect([leases.renew("a"), leases.renew("c")]).toEqual([true, false]);
  leases.release("a");
  expect([leases.take(orders, "c"), leases.renew("a")]).toEqual([undefined, false]);
});

test("of two racing processes one wins, and loses the lease as soon as it is dead", async () => {
  const stateDir = scratchFolder();
  const { entities, leases } = openState(stateDir);
  const id = entities.register(ORDERS);
  const script = `console.log(State.open(stateDir, { create: true }).leases.take(${id}, "t" + process.pid) ? "lost" : "won")`;
  const rivals = [await startProcess(stateDir, script), await startProcess(stateDir, script)];
  const outcomes = await Promise.all(rivals.map(({ run }) => run()));
  expect(outcomes.toSorted()).toEqual(["lost", "won"]);
  const winner = rivals[outcomes.indexOf("won")];
  expect(leases.take(id, "mine")).toMatchObject({ pid: winner.pid });
  await winner.kill();
  expect([leases.take(id, "mine"), leases.renew(`t${winner.pid}`)]).toEqual([undefined, false]);
});

test.for([
  ["alive here, however quiet", {}, 60, true],
  ["on another host, with a heartbeat", { host: "elsewhere" }, 0, true],
  ["on another host, without one", { host: "elsewhere" }, 2, false],
  ["in another container of this host's name", { namespace: "other", pid: 2 ** 30 }, 0, true],
  ["dead, its pid now another's", { started: "earlier" }, 0, thisProcess().started === null],
])("a holder that is %s", ([, identity, quietMinutes, holds]) => {
  const stateDir = scratchFolder();
  const { entities, leases } = openState(stateDir);
  const id = entities.register(ORDERS);
  const row = [id, "theirs", JSON.stringify({ ...thisProcess(), ...identity }), Date.now() - quietMinutes * MINUTE];
  withSqlite(stateDir, (sqlite) => sqlite.prepare("INSERT INTO leases VALUES (?, ?, ?, ?)").run(row));
  expect([leases.take(id, "mine") !== undefined, leases.renew("theirs")]).toEqual([holds, holds]);
});
