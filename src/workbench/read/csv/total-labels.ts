// The one trigger for subtotals: a row is a *candidate* if one of its cells, in any column, matches `TOTAL_LABEL`. A file
// without a candidate has no subtotals, and its columns are never added up for them.

/** Words that nobody names anything after. */
const SUBTOTAL_WORDS: readonly string[] = [
  ...["subtotal", "subtotals", "sub-total", "sub-totals", "sub total", "sub totals", "subtotaal", "subtotale"],
  ...["sous-total", "zwischensumme", "teilergebnis", "delsumma", "小計", "小计"],
];

/** Excel puts these after a group's name. By itself, one is an ordinary word for a result. */
const RESULT_WORDS: readonly string[] = ["ergebnis", "итог", "集計", "汇总"];

/** In lower case, and without a character that a regular expression gives a meaning. */
export const TOTAL_WORDS: readonly string[] = [
  ...SUBTOTAL_WORDS,
  ...RESULT_WORDS,
  ...["grand total", "grand totals", "grand-total", "grandtotal", "total général", "total general", "total", "totals"],
  ...["sum", "summe", "gesamt", "gesamtsumme", "gesamtergebnis", "insgesamt", "totaal", "eindtotaal"],
  ...["totale", "totalt", "summa", "suma", "razem", "итого", "合計", "合计", "总计", "総計"],
];

const WORD = `(?:${TOTAL_WORDS.join("|")})`;
/** What may stand around a label, as in `** Total:`. */
const PADDING = " *:=-";
const [START, END] = [`^[${PADDING}]*`, String.raw`(?: ?\([^()]*\))?[${PADDING}]*$`];

/** A cell that starts or ends with one of `TOTAL_WORDS`, in any case. */
export const TOTAL_LABEL = new RegExp(`${START}${WORD}[ :]|(?:^|[${PADDING}])${WORD}${END}`, "iu");
/** A cell that has nothing but such a word. */
export const BARE_LABEL = new RegExp(`${START}(?!${RESULT_WORDS.join("|")})${WORD}${END}`, "iu");
/** Such as `North total`. A label that only starts with the word is as likely a name, as `Total Energies` is. */
export const CLOSING_LABEL = new RegExp(`(?:^|[${PADDING}])${WORD}${END}`, "iu");
export const SUBTOTAL_LABEL = new RegExp(SUBTOTAL_WORDS.join("|"), "iu");
/** Has such a word anywhere. */
export const LONG_LABEL = new RegExp(String.raw`(^|\s)${WORD}($|[\s:])`, "iu");

/** The words that contain no other. Searching for these is quicker than for all. */
const STEMS = TOTAL_WORDS.filter((word) => !TOTAL_WORDS.some((other) => other !== word && word.includes(other)));
const ANY_STEM = new RegExp(STEMS.join("|"), "iu");
const ANY_WORD = new RegExp(`(?<![a-z])${WORD}(?![a-z])`, "iu");

/** False if no cell of some lines can match `TOTAL_LABEL`. */
export function mayHaveTotalLabel(lines: string): boolean {
  return ANY_STEM.test(lines) && ANY_WORD.test(lines);
}

/** No word has fewer bytes. */
const EDGE = 3;
const [OPENS, CLOSES] = [1, 2];
const CLOSING_BRACKET = 0x29;
const IS_PADDING = Uint8Array.from({ length: 256 }, (_, byte) => Number(PADDING.includes(String.fromCharCode(byte))));

/** By `hashAt`: whether some word starts with those bytes, and whether one ends with them. */
const EDGES = new Uint8Array(1 << 16);
for (const word of TOTAL_WORDS) {
  for (const hash of spellings([...word].slice(0, EDGE)).map((bytes) => hashAt(bytes, 0)))
    EDGES[hash] = (EDGES[hash] as number) | OPENS;
  for (const hash of spellings([...word].slice(-EDGE)).map((bytes) => hashAt(bytes, bytes.length - EDGE)))
    EDGES[hash] = (EDGES[hash] as number) | CLOSES;
}

/** Whether a field matches `TOTAL_LABEL`. Its first and last bytes rule out nearly every other, without making a string. */
export function isTotalLabel(bytes: Buffer, start: number, end: number): boolean {
  let from = start;
  let to = end;
  while (from < to && IS_PADDING[bytes[from] as number] !== 0) from++;
  while (from < to && IS_PADDING[bytes[to - 1] as number] !== 0) to--;
  if (to - from < EDGE) return false;
  const edges =
    ((EDGES[hashAt(bytes, from)] as number) & OPENS) | ((EDGES[hashAt(bytes, to - EDGE)] as number) & CLOSES);
  return (edges !== 0 || bytes[to - 1] === CLOSING_BRACKET) && TOTAL_LABEL.test(bytes.toString("utf8", start, end));
}

function hashAt(bytes: Buffer, at: number): number {
  const three = ((bytes[at] as number) << 16) | ((bytes[at + 1] as number) << 8) | (bytes[at + 2] as number);
  return Math.imul(three | 0x202020, 0x9e3779b1) >>> 16;
}

/** Some letters in each mix of upper and lower case. */
function spellings(letters: readonly string[]): Buffer[] {
  return letters
    .reduce((texts, letter) => texts.flatMap((text) => [text + letter, text + letter.toUpperCase()]), [""])
    .map((text) => Buffer.from(text));
}
