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

/** A motion that has been read and not applied, as it was on the wire. */
const enum Pending {
  Row,
  Mode,
  Age,
  Start,
  Velocity = Start + 3,
  Size = Velocity + 3,
}

const BATCH = 64;
const VELOCITY_UNIT = 1 / 256;

/** A row's gaps before `apply` wrote over them. */
const oldGaps = new Float64Array(3);

export function readMode(reader: Reader): number {
  const mode = reader.u8();
  if ((mode & ~Mode.OnTheWire) !== 0) throw malformed(`a motion of mode ${mode}`);
  return mode;
}

/**
 * The motions of one table's rows: decoding them, evaluating them and blending their changes.
 *
 * Updates come in no order, so most of their cost is waiting for a row to be fetched from memory.
 * They are therefore applied in batches, whose rows can all be fetched at once.
 */
export class Motions {
  /** The tick of the frame being applied. */
  tick = 0;
  private rows = new Float64Array(0);
  private pending = new Int32Array(0);
  private pendingEnd = 0;
  /** Only written, so that the engine does not drop the loads that fetch a batch's rows. */
  private readonly fetched = new Float64Array(1);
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
    this.pending = resized(this.pending, BATCH * Pending.Size);
  }

  replaceWithLast(row: number, last: number): void {
    const { stride } = this;
    this.flush();
    this.rows.copyWithin(row * stride, last * stride, (last + 1) * stride);
  }

  /** Reads the motion of an entity that enters. */
  readFirst(reader: Reader, row: number, mode: number): void {
    if (!(mode & Mode.FullStart)) throw malformed("an enter has a short start");
    this.read(reader, row, mode | Mode.Teleport | Mode.Enters);
  }

  /** Reads a motion, which takes effect by the next `flush`. */
  read(reader: Reader, row: number, mode: number): void {
    const { axes, pending, pendingEnd: at } = this;
    pending[at + Pending.Row] = row;
    pending[at + Pending.Mode] = mode;
    for (let axis = 0; axis < axes; axis++) {
      pending[at + Pending.Start + axis] =
        mode & Mode.FullStart ? reader.packed(this.bits) : reader.u8();
    }
    for (let axis = 0; axis < axes; axis++) {
      pending[at + Pending.Velocity + axis] = mode & Mode.Segment ? reader.zig32() : 0;
    }
    pending[at + Pending.Age] = mode & Mode.Aged ? reader.varWord() : 0;
    this.pendingEnd = at + Pending.Size;
    if (this.pendingEnd === BATCH * Pending.Size) this.flush();
  }

  flush(): void {
    const { pending, pendingEnd, rows, stride } = this;
    let sum = 0;
    for (let from = 0; from < pendingEnd; from += Pending.Size) {
      const at = pending[from + Pending.Row] * stride;
      sum += rows[at] + rows[at + stride - 1];
    }
    this.fetched[0] = sum;
    for (let from = 0; from < pendingEnd; from += Pending.Size) this.apply(from);
    this.pendingEnd = 0;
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

  private apply(from: number): void {
    const { axes, pending, rows, tick } = this;
    const mode = pending[from + Pending.Mode];
    const at = pending[from + Pending.Row] * this.stride;
    const startTick = tick - (pending[from + Pending.Age] >>> 0);
    if (startTick < 0) throw malformed("a motion is older than the world");
    const oldStartTick = rows[at + Row.StartTick];
    const sinceChange = tick - rows[at + Row.ChangedTick];
    const length = rows[at + Row.BlendLength];
    const oldWeight = sinceChange < length ? 1 - sinceChange / length : 0;

    let differs = (mode & Mode.Enters) !== 0;
    let moves = false;
    for (let axis = 0, i = at + Row.FirstAxis; axis < axes; axis++, i += Axis.Size) {
      const oldStart = rows[i + Axis.Start];
      const oldVelocity = rows[i + Axis.Velocity];
      const given = pending[from + Pending.Start + axis];
      const start =
        mode & Mode.FullStart
          ? (given >>> 0) / this.step
          : completeStart(given, oldStart + oldVelocity * (startTick - oldStartTick));
      // This also catches a `near` of 2⁴⁰ or more, since the start is within 128 of it.
      if (start < 0 || start >= this.stepsAcross)
        throw malformed("a short start lies outside the realm");
      const velocity = pending[from + Pending.Velocity + axis] * VELOCITY_UNIT;
      if (velocity !== 0) moves = true;
      if (start !== oldStart || velocity !== oldVelocity) differs = true;

      const oldGap = (oldGaps[axis] = rows[i + Axis.Gap]);
      const drawn = oldStart + oldVelocity * (tick - 1 - oldStartTick) + oldGap * oldWeight;
      rows[i + Axis.Gap] =
        mode & Mode.Teleport ? 0 : drawn - (start + velocity * (tick - 1 - startTick));
      rows[i + Axis.Start] = start;
      rows[i + Axis.Velocity] = velocity;
    }
    if (!differs && (!moves || startTick === oldStartTick)) {
      // A repeat of the held motion changes nothing. It is rare, so it is undone and not foreseen.
      for (let axis = 0; axis < axes; axis++)
        rows[at + Row.FirstAxis + axis * Axis.Size + Axis.Gap] = oldGaps[axis];
      return;
    }
    rows[at + Row.StartTick] = startTick;
    rows[at + Row.ChangedTick] = tick;
    rows[at + Row.BlendLength] = moves ? 2 : sinceChange < 4 ? 1 + sinceChange : 5;
  }
}

/** The whole number of steps, near `held`, that ends in the byte. */
function completeStart(byte: number, held: number): number {
  const near = Math.floor(held);
  // `|` wraps its operand exactly, and the shifts take the difference modulo 256, signed.
  return near + (((byte - (near | 0)) << 24) >> 24);
}
