import { availableParallelism } from "node:os";
import { fileURLToPath } from "node:url";
import { configDefaults, defineConfig } from "vitest/config";

const LOOPBACK_ONLY = new URL("test/support/loopback-only.mjs", import.meta.url);
const UNIT_TESTS = "test/unit/**/*.test.ts";

export default defineConfig({
  test: {
    env: {
      AWS_EC2_METADATA_DISABLED: "true",
      SNOWFLAKE_DISABLE_PLATFORM_DETECTION: "true",
      // A live account is for test/support/snowflake/vitest.live.config.ts alone.
      FRESHET_SNOWFLAKE_ACCOUNT: "",
      NODE_OPTIONS: `--import=${LOOPBACK_ONLY}`,
    },
    setupFiles: [fileURLToPath(LOOPBACK_ONLY)],
    // A test mostly waits for a disk or a server, so even two cores keep two busy.
    maxWorkers: Math.max(2, availableParallelism() - 1),
    reporters: ["default", "./test/support/count-reporter.ts"],
    testTimeout: 120_000,
    hookTimeout: 60_000,
    // Servers start only when a test of the project that needs them is selected.
    projects: [
      { extends: true, test: { name: "unit", include: [UNIT_TESTS] } },
      {
        extends: true,
        test: {
          name: "integration",
          include: [process.env.FRESHET_TESTS ?? "test/**/*.test.ts"],
          exclude: [...configDefaults.exclude, UNIT_TESTS],
          globalSetup: [
            "test/support/minio-server.ts",
            "test/support/postgres/server.ts",
            "test/support/temporal-server.ts",
            "test/support/delta/python-setup.ts",
            "test/browser/chromium.ts",
          ],
        },
      },
    ],
  },
});
