import { type ComponentProps, type ReactNode, useId } from "react";

interface Labelled<Value> {
  readonly label: string;
  readonly hint?: ReactNode;
  readonly value: Value;
  readonly onChange: (value: Value) => void;
}

type InputProps = Omit<ComponentProps<"input">, "value" | "onChange">;
type Options<Value> = readonly (readonly [value: Value, label: string])[];
type Wiring = { id: string; "aria-describedby": string | undefined };

function Field(props: { label: string; hint: ReactNode; children: (wiring: Wiring) => ReactNode }): ReactNode {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>{props.label}</label>
      {props.children({ id, "aria-describedby": props.hint ? `${id}-hint` : undefined })}
      {props.hint && <small id={`${id}-hint`}>{props.hint}</small>}
    </div>
  );
}

export function TextField({ label, hint, onChange, ...rest }: Labelled<string> & InputProps): ReactNode {
  return (
    <Field label={label} hint={hint}>
      {(wiring) => (
        <input {...wiring} autoComplete="off" onChange={(event) => onChange(event.target.value)} {...rest} />
      )}
    </Field>
  );
}

export function LinesField({ label, hint, onChange, ...rest }: Labelled<string> & { placeholder: string }): ReactNode {
  return (
    <Field label={label} hint={hint}>
      {(wiring) => (
        <textarea
          {...wiring}
          rows={2}
          spellCheck={false}
          onChange={(event) => onChange(event.target.value)}
          {...rest}
        />
      )}
    </Field>
  );
}

export function SelectField<Value extends string>(props: Labelled<Value> & { options: Options<Value> }): ReactNode {
  const { label, hint, value, onChange, options } = props;
  return (
    <Field label={label} hint={hint}>
      {(wiring) => (
        <select {...wiring} value={value} onChange={(event) => onChange(event.target.value as Value)}>
          {options.map(([one, text]) => (
            <option key={one} value={one}>
              {text}
            </option>
          ))}
        </select>
      )}
    </Field>
  );
}

export function SearchField({ label, value, onChange }: Labelled<string>): ReactNode {
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      value={value}
      onChange={(event) => onChange(event.target.value)}
    />
  );
}

export function Checkbox({ label, hint, value, onChange }: Labelled<boolean>): ReactNode {
  return (
    <label className="check">
      <input type="checkbox" checked={value} onChange={(event) => onChange(event.target.checked)} />
      <span>
        {label}
        {hint && <small>{hint}</small>}
      </span>
    </label>
  );
}

interface ChoiceProps<Value> extends Omit<Labelled<Value>, "value" | "hint"> {
  readonly value: Value | undefined;
  readonly options: readonly (readonly [value: Value, label: string, hint?: string])[];
  /** `cards` explain each option under a visible legend; `segments` are a compact switch. */
  readonly look: "cards" | "segments";
}

export function Choice<Value extends string>({ label, value, onChange, options, look }: ChoiceProps<Value>): ReactNode {
  const name = useId();
  return (
    <fieldset className={`choice choice-${look}`}>
      <legend className={look === "segments" ? "unseen" : undefined}>{label}</legend>
      {options.map(([one, text, hint]) => (
        <label key={one}>
          <input type="radio" name={name} checked={one === value} onChange={() => onChange(one)} />
          <span>
            {text}
            {hint && <small>{hint}</small>}
          </span>
        </label>
      ))}
    </fieldset>
  );
}
