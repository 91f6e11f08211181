import { type ReactNode, useState } from "react";
import { textOf } from "../../domain/next-step.js";
import { counted } from "../../domain/phrases.js";
import type { SliceContents } from "../../domain/slice-state.js";
import type { BackfillDetail, SliceState } from "../../index.js";
import { Status } from "../ui/badge.js";
import { Card } from "../ui/card.js";
import { Checkbox } from "../ui/fields.js";
import { Message } from "../ui/message.js";
import { useShowMore } from "../ui/show-more.js";
import { STATUS_BADGES } from "../ui/status-badges.js";
import { Table, type TableColumn } from "../ui/table.js";
import { SliceProgressBar } from "./slice-progress.js";

function sizeIn(contents: SliceContents | undefined): ReactNode {
  return contents && (contents.rows === null ? counted(contents.files ?? 0, "file") : counted(contents.rows, "row"));
}

const COLUMNS: readonly TableColumn<SliceState>[] = [
  { title: "Slice", cell: ({ slice }) => slice },
  { title: "Status", cell: ({ status }) => <Status {...STATUS_BADGES[status]} /> },
  { title: "Before", kind: "number", cell: ({ before }) => sizeIn(before) },
  { title: "After", kind: "number", cell: ({ after }) => sizeIn(after) },
  {
    title: "Outcome",
    kind: "wide",
    cell: ({ error, message, text: plain, changed }) => {
      const text =
        (error && textOf(error)) ?? plain ?? message ?? (changed !== undefined && (changed ? "Changed" : "The same"));
      return text && <Message text={text} />;
    },
  },
];

export function SliceTable({ backfill }: { backfill: BackfillDetail }): ReactNode {
  const [onlyFailed, setOnlyFailed] = useState(false);
  const failed = backfill.slices.filter(({ status }) => status === "failed");
  const [shown, more] = useShowMore(onlyFailed && failed.length > 0 ? failed : backfill.slices, 50);
  const actions = (
    <>
      {failed.length > 0 && <Checkbox label="Only failed" value={onlyFailed} onChange={setOnlyFailed} />}
      <SliceProgressBar backfill={backfill} />
    </>
  );
  return (
    <Card title="Slices" actions={actions}>
      <Table label="Slices" columns={COLUMNS} rows={shown} keyOf={({ slice }) => slice} />
      {more}
    </Card>
  );
}
