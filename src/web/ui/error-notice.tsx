import type { ReactNode } from "react";
import { advice } from "../../domain/advice.js";
import { ApiError } from "../api/client.js";
import { AdviceMessages } from "../steps/advice-message.js";
import { Button } from "./button.js";
import { Callout } from "./callout.js";

export function ErrorNotice({ error, retry }: { error: Error | null; retry?: () => unknown }): ReactNode {
  if (!error) return null;
  const blockers = error instanceof ApiError ? error.blockers : [];
  const all = blockers.map((one) => (one.entity ? advice`${one.entity}: ${one}` : one));
  const again = retry && (
    <Button small onClick={() => retry()}>
      Try again
    </Button>
  );
  return (
    <Callout tone="danger" title={all.length > 0 && "Blocked"} actions={again}>
      <AdviceMessages all={all.length > 0 ? all : [error]} />
    </Callout>
  );
}
