import type { ConfigWatch } from "../../../config/watch.js";
import { advice, shell } from "../../../domain/advice.js";
import { HOUR, SECOND } from "../../../domain/duration.js";
import { quoted } from "../../../domain/phrases.js";
import type { Connectors } from "../../../ports/connector.js";
import type { ByteRange, Content } from "../../../ports/object-store.js";
import type { PublishedFile, PublishedTable } from "../../../ports/published-table.js";
import type { SharingCapability, TableShare } from "../../../ports/table-share.js";
import { shareConnection } from "../../connections/connection-watch.js";
import { Slots } from "../../connections/slots.js";
import { type EngineOptions, watchFor } from "../../context/engine-options.js";
import { failureOf, hasCode } from "../../context/failure.js";
import { withContext } from "../../context/open-context.js";
import { hashOf } from "../bearer.js";
import { authorize, type RequestDetails, type Served } from "./authorize.js";
import { addressOf, type CatalogEntry, type TableName } from "./catalog.js";
import { type ChangeRange, type ChangesRequest, changeRange, feedOpensAt, isAtOrAfter } from "./change-feed.js";
import { Denial } from "./denial.js";
import type { RecipientSession } from "./recipient-session.js";
import { type SignedTicket, TicketSigner } from "./tickets.js";
import {
  cannotRefresh,
  noHistory,
  pinVersion,
  readerKey,
  refreshTokenFor,
  type VersionRequest,
  versionInUse,
} from "./versions.js";

/** How many Delta logs are read at once. Reading a log's checkpoint takes a DuckDB instance. */
const LOGS_AT_ONCE = 4;
/** A presigned URL can't be revoked, so this is how long one may outlast a revocation. */
const PRESIGNED_LIFETIME = 50 * SECOND;
/** How long after its URLs have expired a reader may still renew them. */
const RENEWAL_GRACE = HOUR;
const AGAIN = "Query the table again.";

export interface SharingOptions extends EngineOptions {
  /** How long a file's URL works, in milliseconds. Default: an hour. */
  readonly urlLifetime?: number;
  /** Send a bucket's files as a folder's are sent, in place of redirecting to presigned URLs. */
  readonly proxyFiles?: boolean;
}

export interface SharedTable extends PublishedTable {
  readonly name: TableName;
  /** When the URLs of the table's files stop working. */
  readonly expiresAt: number;
  urlOf(file: PublishedFile): string;
  /** Lets the recipient ask for this version again, after later commits. */
  refreshToken(): string;
}

/** Some of a table's commits, with its latest version. */
export interface SharedChanges extends SharedTable, ChangeRange {}

export interface SharedFile {
  readonly size: number;
  /** The caller consumes or destroys the body. */
  read(range?: ByteRange): Promise<Content>;
  /** A short-lived URL for a GET from the store itself. Undefined where Freshet is to send the file. */
  presign(): Promise<string | undefined>;
}

/**
 * Serves tables and files to the Delta Sharing routes. Each request reads the config and the state afresh, so a
 * revocation takes effect at once.
 */
export class Sharing {
  readonly #options: SharingOptions;
  readonly #watch: ConfigWatch;
  readonly #signer = new TicketSigner();
  readonly #logReaders = new Slots(LOGS_AT_ONCE);

  constructor(connectors: Connectors, options: SharingOptions = {}) {
    this.#options = options;
    this.#watch = watchFor(connectors, options);
  }

