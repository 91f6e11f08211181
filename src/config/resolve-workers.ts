import { resolve } from "node:path";
import { z } from "zod";
import { FreshetError } from "../domain/errors.js";
import { membersOf } from "./checker.js";
import { deliversRows } from "./config.js";
import { type ResolveContext, withVariables } from "./connections.js";
import type { PlacedRoute } from "./overlaps.js";
import { resolveOwnStore } from "./own-store.js";
import type { Sections } from "./reuse/sections.js";
import { hasPrivateStore, withholdsNothing } from "./scratch-place.js";
import { tlsSchema, type Workers, workersSchema } from "./workers.js";

const AT = ["workers"];
const USER = { name: "The `workers` setting", effect: "backfills will fail" };
const flag = z.preprocess((value) => (value === "true" || value === "false" ? value === "true" : value), z.boolean());

/** An error while a variable that it needs is unset. */
export function resolveWorkers(
  sections: Sections,
  routes: readonly PlacedRoute[],
  context: ResolveContext,
): Workers | FreshetError | undefined {
  const written = sections.value("workers");
  if (written === undefined) return undefined;
  const members = membersOf(written);
  const { scratch: writtenScratch, tls: writtenTls, ...own } = Object.fromEntries(members);
  const settings = withVariables(workersSchema, members.size > 0 ? own : written, AT, USER, context);
  const tlsKind = membersOf(writtenTls).size > 0 ? tlsSchema : flag.optional();
  const tls = withVariables<Workers["tls"] | undefined>(tlsKind, writtenTls, [...AT, "tls"], USER, context);
  const scratch = resolveScratch(writtenScratch, sections, routes, context);
  if (settings === undefined || settings instanceof FreshetError) return settings;
  if (tls instanceof FreshetError) return tls;
  if (typeof tls !== "object") return { ...settings, scratch, tls: tls ?? settings.apiKey !== undefined };
  const full = (path: string | undefined): string | undefined => path && resolve(sections.fileOf(AT).folder, path);
  const paths = { caPath: full(tls.caPath), certPath: full(tls.certPath), keyPath: full(tls.keyPath) };
  return { ...settings, scratch, tls: { ...tls, ...paths } };
}

function resolveScratch(
  written: unknown,
  sections: Sections,
  routes: readonly PlacedRoute[],
  context: ResolveContext,
): Workers["scratch"] {
  const { checker } = context;
  const at = [...AT, "scratch"];
  if (written === undefined) {
    const withoutScratch = routes.find(({ route }) => !hasPrivateStore(route));
    const fix = "Add scratch, a folder or a bucket that the coordinator and every worker can write to.";
    if (withoutScratch && !membersOf(sections.value("archive")).has("store"))
      checker.error(AT, `The share of ${withoutScratch.label} has no place for workers' files. ${fix}`);
    return undefined;
  }
  const spec = resolveOwnStore(written, { at, user: USER }, sections, context);
  if (spec === undefined || spec instanceof FreshetError) return spec;
  const { address } = spec.locate("");
  const reader = routes.find(({ route }) => address.startsWith(route.source.locate(route.location).address));
  const shared = routes.find(
    ({ route: { share } }) =>
      (share.holds === "files" || share.publishes) && address.startsWith(share.locate("").address),
  );
  const host = routes.find(({ route: { share } }) => address.startsWith(share.privateAddress("")));
  const isHidden = ({ route }: PlacedRoute): boolean =>
    deliversRows(route) && !(withholdsNothing(route) && address.startsWith(route.share.privateAddress("")));
  if (reader) checker.error(at, `This is inside the location of ${reader.label}, and would be delivered. Move it.`);
  else if (shared)
    checker.error(at, `This is inside the share of ${shared.label}, where consumers could read it. Move it.`);
  else if (host && routes.some(isHidden))
    checker.error(
      at,
      `This is inside the private place of ${host.label}, which may hold only that customer's data. Move it.`,
    );
  return spec;
}
