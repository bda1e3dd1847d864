/** How long a mover goes on past the last tick that was heard of, in seconds. */
const EXTRAPOLATION = 0.4;
/** History is kept for a second or the render delay, and for this many ticks more, which covers any cadence. */
const SPARE_TICKS = 5;
/** And for up to this many seconds more, while the render time is catching up after a silence. */
const CATCHING_UP = 3;

/**
 * The ticks that all of a session's paths go by. They are fields and not arguments, since passing a
 * fraction to a function allocates a box for it.
 */
export class Ticks {
  /** The last that a frame, a datagram or a Heartbeat spoke of. */
  heard = 0;
  /** What that was before the last of them. */
  heardBefore = 0;
  /** Movers stand still after this one. */
  limit = 0;
  /** The last that anything was drawn at. */
  lastDrawn = 0;
  /** What that was when the last message came. */
  drawn = 0;
  /** The one that a path is being evaluated at. */
  sought = 0;
  /** That of the frame or datagram being applied. */
  frame = 0;
  /** How many the last frame's leading records cover. */
  span = 1;
  /** The last for which an entity that leaves in that frame may have gone on moving. */
  lastPresent = 0;
  /** The earliest that may still be drawn once that frame has come. */
  oldest = 0;
  /** How many of them history is kept for. */
  readonly kept: number;

  constructor(
    readonly perSecond: number,
    fixedDelay = 0,
  ) {
    this.kept = Math.max(perSecond, fixedDelay) + SPARE_TICKS;
    this.hear(0);
  }

  /** Whether the frame that has just come is later than any cadence explains. */
  get hasBeenSilent(): boolean {
    return this.heard - this.heardBefore > this.perSecond + SPARE_TICKS;
  }

  hear(tick: number): void {
    this.heardBefore = this.heard;
    this.heard = Math.max(this.heard, tick);
    this.limit = this.heard + EXTRAPOLATION * this.perSecond;
  }

  /** Follows `hear`. */
  beginFrame(tick: number, span: number): void {
    const { drawn, heardBefore } = this;
    this.takeNewsOf(tick);
    this.span = span;
    // Not on a guess across a lost link, and not short of where it has been drawn.
    this.lastPresent = Math.max(drawn, Math.min(Math.max(tick - span, 0), heardBefore) + 1);
  }

  /** What is added to paths from now on is of this tick. */
  takeNewsOf(tick: number): void {
    const { drawn } = this;
    const kept = tick - this.kept;
    const isCatchingUp = drawn < kept && drawn >= kept - CATCHING_UP * this.perSecond;
    this.frame = tick;
    this.oldest = Math.floor(isCatchingUp ? drawn : kept);
  }

  /** Seeks a tick that the application draws. */
  draw(tick: number): void {
    this.sought = tick;
    if (Number.isFinite(tick)) this.lastDrawn = tick;
  }
}
