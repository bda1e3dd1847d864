import { copyReals, resized } from "./column.js";
import type { Trail } from "./drawing/trails.js";
import { type Forest, MAX_ANCESTORS, NO_PARENT } from "./forest.js";
import type { IdIndex } from "./id-index.js";
import { carry, face, Lane, relate, unturn } from "./pose.js";
import type { RealArray } from "./table.js";
import type { TableState } from "./table-state.js";

/** What all the tables of a store share. */
export interface World {
  readonly tables: readonly TableState[];
  readonly index: IdIndex;
  readonly tickHz: number;
  /** Absent until the first parent record since a reset. */
  forest?: Forest;
}

/** Where the pose of an entity is worked out, and then that of each ancestor. */
const poses = Array.from({ length: MAX_ANCESTORS + 1 }, () => new Float64Array(Lane.Size));
const [own] = poses;
const facing = new Float64Array(4);

/**
 * Where the rows of one positioned table are in the realm, through their parents. What a method gives
 * is good until the next call. Ancestors are followed only after a frame has proved them sound, or
 * `hasAncestors` has.
 */
export class Placement {
  /** Each row's parent's id + 1. It is absent until a row has one. */
  private parents: Int32Array | undefined;

  constructor(
    private readonly table: TableState,
    readonly world: World,
  ) {}

  parentOf(row: number): number {
    return this.parents ? this.parents[row] - 1 : NO_PARENT;
  }

  setParent(row: number, parent: number): void {
    if (parent !== NO_PARENT) this.parents ??= new Int32Array(this.table.ids.length);
    if (this.parents) this.parents[row] = parent + 1;
  }

  resize(capacity: number): void {
    this.parents &&= resized(this.parents, capacity);
  }

  replaceWithLast(row: number, last: number): void {
    if (!this.parents) return;
    this.parents[row] = this.parents[last];
    this.parents[last] = 0;
  }

  clear(): void {
    this.parents = undefined;
  }

  /** A row's point by the server's latest word. For a child that is its offset. */
  exactPoint(row: number, tick: number, depth = 0): Float64Array {
    const motions = this.table.motions!;
    const out = poses[depth];
    motions.evaluate(row, tick, out);
    if (this.parentOf(row) === NO_PARENT) motions.place(out);
    else motions.placeOffset(out);
    return out;
  }

  /** The rotation is right only if it is wanted. */
  exactPose(row: number, tick: number, wantsRotation: boolean, depth = 0): Float64Array {
    const out = this.exactPoint(row, tick, depth);
    if (wantsRotation) this.faceLatest(row, out);
    const slot = this.parentSlot(row);
    if (slot < 0) return out;
    const parent = this.at(slot).exactPose(this.world.index.rowAt(slot), tick, true, depth + 1);
    carry(parent, out, this.table.motions!.axes);
    return out;
  }

  /** A velocity in place of the position, with the latest rotation. They compose as a pose does. */
  velocity(row: number, depth = 0): Float64Array {
    const motions = this.table.motions!;
    const out = poses[depth];
    motions.velocity(row, this.world.tickHz, out);
    if (depth > 0) this.faceLatest(row, out);
    const slot = this.parentSlot(row);
    if (slot >= 0)
      carry(this.at(slot).velocity(this.world.index.rowAt(slot), depth + 1), out, motions.axes);
    return out;
  }

  /** The rotation is right only if it is wanted. */
  drawnPose(row: number, tick: number, wantsRotation: boolean, depth = 0): Float64Array {
    const out = poses[depth];
    if (this.drawTrail(row, tick, out)) return out;
    this.drawPoint(row, tick, out);
    if (wantsRotation) this.faceDrawn(row, tick, out);
    if (this.parentOf(row) !== NO_PARENT)
      carry(this.drawParent(row, tick, depth + 1), out, this.table.motions!.axes);
    return out;
  }

  /** `drawnPose`'s position, by a shorter way in a table that has nothing to do with attachments. */
  drawnPosition(row: number, tick: number): Float64Array {
    if (!this.isPlain) return this.drawnPose(row, tick, false);
    this.drawPoint(row, tick, own);
    return own;
  }

