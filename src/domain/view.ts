import { diffArrays } from "diff";

/** What can be observed of a view, to tell whether it has changed. */
export interface View {
  /**
   * Differs once the view has been re-created: an ISO 8601 creation time, or an id. Null where the database has
   * neither.
   */
  readonly identity: string | null;
  /** The view's SQL. Null when it is hidden. */
  readonly text: string | null;
  /** Each column's name and the database's own type, such as `amount numeric(12,2)`. */
  readonly columns: readonly string[];
  /**
   * The definitions of what the view depends on at any depth, other than those in `text`: views, macros, functions and
   * policies. Each key is a kind and a name, such as `view main.daily`, and null is a definition that is hidden.
   */
  readonly beneath?: Readonly<Record<string, string | null>>;
  /**
   * Raised when a connector starts to follow more kinds of definition, so that the newly found ones don't count as a
   * change.
   */
  readonly beneathVersion?: number;
  /**
   * The source is a table, which counts as a view because policies or a query decide its rows. Only `beneath` is
   * filled.
   */
  readonly isTable?: boolean;
  /**
   * `beneath` was added to a baseline that an earlier release stored. Fingerprints leave it out, so that they don't
   * change.
   */
  readonly isUpgraded?: boolean;
}

export interface ViewChange {
  readonly code: "viewRecreated" | "viewDefinition";
  readonly before: unknown;
  readonly after: unknown;
  readonly message: string;
  /** For the code `viewDefinition`, if both texts can be seen: the lines that differ, after `-` and `+`. */
  readonly diff?: string;
}

const PLAIN_TABLE: View = { identity: null, text: null, columns: [], isTable: true };

/** The `View` of a table whose rows are chosen by these policies or queries. */
export function tableUnder(beneath: NonNullable<View["beneath"]>): View {
  return { ...PLAIN_TABLE, beneath };
}

/**
 * How a view differs from its baseline. Null stands for a plain table. A text that is hidden on either side counts as
 * unchanged.
 */
export function viewChanges(baseline: View | null, current: View | null): ViewChange[] {
  const [before, after] = [baseline ?? PLAIN_TABLE, current ?? PLAIN_TABLE];
  if (before.isTable !== after.isTable) {
    const message = `The source was a ${after.isTable ? "view, and is now a table" : "table, and is now a view"}.`;
    return [{ code: "viewDefinition", before: baseline, after: current, message }];
  }
  const changes: ViewChange[] = [];
  if (before.identity !== after.identity) {
    const message = `The view was re-created: it was ${identityOf(before)}, and is now ${identityOf(after)}.`;
    changes.push({ code: "viewRecreated", before: before.identity, after: after.identity, message });
  }
  const own = before.text !== null && after.text !== null ? diffOf(before.text, after.text) : "";
  const beneath = changesBeneath(before, after);
  const columns = diffOf(before.columns.join("\n"), after.columns.join("\n"));
  const message = [
    own && `The view's text changed:\n${own}`,
    ...beneath.map(({ name, diff }) => `Beneath the source, the ${name} changed:\n${diff}`),
    columns && `The view's columns changed:\n${columns}`,
  ]
    .filter(Boolean)
    .join("\n");
  if (message === "") return changes;
  const diff = [own, ...beneath.map((one) => one.diff)].filter(Boolean).join("\n") || undefined;
  const shape = (view: View): unknown => ({
    text: view.text,
    columns: view.columns,
    ...(beneath.length > 0 && { beneath: view.beneath ?? {} }),
  });
  return [...changes, { code: "viewDefinition", before: shape(before), after: shape(after), message, diff }];
}

/** The names of the definitions beneath a view that can't be seen. */
export function hiddenBeneath({ beneath = {} }: View): string[] {
  return Object.keys(beneath).filter((name) => beneath[name] === null);
}

/** The part of a view that goes into a fingerprint. */
export function hashedView(view: View | null): View | null {
  if (!view || (view.isTable && view.isUpgraded)) return null;
  const { isUpgraded, beneathVersion: _, beneath = {}, ...own } = view;
  return isUpgraded || Object.keys(beneath).length === 0 ? own : { ...own, beneath };
}

