import { configDefaults, defineConfig } from "vitest/config";

const UNIT_TESTS = "test/unit/**/*.test.ts";

export default defineConfig({
  test: {
    env: { AWS_EC2_METADATA_DISABLED: "true", SNOWFLAKE_DISABLE_PLATFORM_DETECTION: "true" },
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
          include: ["test/**/*.test.ts"],
          exclude: [...configDefaults.exclude, UNIT_TESTS],
          globalSetup: ["test/support/minio-server.ts"],
        },
      },
    ],
  },
});
