import type { ReactNode } from "react";
import type { EntityStatus, TransferActivity } from "../../index.js";
import { Callout } from "../ui/callout.js";
import { useShowMore } from "../ui/show-more.js";
import { ExposureBanner } from "./exposure-banner.js";
import { RecommendationBanner } from "./recommendation-banner.js";

interface Props {
  readonly transfer: TransferActivity;
  readonly statuses: readonly EntityStatus[] | undefined;
}

/** A banner for each entity that needs a prune or a backfill. The reasons come from the sources, which can take a while. */
export function Banners({ transfer, statuses }: Props): ReactNode {
  const entities = new Map(transfer.entities.map((one) => [one.name, one]));
  const recommended = (statuses ?? []).flatMap((status) => {
    const entity = entities.get(status.name);
    return entity?.recommended && status.backfill.recommended ? { status, entity } : [];
  });
  const [shown, more] = useShowMore(recommended, 3);
  if (!statuses && transfer.entities.some(({ recommended }) => recommended)) {
    return (
      <Callout tone="warning" icon="spinner" title="Backfill recommended">
        <p>Asking the source for the details…</p>
      </Callout>
    );
  }
  return (
    <>
      {statuses?.map(({ name, exposed }) => exposed && <ExposureBanner key={name} entity={name} exposed={exposed} />)}
      {shown.map(({ status, entity }) => (
        <RecommendationBanner
          key={status.name}
          transfer={transfer.name}
          status={status}
          flagged={entity.onNextRun}
          nextRun={entity.standing.nextRun}
        />
      ))}
      {more}
    </>
  );
}
