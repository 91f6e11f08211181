import { advice, shell, withMessage } from "../domain/advice.js";
import { quoted } from "../domain/phrases.js";
import {
  type Activity,
  type ArchiveSize,
  type BackfillDetail,
  type DatasetListing,
  type Freshet,
  FreshetError,
  ROLES,
  type Role,
  type TokenRecord,
} from "../index.js";
import type { Backend } from "./backend.js";
import { type Subject, shortened, withoutData } from "./data-free.js";
import { HttpError } from "./http-error.js";
import { bearerIn } from "./input.js";
import { withUpstreamMasked } from "./upstream-mask.js";

/** A role, or an admin whose token is not limited: an edit can point a transfer at any source or share. */
export type RequiredRole = Role | "unlimited admin";

/** What a limited token is told of a broken config. */
export const BROKEN_CONFIG =
  "The config file has a problem, so its last good version runs on. An admin can see what it is.";

/** The holder of a token, and all that decides what they may see and do. What they can't see doesn't exist for them. */
export class Caller {
  readonly token: TokenRecord;
  /** It records each action under the token's name. It knows nothing of the token's limits. */
  readonly engine: Freshet;
  readonly #service: Backend["service"];

  /** Refuses unless `authorization` has a token that stands at this moment. */
  constructor({ tokens, service }: Backend, authorization: string | undefined) {
    const secret = bearerIn(authorization);
    if (secret === undefined) throw new HttpError("unauthorized", "Send a token, as `Authorization: Bearer <token>`.");
    const token = tokens.find(secret);
    if (!token)
      throw new HttpError("unauthorized", advice`The token is unknown or revoked. ${shell("token add")} makes one.`);
    this.token = token;
    this.#service = service;
    this.engine = service.engine(token.name);
  }

  get isLimited(): boolean {
    return this.token.transfers !== null;
  }

  require(access: RequiredRole): void {
    const role = access === "unlimited admin" ? "admin" : access;
    if (ROLES.indexOf(this.token.role) < ROLES.indexOf(role))
      throw new HttpError("forbidden", `This takes the role ${role}, and the token's is ${this.token.role}.`);
    if (access === "unlimited admin" && this.isLimited)
      throw new HttpError("forbidden", "This takes an admin's token that is not limited to some transfers.");
  }

  /** In the config's order. It may be empty, which as a scope would mean all of them. */
  transfers(): string[] {
    return [...new Set(this.engine.entities().map(({ transfer }) => transfer))].filter((name) => this.#sees(name));
  }

  requireTransfer(name: string): void {
    if (!this.transfers().includes(name)) throw new HttpError("notFound", `There is no transfer ${quoted(name)}.`);
  }

  async requireKnownTransfer(name: string): Promise<void> {
    const isKnown = (await this.engine.knownEntities()).some(({ transfer }) => transfer === name);
    if (!isKnown || !this.#sees(name)) throw new HttpError("notFound", `There is no transfer ${quoted(name)}.`);
  }

  /** A limited token has only the datasets that its own transfers use, each with only their entities. */
  datasets(): DatasetListing[] {
    return this.engine
      .datasets()
      .map((one) => ({ ...one, entities: one.entities.filter(({ transfer }) => this.#sees(transfer)) }))
      .filter(({ entities }) => !this.isLimited || entities.length > 0);
  }

  requireDataset(name: string): DatasetListing {
    const dataset = this.datasets().find((one) => one.name === name);
    if (!dataset) throw new HttpError("notFound", `There is no dataset ${quoted(name)}.`);
    return dataset;
  }

  async findBackfill(id: string): Promise<BackfillDetail | undefined> {
    try {
      const { backfill } = await this.engine.showBackfill(id);
      return this.#sees(backfill.transfer) ? backfill : undefined;
    } catch (error) {
      if (error instanceof FreshetError && error.code === "usage") return undefined;
      throw error;
    }
  }

  async requireBackfill(id: string): Promise<void> {
    if (!(await this.findBackfill(id))) throw new HttpError("notFound", `There is no backfill ${quoted(id)}.`);
  }

  /** A config's problems and the outbox span all transfers, so a limited token learns neither. */
  async activity(): Promise<Activity> {
    if (!this.isLimited) return this.engine.activity({});
    const { config, transfers, leftovers } = await this.engine.activity({ transfers: this.transfers() });
    return {
      config: { error: config.error && { message: BROKEN_CONFIG, problems: [] } },
      transfers: transfers.filter(({ name }) => this.#sees(name)),
      leftovers: leftovers.filter(({ transfer }) => this.#sees(transfer)),
      unusedSlots: [],
      alerts: { waiting: 0, failing: 0 },
    };
  }

  /** The archive has the rows of all transfers, so a limited token isn't told its size. */
  archiveSize(): ArchiveSize | null {
    return this.isLimited ? null : this.#service.archiveSize(this.token.name);
  }

  /** An answer about the token's own transfers, without what it says of any other. Only an admin gets masked and excluded values. */
  masked(given: unknown, about: Subject): unknown {
    const answer = this.token.role === "admin" ? given : withoutData(given, about, this.#service.guardTest());
    if (!this.isLimited) return answer;
    const own = this.engine.entities().filter(({ transfer }) => this.#sees(transfer));
    return withUpstreamMasked(answer, new Set(own.map(({ transfer, entity }) => `${transfer}.${entity}`)));
  }

  /** As `masked`, for an error whose message would be the answer. */
  maskedError(error: unknown, about: Subject): unknown {
    const isTold = error instanceof FreshetError && (error.code === "usage" || error.code === "superseded");
    if (!isTold || this.token.role === "admin" || !this.#service.guardTest()(about)) return error;
    return new HttpError(error.code, withMessage(error, shortened(error.message, error.alertText)));
  }

  #sees(transfer: string): boolean {
    return this.token.transfers?.includes(transfer) ?? true;
  }
}
