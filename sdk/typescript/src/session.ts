import type { Catalog } from "./catalog.js";
import { Clock } from "./clock.js";
import { Commands } from "./commands.js";
import type { Welcome } from "./messages.js";
import type { Reports } from "./reports.js";
import { Requests } from "./requests.js";

/** What outlives a link and ends with the session, apart from the store. */
export class Session {
  readonly clock: Clock;
  readonly commands: Commands;
  readonly requests: Requests;
  /** When the grace period runs out. Infinity while the session has a link. */
  expiresAt = Infinity;
  /** When the server may give the session up, having noticed a silence before the client did. */
  atRiskFrom = Infinity;

  constructor(
    readonly catalog: Catalog,
    private welcome: Welcome,
    now: number,
    reports: Reports,
  ) {
    this.clock = new Clock(catalog.tickHz, welcome.tick, now);
    this.commands = new Commands(catalog, welcome.largestBody, reports);
    this.requests = new Requests(catalog, now);
  }

  get resumeToken(): Uint8Array {
    return this.welcome.resumeToken;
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
    this.clock.sample(welcome.tick, now);
    this.commands.largestBody = welcome.largestBody;
    this.commands.resendFrom(welcome.nextCommand);
    this.requests.resendFrom(welcome.nextRequest);
  }

  end(): void {
    this.commands.dropAll();
    this.requests.dropAll();
  }
}
