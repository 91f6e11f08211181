import { once } from "node:events";
import { readFileSync } from "node:fs";
import { request } from "node:http";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import { onTestFinished } from "vitest";
import { certificateFor } from "./certificate.js";
import { scratchFolder } from "./stores.js";

/** A reverse proxy on loopback that ends TLS, with a certificate of its own. Set `target` before the first request. */
export async function startTlsProxy(): Promise<{ url: string; target: string }> {
  const { cert, key } = certificateFor("IP:127.0.0.1", scratchFolder());
  const proxy = { url: "", target: "" };
  const server = createServer({ cert: readFileSync(cert), key: readFileSync(key) }, (incoming, outgoing) => {
    // As most proxies do by default, it gives the service its own address as the host.
    const headers = { ...incoming.headers, host: new URL(proxy.target).host };
    const forwarded = request(`${proxy.target}${incoming.url}`, { method: incoming.method, headers }, (answer) => {
      answer.pipe(outgoing.writeHead(answer.statusCode ?? 502, answer.headers));
    });
    incoming.pipe(forwarded.on("error", () => outgoing.destroy()));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  proxy.url = `https://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return proxy;
}
