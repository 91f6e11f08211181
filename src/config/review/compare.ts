import { FreshetError } from "../../domain/errors.js";
import { listed, quoted } from "../../domain/phrases.js";
import { type Reason, reasonsFor } from "../../domain/reasons.js";
import type { Names } from "../../domain/run.js";
import type { Connectors } from "../../ports/connector.js";
import { namesOf, type Selected } from "../config.js";
import { describeProblem } from "../problems.js";
import type { BackfillPolicy } from "../schema.js";
import type { Environment } from "../variables.js";
import { type AccessChange, accessChanges, newAccess } from "./access.js";
import { entityAccessOf, reconciled } from "./entity-access.js";
import { type EntityPairs, pairEntities } from "./entity-pairs.js";
import { Placeholders } from "./placeholders.js";
import { renameWarnings } from "./rename-warnings.js";
import { readSides, type Sides } from "./sides.js";

export interface ReviewOptions {
  /** The edited config. Default: `./freshet.yaml`. */
  readonly config?: string;
  /** The config as it was. */
  readonly base: string;
  /** No variable is needed; those that are set only rule out false alarms. Default: the process's. */
  readonly environment?: Environment;
}

/** What an edit does, if the live data was built by the base. */
export interface Review {
  /** False if there is nothing but renames that keep their state, and warnings. */
  readonly attention: boolean;
  readonly backfills: readonly (Names & {
    readonly reasons: readonly Reason[];
    readonly onChange: BackfillPolicy["onChange"];
  })[];
  readonly access: readonly (Names & { readonly share: string } & AccessChange)[];
  readonly entities: readonly (Names & {
    readonly change: keyof typeof CHANGES;
    readonly message: string;
    readonly renamedFrom?: Names;
  })[];
  /** What the two configs can't tell. It may have changed. */
  readonly unknown: readonly string[];
  readonly warnings: readonly (Partial<Names> & { readonly message: string })[];
}

const CHANGES = {
  removed: "Removed. Its data stays in the share, and readable, until it is retired as a leftover.",
  added: "Added. Its first run is a backfill.",
  disabled: "Disabled. Nothing runs it; its data and its grants stay.",
  enabled: "Enabled again.",
  renamed: "It keeps its state.",
} as const;

/** Throws a `ConfigError`, which says whether it is the config's or the base's. */
export function compareConfigs(connectors: Connectors, options: ReviewOptions): Review {
  const { config = "freshet.yaml", base, environment = process.env } = options;
  const placeholders = new Placeholders();
  const sides = readSides({ config, base }, connectors, environment, placeholders);
  const pairing = pairEntities(sides.before.named, sides.after.named);
  const backfills: Review["backfills"][number][] = [];
  const access: Review["access"][number][] = [];
  const note = (one: Selected, accessEdits: readonly AccessChange[]): void => {
    access.push(
      ...accessEdits.map((accessChange) => ({ ...namesOf(one), share: one.transfer.shareName, ...accessChange })),
    );
  };

  for (const pair of pairing.kept) {
    const [was, after] = [entityAccessOf(pair.before, placeholders), entityAccessOf(pair.after, placeholders)];
    if (!was || !after) continue;
    const before = reconciled({ before: was, after }, pair, sides);
    const reasons = reasonsFor(before.definition, after.definition, [], { exportSetting: after.exportSetting });
    const { onChange } = pair.after.transfer.backfill;
    if (reasons.length > 0) backfills.push({ ...namesOf(pair.after), reasons, onChange });
    note(pair.after, accessChanges(before, after));
  }
  for (const one of pairing.added) {
    const entityAccess = entityAccessOf(one, placeholders);
    if (entityAccess) note(one, [newAccess(entityAccess)]);
  }

  const entities = entityChanges(pairing);
  const unknown = unknownsOf(sides, pairing);
  const attention = [backfills, access, unknown, entities.filter(({ change }) => change !== "renamed")].some(
    (found) => found.length > 0,
  );
  return {
    attention,
    backfills,
    access,
    entities,
    unknown,
    warnings: [...renameWarnings(pairing), ...configWarnings(sides)],
  };
}

function entityChanges({ kept, added, removed }: EntityPairs): Review["entities"] {
  const changed = (one: Selected, change: keyof typeof CHANGES): Review["entities"][number] => ({
    ...namesOf(one),
    change,
    message: CHANGES[change],
  });
  return [
    ...removed.map((one) => changed(one, "removed")),
    ...added.flatMap((one) => [changed(one, "added"), ...(one.entity.enabled ? [] : [changed(one, "disabled")])]),
    ...kept
      .filter(({ before, after }) => before.entity.enabled !== after.entity.enabled)
      .map(({ after }) => changed(after, after.entity.enabled ? "enabled" : "disabled")),
    ...kept
      .filter(
        ({ before, after }) => before.transfer.name !== after.transfer.name || before.entity.name !== after.entity.name,
      )
      .map(({ before, after }) => {
        const parts = (["transfer", "entity"] as const).filter((part) => before[part].name !== after[part].name);
        const former = parts.map((part) => `the ${part} ${quoted(before[part].name)}`).join(" and ");
        const message = `Renamed from ${former}. ${CHANGES.renamed}`;
        return { ...changed(after, "renamed"), message, renamedFrom: namesOf(before) };
      }),
  ];
}

function unknownsOf({ before, after, common, isItself }: Sides, { kept, added }: EntityPairs): string[] {
  const unresolved = [...kept.flatMap((pair) => [pair.before, pair.after]), ...added].flatMap(
    ({ entity: { route } }) =>
      route instanceof FreshetError
        ? `${route.problem} Its name can't stand in for it, so the entities there weren't compared.`
        : [],
  );
  const names = common.map(({ name }) => name);
  const twice = `Both configs include ${listed(names)}, so an edit there can't show. Give --base a file in a second checkout.`;
  const moved = "stateDir has changed. Unless the state is moved with it, every entity will have stateMissing.";
  return [
    ...new Set(unresolved),
    ...(names.length > 0 && !isItself ? [twice] : []),
    ...(before.named.stateDir === after.named.stateDir ? [] : [moved]),
  ];
}

/** The edited config's own, but for its variables, which aren't read. */
function configWarnings({ after, isItself }: Sides): Review["warnings"] {
  const own = after.named.warnings.filter(({ field }) => !/^(sources|alerts|workers|archive)\b/.test(field));
  return [...(isItself ? ["The base is the config itself."] : []), ...own.map(describeProblem)].map((message) => ({
    message,
  }));
}
