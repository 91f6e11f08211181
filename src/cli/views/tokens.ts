import { timeOf } from "../../domain/phrases.js";
import type { TokenRecord } from "../../index.js";
import { table } from "./text.js";

export function tokensView(tokens: readonly TokenRecord[]): string[] {
  if (tokens.length === 0) return ["There are no tokens. `freshet token add` makes one."];
  const rows = tokens.map(({ name, role, transfers, createdAt, createdBy }) => [
    name,
    role,
    transfers?.join(", ") ?? "(all)",
    timeOf(createdAt),
    createdBy,
  ]);
  return table(["NAME", "ROLE", "TRANSFERS", "CREATED (UTC)", "BY"], rows);
}
