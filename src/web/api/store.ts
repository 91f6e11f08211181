import { useSyncExternalStore } from "react";

/** A value that is kept outside any component, so that any code can set it. */
export interface Store<Value> {
  get(): Value;
  set(value: Value): void;
  /** Gives the function that stops listening. */
  watch(listener: () => void): () => void;
}

export function createStore<Value>(initial: Value): Store<Value> {
  let current = initial;
  const listeners = new Set<() => void>();
  return {
    get: () => current,
    set(value) {
      current = value;
      for (const listener of listeners) listener();
    },
    watch(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
  };
}

export function useStore<Value>({ watch, get }: Store<Value>): Value {
  return useSyncExternalStore(watch, get);
}
