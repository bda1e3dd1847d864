import { type ArchetypeInfo, findableByName, isFluid } from "./catalog.js";
import { Changes } from "./changes.js";
import { type ColumnStorage, copyReals, createColumn, resized } from "./column.js";
import type { TablePaths } from "./drawing/paths.js";
import { RowNews } from "./drawing/row-news.js";
import { RowPaths } from "./drawing/row-paths.js";
import { excerpt, malformed, misuse } from "./errors.js";
import { isContinuous, lanesOf } from "./field-type.js";
import type { IdIndex } from "./id-index.js";
import { isId } from "./id-list.js";
import { Marks } from "./marks.js";
import { decodedMotion } from "./motion-reader.js";
import { type Coverage, Motions, type Point } from "./motions.js";
import type { Reader } from "./reader.js";
import type { RealmBlock } from "./realm.js";
import { MOTION_STAMP, Stamps } from "./stamps.js";
import { TeamFields } from "./team.js";
import type { Column, Value } from "./values.js";

/** What a whole table can be drawn into. */
export type RealArray = Float32Array | Float64Array;

/**
 * The held entities of one archetype, in rows 0 to `count` − 1.
 *
 * Any frame may move rows and replace arrays. So keep ids, not rows, and fetch arrays afresh after
 * a frame. Arrays may be longer than `count`, and are not yours to write.
 */
export interface Table<
  Columns = Readonly<Record<string, Column>>,
  TeamValues = Readonly<Record<string, Value>>,
> {
  /** The archetype's name. */
  readonly name: string;
  /** The archetype's entry in the catalog. */
  readonly info: ArchetypeInfo;
  readonly count: number;
  /** Each row's network id. */
  readonly ids: Uint32Array;
  /** Each row's serial, or 0 if the archetype is not referable. */
  readonly serials: Float64Array;
  /** Columns by field name. A field that does not travel to every holder has none: see `teamValue`. */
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
  /**
   * A team field's value, or `undefined` while the server keeps it from this session. An entity has
   * all of its team fields or none. Pass `out` to reuse it for a vector or a quaternion.
   */
  teamValue<N extends keyof TeamValues & string>(
    row: number,
    field: N,
    out?: number[],
  ): TeamValues[N] | undefined;
  /** Whether the last frame brought a value for this field, or took a team field away. */
  changed(row: number, field: (keyof Columns | keyof TeamValues) & string): boolean;
  /** Whether the last frame brought a new position or velocity, in an enter or an update. */
  moved(row: number): boolean;
  /** Where the server's latest word puts the entity at a tick, which may be fractional. Pass `out` to reuse it. */
  position(row: number, tick: number, out?: Point): Point;
  /**
   * Where to draw the entity at a render tick: on the path that it took, which is kept for a second
   * or the render delay. Past what the client has heard, it goes on for 0.4 s and then stands. If
   * that guess turns out wrong, the difference fades.
   */
  drawnPosition(row: number, tick: number, out?: Point): Point;
  /**
   * A float or an angle, to draw at a render tick. A smooth field is between the values that it
   * had, by the shorter arc, and any other has its latest.
   */
  drawnNumber(row: number, field: keyof Columns & string, tick: number): number;
  /** `drawnNumber`, for a vector or a quaternion. Pass `out` to reuse it. */
  drawnVector(row: number, field: keyof Columns & string, tick: number, out?: number[]): number[];
  /** Writes every row's `drawnPosition` to `out`, which needs three entries a row. */
  drawnPositions<A extends RealArray>(tick: number, out: A): A;
  /** Writes every row's `drawnNumber` or `drawnVector` to `out`, laid out as the field's column is. */
  drawnColumn<A extends RealArray>(field: keyof Columns & string, tick: number, out: A): A;
  /** The velocity at which the entity is extrapolated, in the realm's units a second. */
  velocity(row: number, out?: Point): Point;
}

/** A field that can be drawn. */
interface Drawable {
  readonly column: ColumnStorage;
  readonly lanes: number;
  /** Its place among the smooth fields, or -1. */
  readonly smooth: number;
}

