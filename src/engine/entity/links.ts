import type { State } from "../../../state/state.js";
import { namesOf, type Route, type Selected, type Transfer } from "../../config/config.js";
import { FreshetError } from "../../domain/errors.js";
import type { Generation } from "../../domain/generation.js";

/** An entity, with the addresses that it reads from and writes to. */
export interface EntityLink {
  readonly id: number;
  readonly selected: Selected;
  readonly route: Route;
  readonly live: Generation | undefined;
  readonly reads: readonly string[];
  readonly writes: string;
}

/** Sorts entities so that each comes after those whose share is its source, and otherwise keeps their order. */
export function upstreamFirst(state: State, entities: readonly Selected[]): Selected[] {
  const links = entities.flatMap((one) => linkOf(state, one) ?? []);
  const [seen, ordered] = [new Set<Selected>(), [] as Selected[]];
  const visit = (selected: Selected): void => {
    if (seen.has(selected)) return;
    seen.add(selected);
    const own = links.find((link) => link.selected === selected);
    for (const other of links) if (own && feeds(other, own)) visit(other.selected);
    ordered.push(selected);
  };
  entities.forEach(visit);
  return ordered;
}

/** Maps each of some transfers that reads the shares of others among them to those others. */
export function upstreamTransfers(state: State, transfers: readonly Transfer[]): Map<string, Set<string>> {
  const links = transfers.flatMap((transfer) =>
    transfer.entities.flatMap((entity) => linkOf(state, { transfer, entity }) ?? []),
  );
  const upstream = new Map<string, Set<string>>();
  for (const link of links) {
    const { name } = link.selected.transfer;
    const feeders = links.filter((other) => other.selected.transfer.name !== name && feeds(other, link));
    for (const { selected } of feeders)
      upstream.set(name, (upstream.get(name) ?? new Set()).add(selected.transfer.name));
  }
  return upstream;
}

/** Whether `to` reads what `from` writes. */
export function feeds(from: Pick<EntityLink, "writes">, to: EntityLink): boolean {
  return (
    from.writes !== to.writes && to.reads.some((read) => read.startsWith(from.writes) || from.writes.startsWith(read))
  );
}

/** An entity's addresses. Undefined while its route can't be resolved. */
export function linkOf(state: State, selected: Selected): EntityLink | undefined {
  const { route } = selected.entity;
  if (route instanceof FreshetError) return undefined;
  const id = state.entities.find(namesOf(selected));
  const live = state.generations.find(id, route.definition.shareLocation, "live");
  const noted = route.source.holds === "tables" ? state.entities.note(id, "sourceReads") : undefined;
  const reads = [route.location, ...(JSON.parse(noted ?? "[]") as string[])];
  return {
    id,
    selected,
    route,
    live,
    reads: reads.map((name) => route.source.locate(name).address),
    writes: route.share.locate(route.target).address,
  };
}