/**
 * Fills in `beneath` for a baseline that an earlier release stored without it, by assuming that it was as `view`'s is
 * now.
 */
export function upgradedBaseline(baseline: View | null, view: View | null): View | null {
  const stored = baseline ?? PLAIN_TABLE;
  if (!view || stored.beneath || stored.isTable !== view.isTable || !hashedView(view)?.beneath) return baseline;
  return { ...stored, beneath: view.beneath, beneathVersion: view.beneathVersion, isUpgraded: true };
}

/** Fills in the definitions that were hidden in a baseline, if `view` shows them and is otherwise the same. */
export function revealedBaseline(baseline: View | null, view: View | null): View | null {
  if (!baseline || !view) return baseline;
  // A view that was re-created counts as the same only if both texts can be seen and match.
  const isSame = viewChanges(baseline, view).every(({ code }) => code === "viewRecreated" && baseline.text !== null);
  if (!isSame) return baseline;
  const hidden = hiddenBeneath(view);
  const isOlder = followsLess(baseline, view);
  const isRevealed =
    isOlder ||
    (baseline.text === null && view.text !== null) ||
    hiddenBeneath(baseline).some((name) => !hidden.includes(name));
  if (!isRevealed) return baseline;
  // A definition that was once seen stays, in case it is shown again.
  const seen = Object.entries(baseline.beneath ?? {}).filter(([, text]) => text !== null);
  return {
    ...baseline,
    text: baseline.text ?? view.text,
    beneath: { ...view.beneath, ...Object.fromEntries(seen) },
    ...(isOlder && {
      beneathVersion: view.beneathVersion,
      ...(!hashedView(baseline)?.beneath && { isUpgraded: true }),
    }),
  };
}

/**
 * Marks `view` as upgraded, so that it gets an upgraded baseline's fingerprint, for as long as nothing beneath it has
 * changed.
 */
export function hashedLike(baseline: View | null, view: View): View {
  return baseline?.isUpgraded && changesBeneath(baseline, view).length === 0 ? { ...view, isUpgraded: true } : view;
}

/**
 * For `ignoreIdenticalView`: returns the baseline in place of `view`, if all that can be seen of their definitions is
 * the same.
 */
export function unlessIdentical(baseline: View | null | undefined, view: View): View {
  if (!baseline || baseline.text === null || view.text === null) return view;
  return viewChanges(baseline, view).every(({ code }) => code === "viewRecreated") ? baseline : view;
}

function changesBeneath(before: View, after: View): { readonly name: string; readonly diff: string }[] {
  const hidesSome = (view: View): boolean =>
    (view.text === null && !view.isTable) ||
    hiddenBeneath(view).length > 0 ||
    (view === before && followsLess(before, after));
  // A definition that one side lacks is unknown if that side hides any, since it may be beneath a hidden one.
  const textIn = (view: View, name: string): string | null => {
    const text = view.beneath?.[name];
    return text === undefined && !hidesSome(view) ? "" : (text ?? null);
  };
  return Object.keys({ ...before.beneath, ...after.beneath })
    .sort()
    .flatMap((name) => {
      const [was, is] = [textIn(before, name), textIn(after, name)];
      return was === null || is === null || was === is ? [] : [{ name, diff: diffOf(was, is) }];
    });
}

/** A plain table is stored as null, with no version, so a policy that is new on one always counts as a change. */
function followsLess(baseline: View, view: View): boolean {
  return baseline !== PLAIN_TABLE && (baseline.beneathVersion ?? 0) < (view.beneathVersion ?? 0);
}

function identityOf({ identity }: View): string {
  return /^\d{4}-/.test(identity ?? "") ? `created at ${identity}` : `object ${identity}`;
}

function diffOf(before: string, after: string): string {
  const lines = (text: string): string[] => (text === "" ? [] : text.split("\n"));
  return diffArrays(lines(before), lines(after))
    .flatMap(({ added, removed, value }) =>
      added || removed ? value.map((line) => `${added ? "+" : "-"} ${line}`) : [],
    )
    .join("\n");
}
