import { execFile } from "node:child_process";
import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { describe, expect, it } from "vitest";
import { hasMinio } from "../support/minio.js";
import { MiB, openProxiedS3 } from "../support/open-stores.js";
import { scratchFolder } from "../support/stores.js";

const PROJECT = fileURLToPath(new URL("../..", import.meta.url));
const run = promisify(execFile);

// The stores are never closed, since that would hide a leaked connection.
const SCRIPT = `
import { LocalStore } from "./connectors/local/store.js";
import { S3Store } from "./connectors/s3/store.js";

const options = { signal: new AbortController().signal, concurrency: 60 };
const source = new S3Store(JSON.parse(process.argv[2]), options);
const folder = new LocalStore("share", options);
const file = await source.stat("a.bin");
// Each write fails with most of its download unread: an empty key that ends with "/" would mark a folder.
const failing = (_, index) =>
  source.write(index + "/", async () => ({ ...(await source.read(file)), size: 0 })).catch((error) => error.code);
const failures = await Promise.all(Array.from({ length: 60 }, failing));
await folder.write("good.bin", () => source.read(file));
console.log(JSON.stringify({ failures, delivered: (await folder.stat("good.bin")).size }));
`;

/** Node.js 20 can't run the TypeScript itself. */
async function compileStores() {
  const folder = scratchFolder();
  const flags = ["--ignoreConfig", "--noCheck", "--module", "nodenext", "--target", "es2023", "--rootDir", "."];
  const stores = ["connectors/local/store.ts", "connectors/s3/store.ts"];
  await run(join(PROJECT, "node_modules/.bin/tsc"), [...flags, "--outDir", folder, ...stores], { cwd: PROJECT });
  writeFileSync(join(folder, "package.json"), '{ "type": "module" }');
  symlinkSync(join(PROJECT, "node_modules"), join(folder, "node_modules"));
  return folder;
}

describe.skipIf(!hasMinio)("connections", () => {
  it("are freed when 60 downloads are abandoned", async () => {
    const { bucket, proxy, store } = await openProxiedS3();
    await bucket.put("a.bin", Buffer.alloc(MiB));
    const contents = await Promise.all(Array.from({ length: 60 }, () => store.read({ key: "a.bin", size: MiB })));
    expect(await proxy.openConnections()).toBe(60);
    for (const { body } of contents) body.destroy();
    await expect.poll(proxy.openConnections, { timeout: 20_000 }).toBe(0);
  });

  it("are reused, and freed by close", async () => {
    const { proxy, store } = await openProxiedS3();
    for (const key of ["a", "b", "c"]) await store.stat(key);
    expect(await proxy.openConnections()).toBe(1);
    store.close();
    await expect.poll(proxy.openConnections, { timeout: 20_000 }).toBe(0);
  });

  it("let a process fail 60 writes, deliver one file and exit with nothing on stderr", async () => {
    const { bucket, proxy } = await openProxiedS3();
    await bucket.put("a.bin", Buffer.alloc(2 * MiB));
    const cwd = await compileStores();
    writeFileSync(join(cwd, "main.js"), SCRIPT);
    const settings = JSON.stringify({ ...bucket.settings, endpoint: proxy.endpoint, prefix: "" });
    const env = { HOME: cwd, AWS_EC2_METADATA_DISABLED: "true" };
    const { stdout, stderr } = await run(process.execPath, ["main.js", settings], { cwd, env, timeout: 60_000 });
    expect(JSON.parse(stdout)).toEqual({ failures: Array(60).fill("badKey"), delivered: 2 * MiB });
    expect(stderr).toBe("");
  });
});
