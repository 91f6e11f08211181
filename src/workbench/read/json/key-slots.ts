/** Past this many keys, the next file starts a new book, so that unlike files don't make each other's rows wide. */
const CROWDED = 512;

/** Gives each key one slot across JSON files, whatever its place in their records, so that they share a pile. */
export class KeySlots {
  readonly spoolGroup: string;
  readonly #number: number;
  readonly #slots = new Map<string, number>();

  constructor(number = 0) {
    this.#number = number;
    this.spoolGroup = `json ${number}`;
  }

  slotOf(key: string): number {
    const slot = this.#slots.get(key) ?? this.#slots.size;
    this.#slots.set(key, slot);
    return slot;
  }

  forNextFile(): KeySlots {
    return this.#slots.size > CROWDED ? new KeySlots(this.#number + 1) : this;
  }
}
