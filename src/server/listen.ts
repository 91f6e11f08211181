import { once } from "node:events";
import type { Server } from "node:http";
import { type AddressInfo, isIPv6 } from "node:net";
import { hostname } from "node:os";
import { explain, FreshetError, systemCode } from "../domain/errors.js";
import { quoted } from "../domain/phrases.js";

export async function listen(server: Server, host: string, port: number): Promise<AddressInfo> {
  try {
    await once(server.listen(port, host), "listening");
    return server.address() as AddressInfo;
  } catch (error) {
    throw listenError(error, host, port);
  }
}

export function listenError(error: unknown, host: string, port: number): FreshetError {
  const code = systemCode(error) ?? "";
  if (code === "EADDRINUSE")
    return new FreshetError("io", `Port ${port} of ${host} is in use.`, "Stop what uses it, or give another --port.");
  if (code === "EACCES")
    return new FreshetError("accessDenied", `This user may not listen on port ${port}.`, "Give a --port above 1023.");
  if (["EADDRNOTAVAIL", "EAFNOSUPPORT", "EINVAL", "ENOTFOUND"].includes(code) || code.startsWith("EAI_")) {
    const problem = `--host ${quoted(host)} is not an address of this machine.`;
    return new FreshetError("usage", problem, "Give one such as 127.0.0.1, or 0.0.0.0 for all of them.");
  }
  return explain(error, `Listening on port ${port} of ${host}`);
}

/** For an address that stands for all of the machine's, it has the machine's name. */
export function urlOf({ address, port }: AddressInfo): string {
  const host = address === "0.0.0.0" || address === "::" ? hostname() : isIPv6(address) ? `[${address}]` : address;
  return `http://${host}:${port}`;
}

/** What to say of listening at an address, if anything. */
export function exposureWarning({ address }: AddressInfo): string | undefined {
  if (address === "::1" || /^(::ffff:)?127\./.test(address)) return undefined;
  return `Freshet listens on ${address} without TLS, so tokens cross the network in the clear. Put a TLS proxy in front.`;
}
