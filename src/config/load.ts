import { resolve } from "node:path";
import { FreshetError } from "../domain/errors.js";
import type { Connectors } from "../ports/connector.js";
import { locateOnDisk } from "../ports/disk-location.js";
import { resolveAlerts, secretsOf } from "./alerts.js";
import { checkArchiveOverlaps } from "./archive-overlaps.js";
import { Checker } from "./checker.js";
import type { Config } from "./config.js";
import { type ResolveContext, resolveConnections } from "./connections.js";
import { checkOverlaps } from "./overlaps.js";
import { ConfigError } from "./problems.js";
import { resolveArchive } from "./resolve-archive.js";
import { resolveWorkers } from "./resolve-workers.js";
import { type ConfigFiles, readConfigFiles } from "./reuse/includes.js";
import { Sections } from "./reuse/sections.js";
import { rootSchema } from "./schema.js";
import { type Connections, resolveTransfers } from "./transfers.js";
import { type Environment, withDotEnv } from "./variables.js";
import { secretsOfWorkers } from "./workers.js";

/** Reads, checks and resolves a config. Throws one `ConfigError` that lists every problem. */
export function loadConfig(file: string, connectors: Connectors, environment: Environment, draft?: string): Config {
  const files = readConfigFiles(file, { drafts: new Map(draft === undefined ? [] : [[resolve(file), draft]]) });
  return resolveConfig(files, connectors, withDotEnv(files.root.folder, environment));
}

/** The same for files that have been read. `environment` is all that variables are taken from. */
export function resolveConfig(
  files: ConfigFiles,
  connectors: Connectors,
  environment: Environment,
  prepare?: ResolveContext["prepare"],
): Config {
  try {
    return resolveFiles(files, connectors, environment, prepare);
  } catch (error) {
    throw error instanceof ConfigError ? new ConfigError(error.problems, { inputs: files.inputs }) : error;
  }
}

function resolveFiles(
  files: ConfigFiles,
  connectors: Connectors,
  environment: Environment,
  prepare: ResolveContext["prepare"],
): Config {
  const { inputs, root } = files;
  const home = root.folder;
  const sections = new Sections(files);
  const checker = new Checker(sections);

  const context = { checker, connectors, home, environment, prepare };
  const connections: Connections = {
    source: resolveConnections("source", sections, context),
    share: resolveConnections("share", sections, context),
  };
  const alerts = resolveAlerts(sections.value("alerts"), context);
  const { transfers, datasets, routes } = resolveTransfers(sections, connections, checker);
  const workers = resolveWorkers(sections, routes, context);
  const stateDir = resolve(home, String(sections.value("stateDir") ?? rootSchema.shape.stateDir.parse(undefined)));
  const archive = resolveArchive(sections, stateDir, context);
  const shares = new Map([...connections.share].flatMap(([name, share]) => (share ? [[name, share.spec]] : [])));
  const stateAddress = locateOnDisk(home, stateDir).address;
  const errorsBefore = checker.errorCount;
  checkOverlaps(routes, stateAddress, checker);
  // A misplaced stateDir has been reported by now, and the default archive moves with it.
  if (!archive.isDefault || checker.errorCount === errorsBefore) {
    checkArchiveOverlaps({ archive, shares, workers }, routes, stateAddress, checker);
  }

  const errors = [...sections.errors, ...checker.errors];
  if (errors.length > 0) throw new ConfigError(errors);
  const specs = [...connections.source.values(), ...connections.share.values()].map((connection) => connection?.spec);
  const secrets = [...specs, archive.store].flatMap((spec) =>
    spec === undefined || spec instanceof FreshetError ? [] : spec.secrets,
  );
  return {
    file: root.path,
    inputs,
    stateDir,
    archive,
    memoryLimit: rootSchema.shape.memoryLimit.parse(sections.value("memoryLimit")),
    transfers,
    datasets,
    sources: new Map([...connections.source].flatMap(([name, source]) => (source ? [[name, source.spec]] : []))),
    shares,
    alerts,
    workers,
    publicUrl: rootSchema.shape.publicUrl.parse(sections.value("publicUrl")),
    warnings: [...sections.warnings, ...checker.warnings],
    secrets: [...new Set([...secrets, ...alerts.flatMap(secretsOf), ...secretsOfWorkers(workers)])],
  };
}
