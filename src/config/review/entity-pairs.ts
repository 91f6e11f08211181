import { type Config, type Selected, select } from "../config.js";

/** The entities of two configs, matched as the state would match them: by name, or else by `renamedFrom`. */
export interface EntityPairs {
  readonly kept: readonly { readonly before: Selected; readonly after: Selected }[];
  readonly added: readonly Selected[];
  readonly removed: readonly Selected[];
}

export function pairEntities(base: Config, edited: Config): EntityPairs {
  const formerTransfer = finderOf(base.transfers);
  const pairs = edited.transfers.flatMap((transfer) => {
    const former = formerTransfer(transfer);
    const formerEntity = finderOf(former?.entities ?? []);
    return transfer.entities.map((entity) => {
      const was = formerEntity(entity);
      return { before: former && was && { transfer: former, entity: was }, after: { transfer, entity } };
    });
  });
  const matched = new Set(pairs.map(({ before }) => before?.entity));
  return {
    kept: pairs.flatMap(({ before, after }) => (before ? [{ before, after }] : [])),
    added: pairs.flatMap(({ before, after }) => (before ? [] : [after])),
    removed: select(base, {}).filter(({ entity }) => !matched.has(entity)),
  };
}

/** Finds one of `all` by a name, or else by a former one. */
function finderOf<Named extends { readonly name: string }>(
  all: readonly Named[],
): (inheritor: { readonly name: string; readonly renamedFrom: string | undefined }) => Named | undefined {
  const byName = new Map<string | undefined, Named>(all.map((one) => [one.name, one]));
  return ({ name, renamedFrom }) => byName.get(name) ?? byName.get(renamedFrom);
}
