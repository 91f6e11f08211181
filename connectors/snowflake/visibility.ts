import { FreshetError, messageOf } from "../../src/domain/errors.js";
import { counted, quoted } from "../../src/domain/phrases.js";
import { findTable, type HeldColumn } from "./catalog.js";
import { isRejection } from "./errors.js";
import { asText } from "./expressions.js";
import { identifier, literal, qualified, type Relation, shown } from "./names.js";
import type { Protection } from "./protection.js";
import type { Session } from "./session.js";
import { familyOf } from "./types.js";

const SAMPLE_ROWS = 1000;
const EXEMPT = "Exempt Freshet's role in the policy's body, and run again. No rows were changed.";

/**
 * A test value with all that partial masks look for: letters in both cases, digits, separators and an email address.
 */
const TEXT_PROBE = "Qx7 freshet.Probe@example.com 123-45-6789 4111111111111111";
const MOMENT_PROBE = "1987-06-05 04:32:19.876543219";

/** Checks that policies hide and mask nothing of a table from Freshet's role. Policies bind a table's owner too. */
export class Visibility {
  readonly #session: Session;
  readonly #table: Relation;
  readonly #sql: string;
  readonly #held: readonly HeldColumn[];
  readonly #protection: Protection;

  constructor(session: Session, table: Relation, held: readonly HeldColumn[], protection: Protection) {
    this.#session = session;
    this.#table = table;
    this.#sql = qualified(table);
    this.#held = held;
    this.#protection = protection;
  }

  /**
   * Fails if a row is hidden or a column is masked. A mask may depend on the row, so it is tried on a sample, and on
   * all the rows that `selection` picks: the part of a query that follows the table's name.
   */
  async check(selection?: string): Promise<void> {
    const { attachments, tagged } = this.#protection;
    const masked = attachments.filter(({ kind }) => kind !== "tag").map(({ column }) => column);
    const groups = [masked, tagged.filter((name) => !masked.includes(name))];
    try {
      // An aggregation or a join policy refuses this.
      await this.#session.query(`SELECT 1 FROM ${this.#sql} LIMIT 1`);
      await this.#checkCount();
      for (const names of groups) {
        const columns = this.#held.filter(({ name }) => names.includes(name));
        if (columns.length > 0) await this.#checkValues(columns, selection);
      }
    } catch (error) {
      if (!isRejection(error)) throw error;
      const problem = `Freshet's role can't read ${shown(this.#table)} under its policies: ${messageOf(error)}`;
      throw new FreshetError("accessDenied", problem, EXEMPT, { cause: error });
    }
  }

  /** SHOW TABLES counts every row, whatever the policy. It is asked twice, since another process may be writing. */
  async #checkCount(): Promise<void> {
    const stored = async (): Promise<number | undefined> => (await findTable(this.#session, this.#table))?.rows;
    const before = await stored();
    const seen = await this.#session.count(`SELECT COUNT(*) FROM ${this.#sql}`);
    if (typeof before !== "number" || seen >= before) return;
    if ((await stored()) !== before) return this.#checkCount();
    const problem = `A row access policy hides ${counted(before - seen, "row")} of ${shown(this.#table)}`;
    throw new FreshetError("accessDenied", `${problem} from Freshet's role.`, EXEMPT);
  }

  /** Inserts copies of rows with known values in `columns`, reads them back, and rolls back. */
  async #checkValues(columns: readonly HeldColumn[], selection: string | undefined): Promise<void> {
    const values = this.#held.map((one) => (columns.includes(one) ? probeValue(one) : identifier(one.name)));
    const copies = [`(SELECT * FROM ${this.#sql} LIMIT ${SAMPLE_ROWS})`];
    if (selection !== undefined) copies.push(this.#sql + selection);
    const counts = columns.map((one) => `COUNT(CASE WHEN ${asText(one)} = ${asText(one, probeValue(one))} THEN 1 END)`);
    const count = (): Promise<number[]> =>
      this.#session.counts(`SELECT COUNT(*), ${counts.join(", ")} FROM ${this.#sql}`);

    const { inserted, gains } = await this.#session.rolledBack(async () => {
      const before = await count();
      const inserted = await this.#session.count(
        `INSERT INTO ${this.#sql} ${copies.map((from) => `SELECT ${values.join(", ")} FROM ${from}`).join(" UNION ALL ")}`,
      );
      return { inserted, gains: (await count()).map((after, at) => after - (before[at] ?? 0)) };
    });
    const [visible = 0, ...unmasked] = gains;
    const masked = columns.find((_, at) => (unmasked[at] ?? 0) < Math.min(visible, inserted));
    if (masked) {
      const problem = `A policy masks the column ${quoted(masked.name)} of ${shown(this.#table)} for Freshet's role.`;
      throw new FreshetError("accessDenied", problem, EXEMPT);
    }
    // A row access policy hid some copies because of one of the test values, so each column is tried alone. The column
    // that the policy reads can't also have a mask.
    if (visible < inserted && columns.length > 1) for (const one of columns) await this.#checkValues([one], selection);
  }
}

/**
 * The error for rows that were inserted and don't read back as they were written. `table` is the one that has the
 * policy.
 */
export function hiddenOnceWritten(table: Relation, rows: number): FreshetError {
  const problem = `A policy on ${shown(table)} would hide or mask ${counted(rows, "new row")} for Freshet's role.`;
  return new FreshetError("accessDenied", problem, EXEMPT);
}

/** A value that fits the column, and that no mask is likely to give or to leave alone. */
function probeValue({ declared }: HeldColumn): string {
  const [size = Number.POSITIVE_INFINITY, scale = 0] = declared.match(/\d+/g)?.map(Number) ?? [];
  const type = declared.replace(/ COLLATE .*/, "");
  const cast = (text: string): string => `CAST(${literal(text)} AS ${type})`;
  const json = (value: unknown): string => `CAST(PARSE_JSON(${literal(JSON.stringify(value))}) AS ${type})`;
  switch (familyOf(declared)) {
    case "NUMBER":
      return cast(`0${"1234567".slice(0, size - scale)}.${"1".repeat(scale)}0`);
    case "FLOAT":
      return cast("1234567.890625");
    case "BOOLEAN":
      return "TRUE";
    case "BINARY":
      return `TO_BINARY('${Buffer.from(TEXT_PROBE.slice(0, size)).toString("hex")}', 'HEX')`;
    case "DATE":
      return cast(MOMENT_PROBE.slice(0, 10));
    case "TIME":
      return cast(MOMENT_PROBE.slice(11));
    case "TIMESTAMP_NTZ":
    case "TIMESTAMP_LTZ":
    case "TIMESTAMP_TZ":
      return cast(MOMENT_PROBE);
    case "ARRAY":
      return json([TEXT_PROBE]);
    case "VARIANT":
    case "OBJECT":
      return json({ probe: TEXT_PROBE });
    default:
      return literal(TEXT_PROBE.slice(0, size));
  }
}
