import type { ReactNode } from "react";
import { useAction } from "../api/use-action.js";
import { Button, type ButtonProps } from "./button.js";
import { toast } from "./toasts.js";

interface Props extends ButtonProps {
  readonly act: () => Promise<unknown>;
  /** What to say once it has worked. */
  readonly done: string;
}

/** For what needs no confirmation. */
export function ActionButton({ act, done, ...rest }: Props): ReactNode {
  const action = useAction(act);
  // Given at the click, since `done` may have changed to describe the opposite action by the time this one ends.
  const outcomes = { onSuccess: () => toast(done), onError: ({ message }: Error) => toast(message, "danger") };
  return <Button {...rest} busy={action.isPending} onClick={() => action.mutate(undefined, outcomes)} />;
}
