import { once } from "node:events";
import { isIP } from "node:net";
import { type Command, InvalidArgumentError } from "commander";
import { parseDuration, SECOND } from "../../domain/duration.js";
import type { Invocation } from "../invocation.js";
import { servingView } from "../views/serving.js";
import { plainCommand } from "./options.js";

interface ServeFlags {
  readonly host: string;
  readonly port: number;
  readonly readOnlyConfig?: boolean;
  readonly urlLifetime?: number;
  readonly proxyFiles?: boolean;
}

/** It serves until `signal` aborts. */
export function addServeCommand(program: Command, invocation: Invocation, signal: AbortSignal): void {
  plainCommand(program, "serve", "run the schedules, alerts, API, web page and Delta Sharing", "serve --port 8470")
    .option("--host <host>", "the address to listen on", hostOf, "127.0.0.1")
    .option("--port <port>", "0 picks a free one", portOf, 8470)
    .option("--read-only-config", "refuse edits to the config through the API and the page")
    .option("--url-lifetime <duration>", "how long the URL of a shared file works (default: 1h)", lifetimeOf)
    .option("--proxy-files", "send recipients a bucket's files through Freshet, in place of redirecting to the bucket")
    .action(async (flags: ServeFlags) => {
      const { config } = invocation.options();
      const log = invocation.log("info");
      // No other command waits for the server's modules to load.
      const { serve } = await import("../../server/serve.js");
      const { url, signIn, warning, stop } = await serve({ ...flags, config, log });
      if (warning) process.stderr.write(`Warning: ${warning}\n`);
      invocation.announce({ url, signIn }, servingView(url, signIn));
      if (!signal.aborted) await once(signal, "abort");
      await stop();
    });
}

function hostOf(text: string): string {
  const host = text.replace(/^\[(.*)\]$/, "$1");
  // Node would take an empty host, or a bare number, for every address of the machine.
  if (isIP(host) || /^(?=.*[a-z])(?!0x)[\w.-]+$/i.test(host)) return host;
  throw new InvalidArgumentError("Expected an address or a name, without a port, such as 127.0.0.1.");
}

function portOf(text: string): number {
  if (/^\d{1,5}$/.test(text) && Number(text) <= 65535) return Number(text);
  throw new InvalidArgumentError("Expected a whole number from 0 to 65535.");
}

function lifetimeOf(text: string): number {
  const lifetime = parseDuration(text, 7) ?? 0;
  if (lifetime >= SECOND) return lifetime;
  throw new InvalidArgumentError("Expected a duration from 1s to 7d, such as 15m.");
}
