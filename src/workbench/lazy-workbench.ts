import { Workbench } from "./workbench.js";

/** A workbench that opens when it is first needed, since most calls to a connector never need one. */
export class LazyWorkbench {
  readonly #options: { readonly scratch: string; readonly signal: AbortSignal };
  #opening: Promise<Workbench> | undefined;

  constructor(options: { readonly scratch: string; readonly signal: AbortSignal }) {
    this.#options = options;
  }

  get(): Promise<Workbench> {
    this.#opening ??= Workbench.open(this.#options.scratch, this.#options.signal);
    return this.#opening;
  }

  async close(): Promise<void> {
    const bench = await this.#opening?.catch(() => undefined);
    await bench?.close();
  }
}
