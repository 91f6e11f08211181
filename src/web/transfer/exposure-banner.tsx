import type { ReactNode } from "react";
import type { Exposure } from "../../index.js";
import { AdviceMessage } from "../steps/advice-message.js";
import { Callout } from "../ui/callout.js";

export function ExposureBanner({ entity, exposed }: { entity: string; exposed: Exposure }): ReactNode {
  return (
    <Callout tone="danger" title={`Consumers can read excluded data in ${entity}`}>
      <AdviceMessage advice={exposed} />
    </Callout>
  );
}
