import { once } from "node:events";
import { createInterface } from "node:readline";
import { onTestFinished } from "vitest";

/** Calls a route, by its path under /api/v1, through `send`. A `token` of null sends none. */
export function apiClient(send, usualToken) {
  return async (method: string, path: string, body?: unknown, token: string | null = usualToken) => {
    const headers = {
      ...(token && { authorization: `Bearer ${token}` }),
      ...(body !== undefined && { "content-type": "application/json" }),
    };
    const response = await send(`/api/v1${path}`, { method, headers, body: JSON.stringify(body) });
    const text = await response.text();
    return { status: response.status, headers: response.headers, text, body: JSON.parse(text) };
  };
}

/**
 * Starts the built `freshet serve` on a free loopback port, and ends it when the test does. `token` is an admin's: the
 * first start's, or else a new one. `api` gives `{ status, headers, text, body }`, and `stop` the exit code.
 */
export async function serve(project, ...args: string[]) {
  const child = project.start("serve", "--port", "0", "--json", ...args);
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) {
    child[name].on("data", (chunk) => {
      output[name] += chunk;
    });
  }
  const closed = once(child, "close").then(([code]) => code);
  const stop = (signal = "SIGTERM") => {
    child.kill(signal);
    return closed;
  };
  onTestFinished(() => stop("SIGKILL").then(() => {}));

  const { value: line } = await createInterface({ input: child.stdout })[Symbol.asyncIterator]().next();
  if (!line?.startsWith('{"url"')) throw new Error(`serve exited ${await closed}:\n${output.stdout}${output.stderr}`);
  const { url, signIn } = JSON.parse(line);
  const token =
    signIn?.split("#token=")[1] ??
    (await project.cli("token", "add", `admin-${child.pid}`, "--role", "admin", "--json")).json.token;
  const api = apiClient((path, init) => fetch(`${url}${path}`, init), token);
  return { url, signIn, token, child, output, stop, api };
}
