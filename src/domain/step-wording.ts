import type { NextStep, StepConsent } from "./next-step.js";

/** Options that are written as flags, in the order in which a command has them. */
const FLAGS = [
  ...["from", "to", "at", "reprocess", "run", "clear", "gap", "repair", "leftovers", "purge", "forget"],
  ...["acceptLoss", "keepExpired", "allowShrink", "adopt", "ignoreOverlap", "ignoreSchedule", "fingerprint"],
];

/** The flag for a field of a request: `--max-active` for `maxActive`. */
export function flagOf(field: string): string {
  return `--${field.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
}

/** A step as a command that can be pasted into a shell, whatever the names in it. An amendment is only its flags. */
export function commandOf(step: NextStep): string {
  if (step.action === "shell") return `freshet ${step.words}`;
  if (step.action === "rebuild") return "freshet backfill --full";
  const options = new Map<string, unknown>(Object.entries(step));
  const flags = FLAGS.flatMap((field) => {
    const value = options.get(field);
    return typeof value === "string" ? [flagOf(field), value] : value === true ? [flagOf(field)] : [];
  });
  if ("backfillId" in step) return ["freshet backfills", step.action, step.backfillId, ...flags].join(" ");
  if (step.action === "amend")
    return [...flags, ...Object.entries(step.set ?? {}).map(([key, value]) => `--set ${key}=${value}`)].join(" ");

  const line = (verb: string, ...words: string[]): string =>
    ["freshet", verb, shellWord(step.transfer), "--entity", shellWord(step.entity), ...words].join(" ");
  switch (step.action) {
    case "backfill":
      if (step.mode !== "range") return line("backfill", `--${step.mode}`, ...flags);
      return line("backfill", ...(step.from ? [] : ["--from DAY --to DAY"]), ...flags);
    case "dismiss":
      return line("dismiss", ...flags, "--note TEXT");
    case "undo":
      return line("undo", ...(step.run ? [] : ["--file KEY"]), ...flags);
    case "unflag":
      return line("backfill", "--clear");
    case "reinstate":
      return line("retire", "--undo");
    case "edit":
      return "freshet validate";
    default:
      return line(step.action, ...flags);
  }
}

export function shellWord(text: string): string {
  return /^[\w./@:-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

/** A step as a noun, to stand in a sentence where its command would. */
export function nounOf(step: NextStep): string {
  switch (step.action) {
    case "run":
      return `a sync${consentClause(step)}`;
    case "rollback":
    case "prune":
      return `a ${step.action}${consentClause(step)}`;
    case "backfill": {
      const nouns = { full: "a full backfill", "next-run": "a backfill on the next run", range: "a range backfill" };
      return `${nouns[step.mode]}${consentClause(step)}`;
    }
    case "verify":
      return step.repair ? "a repair" : "a verification";
    case "retire":
      return step.purge ? "a purge" : "a retirement";
    case "shell":
      return `\`${commandOf(step)}\``;
    default:
      return NOUNS[step.action];
  }
}

const NOUNS = {
  rebuild: "a full backfill",
  dismiss: "a dismissal",
  undo: "an undo",
  unflag: "clearing the flag",
  reinstate: "a reinstatement",
  status: "the entity's status",
  history: "the entity's history",
  edit: "an edit of the config",
  resume: "the rest of the backfill",
  cancel: "a cancellation",
  retry: "the backfill again",
  show: "the backfill's details",
  amend: "other options",
} as const;

function consentClause({ acceptLoss, keepExpired, allowShrink, adopt }: StepConsent): string {
  const effects = [
    keepExpired && "keeps expired data",
    acceptLoss && "drops expired data",
    allowShrink && "may shrink the share",
    adopt && "adopts what the share has",
  ].filter(Boolean);
  return effects.length > 0 ? ` that ${effects.join(" and ")}` : "";
}
