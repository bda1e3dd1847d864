import { resized } from "./column.js";
import { malformed } from "./errors.js";
import type { Reader } from "./reader.js";
import type { Realm } from "./realm.js";

/** A position in the realm's coordinates. In a realm of two axes, z is 0. */
export type Point = [x: number, y: number, z: number];

export const enum Mode {
  Segment = 1,
  FullStart = 4,
  Teleport = 8,
  Aged = 16,
  OnTheWire = Segment | FullStart | Teleport | Aged,
  /** The row holds no motion yet. */
  Enters = 256,
}

/** A row's numbers lie together, since an update touches them all: these, and then each axis. */
const enum Row {
  StartTick,
  ChangedTick,
  BlendLength,
  FirstAxis,
}

/** Distances are in steps. A step is a power of two of quanta, so scaling loses nothing. */
const enum Axis {
  Start,
  Velocity,
  Gap,
  Size,
}

/** A row of a realm with two axes. */
const enum Flat {
  X = Row.FirstAxis,
  Y = X + Axis.Size,
  Size = Y + Axis.Size,
}

const LONGEST_USUAL_BYTES = 6;
const VELOCITY_UNIT = 1 / 256;

/** A row's gaps before `read` wrote over them. */
const oldGaps = new Float64Array(3);
/** The last full start that was read, in steps. */
const fullStart = new Float64Array(3);

export function readMode(reader: Reader): number {
  const mode = reader.u8();
  if ((mode & ~Mode.OnTheWire) !== 0) throw malformed(`a motion of mode ${mode}`);
  return mode;
}

/** The motions of one table's rows: decoding them, evaluating them and blending their changes. */
export class Motions {
  /** The tick of the frame being applied. */
  tick = 0;
  private rows = new Float64Array(0);
  private readonly axes: number;
  private readonly bits: number;
  private readonly stride: number;
  private readonly step: number;
  private readonly stepsAcross: number;

  constructor(
    private readonly realm: Realm,
    shift: number,
  ) {
    this.axes = realm.axes;
    this.bits = realm.bits;
    this.stride = Row.FirstAxis + realm.axes * Axis.Size;
    this.step = 2 ** shift;
    this.stepsAcross = 2 ** (realm.bits - shift);
  }

  resize(capacity: number): void {
    this.rows = resized(this.rows, capacity * this.stride);
  }

  replaceWithLast(row: number, last: number): void {
    const { stride } = this;
    this.rows.copyWithin(row * stride, last * stride, (last + 1) * stride);
  }

  /** Reads the motion of an entity that enters. */
  readFirst(reader: Reader, row: number, mode: number): void {
    if (!(mode & Mode.FullStart)) throw malformed("an enter has a short start");
    this.read(reader, row, mode | Mode.Teleport | Mode.Enters);
  }

  /** Reads a motion, and makes it the row's. */
  read(reader: Reader, row: number, mode: number): void {
    const { axes, rows, tick } = this;
    const at = row * this.stride;
    const isFull = (mode & Mode.FullStart) !== 0;
    if (isFull) this.readFullStart(reader);
    const shortStart = reader.take(isFull ? 0 : axes);
    const startTick = mode & Mode.Aged ? tick - this.peekAge(reader, mode) : tick;
    const oldStartTick = rows[at + Row.StartTick];
    const sinceChange = tick - rows[at + Row.ChangedTick];
    const length = rows[at + Row.BlendLength];
    const oldWeight = sinceChange < length ? 1 - sinceChange / length : 0;

    let differs = (mode & Mode.Enters) !== 0;
    let moves = false;
    for (let axis = 0, i = at + Row.FirstAxis; axis < axes; axis++, i += Axis.Size) {
      const oldStart = rows[i + Axis.Start];
      const oldVelocity = rows[i + Axis.Velocity];
      const start = isFull
        ? fullStart[axis]
        : completeStart(
            reader.data[shortStart + axis],
            oldStart + oldVelocity * (startTick - oldStartTick),
          );
      // This also catches a `near` of 2⁴⁰ or more, since the start is within 128 of it.
      if (start < 0 || start >= this.stepsAcross)
        throw malformed("a short start lies outside the realm");
      const velocity = mode & Mode.Segment ? reader.zig32() * VELOCITY_UNIT : 0;
      if (velocity !== 0) moves = true;
      if (start !== oldStart || velocity !== oldVelocity) differs = true;

      const oldGap = (oldGaps[axis] = rows[i + Axis.Gap]);
      const drawn = oldStart + oldVelocity * (tick - 1 - oldStartTick) + oldGap * oldWeight;
      rows[i + Axis.Gap] =
        mode & Mode.Teleport ? 0 : drawn - (start + velocity * (tick - 1 - startTick));
      rows[i + Axis.Start] = start;
      rows[i + Axis.Velocity] = velocity;
    }
    if (mode & Mode.Aged) reader.varWord();
    // A repeat of the held motion changes nothing. It is rare, so it is undone and not foreseen.
    if (!differs && (!moves || startTick === oldStartTick)) return this.restoreGaps(at);
    rows[at + Row.StartTick] = startTick;
    rows[at + Row.ChangedTick] = tick;
    rows[at + Row.BlendLength] = blendLength(moves, sinceChange);
  }

