import type { Route } from "../../../config/config.js";
import { deliversRows } from "../../../config/config.js";
import { canonicalGlobs, disjoint, type Selection, selectionOf } from "../../../domain/globs.js";
import { foldersOf, isMarker } from "../../../domain/ready-markers.js";
import type { SourceFile } from "../../../domain/source-file.js";
import { tableLogTest } from "../../../domain/table-formats.js";
import type { ObjectStore } from "../../../ports/object-store.js";
import { inParallel } from "../../connections/parallel.js";

const PREFIXES_AT_ONCE = 8;

/** The part of one source folder that some routes need listed: what their globs select, and their `readyWhen` markers. */
export class ListingScope {
  /** Disjoint prefixes of the store's keys. */
  readonly prefixes: readonly string[];
  readonly #location: string;
  readonly #globs: ReadonlyMap<string, Selection>;
  readonly #markers: readonly string[];
  /** For the routes that read rows: tests for the log of a table that they must refuse. */
  readonly #tableLogs: ReadonlyMap<string, (key: string) => unknown>;

  /** All the routes have the same location. */
  constructor(routes: readonly [Route, ...Route[]]) {
    const distinct = new Map(routes.map((route) => [globsKey(route), route.definition.globs]));
    this.#location = routes[0].location;
    this.#globs = new Map([...distinct].map(([key, globs]) => [key, selectionOf(globs)]));
    this.#markers = [...new Set(routes.flatMap(({ reading }) => reading.readyWhen ?? []))];
    const ofRows = new Map(routes.filter(deliversRows).map((route) => [globsKey(route), route.definition.globs]));
    this.#tableLogs = new Map([...ofRows].map(([key, globs]) => [key, tableLogTest(globs)]));
    const selected = [...this.#globs.values()].flatMap(({ prefixes }) => prefixes);
    // Each marker is listed as a prefix, since a listing gives a finer modification time than a request by key.
    const markers = this.#markers.flatMap((name) => selected.flatMap(foldersOf).map((folder) => folder + name));
    this.prefixes = disjoint([...selected, ...markers]).map((prefix) => this.#location + prefix);
  }

  covers(route: Route): boolean {
    const { readyWhen } = route.reading;
    const covered = deliversRows(route) ? this.#tableLogs : this.#globs;
    return covered.has(globsKey(route)) && (readyWhen === undefined || this.#markers.includes(readyWhen));
  }

  /** Whether this scope has globs or markers besides those of a route that it covers. */
  isWiderThan({ reading }: Route): boolean {
    return this.#globs.size > 1 || this.#markers.some((name) => name !== reading.readyWhen);
  }

  /** Lists the scope. Files outside it may be given too. */
  async list(store: ObjectStore, take: (page: readonly SourceFile[]) => void): Promise<void> {
    const selections = [...this.#globs.values()];
    const tableLogs = [...this.#tableLogs.values()];
    const isWanted = (stored: string): boolean => {
      const key = stored.slice(this.#location.length);
      if (tableLogs.some((isLog) => isLog(key))) return true;
      if (stored.endsWith("/")) return selections.some((selection) => selection.reaches(key));
      return selections.some((one) => one.selects(key)) || this.#markers.some((name) => isMarker(key, name));
    };
    await inParallel(this.prefixes, PREFIXES_AT_ONCE, async (prefix) => {
      for await (const page of store.list(prefix, isWanted)) take(page);
    });
  }
}

function globsKey({ definition }: Route): string {
  return JSON.stringify(canonicalGlobs(definition.globs));
}
