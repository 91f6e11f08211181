import { type ReactNode, useState } from "react";
import { Link } from "wouter";
import { counted } from "../../domain/phrases.js";
import { type Names, namesKey } from "../../domain/run.js";
import type { DatasetEntity, DatasetListing, EntityActivity, TransferActivity } from "../../index.js";
import { entityPath } from "../paths.js";
import { entitiesOf, numberOf } from "../wording/amounts.js";

const FIRST_NAMES = 12;

/** One of a dataset's entities, with how it is doing. */
export interface Customer extends DatasetEntity {
  readonly activity: EntityActivity;
}

/** An entity that an edit has only just added or removed is left out until both answers have it. */
export function customersOf({ entities }: DatasetListing, transfers: readonly TransferActivity[]): Customer[] {
  const byName = new Map(transfers.map((one) => [one.name, one.entities]));
  return entities.flatMap((one) => {
    const activity = byName.get(one.transfer)?.find(({ name }) => name === one.entity);
    return activity ? [{ ...one, activity }] : [];
  });
}

/** `12 customers`, with the number of entities where a customer has several. */
export function customerCount(all: readonly Names[]): string {
  const { size } = new Set(all.map(({ transfer }) => transfer));
  const entities = new Set(all.map(namesKey)).size;
  return counted(size, "customer") + (entities > size ? ` (${entitiesOf(entities)})` : "");
}

/** A customer is named by its transfer, and by its entity too where that isn't named like the dataset. */
export function customerName({ transfer, entity }: Names, dataset: string): string {
  return entity === dataset ? transfer : `${transfer}.${entity}`;
}

export function CustomerLinks({ all, dataset }: { all: readonly Names[]; dataset: string }): ReactNode {
  const [showsAll, setShowsAll] = useState(false);
  const shown = showsAll ? all : all.slice(0, FIRST_NAMES);
  return (
    <ul className="names">
      {shown.map((one) => (
        <li key={namesKey(one)}>
          <Link href={entityPath(one)}>{customerName(one, dataset)}</Link>
        </li>
      ))}
      {all.length > FIRST_NAMES && (
        <li>
          <button type="button" className="link" aria-expanded={showsAll} onClick={() => setShowsAll(!showsAll)}>
            {showsAll ? "Show fewer" : `Show all ${numberOf(all.length)}`}
          </button>
        </li>
      )}
    </ul>
  );
}
