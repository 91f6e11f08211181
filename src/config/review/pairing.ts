import { type Config, type Selected, select } from "../config.js";

/** The entities of two configs, matched as the state would match them: by name, or else by `renamedFrom`. */
export interface Pairing {
  readonly kept: readonly { readonly before: Selected; readonly after: Selected }[];
  readonly added: readonly Selected[];
  readonly removed: readonly Selected[];
}

export function pairEntities(base: Config, edited: Config): Pairing {
  const pairs = edited.transfers.flatMap((transfer) => {
    const former = forerunner(base.transfers, transfer);
    return transfer.entities.map((entity) => {
      const was = forerunner(former?.entities ?? [], entity);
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

function forerunner<Named extends { readonly name: string }>(
  all: readonly Named[],
  { name, renamedFrom }: { readonly name: string; readonly renamedFrom: string | undefined },
): Named | undefined {
  return all.find((one) => one.name === name) ?? all.find((one) => one.name === renamedFrom);
}
