import type { ReactNode } from "react";
import { textOf } from "../../domain/next-step.js";
import type { Event } from "../../index.js";
import { useEvents } from "../api/queries.js";
import { Empty } from "../ui/empty.js";
import { Loaded } from "../ui/loaded.js";
import { Message } from "../ui/message.js";
import { useShowMore } from "../ui/show-more.js";
import { Table, type TableColumn } from "../ui/table.js";
import { capitalised } from "../wording/messages.js";
import { absoluteTime } from "../wording/times.js";

export function Events({ transfer, entity }: { transfer: string; entity: string | undefined }): ReactNode {
  const query = useEvents(transfer, entity);
  const [shown, more] = useShowMore(query.data ?? [], 10, query);
  const columns: TableColumn<Event>[] = [
    { title: "When", cell: ({ at }) => absoluteTime(at) },
    ...(entity === undefined ? [{ title: "Entity", cell: (event: Event) => event.entity }] : []),
    { title: "Event", cell: ({ event }) => capitalised(event.replace(".", " ")) },
    { title: "By", cell: ({ actor }) => actor },
    { title: "Details", kind: "wide", cell: (event) => <Message text={textOf(event)} /> },
  ];
  return (
    <Loaded query={query} label="Loading events">
      {(events) =>
        events.length === 0 ? (
          <Empty title="No events yet" />
        ) : (
          <>
            <Table label="Events" columns={columns} rows={shown} keyOf={({ id }) => id} />
            {more}
          </>
        )
      }
    </Loaded>
  );
}
