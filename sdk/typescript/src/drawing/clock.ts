// Times here are in seconds, apart from each `now`, which is in milliseconds.
const WINDOW = 3;
/** More than a window holds at the highest tick rate. */
const MAX_SAMPLES = 4096;
/** The share of the time that passes by which the offset and the delay may change, which is too little to see. */
const SLEW = 0.05;
/** An offset that is further off is not slewed. It also bounds what jitter and the round trip count for. */
const FAR = 0.25;
const JITTER_HALF_LIFE = 2;
const SPARE_TICKS = 0.25;
/** The time constant with which the render time comes back to where it should be. */
const RECOVERY = 0.15;
const SLOWEST_PACE = 0.5;

/** One session's estimate of the server's time, and the render time that trails it. */
export class Clock {
  // A ring of the samples that may yet become the greatest: falling offsets, at rising times.
  private readonly offsets = new Float64Array(MAX_SAMPLES);
  private readonly times = new Float64Array(MAX_SAMPLES);
  private head = 0;
  private count = 0;
  /** How late messages have lately been, at worst. */
  private jitter = 0;
  private roundTrip = 0;
  private cadence = 1;
  // The offset and the delay that the render time goes by, which change slowly.
  private offset: number;
  private delay: number;
  private readAt: number;
  private renderTime: number;
  private serverTime: number;

  constructor(
    private readonly tickHz: number,
    private readonly fixedDelayTicks: number | undefined,
    tick: number,
    now: number,
  ) {
    this.sample(tick, now);
    this.offset = this.bestOffset;
    this.delay = this.wantedDelay;
    this.readAt = now / 1000;
    this.serverTime = tick / tickHz;
    this.renderTime = this.serverTime - this.delay;
  }

  get delayTicks(): number {
    return this.fixedDelayTicks ?? this.delay * this.tickHz;
  }

  /** Takes in that the server was at `tick` when it sent what arrived `now`. */
  sample(tick: number, now: number): void {
    const at = now / 1000;
    const offset = tick / this.tickHz - at;
    const sinceLast = this.count > 0 ? Math.max(at - this.times[this.slot(this.count - 1)], 0) : 0;
    while (this.count > 0 && at - this.times[this.head] > WINDOW) {
      this.head = this.slot(1);
      this.count--;
    }
    while (this.count > 0 && this.offsets[this.slot(this.count - 1)] <= offset) this.count--;
    if (this.count === MAX_SAMPLES) this.count--;
    const slot = this.slot(this.count++);
    this.offsets[slot] = offset;
    this.times[slot] = at;
    const faded = this.jitter * 0.5 ** (sinceLast / JITTER_HALF_LIFE);
    this.jitter = Math.max(faded, Math.min(this.bestOffset - offset, FAR));
  }

  /** A sample that overrules all before it, since the server's ticks have fallen behind the time. */
  sampleAfterHitch(tick: number, now: number): void {
    this.count = 0;
    this.sample(tick, now);
    this.offset = this.bestOffset;
    const time = tick / this.tickHz;
    if (this.serverTime > time + this.roundTrip + 2 / this.tickHz) this.serverTime = time;
    this.renderTime = Math.min(this.renderTime, time + this.lookahead);
  }

  setRoundTrip(milliseconds: number): void {
    this.roundTrip = Math.min(milliseconds / 1000, FAR);
  }

  /** For a reset, in which nothing is drawn that could show a sudden change of delay. */
  startView(cadence: number): void {
    this.cadence = cadence;
    this.offset = this.bestOffset;
    this.delay = this.wantedDelay;
  }

  serverTick(now: number): number {
    const time = now / 1000 + this.bestOffset;
    if (time > this.serverTime) this.serverTime = time;
    return this.serverTime * this.tickHz;
  }

  /** `heard` is the last tick that the server has spoken of, or infinity if nothing is moving. */
  renderTick(now: number, heard: number): number {
    const elapsed = now / 1000 > this.readAt ? now / 1000 - this.readAt : 0;
    if (Math.abs(this.bestOffset - this.offset) > FAR) this.offset = this.bestOffset;
    const wasAhead = this.renderTime - (this.readAt + this.offset - this.delay);
    const ahead = Math.max(
      wasAhead * Math.exp(-elapsed / RECOVERY),
      wasAhead - elapsed * (1 - SLOWEST_PACE),
    );
    const reach = elapsed * SLEW;
    this.offset += Math.min(Math.max(this.bestOffset - this.offset, -reach), reach);
    this.delay += Math.min(Math.max(this.wantedDelay - this.delay, -reach), reach);
    this.readAt += elapsed;
    const target = this.readAt + this.offset - this.delay + ahead;
    const limit = heard / this.tickHz + this.lookahead;
    this.renderTime = Math.max(this.renderTime, Math.min(target, limit));
    return Math.max(this.renderTime * this.tickHz, 0);
  }

  /** Late arrivals only lower an offset, so the greatest is the truest. */
  private get bestOffset(): number {
    return this.offsets[this.head];
  }

  /** The least that keeps the render time within what has been heard. */
  private get neededDelay(): number {
    return (this.cadence + SPARE_TICKS) / this.tickHz + this.jitter;
  }

  private get wantedDelay(): number {
    const fixed = this.fixedDelayTicks;
    return fixed === undefined ? this.neededDelay : fixed / this.tickHz;
  }

  /** How far past what has been heard movers are drawn: for a lost packet, and for what the delay lacks. */
  private get lookahead(): number {
    return this.roundTrip + Math.max(this.neededDelay - this.delay, 0);
  }

  private slot(nth: number): number {
    return (this.head + nth) % MAX_SAMPLES;
  }
}
