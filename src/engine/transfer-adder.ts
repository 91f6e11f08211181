import { select } from "../config/config.js";
import { MemberEditor } from "../config/editing/member-editor.js";
import {
  type TransferChoices,
  type TransferOptions,
  transferOptionsIn,
  transferYaml,
} from "../config/editing/transfer-form.js";
import { ConfigError, type Problem } from "../config/problems.js";
import { Sections } from "../config/reuse/sections.js";
import { newAccess } from "../config/review/access.js";
import { entityAccessOf } from "../config/review/entity-access.js";
import { Placeholders } from "../config/review/placeholders.js";
import { ConfigWatch } from "../config/watch.js";
import type { Pattern } from "../domain/definition.js";
import type { Connectors } from "../ports/connector.js";
import { previewTransfer, type TransferText } from "./config-editor.js";
import { Engine, type EngineOptions } from "./engine.js";

/** What adding a transfer would lead to. Lines count as in an `EditPreview`. */
export interface NewTransferPreview {
  readonly problems: readonly Problem[];
  readonly warnings: readonly Problem[];
  /** Null if there are problems. */
  readonly addition: {
    /** The file that would get it. */
    readonly file: string;
    /** Changes with any of the config's files. */
    readonly revision: string;
    /** Its own, or that of `defaults`. */
    readonly schedule: string | null;
    /** With those that it inherits. `access` says what the share gets of each. */
    readonly entities: readonly { readonly name: string; readonly pattern: Pattern | null; readonly access: string }[];
  } | null;
}

const UNKNOWN_ACCESS = "Unknown, while a variable that its source or share needs is unset.";
const FORMER_NAME =
  "A transfer of this name has run before. This one takes over its history, and any token that is limited to it. Choose another name unless that is meant.";

/** Writes, previews and adds a new transfer. */
export class TransferAdder {
  readonly #connectors: Connectors;
  readonly #options: EngineOptions;
  readonly #members: MemberEditor;

  constructor(connectors: Connectors, options: EngineOptions = {}) {
    this.#connectors = connectors;
    this.#options = options;
    this.#members = new MemberEditor(connectors, options.config ?? "freshet.yaml", options.environment ?? process.env);
  }

  options(): TransferOptions {
    return transferOptionsIn(new Sections(this.#members.files()), this.#connectors);
  }

  yamlOf(choices: TransferChoices): string {
    return transferYaml(choices, new Sections(this.#members.files()));
  }

  /** It asks the source and the share, and changes nothing. */
  async preview(name: string, yaml: string): Promise<NewTransferPreview> {
    try {
      return await this.#preview(name, yaml);
    } catch (error) {
      if (!(error instanceof ConfigError)) throw error;
      return { problems: error.problems, warnings: [], addition: null };
    }
  }

  /** Throws a `ConfigError` for a taken name or any other problem, and `superseded` if `revision` isn't the latest. */
  async add(name: string, yaml: string, revision: string): Promise<TransferText> {
    return { transfer: name, ...(await this.#members.add({ section: "transfers", name }, yaml, revision)) };
  }

  async #preview(name: string, yaml: string): Promise<NewTransferPreview> {
    const opened = this.#members.openNew({ section: "transfers", name });
    const { file, secrets, shown } = opened;
    const edit = this.#members.check(opened, yaml);
    const { config } = edit;
    const scope = { transfers: [name] };
    const engine = new Engine(this.#connectors, this.#options, new ConfigWatch(config.file, () => config));
    const { warnings } = await previewTransfer(engine, opened, edit);
    const hasRun = (await engine.history(scope, 1)).runs.length > 0;
    const reuse = hasRun ? [{ file: file.name, line: 0, column: 0, field: "", message: FORMER_NAME }] : [];

    const selected = select(config, scope);
    const entities = selected.map((one) => {
      const found = entityAccessOf(one, new Placeholders());
      // Who reads a share is one of its settings.
      const access = found ? newAccess({ ...found, audience: [] }).message : UNKNOWN_ACCESS;
      return { name: one.entity.name, pattern: found?.definition.pattern ?? null, access: secrets.redact(access) };
    });
    const schedule = selected[0]?.transfer.schedule ?? null;
    return {
      problems: [],
      warnings: [...reuse, ...warnings],
      addition: { file: file.name, revision: shown.revision, schedule, entities },
    };
  }
}