  /** Does `work` for the recipient who has the token, and logs it. Throws a `Denial` for anyone else. */
  attend<Result>(
    token: string,
    details: RequestDetails,
    work: (session: RecipientSession) => Promise<Served<Result>>,
  ): Promise<Result> {
    return withContext(this.#watch, this.#options, "reads", (context) => {
      const recipient = context.state.recipients.withHash(hashOf(token));
      if (!recipient) throw new Denial("unknown", "The token is unknown. Ask the provider for a profile.");
      return authorize(context, recipient, details, work);
    });
  }

  /** A table's latest version, or an earlier one that the recipient was given and is still reading. */
  async table(session: RecipientSession, name: TableName, request: VersionRequest = {}): Promise<SharedTable> {
    const entry = session.table(name);
    const reader = readerKey(session, entry);
    const inUse = versionInUse(session, this.#signer, reader, request);
    const table = await this.#readLog(session, (sharing) => sharing.table(entry.target, inUse?.version));
    if (inUse && table?.id !== inUse.tableId) throw request.refreshToken ? cannotRefresh() : noHistory();
    if (!table) throw notServed(session, entry, name);
    if ((request.version ?? table.version) !== table.version) throw noHistory();
    return this.#toSharedTable(session, entry, table, request);
  }

  /** A table's change data feed, over a range of commits. */
  async changes(session: RecipientSession, name: TableName, request: ChangesRequest): Promise<SharedChanges> {
    const entry = session.table(name);
    const found = await this.#readLog(session, (sharing) =>
      sharing.changes(entry.target, (commit) => isAtOrAfter(commit, request.start)),
    );
    if (!found) throw notServed(session, entry, name);
    // The state is read after the log, so it knows of any removal whose commit the log had.
    const range = changeRange(found, request, feedOpensAt(session, entry));
    return { ...this.#toSharedTable(session, entry, found.latest, {}), ...range };
  }

  /**
   * Calls `work` with the file that a signed URL names. The URL survives later commits, so that a read under way can
   * finish. It stops working on a revocation, a retirement or the file's removal.
   */
  withFile<Result>(
    signed: SignedTicket,
    address: string | undefined,
    work: (file: SharedFile) => Promise<Result>,
  ): Promise<Result> {
    return withContext(this.#watch, this.#options, "reads", (context) => {
      const ticket = this.#signer.verify(context.state, "file", signed);
      const recipient = ticket && context.state.recipients.withId(ticket.recipient);
      if (!recipient) throw new Denial("unknown", `The URL has been altered, or isn't this server's. ${AGAIN}`);
      return authorize(context, recipient, { action: "file", subject: addressOf(ticket), address }, async (session) => {
        const left = Number(signed.expires) - context.now();
        if (left <= 0) throw new Denial("expired", `The URL has expired. ${AGAIN}`);
        const { target } = session.table(ticket);
        const lifetime = Math.min(left, PRESIGNED_LIFETIME);
        const result = await work({
          size: ticket.size,
          read: (range) => readFile(session, target, ticket, range),
          presign: async () =>
            this.#options.proxyFiles
              ? undefined
              : withShare(session, async (share) => share.sharing?.presign(target, ticket.key, lifetime)),
        });
        // A reader fetches a file in many ranges, so `once` logs them as one request.
        return { result, version: ticket.version, files: 1, bytes: ticket.size, once: hashOf(signed.signature) };
      });
    });
  }

  #readLog<Result>(
    session: RecipientSession,
    read: (sharing: SharingCapability) => Promise<Result | undefined>,
  ): Promise<Result | undefined> {
    const connection = shareConnection(session.recipient.share);
    return this.#logReaders.run({ connections: [connection] }, (watch) =>
      withShare(session, ({ sharing }) => watch.call(connection, async () => sharing && read(sharing))),
    );
  }

  #toSharedTable(
    session: RecipientSession,
    entry: CatalogEntry,
    published: PublishedTable,
    request: VersionRequest,
  ): SharedTable {
    const { context, recipient } = session;
    const { urlLifetime = HOUR } = this.#options;
    const { version } = published;
    const tokenEnds = recipient.expiresAt ? Date.parse(recipient.expiresAt) : Infinity;
    const expiresAt = Math.min(context.now() + urlLifetime, tokenEnds);
    const renewal = { reader: readerKey(session, entry), tableId: published.id, version };
    const until = expiresAt + RENEWAL_GRACE;
    this.#signer.register(context.state);
    if (request.version !== undefined) pinVersion(session, { ...renewal, until });
    const { share, schema, table } = entry;
    return {
      ...published,
      name: entry,
      expiresAt,
      urlOf: ({ key, size }) => {
        const content = { recipient: recipient.id, share, schema, table, version, key, size };
        const { ticket, ...proof } = this.#signer.sign("file", content, expiresAt);
        return `${recipient.endpoint}/files/${ticket}?${new URLSearchParams(proof)}`;
      },
      refreshToken: () => refreshTokenFor(this.#signer, renewal, until),
    };
  }
}

function notServed({ context }: RecipientSession, entry: CatalogEntry, name: TableName): Denial {
  const problem = `${quoted(addressOf(entry))} isn't served: it has gone, or another writer has changed it.`;
  context.log.warn(advice`${problem} ${shell("status")} says what to do.`.message);
  return new Denial("notFound", `The table ${quoted(addressOf(name))} isn't available. Tell the provider.`);
}

async function withShare<Result>(
  session: RecipientSession,
  work: (share: TableShare) => Promise<Result>,
): Promise<Result> {
  const share = await session.openShare();
  return work(share).finally(() => share.close());
}

/** Reads a published file. The share stays open until the body closes. */
async function readFile(
  session: RecipientSession,
  target: string,
  { key, size }: Pick<PublishedFile, "key" | "size">,
  range: ByteRange | undefined,
): Promise<Content> {
  const share = await session.openShare();
  const close = (): Promise<unknown> => share.close().catch((error) => failureOf(session.context, error, target));
  try {
    if (!share.sharing) throw new Error("A share that publishes must have `sharing`");
    const content = await share.sharing.read(target, { key, size }, range);
    content.body.once("close", close);
    return content;
  } catch (error) {
    await close();
    throw hasCode(error, "fileChanged") ? new Denial("notFound", `The file has been removed. ${AGAIN}`) : error;
  }
}
