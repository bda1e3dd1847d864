import { resized } from "./column.js";

/** The place of a row's motion among its stamps. Those of its smooth fields follow. */
export const MOTION_STAMP = 0;

/** The tick of each value that can come in a datagram, so that a late one never replaces a newer. */
export class Stamps {
  private ticks = new Float64Array(0);
  private readonly each: number;

  constructor(smoothFields: number) {
    this.each = 1 + smoothFields;
  }

  resize(capacity: number): void {
    this.ticks = resized(this.ticks, capacity * this.each);
  }

  clear(): void {
    this.ticks = new Float64Array(0);
  }

  enter(row: number, tick: number): void {
    for (let place = 0; place < this.each; place++) this.ticks[row * this.each + place] = tick;
  }

  replaceWithLast(row: number, last: number): void {
    const { ticks, each } = this;
    for (let place = 0; place < each; place++)
      ticks[row * each + place] = ticks[last * each + place];
  }

  /** For a row of -1 it is infinity, so nothing is news. */
  get(row: number, place: number): number {
    return row < 0 ? Infinity : this.ticks[row * this.each + place];
  }

  set(row: number, place: number, tick: number): void {
    this.ticks[row * this.each + place] = tick;
  }
}
