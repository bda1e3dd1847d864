import type { ArchetypeInfo } from "./catalog.js";
import { type ColumnStorage, createColumn, resized } from "./column.js";
import { isMarked, readMask } from "./decode-value.js";
import { malformed, misuse } from "./errors.js";
import type { IdIndex } from "./id-index.js";
import { IdList, isId } from "./id-list.js";
import { FULL_START, Motions, type Point, readMode, SEGMENT } from "./motions.js";
import type { Reader } from "./reader.js";
import type { RealmBlock } from "./realm.js";
import type { Column } from "./values.js";

/**
 * The held entities of one archetype, in rows 0 to `count` − 1.
 *
 * Any frame may move rows and replace arrays. So keep ids, not rows, and fetch arrays afresh after
 * a frame. Arrays may be longer than `count`, and are not yours to write.
 */
export interface Table<Columns = Readonly<Record<string, Column>>> {
  /** The archetype's name. */
  readonly name: string;
  /** The archetype's entry in the catalog. */
  readonly info: ArchetypeInfo;
  readonly count: number;
  /** Each row's network id. */
  readonly ids: Uint32Array;
  /** Each row's serial, or 0 if the archetype is not referable. */
  readonly serials: Float64Array;
  /** Columns by field name. A field that does not travel to every holder has none. */
  readonly columns: Readonly<Columns>;
  /** The ids that entered in the last frame and are still held, once each. */
  readonly entered: Uint32Array;
  /** The ids that the last frame updated and are still held, once each, less those that entered. */
  readonly updated: Uint32Array;
  /**
   * The ids that were held before the last frame and left in it. Handle these before `entered`,
   * in case an id was reused. A reset lists none.
   */
  readonly left: Uint32Array;
  /** The row of a network id, or -1 if this table does not hold it. */
  rowOf(id: number): number;
  /** Whether the last frame brought a value for this field, in an enter or an update. */
  changed(row: number, field: keyof Columns & string): boolean;
  /** Whether the last frame brought a new position or velocity, in an enter or an update. */
  moved(row: number): boolean;
  /** The exact, unblended position at a tick, which may be fractional. Pass `out` to reuse it. */
  position(row: number, tick: number, out?: Point): Point;
  /** Where to draw the entity at a render tick: `position`, with changes of motion smoothed. */
  drawnPosition(row: number, tick: number, out?: Point): Point;
  /** The velocity at which the entity is extrapolated, in the realm's units a second. */
  velocity(row: number, out?: Point): Point;
}

export class TableState implements Table {
  count = 0;
  ids = new Uint32Array(0);
  serials = new Float64Array(0);
  readonly columns = Object.create(null) as Record<string, Column>;

  private readonly names: string[] = [];
  private readonly enterColumns: ColumnStorage[] = [];
  private readonly updateColumns: ColumnStorage[] = [];
  /** Each updatable field's bit in an update's mask. */
  private readonly maskBits = new Map<string, number>();
  /** Two words a row: the union of this frame's masks. Stale unless the row is in `updatedIds`. */
  private masks = new Int32Array(0);
  /** Absent for a positionless archetype, and outside any realm. */
  private motions: Motions | undefined;
  /** Where each row's id was last put in `enteredIds` or `updatedIds`, so that it goes in once. */
  private places = new Int32Array(0);
  private readonly enteredIds = new IdList();
  private readonly updatedIds = new IdList();
  private readonly leftIds = new IdList();

  constructor(
    readonly info: ArchetypeInfo,
    readonly number: number,
    private readonly tickHz: number,
    private readonly index: IdIndex,
  ) {
    for (const { name, audience, type } of info.fields) {
      if (audience !== "all" && audience !== "enter") continue;
      const column = createColumn(type);
      this.names.push(name);
      this.enterColumns.push(column);
      if (audience === "all") this.maskBits.set(name, this.updateColumns.push(column) - 1);
    }
    this.publishColumns();
  }

  get name(): string {
    return this.info.name;
  }

  get entered(): Uint32Array {
    return this.enteredIds.view;
  }

  get updated(): Uint32Array {
    return this.updatedIds.view;
  }

  get left(): Uint32Array {
    return this.leftIds.view;
  }

  rowOf(id: number): number {
    const slot = isId(id) ? this.index.find(id) : -1;
    return slot >= 0 && this.index.tableAt(slot) === this.number ? this.index.rowAt(slot) : -1;
  }

  changed(row: number, field: string): boolean {
    this.checkRow(row);
    if (this.enteredIds.has(this.ids[row], this.places[row])) return field in this.columns;
    const bit = this.maskBits.get(field);
    if (bit === undefined || !this.updatedIds.has(this.ids[row], this.places[row])) return false;
    return (this.masks[2 * row + (bit >> 5)] & (1 << (bit & 31))) !== 0;
  }

  moved(row: number): boolean {
    this.checkRow(row);
    return this.motions?.changedInFrame(row) ?? false;
  }

