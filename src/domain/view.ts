import { diffArrays } from "diff";

/** What can be observed of a view, to tell whether it has changed. */
export interface View {
  /** Differs once it has been re-created: an ISO 8601 creation time, or an id. Null where the database has neither. */
  readonly identity: string | null;
  /** Its SQL, followed by that of any views beneath it. Null when it is hidden. */
  readonly text: string | null;
  /** Each as its name and the database's own type, such as `amount numeric(12,2)`. */
  readonly columns: readonly string[];
}

export interface ViewChange {
  readonly code: "viewRecreated" | "viewDefinition";
  readonly before: unknown;
  readonly after: unknown;
  readonly message: string;
  /** Under `viewDefinition`, where both texts can be seen: the lines that differ, after `-` and `+`. */
  readonly diff?: string;
}

/** Null stands for a table. A text that is hidden on either side is unknown, and so is no change. */
export function viewChanges(before: View | null, after: View | null): ViewChange[] {
  if (!before || !after) {
    const message = `The source was a ${before ? "view, and is now a table" : "table, and is now a view"}.`;
    return before === after ? [] : [{ code: "viewDefinition", before, after, message }];
  }
  const changes: ViewChange[] = [];
  if (before.identity !== after.identity) {
    const message = `The view was re-created: it was ${identityOf(before)}, and is now ${identityOf(after)}.`;
    changes.push({ code: "viewRecreated", before: before.identity, after: after.identity, message });
  }
  const diff = before.text !== null && after.text !== null ? diffOf(before.text, after.text) : "";
  const columns = diffOf(before.columns.join("\n"), after.columns.join("\n"));
  if (diff === "" && columns === "") return changes;
  const parts = [diff && `The view's text changed:\n${diff}`, columns && `The view's columns changed:\n${columns}`];
  const shape = ({ text, columns }: View): unknown => ({ text, columns });
  const message = parts.filter(Boolean).join("\n");
  return [
    ...changes,
    { code: "viewDefinition", before: shape(before), after: shape(after), message, diff: diff || undefined },
  ];
}

/** For `ignoreIdenticalView`: the view as the baseline has it, if all that can be seen of the two is the same. */
export function unlessIdentical(baseline: View | null | undefined, view: View): View {
  if (!baseline || baseline.text === null || view.text === null) return view;
  return viewChanges(baseline, view).every(({ code }) => code === "viewRecreated") ? baseline : view;
}

function identityOf({ identity }: View): string {
  return /^\d{4}-/.test(identity ?? "") ? `created at ${identity}` : `object ${identity}`;
}

function diffOf(before: string, after: string): string {
  return diffArrays(before.split("\n"), after.split("\n"))
    .flatMap(({ added, removed, value }) =>
      added || removed ? value.map((line) => `${added ? "+" : "-"} ${line}`) : [],
    )
    .join("\n");
}
