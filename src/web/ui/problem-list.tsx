import type { ReactNode } from "react";
import type { Problem } from "../../index.js";
import { Message } from "./message.js";

interface Props {
  readonly problems: readonly Problem[];
  /** For lines of the text on show. Without it, each problem names its file. */
  readonly goTo?: (line: number) => void;
}

export function ProblemList({ problems, goTo }: Props): ReactNode {
  return (
    <ul className="problems">
      {problems.map(({ file, line, column, field, message }) => (
        <li key={`${file}:${line}:${column}:${field}:${message}`}>
          {line > 0 &&
            (goTo ? (
              <button type="button" className="link" onClick={() => goTo(line)}>
                Line {line}
              </button>
            ) : (
              <span>{`${file}:${line}`}</span>
            ))}{" "}
          {field && <code>{field}</code>}
          <Message text={message} />
        </li>
      ))}
    </ul>
  );
}
