import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { explain, FreshetError } from "../../domain/errors.js";
import type { Connectors } from "../../ports/connector.js";
import { membersOf } from "../checker.js";
import type { Config } from "../config.js";
import { stampOf } from "../inputs.js";
import { CONFIG_LIMITS } from "../limits.js";
import { resolveConfig } from "../load.js";
import { ConfigError, ifValid, type Problem } from "../problems.js";
import { type ConfigFile, type ConfigFiles, readConfigFiles } from "../reuse/includes.js";
import { savedText, withPlainBreaks } from "../saved-text.js";
import { type Environment, withDotEnv } from "../variables.js";
import { YamlFile } from "../yaml-file.js";
import { differences } from "./confinement.js";
import { splicedBytes } from "./encoding.js";
import { emptyMemberSplice, notAddable } from "./insertion.js";
import { describeMember, type Member, nounOf } from "./member.js";
import { described, type EditedConfig, MemberSource, notEditable } from "./member-source.js";
import { rewrite } from "./rewrite.js";
import { Secrets } from "./secrets.js";
import { tidied } from "./snippet.js";

/** A name is part of the page's and the API's paths. */
const GOOD_NAME = /^(?!\.\.?$)(?!\s)[^\p{C}\p{Zl}\p{Zp}]{1,200}(?<!\s)$/u;

export interface MemberText {
  /** The member's settings, dedented, with their comments. A credential in a comment shows as `[secret]`. */
  readonly yaml: string;
  /** Changes with `yaml`, and not with the rest of the file. */
  readonly revision: string;
}

export interface OpenedMember {
  readonly member: Member;
  readonly file: ConfigFile;
  /** Undefined while the config has problems. */
  readonly config: Config | undefined;
  readonly bytes: Buffer;
  readonly source: MemberSource;
  readonly secrets: Secrets;
  readonly shown: MemberText;
}

/** An edit under which the config has no problem. */
export interface CheckedEdit {
  readonly draft: EditedConfig;
  readonly config: Config;
  /** The whole file. */
  readonly bytes: Buffer;
}

/** Reads, replaces or adds one transfer's or dataset's YAML in the file that holds it, without showing or touching the rest. */
export class MemberEditor {
  readonly #connectors: Connectors;
  readonly #file: string;
  readonly #environment: Environment;

