import { resized } from "./column.js";
import type { RowNews } from "./drawing/row-news.js";
import { decodedMotion, Motion, MotionReader } from "./motion-reader.js";
import type { Reader } from "./reader.js";
import type { Realm } from "./realm.js";

/** A position in the realm's coordinates. In a realm of two axes, z is 0. */
export type Point = [x: number, y: number, z: number];

/** A row is a motion, and then the tick and the count of the frame that brought it. Ticks can repeat. */
const enum Row {
  ChangedTick = Motion.Size,
  ChangedIn = ChangedTick + 1,
  Size = ChangedIn + 1,
}

/** What a Motions block says of all its records. */
export interface Coverage {
  readonly tick: number;
  readonly horizon: number;
  /** The client had its entities right up to this tick. */
  readonly covered: number;
}

const motion = decodedMotion;

/** The server's latest word on where each of one table's rows is. */
export class Motions {
  /** How many rows have a velocity. */
  segments = 0;
  /** The tick of the frame being applied, and a count of frames. */
  private tick = 0;
  private frame = 0;
  private rows = new Float64Array(0);
  private readonly reader: MotionReader;
  private readonly min = new Float64Array(3);
  private readonly max = new Float64Array(3);
  private readonly quantum: number;
  /** What `min` is for an offset from a parent. */
  private readonly leastOffset = new Float64Array(3);
  readonly axes: number;

  constructor(
    realm: Realm,
    private readonly step: number,
  ) {
    this.reader = new MotionReader(realm, step);
    this.min.set(realm.min);
    this.max.set(realm.max);
    this.quantum = realm.quantum;
    this.leastOffset.fill((-realm.quantum * 2 ** realm.bits) / 2, 0, realm.axes);
    this.axes = realm.axes;
  }

  beginFrame(tick: number): void {
    this.tick = tick;
    this.frame++;
  }

  resize(capacity: number): void {
    this.rows = resized(this.rows, capacity * Row.Size);
  }

  replaceWithLast(row: number, last: number): void {
    if (isSegment(this.rows, row * Row.Size)) this.segments--;
    this.rows.copyWithin(row * Row.Size, last * Row.Size, (last + 1) * Row.Size);
  }

  /** Reads the position of an entity that enters, and leaves it in `decodedMotion` too. */
  readFirst(reader: Reader, row: number, isMoving: boolean): void {
    if (isMoving) this.reader.readFull(reader, this.tick);
    else this.reader.readPoint(reader, this.tick);
    reader.skipPadding();
    if (isSegment(motion, 0)) this.segments++;
    for (let i = 0; i < motion.length; i++) this.rows[row * Row.Size + i] = motion[i];
    this.rows[row * Row.Size + Row.ChangedTick] = this.tick;
    this.rows[row * Row.Size + Row.ChangedIn] = this.frame;
  }

  /** The same in place of a row's motion, for a parent record. */
  readAfresh(reader: Reader, row: number, isMoving: boolean): void {
    if (isSegment(this.rows, row * Row.Size)) this.segments--;
    this.readFirst(reader, row, isMoving);
  }

  /** Applies an update's motion. */
  readUpdate(
    reader: Reader,
    row: number,
    span: number,
    isNudged: boolean,
    news: RowNews | undefined,
  ): void {
    const { tick } = this;
    copyMotion(this.rows, row * Row.Size, motion, 0);
    const isTeleport = this.reader.readUpdate(reader, tick, span, isNudged);
    // Every record of a frame comes to the same motion, so the first is enough.
    if (!this.changedInFrame(row)) this.take(row, tick, isTeleport, news);
  }

  /** The same for a motion record, and says whether it was taken. One that is no later than the row's `stamp` is not. */
  readRecord(
    reader: Reader,
    row: number,
    coverage: Coverage,
    isNudged: boolean,
    stamp: number,
    news: RowNews | undefined,
  ): boolean {
    const { tick, horizon } = coverage;
    const isFlagged = !isNudged && this.reader.isFlagged(reader);
    if (tick <= stamp || (isFlagged && this.awaitsParent(reader.fork(), coverage, stamp))) {
      if (this.reader.skipUpdate(reader, horizon, isNudged)) readTeleportAge(reader, horizon);
      return false;
    }
    copyMotion(this.rows, row * Row.Size, motion, 0);
    const heldSince = motion[Motion.StartTick];
    const isTeleport =
      this.reader.readUpdate(reader, tick, horizon, isNudged) &&
      tick - readTeleportAge(reader, horizon) > heldSince;
    this.take(row, tick, isTeleport, news);
    return true;
  }

