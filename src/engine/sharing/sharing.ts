import { Semaphore } from "async-mutex";
import type { ConfigWatch } from "../../config/watch.js";
import { HOUR } from "../../domain/duration.js";
import { quoted } from "../../domain/phrases.js";
import type { Connectors } from "../../ports/connector.js";
import type { ByteRange, Content } from "../../ports/object-store.js";
import type { PublishedFile, PublishedTable } from "../../ports/published-table.js";
import { hashOf } from "../bearer.js";
import { failureOf, hasCode } from "../failure.js";
import { type EngineOptions, watchFor, withContext } from "../open-context.js";
import { addressOf, type Offering, type TableName } from "./catalog.js";
import { Denial } from "./denial.js";
import { type Asked, admit, type Served } from "./doorway.js";
import { type SignedTicket, TicketSigner } from "./tickets.js";
import type { Visit } from "./visit.js";

/** Reading a log's checkpoint takes a DuckDB. */
const LOGS_AT_ONCE = 4;
const AGAIN = "Query the table again.";

export interface SharingOptions extends EngineOptions {
  /** How long a file's URL works, in milliseconds. Default: an hour. */
  readonly urlLifetime?: number;
  /** Serve a bucket's files as a folder's are, and presign nothing. */
  readonly proxyFiles?: boolean;
}

export interface FileLink extends PublishedFile {
  readonly url: string;
  readonly expiresAt: number;
}

export interface SharedTable extends Omit<PublishedTable, "presign"> {
  readonly name: TableName;
  link(file: PublishedFile): Promise<FileLink>;
}

export interface SharedFile {
  readonly size: number;
  /** The caller consumes or destroys the body. */
  read(range?: ByteRange): Promise<Content>;
}

/** What the Delta Sharing routes call. Each request reads the config and the state afresh, so a revocation counts at once. */
export class Sharing {
  readonly #options: SharingOptions;
  readonly #watch: ConfigWatch;
  readonly #signer = new TicketSigner();
  readonly #logReaders = new Semaphore(LOGS_AT_ONCE);

  constructor(connectors: Connectors, options: SharingOptions = {}) {
    this.#options = options;
    this.#watch = watchFor(connectors, options);
  }

  /** Does `work` for the recipient who has the token, and logs it. Throws a `Denial` for anyone else. */
  attend<Result>(token: string, asked: Asked, work: (visit: Visit) => Promise<Served<Result>>): Promise<Result> {
    return withContext(this.#watch, this.#options, "reads", (context) => {
      const recipient = context.state.recipients.withHash(hashOf(token));
      if (!recipient) throw new Denial("unknown", "The token is unknown. Ask the provider for a profile.");
      return admit(context, recipient, asked, work);
    });
  }

  /** Gives `work` a table's latest version. No other is ever served. */
  withTable<Result>(visit: Visit, name: TableName, work: (table: SharedTable) => Promise<Result>): Promise<Result> {
    const offering = visit.table(name);
    return this.#logReaders.runExclusive(async () => {
      const share = await visit.openShare();
      try {
        const table = await share.published?.(offering.target);
        if (table) return await work({ ...table, name: offering, link: this.#linker(visit, offering, table) });
        const problem = `${quoted(addressOf(offering))} isn't served: it has gone, or another writer has changed it.`;
        visit.context.log.warn(`${problem} \`freshet status\` says what to do.`);
        throw new Denial("notFound", `The table ${quoted(addressOf(name))} isn't available. Tell the provider.`);
      } finally {
        await share.close();
      }
    });
  }

  /**
   * Gives `work` the file that one of Freshet's own URLs leads to. A later commit doesn't end the URL, so that a read
   * under way can finish. A revocation, a retirement or the file's removal does.
   */
  withFile<Result>(
    signed: SignedTicket,
    address: string | undefined,
    work: (file: SharedFile) => Promise<Result>,
  ): Promise<Result> {
    const ticket = this.#signer.verify(signed);
    return withContext(this.#watch, this.#options, "reads", (context) => {
      const recipient = ticket && context.state.recipients.withId(ticket.recipient);
      if (!recipient) throw new Denial("unknown", `The URL has been altered, or is from before a restart. ${AGAIN}`);
      return admit(context, recipient, { action: "file", subject: addressOf(ticket), address }, async (visit) => {
        if (Number(signed.expires) <= context.now()) throw new Denial("expired", `The URL has expired. ${AGAIN}`);
        const { target } = visit.table(ticket);
        const result = await work({ size: ticket.size, read: (range) => readFile(visit, target, ticket, range) });
        // A reader fetches a file in many ranges.
        return { result, version: ticket.version, files: 1, bytes: ticket.size, once: hashOf(signed.signature) };
      });
    });
  }

  #linker({ context, recipient }: Visit, offering: Offering, published: PublishedTable): SharedTable["link"] {
    const { urlLifetime = HOUR, proxyFiles = false } = this.#options;
    const now = context.now();
    const expiresAt = Math.min(now + urlLifetime, recipient.expiresAt ? Date.parse(recipient.expiresAt) : Infinity);
    const { share, schema, table } = offering;
    const ownUrl = ({ key, size }: PublishedFile): string => {
      const content = { recipient: recipient.id, share, schema, table, version: published.version, key, size };
      const { ticket, ...proof } = this.#signer.sign(content, expiresAt);
      return `${recipient.endpoint}/files/${ticket}?${new URLSearchParams(proof)}`;
    };
    const presign = proxyFiles ? undefined : published.presign;
    return async (file) => {
      if (!presign) return { ...file, url: ownUrl(file), expiresAt };
      const { url, endsBy = expiresAt } = await presign(file.key, Math.max(1, expiresAt - now));
      return { ...file, url, expiresAt: Math.min(expiresAt, endsBy) };
    };
  }
}

/** The share stays open for as long as the body does. */
async function readFile(
  visit: Visit,
  target: string,
  { key, size }: Pick<PublishedFile, "key" | "size">,
  range: ByteRange | undefined,
): Promise<Content> {
  const share = await visit.openShare();
  const close = (): Promise<unknown> => share.close().catch((error) => failureOf(visit.context, error, target));
  try {
    if (!share.readPublished) throw new Error("A share that publishes must have readPublished");
    const content = await share.readPublished(target, { key, size }, range);
    content.body.once("close", close);
    return content;
  } catch (error) {
    await close();
    throw hasCode(error, "fileChanged") ? new Denial("notFound", `The file has been removed. ${AGAIN}`) : error;
  }
}
