import type { SliceOptions } from "../../domain/backfill.js";
import type { ConsentOptions } from "../../domain/consent.js";
import { MOST_DAYS } from "../../domain/duration.js";
import { parseSlice } from "../../domain/slices.js";
import type { BackfillBody } from "../api/types.js";

/** The backfill form, as it is typed. An empty `entity` means all. */
export interface FormValues extends Pick<SliceOptions, "reprocess"> {
  readonly transfer: string;
  readonly entity: string;
  readonly mode: "range" | "full";
  readonly from: string;
  readonly to: string;
  readonly description: string;
  /** In the reader's time zone. */
  readonly at: string;
  readonly order: SliceOptions["order"] | "sequential";
  readonly maxActive: string;
  readonly concurrency: string;
  readonly keepDays: string;
  /** `key=value`, one to a line. */
  readonly overrides: string;
  readonly ignoreOverlap: boolean;
  readonly ignoreSchedule: boolean;
  readonly consent: ConsentOptions;
}

export interface FormProps {
  readonly values: FormValues;
  readonly change: (change: Partial<FormValues>) => void;
}

export const BLANK: Omit<FormValues, "transfer" | "entity" | "from" | "to"> = {
  mode: "range",
  description: "",
  at: "",
  order: "newest",
  maxActive: "1",
  reprocess: "completed",
  concurrency: "",
  keepDays: "",
  overrides: "",
  ignoreOverlap: false,
  ignoreSchedule: false,
  consent: {},
};

/** The request that the form stands for, or what it still lacks. The description is left out: no check depends on it. */
export function requestOf(values: FormValues): BackfillBody | string {
  const { mode, entity, from, to, at, order, keepDays, concurrency, ignoreOverlap } = values;
  if (mode === "range" && (from.trim() === "" || to.trim() === "")) return "Give both ends of the range.";
  if (mode === "range" && !(parseSlice(from) && parseSlice(to)))
    return "Write each end as a day (2026-09-03), an hour (2026-09-03T14) or a month (2026-09).";
  if (at !== "" && Number.isNaN(Date.parse(at))) return "The start time isn't a time.";
  if (Number(keepDays) > MOST_DAYS) return `Keep the previous data for at most ${MOST_DAYS} days.`;

  const lines = values.overrides.split("\n").filter((line) => line.trim() !== "");
  const malformed = lines.find((line) => !line.includes("="));
  if (malformed !== undefined) return `Write the override "${malformed.trim()}" as key=value.`;
  const pairs = lines.map((line) => [
    line.slice(0, line.indexOf("=")).trim(),
    line.slice(line.indexOf("=") + 1).trim(),
  ]);

  const sequential = order === "sequential";
  const pace = sequential ? { sequential } : { order, maxActive: Number(values.maxActive || 1) };
  return {
    mode,
    entities: entity === "" ? undefined : [entity],
    ...(mode === "range" && { from, to, ...pace, reprocess: values.reprocess, ignoreSchedule: values.ignoreSchedule }),
    at: at === "" ? undefined : new Date(at).toISOString(),
    set: {
      ...Object.fromEntries(pairs),
      ...(concurrency !== "" && { concurrency }),
      ...(keepDays !== "" && { keepPreviousFor: `${keepDays}d` }),
    },
    ignoreOverlap,
    ...values.consent,
  };
}
