import { relative } from "node:path";
import { BaseSequencer, type TestSpecification } from "vitest/node";
import { recordedTimes } from "./times.js";

/**
 * Starts the files that took longest first, so that none is left to run alone at the end. A file with no record counts
 * as long. Each project's files stay together, since a worker keeps its loaded modules only within one project.
 */
export class LongestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const { root } = this.ctx.config;
    const times = recordedTimes(root);
    const seconds = ({ moduleId }: TestSpecification): number => times[relative(root, moduleId)] ?? Number.MAX_VALUE;
    const longestFirst = files.toSorted((a, b) => seconds(b) - seconds(a));
    const projects = new Set(longestFirst.map(({ project }) => project));
    return [...projects].flatMap((project) => longestFirst.filter((file) => file.project === project));
  }
}
