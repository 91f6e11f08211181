import { type ReactNode, useState } from "react";
import type { Paged } from "../api/queries.js";
import { numberOf } from "../wording/amounts.js";
import { Button } from "./button.js";

/** The first `step` items, and a button that shows more of them, fetching the next page of `query` if need be. */
export function useShowMore<Item>(
  items: readonly Item[],
  step: number,
  query?: Paged<unknown>,
): [shown: Item[], more: ReactNode] {
  const [limit, setLimit] = useState(step);
  const rest = items.length - limit;
  const showMore = (): void => {
    setLimit(limit + Math.max(step, 20));
    if (query?.hasNextPage && rest < Math.max(step, 20)) void query.fetchNextPage();
  };
  const more = (rest > 0 || query?.hasNextPage) && (
    <div className="show-more">
      <Button small variant="quiet" busy={query?.isFetchingNextPage} onClick={showMore}>
        {query?.hasNextPage ? "Show more" : `Show more (${numberOf(rest)} left)`}
      </Button>
    </div>
  );
  return [items.slice(0, limit), more];
}
