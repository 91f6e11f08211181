import { pino } from "pino";
import { onTestFinished } from "vitest";
import { openRecipients } from "../../../src/index.js";
import { serve } from "../../../src/server/serve.js";

export const ORDERS = "/shares/acme/schemas/sales/tables/orders";

/** Calls the protocol as a profile's holder. `lines` has the answer's JSON, line by line. */
export function sharingClient({ endpoint, bearerToken }) {
  const call = async (path, body?, init = {}) => {
    const response = await fetch(endpoint + path, {
      method: body === undefined ? "GET" : "POST",
      body: typeof body === "string" ? body : JSON.stringify(body),
      ...init,
      headers: { authorization: `Bearer ${bearerToken}`, ...init.headers },
    });
    const text = await response.text();
    const lines =
      text === ""
        ? []
        : text
            .replace(/\n$/, "")
            .split("\n")
            .map((line) => JSON.parse(line));
    return { status: response.status, headers: response.headers, text, lines, body: lines[0] };
  };
  const files = async (table = ORDERS, query = {}) =>
    (await call(`${table}/query`, query)).lines.slice(2).map(({ file }) => file);
  const tables = async (share = "acme") =>
    (await call(`/shares/${share}/all-tables`)).body.items.map(({ schema, name }) => `${schema}.${name}`);
  return Object.assign(call, { files, tables, bearerToken, endpoint });
}

/** The server in this process, on loopback, with a clock that `later` moves on. */
export async function serveSharing(project, options = {}) {
  const logs = [];
  let ahead = 0;
  const log = pino({ level: "debug" }, { write: (line) => logs.push(line) });
  const settings = { config: project.path("freshet.yaml"), now: () => Date.now() + ahead };
  const { url, stop } = await serve({ ...settings, log, host: "127.0.0.1", port: 0, ...options });
  onTestFinished(stop);
  const keeper = openRecipients(settings);
  return {
    url,
    logs,
    keeper,
    add: (name, share = "acme", expires?) => sharingClient(keeper.add(name, { share, endpoint: url, expires })),
    later: (time) => (ahead += time),
    accesses: (recipient?) =>
      keeper
        .accesses({ recipient })
        .accesses.map((one) => `${one.action} ${one.subject} ${one.outcome}`)
        .reverse(),
  };
}

export async function download(url, init = {}) {
  const response = await fetch(url, init);
  return { status: response.status, headers: response.headers, bytes: Buffer.from(await response.arrayBuffer()) };
}