/** Where a point or a value is worked out, on its way to the application. */
const drawn = new Float64Array(4);

export class TableState implements Table {
  count = 0;
  ids = new Uint32Array(0);
  serials = new Float64Array(0);
  readonly columns = Object.create(null) as Record<string, Column>;
  /** Whether it has had a record since `endRecords`. */
  hasRecords = false;

  private readonly namedColumns = new Map<string, ColumnStorage>();
  private readonly enterColumns: ColumnStorage[] = [];
  private readonly updateColumns: ColumnStorage[] = [];
  private readonly smoothColumns: ColumnStorage[] = [];
  /** A row of each smooth field, for the values that are passed over. */
  private readonly discards: ColumnStorage[] = [];
  /** Absent if nothing of the archetype can come in a datagram. */
  private readonly stamps: Stamps | undefined;
  private readonly drawables = new Map<string, Drawable>();
  private readonly marks: Marks;
  /** Each field's place in `updateColumns`. */
  private readonly maskBits = new Map<string, number>();
  /** Absent if the archetype has no team fields. */
  private readonly team: TeamFields | undefined;
  /** Each team field's place among those. */
  private readonly teamPlaces = new Map<string, number>();
  /** Absent for a positionless archetype, and outside any realm. */
  private motions: Motions | undefined;
  /** Absent outside a session, and if nothing of the archetype is drawn between ticks. */
  private paths: RowPaths | undefined;
  /** Absent too in a timeline, which only reads the paths. */
  private news: RowNews | undefined;
  private tick = 0;
  private changes = new Changes();

