/**
 * Past this many keys, the next file starts a new set of slots, so that unlike files don't make each other's rows wide.
 */
const MOST_KEYS = 512;

/**
 * Gives each key one slot across JSON files, whatever its position in their records, so that the files share a spool
 * group.
 */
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
    return this.#slots.size > MOST_KEYS ? new KeySlots(this.#number + 1) : this;
  }
}
