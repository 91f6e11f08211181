import { FreshetError } from "../domain/errors.js";
import type { ShareSpec, SourceSpec } from "../ports/connector.js";
import { suggestion } from "../ports/settings.js";
import { type Checker, membersOf } from "./checker.js";
import type { Config, Entity, Transfer } from "./config.js";
import type { Connection } from "./connections.js";
import { resolveRoute, type TransferConnections } from "./entities.js";
import { checkSettings } from "./entity-settings.js";
import { checkExpectations } from "./expect.js";
import type { PlacedRoute } from "./overlaps.js";
import { checkRenames } from "./renames.js";
import { Inheritance, type Inherited } from "./reuse/inheritance.js";
import { plainValue } from "./reuse/layers.js";
import type { Sections } from "./reuse/sections.js";
import { entitySchema, transferSchema } from "./schema.js";
import type { Path } from "./yaml-file.js";

export interface Connections {
  readonly source: ReadonlyMap<string, Connection<SourceSpec> | undefined>;
  readonly share: ReadonlyMap<string, Connection<ShareSpec> | undefined>;
}

/** The transfers that are whole, and the routes that have no problem of their own. */
export function resolveTransfers(
  sections: Sections,
  connections: Connections,
  checker: Checker,
): Pick<Config, "transfers" | "datasets"> & { readonly routes: PlacedRoute[] } {
  const inheritance = new Inheritance(sections.members("datasets"), sections.value("defaults"), checker);
  endsOf(sections.value("defaults"), ["defaults"], connections, checker);
  const routes: PlacedRoute[] = [];

  function resolveTransfer({ name, layer, broken }: { readonly name: string } & Inherited): Transfer[] {
    const at = ["transfers", name];
    checker.trace(name, layer);
    const written = plainValue(layer);
    const settings = checker.parse(transferSchema, written, at);
    const { source, share } = endsOf(written, at, connections, checker);
    const shareName = String(membersOf(written).get("share"));
    const listed = membersOf(membersOf(written).get("entities"));
    checkRenames(formerNames(listed), [...at, "entities"], checker);

    const entities = [...listed].flatMap(([entityName, entityWritten]): Entity[] => {
      const entityAt = [...at, "entities", entityName];
      const errorsBefore = checker.errorCount;
      const entity = checker.parse(entitySchema, entityWritten, entityAt);
      if (entity) checkSettings(entity, entityAt, checker);
      if (!entity || !source || !share || broken.has(entityName)) return [];
      const route = resolveRoute(
        entityName,
        entity,
        { source, share, timezone: settings?.timezone },
        entityAt,
        checker,
      );
      const { expect = {} } = entity;
      if (!(route instanceof FreshetError)) checkExpectations(expect, route, [...entityAt, "expect"], checker);
      if (!(route instanceof FreshetError) && checker.errorCount === errorsBefore) {
        routes.push({ label: `${name}.${entityName}`, at: entityAt, shareName, route });
      }
      const labels = [settings?.backfillOnNextRun, entity.backfillOnNextRun];
      return [
        {
          name: entityName,
          use: entity.use,
          settings: entityWritten,
          renamedFrom: entity.renamedFrom,
          enabled: entity.enabled && settings?.enabled !== false,
          route,
          expect,
          backfillLabels: labels.filter((label) => label !== undefined && label !== false),
        },
      ];
    });

    if (!settings) return [];
    const { renamedFrom, source: sourceName, schedule, timezone, concurrency, rateLimit, backfill } = settings;
    return [
      { name, renamedFrom, sourceName, shareName, schedule, timezone, concurrency, rateLimit, backfill, entities },
    ];
  }

  const written = sections.members("transfers");
  checkRenames(formerNames(written), ["transfers"], checker);
  // All are laid out first, so that a config which is too large is refused before it is checked.
  const inherited = [...written].map(([name, own]) => ({ name, ...inheritance.transfer(name, own) }));
  return { transfers: inherited.flatMap(resolveTransfer), datasets: inheritance.datasets, routes };
}

function endsOf(transfer: unknown, at: Path, connections: Connections, checker: Checker): Partial<TransferConnections> {
  const lookUp = <Found>(side: keyof Connections, known: ReadonlyMap<string, Found>): Found | undefined => {
    const wanted = membersOf(transfer).get(side);
    if (typeof wanted !== "string" && typeof wanted !== "number") return undefined;
    if (!known.has(String(wanted))) {
      checker.error([...at, side], `No ${side} has this name. ${suggestion(String(wanted), [...known.keys()])}`);
    }
    return known.get(String(wanted));
  };
  return { source: lookUp("source", connections.source), share: lookUp("share", connections.share) };
}

function formerNames(written: ReadonlyMap<string, unknown>): Map<string, string | undefined> {
  const former = (settings: unknown): string | undefined =>
    entitySchema.shape.renamedFrom.safeParse(membersOf(settings).get("renamedFrom")).data;
  return new Map([...written].map(([name, settings]) => [name, former(settings)]));
}
