import { type ReactNode, useState } from "react";
import { counted, listed } from "../../domain/phrases.js";
import type { ErasureRecord } from "../../index.js";
import { request } from "../api/client.js";
import { useAction } from "../api/use-action.js";
import { useActivity, useMe } from "../shell/service.js";
import { Button } from "../ui/button.js";
import { type Closable, Dialog } from "../ui/dialog.js";
import { Checkbox, LinesField, SelectField, TextField } from "../ui/fields.js";
import { ErasurePlaces } from "./erasure-places.js";

interface Condition {
  readonly column: string;
  /** One on each line. */
  readonly values: string;
}

const EMPTY: Condition = { column: "", values: "" };

function describeCondition([column, values]: readonly [string, readonly string[]]): string {
  return `${column} is ${values.length > 1 ? "one of " : ""}${listed(values)}`;
}

/** Counts the matching rows first, and then erases them. The values stay in memory: no URL or storage has them. */
export function EraseDialog({ onErased, onClose }: Closable & { onErased: (id: string) => void }): ReactNode {
  const names = useActivity().transfers.map(({ name }) => name);
  const isLimited = useMe().transfers !== null;
  const [transfer, setTransfer] = useState(isLimited ? (names[0] ?? "") : "");
  const [conditions, setConditions] = useState<readonly Condition[]>([EMPTY]);
  const [isAgreed, setAgreed] = useState(false);

  const entries = conditions
    .filter(({ column, values }) => column.trim() !== "" || values.trim() !== "")
    .map(({ column, values }) => [column.trim(), values.split("\n").filter((line) => line.trim() !== "")] as const);
  const where = Object.fromEntries(entries);
  const terms = { where, transfers: transfer ? [transfer] : undefined };
  const send = async (mode: "dryRun" | "confirm"): Promise<ErasureRecord | undefined> => {
    const body = { ...terms, [mode]: true };
    return (await request<{ erasures: ErasureRecord[] }>("POST", "/erasures", body)).erasures[0];
  };
  const count = useAction(async () => ({ terms: JSON.stringify(terms), erasure: await send("dryRun") }));
  const erase = useAction(
    () => send("confirm"),
    (erasure) => (erasure ? onErased(erasure.id) : onClose()),
    "erasures",
  );

  // The fields can be edited while the rows are counted, and that count is then of other rows than would be erased.
  const plan = count.data?.terms === JSON.stringify(terms) ? count.data.erasure : undefined;
  if (plan) {
    const rows = plan.places.reduce((sum, place) => sum + place.rows, 0);
    const back = (): void => {
      count.reset();
      erase.reset();
      setAgreed(false);
    };
    return (
      <Dialog
        key="confirm"
        wide
        title={`Erase ${counted(rows, "row")} from shares`}
        summary={`Rows of ${transfer || "all transfers"} whose ${entries.map(describeCondition).join(", and whose ")}`}
        confirm={{ label: "Erase", action: erase, danger: true, waiting: !isAgreed && "Tick the box to go on." }}
        closeLabel="Back"
        onClose={erase.isPending ? onClose : back}
      >
        <Checkbox
          label="I understand that this can't be undone"
          hint="No rollback brings the rows back, and no later run delivers rows that match."
          value={isAgreed}
          onChange={setAgreed}
        />
        <ErasurePlaces erasure={plan} dryRun />
      </Dialog>
    );
  }

  const isWhole = entries.length > 0 && entries.every(([column, values]) => column !== "" && values.length > 0);
  const waiting = isWhole
    ? Object.keys(where).length < entries.length && "Give each column once, with a value on each line."
    : "Give a column and its value.";
  const edit = (at: number, change: Partial<Condition>): void =>
    setConditions(conditions.map((one, index) => (index === at ? { ...one, ...change } : one)));
  const scopes = [
    ...(isLimited ? [] : [["", "All, and any added later"] as const]),
    ...names.map((one) => [one, one] as const),
  ];
  return (
    <Dialog
      key="count"
      title="Erase rows"
      summary="Matching rows leave every share and the archive, and stay out."
      confirm={{ label: "Count the rows", action: count, waiting }}
      onClose={onClose}
    >
      {[...conditions.entries()].map(([at, { column, values }]) => (
        <div key={at} className="stack">
          <TextField
            label={at === 0 ? "Column" : `And column ${at + 1}`}
            required={at === 0}
            value={column}
            onChange={(typed) => edit(at, { column: typed })}
          />
          <LinesField
            label={at === 0 ? "Values" : `Values of column ${at + 1}`}
            hint="One on each line. Case and spaces count."
            placeholder=""
            value={values}
            onChange={(typed) => edit(at, { values: typed })}
          />
        </div>
      ))}
      <div className="actions">
        <Button small icon="plus" onClick={() => setConditions([...conditions, EMPTY])}>
          Match another column too
        </Button>
      </div>
      <SelectField label="Transfer" value={transfer} onChange={setTransfer} options={scopes} />
    </Dialog>
  );
}
