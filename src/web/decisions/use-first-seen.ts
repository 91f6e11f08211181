import { useState } from "react";

/** The first fingerprint that a dialog had on show. The page behind it may since have followed an edit. */
export function useFirstSeen(fingerprint: string | null | undefined): string | undefined {
  const [first, setFirst] = useState(fingerprint);
  if (!first && fingerprint) setFirst(fingerprint);
  return first ?? undefined;
}