  /**
   * A faster `read` for what most updates bring: a short start in a flat realm, at this tick, with
   * at most two bytes of velocity an axis. For anything else it does nothing, and gives false.
   */
  readUsual(reader: Reader, row: number, isSegment: boolean): boolean {
    const { data, at: from } = reader;
    if (this.axes !== 2 || from + LONGEST_USUAL_BYTES > reader.end) return false;
    let next = from + 2;
    let zigX = 0;
    let zigY = 0;
    if (isSegment) {
      zigX = data[next++];
      if (zigX > 127) zigX += (data[next++] << 7) - 128;
      zigY = data[next++];
      if (zigY > 127) zigY += (data[next++] << 7) - 128;
      if ((zigX | zigY) >> 14 !== 0) return false;
    }
    const velocityX = ((zigX >> 1) ^ -(zigX & 1)) * VELOCITY_UNIT;
    const velocityY = ((zigY >> 1) ^ -(zigY & 1)) * VELOCITY_UNIT;

    const { rows, tick, stepsAcross } = this;
    const at = row * Flat.Size;
    const elapsed = tick - rows[at + Row.StartTick];
    const oldVelocityX = rows[at + Flat.X + Axis.Velocity];
    const oldVelocityY = rows[at + Flat.Y + Axis.Velocity];
    const heldX = rows[at + Flat.X + Axis.Start] + oldVelocityX * elapsed;
    const heldY = rows[at + Flat.Y + Axis.Start] + oldVelocityY * elapsed;
    const x = completeStart(data[from], heldX);
    const y = completeStart(data[from + 1], heldY);
    if (x < 0 || y < 0 || x >= stepsAcross || y >= stepsAcross) return false;
    // `read` can tell whether this is a repeat.
    if (velocityX === oldVelocityX && velocityY === oldVelocityY && x === heldX && y === heldY)
      return false;

    const sinceChange = tick - rows[at + Row.ChangedTick];
    const length = rows[at + Row.BlendLength];
    const oldWeight = sinceChange < length ? 1 - sinceChange / length : 0;
    rows[at + Flat.X + Axis.Gap] =
      heldX - oldVelocityX + rows[at + Flat.X + Axis.Gap] * oldWeight - (x - velocityX);
    rows[at + Flat.Y + Axis.Gap] =
      heldY - oldVelocityY + rows[at + Flat.Y + Axis.Gap] * oldWeight - (y - velocityY);
    rows[at + Flat.X + Axis.Start] = x;
    rows[at + Flat.Y + Axis.Start] = y;
    rows[at + Flat.X + Axis.Velocity] = velocityX;
    rows[at + Flat.Y + Axis.Velocity] = velocityY;
    rows[at + Row.StartTick] = rows[at + Row.ChangedTick] = tick;
    rows[at + Row.BlendLength] = blendLength((zigX | zigY) !== 0, sinceChange);
    reader.at = next;
    return true;
  }

  evaluate(row: number, tick: number, blended: boolean, out: Point): Point {
    const { rows, realm } = this;
    const at = row * this.stride;
    const elapsed = tick - rows[at + Row.StartTick];
    const fade = 1 - (tick - (rows[at + Row.ChangedTick] - 1)) / rows[at + Row.BlendLength];
    const weight = blended ? Math.min(Math.max(fade, 0), 2) : 0;
    out[2] = 0;
    for (let axis = 0, i = at + Row.FirstAxis; axis < this.axes; axis++, i += Axis.Size) {
      const steps =
        rows[i + Axis.Start] + rows[i + Axis.Velocity] * elapsed + rows[i + Axis.Gap] * weight;
      out[axis] = realm.min[axis] + steps * this.step * realm.quantum;
    }
    return out;
  }

  changedInFrame(row: number): boolean {
    return this.rows[row * this.stride + Row.ChangedTick] === this.tick;
  }

  velocity(row: number, tickHz: number, out: Point): Point {
    out[2] = 0;
    for (
      let axis = 0, i = row * this.stride + Row.FirstAxis;
      axis < this.axes;
      axis++, i += Axis.Size
    ) {
      out[axis] = this.rows[i + Axis.Velocity] * this.step * this.realm.quantum * tickHz;
    }
    return out;
  }

  private readFullStart(reader: Reader): void {
    for (let axis = 0; axis < this.axes; axis++)
      fullStart[axis] = (reader.packed(this.bits) >>> 0) / this.step;
  }

  /** The age comes after the velocity, but is needed before it. */
  private peekAge(reader: Reader, mode: number): number {
    const { at } = reader;
    for (let axis = 0; mode & Mode.Segment && axis < this.axes; axis++) reader.varWord();
    const age = reader.var32();
    if (age > this.tick) throw malformed("a motion is older than the world");
    reader.at = at;
    return age;
  }

  private restoreGaps(at: number): void {
    for (let axis = 0; axis < this.axes; axis++)
      this.rows[at + Row.FirstAxis + axis * Axis.Size + Axis.Gap] = oldGaps[axis];
  }
}

function blendLength(moves: boolean, ticksSinceChange: number): number {
  return moves ? 2 : ticksSinceChange < 4 ? 1 + ticksSinceChange : 5;
}

/** The whole number of steps, near `held`, that ends in the byte. */
function completeStart(byte: number, held: number): number {
  const near = Math.floor(held);
  // `|` wraps its operand exactly, and the shifts take the difference modulo 256, signed.
  return near + (((byte - (near | 0)) << 24) >> 24);
}
