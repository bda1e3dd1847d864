import { resized } from "../column.js";
import { Motion } from "../motion-reader.js";
import type { Motions } from "../motions.js";
import { NO_TELEPORT } from "./field-paths.js";
import type { RowPaths } from "./row-paths.js";

const enum Flag {
  Listed = 1,
  Turned = 2,
  Teleported = 4,
  Swung = 8,
}

/** With news for one row in this many, a pass over all of them is worth its cost. */
const DENSE = 16;

const motion = new Float64Array(Motion.Size);

/**
 * What one block's records have changed in a table, until its paths are told. Records come in any
 * order, and paths take them far faster row by row, since neighbours' histories lie together in memory.
 */
export class RowNews {
  private flags = new Uint8Array(0);
  /** For a row that has turned, the tick that brought its motion before. */
  private toldAt = new Float64Array(0);
  /** For each row, whether each smooth field has a new value. */
  private swings = new Uint8Array(0);
  private listed = new Int32Array(0);
  private count = 0;

  constructor(
    private readonly paths: RowPaths,
    private readonly smoothFields: number,
  ) {}

  resize(capacity: number): void {
    this.flags = resized(this.flags, capacity);
    this.toldAt = resized(this.toldAt, capacity);
    this.swings = resized(this.swings, capacity * this.smoothFields);
    this.listed = resized(this.listed, capacity);
  }

  turned(row: number, toldAt: number, isTeleport: boolean): void {
    this.note(row, isTeleport ? Flag.Turned | Flag.Teleported : Flag.Turned);
    this.toldAt[row] = toldAt;
  }

  swung(row: number, field: number): void {
    this.note(row, Flag.Swung);
    this.swings[row * this.smoothFields + field] = 1;
  }

  /** A row's news must be told before another record changes it. */
  has(row: number): boolean {
    return this.flags[row] > (Flag.Listed as number);
  }

  /** `covered` is the tick up to which the block takes the client to have been right. */
  tell(row: number, motions: Motions | undefined, covered: number): void {
    const { paths, swings, smoothFields } = this;
    const flags = this.flags[row];
    this.flags[row] = Flag.Listed;
    const isTeleport = (flags & Flag.Teleported) !== 0;
    if (flags & Flag.Turned) {
      motions!.copyOut(row, motion);
      paths.turn(row, motion, Math.max(covered, this.toldAt[row]), isTeleport);
    }
    if ((flags & Flag.Swung) === 0) return;
    for (let field = 0; field < smoothFields; field++) {
      if (swings[row * smoothFields + field] === 0) continue;
      swings[row * smoothFields + field] = 0;
      paths.swing(row, field, covered, isTeleport ? motion[Motion.StartTick] : NO_TELEPORT);
    }
  }

  /** Ends the block, in a table of so many rows. */
  tellAll(rows: number, motions: Motions | undefined, covered: number): void {
    const { flags, listed, count } = this;
    const isDense = count * DENSE >= rows;
    for (let i = 0, end = isDense ? rows : count; i < end; i++) {
      const row = isDense ? i : listed[i];
      if (flags[row] === 0) continue;
      this.tell(row, motions, covered);
      flags[row] = 0;
    }
    this.count = 0;
  }

  private note(row: number, flag: number): void {
    const before = this.flags[row];
    if (before === 0) this.listed[this.count++] = row;
    this.flags[row] = before | flag | Flag.Listed;
  }
}
