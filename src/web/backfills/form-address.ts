// The backfill form keeps its fields in the address, so that they outlast a reload. Consent is left out: it is only for
// the data that was on show when it was given.

import { REPROCESS, SLICE_ORDERS } from "../../domain/backfill.js";
import type { TransferActivity } from "../../index.js";
import { withQuery } from "../paths.js";
import { BLANK, type FormValues } from "./form-values.js";

export function addressOf({ consent: _consent, transfer, entity, from, to, ...rest }: FormValues): string {
  const changed = Object.entries(rest).filter(([name, value]) => value !== BLANK[name as keyof typeof rest]);
  const others = Object.fromEntries(changed.map(([name, value]) => [name, String(value)]));
  return withQuery("/backfills/new", {
    transfer,
    entity,
    allEntities: entity === "" ? "true" : "",
    from,
    to,
    ...others,
  });
}

/** A field that the address lacks, or gives no possible value, has its default. */
export function valuesIn(params: URLSearchParams, transfers: readonly TransferActivity[]): FormValues {
  const transfer = transfers.find(({ name }) => name === params.get("transfer")) ?? transfers[0];
  const active = transfer?.entities.filter(({ stopped }) => !stopped) ?? [];
  const entity = active.find(({ name }) => name === params.get("entity")) ?? active[0];
  const text = (name: keyof FormValues): string => params.get(name) ?? "";
  const oneOf = <Value extends string>(name: keyof FormValues, values: readonly Value[]): Value | undefined =>
    values.find((value) => value === params.get(name));
  return {
    ...BLANK,
    transfer: transfer?.name ?? "",
    entity: params.has("allEntities") ? "" : (entity?.name ?? ""),
    mode: oneOf("mode", ["full"]) ?? BLANK.mode,
    from: text("from"),
    to: text("to"),
    description: text("description"),
    at: text("at"),
    order: oneOf("order", [...SLICE_ORDERS, "sequential"]) ?? BLANK.order,
    maxActive: text("maxActive") || BLANK.maxActive,
    reprocess: oneOf("reprocess", REPROCESS) ?? BLANK.reprocess,
    concurrency: text("concurrency"),
    keepDays: text("keepDays"),
    overrides: text("overrides"),
    ignoreOverlap: params.has("ignoreOverlap"),
    ignoreSchedule: params.has("ignoreSchedule"),
  };
}
