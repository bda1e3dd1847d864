import { type ColumnStorage, copyReals, resized } from "../column.js";
import { NO_TELEPORT } from "./field-paths.js";
import type { Reparenting, TablePaths } from "./paths.js";
import type { Trail } from "./trails.js";

const value = new Float64Array(4);

/** Ties one table's rows to their paths. The newest store's table writes them, and the timeline's follows. */
export class RowPaths {
  private keys = new Int32Array(0);
  /** Within a reset that ends a silence: what each id had, until it enters again. */
  private readonly former = new Map<number, { serial: number; key: number }>();

  constructor(
    readonly paths: TablePaths,
    readonly isNewest: boolean,
    private readonly smoothColumns: readonly ColumnStorage[],
  ) {}

  resize(capacity: number): void {
    this.keys = resized(this.keys, capacity);
  }

  /** Follows the reading of a row's fields. */
  enter(row: number, id: number, serial: number, motion: Float64Array): void {
    const { paths, smoothColumns } = this;
    const former = this.former.size > 0 ? this.former.get(id) : undefined;
    if (former?.serial === serial && (paths.motion?.couldReach(former.key, motion) ?? true)) {
      this.former.delete(id);
      return this.carry(row, former.key, motion);
    }
    const key = (this.keys[row] = this.isNewest ? paths.newKey() : paths.awaitedKey());
    if (!this.isNewest) return;
    paths.motion?.open(key, motion);
    for (let field = 0; field < smoothColumns.length; field++) {
      copyReals(smoothColumns[field], row, value);
      paths.fields[field].open(key, value);
    }
  }

  turn(row: number, motion: Float64Array, since: number, isTeleport: boolean): void {
    this.paths.motion?.turn(this.keys[row], motion, since, isTeleport);
  }

  /** Takes a row's new value of the smooth field that is `field`-th among those. */
  swing(row: number, field: number, covered: number, teleportAt: number): void {
    copyReals(this.smoothColumns[field], row, value);
    this.paths.fields[field].swing(this.keys[row], value, covered, teleportAt);
  }

  /** Follows a parent record of an entity that was held. */
  reparent(row: number, motion: Float64Array, trail: Trail | undefined): void {
    if (this.isNewest) this.paths.reparent(this.keys[row], motion, trail);
    else this.reparenting(row)!.awaited--;
  }

  /** Whether any row may have changed its parent. */
  get hasReparentings(): boolean {
    return this.paths.reparentings !== undefined;
  }

  reparenting(row: number): Reparenting | undefined {
    return this.paths.reparentings?.get(this.keys[row]);
  }

  /** Whether a row's path is from a parent that this store has yet to hear of. */
  isAhead(row: number): boolean {
    return !this.isNewest && (this.reparenting(row)?.awaited ?? 0) > 0;
  }

  /** The entity leaves, and the last row takes its place. */
  leave(row: number, last: number): void {
    if (this.isNewest) this.paths.end(this.keys[row]);
    else this.paths.release(this.keys[row]);
    this.keys[row] = this.keys[last];
  }

  /** Keeps a row's paths through this frame's reset, in case its entity enters again. */
  setAside(row: number, id: number, serial: number): void {
    this.former.set(id, { serial, key: this.keys[row] });
  }

  /** Gives back the rows' memory, once each has left or been set aside. */
  clear(): void {
    this.keys = new Int32Array(0);
  }

  endFrame(): void {
    if (this.former.size === 0) return;
    for (const { key } of this.former.values()) this.paths.end(key);
    this.former.clear();
  }

  /** Gives a point in steps, or says that the row has no path to go by. */
  drawMotion(row: number, tick: number, out: Float64Array): boolean {
    const { motion } = this.paths;
    if (!motion || this.isAhead(row)) return false;
    motion.draw(this.keys[row], tick, out);
    return true;
  }

  drawField(row: number, field: number, tick: number, out: Float64Array): void {
    this.paths.fields[field].draw(this.keys[row], tick, out);
  }

  /** Takes an enter as an update that covers the silence. */
  private carry(row: number, key: number, motion: Float64Array): void {
    const { heardBefore } = this.paths.ticks;
    this.keys[row] = key;
    this.paths.carry(key);
    this.turn(row, motion, heardBefore, false);
    for (let field = 0; field < this.smoothColumns.length; field++)
      this.swing(row, field, heardBefore, NO_TELEPORT);
  }
}
