import { defineConfig } from "vitest/config";

const REQUIRED = ["ACCOUNT", "USERNAME", "PRIVATE_KEY_PATH"].map((name) => `FRESHET_SNOWFLAKE_${name}`);
if (REQUIRED.some((name) => !process.env[name])) throw new Error(`Set ${REQUIRED.join(", ")}. See docs/snowflake.md.`);

/** The contract suites on a live account. Unlike `npm test`, this is not confined to loopback. */
export default defineConfig({
  test: {
    env: { AWS_EC2_METADATA_DISABLED: "true", SNOWFLAKE_DISABLE_PLATFORM_DETECTION: "true", FRESHET_SOAK: "1" },
    include: ["test/contract/table-{share,share-ranges,share-types,source}.test.ts"],
    testNamePattern: "snowflake",
    testTimeout: 900_000,
    hookTimeout: 120_000,
  },
});
