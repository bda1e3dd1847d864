import { resized } from "../column.js";
import { Motion } from "../motion-reader.js";
import { Blend } from "./blend.js";
import { Gaps } from "./gaps.js";
import { History, Time } from "./history.js";
import type { Ticks } from "./ticks.js";

/** A motion from its arrival on. Distances are in steps. */
const enum Leg {
  Point,
  Velocity = Point + 3,
  Size = Velocity + 3,
}

/** In a silence, even a mover that stands at both ends may have gone this many steps a second. */
const UNSEEN_PACE = 200;

const before = new Float64Array(4);
const after = new Float64Array(4);

/** Where the movers of one archetype have been, by key. */
export class MotionPaths {
  readonly gaps: Gaps;
  private readonly history = new History(Leg.Size);
  /** For one that has left the newest store, the last tick for which it may have gone on moving. */
  private ends = new Float64Array(0);

  constructor(private readonly ticks: Ticks) {
    this.gaps = new Gaps(ticks, Blend.Line, 3);
  }

  resize(paths: number): void {
    this.history.resize(paths);
    this.gaps.resize(paths);
    this.ends = resized(this.ends, paths);
  }

  open(key: number, motion: Float64Array): void {
    this.addLeg(key, motion, motion[Motion.StartTick], motion[Motion.StartTick], false);
    this.gaps.drop(key);
    this.ends[key] = Infinity;
  }

  end(key: number): void {
    this.ends[key] = this.ticks.lastPresent;
  }

  release(key: number): void {
    this.history.clear(key);
  }

  /** Adds the motion that this frame brought. The path was right up to the tick `since`. */
  turn(key: number, motion: Float64Array, since: number, isTeleport: boolean): void {
    const { ticks } = this;
    const isCorrection = ticks.drawn > since;
    if (isCorrection) {
      ticks.sought = ticks.drawn;
      this.evaluate(key, before);
    }
    this.history.forget(key, Time.Arrival, ticks.oldest);
    const startTick = motion[Motion.StartTick];
    // A motion that began before it was news is joined over the frame's ticks, so as not to jump.
    const joined = startTick > since || isTeleport ? startTick : ticks.frame;
    this.addLeg(key, motion, since, joined > since ? joined : since, isTeleport);
    if (isTeleport && ticks.drawn >= startTick) {
      this.gaps.drop(key);
    } else if (isCorrection) {
      this.evaluate(key, after);
      this.gaps.absorb(key, before, after, since);
    }
  }

  /** Whether a mover could have come to `motion` during a silence. If not it has teleported, or its id is another's. */
  couldReach(key: number, motion: Float64Array): boolean {
    const { ticks } = this;
    ticks.sought = ticks.heardBefore;
    this.evaluate(key, before);
    ticks.sought++;
    this.evaluate(key, after);
    const age = ticks.frame - motion[Motion.StartTick];
    let [oldPace, newPace, distance] = [0, 0, 0];
    for (let axis = 0; axis < 3; axis++) {
      const velocity = motion[Motion.Velocity + axis];
      oldPace += (after[axis] - before[axis]) ** 2;
      newPace += velocity ** 2;
      distance += (motion[Motion.Start + axis] + velocity * age - before[axis]) ** 2;
    }
    const pace = 2 * Math.sqrt(Math.max(oldPace, newPace)) + UNSEEN_PACE / ticks.perSecond;
    return Math.sqrt(distance) <= pace * (ticks.frame - ticks.heardBefore);
  }

  /** Lets the movers that stood at the old limit go on, now that more than `since` has been heard. */
  resume(oldLimit: number, since: number): void {
    const { ticks } = this;
    const { limit } = ticks;
    ticks.sought = ticks.drawn;
    for (let key = 0; key < this.ends.length; key++) {
      if (this.history.isEmpty(key)) continue;
      ticks.limit = oldLimit;
      this.evaluate(key, before);
      ticks.limit = limit;
      this.evaluate(key, after);
      this.gaps.absorb(key, before, after, since);
    }
  }

  /** Gives the point to draw at a tick. */
  draw(key: number, tick: number, out: Float64Array): void {
    this.ticks.draw(tick);
    this.evaluate(key, out);
    this.gaps.addTo(key, out);
  }

  private addLeg(
    key: number,
    motion: Float64Array,
    since: number,
    arrival: number,
    isTeleport: boolean,
  ): void {
    const startTick = motion[Motion.StartTick];
    const at = this.history.add(key, since, arrival, isTeleport) * Leg.Size;
    const { values } = this.history;
    for (let axis = 0; axis < 3; axis++) {
      const velocity = motion[Motion.Velocity + axis];
      values[at + Leg.Point + axis] =
        motion[Motion.Start + axis] + velocity * (arrival - startTick);
      values[at + Leg.Velocity + axis] = velocity;
    }
  }

  /** Gives the path's point at the sought tick. */
  private evaluate(key: number, out: Float64Array): void {
    const { history, ticks } = this;
    const { values } = history;
    const tick = (history.sought = Math.min(ticks.sought, ticks.limit, this.ends[key]));
    const leg = history.find(key);
    const at = leg * Leg.Size;
    const older = history.older(leg);
    const arrival = history.arrival(leg);
    if (older < 0 || tick >= arrival) {
      const elapsed = tick > arrival ? tick - arrival : 0;
      for (let axis = 0; axis < 3; axis++)
        out[axis] = values[at + Leg.Point + axis] + values[at + Leg.Velocity + axis] * elapsed;
      return;
    }
    const since = history.since(leg);
    const share = history.isTeleport(leg) ? 0 : (tick - since) / (arrival - since);
    const elapsed = since - history.arrival(older);
    for (let axis = 0, i = older * Leg.Size; axis < 3; axis++, i++) {
      const from = values[i + Leg.Point] + values[i + Leg.Velocity] * elapsed;
      out[axis] = from + (values[at + Leg.Point + axis] - from) * share;
    }
  }
}
