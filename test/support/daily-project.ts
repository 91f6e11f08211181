import { expect } from "vitest";
import { createProject } from "./project.js";

const ORDERS = { transfers: ["sales"], entities: ["orders"] };

/** A day of September 2026. */
export const day = (number: number) => `2026-09-${String(number).padStart(2, "0")}`;
export const days = (...numbers: number[]) => numbers.map(day);

const VIEW = `CREATE TABLE facts (id BIGINT, placed DATE, amount VARCHAR);
  CREATE VIEW orders AS SELECT id, placed, CAST(amount AS INTEGER) AS amount FROM facts`;

/**
 * A project whose source has rows of `id`, `placed` and `amount`: a file for each day, or a view. The ids of a day are
 * its number and a digit. `slicedBy` is `path` or `column`.
 */
export async function createDailyProject({ from = "local", slicedBy = "path", ...settings } = {}) {
  const fromFiles = from === "local" || from === "s3";
  const toFiles = settings.to === "local" || settings.to === "s3";
  const partition = fromFiles && slicedBy === "path" ? { path: "dt=YYYY-MM-DD" } : { column: "placed" };
  const ofTable = { cursor: "placed", ...(toFiles && { fileOptions: { format: "csv" } }) };
  const project = await createProject({ from, partition, ...(!fromFiles && ofTable), ...settings });
  if (!fromFiles) await project.source.execute(VIEW);

  return Object.assign(project, {
    /** Replaces what the source has of a day. */
    async fill(number, ...amounts) {
      const rows = amounts.map((amount, at) => [number * 10 + at, day(number), amount]);
      if (fromFiles)
        return project.put({
          [`dt=${day(number)}/a.csv`]: `id,placed,amount\n${rows.map((row) => `${row}\n`).join("")}`,
        });
      const values = rows.map(([id, placed, amount]) => `(${id}, CAST('${placed}' AS DATE), '${amount}')`);
      await project.source.execute(`DELETE FROM facts WHERE placed = CAST('${day(number)}' AS DATE)`);
      if (values.length > 0) await project.source.execute(`INSERT INTO facts VALUES ${values}`);
    },

    /** Gives each day one row, and delivers them. */
    async deliver(...numbers) {
      for (const number of numbers) await this.fill(number, 1);
      await project.run();
      return this;
    },

    corrupt(number) {
      return this.fill(number, fromFiles ? "1,too,many" : "oops");
    },

    /** The share's rows as `id:amount`, in order. */
    async amounts() {
      const rows = (await project.delivered()).filter(Boolean).map((line) => line.split(","));
      return rows
        .sort(([a], [b]) => a - b)
        .map(([id, , amount]) => `${id}:${amount}`)
        .join(" ");
    },

    async tryRange(first, last, request = {}, options = {}) {
      return project.attempt("backfill", { range: { from: day(first), to: day(last) }, ...request }, options);
    },

    async range(first, last, request = {}) {
      const run = await this.tryRange(first, last, request);
      expect(run.status, JSON.stringify(run.error ?? run.blockers)).toBe("succeeded");
      return run;
    },

    async verify(request = {}) {
      const [verification] = (await project.engine().verify(ORDERS, request)).verifications;
      expect(verification.error).toBeUndefined();
      return verification;
    },

    manage: (action, id, consent = {}, options = {}) => project.engine(options).manageBackfill(action, id, consent),
    records: async (query = {}) => (await project.engine().listBackfills(query)).backfills,
    record: async (id) => (await project.engine().showBackfill(id)).backfill,
  });
}

/** The statuses of a run's or a record's slices, in time order. */
export function statuses({ slices }) {
  return slices.map(({ status }) => status).join(" ");
}
