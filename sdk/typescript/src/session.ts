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
  readonly clock: Clock;
  readonly paths: Paths;
  readonly commands: Commands;
  readonly inputs: Inputs;
  readonly requests: Requests;
  quality: LinkQuality | undefined;
  /** When the grace period runs out. Infinity while the session has a link. */
  expiresAt = Infinity;
  /** When the server may give the session up, having noticed a silence before the client did. */
  atRiskFrom = Infinity;

  constructor(
    readonly catalog: Catalog,
    schema: Schema | undefined,
    private welcome: Welcome,
    now: number,
    reports: Reports,
    { fixedDelay, timeline }: Playback,
  ) {
    this.clock = new Clock(catalog.tickHz, fixedDelay, welcome.tick, now);
    this.paths = new Paths(catalog, fixedDelay, timeline !== undefined);
    this.commands = new Commands(catalog, schema, welcome.largestBody, reports);
    this.inputs = new Inputs(catalog, schema);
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

  end(): void {
    this.commands.dropAll();
    this.requests.dropAll();
  }
}
