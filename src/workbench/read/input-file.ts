export interface InputFile {
  /** Names the file in messages and in `_freshet_file`. The extension is taken from here. */
  readonly key: string;
  /** A local file with the content. Its own name is arbitrary. */
  readonly path: string;
  /** Milliseconds since 1970, with any microseconds as a fraction. */
  readonly modified: number;
}
