import type { ReactNode } from "react";
import { counted } from "../../domain/phrases.js";
import type { Activity } from "../../index.js";
import { Callout } from "../ui/callout.js";
import { Message } from "../ui/message.js";
import { ProblemList } from "../ui/problem-list.js";

/** What concerns the whole service, above every page. */
export function ServiceNotices({
  activity,
  error,
}: {
  activity: Activity | undefined;
  error: Error | null;
}): ReactNode {
  const broken = activity?.config.error;
  const failing = activity?.alerts.failing ?? 0;
  return (
    <>
      {error && (
        <Callout tone="danger" title="No contact with the service">
          <Message
            text={`${error.message} This page keeps trying${activity ? ", and shows what it last knew" : ""}.`}
          />
        </Callout>
      )}
      {broken && (
        <Callout tone="danger" title="The config file is broken, so the last good one is still running">
          {broken.problems.length > 0 ? <ProblemList problems={broken.problems} /> : <Message text={broken.message} />}
        </Callout>
      )}
      {failing > 0 && (
        <Callout tone="warning" title={`${counted(failing, "alert")} couldn't be delivered`}>
          <p>Freshet keeps trying. Check the receivers under alerts in the config.</p>
        </Callout>
      )}
    </>
  );
}
