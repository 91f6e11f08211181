import { type ReactNode, useState } from "react";
import { SHARING_PATH } from "../../domain/recipient.js";
import type { Profile } from "../../index.js";
import { request } from "../api/client.js";
import type { RecipientsResponse } from "../api/types.js";
import { useAction } from "../api/use-action.js";
import { type Closable, Dialog } from "../ui/dialog.js";
import { SelectField, TextField } from "../ui/fields.js";
import { ProfileDialog } from "./profile-dialog.js";

const EXPIRIES = [
  ["30d", "In 30 days"],
  ["90d", "In 90 days"],
  ["365d", "In a year"],
  ["never", "Never"],
] as const;

export function AddDialog({ shares, endpoint: usual, onClose }: RecipientsResponse & Closable): ReactNode {
  const [name, setName] = useState("");
  // Among several, none is chosen beforehand: a slip would give one customer another's data.
  const [share, setShare] = useState(shares.length === 1 ? (shares[0]?.name ?? "") : "");
  const [endpoint, setEndpoint] = useState(usual ?? location.origin + SHARING_PATH);
  const [expires, setExpires] = useState<string>("365d");
  const add = (): Promise<Profile> => request("POST", "/recipients", { name: name.trim(), share, endpoint, expires });
  const action = useAction(add, undefined, "recipients");
  if (action.data) return <ProfileDialog name={name.trim()} profile={action.data} onClose={onClose} />;

  const waiting = name.trim() === "" ? "Give a name." : share === "" && "Choose a share.";
  const options = [["", "Choose one"] as const, ...shares.map((one) => [one.name, one.name] as const)];
  // The answer has the only copy of the profile, so the dialog waits for it.
  const close = (): void => {
    if (!action.isPending) onClose();
  };
  return (
    <Dialog title="New recipient" confirm={{ label: "Add recipient", action, waiting }} onClose={close}>
      <TextField label="Name" required value={name} onChange={setName} />
      <SelectField
        label="Share"
        hint="They can read all of its tables, and nothing else."
        value={share}
        onChange={setShare}
        options={options}
      />
      <TextField label="Endpoint" hint="Where they reach this service." value={endpoint} onChange={setEndpoint} />
      <SelectField label="Expires" value={expires} onChange={setExpires} options={EXPIRIES} />
    </Dialog>
  );
}
