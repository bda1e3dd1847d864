import { type ArchetypeInfo, findableByName } from "./catalog.js";
import { Changes } from "./changes.js";
import { type ColumnStorage, createColumn, resized } from "./column.js";
import { readMask } from "./decode-value.js";
import { malformed, misuse } from "./errors.js";
import type { IdIndex } from "./id-index.js";
import { isId } from "./id-list.js";
import { Mode, Motions, type Point, readMode } from "./motions.js";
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

  private readonly namedColumns = new Map<string, ColumnStorage>();
  private readonly enterColumns: ColumnStorage[] = [];
  private readonly updateColumns: ColumnStorage[] = [];
  /** Each updatable field's bit in an update's mask. */
  private readonly maskBits = new Map<string, number>();
  /** Absent for a positionless archetype, and outside any realm. */
  private motions: Motions | undefined;
  private changes = new Changes();

  constructor(
    readonly info: ArchetypeInfo,
    readonly number: number,
    private readonly tickHz: number,
    private readonly index: IdIndex,
  ) {
    const findable = findableByName(info.fields);
    for (const field of info.fields) {
      const { name, audience, type } = field;
      if (audience !== "all" && audience !== "enter") continue;
      const column = createColumn(type);
      this.enterColumns.push(column);
      if (audience === "all") this.updateColumns.push(column);
      if (!findable.includes(field)) continue;
      this.namedColumns.set(name, column);
      if (audience === "all") this.maskBits.set(name, this.updateColumns.length - 1);
    }
    this.publishColumns();
  }

  get name(): string {
    return this.info.name;
  }

  get entered(): Uint32Array {
    return this.changes.entered.view;
  }

  get updated(): Uint32Array {
    return this.changes.updated.view;
  }

  get left(): Uint32Array {
    return this.changes.left.view;
  }

  rowOf(id: number): number {
    const slot = isId(id) ? this.index.find(id) : -1;
    return slot >= 0 && this.index.tableAt(slot) === this.number ? this.index.rowAt(slot) : -1;
  }

  changed(row: number, field: string): boolean {
    this.checkRow(row);
    if (this.changes.hasEntered(row)) return field in this.columns;
    const bit = this.maskBits.get(field);
    return bit !== undefined && this.changes.hasField(row, bit);
  }

  moved(row: number): boolean {
    this.checkRow(row);
    return this.changes.isMarked(row) && (this.motions?.changedInFrame(row) ?? false);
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
    this.changes = new Changes();
    for (const column of this.enterColumns) column.clear();
    this.publishColumns();
  }

  clearChanges(): void {
    this.changes.clear();
  }

  beginFrame(tick: number): void {
    if (this.motions) this.motions.tick = tick;
  }

  endFrame(): void {
    this.changes.endFrame();
  }

  /** Adds a row from the rest of an enter record. */
  readEnter(reader: Reader, id: number, serial: number): void {
    if (this.count === this.ids.length) this.grow();
    const row = this.count++;
    this.index.add(id, this.number, row);
    this.ids[row] = id;
    this.serials[row] = serial;
    this.changes.enter(row, id);
    const { position } = this.info;
    if (position !== "none") {
      if (!this.motions) throw malformed("a positioned entity outside any realm");
      this.motions.readFirst(
        reader,
        row,
        position === "static" ? Mode.FullStart : readMode(reader),
      );
    }
    const columns = this.enterColumns;
    for (let i = 0; i < columns.length; i++) columns[i].read(reader, row);
  }

  /** Applies the rest of an update record. */
  readUpdate(reader: Reader, row: number, head: number): void {
    const form = head & 3;
    if (form !== 0) {
      if (!this.motions) throw malformed("a motion for a positionless entity");
      if (form === 3) this.motions.read(reader, row, readMode(reader));
      else if (!this.motions.readUsual(reader, row, form === 2))
        this.motions.read(reader, row, form === 2 ? Mode.Segment : 0);
    }
    this.changes.update(row, head >>> 3);
    if (head & 4) this.readChangedFields(reader, row);
  }

  /** Removes the entity in a slot of the index. The last row takes its place. */
  remove(slot: number): void {
    const row = this.index.rowAt(slot);
    const last = --this.count;
    this.changes.leave(row, this.ids[row], last);
    this.index.setRow(this.ids[last], row);
    this.index.remove(slot);
    this.ids[row] = this.ids[last];
    this.serials[row] = this.serials[last];
    this.motions?.replaceWithLast(row, last);
    const columns = this.enterColumns;
    for (let i = 0; i < columns.length; i++) columns[i].replaceWithLast(row, last);
  }

  private readChangedFields(reader: Reader, row: number): void {
    const count = this.updateColumns.length;
    const mask = readMask(reader, count);
    if (count > 0) this.readMarkedFields(reader, row, 0, reader.data[mask]);
    for (let byte = 1; byte * 8 < count; byte++)
      this.readMarkedFields(reader, row, byte, reader.data[mask + byte]);
  }

  private readMarkedFields(reader: Reader, row: number, byte: number, marked: number): void {
    const columns = this.updateColumns;
    this.changes.addFields(row, byte, marked);
    for (let rest = marked; rest !== 0; rest &= rest - 1) {
      columns[byte * 8 + 31 - Math.clz32(rest & -rest)].read(reader, row);
    }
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
    this.changes.resize(capacity);
    this.motions?.resize(capacity);
    for (const column of this.enterColumns) column.resize(capacity);
    this.publishColumns();
  }

  private publishColumns(): void {
    for (const [name, { data }] of this.namedColumns) this.columns[name] = data;
  }
}
