import { setMaxListeners } from "node:events";
import { type Agent, type AgentOptions, type ClientRequest, Agent as HttpAgent } from "node:http";
import { Agent as HttpsAgent } from "node:https";
import { HttpProxyAgent } from "http-proxy-agent";
import { HttpsProxyAgent } from "https-proxy-agent";
import { getProxyForUrl } from "proxy-from-env";
import { FreshetError } from "../../src/domain/errors.js";

/** What Node.js calls on an agent, and its types leave out. */
interface Dispatcher {
  addRequest(request: ClientRequest, options: { readonly port?: number | string; readonly protocol?: string }): void;
}

/** Hosts that are never proxied, since a proxy would take them for its own machine. */
const LOOPBACK = /^((.+\.)?localhost|127(\.\d+){3}|\[::1\])$/;

/** An agent that goes through the proxy that `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY` give for each remote host. */
export function createAgent(protocol: "http:" | "https:", options: AgentOptions): Agent {
  const agent = new (protocol === "https:" ? HttpsAgent : HttpAgent)(options) as Agent & Dispatcher;
  const direct: Dispatcher = { addRequest: agent.addRequest.bind(agent) };
  const destroyDirect = agent.destroy.bind(agent);
  const routes = new Map<string, Dispatcher>();
  const proxied: Agent[] = [];
  /** A connection that still waits for the proxy's answer belongs to no agent, so only a signal ends it. */
  const closing = new AbortController();

  function routeTo(origin: string): Dispatcher {
    const proxy = LOOPBACK.test(new URL(origin).hostname) ? "" : getProxyForUrl(origin);
    if (proxy === "") return direct;
    if (!URL.canParse(proxy) || !/^https?:/i.test(proxy)) {
      const name = protocol === "https:" ? "HTTPS_PROXY" : "HTTP_PROXY";
      const step = `Set ${name} to one such as http://proxy:3128, or name the host in NO_PROXY.`;
      throw new FreshetError("config", `The proxy for ${origin} isn't an http or https URL.`, step);
    }
    const settings = { ...options, signal: closing.signal };
    const through = protocol === "https:" ? new HttpsProxyAgent(proxy, settings) : new HttpProxyAgent(proxy, settings);
    proxied.push(through);
    return through as Agent as Agent & Dispatcher;
  }

  setMaxListeners(0, closing.signal);
  agent.addRequest = (request, to): void => {
    const origin = `${protocol}//${request.host.includes(":") ? `[${request.host}]` : request.host}:${to.port}`;
    const route = routes.get(origin) ?? routeTo(origin);
    routes.set(origin, route);
    // Without the protocol, a proxy agent guesses it from the call stack, and reuses no connection.
    route.addRequest(request, route === direct ? to : { ...to, protocol });
  };
  agent.destroy = (): void => {
    destroyDirect();
    for (const one of proxied) one.destroy();
    closing.abort();
  };
  return agent;
}
