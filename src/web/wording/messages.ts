export function capitalised(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** A setting's value, much as YAML's flow style would write it. */
export function valueText(value: unknown): string {
  if (isUnset(value)) return "unset";
  if (Array.isArray(value)) return `[${value.map(valueText).join(", ")}]`;
  if (typeof value !== "object")
    return typeof value === "string" && !value.trim() ? JSON.stringify(value) : String(value);
  const entries = Object.entries(value ?? {}).map(([key, one]) => `${key}: ${valueText(one)}`);
  return `{ ${entries.join(", ")} }`;
}

export function isUnset(value: unknown): boolean {
  return value === null || value === undefined || (typeof value === "object" && Object.keys(value).length === 0);
}
