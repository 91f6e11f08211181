/** What can be observed of a view, to tell whether it has changed. */
export interface View {
  /** Differs once it has been re-created: an ISO 8601 creation time, or an id. Null where the database has neither. */
  readonly identity: string | null;
  /** Its SQL, followed by that of any views beneath it. Null when it is hidden. */
  readonly text: string | null;
  /** Each as its name and the database's own type, such as `amount numeric(12,2)`. */
  readonly columns: readonly string[];
}
