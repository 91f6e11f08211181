// What `npm run test:quick` runs. It is meant for a change to the engine, and has to end within a minute on two cores.

/** It runs every unit test but these, which are slow or need the build, and test nothing of the engine. */
export const SLOW_UNIT_TESTS: readonly string[] = [
  "test/unit/read/**",
  "test/unit/config/{editing*,includes,limits}.test.ts",
  "test/unit/domain/{bounded-regex,globs}.test.ts",
  "test/unit/state/{database,leases,paging}.test.ts",
  "test/unit/{column-type,docs,import-directions,templates,workbench}.test.ts",
];

/** The end-to-end files. Of a file with the number 4, one test in four runs. */
export const QUICK_END_TO_END: Readonly<Record<string, number>> = {
  "test/e2e/backfill.test.ts": 2,
  "test/e2e/backfill-records.test.ts": 4,
  "test/e2e/crash.test.ts": 6,
  "test/e2e/cursors.test.ts": 3,
  "test/e2e/delta.test.ts": 3,
  "test/e2e/detection.test.ts": 4,
  "test/e2e/drift.test.ts": 4,
  "test/e2e/dry-runs.test.ts": 5,
  "test/e2e/file-share.test.ts": 1,
  "test/e2e/gate.test.ts": 3,
  "test/e2e/guards.test.ts": 2,
  "test/e2e/offboarding.test.ts": 3,
  "test/e2e/patterns.test.ts": 2,
  "test/e2e/prune.test.ts": 4,
  "test/e2e/range.test.ts": 5,
  "test/e2e/range-directions.test.ts": 1,
  "test/e2e/scheduler.test.ts": 1,
  "test/e2e/ttl.test.ts": 3,
  "test/e2e/unload.test.ts": 2,
  "test/e2e/warehouses.test.ts": 1,
};
