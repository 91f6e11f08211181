import { availableParallelism } from "node:os";
import { fileURLToPath } from "node:url";
import { configDefaults, defineConfig } from "vitest/config";
import { LongestFirst } from "./test/support/sequencer.js";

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
    // A test often waits for a disk or a server, so two cores keep three busy.
    maxWorkers: Math.max(3, availableParallelism() - 1),
    reporters: ["default", "./test/support/count-reporter.ts"],
    unstubEnvs: true,
    sequence: { sequencer: LongestFirst },
    // Only for a test that hangs. One that crashes a run at every step takes minutes on a busy machine.
    testTimeout: 300_000,
    hookTimeout: 60_000,
    // Servers start only when a test of the project that needs them is selected.
    projects: [
      { extends: true, test: { name: "unit", include: [UNIT_TESTS] } },
      {
        extends: true,
        test: {
          name: "integration",
          // Loading the drivers again for each file takes minutes in all. A test that mocks a module is a unit test.
          isolate: false,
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
