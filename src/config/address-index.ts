/** Things by their addresses, which end in `/`. Each question costs as much as an address has steps. */
export class AddressIndex<Item> {
  readonly #at = new Map<string, Item>();
  readonly #under = new Map<string, Item>();

  add(address: string, item: Item): void {
    if (!this.#at.has(address)) this.#at.set(address, item);
    for (const outer of enclosing(address)) if (!this.#under.has(outer)) this.#under.set(outer, item);
  }

  /** One that is at the address, or inside it. */
  within(address: string): Item | undefined {
    return this.#under.get(address);
  }

  /** One that is at the address, or that the address is inside. */
  around(address: string): Item | undefined {
    const outer = enclosing(address).find((one) => this.#at.has(one));
    return outer === undefined ? undefined : this.#at.get(outer);
  }

  overlapping(address: string): Item | undefined {
    return this.around(address) ?? this.within(address);
  }
}

function enclosing(address: string): string[] {
  return [...[...address.matchAll(/\/(?!$)/g)].map(({ index }) => address.slice(0, index + 1)), address];
}
