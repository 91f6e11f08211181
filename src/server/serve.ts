import { once } from "node:events";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { getRequestListener } from "@hono/node-server";
import { SECOND } from "../domain/duration.js";
import { createApp } from "./app.js";
import { type BackendOptions, openBackend } from "./backend.js";
import { exposureWarning, listen, urlOf } from "./listen.js";

const PAGE_FOLDER = join(dirname(createRequire(import.meta.url).resolve("#manifest")), "dist/web");

/** How long requests in hand have to finish, once runs have stopped. */
const GRACE = 2 * SECOND;

export interface ServeOptions extends BackendOptions {
  readonly host: string;
  readonly port: number;
}

export interface RunningServer {
  /** Where it listens. */
  readonly url: string;
  /** Only at the first start, and under `publicUrl` if that is set. It holds an admin's token. */
  readonly signIn?: string;
  readonly warning?: string;
  stop(): Promise<void>;
}

/** Starts the service and its HTTP server. */
export async function serve({ host, port, ...options }: ServeOptions): Promise<RunningServer> {
  const backend = openBackend(options);
  const server = createServer(getRequestListener(createApp(backend, PAGE_FOLDER).fetch));
  const address = await listen(server, host, port);

  async function stop(): Promise<void> {
    const closed = once(server.close(), "close");
    try {
      await backend.service.stop();
    } finally {
      server.closeIdleConnections();
      const cutOff = setTimeout(() => server.closeAllConnections(), GRACE);
      await closed;
      clearTimeout(cutOff);
    }
  }

  try {
    const url = urlOf(address);
    await backend.service.start(url);
    // This comes last, so that a start which fails doesn't use up the only token that is ever shown.
    const token = backend.tokens.addFirst();
    const signIn = token && `${backend.service.publicUrl ?? url}/#token=${token}`;
    return { url, signIn, warning: exposureWarning(address), stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
