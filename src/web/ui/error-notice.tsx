import type { ReactNode } from "react";
import { ApiError } from "../api/client.js";
import { Button } from "./button.js";
import { Callout } from "./callout.js";
import { Messages } from "./message.js";

export function ErrorNotice({ error, retry }: { error: Error | null; retry?: () => unknown }): ReactNode {
  if (!error) return null;
  const blockers = error instanceof ApiError ? error.blockers : [];
  const texts = blockers.map(({ entity, message }) => (entity ? `${entity}: ${message}` : message));
  const again = retry && (
    <Button small onClick={() => retry()}>
      Try again
    </Button>
  );
  return (
    <Callout tone="danger" title={texts.length > 0 && "Blocked"} actions={again}>
      <Messages texts={texts.length > 0 ? texts : [error.message]} />
    </Callout>
  );
}
