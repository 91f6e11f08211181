import type { IconName } from "../ui/icon.js";
import type { ShownSlice } from "./rows.js";

export const CONDITIONS: Readonly<Record<ShownSlice["standing"], { label: string; icon: IconName; meaning: string }>> =
  {
    present: { label: "Present", icon: "check", meaning: "The share has it." },
    gap: { label: "Gap", icon: "ring", meaning: "The share has nothing of it." },
    dismissedGap: {
      label: "Dismissed gap",
      icon: "dash",
      meaning: "The share has nothing of it, and that is accepted.",
    },
    expired: {
      label: "Expired",
      icon: "hourglass",
      meaning: "The share has it, and the source no longer has all of it.",
    },
    wouldBeLost: {
      label: "Would be lost",
      icon: "warning",
      meaning: "The backfill would drop data of it that has expired, been deleted from the source, or is now excluded.",
    },
    drifted: { label: "Drifted", icon: "unequal", meaning: "The share doesn't match the source." },
    scheduled: { label: "Scheduled", icon: "clock", meaning: "A backfill of it is scheduled." },
    paused: { label: "Paused", icon: "pause", meaning: "A backfill of it is paused." },
    running: { label: "Running", icon: "rebuild", meaning: "A running backfill has yet to publish it." },
    failed: { label: "Failed", icon: "cross", meaning: "Its latest backfill failed, and it has its old data, if any." },
    undelivered: { label: "Not delivered", icon: "dot", meaning: "The share has nothing of it yet." },
  };
