// Installs and builds whatever a fresh clone lacks. It is JavaScript because it runs before TypeScript is installed.
import { spawnSync } from "node:child_process";
import { statSync } from "node:fs";

const modified = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
const installed = modified("node_modules/.package-lock.json") >= modified("package-lock.json");

// Installing builds too.
const command = installed ? "npm run --silent build" : "npm ci --include=dev --no-audit --no-fund";
const isReady = installed && process.argv.includes("--no-build");
if (!isReady) process.exitCode = spawnSync(command, { shell: true, stdio: "inherit" }).status ?? 1;
