import type { TimeHistogram } from "../../src/domain/bound.js";
import type { Span } from "../../src/domain/contents.js";
import { FreshetError } from "../../src/domain/errors.js";
import { quoted } from "../../src/domain/phrases.js";
import type { Sample } from "../../src/domain/sample.js";
import type { Column } from "../../src/domain/type-model.js";
import type {
  AccessCapability,
  Batch,
  Commit,
  LegacyCapability,
  Publication,
  Scan,
  StorageCapability,
  TableRef,
  TableShare,
  Tally,
} from "../../src/ports/table-share.js";
import { SnowflakeClient, type SnowflakeClientOptions } from "./client.js";
import { readTombstones, removeTombstones } from "./legacy-tombstones.js";
import { NAME_LENGTH } from "./names.js";
import type { ShareSettings } from "./settings.js";
import { TableAccess } from "./table-access.js";
import { TargetTables } from "./target.js";

/** A Snowflake schema that holds only live tables. All else is in a private schema of the same database. */
export class SnowflakeShare implements TableShare {
  readonly respellsJson = true;
  readonly access: AccessCapability = {
    grant: (name) => this.#with(name, (target) => this.#access(target).grant()),
    revoke: (name, which) => this.#with(name, (target) => this.#access(target).revoke(which)),
    readers: (name) => this.#with(name, (target) => this.#access(target).readers()),
  };
  readonly storage: StorageCapability = {
    // A write drops the tables that killed ones have left, and Snowflake itself expires old versions.
    tidy: async () => {},
    erase: async (names) => {
      for (const name of names) await this.#with(name, (target) => target.endTimeTravel());
    },
  };
  readonly legacy: LegacyCapability = {
    read: (table, columns, folder) =>
      this.#with(table.target, async (target) => ({
        tombstones: await readTombstones(this.#client.session, target, table.generation, { columns, folder }),
        withheld: [],
      })),
    remove: (table) => this.#with(table.target, ({ register }) => removeTombstones(register, table.generation)),
  };
  readonly #settings: ShareSettings;
  readonly #client: SnowflakeClient;

  constructor(settings: ShareSettings, options: SnowflakeClientOptions) {
    this.#settings = settings;
    this.#client = new SnowflakeClient(settings, options);
  }

  inspect(name: string): Promise<{ mark?: string } | undefined> {
    return this.#with(name, async ({ register }) => {
      const { object, live } = await register.readSettled();
      return object && { mark: live?.mark };
    });
  }

  tally(table: TableRef): Promise<Tally> {
    return this.#with(table.target, (target) => target.tally(table.generation));
  }

  sample(name: string, limit: number): Promise<Sample> {
    return this.#with(name, (target) => target.sample(limit));
  }

  histogram(name: string, column: Column, span?: Span): Promise<TimeHistogram> {
    return this.#with(name, (target) => target.histogram(column, span));
  }

  create(shadow: Required<TableRef>, columns: readonly Column[]): Promise<void> {
    return this.#with(shadow.target, (target) => target.create(shadow.generation, columns));
  }

  scan(table: TableRef, scan: Scan): Promise<string[]> {
    return this.#with(table.target, (target) => target.scan(table.generation, scan));
  }

  apply(table: TableRef, batch: Batch, commit?: Commit): Promise<void> {
    return this.#with(table.target, (target) => target.apply(table.generation, batch, commit));
  }

  async publish(publication: Publication): Promise<void> {
    await this.#with(publication.target, (target) => target.publish(publication, () => this.#access(target).begin()));
    await this.access.grant(publication.target);
  }

  drop(table: Required<TableRef>): Promise<void> {
    return this.#with(table.target, (target) => target.drop(table.generation));
  }

  remove(name: string, base: string): Promise<void> {
    return this.#with(name, async (target) => {
      await target.register.removeLive(base);
      await this.#access(target).forget();
    });
  }

  generations(name: string): Promise<string[]> {
    return this.#with(name, async ({ register }) =>
      (await register.read()).builds.kept.map(({ generation }) => generation),
    );
  }

  close(): Promise<void> {
    return this.#client.close();
  }

  #access({ register }: TargetTables): TableAccess {
    return new TableAccess(this.#client.session, this.#settings, register);
  }

  async #with<Result>(name: string, work: (target: TargetTables) => Promise<Result>): Promise<Result> {
    const target = new TargetTables(this.#client, this.#settings, name);
    const { live } = target.register;
    // Snowflake itself would refuse only at the switch, once the whole shadow had been built.
    if ([...live.name].length <= NAME_LENGTH) return this.#client.attempt(live, () => work(target));
    const problem = `Snowflake can't hold the table ${quoted(name)}: its names have at most ${NAME_LENGTH} characters.`;
    throw new FreshetError("config", problem, "Give the entity a shorter target.");
  }
}
