import type { ReactNode } from "react";
import { ErrorNotice } from "./error-notice.js";
import { Icon } from "./icon.js";

interface Props<Data> {
  readonly query: { readonly data: Data | undefined; readonly error: Error | null; refetch(): unknown };
  /** What it is waiting for, such as "Loading runs". */
  readonly label: string;
  readonly children: (data: Data) => ReactNode;
}

/** A query's data, or that it is loading or has failed. Data that couldn't be refreshed stays, under the error. */
export function Loaded<Data>({ query, label, children }: Props<Data>): ReactNode {
  return (
    <>
      <ErrorNotice error={query.error} retry={query.refetch} />
      {query.data !== undefined ? children(query.data) : !query.error && <Loading label={label} />}
    </>
  );
}

export function Loading({ label }: { label: string }): ReactNode {
  return (
    <div className="loading" role="status">
      <Icon name="spinner" />
      {label}…
    </div>
  );
}
