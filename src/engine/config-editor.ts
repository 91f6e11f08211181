import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { membersOf } from "../config/checker.js";
import type { Config } from "../config/config.js";
import { splicedBytes } from "../config/editing/encoding.js";
import { rewrite } from "../config/editing/rewrite.js";
import { Secrets } from "../config/editing/secrets.js";
import { tidied } from "../config/editing/snippet.js";
import { described, type EditedConfig, notEditable, TransferSource } from "../config/editing/transfer-source.js";
import { CONFIG_LIMITS } from "../config/limits.js";
import { resolveConfig } from "../config/load.js";
import { ConfigError, ifValid, type Problem } from "../config/problems.js";
import { type ConfigFile, type ConfigFiles, readConfigFiles } from "../config/reuse/includes.js";
import { savedText, withPlainBreaks } from "../config/saved-text.js";
import { type Environment, withDotEnv } from "../config/variables.js";
import { ConfigWatch } from "../config/watch.js";
import { SECOND } from "../domain/duration.js";
import { explain, FreshetError } from "../domain/errors.js";
import { quoted } from "../domain/phrases.js";
import type { Recommendation } from "../domain/run.js";
import type { Connectors } from "../ports/connector.js";
import type { EntityStatus } from "./commands/status.js";
import { Engine, type EngineOptions } from "./engine.js";

/** A preview checks entities against their source and share only if their checks start within this time. */
const PREVIEW_CHECKS_WITHIN = 5 * SECOND;

export interface TransferText {
  readonly transfer: string;
  /** The body of `transfers.<name>`, dedented, with its comments. A credential in a comment shows as `[secret]`. */
  readonly yaml: string;
  /** Changes with `yaml`, and not with the rest of the file. */
  readonly revision: string;
}

export interface EntityPreview {
  readonly name: string;
  readonly change: "added" | "removed" | "kept";
  /** Null if no backfill would be recommended. */
  readonly recommendation: Recommendation | null;
}

/**
 * What saving an edit would lead to. Line numbers count within the transfer's YAML, and are 0 for anything outside it.
 * If there are problems, the other lists are empty.
 */
export interface EditPreview {
  readonly problems: readonly Problem[];
  readonly warnings: readonly Problem[];
  readonly entities: readonly EntityPreview[];
}

interface OpenedTransfer {
  readonly file: ConfigFile;
  /** Undefined while the config has problems. */
  readonly config: Config | undefined;
  readonly bytes: Buffer;
  readonly source: TransferSource;
  readonly secrets: Secrets;
  readonly shown: TransferText;
}

/** Reads and replaces one transfer's YAML in the file that holds it, without showing or touching the rest. */
export class ConfigEditor {
  readonly #connectors: Connectors;
  readonly #options: EngineOptions;
  readonly #file: string;
  readonly #environment: Environment;

  constructor(connectors: Connectors, options: EngineOptions = {}) {
    this.#connectors = connectors;
    this.#options = options;
    this.#file = options.config ?? "freshet.yaml";
    this.#environment = options.environment ?? process.env;
  }

  /**
   * Reads a transfer's YAML, even if its settings have problems. Throws a `ConfigError` while a file isn't valid YAML.
   */
  read(transfer: string): TransferText {
    return this.#openSaved(transfer).shown;
  }

  /** What saving `yaml` would lead to. It changes nothing. */
  async preview(transfer: string, yaml: string): Promise<EditPreview> {
    try {
      return await this.#preview(this.#openSaved(transfer), yaml);
    } catch (error) {
      if (!(error instanceof ConfigError)) throw error;
      return { problems: error.problems, warnings: [], entities: [] };
    }
  }

  /**
   * Saves a transfer's YAML. Throws a `ConfigError` if the config would have problems, and `superseded` if `revision`
   * isn't the latest.
   */
  async save(transfer: string, yaml: string, revision: string): Promise<TransferText> {
    let saved: Buffer = Buffer.alloc(0);
    const file = this.#holder(transfer);
    await rewrite(file.name, (bytes) => {
      const opened = this.#open(transfer, file, bytes);
      if (opened.shown.revision !== revision) {
        throw new FreshetError(
          "superseded",
          `The transfer ${quoted(transfer)} has been edited since you opened it, so nothing was saved.`,
          "Load it again, and repeat your edit.",
        );
      }
      const unchanged = tidied(yaml) === tidied(opened.shown.yaml);
      saved = unchanged ? bytes : this.#check(opened, yaml).bytes;
      return unchanged ? undefined : saved;
    });
    return this.#open(transfer, file, saved).shown;
  }

