import type { Server } from "./url.js";

export interface DatabaseSettings {
  readonly server: Server;
  /** Where the relative paths of certificates start. */
  readonly home: string;
  /** How long to wait for other sessions' locks, in milliseconds. */
  readonly lockWait: number;
}

export interface SourceSettings extends DatabaseSettings {
  readonly schema: string;
}

export interface ShareSettings extends DatabaseSettings {
  readonly schema: string;
  readonly privateSchema: string;
  readonly grantTo: readonly string[];
}
