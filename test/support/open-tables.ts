import { onTestFinished } from "vitest";
import { CONNECTORS } from "../../src/connectors.js";
import type { TableShare } from "../../src/ports/table-share.js";
import type { TableSource } from "../../src/ports/table-source.js";
import { scratchFolder } from "./stores.js";

type Settings = Record<string, unknown>;

/** Opens a share from its settings as the YAML has them. It is closed when the current test ends. */
export function openShare(settings: Settings, home: string, signal?: AbortSignal): Promise<TableShare> {
  return open("share", settings, home, signal);
}

export function openSource(settings: Settings, home: string, signal?: AbortSignal): Promise<TableSource> {
  return open("source", settings, home, signal);
}

async function open(side, settings, home, signal = new AbortController().signal) {
  const role = CONNECTORS[settings.type][side];
  const spec = role.resolve(role.settings.parse(settings), home);
  const opened = await spec.open({ signal, concurrency: 4, scratch: scratchFolder() });
  onTestFinished(() => opened.close());
  return opened;
}
