import type { ReactNode } from "react";
import type { ForecastLine } from "../../index.js";
import { Facts } from "../ui/facts.js";
import { capitalised } from "../wording/messages.js";

/** The engine's account of a plan, word for word. */
export function ForecastList({ lines }: { lines: readonly ForecastLine[] }): ReactNode {
  return <Facts facts={Object.fromEntries(lines.map(({ label, text }) => [label, capitalised(text)]))} />;
}
