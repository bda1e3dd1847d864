import type { OnSettled, Report } from "./commands.js";
import { KenningError, malformed, misuse, notify } from "./errors.js";
import { type Footprint, FootprintPacer } from "./footprint.js";
import { FIRST_FRAME_TYPE, FrameDecoder, type Reply } from "./frame.js";
import { KnownCatalog } from "./known-catalog.js";
import { type Limits, withDefaultLimits } from "./limits.js";
import { Link } from "./link.js";
import {
  ClientMessage,
  encodeAck,
  encodeHello,
  readClose,
  readWelcome,
  ServerMessage,
  type Welcome,
} from "./messages.js";
import type { ClientOptions, Status } from "./options.js";
import { type CommandOutcome, RefusalReason, type RequestOutcome } from "./outcomes.js";
import { Reader } from "./reader.js";
import type { AnySchema, NameIn, Schema } from "./schema.js";
import { Session } from "./session.js";
import { type Store, StoreState } from "./store.js";
import { Writer } from "./writer.js";

/**
 * The protocol as a state machine, with no I/O and no clock of its own. Most programs want
 * `connect`, which drives one.
 *
 * Every `now` is in milliseconds on one monotonic clock. After each call, send what `takeOutgoing`
 * gives, close the link if `status` is `"offline"` or `"stopped"`, and call `advance` by `wakeAt`.
 */
export class Client<S extends Schema = AnySchema> {
  readonly #options: ClientOptions<S>;
  readonly #limits: Limits;
  readonly #catalog: KnownCatalog;
  readonly #store = new StoreState();
  readonly #footprint = new FootprintPacer();
  #link: Link | undefined;
  #session: Session | undefined;
  #isStopped = false;
  #isReceiving = false;
  #error: KenningError | undefined;
  #farewell: Uint8Array | undefined;
  /** Callbacks that wait for the current message or call to finish changing state. */
  #reports: (() => void)[] = [];

  constructor(options: ClientOptions<S> = {}) {
    if (!Number.isFinite(options.renderDelay ?? 0))
      throw misuse("renderDelay must be a finite number");
    this.#options = options;
    this.#limits = withDefaultLimits(options.limits);
    this.#catalog = new KnownCatalog(options.cachedCatalog, options.catalogHash);
  }

  /** The client's copy of the world. It is the same object for the client's whole life. */
  get store(): Store<S> {
    return this.#store as unknown as Store<S>;
  }

