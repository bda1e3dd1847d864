import { resized } from "./column.js";
import { IdList } from "./id-list.js";

/** What a frame did to a row. It is stale unless the row's stamp is the current frame's. */
const enum Mark {
  /** Its place in `updated`, or the complement of its place in `entered`. */
  Place,
  /** Two words: a bit for each field that its updates brought. */
  Fields,
  Size = Fields + 2,
}

const LAST_STAMP = 255;

/** One frame's net effect on one table. Each list names an id once. */
export class Changes {
  readonly entered = new IdList();
  readonly updated = new IdList();
  readonly left = new IdList();
  private marks = new Int32Array(0);
  /** A byte a row, because every update reads one and they should stay in the processor's cache. */
  private stamps = new Uint8Array(0);
  private stamp = 1;

  resize(capacity: number): void {
    this.marks = resized(this.marks, capacity * Mark.Size);
    this.stamps = resized(this.stamps, capacity);
  }

  clear(): void {
    this.entered.clear();
    this.updated.clear();
    this.left.clear();
    if (this.stamp++ < LAST_STAMP) return;
    this.stamps.fill(0);
    this.stamp = 1;
  }

  endFrame(): void {
    this.entered.compact();
    this.updated.compact();
  }

  enter(row: number, id: number): void {
    this.mark(row, ~this.entered.push(id));
  }

  update(row: number, id: number): void {
    if (!this.isMarked(row)) this.mark(row, this.updated.push(id));
  }

  addField(row: number, bit: number): void {
    this.marks[row * Mark.Size + Mark.Fields + (bit >> 5)] |= 1 << (bit & 31);
  }

  /** The entity leaves, and the last row takes its place. */
  leave(row: number, id: number, last: number): void {
    const place = this.marks[row * Mark.Size + Mark.Place];
    if (this.hasEntered(row)) {
      this.entered.strike(~place);
    } else {
      if (this.isMarked(row)) this.updated.strike(place);
      this.left.push(id);
    }
    this.marks.copyWithin(row * Mark.Size, last * Mark.Size, (last + 1) * Mark.Size);
    this.stamps[row] = this.stamps[last];
  }

  hasEntered(row: number): boolean {
    return this.isMarked(row) && this.marks[row * Mark.Size + Mark.Place] < 0;
  }

  hasField(row: number, bit: number): boolean {
    const word = this.marks[row * Mark.Size + Mark.Fields + (bit >> 5)];
    return this.isMarked(row) && (word & (1 << (bit & 31))) !== 0;
  }

  /** Whether the row entered or was updated. */
  isMarked(row: number): boolean {
    return this.stamps[row] === this.stamp;
  }

  private mark(row: number, place: number): void {
    const { marks } = this;
    const at = row * Mark.Size;
    this.stamps[row] = this.stamp;
    marks[at + Mark.Place] = place;
    marks[at + Mark.Fields] = marks[at + Mark.Fields + 1] = 0;
  }
}