  constructor(connectors: Connectors, file: string, environment: Environment) {
    [this.#connectors, this.#file, this.#environment] = [connectors, file, environment];
  }

  /** Opens a member even if its settings have problems. Throws a `ConfigError` while a file isn't valid YAML. */
  open(member: Member): OpenedMember {
    const file = this.#holder(member);
    return this.#open(member, file, bytesOf(file));
  }

  /** The config's files, even if its settings have problems. */
  files(): ConfigFiles {
    return described(() => readConfigFiles(this.#file), notEditable);
  }

  /**
   * Opens a member that the config lacks, as if it stood empty at the end of its section: in the only file that has that
   * section, or else in the root file. Its revision is that of all the files. Throws a `ConfigError` for a bad name.
   */
  openNew(member: Member): OpenedMember {
    const rootStamp = stampOf(this.#file);
    const { root, all, inputs } = this.files();
    const refuse = (message: string): never => {
      throw new ConfigError([{ file: root.name, line: 0, column: 0, field: "", message }]);
    };
    if (!GOOD_NAME.test(member.name))
      refuse(
        `A ${nounOf(member)}'s name needs 1 to 200 visible characters, without a space at either end, and can't be . or .. alone. Choose another.`,
      );
    if (all.some((file) => holds(file, member)))
      refuse(`There is already a ${describeMember(member)}. Choose another name.`);

    const [only, ...others] = all.filter(({ yaml }) => membersOf(yaml.value).has(member.section));
    const file = only && others.length === 0 ? only : root;
    const before = bytesOf(file);
    const bytes = splicedBytes(before, emptyMemberSplice(savedText(before), member));
    const value = ifValid(() => new YamlFile(file.path, file.name, withPlainBreaks(savedText(bytes))).value);
    const { sections, members } = differences(file.yaml.value, value, member);
    if (value === undefined || sections.length + members.length > 0) throw notAddable(member);
    // Stamps, since a hash of the files would let guesses at their credentials be checked.
    const revision = digestOf(rootStamp + inputs.stampAsRead);
    return { ...this.#open(member, file, bytes, before), shown: { yaml: "", revision } };
  }

  /** Throws a `ConfigError`, whose lines count within `yaml`, if the config would have problems with it. */
  check({ member, file, bytes: before, source, secrets }: OpenedMember, yaml: string): CheckedEdit {
    const limit = (size: number): void => {
      if (size <= CONFIG_LIMITS.bytes) return;
      const message = `The file would be over 10 MB, too large for a config. Shorten the ${nounOf(member)}.`;
      throw new ConfigError([{ file: file.name, line: 1, column: 1, field: "", message }]);
    };
    limit(yaml.length);
    const draft = source.draft(secrets.unmask(tidied(yaml), source.yaml));
    const bytes = splicedBytes(before, draft.splice);
    limit(bytes.length);
    try {
      return { draft, config: this.#resolve(this.#files(file, draft.text)), bytes };
    } catch (error) {
      if (!(error instanceof ConfigError)) throw error;
      throw new ConfigError(secrets.redactProblems(error.problems.map(draft.place)));
    }
  }

  /** Throws as `check` does, and `superseded` if `revision` isn't the latest. */
  async save(member: Member, yaml: string, revision: string): Promise<MemberText> {
    let saved: Buffer = Buffer.alloc(0);
    const file = this.#holder(member);
    await rewrite(file.name, (bytes) => {
      const opened = this.#open(member, file, bytes);
      if (opened.shown.revision !== revision) {
        throw new FreshetError(
          "superseded",
          `The ${describeMember(member)} has been edited since you opened it, so nothing was saved.`,
          "Load it again, and repeat your edit.",
        );
      }
      const unchanged = tidied(yaml) === tidied(opened.shown.yaml);
      saved = unchanged ? bytes : this.check(opened, yaml).bytes;
      return unchanged ? undefined : saved;
    });
    return this.#open(member, file, saved).shown;
  }

  /** Throws as `openNew` and `check` do, and `superseded` if any file has changed since `revision`. */
  async add(member: Member, yaml: string, revision: string): Promise<MemberText> {
    let saved: Buffer = Buffer.alloc(0);
    const { file } = this.openNew(member);
    await rewrite(file.name, () => {
      const opened = this.openNew(member);
      if (opened.shown.revision !== revision || opened.file.path !== file.path) {
        throw new FreshetError(
          "superseded",
          `The config has changed since the ${describeMember(member)} was checked, so nothing was saved.`,
          "Review it once more, and add it again.",
        );
      }
      saved = this.check(opened, yaml).bytes;
      return saved;
    });
    return this.#open(member, file, saved).shown;
  }

  /** The file that has the member, or the root file if none does. */
  #holder(member: Member): ConfigFile {
    const { root, all } = this.files();
    return all.find((file) => holds(file, member)) ?? root;
  }

  /** `saved` is the file as it is on disk, where `bytes` has a new member. */
  #open(member: Member, file: ConfigFile, bytes: Buffer, saved: Buffer = bytes): OpenedMember {
    const source = new MemberSource(file.name, savedText(bytes), member);
    const files = described(() => this.#files(file, withPlainBreaks(savedText(saved))), notEditable);
    const config = ifValid(() => this.#resolve(files));
    const values = files.all.map(({ yaml }) => yaml.value);
    const secrets = new Secrets(values, withDotEnv(files.root.folder, this.#environment), config?.secrets ?? []);
    const { lent } = source;
    if (secrets.redact(lent) !== lent) {
      throw new FreshetError(
        "usage",
        `The ${describeMember(member)} has an anchor on a credential, so it can't be shown.`,
        "In the config file, move that value to where it is used.",
      );
    }
    // The revision hashes the masked YAML, since a hash of a hidden credential would let guesses at it be checked.
    const yaml = secrets.mask(source.yaml);
    return { member, file, config, bytes, source, secrets, shown: { yaml, revision: digestOf(yaml) } };
  }

  #files({ path }: ConfigFile, text: string): ConfigFiles {
    return readConfigFiles(this.#file, { drafts: new Map([[path, text]]) });
  }

  #resolve(files: ConfigFiles): Config {
    return resolveConfig(files, this.#connectors, withDotEnv(files.root.folder, this.#environment));
  }
}

/** Tells the warnings that an edit brings from those that the config had. None is new if the config had problems. */
export function newWarningTest({ config }: OpenedMember): (warning: Problem) => boolean {
  const standing = config && new Set(config.warnings.map(withoutLines));
  return (warning) => standing?.has(withoutLines(warning)) === false;
}

/** A problem without its line numbers, so that it compares equal after an edit has moved them. */
function withoutLines({ field, message }: Problem): string {
  return `${field}: ${message.replace(/:\d+/g, "")}`;
}

function holds({ yaml }: ConfigFile, { section, name }: Member): boolean {
  return membersOf(membersOf(yaml.value).get(section)).has(name);
}

function digestOf(text: string): string {
  return createHash("sha256").update(text).digest("hex");
}

function bytesOf({ path, name }: ConfigFile): Buffer {
  try {
    return readFileSync(path);
  } catch (error) {
    throw explain(error, `Reading ${name}`);
  }
}