  get status(): Status {
    if (this.#isStopped) return "stopped";
    if (!this.#link) return "offline";
    return this.#link.frames ? "online" : "greeting";
  }

  /** Why the last link ended, until the next Welcome. */
  get error(): KenningError | undefined {
    return this.#error;
  }

  /** When to call `advance` and `takeOutgoing` next. It may be in the past, or infinity. */
  get wakeAt(): number {
    const link = this.#link;
    const session = this.#session;
    if (!link) return session?.expiresAt ?? Infinity;
    if (link.hello) return -Infinity;
    if (!link.frames || !session) return link.silenceCheckAt;
    if (link.owesAck || session.commands.hasUnsent) return -Infinity;
    const footprintAt = this.#store.realm ? this.#footprint.dueAt : Infinity;
    return Math.min(link.silenceCheckAt, session.requests.dueAt, footprintAt);
  }

  /** A link is open: greets the server, and asks to resume if there is a session. */
  linkOpened(now: number): void {
    if (this.status !== "offline")
      throw misuse(`a link cannot open while the client is ${this.status}`);
    this.advance(now);
    if (this.#isStopped) return;
    const { kind = "", token = "" } = this.#options;
    try {
      const hello = encodeHello({
        kind,
        token: typeof token === "function" ? token() : token,
        catalogHash: this.#catalog.hash,
        resumeToken: this.#session?.resumeToken,
        appliedTick: this.#store.tick,
      });
      this.#link = new Link(hello, now, this.#limits.frameBytes);
    } catch (cause) {
      this.#stop(
        cause instanceof KenningError
          ? cause
          : new KenningError("usage", "could not get a token", { cause }),
      );
    }
    this.#deliverReports();
  }

  /** Takes bytes from the link, cut anywhere, and keeps no hold on them. Bad input stops the client. */
  receive(bytes: Uint8Array, now: number): void {
    if (this.#isReceiving) throw misuse("receive cannot be called from a callback");
    const link = this.#link;
    if (!link || bytes.length === 0) return;
    link.heard(now);
    this.#isReceiving = true;
    try {
      for (const body of link.inbox.bodies(bytes)) {
        this.#handle(link, body, now);
        this.#deliverReports();
        if (this.#link !== link) break;
      }
    } catch (cause) {
      // The engine throws a RangeError of its own when it cannot allocate.
      this.#stop(
        cause instanceof KenningError
          ? cause
          : new KenningError("limit", "could not hold what the server sent", { cause }),
      );
    } finally {
      this.#isReceiving = false;
    }
    this.#deliverReports();
  }

  /** The bytes to send now, if any. Nothing piles up between calls: one Ack covers all frames. */
  takeOutgoing(now: number): Uint8Array | undefined {
    const link = this.#link;
    if (!link) {
      const farewell = this.#farewell;
      this.#farewell = undefined;
      return farewell;
    }
    const out = new Writer();
    if (link.hello) out.bytes(link.hello);
    link.hello = undefined;
    if (link.frames && this.#session) {
      this.#session.commands.writeDue(out);
      this.#session.requests.writeDue(out, now);
      // A footprint means nothing outside a realm, so it waits for one.
      if (this.#store.realm) this.#footprint.writeDue(out, this.#store, now);
      if (link.owesAck) out.bytes(encodeAck(this.#store));
      link.owesAck = false;
    }
    return out.length > 0 ? out.written : undefined;
  }

  /** The link ended with no Close. The session is kept for its grace period. */
  linkLost(now: number, cause?: unknown): void {
    if (!this.#link) return;
    this.#disconnect(new KenningError("lost", "the link was lost", { cause }), now);
    this.#deliverReports();
  }

  /**
   * Lets time pass: gives up a link that has been silent for 10 s, and a session whose grace period
   * is over. A call that comes late leaves one more second for waiting bytes to arrive.
   */
  advance(now: number): void {
    if (!this.#link) this.#endSessionIfExpired(now);
    else if (this.#link.isSilent(now))
      this.#disconnect(new KenningError("lost", "the server has been silent for 10 s"), now);
    this.#deliverReports();
  }

  /** Ends the session for good. `takeOutgoing` then gives any unsent commands, and a Goodbye. */
  close(): void {
    if (this.status === "online") {
      const out = new Writer();
      this.#session?.commands.writeDue(out);
      this.#farewell = out.bytes(Uint8Array.of(ClientMessage.Goodbye)).written;
    }
    this.#isStopped = true;
    this.#link = undefined;
    this.#endSession();
    this.#deliverReports();
  }

  /** The fractional tick to draw at. It never falls within a session, and is 0 when there is none. */
  renderTick(now: number): number {
    return this.#session ? this.#session.clock.tickAt(now) - (this.#options.renderDelay ?? 1) : 0;
  }

  /**
   * Queues a command and returns its sequence, to compare with `store.lastApplied`. With no session
   * it is dropped at once, and the sequence is 0. Throws for a bad value, or if 1,024 are unsettled.
   */
  sendCommand<N extends NameIn<S["commands"]>>(
    name: N,
    fields: S["commands"][N],
    now: number,
    onSettled?: OnSettled,
  ): number {
    if (this.#session) {
      return this.#session.commands.add(
        name,
        fields as object,
        this.#store,
        this.renderTick(now),
        onSettled,
      );
    }
    notify(onSettled, { status: "dropped" });
    return 0;
  }

  /** `sendCommand`, as a promise of how the command settles. */
  command<N extends NameIn<S["commands"]>>(
    name: N,
    fields: S["commands"][N],
    now: number,
  ): Promise<CommandOutcome> {
    return new Promise((resolve) => this.sendCommand(name, fields, now, resolve));
  }

  /** Asks for a group. Rejects only for a bad set or key, or if 1,048,576 requests are unsettled. */
  subscribe(set: S["groupSets"], key: bigint | number): Promise<RequestOutcome> {
    return this.#request(true, set, key);
  }

  /** Gives up a group that `subscribe` asked for. */
  unsubscribe(set: S["groupSets"], key: bigint | number): Promise<RequestOutcome> {
    return this.#request(false, set, key);
  }

  /**
   * Sets a ClientRegion's footprint, as often as you like: the latest goes out every 200 ms at
   * most. It is forgotten when the session leaves its realm or ends.
   */
  setFootprint(vertices: Footprint): void {
    this.#footprint.set(vertices);
  }

  #request(subscribe: boolean, set: string, key: bigint | number): Promise<RequestOutcome> {
    return new Promise((resolve) => {
      if (this.#session) this.#session.requests.add(subscribe, set, key, resolve);
      else resolve({ status: "dropped" });
    });
  }

  #handle(link: Link, body: Uint8Array, now: number): void {
    if (body[0] >= FIRST_FRAME_TYPE) {
      this.#running(link);
      link.checkWholeFrame(body);
      return this.#applyFrame(link, body, now);
    }
    const type: ServerMessage = body[0];
    const rest = body.subarray(1);
    switch (type) {
      case ServerMessage.Welcome:
        if (link.frames) throw malformed("a second Welcome");
        return this.#welcomed(link, readWelcome(new Reader(rest)), now);
      case ServerMessage.Ping:
        this.#running(link).session.clock.sample(new Reader(rest).var53(), now);
        link.owesAck = true;
        return;
      case ServerMessage.Close: {
        const { error, reconnect } = readClose(new Reader(rest));
        if (!reconnect) return this.#stop(error);
        // In place of Welcome, it leaves the resume token unspent.
        if (link.frames) this.#endSession();
        return this.#disconnect(error, now);
      }
      case ServerMessage.Part:
        this.#running(link);
        link.addPart(rest);
        return;
      case ServerMessage.LastPart:
        this.#running(link);
        return this.#applyFrame(link, link.joinParts(rest), now);
    }
  }

  #running({ frames }: Link): { frames: FrameDecoder; session: Session } {
    if (!frames || !this.#session) throw malformed("a Ping, a Part or a frame before Welcome");
    return { frames, session: this.#session };
  }

  #welcomed(link: Link, welcome: Welcome, now: number): void {
    const catalog = this.#catalog.accept(welcome);
    if (welcome.resumed) {
      if (this.#session?.catalog.hash !== catalog.hash)
        throw malformed("Welcome resumes a session that the client does not have");
      this.#session.resume(welcome, now);
      this.#footprint.resend();
    } else {
      this.#endSession();
      this.#store.adopt(catalog, this.#limits);
      this.#session = new Session(catalog, welcome, now, this.#report);
    }
    link.frames = new FrameDecoder(this.#store, catalog, welcome.tick);
    link.largestFrame = welcome.largestFrame;
    this.#error = undefined;
    this.#report(this.#options.onWelcome, welcome.resumed);
  }

  #applyFrame(link: Link, body: Uint8Array, now: number): void {
    const { frames, session } = this.#running(link);
    const realmBefore = this.#store.realm;
    const replies = frames.apply(new Reader(body, this.#limits.frameObjects));
    if (realmBefore && realmBefore.id !== this.#store.realm?.id) this.#footprint.forget();
    session.clock.sample(this.#store.tick, now);
    link.owesAck = true;
    for (const reply of replies) this.#settle(session, reply, now);
    this.#report(this.#options.onFrame, this.store);
  }

  #settle({ commands, requests }: Session, { kind, sequence, code }: Reply, now: number): void {
    switch (kind) {
      case "applied":
        return commands.appliedUpTo(sequence);
      case "commandRefused":
        return commands.refused(sequence, code);
      case "answer":
        return requests.answered(sequence, code);
      case "requestRefused":
        return requests.refused(sequence, code, now);
      case "footprintRefused":
        // The network can bunch footprints that were paced correctly.
        if (code === RefusalReason.rate) return this.#footprint.resend();
        return this.#report(this.#options.onFootprintRefused, code);
    }
  }

  #disconnect(error: KenningError, now: number): void {
    this.#link = undefined;
    this.#error = error;
    this.#store.suspend();
    this.#session?.suspend(now);
    this.#endSessionIfExpired(now);
    this.#reports.push(() => notify(this.#options.onDisconnect, error, true));
  }

  #stop(error: KenningError): void {
    this.#isStopped = true;
    this.#link = undefined;
    this.#error = error;
    this.#endSession();
    this.#reports.push(() => notify(this.#options.onDisconnect, error, false));
  }

  #endSessionIfExpired(now: number): void {
    if (this.#session && now >= this.#session.expiresAt) this.#endSession();
  }

  #endSession(): void {
    if (!this.#session) return;
    this.#session.end();
    this.#session = undefined;
    this.#store.empty();
    this.#footprint.forget();
    this.#reports.push(() => notify(this.#options.onSessionEnd));
  }

  readonly #report: Report = (callback, value) => {
    if (callback) this.#reports.push(() => notify(callback, value));
  };

  #deliverReports(): void {
    if (this.#reports.length === 0) return;
    const reports = this.#reports;
    this.#reports = [];
    for (const report of reports) report();
  }
}
