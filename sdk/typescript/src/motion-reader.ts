import { malformed } from "./errors.js";
import type { Reader } from "./reader.js";
import type { Realm } from "./realm.js";

/** A motion's numbers. Distances are in steps, and a third axis that the realm lacks is 0. */
export const enum Motion {
  StartTick,
  Start,
  Velocity = Start + 3,
  Size = Velocity + 3,
}

/** What follows the bits 01 in an update. The first bit is the lowest. */
const enum Form {
  Hop,
  NearSegment,
  NearPoint,
  Full,
}

/** A velocity travels in these parts of a step. */
const PARTS = 256;
const HOP_BITS = 4;

/** Where a motion is decoded. For a relative one, it starts as the one that is held. */
const motion = new Float64Array(Motion.Size);
/** The engine treats a module's own constant as one, but looks up an exported one on each use. */
export const decodedMotion = motion;
/** The numbers that a relative form has for each axis: one for its start, and one for its velocity. */
const sent = new Int32Array(6);

/** Decodes one archetype's motions in one realm, into `motion`. */
export class MotionReader {
  private readonly axes: number;
  private readonly bits: number;
  /** The highest start. */
  private readonly last: number;
  private readonly startBits: number;

  constructor({ axes, bits }: Realm, step: number) {
    this.axes = axes;
    this.bits = bits;
    this.last = Math.min(Math.ceil(2 ** bits / step), 2 ** bits - 1);
    this.startBits = 32 - Math.clz32(this.last);
  }

  /** Reads a static entity's point. */
  readPoint(reader: Reader, tick: number): void {
    standAt(tick);
    for (let axis = 0; axis < this.axes; axis++) {
      motion[Motion.Start + axis] = reader.packed(this.bits) >>> 0;
      this.checkStart(axis);
    }
  }

  readFull(reader: Reader, tick: number): void {
    const { axes } = this;
    standAt(tick);
    for (let axis = 0; axis < axes; axis++) {
      motion[Motion.Start + axis] = reader.wideBits(this.startBits) >>> 0;
      this.checkStart(axis);
    }
    if (!reader.flag()) return;
    const unused = 31 - reader.bits(5);
    for (let axis = 0; axis < axes; axis++)
      motion[Motion.Velocity + axis] = ((reader.wideBits(32 - unused) << unused) >> unused) / PARTS;
    motion[Motion.StartTick] = readStartTick(reader, tick);
  }

  /** Reads an update's motion, after its first bit if it is nudges and otherwise after 01. Says whether it is a teleport. */
  readUpdate(reader: Reader, tick: number, span: number, isNudged: boolean): boolean {
    if (isNudged) {
      this.readNudges(reader, tick, span);
      return false;
    }
    const form: Form = reader.bits(2);
    if (form === Form.Full) {
      const isTeleport = reader.flag();
      this.readFull(reader, tick);
      return isTeleport;
    }
    if (form === Form.NearSegment) this.readNearSegment(reader, tick);
    else this.readNearPoint(reader, tick, form === Form.Hop ? HOP_BITS : reader.bits(3) + 2);
    return false;
  }

  /** Whether the motion that follows the bits 01 is a full one with its teleport flag set. */
  isFlagged(reader: Reader): boolean {
    return reader.peek(3) === (Form.Full | 4);
  }

  /** Like `readUpdate`, for a motion that cannot be worked out or need not be. */
  skipUpdate(reader: Reader, span: number, isNudged: boolean): boolean {
    const { axes } = this;
    if (isNudged) {
      for (let left = span; left > 0; left--)
        if (span === 1 || reader.flag()) for (let axis = 0; axis < axes; axis++) reader.gamma();
      return false;
    }
    const form: Form = reader.bits(2);
    if (form === Form.Full) {
      const isTeleport = reader.flag();
      this.skipAxes(reader, this.startBits);
      if (!reader.flag()) return isTeleport;
      this.skipAxes(reader, reader.bits(5) + 1);
      reader.gamma();
      return isTeleport;
    }
    if (form === Form.NearSegment) {
      const widths = reader.bits(8);
      const bits = startBitsIn(widths) + velocityBitsIn(widths);
      for (let sentAxes = axes === 3 ? reader.bits(3) : 3; sentAxes > 0; sentAxes >>= 1)
        if (sentAxes & 1) reader.wideBits(bits);
      reader.gamma();
    } else this.skipAxes(reader, form === Form.Hop ? HOP_BITS : reader.bits(3) + 2);
    return false;
  }

