import { distance } from "fastest-levenshtein";
import type { Replacement } from "../../../../domain/file-profile.js";
import { foldName } from "../../../../domain/type-model.js";

/** The columns of a replacement that have a like name on its other side. Undefined if there are none. */
export function respellings({ gone, come }: Replacement): Replacement | undefined {
  const paired = (names: readonly string[], others: readonly string[]): string[] =>
    names.filter((name) => others.some((other) => areAlike(name, other)));
  const found = { gone: paired(gone, come), come: paired(come, gone) };
  return found.gone.length > 0 ? found : undefined;
}

/** Whether one name may be a respelling of another. Numbered fields, such as `line1` and `line2`, differ on purpose. */
function areAlike(name: string, other: string): boolean {
  const plain = (text: string): string => foldName(text).replace(/[_\- ]/g, "");
  const [a, b] = [plain(name), plain(other)];
  if (a === b) return true;
  const areNumbered = a.replace(/\d/g, "") === b.replace(/\d/g, "");
  return !areNumbered && distance(a, b) <= Math.min(2, Math.floor(Math.min(a.length, b.length) / 5));
}
