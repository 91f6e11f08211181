/** A text file's content. Editors and shells on Windows save UTF-16, or a byte-order mark, unasked. */
export function savedText(bytes: Buffer): string {
  const encoding = { fffe: "utf-16le", feff: "utf-16be" }[bytes.toString("hex", 0, 2)] ?? "utf-8";
  return new TextDecoder(encoding).decode(bytes);
}

/** A carriage return alone ends a line too. No offset moves. */
export function withPlainBreaks(text: string): string {
  return text.replace(/\r(?!\n)/g, "\n");
}