  private skipAxes(reader: Reader, width: number): void {
    for (let axis = 0; axis < this.axes; axis++) reader.wideBits(width);
  }

  private readNudges(reader: Reader, tick: number, span: number): void {
    const { axes } = this;
    for (let age = span - 1; age >= 0; age--) {
      if (span > 1 && !reader.flag()) continue;
      const elapsed = tick - age - motion[Motion.StartTick];
      for (let axis = 0; axis < axes; axis++) {
        const zigzag = reader.gamma();
        // The client has had it, in an enter or another record.
        if (elapsed <= 0) continue;
        const steps = (zigzag >>> 1) ^ -(zigzag & 1);
        const held = motion[Motion.Start + axis] + motion[Motion.Velocity + axis] * elapsed;
        // A held point of 2⁴⁰ or more is caught too, since no form moves a start that far.
        motion[Motion.Start + axis] = Math.floor(held + 0.5) + steps;
        motion[Motion.Velocity + axis] += steps;
        this.checkStart(axis);
        checkVelocity(axis);
      }
      if (elapsed > 0) motion[Motion.StartTick] = tick - age;
    }
  }

  private readNearPoint(reader: Reader, tick: number, width: number): void {
    const elapsed = tick - motion[Motion.StartTick];
    for (let axis = 0; axis < this.axes; axis++) {
      const held = motion[Motion.Start + axis] + motion[Motion.Velocity + axis] * elapsed;
      const near = Math.floor(held + 0.5);
      motion[Motion.Start + axis] = near + wayTo(reader.bits(width), width, near | 0);
      motion[Motion.Velocity + axis] = 0;
      this.checkStart(axis);
    }
    motion[Motion.StartTick] = tick;
  }

  private readNearSegment(reader: Reader, tick: number): void {
    const { axes } = this;
    const widths = reader.bits(8);
    const startBits = startBitsIn(widths);
    const keptBits = keptBitsIn(widths);
    const velocityBits = velocityBitsIn(widths);
    const sentAxes = axes === 3 ? reader.bits(3) : 3;
    for (let axis = 0; axis < axes; axis++) {
      if (((sentAxes >> axis) & 1) === 0) continue;
      sent[2 * axis] = reader.bits(startBits);
      sent[2 * axis + 1] = reader.bits(velocityBits);
    }
    const startTick = readStartTick(reader, tick);
    const elapsed = startTick - motion[Motion.StartTick];
    for (let axis = 0; axis < axes; axis++) {
      const velocity = motion[Motion.Velocity + axis];
      let start = Math.floor(motion[Motion.Start + axis] + velocity * elapsed + 0.5);
      if ((sentAxes >> axis) & 1) {
        start += wayTo(sent[2 * axis], startBits, start | 0);
        const change = wayTo(sent[2 * axis + 1], velocityBits, (velocity * PARTS) >> keptBits);
        motion[Motion.Velocity + axis] = velocity + (change << keptBits) / PARTS;
        checkVelocity(axis);
      }
      motion[Motion.Start + axis] = start;
      this.checkStart(axis);
    }
    motion[Motion.StartTick] = startTick;
  }

  private checkStart(axis: number): void {
    const start = motion[Motion.Start + axis];
    if (start < 0 || start > this.last) throw malformed("a start lies outside the realm");
  }
}

// What the eight bits that open a near segment say.
const startBitsIn = (widths: number) => (widths & 7) + 2;
const keptBitsIn = (widths: number) => (widths >> 6) * 4;

function velocityBitsIn(widths: number): number {
  if (keptBitsIn(widths) > 8) throw malformed("a velocity keeps over 8 bits");
  return ((widths >> 3) & 7) + 9 - keptBitsIn(widths);
}

function standAt(tick: number): void {
  motion[Motion.StartTick] = tick;
  for (let i = Motion.Start as number; i < motion.length; i++) motion[i] = 0;
}

function checkVelocity(axis: number): void {
  const parts = motion[Motion.Velocity + axis] * PARTS;
  if (parts < -(2 ** 31) || parts >= 2 ** 31) throw malformed("a velocity of over 32 bits");
}

function readStartTick(reader: Reader, tick: number): number {
  const age = reader.gamma() >>> 0;
  if (age > tick) throw malformed("a motion is older than the world");
  return tick - age;
}

/** How far it is from `near` to the nearest number that ends in the `width` bits of `low`. */
function wayTo(low: number, width: number, near: number): number {
  return ((low - near) << (32 - width)) >> (32 - width);
}
