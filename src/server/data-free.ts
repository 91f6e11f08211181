import { withMessage } from "../domain/advice.js";
import { ALERT_EVENTS } from "../domain/alert.js";
import type { Advice } from "../domain/next-step.js";
import { counted } from "../domain/phrases.js";
import type { EventName, Names } from "../domain/run.js";

// An answer about an entity that has `mask` or `exclude`, as a viewer or an operator gets it. A text passes only if this
// file lists its place in the answer, so a new field or event is withheld until it is listed.

const READERS = "An admin's token, or the `freshet` command, shows";
export const WITHHELD = `This is withheld, since it may quote masked or excluded data. ${READERS} it.`;
const SHORTENED = `${READERS} the full message, which may quote masked or excluded data.`;

const words = (text: string): ReadonlySet<string> => new Set(text.trim().split(/\s+/));

/** Fields that hold a name, an id, a code, a time, a slice, a command, or what a user typed. */
const PLAIN_FIELDS = words(`
  action actor at author backfill backfillId by causes changed checksum cleared code columns command commit createdAt
  cron current database deletedAt description drift droppedSlots dueBy entity event explanation fate file files
  fingerprint finishedAt from gaps givenBy grain id key kind label lastDataAt lastSuccessAt level mode modified name
  next nextRun note of onExpired order place readers reconciledAt remaining reprocess restored revision role run share
  since slice slices slot source standing startAt startedAt state status stopped timezone to topic transfer transfers
  trigger unit unmasked until use windowStart worker`);

/** Fields whose whole value comes from the config or a request, is made of counts, or is what alerts carry. */
const PLAIN_TREES = words(`
  config definition dismissed entitlement forecast freshness overrides problems reasons restores steps summary withdrawn`);

/** Fields whose `message` is made of names and counts, or is what alerts carry, unless it has an `alertText`. */
const PLAIN_MESSAGES = words(`
  backfillBlockers blockers consent exposed leftovers nextRun undecided undos unusedSlots withdrawal`);

/** Events whose message is made of names, counts and users' notes. */
const PLAIN_EVENTS: readonly (EventName | (typeof ALERT_EVENTS)[number])[] = [
  ...ALERT_EVENTS,
  "access.granted",
  "access.revoked",
  "backfill.cancelled",
  "backfill.deleted",
  "backfill.flagged",
  "backfill.paused",
  "backfill.resumed",
  "backfill.retried",
  "backfill.scheduled",
  "backfill.unflagged",
  "config.edited",
  "drift.found",
  "entity.reinstated",
  "entity.renamed",
  "entity.retired",
  "gap.dismissed",
  "previous.dropped",
  "recommendation.dismissed",
  "rollback.published",
  "schedule.paused",
  "schedule.resumed",
  "schema.changed",
  "share.adopted",
  "share.pruned",
  "share.purged",
  "share.withdrawn",
  "undo.cleared",
  "undo.published",
];

/** What a part of an answer is about. A name that is absent stands for any. */
export type Subject = Partial<Names>;

type Fields = Readonly<Record<string, unknown>>;

/** An answer that has, wherever it is about a guarded entity, only text that is known to quote no data. */
export function withoutData(answer: unknown, about: Subject, isGuarded: (subject: Subject) => boolean): unknown {
  const visit = (value: unknown, field: string, outer: Subject): unknown => {
    if (PLAIN_TREES.has(field)) return value;
    if (typeof value === "string") return isPlain(field, outer) ? value : WITHHELD;
    if (Array.isArray(value)) {
      const isWithheld = value.length > 0 && value.every((item) => typeof item === "string") && !isPlain(field, outer);
      return isWithheld ? [withheldList(value.length)] : value.map((item) => visit(item, field, outer));
    }
    if (typeof value !== "object" || value === null) return value;

    const fields = value as Fields;
    const subject = subjectOf(fields, field, outer);
    if (!isGuarded(subject)) return mapFields(fields, (inner, name) => visit(inner, name, subject));
    const { message } = fields;
    const told = typeof message === "string" ? dataFreeMessage(message, fields, field) : message;
    return mapFields(fields, (inner, name) => {
      if (name === "message" && typeof message === "string") return told;
      if (name === "alertText" || name === "advice") return undefined;
      // A `text` is its message in other words.
      if (name === "text" && typeof message === "string" && told !== message) {
        const steps = fields.steps as Advice["steps"];
        return withMessage({ message, steps }, String(told)).text;
      }
      if (name === "text" && typeof message === "string") return inner;
      // A leftover's `cause` is a code. That of a log line may be an error's message.
      return name === "cause" && field === "leftovers" ? inner : visit(inner, name, subject);
    });
  };
  const isPlain = (field: string, subject: Subject): boolean => PLAIN_FIELDS.has(field) || !isGuarded(subject);
  return visit(answer, "", about);
}

/** A message's `alertText`, with a word on who can read the rest. */
export function shortened(message: string, alertText: string): string {
  if (alertText === "") return WITHHELD;
  return alertText === message ? message : `${alertText} ${SHORTENED}`;
}

function dataFreeMessage(message: string, { alertText, event }: Fields, field: string): string {
  if (typeof alertText === "string") return shortened(message, alertText);
  const isPlain = field === "events" ? PLAIN_EVENTS.some((one) => one === event) : PLAIN_MESSAGES.has(field);
  return isPlain ? message : WITHHELD;
}

function withheldList(count: number): string {
  const [verb, them] = count === 1 ? ["is", "it"] : ["are", "them"];
  return `${counted(count, "message")} ${verb} withheld, in case of masked or excluded data. ${READERS} ${them}.`;
}

/** Most records have `transfer` and `entity`. In a status or an activity, each of the two has only a `name`. */
function subjectOf({ transfer, entity, name, entities }: Fields, field: string, outer: Subject): Subject {
  const text = (value: unknown): string | undefined => (typeof value === "string" ? value : undefined);
  if (field === "details" || field === "fields") return outer;
  return {
    transfer: outer.transfer ?? text(transfer) ?? (Array.isArray(entities) ? text(name) : undefined),
    entity: outer.entity ?? text(entity) ?? (field === "entities" ? text(name) : undefined),
  };
}

function mapFields(fields: Fields, map: (value: unknown, name: string) => unknown): Fields {
  return Object.fromEntries(Object.entries(fields).map(([name, value]) => [name, map(value, name)]));
}