  /** Writes the first `lanes` numbers of every row's drawn pose. Neighbours with one parent share the work of placing it. */
  drawAll(tick: number, out: RealArray, lanes: number): void {
    const { count, motions } = this.table;
    const { isPlain } = this;
    let placed = NO_PARENT;
    for (let row = 0; row < count; row++) {
      if (isPlain || !this.drawTrail(row, tick, own)) {
        this.drawPoint(row, tick, own);
        if (lanes > 3) this.faceDrawn(row, tick, own);
        const parent = this.parentOf(row);
        if (parent !== NO_PARENT) {
          if (parent !== placed) this.drawParent(row, tick, 1);
          carry(poses[1], own, motions!.axes);
          placed = parent;
        }
      }
      for (let lane = 0; lane < lanes; lane++) out[lanes * row + lane] = own[lane];
    }
  }

  /** For a child. */
  drawnOffset(row: number, tick: number): Float64Array {
    if (this.drawTrail(row, tick, own)) relate(this.drawParent(row, tick, 1), own);
    else this.drawPoint(row, tick, own);
    return own;
  }

  /** Where a row has been drawn, for when its parent is about to change. Only the newest store keeps that. */
  beginTrail(row: number, isTeleport: boolean): Trail | undefined {
    const { paths, isNewest } = this.table.paths!;
    const trail = isNewest && this.hasAncestors(row, 0) ? paths.trails.add(isTeleport) : undefined;
    for (let i = 0; trail && i < trail.count - 1; i++) this.note(row, trail, i, trail.first + i);
    return trail;
  }

  endTrail(row: number): void {
    const paths = this.table.paths!;
    const trail = paths.isNewest ? paths.reparenting(row)?.trail : undefined;
    if (trail?.poses) this.note(row, trail, trail.count - 1, trail.arrival);
  }

  private get isPlain(): boolean {
    return this.parents === undefined && !this.table.paths!.hasReparentings;
  }

  private drawParent(row: number, tick: number, depth: number): Float64Array {
    const slot = this.parentSlot(row);
    return this.at(slot).drawnPose(this.world.index.rowAt(slot), tick, true, depth);
  }

  private note(row: number, trail: Trail, place: number, tick: number): void {
    const { ticks } = this.table.paths!.paths;
    const { lastDrawn } = ticks;
    trail.poses!.set(this.drawnPose(row, tick, true), place * Lane.Size);
    ticks.lastDrawn = lastDrawn;
  }

  /** Whether all that a row hangs from are there, as they need not be between a frame's blocks. */
  private hasAncestors(row: number, depth: number): boolean {
    if (!this.table.motions) return false;
    if (this.parentOf(row) === NO_PARENT) return true;
    const slot = this.parentSlot(row);
    if (slot < 0 || depth === MAX_ANCESTORS) return false;
    return this.at(slot).hasAncestors(this.world.index.rowAt(slot), depth + 1);
  }

  /** Gives the pose of a row whose path does not say where it is at a tick, since its parent changed after that. */
  private drawTrail(row: number, tick: number, out: Float64Array): boolean {
    const paths = this.table.paths!;
    const trail = paths.reparenting(row)?.trail;
    if (!trail?.poses || !(tick < trail.arrival || paths.isAhead(row))) return false;
    paths.paths.ticks.draw(tick);
    trail.draw(tick, out);
    return true;
  }

  /** Gives a row's point on its own path. For a child that is its offset. */
  private drawPoint(row: number, tick: number, out: Float64Array): void {
    const motions = this.table.motions!;
    const isOnPath = this.table.paths!.drawMotion(row, tick, out);
    if (!isOnPath) motions.evaluate(row, tick, out);
    if (this.parentOf(row) !== NO_PARENT) return motions.placeOffset(out);
    motions.place(out);
    if (isOnPath) motions.confine(out);
  }

  private faceLatest(row: number, out: Float64Array): void {
    const field = this.table.fields.facing;
    if (!field) return unturn(out);
    copyReals(field.column, row, facing);
    face(out, facing, field.lanes === 1);
  }

  private faceDrawn(row: number, tick: number, out: Float64Array): void {
    const field = this.table.fields.facing;
    if (!field || field.smooth < 0) return this.faceLatest(row, out);
    this.table.paths!.drawField(row, field.smooth, tick, facing);
    face(out, facing, field.lanes === 1);
  }

  /** The slot of a row's parent in the index, or -1. */
  private parentSlot(row: number): number {
    const parent = this.parentOf(row);
    return parent === NO_PARENT ? -1 : this.world.index.find(parent);
  }

  private at(slot: number): Placement {
    return this.world.tables[this.world.index.tableAt(slot)].placement;
  }
}
