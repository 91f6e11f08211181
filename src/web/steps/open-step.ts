import { useEffect, useState } from "react";
import type { NextStep } from "../../domain/next-step.js";

let show: ((step: NextStep) => void) | undefined;

/** Opens a step's dialog. The shell holds it, so it outlasts the message that offered it, and is inside no other form. */
export function openStep(step: NextStep): void {
  show?.(step);
}

/** The step whose dialog is open, and a function that closes it. Only `StepDialogs` calls this. */
export function useOpenStep(): [NextStep | undefined, () => void] {
  const [step, setStep] = useState<NextStep>();
  useEffect(() => {
    show = setStep;
    return () => {
      show = undefined;
    };
  }, []);
  return [step, () => setStep(undefined)];
}
