import { createProject } from "./project.js";

const ORDERS = "CREATE TABLE orders (id BIGINT, placed TIMESTAMP(6), note VARCHAR)";

/** `(1, '2026-01-05 00:00:00', 'a')` from `[1, 5, "a"]`: the second value is a day of January, a time of the 1st, or null. */
function valuesOf([id, when, note]) {
  const placed = typeof when === "number" ? `2026-01-${String(when).padStart(2, "0")} 00:00:00` : `2026-01-01 ${when}`;
  return `(${id}, ${when === null ? "NULL" : `CAST('${placed}' AS TIMESTAMP)`}, '${note}')`;
}

/** A project whose source is the table `orders`, with `id`, `placed` and `note`. */
export async function createTableProject(settings) {
  const project = await createProject({ from: "duckdb", ...settings });
  await project.source.execute(ORDERS);
  return Object.assign(project, {
    insert: (...rows) => project.source.execute(`INSERT INTO orders (id, placed, note) VALUES ${rows.map(valuesOf)}`),
    /** The share's rows as their id and note, such as `1a`. */
    notes: async () => (await project.rows()).map((line) => line.replace(/,[^,]*,/, "").split(",")[0]).sort(),
  });
}
