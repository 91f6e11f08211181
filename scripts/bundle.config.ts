import { chmod } from "node:fs/promises";
import { defineConfig } from "vite";

/** Drivers that have native code or read their own files. Like the bundled ones, they load only when they are used. */
const UNBUNDLED = [
  "@duckdb/node-api",
  "@duckdb/node-bindings",
  "@temporalio/activity",
  "@temporalio/client",
  "@temporalio/worker",
  "better-sqlite3",
  "pg",
  "pg-copy-streams",
  "piscina",
  "snowflake-sdk",
];

// The command is bundled, since Node takes longer to load hundreds of small modules than most commands take to run.
export default defineConfig({
  plugins: [{ name: "executable", writeBundle: () => chmod("dist/bin/freshet.js", 0o755) }],
  ssr: { noExternal: true, external: UNBUNDLED },
  build: {
    ssr: "src/cli/main.ts",
    target: "node20",
    outDir: "dist/bin",
    emptyOutDir: true,
    license: { fileName: "licenses.txt" },
    rolldownOptions: { output: { entryFileNames: "freshet.js", chunkFileNames: "[name]-[hash].js" } },
  },
});