  /** Whether a flagged motion is from a parent whose record is still to come. */
  private awaitsParent(ahead: Reader, { tick, horizon }: Coverage, stamp: number): boolean {
    this.reader.skipUpdate(ahead, horizon, false);
    const age = (ahead.gamma() >>> 0) - horizon;
    return age >= 0 && tick - age > stamp;
  }

  /** Gives a row the motion that has just been decoded. */
  private take(row: number, tick: number, isTeleport: boolean, news: RowNews | undefined): void {
    const { rows } = this;
    const at = row * Row.Size;
    const moves = isSegment(motion, 0);
    if (isRepeat(rows, at, moves)) {
      // Nudges are passed over up to the start tick, a point's too.
      rows[at + Motion.StartTick] = motion[Motion.StartTick];
      return;
    }
    this.segments += (moves ? 1 : 0) - (isSegment(rows, at) ? 1 : 0);
    copyMotion(motion, 0, rows, at);
    news?.turned(row, rows[at + Row.ChangedTick], isTeleport);
    rows[at + Row.ChangedTick] = tick;
    rows[at + Row.ChangedIn] = this.frame;
  }

  copyOut(row: number, out: Float64Array): void {
    copyMotion(this.rows, row * Row.Size, out, 0);
  }

  changedInFrame(row: number): boolean {
    return this.rows[row * Row.Size + Row.ChangedIn] === this.frame;
  }

  /** Gives a row's point at a tick, in steps. */
  evaluate(row: number, tick: number, out: Float64Array): void {
    const { rows } = this;
    const at = row * Row.Size;
    const elapsed = tick - rows[at + Motion.StartTick];
    for (let axis = 0; axis < 3; axis++)
      out[axis] = rows[at + Motion.Start + axis] + rows[at + Motion.Velocity + axis] * elapsed;
  }

  /** Turns a point from steps into the realm's coordinates. */
  place(point: Float64Array): void {
    for (let axis = 0; axis < 3; axis++)
      point[axis] = this.min[axis] + point[axis] * this.step * this.quantum;
  }

  /** Turns a child's point from steps into its offset. */
  placeOffset(point: Float64Array): void {
    for (let axis = 0; axis < 3; axis++)
      point[axis] = this.leastOffset[axis] + point[axis] * this.step * this.quantum;
  }

  /** Keeps a placed point within the realm. */
  confine(point: Float64Array): void {
    for (let axis = 0; axis < 3; axis++)
      point[axis] = Math.min(Math.max(point[axis], this.min[axis]), this.max[axis]);
  }

  velocity(row: number, tickHz: number, out: Float64Array): void {
    const at = row * Row.Size + Motion.Velocity;
    for (let axis = 0; axis < 3; axis++)
      out[axis] = this.rows[at + axis] * this.step * this.quantum * tickHz;
  }
}

/** Reads what follows a flagged motion in a record, and gives how many ticks ago it teleported, or infinity. */
function readTeleportAge(reader: Reader, horizon: number): number {
  const age = reader.gamma() >>> 0;
  if (age < horizon) return age;
  return reader.flag() ? reader.gamma() >>> 0 : Infinity;
}

/** It is written out, since this is the hottest code there is. */
function copyMotion(from: Float64Array, at: number, to: Float64Array, toAt: number): void {
  to[toAt] = from[at];
  to[toAt + 1] = from[at + 1];
  to[toAt + 2] = from[at + 2];
  to[toAt + 3] = from[at + 3];
  to[toAt + 4] = from[at + 4];
  to[toAt + 5] = from[at + 5];
  to[toAt + 6] = from[at + 6];
}

function isSegment(numbers: Float64Array, at: number): boolean {
  const velocity = at + Motion.Velocity;
  return numbers[velocity] !== 0 || numbers[velocity + 1] !== 0 || numbers[velocity + 2] !== 0;
}

/** Whether `motion` is the one that a row holds. A point's start tick does not count. */
function isRepeat(rows: Float64Array, at: number, moves: boolean): boolean {
  for (let i: number = moves ? Motion.StartTick : Motion.Start; i < motion.length; i++)
    if (motion[i] !== rows[at + i]) return false;
  return true;
}
