import type { Connectors } from "../../ports/connector.js";

export interface ReviewOptions {
  readonly config?: string;
  readonly base: string;
}

export type Review = Readonly<Record<string, never>>;

export function compareConfigs(_connectors: Connectors, _options: ReviewOptions): Review {
  return {};
}
