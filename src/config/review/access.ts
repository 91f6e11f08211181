import { type Criterion, describeCriterion, isCriterionWithin, isValues } from "../../domain/criteria.js";
import { type Definition, isOfColumns } from "../../domain/definition.js";
import { type ColumnSelection, filtersRows, isSelectWithin, namesMissing, selector } from "../../domain/entitlement.js";
import { areGlobsWithin } from "../../domain/globs.js";
import { maskedBeyond } from "../../domain/masks.js";
import { quoted } from "../../domain/phrases.js";
import { areNested } from "../../domain/relocation.js";
import { foldName } from "../../domain/type-model.js";
import { exclusions } from "../../domain/withdrawal.js";
import type { EntityAccess } from "./entity-access.js";
import { comparableWith } from "./source-names.js";

/** One way in which an entity's consumers get more, or less. */
export interface AccessChange {
  readonly direction: "widened" | "narrowed";
  readonly setting:
    | "entity"
    | "select"
    | "exclude"
    | "mask"
    | "where"
    | "globs"
    | "sourceLocation"
    | "shareLocation"
    | "audience";
  readonly before: unknown;
  readonly after: unknown;
  /** It says only what changed, so it is the same for customers who differ in other ways. */
  readonly message: string;
  /** A prune removes what is now excluded. Unless `withdrawn` is set, that stays readable until one, or a backfill. */
  readonly prune: boolean;
  /** The next run withdraws what is now excluded. */
  readonly withdrawn?: true;
}

/** What there is to say of each direction, if anything. */
type Wording = Partial<Record<AccessChange["direction"], string | false>>;

const all = (names: readonly string[]): string => names.map(quoted).join(", ");

export function accessChanges(was: EntityAccess, is: EntityAccess): AccessChange[] {
  const [before, after] = [
    comparableWith(was.definition, is.definition),
    comparableWith(is.definition, was.definition),
  ];
  const hasMoved = before.shareLocation !== after.shareLocation;
  const accessEdits = (setting: Exclude<AccessChange["setting"], "entity">, wording: Wording): AccessChange[] =>
    (["widened", "narrowed"] as const).flatMap((direction) => {
      const message = wording[direction];
      if (!message) return [];
      const [from, to] =
        setting === "audience" ? [was.audience, is.audience] : [was.definition[setting], is.definition[setting]];
      // A new place is built afresh, and a prune doesn't reach the old one.
      const prune = direction === "narrowed" && !hasMoved && setting !== "audience";
      const isByExclusion =
        setting === "globs" && areGlobsWithin([...before.globs, ...exclusions(after.globs)], after.globs);
      const withdrawn =
        direction === "narrowed" &&
        (isOfColumns(setting) || setting === "mask" || setting === "where" || isByExclusion);
      return [{ direction, setting, before: from, after: to, message, prune, ...(withdrawn && { withdrawn }) }];
    });

  const columns = new Map(
    [before, after].flatMap(({ where }) => Object.keys(where).map((name) => [foldName(name), name])),
  );
  const [old, edited] = [before, after].map(
    ({ where }) => new Map(Object.entries(where).map(([name, values]) => [foldName(name), values])),
  );
  return [
    ...(before.select || after.select
      ? accessEdits("select", selectWording(before, after))
      : accessEdits("exclude", excludeWording(before.exclude, after.exclude))),
    ...[...columns].flatMap(([key, column]) =>
      accessEdits("where", whereWording(column, old?.get(key), edited?.get(key))),
    ),
    ...accessEdits("mask", maskWording(before, after)),
    ...accessEdits("globs", globsWording(before.globs, after.globs)),
    ...accessEdits("sourceLocation", sourceWording(before, after, was.fromFiles && is.fromFiles)),
    ...accessEdits("shareLocation", {
      widened:
        hasMoved &&
        `It is also delivered to ${quoted(after.shareLocation)}. The old place keeps its data and its readers.`,
    }),
    ...accessEdits("audience", audienceWording(was.audience, is.audience, hasMoved)),
  ];
}

/** What a new entity gives its share. */
export function newAccess({ definition, audience }: EntityAccess): AccessChange {
  const { select, exclude, mask, where, globs } = definition;
  const tests = Object.entries(where).map(([column, one]) => `${quoted(column)} is ${describeCriterion(one)}`);
  const masked = Object.keys(mask);
  const limits = [
    ...(filtersRows(definition) ? [`the rows where ${tests.join(" and ")}`] : []),
    ...(select ? [`the columns ${all(select)}`] : []),
    ...(exclude.length > 0 ? [`every column but ${all(exclude)}`] : []),
    ...(masked.length > 0 ? [`masked values of ${all(masked)}`] : []),
    ...(globs.length > 0 ? [`the files ${all(globs)}`] : []),
  ];
  const extent = limits.length > 0 ? `limited to ${limits.join("; ")}` : "with all that its source has";
  const readers = audience.length > 0 ? ` It is for ${all(audience)}.` : "";
  const message = `New in the share, ${extent}.${readers}`;
  const after = {
    select,
    ...(exclude.length > 0 && { exclude }),
    ...(masked.length > 0 && { mask }),
    where,
    globs,
    audience,
  };
  return { direction: "widened", setting: "entity", before: null, after, message, prune: false };
}

