import type { ReactNode } from "react";
import { listed } from "../../domain/phrases.js";
import type { ConnectionKind, TransferOptions } from "../../index.js";
import { Card } from "../ui/card.js";
import { Checkbox, SelectField, TextField } from "../ui/fields.js";
import { type FormProps, NO_COLUMN_CHOICES } from "./form-values.js";

export function TransferFields({ values, change, options }: FormProps & { options: TransferOptions }): ReactNode {
  const { sources, shares, defaultEntities } = options;
  const choices = (all: readonly ConnectionKind[]): [string, string][] => [
    ["", "Choose…"],
    ...all.map(({ name, type }): [string, string] => [name, `${name} (${type})`]),
  ];
  const holdsOf = (share: string): string | undefined => shares.find(({ name }) => name === share)?.holds;
  return (
    <Card title="The transfer">
      <div className="card-body">
        <TextField label="Name" value={values.name} onChange={(name) => change({ name })} />
        <fieldset className="stack form-grid" disabled={values.yaml !== null}>
          <SelectField
            label="Source"
            value={values.source}
            options={choices(sources)}
            onChange={(source) => change({ ...NO_COLUMN_CHOICES, source, location: "", globs: "" })}
          />
          <SelectField
            label="Share"
            value={values.share}
            options={choices(shares)}
            onChange={(share) =>
              change(holdsOf(share) === holdsOf(values.share) ? { share } : { share, format: "", pattern: "" })
            }
          />
          <div className="form-wide">
            <TextField
              label="Schedule"
              hint="Optional. A cron expression, such as 0 * * * * for every hour."
              value={values.schedule}
              onChange={(schedule) => change({ schedule })}
            />
          </div>
          {defaultEntities.length > 0 && (
            <div className="form-wide">
              <Checkbox
                label="Also deliver the default entities"
                hint={listed(defaultEntities)}
                value={values.withDefaultEntities}
                onChange={(withDefaultEntities) => change({ withDefaultEntities })}
              />
            </div>
          )}
        </fieldset>
      </div>
    </Card>
  );
}
