import { BaseSequencer, type TestSpecification } from "vitest/node";

/** Short files with long tests. Without timings from an earlier run, Vitest would go by size, and leave them to run alone. */
const LONG = /\/(crash|range-directions|range-recovery|warehouses|convergence|workers|kill)\.test\.ts$/;

export class LongestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const sorted = await super.sort(files);
    return sorted.toSorted((a, b) => Number(LONG.test(b.moduleId)) - Number(LONG.test(a.moduleId)));
  }
}
