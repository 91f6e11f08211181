// A file share has no transaction, so its receipts come from its ledger. Each covers what differs from the *receipted*
// files, which are the ledger as it was at the receipt before. So whatever a kill cuts off, each file is counted once.

import { createHash } from "node:crypto";
import { isUnchanged, NO_CHANGES } from "../../domain/delivered.js";
import { type LedgerRecord, UNKNOWN_VERSION } from "../../domain/ledger.js";
import { type Balance, balanceAfter, checksumText, EMPTY_BALANCE, type Purpose } from "../../domain/receipt.js";
import type { Slice } from "../../domain/slices.js";
import type { Job } from "../entity/job.js";
import { recordNewData } from "./arrivals.js";
import { addReceipt } from "./receipts.js";

/** Call it before changing a file share. What the ledger has gained or lost until now was no delivery. */
export function beginFileReceipt(job: Job): void {
  const { state, id, place, purpose } = job;
  state.transaction(() => {
    const kind = state.receipts.balance(id, place, "files")?.checksum ? "outside" : "opening";
    if (!duePurpose(job)) countFiles(job, { kind }, false);
    state.entities.setNote(id, "receiptDue", JSON.stringify({ place, purpose }));
  });
}

/** Stores the receipt of a commit to a file share. Call it in the transaction that records the commit. */
export function recordFileReceipt(job: Job, purpose: Purpose): void {
  countFiles(job, purpose, true);
  endReceipt(job);
}

/** Stores a receipt for any files that have come or gone without a commit after them, as when a run fails or pauses. */
export function settleFileReceipt(job: Job): void {
  const purpose = duePurpose(job);
  if (!purpose) return;
  job.state.transaction(() => {
    countFiles(job, purpose, false);
    endReceipt(job);
  });
}

/** Records that delivered files have gone from the share, or been altered there. Writing them again then counts. */
export function noteDamagedFiles(job: Job, missing: readonly LedgerRecord[], altered: readonly LedgerRecord[]): void {
  const { state, id, place } = job;
  const receipted = state.receiptedFiles(id, place);
  const known = (records: readonly LedgerRecord[]): LedgerRecord[] =>
    records.flatMap(({ key }) => receipted.get(key) ?? []);
  state.transaction(() => {
    receipted.put(known(altered).map((record) => ({ ...record, version: UNKNOWN_VERSION })));
    const [gone, live] = [known(missing), job.generation("live")];
    if (gone.length === 0 || !live) return;
    const after = balanceAfter(fileBalance(job), balanceOf(gone), EMPTY_BALANCE);
    receipted.delete(gone.map(({ key }) => key));
    const slices = [...new Set(gone.flatMap((record) => job.slicing.ofFile(record) ?? []))].sort();
    const counts = { ...NO_CHANGES, removed: gone.length };
    addReceipt(job, live, { kind: "outside" }, "files", { counts, after, slices });
  });
}

function duePurpose({ state, id, place }: Job): Purpose | undefined {
  const due = JSON.parse(state.entities.note(id, "receiptDue") ?? "{}") as { place?: string; purpose?: Purpose };
  return due.place === place ? due.purpose : undefined;
}

/** A write that is still pending may yet turn out to have arrived, so a receipt stays due for it. */
function endReceipt(job: Job): void {
  const live = job.generation("live");
  if (!live || !job.state.ledger(live.id).hasPendingWrites())
    job.state.entities.setNote(job.id, "receiptDue", undefined);
}

function countFiles(job: Job, purpose: Purpose, isCommit: boolean): void {
  const live = job.generation("live");
  if (!live) return;
  const [ledger, receipted] = [job.state.ledger(live.id), job.state.receiptedFiles(job.id, job.place)];
  const counts = { ...NO_CHANGES };
  const slices = new Set<Slice | undefined>();
  let after = fileBalance(job);
  for (const page of receipted.goneFrom(ledger)) {
    after = balanceAfter(after, balanceOf(page), EMPTY_BALANCE);
    counts.removed += page.length;
    for (const record of page) slices.add(job.slicing.ofFile(record));
    receipted.delete(page.map(({ key }) => key));
  }
  for (const page of ledger.newTo(receipted)) {
    const replaced = page.flatMap(({ key }) => receipted.get(key) ?? []);
    after = balanceAfter(after, balanceOf(replaced), balanceOf(page));
    counts.added += page.length - replaced.length;
    counts.changed += replaced.length;
    for (const record of page) slices.add(job.slicing.ofFile(record));
    receipted.put(page);
  }
  if (!isCommit && isUnchanged(counts)) return;
  if (purpose.kind === "sync" && counts.added + counts.changed > 0) recordNewData(job, { at: job.now(), by: "sync" });
  const touched = [...slices].filter((slice) => slice !== undefined).sort();
  addReceipt(job, live, purpose, "files", { counts, after, slices: touched });
}

/** An opening balance has no checksum, so the first receipt after it adds up every file. */
function fileBalance({ state, id, place }: Job): Balance {
  const last = state.receipts.balance(id, place, "files") ?? EMPTY_BALANCE;
  if (last.checksum !== null) return last;
  let total = EMPTY_BALANCE;
  for (const page of state.receiptedFiles(id, place).all()) total = balanceAfter(total, EMPTY_BALANCE, balanceOf(page));
  return total;
}

/** The checksum of docs/receipts.md, which must never change. */
function balanceOf(files: readonly LedgerRecord[]): Balance {
  const hashOf = ({ key, size }: LedgerRecord): bigint =>
    createHash("sha256").update(`${size} ${key}`).digest().readBigUInt64BE();
  return { count: files.length, checksum: checksumText(files.reduce((sum, file) => sum + hashOf(file), 0n)) };
}
