import type { ReactNode } from "react";
import { useCalendar } from "../api/queries.js";
import { useActivity } from "../shell/service.js";
import { Card } from "../ui/card.js";
import { Checkbox, Choice, LinesField, SelectField, TextField } from "../ui/fields.js";
import type { FormProps } from "./form-values.js";

export function ScopeFields({ values, change }: FormProps): ReactNode {
  const { transfers } = useActivity();
  const entitiesOf = (transfer: string): string[] =>
    transfers.find(({ name }) => name === transfer)?.entities.flatMap(({ name, stopped }) => (stopped ? [] : name)) ??
    [];
  const entities = entitiesOf(values.transfer);
  const what = (
    <Choice
      label="How much"
      look="segments"
      value={values.mode}
      onChange={(mode) => change({ mode, consent: {} })}
      options={[
        ["range", "A range"],
        ["full", "All history"],
      ]}
    />
  );
  // Consent is for the data that was shown, so it doesn't follow to another entity or range.
  return (
    <Card title="What" actions={what}>
      <div className="card-body form-grid">
        <SelectField
          label="Transfer"
          value={values.transfer}
          onChange={(transfer) => change({ transfer, entity: entitiesOf(transfer)[0] ?? "", consent: {} })}
          options={transfers.map(({ name }) => [name, name])}
        />
        <SelectField
          label="Entity"
          value={values.entity}
          onChange={(entity) => change({ entity, consent: {} })}
          options={[...entities.map((name) => [name, name] as const), ["", "All entities"]]}
        />
        {values.mode === "range" && (
          <RangeFields values={values} change={change} like={values.entity || (entities[0] ?? "")} />
        )}
        <div className="form-wide">
          <TextField
            label="Description"
            placeholder="What it is for"
            value={values.description}
            onChange={(description) => change({ description })}
          />
        </div>
      </div>
    </Card>
  );
}

/** `like` is the entity whose slices the fields suggest. */
function RangeFields({ values, change, like }: FormProps & { like: string }): ReactNode {
  const calendar = useCalendar(values.transfer, like).data;
  const isDay = (text: string): boolean => /^(\d{4,}-\d\d-\d\d)?$/.test(text);
  const type = (calendar?.grain ?? "day") === "day" && isDay(values.from) && isDay(values.to) ? "date" : "text";
  const first = calendar?.slices[0]?.slice;
  return (
    <>
      <TextField
        label="From"
        type={type}
        placeholder={first}
        hint={first && `The share starts at ${first}.`}
        value={values.from}
        onChange={(from) => change({ from, consent: {} })}
      />
      <TextField
        label="To"
        type={type}
        placeholder={calendar?.current}
        hint={calendar && `Included. Slices are by ${calendar.grain}, in ${calendar.timezone}.`}
        value={values.to}
        onChange={(to) => change({ to, consent: {} })}
      />
    </>
  );
}

export function ControlFields({ values, change }: FormProps): ReactNode {
  const isRange = values.mode === "range";
  return (
    <Card title="How">
      <div className="card-body form-grid">
        <TextField
          label="Start time"
          type="datetime-local"
          hint={`In ${new Intl.DateTimeFormat().resolvedOptions().timeZone}. Empty means now.`}
          value={values.at}
          onChange={(at) => change({ at })}
        />
        <TextField
          label="Days to keep the previous data"
          type="number"
          min={0}
          step="any"
          placeholder="As in the config"
          hint="It can be rolled back until then."
          value={values.keepDays}
          onChange={(keepDays) => change({ keepDays })}
        />
        {isRange && <PaceFields values={values} change={change} />}
        <TextField
          label="Concurrency"
          type="number"
          min={1}
          placeholder="As in the config"
          hint="Files read at once."
          value={values.concurrency}
          onChange={(concurrency) => change({ concurrency })}
        />
        <div className="form-wide stack">
          <LinesField
            label="Overrides"
            placeholder="onBadFile=skip"
            hint="Settings outside the definition, for this backfill alone: one key=value to a line."
            value={values.overrides}
            onChange={(overrides) => change({ overrides })}
          />
          <Checkbox
            label="Ignore overlap"
            hint="Go ahead although an unfinished backfill has some of the same slices."
            value={values.ignoreOverlap}
            onChange={(ignoreOverlap) => change({ ignoreOverlap })}
          />
          {isRange && (
            <Checkbox
              label="Ignore the schedule"
              hint="Go ahead although a run is due meanwhile. Syncs then go on between its slices."
              value={values.ignoreSchedule}
              onChange={(ignoreSchedule) => change({ ignoreSchedule })}
            />
          )}
        </div>
      </div>
    </Card>
  );
}

function PaceFields({ values, change }: FormProps): ReactNode {
  const sequential = values.order === "sequential";
  return (
    <>
      <SelectField
        label="Order"
        hint={sequential && "Each is published before the next is read, and a failure stops it."}
        value={values.order}
        onChange={(order) => change({ order })}
        options={[
          ["newest", "Newest first"],
          ["oldest", "Oldest first"],
          ["sequential", "Oldest first, strictly in sequence"],
        ]}
      />
      <SelectField
        label="Slices to load"
        value={values.reprocess}
        onChange={(reprocess) => change({ reprocess })}
        options={[
          ["completed", "All in the range"],
          ["failed", "Missing and failed ones"],
          ["none", "Only missing ones"],
        ]}
      />
      <TextField
        label="Slices at once"
        type="number"
        min={1}
        disabled={sequential}
        value={sequential ? "1" : values.maxActive}
        onChange={(maxActive) => change({ maxActive })}
      />
    </>
  );
}
