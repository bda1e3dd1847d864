import { type ArchetypeInfo, isFluid } from "./catalog.js";
import { Changes } from "./changes.js";
import { type ColumnStorage, copyReals, resized } from "./column.js";
import type { TablePaths } from "./drawing/paths.js";
import { RowNews } from "./drawing/row-news.js";
import { RowPaths } from "./drawing/row-paths.js";
import { malformed, misuse } from "./errors.js";
import { NO_PARENT } from "./forest.js";
import type { IdIndex } from "./id-index.js";
import { isId } from "./id-list.js";
import { Marks } from "./marks.js";
import { decodedMotion } from "./motion-reader.js";
import { type Coverage, Motions, type Point } from "./motions.js";
import { Placement, type World } from "./placement.js";
import { copyPoint, copyPose, Lane, Pose } from "./pose.js";
import type { Reader } from "./reader.js";
import type { RealmBlock } from "./realm.js";
import type { ArchetypeSpec } from "./schema.js";
import { MOTION_STAMP, Stamps } from "./stamps.js";
import type { RealArray, Table } from "./table.js";
import { type Drawable, TableFields } from "./table-fields.js";
import type { Column, Item, Value } from "./values.js";

const TELEPORT = 1;

/** Where a value is worked out, on its way to the application. */
const drawn = new Float64Array(4);

/** A table's rows, and the records that change them. */
export class TableState implements Table {
  count = 0;
  ids = new Uint32Array(0);
  serials = new Float64Array(0);
  readonly columns: Record<string, Column>;
  /** Whether it has had a record since `endRecords`. */
  hasRecords = false;
  readonly fields: TableFields;
  readonly placement: Placement;
  /** Absent for a positionless archetype, and outside any realm. */
  motions: Motions | undefined;
  /** Absent outside a session, and for an archetype with no position and no smooth field. */
  paths: RowPaths | undefined;

  private readonly index: IdIndex;
  /** Absent if nothing of the archetype can come in a datagram. */
  private readonly stamps: Stamps | undefined;
  private readonly marks: Marks;
  private readonly updating: readonly ColumnStorage[];
  /** Absent then too, and in a timeline, which only reads the paths. */
  private news: RowNews | undefined;
  private tick = 0;
  private changes = new Changes();

  constructor(
    readonly info: ArchetypeInfo,
    readonly number: number,
    world: World,
    spec: ArchetypeSpec | undefined,
  ) {
    this.index = world.index;
    this.fields = new TableFields(info, spec);
    this.columns = this.fields.columns;
    this.updating = this.fields.updating;
    this.placement = new Placement(this, world);
    this.marks = new Marks(info.fields);
    if (isFluid(info)) this.stamps = new Stamps(this.fields.smooth.length);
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

  value(row: number, field: string, out?: number[]): Value | undefined {
    return this.fields.value(this.checkRow(row), field, out);
  }

  teamValue(row: number, field: string, out?: number[]): Value | undefined {
    return this.fields.teamValue(this.checkRow(row), field, out);
  }

  changed(row: number, field: string): boolean {
    return this.fields.changed(this.checkRow(row), field, this.changes);
  }

  changedItems(row: number, field: string): Item[] {
    return this.fields.changedItems(this.checkRow(row), field, this.changes);
  }

  moved(row: number): boolean {
    this.checkRow(row);
    return this.changes.isMarked(row) && (this.motions?.changedInFrame(row) ?? false);
  }

  parent(row: number): number | undefined {
    const parent = this.placement.parentOf(this.checkRow(row));
    return parent === NO_PARENT ? undefined : parent;
  }

  children(row: number): number[] {
    const id = this.ids[this.checkRow(row)];
    return this.placement.world.forest?.childrenOf(id) ?? [];
  }

  parentChanged(row: number): boolean {
    const id = this.ids[this.checkRow(row)];
    return this.placement.world.forest?.reparented.has(id) ?? false;
  }

  velocity(row: number, out: Point = [0, 0, 0]): Point {
    return copyPoint(this.placed(row).velocity(row), out);
  }

  position(row: number, tick: number, out: Point = [0, 0, 0]): Point {
    return copyPoint(this.placed(row).exactPose(row, tick, false), out);
  }

  pose(row: number, tick: number, out = new Pose()): Pose {
    return copyPose(this.placed(row).exactPose(row, tick, true), out);
  }

  offset(row: number, tick: number, out: Point = [0, 0, 0]): Point | undefined {
    if (this.parent(row) === undefined) return undefined;
    return copyPoint(this.placement.exactPoint(row, tick), out);
  }

  drawnPosition(row: number, tick: number, out: Point = [0, 0, 0]): Point {
    return copyPoint(this.placed(row).drawnPosition(row, tick), out);
  }

  drawnPose(row: number, tick: number, out = new Pose()): Pose {
    return copyPose(this.placed(row).drawnPose(row, tick, true), out);
  }

  drawnOffset(row: number, tick: number, out: Point = [0, 0, 0]): Point | undefined {
    if (this.parent(row) === undefined) return undefined;
    return copyPoint(this.placement.drawnOffset(row, tick), out);
  }

  drawnNumber(row: number, field: string, tick: number): number {
    const drawable = this.fields.drawable(field);
    if (drawable.lanes > 1)
      throw misuse(`${this.name}.${field} has several numbers: use drawnVector`);
    this.drawField(row, drawable, tick);
    return drawn[0];
  }

  drawnVector(row: number, field: string, tick: number, out: number[] = []): number[] {
    const drawable = this.fields.drawable(field);
    this.drawField(row, drawable, tick);
    for (let lane = 0; lane < drawable.lanes; lane++) out[lane] = drawn[lane];
    return out;
  }

  drawnPositions<A extends RealArray>(tick: number, out: A): A {
    return this.drawAll(tick, out, 3);
  }

  drawnPoses<A extends RealArray>(tick: number, out: A): A {
    return this.drawAll(tick, out, Lane.Size);
  }

  drawnColumn<A extends RealArray>(field: string, tick: number, out: A): A {
    const drawable = this.fields.drawable(field);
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
    this.paths = paths && new RowPaths(paths, isNewest, this.fields.smoothSources);
    this.news = isNewest ? this.emptyNews() : undefined;
  }

  /** Empties the table, and gives back its rows' memory. The caller clears the shared index. */
  reset(block: RealmBlock | undefined, children: ReadonlySet<number> | undefined): void {
    const positioned = block && this.info.position !== "none";
    this.motions = positioned ? new Motions(block.realm, block.steps[this.number]) : undefined;
    this.clearChanges();
    if (this.ids.length === 0) return;
    for (let row = 0; row < this.count; row++) {
      const id = this.ids[row];
      const keepsPaths =
        this.stamps && children && !children.has(id) && this.parent(row) === undefined;
      if (keepsPaths) this.paths?.setAside(row, id, this.serials[row]);
      else this.paths?.leave(row, row);
    }
    this.paths?.clear();
    this.news &&= this.emptyNews();
    this.stamps?.clear();
    this.placement.clear();
    this.count = 0;
    this.ids = new Uint32Array(0);
    this.serials = new Float64Array(0);
    this.changes = new Changes();
    this.fields.clear();
  }

  clearChanges(): void {
    this.changes.clear();
    this.fields.clearChanges();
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
    this.fields.team?.enter(row);
    const { position } = this.info;
    if (position !== "none") {
      if (!this.motions) throw malformed("a positioned entity outside any realm");
      this.motions.readFirst(reader, row, position === "moving");
    }
    const columns = this.fields.entering;
    for (let i = 0; i < columns.length; i++) columns[i].read(reader, row, false);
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
      this.updating[field].read(reader, row, true);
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
      const stamp = stamps.get(row, MOTION_STAMP);
      if (motions.readRecord(reader, row, coverage, isNudged, stamp, news)) {
        stamps.set(row, MOTION_STAMP, tick);
        changes.update(row, id);
      }
    }
    const count = marks.readSmooth(reader);
    reader.skipPadding();
    for (let i = 0; i < count; i++) {
      const field = marks.marked[i];
      const smooth = marks.smoothPlaces[field];
      if (tick <= stamps.get(row, MOTION_STAMP + 1 + smooth)) {
        this.fields.discards[smooth].read(reader, 0, false);
        continue;
      }
      stamps.set(row, MOTION_STAMP + 1 + smooth, tick);
      this.fields.smooth[smooth].read(reader, row, false);
      changes.update(row, id);
      changes.addField(row, field);
      news?.swung(row, smooth);
    }
  }