function selectWording(before: ColumnSelection, after: ColumnSelection): Wording {
  const only = (names: readonly string[], other: ColumnSelection): string =>
    all(names.filter((name) => !selector(other)(name)));
  const but = after.exclude.length > 0 ? ` but ${all(after.exclude)}` : "";
  return {
    widened:
      !isSelectWithin(after, before) &&
      (after.select
        ? `select adds ${only(after.select, before)}.`
        : `select is gone, so every column${but} is shared.`),
    narrowed:
      !isSelectWithin(before, after) &&
      (before.select
        ? `select drops ${only(before.select, after)}.`
        : `select now keeps only ${all(after.select ?? [])}.`),
  };
}

/** A mask counts only on a column that is shared both before and after. */
function maskWording(before: Definition, after: Definition): Wording {
  const isShared = (name: string): boolean => selector(before)(name) && selector(after)(name);
  const lifted = maskedBeyond(before.mask, after.mask).filter(isShared);
  const added = maskedBeyond(after.mask, before.mask).filter(isShared);
  return {
    widened: lifted.length > 0 && `mask hides less of ${all(lifted)}.`,
    narrowed: added.length > 0 && `mask now hides ${all(added)}.`,
  };
}

function excludeWording(before: readonly string[], after: readonly string[]): Wording {
  const [lifted, added] = [namesMissing(before, after), namesMissing(after, before)];
  return {
    widened: lifted.length > 0 && `exclude no longer keeps back ${all(lifted)}.`,
    narrowed: added.length > 0 && `exclude now keeps back ${all(added)}.`,
  };
}

/** Without a criterion, the column limits nothing. An edit that can't be proved to go only one way counts as both. */
function whereWording(column: string, was: Criterion | undefined, is: Criterion | undefined): Wording {
  const rows = (criterion: Criterion): string => `the rows whose ${quoted(column)} is ${describeCriterion(criterion)}`;
  if (!is) return { widened: `where no longer limits ${quoted(column)}.` };
  if (!was) return { narrowed: `where now keeps only ${rows(is)}.` };
  const [adds, drops] = [!isCriterionWithin(is, was), !isCriterionWithin(was, is)];
  if (isValues(was) && isValues(is))
    return {
      widened: adds && `where adds ${rows(missing(is, was))}.`,
      narrowed: drops && `where drops ${rows(missing(was, is))}.`,
    };
  const edit = `${rows(is)}, in place of ${describeCriterion(was)}`;
  return { widened: adds && `where now admits ${edit}.`, narrowed: drops && `where now keeps only ${edit}.` };
}

function missing(values: readonly string[], others: readonly string[]): string[] {
  const known = new Set(others);
  return values.filter((value) => !known.has(value));
}

/** Whether one set of globs is within another can't always be told, and then it counts as not. */
function globsWording(before: readonly string[], after: readonly string[]): Wording {
  const shown = (globs: readonly string[]): string => (globs.length > 0 ? all(globs) : "every key");
  const edit = `${shown(after)} in place of ${shown(before)}`;
  return {
    widened: !areGlobsWithin(after, before) && `globs may select more files: ${edit}.`,
    narrowed: !areGlobsWithin(before, after) && `globs may exclude delivered files: ${edit}.`,
  };
}

function sourceWording(
  { sourceLocation: from }: Definition,
  { sourceLocation: to }: Definition,
  ofFiles: boolean,
): Wording {
  if (from === to) return {};
  const edit = `${quoted(to)} in place of ${quoted(from)}`;
  if (!ofFiles || !areNested(from, to)) return { widened: `It is read from another location: ${edit}.` };
  return to.length < from.length
    ? { widened: `It is read from a wider folder: ${edit}.` }
    : { narrowed: `It is read from a narrower folder: ${edit}.` };
}

function audienceWording(before: readonly string[], after: readonly string[], hasMoved: boolean): Wording {
  const gained = missing(after, before);
  const lost = missing(before, after);
  return {
    widened: gained.length > 0 && `Access is granted to ${all(gained)}.`,
    narrowed:
      lost.length > 0 && `Access ${hasMoved ? "to the new place isn't granted to" : "is revoked from"} ${all(lost)}.`,
  };
}
