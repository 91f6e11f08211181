import { useEffect } from "react";

/** Makes the browser ask before the tab is closed or reloaded, until the function that it gives is called. */
export function warnOnUnload(): () => void {
  const warn = (event: Event): void => event.preventDefault();
  addEventListener("beforeunload", warn);
  return () => removeEventListener("beforeunload", warn);
}

export function useUnloadWarning(isNeeded: boolean): void {
  useEffect(() => (isNeeded ? warnOnUnload() : undefined), [isNeeded]);
}
