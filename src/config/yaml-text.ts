/** A setting's value. A mapping is a `Map`, so that any text can be a key; what is undefined is left out. */
export type WrittenValue = string | readonly string[] | ReadonlyMap<string, WrittenValue | undefined>;

const PLAIN = /^[A-Za-z_][\w./-]*$/;
const KEYWORD = /^(null|true|false)$/i;
/** What JSON leaves as it is, and a reader wouldn't see. */
const INVISIBLE = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\u00a0]/gu;

/** YAML, on one line, that is read back as exactly this text, as a key or a value. */
export function scalarText(text: string): string {
  if (PLAIN.test(text) && !KEYWORD.test(text)) return text;
  return JSON.stringify(text).replace(INVISIBLE, (character) =>
    character.replace(/[\s\S]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`),
  );
}

/** Settings as lines of YAML: mappings in block style, and lists in brackets. */
export function settingsText(settings: ReadonlyMap<string, WrittenValue | undefined>, margin = ""): string {
  const lines = [...settings].map(([name, value]) => {
    if (value === undefined) return "";
    const key = `${margin}${scalarText(name)}:`;
    if (typeof value === "string") return `${key} ${scalarText(value)}\n`;
    if (!("get" in value)) return `${key} [${value.map(scalarText).join(", ")}]\n`;
    const inner = settingsText(value, `${margin}  `);
    return inner === "" ? `${key} {}\n` : `${key}\n${inner}`;
  });
  return lines.join("");
}
