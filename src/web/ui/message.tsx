import { createElement, type ReactNode } from "react";

/** One of the engine's messages, as text, with what is between backticks set as code. */
export function Message({ text }: { text: string }): ReactNode {
  const parts = text
    .split(/`([^`]+)`/)
    .map((part, at) => (at % 2 === 1 ? createElement("code", { key: at }, part) : part));
  return <p className="message">{parts}</p>;
}

export function Messages({ texts }: { texts: readonly string[] }): ReactNode {
  return [...new Set(texts)].map((text) => <Message key={text} text={text} />);
}
