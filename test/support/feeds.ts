// A supplier's feed of prices, in drops.
import { createProject, daysAgo, type Project } from "./project.js";

export const ORDERS = { transfers: ["sales"] };
export const MERGE = { primaryKeys: ["id"] };
export const BROKEN = "id,price\n1,2,3,4\n5\n";

export const csv = (...rows: string[]): string => `id,price\n${rows.join("\n")}\n`;

/** A project that has delivered some drops, which came a day apart. */
export async function fed(settings: object, ...drops: Record<string, string>[]): Promise<Project> {
  const project = await createProject(settings);
  // Files arrive now whatever their times, and a snapshot of parts must have been still for an hour.
  project.options.now = () => daysAgo(-0.05).getTime();
  for (const [at, files] of drops.entries()) await project.put(files, daysAgo(drops.length - at));
  await project.run();
  return project;
}
