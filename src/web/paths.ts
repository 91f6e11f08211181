export type Query = Readonly<Record<string, string | number | readonly string[] | null | undefined>>;

/** Leaves out what is unset or empty, and repeats a name for each item of a list. */
export function withQuery(path: string, query: Query): string {
  const pairs = Object.entries(query).flatMap(([name, value]) =>
    [value ?? []].flat().flatMap((one) => (one === "" ? [] : [[name, String(one)]])),
  );
  return pairs.length > 0 ? `${path}?${new URLSearchParams(pairs)}` : path;
}

/** The page and the API use the same paths for a transfer, a dataset and a backfill. */
export function transferPath(name: string, rest = ""): string {
  return `/transfers/${encodeURIComponent(name)}${rest}`;
}

export function datasetPath(name: string, rest = ""): string {
  return `/datasets/${encodeURIComponent(name)}${rest}`;
}

export function backfillPath(id: string, rest = ""): string {
  return `/backfills/${encodeURIComponent(id)}${rest}`;
}

export function entityPath({ transfer, entity }: { transfer: string; entity: string }): string {
  return withQuery(transferPath(transfer), { entity });
}

export function customerPath({ transfer, entity }: { transfer: string; entity: string }): string {
  return withQuery(transferPath(transfer, "/customer"), { entity });
}

export function newBackfillPath(start: { transfer?: string; entity?: string; from?: string; to?: string }): string {
  const { transfer, entity, from, to } = start;
  return withQuery("/backfills/new", { transfer, entity, from, to });
}
