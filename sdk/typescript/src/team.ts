import type { FieldInfo } from "./catalog.js";
import type { Changes } from "./changes.js";
import { type ColumnStorage, createColumn, resized } from "./column.js";
import { isMarked, readMask } from "./decode-value.js";
import { malformed } from "./errors.js";
import type { Reader } from "./reader.js";

const ABSENT = -1;

/**
 * The team fields of one table. A row that has them has a slot in the columns, and the others have
 * none, so there is no blank or stale value to read, and an enter cannot claim their memory.
 */
export class TeamFields {
  readonly columns: readonly ColumnStorage[];
  /** By row. */
  private slots = new Int32Array(0);
  /** By slot. The first `count` are in use. */
  private rows = new Int32Array(0);
  private count = 0;

  constructor(
    fields: readonly FieldInfo[],
    /** The first field's bit in the table's `Changes`. */
    readonly firstBit: number,
  ) {
    this.columns = fields.map(({ type }) => createColumn(type));
  }

  /** A row's place in the columns, or -1 while it lacks the fields. */
  slotOf(row: number): number {
    return this.slots[row];
  }

  resize(capacity: number): void {
    this.slots = resized(this.slots, capacity);
  }

  enter(row: number): void {
    this.slots[row] = ABSENT;
  }

  /** Applies the rest of a team record, and notes the fields that it brings or clears. */
  read(reader: Reader, row: number, changes: Changes): void {
    const { columns, firstBit } = this;
    const mask = readMask(reader, columns.length);
    let marked = 0;
    for (let i = 0; i < columns.length; i++) if (isMarked(reader, mask, i)) marked++;
    if (this.slots[row] === ABSENT) {
      if (marked === 0) return;
      if (marked < columns.length) throw malformed("an entity's first team record lacks a field");
      this.addSlot(row);
    }
    for (let i = 0; i < columns.length; i++) {
      const isBrought = isMarked(reader, mask, i);
      if (isBrought) columns[i].read(reader, this.slots[row], true);
      if (isBrought || marked === 0) changes.addField(row, firstBit + i);
    }
    if (marked === 0) this.dropSlot(row);
  }

  /** The entity leaves, and the last row takes its place. */
  replaceWithLast(row: number, last: number): void {
    if (this.slots[row] !== ABSENT) this.dropSlot(row);
    const slot = (this.slots[row] = this.slots[last]);
    if (slot !== ABSENT) this.rows[slot] = row;
  }

  clear(): void {
    this.slots = new Int32Array(0);
    this.rows = new Int32Array(0);
    this.count = 0;
    for (const column of this.columns) column.clear();
  }

  private addSlot(row: number): void {
    if (this.count === this.rows.length) {
      const capacity = Math.max(16, 2 * this.count);
      this.rows = resized(this.rows, capacity);
      for (const column of this.columns) column.resize(capacity);
    }
    this.rows[this.count] = row;
    this.slots[row] = this.count++;
  }

  /** The last slot takes its place. */
  private dropSlot(row: number): void {
    const { columns, slots, rows } = this;
    const slot = slots[row];
    const last = --this.count;
    for (let i = 0; i < columns.length; i++) columns[i].replaceWithLast(slot, last);
    rows[slot] = rows[last];
    slots[rows[slot]] = slot;
    slots[row] = ABSENT;
  }
}
