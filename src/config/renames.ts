import { quoted } from "../domain/phrases.js";
import type { Checker } from "./checker.js";
import type { Path } from "./yaml-file.js";

/** `formerNames` has every transfer, or every entity of one, with its `renamedFrom`. No two may have the same one. */
export function checkRenames(formerNames: ReadonlyMap<string, string | undefined>, at: Path, checker: Checker): void {
  const inheritors = new Map<string, string>();
  for (const [name, former] of formerNames) {
    if (former === undefined) continue;
    const refuse = (message: string): void => checker.error([...at, name, "renamedFrom"], message);
    const earlier = inheritors.get(former);
    if (former === name) refuse("This is its own name. Give the name that it had before, or remove this.");
    else if (formerNames.has(former))
      refuse("That name is still in use, and keeps its state. Remove that one, or this.");
    else if (earlier !== undefined)
      refuse(`${quoted(earlier)} takes over the same name's state. Remove this from one.`);
    else inheritors.set(former, name);
  }
}
