import { POLICY_NOTES, reasonText } from "../../config/review/backfill-wording.js";
import { groupBy } from "../../domain/grouping.js";
import { stepFor } from "../../domain/next-step.js";
import { counted } from "../../domain/phrases.js";
import { type Names, namesKey } from "../../domain/run.js";
import { commandOf } from "../../domain/step-wording.js";
import type { Review } from "../../index.js";
import type { Markup } from "./markup.js";

/** Something to say, of one entity or of the config. Entries that say the same are shown as one. */
type Entry = Partial<Names> & { readonly message: string; readonly prune?: boolean; readonly withdrawn?: true };

export function reviewView(review: Review, markup: Markup): string[] {
  const { backfills, access, entities, unknown, warnings } = review;
  const going = (direction: string): Entry[] => access.filter((change) => change.direction === direction);
  const accessOf = groupBy(access, namesKey);
  const reasonsOf = (one: Review["backfills"][number]): Entry[] =>
    one.reasons.map((reason) => ({ ...one, message: reasonText(reason, accessOf.get(namesKey(one)) ?? []) }));
  const sections: readonly (readonly [string, readonly Entry[]])[] = [
    ["Access widened", going("widened")],
    ["Access narrowed", going("narrowed")],
    [
      "Backfills recommended",
      [
        ...backfills.flatMap(reasonsOf),
        ...backfills.flatMap((one) => POLICY_NOTES[one.onChange].map((message) => ({ ...one, message }))),
      ],
    ],
    ["Added, removed, disabled or renamed", entities],
    ["Unknown", unknown.map((message) => ({ message }))],
    ["Warnings", warnings],
  ];
  const lines = sections
    .filter(([, entries]) => entries.length > 0)
    .flatMap(([title, entries]) => [
      "",
      ...markup.heading(title + extentOf(entries)),
      ...grouped(entries, ({ message, prune }) => [message, prune]).flatMap((group) => groupLines(group, markup)),
    ]);
  const quiet = "The edit recommends no backfill, and changes no access.";
  return review.attention ? lines.slice(1) : [quiet, ...lines];
}

function extentOf(entries: readonly Entry[]): string {
  const { length } = grouped(entries.filter(isOfEntity), ({ transfer, entity }) => [transfer, entity]);
  return length === 0 ? "" : ` (${counted(length, "entity", "entities")})`;
}

function groupLines(group: readonly [Entry, ...Entry[]], markup: Markup): string[] {
  const [{ message, prune, withdrawn }] = group;
  const names = group.filter(isOfEntity);
  return markup.item(markup.sentence(message), [
    ...whoLines(names, markup),
    ...(withdrawn ? ["The next run withdraws what is excluded."] : prune ? [pruneLine(names, markup)] : []),
  ]);
}

/** One line for the transfers that have the same entities in it. */
function whoLines(names: readonly Names[], { name }: Markup): string[] {
  const transfers = grouped(names, ({ transfer }) => transfer).map((own) => ({
    transfer: name(own[0].transfer),
    entities: own.map(({ entity }) => name(entity)).join(", "),
  }));
  return grouped(transfers, ({ entities }) => entities).map((alike) => {
    const count = alike.length > 1 ? `${alike.length} transfers: ` : "";
    return `${alike[0].entities} of ${count}${alike.map(({ transfer }) => transfer).join(", ")}`;
  });
}

function pruneLine(names: readonly Names[], markup: Markup): string {
  const [first] = names;
  const example = first ? markup.command(commandOf(stepFor(first, { action: "prune" }))) : "";
  return `What is excluded stays readable until ${names.length > 1 ? "each is pruned, as with " : ""}${example}.`;
}

function isOfEntity(entry: Entry): entry is Entry & Names {
  return entry.transfer !== undefined && entry.entity !== undefined;
}

function grouped<Item>(items: readonly Item[], keyOf: (item: Item) => unknown): [Item, ...Item[]][] {
  const groups = new Map<string, [Item, ...Item[]]>();
  for (const item of items) {
    const key = JSON.stringify(keyOf(item));
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return [...groups.values()];
}