  constructor(
    readonly info: ArchetypeInfo,
    readonly number: number,
    private readonly tickHz: number,
    private readonly index: IdIndex,
  ) {
    const findable = findableByName(info.fields);
    for (const field of info.fields) {
      const { name, audience, type, smooth } = field;
      if (audience !== "all" && audience !== "enter") continue;
      const column = createColumn(type);
      this.enterColumns.push(column);
      if (audience === "all") this.updateColumns.push(column);
      const place = smooth ? this.smoothColumns.push(column) - 1 : -1;
      if (smooth) this.discards.push(createColumn(type));
      if (!findable.includes(field)) continue;
      this.namedColumns.set(name, column);
      if (audience === "all") this.maskBits.set(name, this.updateColumns.length - 1);
      if (isContinuous(type))
        this.drawables.set(name, { column, lanes: lanesOf(type), smooth: place });
    }
    const teamFields = info.fields.filter(({ audience }) => audience === "team");
    if (teamFields.length > 0) this.team = new TeamFields(teamFields, this.updateColumns.length);
    teamFields.forEach((field, place) => {
      if (findable.includes(field)) this.teamPlaces.set(field.name, place);
    });
    this.marks = new Marks(info.fields);
    if (isFluid(info)) this.stamps = new Stamps(this.smoothColumns.length);
    for (const column of this.discards) column.resize(1);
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

  /** Whether any row has a velocity. */
  get holdsMotion(): boolean {
    return this.motions !== undefined && this.motions.segments > 0;
  }

  rowOf(id: number): number {
    const slot = isId(id) ? this.index.find(id) : -1;
    return slot >= 0 && this.index.tableAt(slot) === this.number ? this.index.rowAt(slot) : -1;
  }

  teamValue(row: number, field: string, out?: number[]): Value | undefined {
    this.checkRow(row);
    const place = this.teamPlaces.get(field);
    if (place === undefined)
      throw misuse(`${this.name} has no team field ${JSON.stringify(excerpt(String(field)))}`);
    return this.team!.value(row, place, out);
  }

  changed(row: number, field: string): boolean {
    this.checkRow(row);
    const place = this.team && this.teamPlaces.get(field);
    if (place !== undefined) return this.changes.hasField(row, this.team!.firstBit + place);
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
    const motions = this.motionsOf(row);
    motions.evaluate(row, tick, drawn);
    motions.place(drawn);
    return copyPoint(out);
  }

  drawnPosition(row: number, tick: number, out: Point = [0, 0, 0]): Point {
    this.drawPosition(row, tick);
    return copyPoint(out);
  }

  drawnNumber(row: number, field: string, tick: number): number {
    const drawable = this.drawable(field);
    if (drawable.lanes > 1)
      throw misuse(`${this.name}.${field} has several numbers: use drawnVector`);
    this.drawField(row, drawable, tick);
    return drawn[0];
  }

  drawnVector(row: number, field: string, tick: number, out: number[] = []): number[] {
    const drawable = this.drawable(field);
    this.drawField(row, drawable, tick);
    for (let lane = 0; lane < drawable.lanes; lane++) out[lane] = drawn[lane];
    return out;
  }

  drawnPositions<A extends RealArray>(tick: number, out: A): A {
    this.checkRoom(out, 3);
    for (let row = 0; row < this.count; row++) {
      this.drawPosition(row, tick);
      for (let axis = 0; axis < 3; axis++) out[3 * row + axis] = drawn[axis];
    }
    return out;
  }

  drawnColumn<A extends RealArray>(field: string, tick: number, out: A): A {
    const drawable = this.drawable(field);
    const { lanes } = drawable;
    this.checkRoom(out, lanes);
    for (let row = 0; row < this.count; row++) {
      this.drawField(row, drawable, tick);
      for (let lane = 0; lane < lanes; lane++) out[lanes * row + lane] = drawn[lane];
    }
    return out;
  }

  /** For a table that is empty, or about to be. */
  usePaths(paths: TablePaths | undefined, isNewest: boolean): void {
    this.paths = paths && new RowPaths(paths, isNewest, this.smoothColumns);
    this.news = isNewest ? this.emptyNews() : undefined;
  }

  /** Empties the table, and gives back its rows' memory. The caller clears the shared index. */
  reset(block: RealmBlock | undefined, keepsPaths: boolean): void {
    const positioned = block && this.info.position !== "none";
    this.motions = positioned ? new Motions(block.realm, block.steps[this.number]) : undefined;
    this.clearChanges();
    if (this.ids.length === 0) return;
    for (let row = 0; row < this.count; row++) {
      if (keepsPaths) this.paths?.setAside(row, this.ids[row], this.serials[row]);
      else this.paths?.leave(row, row);
    }
    this.paths?.clear();
    this.news &&= this.emptyNews();
    this.stamps?.clear();
    this.team?.clear();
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
    this.tick = tick;
    this.motions?.beginFrame(tick);
  }

  endFrame(): void {
    this.changes.endFrame();
    this.paths?.endFrame();
  }

  /** Adds a row from the rest of an enter record. */
  readEnter(reader: Reader, id: number, serial: number): void {
    if (this.count === this.ids.length) this.grow();
    const row = this.count++;
    this.index.add(id, this.number, row);
    this.ids[row] = id;
    this.serials[row] = serial;
    this.changes.enter(row, id);
    this.stamps?.enter(row, this.tick);
    this.team?.enter(row);
    const { position } = this.info;
    if (position !== "none") {
      if (!this.motions) throw malformed("a positioned entity outside any realm");
      this.motions.readFirst(reader, row, position === "moving");
    }
    const columns = this.enterColumns;
    for (let i = 0; i < columns.length; i++) columns[i].read(reader, row);
    this.paths?.enter(row, id, serial, decodedMotion);
  }

  /** Applies the rest of an update record, which covers the last `span` ticks. */
  readUpdate(reader: Reader, row: number, id: number, span: number): void {
    const { news } = this;
    if (news?.has(row)) news.tell(row, this.motions, this.tick - span);
    const isNudged = reader.flag();
    if (isNudged || reader.flag()) {
      if (!this.motions) throw malformed("a motion for a positionless entity");
      this.motions.readUpdate(reader, row, span, isNudged, news);
    }
    this.changes.update(row, id);
    const { marks } = this;
    const count = marks.read(reader);
    for (let i = 0; i < count; i++) {
      const field = marks.marked[i];
      this.updateColumns[field].read(reader, row);
      this.changes.addField(row, field);
      const smooth = marks.smoothPlaces[field];
      if (smooth >= 0) news?.swung(row, smooth);
    }
  }

  /** Applies the rest of a motion record, as far as it is news. The row is -1 if the entity is not held. */
  readMotionRecord(reader: Reader, row: number, id: number, coverage: Coverage): void {
    const { marks, motions, news, changes } = this;
    const stamps = this.stamps!;
    const { tick } = coverage;
    if (row >= 0 && news?.has(row)) news.tell(row, motions, coverage.covered);
    const isNudged = reader.flag();
    if (isNudged || reader.flag()) {
      if (!motions || this.info.position !== "moving")
        throw malformed("a motion for an entity that is no mover in a realm");
      const stamp = stamps.raise(row, MOTION_STAMP, tick);
      motions.readRecord(reader, row, coverage, isNudged, stamp, news);
      if (tick > stamp) changes.update(row, id);
    }
    const count = marks.readSmooth(reader);
    reader.skipPadding();
    for (let i = 0; i < count; i++) {
      const field = marks.marked[i];
      const smooth = marks.smoothPlaces[field];
      if (tick <= stamps.raise(row, MOTION_STAMP + 1 + smooth, tick)) {
        this.discards[smooth].read(reader, 0);
        continue;
      }
      this.smoothColumns[smooth].read(reader, row);
      changes.update(row, id);
      changes.addField(row, field);
      news?.swung(row, smooth);
    }
  }

  readTeamRecord(reader: Reader, row: number, id: number): void {
    if (!this.team) throw malformed(`a team record of id ${id}, which has no team fields`);
    this.changes.update(row, id);
    this.team.read(reader, row, this.changes);
  }

  /** Ends a block of records, which covers the ticks after `covered`. */
  endRecords(covered: number): void {
    this.hasRecords = false;
    this.news?.tellAll(this.count, this.motions, covered);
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
    this.paths?.leave(row, last);
    this.stamps?.replaceWithLast(row, last);
    this.team?.replaceWithLast(row, last);
    const columns = this.enterColumns;
    for (let i = 0; i < columns.length; i++) columns[i].replaceWithLast(row, last);
  }

  private emptyNews(): RowNews | undefined {
    return this.paths && new RowNews(this.paths, this.smoothColumns.length);
  }

  private drawPosition(row: number, tick: number): void {
    const motions = this.motionsOf(row);
    const isOnPath = this.paths?.drawMotion(row, tick, drawn);
    if (!isOnPath) motions.evaluate(row, tick, drawn);
    motions.place(drawn);
    if (isOnPath) motions.confine(drawn);
  }

  private drawField(row: number, { column, smooth }: Drawable, tick: number): void {
    this.checkRow(row);
    if (smooth >= 0 && this.paths) this.paths.drawField(row, smooth, tick, drawn);
    else copyReals(column, row, drawn);
  }

  private drawable(field: string): Drawable {
    const drawable = this.drawables.get(field);
    if (drawable) return drawable;
    const name = JSON.stringify(excerpt(String(field)));
    throw misuse(`${this.name} has no float, angle, vector or quaternion ${name}`);
  }

  private checkRoom({ length }: RealArray, lanes: number): void {
    if (!(length >= this.count * lanes))
      throw misuse(
        `drawing ${this.name} takes ${this.count * lanes} entries, and out has ${length}`,
      );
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
    this.paths?.resize(capacity);
    this.news?.resize(capacity);
    this.stamps?.resize(capacity);
    this.team?.resize(capacity);
    for (const column of this.enterColumns) column.resize(capacity);
    this.publishColumns();
  }

  private publishColumns(): void {
    for (const [name, { data }] of this.namedColumns) this.columns[name] = data;
  }
}

function copyPoint(out: Point): Point {
  for (let axis = 0; axis < 3; axis++) out[axis] = drawn[axis];
  return out;
}