  velocity(row: number, out: Point = [0, 0, 0]): Point {
    return this.motionsOf(row).velocity(row, this.tickHz, out);
  }

  position(row: number, tick: number, out: Point = [0, 0, 0]): Point {
    return this.motionsOf(row).evaluate(row, tick, false, out);
  }

  drawnPosition(row: number, tick: number, out: Point = [0, 0, 0]): Point {
    return this.motionsOf(row).evaluate(row, tick, true, out);
  }

  /** Empties the table, and gives back its rows' memory. The caller clears the shared index. */
  reset(block: RealmBlock | undefined): void {
    const positioned = block && this.info.position !== "none";
    this.motions = positioned ? new Motions(block.realm, block.shifts[this.number]) : undefined;
    this.clearChanges();
    if (this.ids.length === 0) return;
    this.count = 0;
    this.ids = new Uint32Array(0);
    this.serials = new Float64Array(0);
    this.places = new Int32Array(0);
    this.masks = new Int32Array(0);
    for (const column of this.enterColumns) column.clear();
    this.publishColumns();
  }

  clearChanges(): void {
    this.enteredIds.clear();
    this.updatedIds.clear();
    this.leftIds.clear();
  }

  beginFrame(tick: number): void {
    if (this.motions) this.motions.tick = tick;
  }

  endFrame(): void {
    this.enteredIds.compact();
    this.updatedIds.compact();
  }

  /** Adds a row from the rest of an enter record. */
  readEnter(reader: Reader, id: number, serial: number): void {
    if (this.count === this.ids.length) this.grow();
    const row = this.count++;
    this.index.add(id, this.number, row);
    this.ids[row] = id;
    this.serials[row] = serial;
    this.places[row] = this.enteredIds.push(id);
    const { position } = this.info;
    if (position !== "none") {
      if (!this.motions) throw malformed("a positioned entity outside any realm");
      this.motions.readFirst(reader, row, position === "static" ? FULL_START : readMode(reader));
    }
    const columns = this.enterColumns;
    for (let i = 0; i < columns.length; i++) columns[i].read(reader, row);
  }

  /** Applies the rest of an update record. */
  readUpdate(reader: Reader, row: number, head: number): void {
    const form = head & 3;
    if (form !== 0) {
      if (!this.motions) throw malformed("a motion for a positionless entity");
      this.motions.readChange(
        reader,
        row,
        form === 1 ? 0 : form === 2 ? SEGMENT : readMode(reader),
      );
    }
    const { masks } = this;
    const id = head >>> 3;
    const place = this.places[row];
    if (!this.updatedIds.has(id, place) && !this.enteredIds.has(id, place)) {
      this.places[row] = this.updatedIds.push(id);
      masks[2 * row] = masks[2 * row + 1] = 0;
    }
    if (head & 4) {
      const columns = this.updateColumns;
      const mask = readMask(reader, columns.length);
      for (let i = 0; i < columns.length; i++) {
        if (!isMarked(reader, mask, i)) continue;
        columns[i].read(reader, row);
        masks[2 * row + (i >> 5)] |= 1 << (i & 31);
      }
    }
  }

  /** Removes the entity in a slot of the index. The last row takes its place. */
  remove(slot: number): void {
    const row = this.index.rowAt(slot);
    const id = this.ids[row];
    this.updatedIds.strike(id, this.places[row]);
    if (!this.enteredIds.strike(id, this.places[row])) this.leftIds.push(id);

    const last = --this.count;
    this.index.setRow(this.ids[last], row);
    this.index.remove(slot);
    this.ids[row] = this.ids[last];
    this.serials[row] = this.serials[last];
    this.places[row] = this.places[last];
    this.masks[2 * row] = this.masks[2 * last];
    this.masks[2 * row + 1] = this.masks[2 * last + 1];
    this.motions?.replaceWithLast(row, last);
    const columns = this.enterColumns;
    for (let i = 0; i < columns.length; i++) columns[i].replaceWithLast(row, last);
  }

  private checkRow(row: number): void {
    if (row >>> 0 !== row || row >= this.count) throw misuse(`${this.name} has no row ${row}`);
  }

  private motionsOf(row: number): Motions {
    this.checkRow(row);
    if (!this.motions) throw misuse(`${this.name} has no position`);
    return this.motions;
  }

  private grow(): void {
    const capacity = Math.max(16, 2 * this.count);
    this.ids = resized(this.ids, capacity);
    this.serials = resized(this.serials, capacity);
    this.places = resized(this.places, capacity);
    this.masks = resized(this.masks, 2 * capacity);
    this.motions?.resize(capacity);
    for (const column of this.enterColumns) column.resize(capacity);
    this.publishColumns();
  }

  private publishColumns(): void {
    this.names.forEach((name, i) => (this.columns[name] = this.enterColumns[i].data));
  }
}
