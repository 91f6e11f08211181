import { dirname, resolve } from "node:path";
import { FreshetError } from "../domain/errors.js";
import { type Connectors, locateOnDisk, type ShareSpec, type SourceSpec } from "../ports/connector.js";
import { suggestion } from "../ports/settings.js";
import { resolveAlerts, secretsOf } from "./alerts.js";
import { Checker, membersOf } from "./checker.js";
import type { Config, Entity, Transfer } from "./config.js";
import { type Connection, resolveConnections } from "./connections.js";
import { resolveRoute } from "./entities.js";
import { checkOverlaps, type PlacedRoute } from "./overlaps.js";
import { ConfigError } from "./problems.js";
import { entitySchema, rootSchema, transferSchema } from "./schema.js";
import { type Environment, withDotEnv } from "./variables.js";
import { YamlFile } from "./yaml-file.js";

interface Named {
  readonly source: ReadonlyMap<string, Connection<SourceSpec> | undefined>;
  readonly share: ReadonlyMap<string, Connection<ShareSpec> | undefined>;
}

/** Reads, checks and resolves a config. Throws one `ConfigError` that lists every problem. */
export function loadConfig(file: string, connectors: Connectors, environment: Environment, draft?: string): Config {
  const path = resolve(file);
  const home = dirname(path);
  const yaml = new YamlFile(path, file, draft);
  const checker = new Checker(yaml);
  const root = checker.parse(rootSchema, yaml.value ?? {}, []);
  const written = membersOf(yaml.value);

  const surroundings = { checker, connectors, home, environment: withDotEnv(home, environment) };
  const named: Named = {
    source: resolveConnections("source", written.get("sources"), surroundings),
    share: resolveConnections("share", written.get("shares"), surroundings),
  };
  const alerts = resolveAlerts(written.get("alerts"), surroundings);
  const routes: PlacedRoute[] = [];
  const transfers = [...membersOf(written.get("transfers"))].flatMap(
    ([name, settings]) => resolveTransfer(name, settings, named, routes, checker) ?? [],
  );
  const stateDir = resolve(home, String(written.get("stateDir") ?? root?.stateDir ?? ".freshet"));
  checkOverlaps(routes, locateOnDisk(home, stateDir).address, checker);

  if (checker.errors.length > 0) throw new ConfigError(checker.errors);
  const specs = [...named.source.values(), ...named.share.values()].map((connection) => connection?.spec);
  const secrets = specs.flatMap((spec) => (spec === undefined || spec instanceof FreshetError ? [] : spec.secrets));
  return {
    file: path,
    stateDir,
    transfers,
    shares: new Map([...named.share].flatMap(([name, share]) => (share ? [[name, share.spec]] : []))),
    alerts,
    publicUrl: root?.publicUrl,
    warnings: checker.warnings,
    secrets: [...secrets, ...alerts.flatMap(secretsOf)],
  };
}

function resolveTransfer(
  name: string,
  written: unknown,
  named: Named,
  routes: PlacedRoute[],
  checker: Checker,
): Transfer | undefined {
  const at = ["transfers", name];
  const settings = checker.parse(transferSchema, written, at);
  const members = membersOf(written);

  const lookUp = <Found>(side: keyof Named, known: ReadonlyMap<string, Found>): Found | undefined => {
    const wanted = members.get(side);
    if (typeof wanted !== "string" && typeof wanted !== "number") return undefined;
    if (!known.has(String(wanted))) {
      checker.error([...at, side], `No ${side} has this name. ${suggestion(String(wanted), [...known.keys()])}`);
    }
    return known.get(String(wanted));
  };
  const source = lookUp("source", named.source);
  const share = lookUp("share", named.share);

  const entities = [...membersOf(members.get("entities"))].flatMap(([entityName, entityWritten]): Entity[] => {
    const entityAt = [...at, "entities", entityName];
    const entity = checker.parse(entitySchema, entityWritten ?? {}, entityAt);
    if (!entity || !source || !share) return [];
    const errorsBefore = checker.errors.length;
    const route = resolveRoute(entityName, entity, { source, share }, entityAt, checker);
    if (!(route instanceof FreshetError) && checker.errors.length === errorsBefore) {
      routes.push({ label: `${name}.${entityName}`, at: entityAt, shareName: String(members.get("share")), route });
    }
    const labels = [settings?.backfillOnNextRun, entity.backfillOnNextRun];
    return [
      {
        name: entityName,
        renamedFrom: entity.renamedFrom,
        enabled: entity.enabled && settings?.enabled !== false,
        route,
        backfillLabels: labels.filter((label) => label !== undefined && label !== false),
      },
    ];
  });

  if (!settings) return undefined;
  const { schedule, timezone, concurrency, rateLimit, backfill } = settings;
  return {
    name,
    renamedFrom: settings.renamedFrom,
    sourceName: settings.source,
    shareName: settings.share,
    schedule,
    timezone,
    concurrency,
    rateLimit,
    backfill,
    entities,
  };
}
