import { type BenchOptions, Workbench } from "./workbench.js";

/** A workbench that opens when it is first needed, since most calls to a connector never need one. */
export class LazyWorkbench {
  readonly #options: BenchOptions & { readonly scratch: string };
  #opening: Promise<Workbench> | undefined;

  constructor(options: BenchOptions & { readonly scratch: string }) {
    this.#options = options;
  }

  get(): Promise<Workbench> {
    this.#opening ??= Workbench.open(this.#options.scratch, this.#options);
    return this.#opening;
  }

  async close(): Promise<void> {
    const bench = await this.#opening?.catch(() => undefined);
    await bench?.close();
  }
}
