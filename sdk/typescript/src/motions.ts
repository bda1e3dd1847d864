import { resized } from "./column.js";
import { malformed } from "./errors.js";
import type { Reader } from "./reader.js";
import type { Realm } from "./realm.js";

/** A position in the realm's coordinates. In a realm of two axes, z is 0. */
export type Point = [x: number, y: number, z: number];

// Mode bits, as on the wire.
export const SEGMENT = 1;
export const FULL_START = 4;
export const TELEPORT = 8;
const HAS_AGE = 16;
const KNOWN_MODE_BITS = SEGMENT | FULL_START | TELEPORT | HAS_AGE;

// A row's numbers lie together, since an update touches them all. Distances are in quanta.
const START = 0;
const VELOCITY = 3;
const GAP = 6;
const START_TICK = 9;
const CHANGED_TICK = 10;
const BLEND_LENGTH = 11;
const STRIDE = 12;

/** The motion being read, laid out like a row. */
const incoming = new Float64Array(STRIDE);

export function readMode(reader: Reader): number {
  const mode = reader.u8();
  if ((mode & ~KNOWN_MODE_BITS) !== 0) throw malformed(`a motion of mode ${mode}`);
  return mode;
}

/** The motions of one table's rows: decoding them, evaluating them and blending their changes. */
export class Motions {
  /** The tick of the frame being applied. */
  tick = 0;
  private rows = new Float64Array(0);
  private readonly axes: number;
  private readonly bits: number;
  private readonly step: number;
  private readonly positionCount: number;

  constructor(
    private readonly realm: Realm,
    shift: number,
  ) {
    this.axes = realm.axes;
    this.bits = realm.bits;
    this.step = 2 ** shift;
    this.positionCount = 2 ** realm.bits;
  }

  resize(capacity: number): void {
    this.rows = resized(this.rows, capacity * STRIDE);
  }

  replaceWithLast(row: number, last: number): void {
    this.rows.copyWithin(row * STRIDE, last * STRIDE, (last + 1) * STRIDE);
  }

  /** Reads the motion of an entity that enters. */
  readFirst(reader: Reader, row: number, mode: number): void {
    if (!(mode & FULL_START)) throw malformed("an enter has a short start");
    this.readIncoming(reader, row * STRIDE, mode);
    this.adoptIncoming(row * STRIDE, TELEPORT);
  }

  /** Reads the motion in an update. */
  readChange(reader: Reader, row: number, mode: number): void {
    const at = row * STRIDE;
    this.readIncoming(reader, at, mode);
    if (!this.holdsIncoming(at)) this.adoptIncoming(at, mode);
  }

  evaluate(row: number, tick: number, blended: boolean, out: Point): Point {
    const { rows, realm } = this;
    const at = row * STRIDE;
    const elapsed = tick - rows[at + START_TICK];
    const fade = 1 - (tick - (rows[at + CHANGED_TICK] - 1)) / rows[at + BLEND_LENGTH];
    const weight = blended ? Math.min(Math.max(fade, 0), 2) : 0;
    out[2] = 0;
    for (let axis = 0, i = at; axis < this.axes; axis++, i++) {
      const quanta = rows[i + START] + rows[i + VELOCITY] * elapsed + rows[i + GAP] * weight;
      out[axis] = realm.min[axis] + quanta * realm.quantum;
    }
    return out;
  }

  changedInFrame(row: number): boolean {
    return this.rows[row * STRIDE + CHANGED_TICK] === this.tick;
  }

  velocity(row: number, tickHz: number, out: Point): Point {
    for (let axis = 0; axis < 3; axis++) {
      out[axis] = this.rows[row * STRIDE + VELOCITY + axis] * this.realm.quantum * tickHz;
    }
    return out;
  }

  private readIncoming(reader: Reader, at: number, mode: number): void {
    const { axes, rows, step } = this;
    // A short start depends on the start tick, which comes last, so its bytes wait.
    const shortStart = mode & FULL_START ? -1 : reader.take(axes);
    if (shortStart < 0) {
      for (let axis = 0; axis < axes; axis++)
        incoming[START + axis] = reader.packed(this.bits) >>> 0;
    }
    for (let axis = 0; axis < axes; axis++) {
      incoming[VELOCITY + axis] = mode & SEGMENT ? (reader.zig32() * step) / 256 : 0;
    }
    const startTick = this.tick - (mode & HAS_AGE ? reader.varWord() >>> 0 : 0);
    if (startTick < 0) throw malformed("a motion is older than the world");
    incoming[START_TICK] = startTick;
    if (shortStart < 0) return;

    const elapsed = startTick - rows[at + START_TICK];
    for (let axis = 0, i = at; axis < axes; axis++, i++) {
      const near = Math.floor((rows[i + START] + rows[i + VELOCITY] * elapsed) / step);
      // `&` wraps its operand exactly, so it is "mod 256" even for a large or negative `near`.
      const start = (near + ((reader.data[shortStart + axis] - near + 128) & 255) - 128) * step;
      if (Math.abs(near) >= 2 ** 40 || start < 0 || start >= this.positionCount) {
        throw malformed("a short start lies outside the realm");
      }
      incoming[START + axis] = start;
    }
  }

  private holdsIncoming(at: number): boolean {
    const rows = this.rows;
    const sameTick = rows[at + START_TICK] === incoming[START_TICK];
    for (let axis = 0, i = at; axis < this.axes; axis++, i++) {
      const velocity = incoming[VELOCITY + axis];
      if (rows[i + START] !== incoming[START + axis] || rows[i + VELOCITY] !== velocity)
        return false;
      if (velocity !== 0 && !sameTick) return false;
    }
    return true;
  }

  private adoptIncoming(at: number, mode: number): void {
    const { rows, tick } = this;
    const sinceChange = tick - rows[at + CHANGED_TICK];
    const oldWeight = Math.min(Math.max(1 - sinceChange / rows[at + BLEND_LENGTH], 0), 2);
    const oldElapsed = tick - 1 - rows[at + START_TICK];
    const newElapsed = tick - 1 - incoming[START_TICK];
    let moves = false;
    for (let axis = 0, i = at; axis < this.axes; axis++, i++) {
      const start = incoming[START + axis];
      const velocity = incoming[VELOCITY + axis];
      const drawn = rows[i + START] + rows[i + VELOCITY] * oldElapsed + rows[i + GAP] * oldWeight;
      rows[i + GAP] = mode & TELEPORT ? 0 : drawn - (start + velocity * newElapsed);
      rows[i + START] = start;
      rows[i + VELOCITY] = velocity;
      if (velocity !== 0) moves = true;
    }
    rows[at + START_TICK] = incoming[START_TICK];
    rows[at + CHANGED_TICK] = tick;
    rows[at + BLEND_LENGTH] = moves ? 2 : 1 + Math.min(4, sinceChange);
  }
}
