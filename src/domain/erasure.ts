import { createHash } from "node:crypto";
import type { Names } from "./run.js";
import type { Advised } from "./warnings.js";

/** A column, and the hashes of the values that an erasure names for it. */
export interface HashedCondition {
  readonly column: string;
  /** For a column of text. */
  readonly asText: readonly string[];
  /** For a column of any other type, whose values are hashed in one spelling each. */
  readonly asTyped: readonly string[];
  /** The entities that had the column under `rename` when the erasure was made. A later edit of that doesn't lose the column. */
  readonly renamedBy?: readonly RenamedColumn[];
}

/** What one entity's source calls an erasure's column. */
export interface RenamedColumn {
  readonly entity: number;
  readonly sourceLocation: string;
  readonly sourceNames: readonly string[];
}

/** What identifies an erasure's rows in one source besides their values, which the source may have blanked or lost. */
export interface KeyLink {
  readonly sourceLocation: string;
  /** Under the source's names: some entity's `primaryKeys`, or else the columns of one that has no key. */
  readonly columns: readonly string[];
  /** Whether `columns` are some entity's `primaryKeys`. */
  readonly isDeclared: boolean;
  /** Whether no two rows of the source table had the same key. */
  readonly isUnique: boolean;
  /** The keyed hash of each key that has had the value. */
  readonly keys: readonly string[];
  /** Those of `keys` that have had another value too. */
  readonly contested: readonly string[];
  /** Each one of `keys`, followed by the hash of a placeholder that the source has put in the value's place. */
  readonly placeholders: readonly string[];
  /** In a source of files: where `keys` had the value. To an entity that reads other files, an equal key is another row. */
  readonly files?: readonly { readonly file: string; readonly keys: readonly string[] }[];
}

/** The positions of an erasure's rows in one version of a source file. */
export interface FileLink {
  readonly sourceLocation: string;
  /** Identifies the file's bytes, and the settings that decide its rows' positions. */
  readonly file: string;
  readonly positions: readonly number[];
}

/** A standing order to remove some rows and keep them out. The state stores it, so a field is never renamed. */
export interface Erasure {
  readonly id: string;
  readonly at: string;
  readonly by: string;
  /** Empty for all, including those that are added later. */
  readonly transfers: readonly string[];
  readonly entities: readonly string[];
  /** The secret under which the values are hashed. */
  readonly key: string;
  /** A row is erased if it meets all of these. */
  readonly conditions: readonly HashedCondition[];
  /** The links are found before any row is removed, since erasing one entity destroys what finds the rows of the next. */
  readonly keyLinks?: readonly KeyLink[];
  readonly fileLinks?: readonly FileLink[];
}

export const PLACE_STATUSES = ["erased", "lacksColumn", "noMatch", "unreached", "pending"] as const;

/** What an erasure has done at one of an entity's places, or in a dry run what it would. */
export interface ErasedPlace extends Names, Advised {
  readonly place: string;
  /**
   * - `erased`: no matching row is left.
   * - `lacksColumn`: neither the archive nor the entity's source has such a column.
   * - `noMatch`: nothing has the value, and the archive lacks the column, so a row that the source has blanked may remain.
   * - `unreached`: Freshet can't erase there, or can't tell whether some of the share's rows match.
   * - `pending`: the next `erase` or `run` tries again.
   */
  readonly status: (typeof PLACE_STATUSES)[number];
  /** The rows that the share lost. */
  readonly rows: number;
  /** The entity's matching rows in the archive, with older versions and those that it doesn't show. */
  readonly archivedRows: number;
  readonly notes: readonly string[];
}

/** Whether an erasure has ended at a place without knowing that its rows are gone. */
export function mayHaveRows({ status }: ErasedPlace): boolean {
  return status === "unreached" || status === "noMatch";
}

/** An erasure as it is reported. It has neither the values nor their hashes. */
export interface ErasureRecord extends Pick<Erasure, "id" | "at" | "by" | "transfers" | "entities">, Advised {
  readonly columns: readonly string[];
  /** Null while a place is pending, or the archive's files or the state may still have the value. */
  readonly finishedAt: string | null;
  readonly places: readonly ErasedPlace[];
  /** The entities outside the scope for which the archive keeps some of the same rows. */
  readonly keptFor: readonly string[];
  /** Where the value may remain, besides the places. */
  readonly unreached: readonly string[];
  /** Why it is unfinished, where no place says so. */
  readonly waitsFor: string | null;
}

/** SQL computes the same as `sha256(key || text)`. */
export function keyedHash(key: string, text: string): string {
  return createHash("sha256")
    .update(key + text)
    .digest("hex");
}

/** Whether an erasure's scope has an entity, given each of the names that it and its transfer have had. */
export function covers(
  { transfers, entities }: Pick<Erasure, "transfers" | "entities">,
  known: Readonly<Record<keyof Names, readonly (string | undefined)[]>>,
): boolean {
  const has = (named: readonly string[], own: readonly (string | undefined)[]): boolean =>
    named.length === 0 || named.some((name) => own.includes(name));
  return has(transfers, known.transfer) && has(entities, known.entity);
}

const ERASED = "[erased]";
const QUOTED = /"(?:[^"\\\n]|\\.)*"|(?<!\w)'[^'\n]*'(?!\w)/g;
const FIELD = /[^,;|\t"]+/g;
/** A shorter word outside quotes is more likely a count or a plain word than a value from the data. */
const LONG_WORD = /[^\s,;|"'`()<>[\]{}=\\/]{5,}[^\s,;|"'`()<>[\]{}=\\/.:]/g;

/** Gives a function that masks erased values in a message: in quotes, as a field of a quoted line, or as a long word. */
export function erasedValueMask(erasures: readonly Erasure[]): (message: string) => string {
  if (erasures.length === 0) return (message) => message;
  const keys = [...new Set(erasures.map(({ key }) => key))];
  const hashes = new Set(
    erasures.flatMap(({ conditions }) => conditions.flatMap((one) => [...one.asText, ...one.asTyped])),
  );
  const isErased = (text: string): boolean => keys.some((key) => hashes.has(keyedHash(key, text)));
  const masked = (text: string): string => ([...new Set([text, text.trim()])].some(isErased) ? ERASED : text);
  const inQuotes = (span: string): string => {
    const text = unquoted(span);
    const clean = masked(text).replace(FIELD, masked);
    return clean === text ? span : JSON.stringify(clean);
  };
  return (message) => message.replace(QUOTED, inQuotes).replace(LONG_WORD, masked);
}

function unquoted(span: string): string {
  try {
    return JSON.parse(span) as string;
  } catch {
    return span.slice(1, -1);
  }
}
