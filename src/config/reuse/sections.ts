import { Checker, membersOf } from "../checker.js";
import { type Problem, placeOf } from "../problems.js";
import { rootSchema } from "../schema.js";
import type { Path } from "../yaml-file.js";
import type { ConfigFile, ConfigFiles } from "./includes.js";

/** The sections that several files can add to. Any other stands in one file. */
const JOINED = ["sources", "shares", "datasets", "transfers"];
const REQUIRED = ["sources", "shares", "transfers"];
const ROOT_ONLY = ["stateDir"];

const fileSchema = rootSchema.partial();

/** A config's files as one document, which knows the file that each part came from. */
export class Sections {
  readonly errors: Problem[] = [];
  readonly warnings: Problem[] = [];
  readonly #root: ConfigFile;
  readonly #single = new Map<string, { readonly file: ConfigFile; readonly value: unknown }>();
  readonly #named = new Map(
    JOINED.map((section) => [section, new Map<string, { file: ConfigFile; value: unknown }>()]),
  );

  constructor({ root, all, unmatched }: ConfigFiles) {
    this.#root = root;
    for (const file of all) this.#add(file);
    const missing = REQUIRED.filter((section) => !all.some(({ yaml }) => membersOf(yaml.value).has(section)));
    this.errors.push(...missing.map((section) => root.yaml.problem([section], "Required, but missing. Add it.")));
    // A glob may match nothing, unless that is the likely cause of a missing section.
    for (const { problem, isGlob } of unmatched)
      (isGlob && missing.length === 0 ? this.warnings : this.errors).push(problem);
    this.#checkReachOfDefaults();
  }

  /** A section that stands in one file. */
  value(section: string): unknown {
    return this.#single.get(section)?.value;
  }

  /** The members of a section, from every file. */
  members(section: string): Map<string, unknown> {
    return new Map([...(this.#named.get(section) ?? [])].map(([name, { value }]) => [name, value]));
  }

  fileOf([section, name]: Path): ConfigFile {
    const part = this.#named.get(String(section))?.get(String(name)) ?? this.#single.get(String(section));
    return part?.file ?? this.#root;
  }

  problem(path: Path, message: string): Problem {
    return this.fileOf(path).yaml.problem(path, message);
  }

  #add(file: ConfigFile): void {
    const checker = new Checker(file.yaml);
    checker.parse(fileSchema, file.yaml.value ?? {}, []);
    const repeated = (path: Path, fix: string): void =>
      checker.error(path, `This is also in ${placeOf(this.problem(path, ""))}. ${fix}`);

    for (const [section, value] of membersOf(file.yaml.value)) {
      const named = this.#named.get(section);
      if (named) {
        for (const [name, settings] of membersOf(value)) {
          if (named.has(name)) repeated([section, name], "A name is for all the files, so remove or rename one.");
          else named.set(name, { file, value: settings });
        }
      } else if (ROOT_ONLY.includes(section) && file !== this.#root) {
        checker.error([section], `This can't be in an included file. Move it to ${this.#root.name}.`);
      } else if (section !== "include" && Object.hasOwn(rootSchema.shape, section)) {
        if (this.#single.has(section)) repeated([section], "It is for the whole config, so keep it in one file.");
        else this.#single.set(section, { file, value });
      }
    }
    this.errors.push(...checker.errors);
  }

  /** Beside one customer's transfers, `defaults` would look like that file's own, and yet reach every customer. */
  #checkReachOfDefaults(): void {
    const file = this.fileOf(["defaults"]);
    const holders = new Set([...(this.#named.get("transfers")?.values() ?? [])].map((transfer) => transfer.file));
    if (file === this.#root || !holders.has(file) || holders.size === 1) return;
    const fix = `Move them to ${this.#root.name}, or to a file that has no transfers.`;
    this.errors.push(this.problem(["defaults"], `Defaults apply to the transfers of the other files too. ${fix}`));
  }
}
