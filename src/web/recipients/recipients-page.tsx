import type { ReactNode } from "react";
import type { OpenShare, RecipientStanding } from "../../index.js";
import { useRecipients } from "../api/queries.js";
import { NotFound } from "../shell/not-found.js";
import { useAccess } from "../shell/service.js";
import { type BadgeStyle, Status } from "../ui/badge.js";
import { Card } from "../ui/card.js";
import { DialogButton } from "../ui/dialog.js";
import { Empty } from "../ui/empty.js";
import { Loaded } from "../ui/loaded.js";
import { Page } from "../ui/page.js";
import { Table, type TableColumn } from "../ui/table.js";
import { Time } from "../ui/time.js";
import { AccessLog } from "./access-log.js";
import { AddDialog } from "./add-dialog.js";
import { RevokeDialog } from "./revoke-dialog.js";

const MARKS: Readonly<Record<RecipientStanding["status"], BadgeStyle>> = {
  active: { label: "Active", tone: "success", icon: "check" },
  expired: { label: "Expired", tone: "warning", icon: "warning" },
  shareGone: { label: "Share not in the config", tone: "warning", icon: "warning" },
  noTables: { label: "Nothing to read", tone: "neutral", icon: "ring" },
};

const RECIPIENTS: readonly TableColumn<RecipientStanding>[] = [
  {
    title: "Recipient",
    kind: "wide",
    cell: ({ name, createdBy }) => (
      <>
        <span className="row-title">{name}</span>
        <small>Added by {createdBy}</small>
      </>
    ),
  },
  { title: "Share", cell: ({ share }) => share },
  { title: "Status", cell: ({ status }) => <Status {...MARKS[status]} /> },
  { title: "Expires", cell: ({ expiresAt }) => (expiresAt ? <Time at={expiresAt} /> : "Never") },
  { title: "Last served", cell: ({ lastServedAt }) => (lastServedAt ? <Time at={lastServedAt} /> : "Not yet") },
  {
    title: "Actions",
    kind: "actions",
    cell: ({ name }) => (
      <DialogButton
        small
        aria-label={`Revoke ${name}`}
        dialog={(close) => <RevokeDialog name={name} onClose={close} />}
      >
        Revoke
      </DialogButton>
    ),
  },
];

const SHARES: readonly TableColumn<OpenShare>[] = [
  { title: "Share", cell: ({ name }) => name },
  { title: "Tables", kind: "wide", cell: ({ tables }) => tables.join(", ") || "None" },
];

export function RecipientsPage(): ReactNode {
  return useAccess().managesRecipients ? <Recipients /> : <NotFound what="page" />;
}

function Recipients(): ReactNode {
  const query = useRecipients();
  const { data } = query;
  const add = data && data.shares.length > 0 && (
    <DialogButton variant="primary" icon="plus" dialog={(close) => <AddDialog {...data} onClose={close} />}>
      New recipient
    </DialogButton>
  );
  return (
    <Page title="Recipients" summary="Who reads a Delta share over Delta Sharing" actions={add}>
      <Loaded query={query} label="Loading recipients">
        {({ recipients, revoked, shares }) => (
          <>
            <div className="card">
              {recipients.length > 0 ? (
                <Table label="Recipients" columns={RECIPIENTS} rows={recipients} keyOf={({ name }) => name} />
              ) : (
                <Empty title="No recipients">
                  <p>
                    {shares.length > 0
                      ? "A recipient gets a profile file, and reads one share with it from a Delta Sharing client."
                      : "Recipients read a share of type delta, and the config has none."}
                  </p>
                </Empty>
              )}
            </div>
            {shares.length > 0 && (
              <Card title="What they can read">
                <Table label="Shares" columns={SHARES} rows={shares} keyOf={({ name }) => name} />
              </Card>
            )}
            <AccessLog names={[...recipients.map(({ name }) => name), ...revoked]} />
          </>
        )}
      </Loaded>
    </Page>
  );
}
