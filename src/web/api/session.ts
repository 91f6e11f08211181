import { forgetDrafts } from "../editor/stored-draft.js";
import { createStore, useStore } from "./store.js";
import { readStored, writeStored } from "./stored.js";

export interface BrowserSession {
  readonly token: string | null;
  /** The service refused the last token. */
  readonly refused: boolean;
}

const KEY = "freshet.token";
const FITS_HEADER = /^[!-~]+$/;
const session = createStore<BrowserSession>({ token: readStored(KEY), refused: false });

function change(next: BrowserSession): void {
  const token = currentToken();
  if (token !== null && next.token !== token && !next.refused) forgetDrafts();
  writeStored(KEY, next.token);
  session.set(next);
}

export function watchSession(listener: () => void): () => void {
  return session.watch(listener);
}

export function currentToken(): string | null {
  return session.get().token;
}

export function useSession(): BrowserSession {
  return useStore(session);
}

/** Takes a token, or a whole sign-in link. */
export function signIn(text: string): void {
  const token = text.trim().replace(/^.*#token=/, "");
  change(FITS_HEADER.test(token) ? { token, refused: false } : { token: null, refused: true });
}

export function signOut({ refused }: Pick<BrowserSession, "refused">): void {
  change({ token: null, refused });
}

/**
 * Signs in by `#token=`, and takes it out of the address bar. A link replaces a session only if `accepts` its token.
 * Signing in or out in another tab holds here too.
 */
export function watchSignInLinks(accepts: (token: string) => Promise<boolean>, onRefused: () => void): void {
  const take = async (): Promise<void> => {
    const token = new URLSearchParams(location.hash.slice(1)).get("token");
    if (token === null) return;
    history.replaceState(null, "", location.pathname + location.search);
    if (currentToken() === null || (FITS_HEADER.test(token) && (await accepts(token)))) signIn(token);
    else onRefused();
  };
  void take();
  addEventListener("hashchange", take);
  addEventListener("storage", ({ key }) => {
    if (key === KEY) change({ token: readStored(KEY), refused: false });
  });
}
