import { resized } from "../column.js";
import { type FieldType, lanesOf } from "../field-type.js";
import { align, Blend, blendOf, LEAST_ARC, settle, TURN } from "./blend.js";
import { Gaps } from "./gaps.js";
import { History, Time } from "./history.js";
import type { Ticks } from "./ticks.js";

/** Stands for the tick of a teleport in a record that has none. */
export const NO_TELEPORT = -1;

const start = new Float64Array(4);
const before = new Float64Array(4);
const after = new Float64Array(4);

/** The values that one smooth field has had, by key. A swing's own numbers are the value it is from, and then to. */
export class FieldPaths {
  readonly gaps: Gaps;
  private readonly history: History;
  private readonly blend: Blend;
  private readonly lanes: number;
  /** The tick of the frame that brought each one's newest value. */
  private toldAt = new Float64Array(0);

  constructor(
    private readonly ticks: Ticks,
    type: FieldType,
    private readonly writtenEvery: number,
  ) {
    this.blend = blendOf(type);
    this.lanes = lanesOf(type);
    this.history = new History(2 * this.lanes);
    this.gaps = new Gaps(ticks, this.blend, this.lanes);
  }

  resize(paths: number): void {
    this.history.resize(paths);
    this.gaps.resize(paths);
    this.toldAt = resized(this.toldAt, paths);
  }

  open(key: number, value: Float64Array): void {
    const { frame } = this.ticks;
    this.addSwing(key, value, value, frame, frame, false);
    this.gaps.drop(key);
  }

  release(key: number): void {
    this.history.clear(key);
  }

  /** Adds the value that this frame brought, in a record that covers the ticks after `covered`. It uses up `value`. */
  swing(key: number, value: Float64Array, covered: number, teleportAt: number): void {
    const { ticks } = this;
    const since = Math.max(covered, this.toldAt[key]);
    if (since === ticks.frame) return;
    const isTeleport = teleportAt !== NO_TELEPORT;
    const isCorrection = ticks.drawn > since;
    ticks.sought = since;
    this.follow(this.history.newest(key), start);
    ticks.sought = ticks.drawn;
    if (isCorrection) this.evaluate(key, before);
    if (this.blend === Blend.Rotation) align(value, start);
    this.history.forget(key, Time.Since, ticks.oldest);
    const arrival = isTeleport ? teleportAt : ticks.frame + this.writtenEvery - 1;
    this.addSwing(key, start, value, since, arrival, isTeleport);
    if (isTeleport && ticks.drawn >= teleportAt) {
      this.gaps.drop(key);
    } else if (isCorrection) {
      this.evaluate(key, after);
      this.gaps.absorb(key, before, after, since);
    }
  }

  /** Gives the value to draw at a tick. */
  draw(key: number, tick: number, out: Float64Array): void {
    this.ticks.draw(tick);
    this.evaluate(key, out);
    this.gaps.addTo(key, out);
  }

  private addSwing(
    key: number,
    from: Float64Array,
    to: Float64Array,
    since: number,
    arrival: number,
    isTeleport: boolean,
  ): void {
    const { history, lanes } = this;
    const at = history.add(key, since, arrival, isTeleport) * 2 * lanes;
    const { values } = history;
    for (let lane = 0; lane < lanes; lane++) {
      values[at + lane] = from[lane];
      values[at + lanes + lane] = to[lane];
    }
    this.toldAt[key] = this.ticks.frame;
  }

  /** Gives the path's value at the sought tick. */
  private evaluate(key: number, out: Float64Array): void {
    this.history.sought = this.ticks.sought;
    this.follow(this.history.find(key), out);
  }

  /** Gives one swing's value at the sought tick. */
  private follow(swing: number, out: Float64Array): void {
    const { history, lanes, blend } = this;
    const { values } = history;
    const tick = this.ticks.sought;
    const since = history.since(swing);
    const arrival = history.arrival(swing);
    const from = swing * 2 * lanes;
    const to = from + lanes;
    if (tick >= arrival || !(tick > since) || history.isTeleport(swing)) {
      const held = tick >= arrival ? to : from;
      for (let lane = 0; lane < lanes; lane++) out[lane] = values[held + lane];
      return;
    }

    const share = (tick - since) / (arrival - since);
    if (blend === Blend.Rotation) {
      let dot = 0;
      for (let lane = 0; lane < 4; lane++) dot += values[from + lane] * values[to + lane];
      const arc = Math.acos(Math.min(dot, 1));
      if (arc >= LEAST_ARC) {
        const ofFrom = Math.sin((1 - share) * arc) / Math.sin(arc);
        const ofTo = Math.sin(share * arc) / Math.sin(arc);
        for (let lane = 0; lane < 4; lane++)
          out[lane] = ofFrom * values[from + lane] + ofTo * values[to + lane];
        return;
      }
    }
    for (let lane = 0; lane < lanes; lane++) {
      let difference = values[to + lane] - values[from + lane];
      if (blend === Blend.Angle) difference -= TURN * Math.floor((difference + Math.PI) / TURN);
      out[lane] = values[from + lane] + difference * share;
      // The weighted sum rounds more, but holds where the difference overflows.
      if (!Number.isFinite(out[lane]))
        out[lane] = values[from + lane] * (1 - share) + values[to + lane] * share;
    }
    settle(blend, out);
  }
}
