import type { ReactNode } from "react";
import { type Advice, textOf } from "../../domain/next-step.js";
import { Message } from "../ui/message.js";
import { StepButtons, type StepContext } from "./step-buttons.js";

/** One of the engine's messages, with a button for each of its steps that the token allows. */
export function AdviceMessage({ advice, ...context }: StepContext & { advice: Advice }): ReactNode {
  return <AdviceMessages all={[advice]} {...context} />;
}

/** Several messages, above one row of buttons. */
export function AdviceMessages({ all, ...context }: StepContext & { all: readonly Advice[] }): ReactNode {
  return (
    <>
      {[...new Set(all.map(textOf))].map((text) => (
        <Message key={text} text={text} />
      ))}
      <StepButtons steps={all.flatMap(({ steps = [] }) => steps)} {...context} />
    </>
  );
}