  readTeamRecord(reader: Reader, row: number, id: number): void {
    const { team } = this.fields;
    if (!team) throw malformed(`a team record of id ${id}, which has no team fields`);
    this.changes.update(row, id);
    team.read(reader, row, this.changes);
  }

  /** Applies the rest of a parent record, and says whether the entity was held before this frame. */
  readParent(reader: Reader, row: number, parent: number): boolean {
    const wasHeld = !this.changes.hasEntered(row);
    if (wasHeld) {
      const trail = this.placement.beginTrail(row, (reader.u8() & TELEPORT) !== 0);
      this.motions!.readAfresh(reader, row, this.info.position === "moving");
      this.paths!.reparent(row, decodedMotion, trail);
      this.stamps?.set(row, MOTION_STAMP, this.tick);
      this.changes.update(row, this.ids[row]);
    }
    this.placement.setParent(row, parent);
    return wasHeld;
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
    this.placement.replaceWithLast(row, last);
    this.fields.replaceWithLast(row, last);
  }

  private emptyNews(): RowNews | undefined {
    return this.paths && this.stamps && new RowNews(this.paths, this.fields.smooth.length);
  }

  private drawAll<A extends RealArray>(tick: number, out: A, lanes: number): A {
    this.checkRoom(out, lanes);
    if (this.count > 0) this.placed(0).drawAll(tick, out, lanes);
    return out;
  }

  private drawField(row: number, { column, smooth }: Drawable, tick: number): void {
    this.checkRow(row);
    if (smooth >= 0 && this.paths) this.paths.drawField(row, smooth, tick, drawn);
    else copyReals(column, row, drawn);
  }

  private checkRoom({ length }: RealArray, lanes: number): void {
    if (!(length >= this.count * lanes))
      throw misuse(
        `drawing ${this.name} takes ${this.count * lanes} entries, and out has ${length}`,
      );
  }

  private checkRow(row: number): number {
    if (row >>> 0 !== row || row >= this.count) throw misuse(`${this.name} has no row ${row}`);
    return row;
  }

  private placed(row: number): Placement {
    this.checkRow(row);
    if (!this.motions) throw misuse(`${this.name} has no position`);
    return this.placement;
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
    this.placement.resize(capacity);
    this.fields.resize(capacity);
  }
}
