import { resized } from "../column.js";
import { type Blend, settle, subtract } from "./blend.js";
import type { Ticks } from "./ticks.js";

const enum Gap {
  From,
  Length,
  /** What was drawn at `From`, less what the path now says of that tick. */
  By,
}

// How long a gap takes to fade, in seconds.
const SHORTEST_FADE = 0.1;
const LONGEST_FADE = 0.5;

/** For each path, a fading difference that keeps a correction of drawn ticks from showing as a jump. */
export class Gaps {
  private rows = new Float64Array(0);
  private readonly stride: number;

  constructor(
    private readonly ticks: Ticks,
    private readonly blend: Blend,
    private readonly lanes: number,
  ) {
    this.stride = Gap.By + lanes;
  }

  resize(paths: number): void {
    this.rows = resized(this.rows, paths * this.stride);
  }

  drop(key: number): void {
    this.rows[key * this.stride + Gap.From] = this.rows[key * this.stride + Gap.Length] = 0;
  }

  dropAll(): void {
    this.rows.fill(0);
  }

  /** Adds what is left of the gap at the sought tick to the path's value there, unless that overflows. */
  addTo(key: number, value: Float64Array): void {
    const { rows } = this;
    const at = key * this.stride;
    const tick = this.ticks.sought;
    const from = rows[at + Gap.From];
    if (!(tick >= from && tick < from + rows[at + Gap.Length])) return;
    const share = 1 - (tick - from) / rows[at + Gap.Length];
    for (let lane = 0; lane < this.lanes; lane++) {
      const sum = value[lane] + rows[at + Gap.By + lane] * share;
      if (Number.isFinite(sum)) value[lane] = sum;
    }
    settle(this.blend, value);
  }

  /** Keeps what is drawn at the sought tick as it is, though the path has changed from `since` on. It uses up `before`. */
  absorb(key: number, before: Float64Array, after: Float64Array, since: number): void {
    const { rows } = this;
    const { sought, perSecond } = this.ticks;
    const at = key * this.stride;
    this.addTo(key, before);
    subtract(this.blend, before, after);
    for (let lane = 0; lane < this.lanes; lane++) rows[at + Gap.By + lane] = before[lane];
    rows[at + Gap.Length] = Math.max(
      Math.min(Math.max(sought - since, SHORTEST_FADE * perSecond), LONGEST_FADE * perSecond),
      rows[at + Gap.From] + rows[at + Gap.Length] - sought,
    );
    rows[at + Gap.From] = sought;
  }
}
