// The crash tests are only as good as the steps that they find. These use a port whose methods nobody has listed.
import { expect, test } from "vitest";
import { runWithFault } from "../support/crash.js";
import { createProject } from "../support/project.js";
import { intercepting, mayWrite } from "../support/share-faults.js";

/** A connector of a new kind. `done` gets the name of each write that takes effect. */
function newConnectors(done = []) {
  const write = (name) => async () => void done.push(name);
  class Prepared {
    #name = "commit";
    parts = [Object.freeze({ read: write("part") })];
    async commit() {
      done.push(this.#name);
    }
  }
  const share = {
    inspect: async () => ({ mark: "m1", files: new Map([["a.csv", { rows: 1 }]]) }),
    prepare: () => write("prepare")().then(() => ({ prepared: new Prepared(), undo: write("undo") })),
    begin: async () => ({ handles: { end: write("end") } }),
  };
  const source = {
    async *changes() {
      yield { acknowledge: write("acknowledge") };
    },
  };
  const role = (spec) => ({ resolve: () => spec });
  const openPrivate = async () => ({ seal: write("seal") });
  return {
    novel: { source: role({ open: async () => source }), share: role({ open: async () => share, openPrivate }) },
  };
}

async function useEveryMethod({ novel }) {
  const share = await novel.share.resolve().open();
  await share.inspect();
  const { prepared, undo } = await share.prepare();
  await prepared.parts[0].read();
  await prepared.commit();
  await undo();
  await (await share.begin()).handles.end();
  await (await novel.share.resolve().openPrivate()).seal();
  for await (const change of (await novel.source.resolve().open()).changes()) await change.acknowledge();
}

test("every call is intercepted, on ports and on what they return, and only a known read isn't a write", async () => {
  const names = [];
  const watch = (name, call) => names.push(name) && call();
  await useEveryMethod(intercepting(watch, ["source", "share"], newConnectors()));
  expect(names.filter((name) => !mayWrite(name))).toEqual(["inspect"]);
  expect(names.filter(mayWrite)).toEqual([
    "prepare",
    "prepare.prepared.parts.read",
    "prepare.prepared.commit",
    "prepare.undo",
    "begin",
    "begin.handles.end",
    "private.seal",
    "changes",
    "changes.next",
    "changes.next.value.acknowledge",
    "changes.next",
  ]);
});

test("plain data comes back from an intercepted call unwrapped", async () => {
  const { novel } = intercepting((_name, call) => call(), "share", newConnectors());
  const found = await (await novel.share.resolve().open()).inspect();
  expect(structuredClone(found)).toEqual({ mark: "m1", files: new Map([["a.csv", { rows: 1 }]]) });
});

test("a crash sweep stops a run before and after each write of a new port", async () => {
  const project = await createProject({ to: "local" });
  await project.put({ "a.csv": "id\n1\n" });
  await project.run();
  project.engine = ({ connectors }) => ({ run: () => useEveryMethod(connectors).catch(() => {}) });

  const stoppedAfter = new Set();
  for (let step = 1; ; step++) {
    const done = [];
    project.connectors = newConnectors(done);
    if (!(await runWithFault(project, "run", "crash", step))) break;
    stoppedAfter.add(done.at(-1) ?? "nothing");
  }
  expect([...stoppedAfter]).toEqual(["nothing", "prepare", "part", "commit", "undo", "end", "seal", "acknowledge"]);
});
