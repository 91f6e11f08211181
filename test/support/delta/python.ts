import { spawn } from "node:child_process";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { inject } from "vitest";
import type { Lake } from "./lake.js";

const SCRIPT = fileURLToPath(new URL("clients.py", import.meta.url));
const program = inject("python");

/** For `describe.skipIf(!hasPython)`. */
export const hasPython: boolean = Boolean(program);

/** One Python process for a whole test file, since it is slow to start. Call `stop` in `afterAll`. */
export class Python {
  #child;
  #answers;
  #errors = "";

  /** Calls a function of clients.py, one at a time. */
  async call(name: string, args: Record<string, unknown>) {
    if (!this.#child) {
      // It inherits no credentials, profile or proxy, so it goes only where a call sends it.
      const env = { AWS_EC2_METADATA_DISABLED: "true", PYTHONNOUSERSITE: "1", PYTHONUTF8: "1", TZ: "UTC" };
      this.#child = spawn(program, [SCRIPT], { env });
      this.#child.stderr.on("data", (chunk) => (this.#errors += chunk));
      this.#answers = createInterface(this.#child.stdout)[Symbol.asyncIterator]();
    }
    this.#child.stdin.write(`${JSON.stringify({ name, args })}\n`);
    const { done, value } = await this.#answers.next();
    const { result, error } = done ? { error: `Python has ended: ${this.#errors}` } : JSON.parse(value);
    if (error) throw new Error(error);
    return result;
  }

  /** The same, for a function whose first argument is a table of a lake. */
  on(lake: Lake, name: string, { target = "orders", ...args }: Record<string, unknown> = {}) {
    const settings = lake.files.bucket?.settings;
    const table = settings
      ? {
          uri: `s3://${settings.bucket}/${lake.name}/${target}`,
          options: {
            AWS_ENDPOINT_URL: settings.endpoint,
            AWS_REGION: settings.region,
            AWS_ACCESS_KEY_ID: settings.accessKeyId,
            AWS_SECRET_ACCESS_KEY: settings.secretAccessKey,
            AWS_ALLOW_HTTP: "true",
            AWS_EC2_METADATA_DISABLED: "true",
          },
        }
      : { uri: join(lake.home, lake.name, target), options: null };
    return this.call(name, { table, ...args });
  }

  stop(): void {
    this.#child?.kill("SIGKILL");
  }
}
