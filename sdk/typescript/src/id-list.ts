import { resized } from "./column.js";

export const ID_BITS = 29;
/** Network ids are below this. */
export const ID_LIMIT = 1 << ID_BITS;

export function isId(id: number): boolean {
  return Number.isInteger(id) && id >= 0 && id < ID_LIMIT;
}

/** The ids that one frame entered, updated or removed. Its buffer is reused from frame to frame. */
export class IdList {
  private ids = new Uint32Array(0);
  private length = 0;
  private hasStruck = false;

  get view(): Uint32Array {
    return this.ids.subarray(0, this.length);
  }

  /** Adds an id and returns its place. */
  push(id: number): number {
    if (this.length === this.ids.length)
      this.ids = resized(this.ids, Math.max(16, 2 * this.length));
    this.ids[this.length] = id;
    return this.length++;
  }

  /** Strikes out the id at a place, without moving the others. */
  strike(place: number): void {
    this.ids[place] = ID_LIMIT;
    this.hasStruck = true;
  }

  /** Closes the gaps that `strike` left. */
  compact(): void {
    if (!this.hasStruck) return;
    let kept = 0;
    for (let i = 0; i < this.length; i++) {
      if (this.ids[i] !== ID_LIMIT) this.ids[kept++] = this.ids[i];
    }
    this.length = kept;
    this.hasStruck = false;
  }

  clear(): void {
    this.length = 0;
    this.hasStruck = false;
  }
}
