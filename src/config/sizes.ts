const PREFIXES = ["", "k", "m", "g", "t"];
/** Only with a capital B, since `Mb` usually means bits. */
const SIZE_UNIT = /^(?:([kKmMgGtT])(i?))?B$/;

/** What a unit such as `kB` or `GiB` stands for, or NaN. */
export function bytesIn(unit: string): number {
  const [known, prefix = "", binary] = SIZE_UNIT.exec(unit) ?? [];
  return known ? (binary ? 1024 : 1000) ** PREFIXES.indexOf(prefix.toLowerCase()) : Number.NaN;
}

/** A number with a unit, such as `1.5GB`, in bytes; or NaN. */
export function parseSize(written: string): number {
  const [, amount, unit = ""] = /^\s*(\d{1,9}(?:\.\d+)?)\s*(\w+)\s*$/.exec(written) ?? [];
  return Math.round(Number(amount) * bytesIn(unit));
}
