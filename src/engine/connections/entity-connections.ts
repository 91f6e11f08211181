import { Mutex } from "async-mutex";
import type { Route } from "../../config/config.js";
import type { FileShare, TableOpenOptions } from "../../ports/connector.js";
import type { ObjectStore } from "../../ports/object-store.js";
import type { TableSource } from "../../ports/table-source.js";
import { Workbench } from "../../workbench/session/workbench.js";
import type { Throttle } from "./throttle.js";

export interface ConnectionOptions {
  readonly route: Route;
  readonly openOptions: TableOpenOptions;
  readonly throttle: Throttle;
  /** Called for each file that is done. */
  advance(bytes: number): void;
  /** Wraps the source or the share as it is opened. */
  watched?<Port extends object>(side: "source" | "share", port: Port): Port;
  /** The connections whose file stores are reused, since those are safe to use concurrently. */
  readonly parent?: EntityConnections;
}

/**
 * An entity's source, share and workbench, each opened on first use. It doesn't need the state, so workers use it too.
 */
export class EntityConnections {
  readonly route: Route;
  readonly openOptions: TableOpenOptions;
  readonly throttle: Throttle;
  readonly advance: ConnectionOptions["advance"];
  /** Units that are under way together take turns at downloading, and at parsing, which keeps DuckDB's threads busy. */
  readonly turns: Readonly<Record<"download" | "parse", Mutex>> = { download: new Mutex(), parse: new Mutex() };
  readonly #watched: ConnectionOptions["watched"];
  readonly #parent: EntityConnections | undefined;
  readonly #closers: (() => unknown)[] = [];
  #bench: Promise<Workbench> | undefined;
  #files: Promise<ObjectStore> | undefined;
  #tables: Promise<TableSource> | undefined;
  #share: Promise<FileShare> | undefined;

  constructor({ route, openOptions, throttle, advance, watched, parent }: ConnectionOptions) {
    this.route = route;
    this.openOptions = openOptions;
    this.throttle = throttle;
    this.advance = advance;
    this.#watched = watched;
    this.#parent = parent;
  }

  /** As `own`, for the source or the share. Returns the port wrapped by `watched`. */
  connected<Port extends { close(): unknown }>(side: "source" | "share", port: Port): Port {
    this.own(port);
    return this.#watched?.(side, port) ?? port;
  }

  /** Has `close` also close `resource`. */
  own<Resource extends { close(): unknown }>(resource: Resource): Resource {
    this.#closers.push(() => resource.close());
    return resource;
  }

  bench(): Promise<Workbench> {
    this.#bench ??= Workbench.open(this.openOptions.scratch, this.openOptions).then((bench) => this.own(bench));
    return this.#bench;
  }

  sourceFiles(): Promise<ObjectStore> {
    const { source } = this.route;
    if (source.holds !== "files") throw new Error("The source holds no files");
    this.#files ??=
      this.#parent?.sourceFiles() ??
      source.open(this.openOptions).then((store) => this.throttle.store(this.connected("source", store)));
    return this.#files;
  }

  sourceTables(): Promise<TableSource> {
    const { source } = this.route;
    if (source.holds !== "tables") throw new Error("The source holds no tables");
    this.#tables ??= source
      .open(this.openOptions)
      .then((tables) => this.throttle.tables(this.connected("source", tables)));
    return this.#tables;
  }

  fileShare(): Promise<FileShare> {
    const { share } = this.route;
    if (share.holds !== "files") throw new Error("The share holds no files");
    this.#share ??=
      this.#parent?.fileShare() ??
      share.open(this.openOptions).then((opened) => ({
        store: this.connected("share", opened.store),
        private: this.connected("share", opened.private),
      }));
    return this.#share;
  }

  /** Closes everything, last opened first. An error only goes to `report`, since the work is done either way. */
  async close(report: (error: unknown) => void): Promise<void> {
    for (const close of this.#closers.splice(0).reverse()) await (async () => close())().catch(report);
  }
}
