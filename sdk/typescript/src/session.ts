import type { Catalog } from "./catalog.js";
import { Commands } from "./commands.js";
import { Clock } from "./drawing/clock.js";
import { Paths } from "./drawing/paths.js";
import type { Playback } from "./drawing/playback.js";
import { Inputs } from "./inputs.js";
import type { LinkQuality, Ping, Welcome } from "./messages.js";
import type { Reports } from "./reports.js";
import { Requests } from "./requests.js";
import type { Schema } from "./schema.js";

/** What outlives a link and ends with the session, apart from the store. */
export class Session {
  clock!: Clock;
  paths!: Paths;
  inputs!: Inputs;
  readonly commands: Commands;
  readonly requests: Requests;
  quality: LinkQuality | undefined;
  /** When the grace period runs out. Infinity while the session has a link. */
  expiresAt = Infinity;
  /** When the server may give the session up, having noticed a silence before the client did. */
  atRiskFrom = Infinity;

  constructor(
    public catalog: Catalog,
    private readonly schema: Schema | undefined,
    private welcome: Welcome,
    now: number,
    reports: Reports,
    private readonly playback: Playback,
  ) {
    this.meetServer(0, now);
    this.commands = new Commands(catalog, schema, welcome.largestBody, reports);
    this.requests = new Requests(catalog, now);
  }

  get resumeToken(): Uint8Array {
    return this.welcome.resumeToken;
  }

  pinged({ tick, isAfterHitch, quality }: Ping, now: number, usesDatagrams: boolean): void {
    this.quality = quality ?? this.quality;
    if (quality) this.clock.setRoundTrip(quality.roundTripMs);
    if (isAfterHitch) this.clock.sampleAfterHitch(tick, now);
    else if (!usesDatagrams) this.clock.sample(tick, now);
  }

  /** Starts the grace period. Failed attempts to resume do not extend it. */
  suspend(heardAt: number, now: number): void {
    const graceMs = this.resumeToken.length > 0 ? this.welcome.graceMs : 0;
    this.expiresAt = Math.min(this.expiresAt, now + graceMs);
    this.atRiskFrom = Math.min(this.atRiskFrom, heardAt + graceMs);
  }

  resume(welcome: Welcome, now: number): void {
    this.welcome = welcome;
    this.expiresAt = this.atRiskFrom = Infinity;
    // Any hitch while it was away went unannounced.
    this.clock.sampleAfterHitch(welcome.tick, now);
    this.commands.largestBody = welcome.largestBody;
    this.commands.resendFrom(welcome.nextCommand);
    this.inputs.forget();
    this.requests.resendFrom(welcome.nextRequest);
  }

  /** Follows `resume`, if that was on another server. */
  move(catalog: Catalog, now: number): void {
    this.catalog = catalog;
    this.meetServer(this.inputs.last, now);
    this.commands.move(catalog, this.welcome.tick);
    this.requests.move(catalog, now);
  }

  end(): void {
    this.commands.dropAll();
    this.requests.dropAll();
  }

  /** Starts on all that goes by one server's ticks. */
  private meetServer(lastInput: number, now: number): void {
    const { catalog, playback } = this;
    this.clock = new Clock(catalog.tickHz, playback.fixedDelay, this.welcome.tick, now);
    this.paths = new Paths(catalog, playback.fixedDelay, playback.timeline !== undefined);
    this.inputs = new Inputs(catalog, this.schema);
    this.inputs.last = lastInput;
    this.quality = undefined;
  }
}
