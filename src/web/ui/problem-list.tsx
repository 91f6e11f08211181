import type { ReactNode } from "react";
import type { Problem } from "../../index.js";
import { Message } from "./message.js";

interface Props {
  readonly problems: readonly Problem[];
  readonly goTo?: (line: number) => void;
}

export function ProblemList({ problems, goTo }: Props): ReactNode {
  return (
    <ul className="problems">
      {problems.map(({ line, column, field, message }) => (
        <li key={`${line}:${column}:${field}:${message}`}>
          {line > 0 &&
            (goTo ? (
              <button type="button" className="link" onClick={() => goTo(line)}>
                Line {line}
              </button>
            ) : (
              <span>Line {line}</span>
            ))}{" "}
          {field && <code>{field}</code>}
          <Message text={message} />
        </li>
      ))}
    </ul>
  );
}
