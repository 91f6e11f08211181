export interface InputFile {
  /** Has the extension, and names the file in messages and in `_freshet_file`. */
  readonly key: string;
  /** A local file, whose name says nothing. */
  readonly path: string;
  /** Milliseconds since 1970, with any microseconds as a fraction. */
  readonly modified: number;
}
