const WINDOW_MS = 3000;
const SLEW = 0.05;
const TOLERANCE_MS = 250;
/** More than a window holds at the highest tick rate. */
const MAX_SAMPLES = 4096;

/** One session's estimate of the server's tick. It never runs backwards. */
export class Clock {
  /** Server time less local time, in milliseconds. */
  private offset: number;
  private latestTick = -Infinity;
  // A ring of the samples that may yet become the greatest: falling offsets, at rising times.
  private readonly offsets = new Float64Array(MAX_SAMPLES);
  private readonly times = new Float64Array(MAX_SAMPLES);
  private head = 0;
  private count = 0;

  constructor(
    private readonly tickHz: number,
    tick: number,
    private now: number,
  ) {
    this.offset = (tick * 1000) / tickHz - now;
    this.sample(tick, now);
  }

  sample(tick: number, now: number): void {
    if (this.count > 0) this.advance(now);
    const offset = (tick * 1000) / this.tickHz - this.now;
    while (this.count > 0 && this.offsets[this.slot(this.count - 1)] <= offset) this.count--;
    while (this.count > 0 && this.times[this.head] < this.now - WINDOW_MS) {
      this.head = this.slot(1);
      this.count--;
    }
    if (this.count === MAX_SAMPLES) this.count--;
    const slot = this.slot(this.count++);
    this.offsets[slot] = offset;
    this.times[slot] = this.now;
    if (this.offsets[this.head] - this.offset > TOLERANCE_MS) this.offset = this.offsets[this.head];
  }

  tickAt(now: number): number {
    this.advance(now);
    // The maximum guards against rounding alone: the offset never falls as fast as time rises.
    this.latestTick = Math.max(this.latestTick, ((this.now + this.offset) * this.tickHz) / 1000);
    return this.latestTick;
  }

  /** Works piecewise, so that the result does not depend on how often the clock is read. */
  private advance(now: number): void {
    if (!(now > this.now)) return;
    const elapsed = now - this.now;
    this.now = now;
    const target = this.offsets[this.head];
    const atHalfSpeed = Math.min(elapsed, 2 * Math.max(0, this.offset - target - TOLERANCE_MS));
    this.offset -= atHalfSpeed / 2;
    const reach = (elapsed - atHalfSpeed) * SLEW;
    this.offset += Math.min(Math.max(target - this.offset, -reach), reach);
  }

  private slot(nth: number): number {
    return (this.head + nth) % MAX_SAMPLES;
  }
}
