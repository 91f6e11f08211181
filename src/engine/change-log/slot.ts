import { randomBytes } from "node:crypto";
import type { LogSlot } from "../../../state/log-slots.js";
import type { State } from "../../../state/state.js";
import { quoted } from "../../domain/phrases.js";
import { type ChangeLog, type ServerSlot, SLOT_PREFIX } from "../../ports/change-log.js";
import type { LogPlace } from "../../ports/connector.js";
import type { SlotClaim } from "./slot-claim.js";

/** A log whose slot has been claimed. */
export interface ClaimedLog {
  readonly state: State;
  readonly log: ChangeLog;
  readonly place: LogPlace;
  readonly claim: SlotClaim;
}

const REPAIR = "so each of its tables is compared in full once.";

/**
 * Whether a slot is where this state left it. If it is ahead, the state was restored or has a copy. If it is behind, the
 * server has crashed or was restored, and may have lost changes that were delivered.
 */
export function isUnbroken({ progress }: LogSlot, position: bigint | undefined): boolean {
  return !!progress && position !== undefined && position >= progress.advanced && position <= progress.archived;
}

/** Asks the server about a slot, and records how much it retains. */
export async function measureSlot(state: State, log: ChangeLog, slot: LogSlot): Promise<ServerSlot | undefined> {
  const onServer = (await log.slots()).find(({ name }) => name === slot.name);
  const isLost = slot.progress !== undefined && onServer?.position === undefined;
  const retainedBytes = onServer?.retainedBytes ?? 0;
  if (isLost !== slot.isLost || retainedBytes !== slot.retainedBytes)
    state.logSlots.setMeasure(slot.name, { retainedBytes, isLost });
  return onServer;
}

/** Makes sure that the log has an unbroken slot, and gives its name. A break ends all of the slot's feeds. */
export async function openSlot(claimed: ClaimedLog, warn: (warning: string) => void): Promise<string> {
  const { state, log, place, claim } = claimed;
  const known = state.logSlots.find(place);
  const onServer = known && (await measureSlot(state, log, known));
  if (known && onServer?.position !== undefined) {
    if (!isUnbroken(known, onServer.position)) restartAt(claimed, known, onServer.position, warn);
    return known.name;
  }

  const name = known?.name ?? `${SLOT_PREFIX}${randomBytes(8).toString("hex")}`;
  if (known?.progress) warn(`The replication slot ${quoted(name)} was lost. A new one takes its place, ${REPAIR}`);
  claim.record(() => (known ? reset(state, name, undefined) : state.logSlots.add({ name, ...place })));
  if (onServer) await log.dropSlot(name);
  const position = await log.createSlot(name);
  claim.record(() => reset(state, name, position));
  return name;
}

/** Goes on from where a slot is, although the log before that isn't accounted for. */
export function restartAt(
  { state, claim }: ClaimedLog,
  { name, progress }: LogSlot,
  position: bigint,
  warn: (warning: string) => void,
): void {
  claim.record(() => reset(state, name, position));
  if (!progress) return;
  const cause =
    position > progress.archived
      ? "is ahead of the state, which was restored or has a copy that runs too"
      : "has gone back, as after a crash of the server";
  warn(`The replication slot ${quoted(name)} ${cause}, ${REPAIR}`);
}

function reset(state: State, name: string, position: bigint | undefined): void {
  for (const { id } of state.logFeeds.of(name)) state.logFeeds.delete(id);
  state.logSlots.setProgress(name, position === undefined ? undefined : { advanced: position, archived: position });
  if (position !== undefined) state.logSlots.setMeasure(name, { retainedBytes: 0, isLost: false });
}
