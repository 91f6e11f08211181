import { useEffect, useState } from "react";

const PAUSE = 350;

/** A value once it has stopped changing, as when someone pauses in their typing. */
export function useSettled<Value>(value: Value): Value {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), PAUSE);
    return () => clearTimeout(timer);
  }, [value]);
  return settled;
}
