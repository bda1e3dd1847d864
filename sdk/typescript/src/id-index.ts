const SLOT = 3;
const MIN_BITS = 6;

/**
 * Finds the table and row of a network id. Ids are sparse, so this is a hash table: open
 * addressing in one typed array, which neither allocates nor leaves garbage as ids come and go.
 */
export class IdIndex {
  size = 0;
  /** For each slot: id + 1 (0 when free), table, row. */
  private slots = new Int32Array(SLOT << MIN_BITS);
  private bits = MIN_BITS;
  /** Keeps a server from choosing ids that all collide. It affects nothing that can be observed. */
  private readonly seed = (Math.random() * 2 ** 30) | 0;

  /** The slot of the id, or -1. It is good until the next `add` or `remove`. */
  find(id: number): number {
    const slot = this.probe(id);
    return this.slots[slot * SLOT] === 0 ? -1 : slot;
  }

  tableAt(slot: number): number {
    return this.slots[slot * SLOT + 1];
  }

  rowAt(slot: number): number {
    return this.slots[slot * SLOT + 2];
  }

  add(id: number, table: number, row: number): void {
    if (++this.size * 2 > 1 << this.bits) this.grow();
    this.put(id, table, row);
  }

  setRow(id: number, row: number): void {
    this.slots[this.probe(id) * SLOT + 2] = row;
  }

  /** Frees a slot, and shifts later entries back so that no probe meets a hole. */
  remove(slot: number): void {
    const slots = this.slots;
    const mask = (1 << this.bits) - 1;
    let hole = slot;
    for (let next = (hole + 1) & mask; slots[next * SLOT] !== 0; next = (next + 1) & mask) {
      const home = this.home(slots[next * SLOT] - 1);
      if (((next - home) & mask) >= ((next - hole) & mask)) {
        for (let i = 0; i < SLOT; i++) slots[hole * SLOT + i] = slots[next * SLOT + i];
        hole = next;
      }
    }
    slots[hole * SLOT] = 0;
    this.size--;
  }

  clear(): void {
    this.size = 0;
    this.bits = MIN_BITS;
    this.slots = new Int32Array(SLOT << MIN_BITS);
  }

  private home(id: number): number {
    const mixed = Math.imul(id ^ this.seed, 0x9e3779b1);
    return Math.imul(mixed ^ (mixed >>> 15), 0x85ebca6b) >>> (32 - this.bits);
  }

  /** The slot that holds the id, or the free one where it would go. */
  private probe(id: number): number {
    const slots = this.slots;
    const mask = (1 << this.bits) - 1;
    for (let slot = this.home(id); ; slot = (slot + 1) & mask) {
      const key = slots[slot * SLOT];
      if (key === id + 1 || key === 0) return slot;
    }
  }

  private put(id: number, table: number, row: number): void {
    const at = this.probe(id) * SLOT;
    this.slots[at] = id + 1;
    this.slots[at + 1] = table;
    this.slots[at + 2] = row;
  }

  private grow(): void {
    const old = this.slots;
    this.slots = new Int32Array(SLOT << ++this.bits);
    for (let at = 0; at < old.length; at += SLOT) {
      if (old[at] !== 0) this.put(old[at] - 1, old[at + 1], old[at + 2]);
    }
  }
}
