import type { ColumnType } from "../../domain/type-model.js";
import { literal } from "../sql/sql.js";

/**
 * For each date and microsecond timestamp in a type, depth first: SQL for whether a value has one there that is
 * outside the years that nanosecond timestamps span.
 */
export function distantTests(value: string, type: ColumnType, depth = 0): string[] {
  const item = `item_${depth}`;
  const inAny = (list: string, element: ColumnType): string[] =>
    distantTests(item, element, depth + 1).map(
      (test) => `list_bool_or(list_transform(${list}, lambda ${item}: ${test}))`,
    );
  if (type.kind === "list") return inAny(value, type.element);
  if (type.kind === "map") {
    return [...inAny(`map_keys(${value})`, type.key), ...inAny(`map_values(${value})`, type.value)];
  }
  if (type.kind === "struct") {
    return type.fields.flatMap((field) =>
      distantTests(`struct_extract(${value}, ${literal(field.name)})`, field.type, depth),
    );
  }
  return mayBeDistant(type) ? [`(isfinite(${value}) AND (${value} < '1678-01-01' OR ${value} >= '2262-01-01'))`] : [];
}

/** Sets `distant` on the parts of a type whose `distantTests` were true. */
export function withDistant(whole: ColumnType, answers: readonly unknown[]): ColumnType {
  let next = 0;
  const mark = (type: ColumnType): ColumnType => {
    if (type.kind === "list") return { ...type, element: mark(type.element) };
    if (type.kind === "map") return { ...type, key: mark(type.key), value: mark(type.value) };
    if (type.kind === "struct") {
      return { ...type, fields: type.fields.map((one) => ({ ...one, type: mark(one.type) })) };
    }
    return mayBeDistant(type) && answers[next++] ? { ...type, distant: true } : type;
  };
  return mark(whole);
}

function mayBeDistant(type: ColumnType): type is Extract<ColumnType, { kind: "date" | "timestamp" }> {
  return type.kind === "date" || (type.kind === "timestamp" && type.unit === "us");
}
