// A draft is kept in the tab's sessionStorage, so it outlasts a reload, and two tabs don't overwrite each other's.

const PREFIX = "freshet.draft.";

/** The draft that was stored under this token, if any. One that another token stored is removed. */
export function readDraft<Draft extends object>(key: string, token: string): Draft | null {
  try {
    const { owner, draft } = JSON.parse(sessionStorage.getItem(PREFIX + key) ?? "{}");
    if (owner === ownerOf(token) && draft instanceof Object) return draft as Draft;
    sessionStorage.removeItem(PREFIX + key);
  } catch {
    // The browser forbids storage, or the entry isn't a draft.
  }
  return null;
}

/** Where the browser has no room for a draft, none stays stored, so a reload can't bring back an older one. */
export function writeDraft(key: string, token: string, draft: object | null): void {
  try {
    sessionStorage.removeItem(PREFIX + key);
    if (draft) sessionStorage.setItem(PREFIX + key, JSON.stringify({ draft, owner: ownerOf(token) }));
  } catch {
    // The draft then lasts until the page is reloaded.
  }
}

export function forgetDrafts(): void {
  try {
    for (const key of Object.keys(sessionStorage)) if (key.startsWith(PREFIX)) sessionStorage.removeItem(key);
  } catch {
    // Nothing can have been stored.
  }
}

/** A 32-bit FNV-1a hash, which tells tokens apart without keeping one. Web Crypto is absent under plain HTTP. */
function ownerOf(token: string): number {
  return [...token].reduce((hash, letter) => Math.imul(hash ^ letter.charCodeAt(0), 0x01000193), 0x811c9dc5);
}
