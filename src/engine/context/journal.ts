import type { State } from "../../../state/state.js";
import { DAY } from "../../domain/duration.js";
import type { LogLine, Names } from "../../domain/run.js";
import type { Context, Log, Progress } from "./context.js";

const KEPT_FOR = 30 * DAY;
const MOST_LINES = 2000;
const HEADWAY_INTERVAL = 500;

/** The progress of an entity's current step. */
export interface Headway {
  readonly label: string;
  readonly done: { readonly files: number; readonly bytes: number };
  readonly total: { readonly files: number; readonly bytes: number };
}

/** Reads an entity's stored progress, which is valid only while its lease is held. */
export function headwayOf(state: State, entity: number): Headway | null {
  return JSON.parse(state.entities.note(entity, "headway") ?? "null") as Headway | null;
}

const DATA_FREE = new WeakSet<object>();

/** Marks the facts of a log line whose message quotes no value from the data, so that any role may read the message. */
export function dataFree(facts: object): object {
  const marked = { ...facts };
  DATA_FREE.add(marked);
  return marked;
}

/** Wraps a context so that an entity's log and progress are also kept in the state, where any process can show them. */
export function journaled(context: Context, names: Names): Context {
  const { state } = context;
  const lines: LogLine[] = [];
  let [run, count]: [string | undefined, number] = [undefined, 0];
  const store = (write: (entity: number) => unknown): void => {
    try {
      write(state.entities.register(names));
    } catch {
      // The run matters more than its journal, and will find out for itself that the state can't be written.
    }
  };
  const flush = (): void => {
    const id = run;
    if (id !== undefined && lines.length > 0) store((entity) => state.logs.add(entity, id, lines.splice(0)));
  };

  const tee =
    (level: LogLine["level"]): Log["info"] =>
    (first: unknown, second?: string): void => {
      context.log[level](first, second);
      const {
        transfer: _transfer,
        entity: _entity,
        stack,
        ...fields
      } = (second === undefined ? {} : first) as Record<string, unknown>;
      if (stack !== undefined || (count++ >= MOST_LINES && level !== "error")) return;
      const message = second ?? String(first);
      const alertText = first instanceof Object && DATA_FREE.has(first) ? message : undefined;
      lines.push({ at: new Date(context.now()).toISOString(), level, message, alertText, fields });
      flush();
    };
  const log: Log = { debug: tee("debug"), info: tee("info"), warn: tee("warn"), error: tee("error") };

  let [headway, shownAt]: [Headway | undefined, number] = [undefined, 0];
  const show = (next: Headway | undefined): void => {
    headway = next;
    if (next && Date.now() - shownAt < HEADWAY_INTERVAL) return;
    shownAt = next ? Date.now() : 0;
    store((entity) => state.entities.setNote(entity, "headway", next && JSON.stringify(next)));
  };
  const progress: Progress = {
    start(label, total): void {
      context.progress.start(label, total);
      show({ label, total, done: { files: 0, bytes: 0 } });
    },
    advance(bytes): void {
      context.progress.advance(bytes);
      if (headway) show({ ...headway, done: { files: headway.done.files + 1, bytes: headway.done.bytes + bytes } });
    },
    stop(): void {
      context.progress.stop();
      if (headway) show(undefined);
    },
  };

  function open(id: string): void {
    if (run === undefined) store((entity) => state.logs.deleteBefore(entity, context.now() - KEPT_FOR));
    run = id;
    flush();
  }
  function close(): void {
    run = undefined;
  }
  return { ...context, log, progress, journal: { open, close } };
}
