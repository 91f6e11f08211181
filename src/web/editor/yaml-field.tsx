import type { KeyboardEvent, ReactNode, Ref } from "react";

interface Props {
  readonly ref?: Ref<HTMLTextAreaElement>;
  readonly value: string;
  readonly badLines?: readonly number[];
  readonly leastLines?: number;
  readonly readOnly?: boolean;
  readonly onChange?: (value: string) => void;
  readonly onSave?: () => void;
}

/** A text area with line numbers. Enter keeps the indentation, and Tab is left to move the focus. */
export function YamlField({
  ref,
  value,
  badLines = [],
  leastLines = 18,
  readOnly,
  onChange,
  onSave,
}: Props): ReactNode {
  const numbers = value.split("\n").map((_, at) => at + 1);
  const onKeyDown = (event: KeyboardEvent<HTMLTextAreaElement>): void => {
    if (event.key === "s" && (event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      onSave?.();
    } else if (event.key === "Enter" && !event.nativeEvent.isComposing) {
      const line = value.slice(0, event.currentTarget.selectionStart).split("\n").at(-1) ?? "";
      const indent = " ".repeat(line.length - line.trimStart().length + (line.trimEnd().endsWith(":") ? 2 : 0));
      // Nothing newer inserts text in a way that undo knows about.
      if (document.execCommand("insertText", false, `\n${indent}`)) event.preventDefault();
    }
  };
  return (
    <div className="yaml">
      <div aria-hidden="true">
        {numbers.map((number) => (
          <span key={number} className={badLines.includes(number) ? "yaml-bad" : undefined}>
            {number}
          </span>
        ))}
      </div>
      <textarea
        ref={ref}
        aria-label="YAML"
        aria-invalid={badLines.length > 0}
        rows={Math.max(leastLines, numbers.length + 1)}
        wrap="off"
        spellCheck={false}
        autoCapitalize="off"
        readOnly={readOnly || !onChange}
        value={value}
        onChange={(event) => onChange?.(event.target.value)}
        onKeyDown={onKeyDown}
      />
    </div>
  );
}

export function selectLine(field: HTMLTextAreaElement, line: number): void {
  const lines = field.value.split("\n").slice(0, line);
  const end = lines.join("\n").length;
  field.setSelectionRange(end - (lines.at(-1)?.trimStart().length ?? 0), end);
  field.focus();
}