  async #preview(opened: OpenedTransfer, yaml: string): Promise<EditPreview> {
    const { file, source, secrets, shown } = opened;
    const { draft, config } = this.#check(opened, yaml);
    const engine = new Engine(this.#connectors, this.#options, new ConfigWatch(this.#file, () => config));
    const { transfers } = await engine.status({ transfers: [shown.transfer] }, { startWithin: PREVIEW_CHECKS_WITHIN });
    const statuses = transfers.flatMap(({ entities }) => entities);

    const edited = config.transfers.find(({ name }) => name === shown.transfer);
    const ends = [`sources.${edited?.sourceName}`, `shares.${edited?.shareName}`];
    const standing = opened.config && new Set(opened.config.warnings.map(withoutLines));
    const isNew = (warning: Problem): boolean =>
      /^(datasets|defaults)\./.test(warning.field) && standing?.has(withoutLines(warning)) === false;
    const written = config.warnings
      .map(draft.place)
      .filter((warning) => warning.line > 0 || ends.includes(warning.field) || isNew(warning));
    const observed = statuses.flatMap((status) => {
      const field = `transfers.${shown.transfer}.entities.${status.name}`;
      const messages = [...(status.error ? [status.error.message] : []), ...status.unknown, ...status.warnings];
      return messages.map((message) => draft.place({ file: file.name, line: 0, column: 0, field, message }));
    });

    const unedited = opened.config?.transfers.find(({ name }) => name === shown.transfer);
    const newNames = new Map(edited?.entities.map(({ name, renamedFrom }) => [renamedFrom, name]));
    const had = new Set(
      (unedited?.entities.map(({ name }) => name) ?? source.entities).map((name) => newNames.get(name) ?? name),
    );
    const kept = new Set(statuses.map(({ name }) => name));
    const removed = [...had].filter((name) => !kept.has(name));
    return {
      problems: [],
      warnings: redacted([...draft.warnings, ...written, ...observed], secrets),
      entities: [
        ...statuses.map(
          (status): EntityPreview => ({
            name: status.name,
            change: had.has(status.name) ? "kept" : "added",
            recommendation: secrets.redactAll(recommendationIn(status)),
          }),
        ),
        ...removed.map((name): EntityPreview => ({ name, change: "removed", recommendation: null })),
      ],
    };
  }

  #check(
    { file, bytes: before, source, secrets }: OpenedTransfer,
    yaml: string,
  ): { draft: EditedConfig; config: Config; bytes: Buffer } {
    const limit = (size: number): void => {
      if (size <= CONFIG_LIMITS.bytes) return;
      const message = "The file would be over 10 MB, too large for a config. Shorten the transfer.";
      throw new ConfigError([{ file: file.name, line: 1, column: 1, field: "", message }]);
    };
    limit(yaml.length);
    const draft = source.draft(secrets.unmask(tidied(yaml), source.yaml));
    const bytes = splicedBytes(before, draft.splice);
    limit(bytes.length);
    try {
      return { draft, config: this.#resolve(this.#files(file, draft.text)), bytes };
    } catch (error) {
      throw error instanceof ConfigError ? new ConfigError(redacted(error.problems.map(draft.place), secrets)) : error;
    }
  }

  /** The file that has the transfer, or the root file if none does. */
  #holder(transfer: string): ConfigFile {
    const { root, all } = described(() => readConfigFiles(this.#file), notEditable);
    return all.find(({ yaml }) => membersOf(membersOf(yaml.value).get("transfers")).has(transfer)) ?? root;
  }

  #openSaved(transfer: string): OpenedTransfer {
    const file = this.#holder(transfer);
    return this.#open(transfer, file, bytesOf(file));
  }

  #open(transfer: string, file: ConfigFile, bytes: Buffer): OpenedTransfer {
    const text = savedText(bytes);
    const source = new TransferSource(file.name, text, transfer);
    const files = described(() => this.#files(file, withPlainBreaks(text)), notEditable);
    const config = ifValid(() => this.#resolve(files));
    const values = files.all.map(({ yaml }) => yaml.value);
    const secrets = new Secrets(values, withDotEnv(files.root.folder, this.#environment), config?.secrets ?? []);
    const { lent } = source;
    if (secrets.redact(lent) !== lent) {
      throw new FreshetError(
        "usage",
        `The transfer ${quoted(transfer)} has an anchor on a credential, so it can't be shown.`,
        "In the config file, move that value to where it is used.",
      );
    }
    // The revision hashes the masked YAML, since a hash of a hidden credential would let guesses at it be checked.
    const yaml = secrets.mask(source.yaml);
    const revision = createHash("sha256").update(yaml).digest("hex");
    return { file, config, bytes, source, secrets, shown: { transfer, yaml, revision } };
  }

  #files({ path }: ConfigFile, text: string): ConfigFiles {
    return readConfigFiles(this.#file, { drafts: new Map([[path, text]]) });
  }

  #resolve(files: ConfigFiles): Config {
    return resolveConfig(files, this.#connectors, withDotEnv(files.root.folder, this.#environment));
  }
}

function bytesOf({ path, name }: ConfigFile): Buffer {
  try {
    return readFileSync(path);
  } catch (error) {
    throw explain(error, `Reading ${name}`);
  }
}

/** A problem without its line numbers, so that it compares equal after an edit has moved them. */
function withoutLines({ field, message }: Problem): string {
  return `${field}: ${message.replace(/:\d+/g, "")}`;
}

function recommendationIn({ backfill }: EntityStatus): Recommendation | null {
  const { recommended, onNextRun: _onNextRun, blockers: _blockers, ...recommendation } = backfill;
  return recommended ? recommendation : null;
}

function redacted(problems: readonly Problem[], secrets: Secrets): Problem[] {
  return problems.map((problem) => ({ ...problem, message: secrets.redact(problem.message) }));
}
