import type { z } from "zod";
import type { ObjectStore, OpenOptions } from "./object-store.js";
import type { TableShare } from "./table-share.js";
import type { TableSource } from "./table-source.js";

/** Somewhere that data is read or written. Neither form holds a secret. */
export interface Location {
  /** What a definition stores. It stays the same when the config's folder is moved with its data. */
  readonly place: string;
  /** Absolute, and ending in `/`: two locations overlap when one's address starts with the other's. */
  readonly address: string;
}

/** How version 0.1.0 began a store's places, and how they begin now. Both end in `/`. */
export interface RenamedRoot {
  readonly from: string;
  readonly to: string;
}

interface ConnectionSpec {
  /**
   * `name` is a folder (empty, or ending in `/`) in a store of files, and a table's name otherwise. A share that
   * `publishes` takes an empty one for its whole store.
   */
  locate(name: string): Location;
  /** For a store whose endpoint comes from the environment, which 0.1.0 left out of its places. */
  readonly renamedRoot?: RenamedRoot;
  /** Values that must never be shown or stored. */
  readonly secrets: readonly string[];
}

export interface FileSourceSpec extends ConnectionSpec {
  readonly holds: "files";
  readonly ttl: number | "none" | undefined;
  open(options: OpenOptions): Promise<ObjectStore>;
}

export interface TableOpenOptions extends OpenOptions {
  /** A folder for files that end with the run. */
  readonly scratch: string;
  /** In bytes, for a workbench. */
  readonly memoryLimit?: number;
}

export interface TableSourceSpec extends ConnectionSpec {
  readonly holds: "tables";
  open(options: TableOpenOptions): Promise<TableSource>;
}

interface ShareConnection extends ConnectionSpec {
  /** The address of a target's part of the private place. */
  privateAddress(target: string): string;
  /** The roles and accounts that the config lets read it, each in one spelling, such as `role globex_reader`. */
  readonly audience?: readonly string[];
  /** What the audience reads through, where that is granted a table in its place, such as `share INITECH`. */
  readonly channel?: string;
}

export interface FileShare {
  readonly store: ObjectStore;
  readonly private: ObjectStore;
}

export interface FileShareSpec extends ShareConnection {
  readonly holds: "files";
  open(options: OpenOptions): Promise<FileShare>;
}

export interface TableShareSpec extends ShareConnection {
  readonly holds: "tables";
  /** Its tables can be served as files, through `TableShare.published`. */
  readonly publishes?: true;
  /** Its private place, where that is a store of files. */
  openPrivate?(options: OpenOptions): Promise<ObjectStore>;
  open(options: TableOpenOptions): Promise<TableShare>;
}

export type SourceSpec = FileSourceSpec | TableSourceSpec;
export type ShareSpec = FileShareSpec | TableShareSpec;

/** A connector as a source or as a share. Its driver is imported by the spec's `open`, and not before. */
export interface ConnectorRole<Spec extends ConnectionSpec & { readonly holds: string }, Settings = unknown> {
  readonly holds: Spec["holds"];
  readonly settings: z.ZodType<Settings>;
  /** `home` is the config file's folder. */
  resolve(settings: Settings, home: string): Spec;
}

export interface Connector {
  readonly source?: ConnectorRole<SourceSpec>;
  readonly share?: ConnectorRole<ShareSpec>;
  /** As the scratch store of workers, where that takes other settings than a source. */
  readonly scratch?: ConnectorRole<FileSourceSpec>;
}

/** By the `type` that names them in the YAML. */
export type Connectors = Readonly<Record<string, Connector>>;
