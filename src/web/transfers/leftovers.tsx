import type { ReactNode } from "react";
import type { Leftover } from "../../index.js";
import { AdviceMessage } from "../steps/advice-message.js";
import { Callout } from "../ui/callout.js";
import { useShowMore } from "../ui/show-more.js";

export function Leftovers({ leftovers }: { leftovers: readonly Leftover[] }): ReactNode {
  const [shown, more] = useShowMore(leftovers, 5);
  if (leftovers.length === 0) return null;
  return (
    <Callout tone="warning" title="Left over, and no longer updated">
      {shown.map((one) => (
        <AdviceMessage key={one.message} advice={one} />
      ))}
      {more}
    </Callout>
  );
}
