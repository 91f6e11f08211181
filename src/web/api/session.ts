import { useSyncExternalStore } from "react";
import { readStored, writeStored } from "./stored.js";

export interface BrowserSession {
  readonly token: string | null;
  /** The service refused the last token. */
  readonly refused: boolean;
}

const KEY = "freshet.token";
const listeners = new Set<() => void>();
let session: BrowserSession = { token: readStored(KEY), refused: false };

function change(next: BrowserSession): void {
  session = next;
  writeStored(KEY, next.token);
  for (const listener of listeners) listener();
}

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export function currentToken(): string | null {
  return session.token;
}

export function useSession(): BrowserSession {
  return useSyncExternalStore(subscribe, () => session);
}

/** Takes a token, or a whole sign-in link. What couldn't go in a header is refused here. */
export function signIn(text: string): void {
  const token = text.trim().replace(/^.*#token=/, "");
  change(/^[!-~]+$/.test(token) ? { token, refused: false } : { token: null, refused: true });
}

export function signOut({ refused }: Pick<BrowserSession, "refused">): void {
  change({ token: null, refused });
}

/** Signs in by `#token=`, and takes it out of the address bar. Signing in or out in another tab holds here too. */
export function watchSignInLinks(): void {
  const take = (): void => {
    const token = new URLSearchParams(location.hash.slice(1)).get("token");
    if (token === null) return;
    history.replaceState(null, "", location.pathname + location.search);
    signIn(token);
  };
  take();
  addEventListener("hashchange", take);
  addEventListener("storage", ({ key }) => {
    if (key === KEY) change({ token: readStored(KEY), refused: false });
  });
}
