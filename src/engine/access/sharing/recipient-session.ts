import { tmpdir } from "node:os";
import type { RecipientRecord } from "../../../../state/recipients.js";
import { FreshetError } from "../../../domain/errors.js";
import { quoted } from "../../../domain/phrases.js";
import type { TableShare } from "../../../ports/table-share.js";
import type { Context } from "../../context/context.js";
import {
  addressOf,
  type CatalogEntry,
  catalogOf,
  inSchema,
  isPublishing,
  isSameName,
  sharedName,
  type TableName,
} from "./catalog.js";
import { Denial } from "./denial.js";

const CONCURRENCY = 8;

/** One request's view of the catalog. Anything that its recipient may not read is reported as not found. */
export class RecipientSession {
  readonly context: Context;
  readonly recipient: RecipientRecord;

  constructor(context: Context, recipient: RecipientRecord) {
    this.context = context;
    this.recipient = recipient;
  }

  /**
   * Lists the recipient's share, or nothing if the config no longer has it. Throws a `Denial` if `share` names another.
   */
  shares(share?: string): string[] {
    const spec = this.context.config.shares.get(this.recipient.share);
    if (spec instanceof FreshetError) throw spec;
    const own = isPublishing(spec) ? [sharedName(this.recipient.share)] : [];
    if (share === undefined || isSameName(own[0], share)) return own;
    throw new Denial("notFound", `There is no share ${quoted(share)}.`);
  }

  tables(share: string, schema?: string): CatalogEntry[] {
    this.shares(share);
    const all = catalogOf(this.context, this.recipient.share);
    if (schema === undefined) return all;
    const found = inSchema(all, schema);
    if (found.length > 0) return found;
    throw new Denial("notFound", `There is no schema ${quoted(addressOf({ share, schema }))}.`);
  }

  table(name: TableName): CatalogEntry {
    this.shares(name.share);
    const alike = inSchema(catalogOf(this.context, this.recipient.share, name.table), name.schema);
    const found = alike.find(({ table }) => table === name.table) ?? alike[0];
    if (found) return found;
    throw new Denial("notFound", `There is no table ${quoted(addressOf(name))}.`);
  }

  /** Opens the recipient's share, once `table` has found a table in it. The caller closes it. */
  openShare(): Promise<TableShare> {
    const { config, signal } = this.context;
    const spec = config.shares.get(this.recipient.share);
    if (!isPublishing(spec)) throw new Error("Only a share that publishes has tables to find");
    return spec.open({ signal, concurrency: CONCURRENCY, scratch: tmpdir(), memoryLimit: config.memoryLimit });
  }
}
