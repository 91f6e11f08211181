/** `1 file`, `2,000 rows`. */
export function counted(count: number, noun: string, plural: string = `${noun}s`): string {
  return `${count.toLocaleString("en-US")} ${count === 1 ? noun : plural}`;
}

/** Quotes a user's text for a message, with control characters escaped. */
export function quoted(text: string): string {
  return JSON.stringify(text);
}

/** `"a", "b" and 3 more`, where `names` is a sample of `total`. */
export function listed(names: readonly string[], total: number = names.length): string {
  const shown = names.slice(0, 5).map(quoted).join(", ");
  const rest = total - Math.min(names.length, 5);
  return rest > 0 ? `${shown} and ${rest.toLocaleString("en-US")} more` : shown;
}

export function sizeOf(bytes: number): string {
  const units = ["B", "kB", "MB", "GB", "TB"];
  const step = Math.min(units.length - 1, Math.floor(Math.log10(Math.max(1, bytes)) / 3));
  return `${(bytes / 1000 ** step).toFixed(step === 0 ? 0 : 1)} ${units[step]}`;
}

/** `2026-09-03 14:15:00`, in UTC. */
export function timeOf(iso: string): string {
  return iso.slice(0, 19).replace("T", " ");
}
