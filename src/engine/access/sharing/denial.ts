import type { AccessRequest } from "../../../domain/recipient.js";

/**
 * A refusal to show to a recipient. No other error's message reaches recipients, since it may name the provider's
 * stores.
 */
export class Denial extends Error {
  readonly reason: Exclude<AccessRequest["outcome"], "served" | "failed"> | "unknown";

  constructor(reason: Denial["reason"], message: string) {
    super(message);
    this.reason = reason;
  }
}
