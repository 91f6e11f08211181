import type { ReactNode } from "react";
import { counted } from "../../domain/phrases.js";
import type { EditPreview } from "../../index.js";
import { Callout } from "../ui/callout.js";
import { ProblemList } from "../ui/problem-list.js";

export type Findings = Pick<EditPreview, "problems" | "warnings">;

/** What is wrong with some YAML, and what is doubtful. */
export function FindingList({ findings, goTo }: { findings: Findings; goTo: (line: number) => void }): ReactNode {
  const { problems, warnings } = findings;
  return (
    <>
      {problems.length > 0 && (
        <Callout tone="danger" title={`${counted(problems.length, "problem")} to fix before saving`}>
          <ProblemList problems={problems} goTo={goTo} />
        </Callout>
      )}
      {warnings.length > 0 && (
        <Callout tone="warning" title="Probably not meant">
          <ProblemList problems={warnings} goTo={goTo} />
        </Callout>
      )}
    </>
  );
}
