import type { ReactNode } from "react";
import { LinkButton } from "../ui/button.js";
import { Empty } from "../ui/empty.js";
import { Page } from "../ui/page.js";

export function NotFound({ what }: { what: "page" | "transfer" | "dataset" | "backfill" }): ReactNode {
  return (
    <Page title="Not found">
      <div className="card">
        <Empty title={`There is no such ${what}`}>
          {what !== "page" && <p>It may have been removed from the config, or your token may not cover it.</p>}
          <LinkButton href="/">See all transfers</LinkButton>
        </Empty>
      </div>
    </Page>
  );
}
