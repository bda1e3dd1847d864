import { misuse } from "../errors.js";
import type { Limits } from "../limits.js";
import type { ClientOptions } from "../options.js";
import type { Reports } from "../reports.js";
import type { Session } from "../session.js";
import type { StoreState } from "../store.js";
import { Timeline } from "./timeline.js";

const MAX_RENDER_DELAY = 1000;
/** A render tick that was read longer ago is not taken to be on the screen. */
const LONGEST_FRAME_MS = 250;

/** What a client shows, and when: the render tick, and the timeline that follows it. */
export class Playback {
  readonly fixedDelay: number | undefined;
  /** Absent unless the game asked for one. */
  readonly timeline: Timeline | undefined;
  private session: Session | undefined;
  /** The render tick that the game last read, and when. */
  private readTick = 0;
  private readAt = -Infinity;

  constructor(
    { renderDelay, timeline }: Pick<ClientOptions, "renderDelay" | "timeline">,
    private readonly newest: StoreState,
    limits: Limits,
    private readonly reports: Reports,
  ) {
    if (renderDelay !== undefined && !(renderDelay >= 0 && renderDelay <= MAX_RENDER_DELAY))
      throw misuse(`renderDelay must be from 0 to ${MAX_RENDER_DELAY} ticks`);
    this.fixedDelay = renderDelay;
    this.timeline = timeline && new Timeline(timeline, newest.schema, limits, reports);
  }

  /** The store to draw from. */
  get store(): StoreState {
    return this.timeline?.store ?? this.newest;
  }

  startSession(session: Session): void {
    this.session = session;
    this.readAt = -Infinity;
    this.timeline?.startSession(session.catalog, session.paths);
  }

  moveSession({ catalog, paths }: Session): void {
    this.readAt = -Infinity;
    this.timeline?.moveSession(catalog, paths);
  }

  endSession(): void {
    this.session = undefined;
    this.timeline?.endSession();
  }

  /** Reads the render tick for the game, which is then taken to show it. */
  renderTick(now: number): number {
    this.readAt = now;
    return (this.readTick = this.moveRenderTick(now));
  }

  /** The tick that is on the screen. A game that has not lately drawn is taken to know the present one. */
  shownTick(now: number): number {
    return now - this.readAt <= LONGEST_FRAME_MS ? this.readTick : this.moveRenderTick(now);
  }

  poll(now: number): void {
    if (this.reports.isDelivering) throw misuse("pollTimeline cannot be called from a callback");
    const tick = this.moveRenderTick(now);
    this.timeline?.advance(tick);
  }

  private moveRenderTick(now: number): number {
    if (!this.session) return 0;
    const { clock, paths } = this.session;
    return clock.renderTick(now, this.newest.entities.holdsMotion ? paths.ticks.heard : Infinity);
  }
}
