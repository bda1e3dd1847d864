import { Backoff } from "./backoff.js";
import type { OnSettled } from "./commands.js";
import { readDatagramHeader } from "./datagram.js";
import { Playback } from "./drawing/playback.js";
import { asKenningError, KenningError, malformed, misuse } from "./errors.js";
import { type Footprint, FootprintPacer } from "./footprint.js";
import { FIRST_FRAME_TYPE, FrameDecoder, type Notice, RESET } from "./frame.js";
import { INPUTS, type Inputs } from "./inputs.js";
import { KnownCatalog } from "./known-catalog.js";
import { type Limits, withDefaultLimits } from "./limits.js";
import { Link } from "./link.js";
import {
  ClientMessage,
  encodeHello,
  type LinkQuality,
  readClose,
  readPing,
  readWelcome,
  ServerMessage,
  type Welcome,
} from "./messages.js";
import { type ClientOptions, type Frame, MOVE_RESET, type State } from "./options.js";
import { type CommandOutcome, Refusal, type RequestOutcome } from "./outcomes.js";
import { Reader } from "./reader.js";
import { Reports } from "./reports.js";
import type {
  ArgumentsOf,
  CommandName,
  InputName,
  PendingInput,
  Schema,
  ReceivedEvent,
  SetName,
} from "./schema.js";
import { Session } from "./session.js";
import { type Store, StoreState } from "./store.js";
import { Writer } from "./writer.js";

/**
 * The protocol as a state machine, with no I/O and no clock of its own. Most programs want
 * `connect`, which drives one.
 *
 * Every `now` is in milliseconds on one monotonic clock. To drive it:
 *
 * 1. When `state` is `"waiting"` and `retryAt` has come, open a link. Then call `linkOpened` or
 *    `connectFailed`.
 * 2. Give `receive` whatever arrives, and call `linkLost` if the link ends.
 * 3. After each call, send what `takeOutgoing` gives. Then close the link if `state` is `"waiting"`
 *    or `"stopped"`.
 * 4. Call `advance` and `takeOutgoing` at `wakeAt`.
 *
 * If the link also has datagrams, give them to `receiveDatagram` in step 2, and send what
 * `takeDatagram` gives after each `takeOutgoing`, until it gives nothing.
 */
export class Client<const S extends Schema = Schema> {
  readonly #options: ClientOptions<S>;
  readonly #limits: Limits;
  readonly #catalog: KnownCatalog;
  readonly #store: StoreState;
  readonly #footprint = new FootprintPacer();
  readonly #backoff = new Backoff();
  readonly #reports = new Reports();
  readonly #playback: Playback;
  #link: Link | undefined;
  #session: Session | undefined;
  #isStopped = false;
  #isReceiving = false;
  #error: KenningError | undefined;
  #farewell: Uint8Array | undefined;
  #retryAt = -Infinity;

  constructor(options: ClientOptions<S> = {}) {
    this.#options = options;
    this.#limits = withDefaultLimits(options.limits);
    this.#store = new StoreState(options.schema);
    this.#playback = new Playback(
      options as ClientOptions,
      this.#store,
      this.#limits,
      this.#reports,
    );
    this.#catalog = new KnownCatalog(
      options.cachedCatalog,
      options.expectedCatalogHash,
      options.schema,
    );
  }

  /** The client's copy of the world. It is the same object for the client's whole life. */
  get store(): Store<S> {
    return this.#store as unknown as Store<S>;
  }

  /**
   * The world as of the last `pollTimeline`, in which an entity that has since left can still be
   * drawn. It is the same object for the client's whole life. Without the option, it is the store.
   */
  get timeline(): Store<S> {
    return this.#playback.store as unknown as Store<S>;
  }

  /** The link's round trip, jitter and loss, as the server last told them. There are none in a session's first second. */
  get linkQuality(): LinkQuality | undefined {
    return this.#session?.quality;
  }

  /** The render delay in ticks, as of the last `renderTick`. It is 0 outside a session. */
  get renderDelay(): number {
    return this.#session?.clock.delayTicks ?? 0;
  }

  get state(): State {
    if (this.#isStopped) return "stopped";
    if (!this.#link) return "waiting";
    return this.#link.frames ? "open" : "greeting";
  }

  /** Whether motion is coming in datagrams. The server decides, by whether they get through both ways. */
  get usesDatagrams(): boolean {
    return this.#link !== undefined && this.#link.receipts.base !== 0;
  }

  /** Whether a session is open or waiting to be resumed. Sending anything needs one. */
  get hasSession(): boolean {
    return this.#session !== undefined;
  }

  /** The inputs that `store.owned` does not reflect yet, oldest first. A `Prediction` replays them. */
  get pendingInputs(): PendingInput<S>[] {
    return (this.#session?.inputs.pending ?? []) as PendingInput<S>[];
  }

  get [INPUTS](): Inputs | undefined {
    return this.#session?.inputs;
  }

  /** While `state` is `"waiting"`, when to open a link. It may be in the past. */
  get retryAt(): number {
    return this.#retryAt;
  }

  /** Why the last link ended or could not be made, until the next Welcome. */
  get error(): KenningError | undefined {
    return this.#error;
  }

  /** When to call `advance` and `takeOutgoing` next. It may be in the past, or infinity. */
  get wakeAt(): number {
    const link = this.#link;
    const session = this.#session;
    if (!link) return session?.expiresAt ?? Infinity;
    if (link.hello) return -Infinity;
    if (!link.frames || !session) return link.silentAt;
    if (link.owesAck || link.receipts.isOwed) return -Infinity;
    if (session.commands.hasUnsent || session.inputs.hasUnsent) return -Infinity;
    return Math.min(link.silentAt, session.requests.dueAt, this.#footprint.dueAt);
  }

  /** A link is open: greets the server, and asks to resume if there is a session. */
  linkOpened(now: number): void {
    if (this.state !== "waiting")
      throw misuse(`a link cannot open while the client is ${this.state}`);
    this.advance(now);
    if (this.#isStopped) return;
    const { kind = "", token = "" } = this.#options;
    try {
      const hello = encodeHello({
        kind,
        token: typeof token === "function" ? token() : token,
        catalogHash: this.#catalog.hash,
        resumeToken: this.#session?.resumeToken,
        appliedTick: this.#store.frameTick,
      });
      this.#link = new Link(hello, now, this.#limits.frameBytes);
    } catch (cause) {
      this.#stop(asKenningError(cause, "usage", "could not get a token"));
    }
    this.#reports.deliver();
  }

  /** The link that the client was waiting for could not be opened. */
  connectFailed(now: number, cause?: unknown): void {
    if (this.state !== "waiting") return;
    // The URL stays out of the message, because it may hold a secret.
    this.#disconnect(asKenningError(cause, "lost", "could not reach the server"), now);
    this.#reports.deliver();
  }

  /** Takes bytes from the link, cut anywhere, and keeps no hold on them. Bad input stops the client. */
  receive(bytes: Uint8Array, now: number): void {
    this.#takeInput(bytes.length > 0, now, (link) => {
      for (const body of link.inbox.bodies(bytes)) {
        this.#handle(link, body, now);
        this.#reports.deliver();
        if (this.#link !== link) break;
      }
    });
  }

  /** The same for one whole datagram of the link. They may be lost, repeated or reordered. */
  receiveDatagram(bytes: Uint8Array, now: number): void {
    const isWanted = this.#options.datagrams !== false;
    this.#takeInput(isWanted, now, (link) => this.#applyDatagram(link, bytes, now));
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
      const { epoch, frameTick: tick, entities } = this.#store;
      if (link.owesAck) out.bytes(link.takeAck({ epoch, tick }, entities.holdsMotion, now));
      this.#session.commands.writeDue(out);
      if (!this.usesDatagrams) this.#session.inputs.writeDue(out);
      this.#session.requests.writeDue(out, now);
      this.#footprint.writeDue(out, this.#store, now);
    }
    return out.length > 0 ? out.written : undefined;
  }

  /** The next datagram to send now, if any. One that cannot be sent at once can be dropped. */
  takeDatagram(now: number): Uint8Array | undefined {
    const receipts = this.#link?.receipts;
    const inputs = this.usesDatagrams ? this.#session?.inputs : undefined;
    if (!receipts?.isOwed && !inputs?.hasUnsent) return undefined;
    const out = new Writer();
    const { frameTick, entities } = this.#store;
    if (receipts?.isOwed) out.bytes(receipts.issue(frameTick, entities.holdsMotion, now));
    inputs?.writeMessage(out, true);
    return out.written;
  }

  /** The link ended with no Close. The session is kept for its grace period. */
  linkLost(now: number, cause?: unknown): void {
    if (!this.#link) return;
    this.#disconnect(new KenningError("lost", "the link was lost", { cause }), now);
    this.#reports.deliver();
  }

  /** Gives up a link that has been silent for 10 s, and a session whose grace period is over. */
  advance(now: number): void {
    if (!this.#link) this.#endSessionIfExpired(now);
    else if (now >= this.#link.silentAt)
      this.#disconnect(new KenningError("lost", "the server has been silent for 10 s"), now);
    this.#reports.deliver();
  }

  /** Ends the session for good. `takeOutgoing` then gives any unsent commands, and a Goodbye. */
  close(): void {
    this.#leave();
    this.#reports.deliver();
  }

  /**
   * The server's tick by the client's clock, with a fraction. It is 0 outside a session. Within one,
   * it falls only when the server says that it has had a hitch.
   */
  serverTick(now: number): number {
    return this.#session?.clock.serverTick(now) ?? 0;
  }

  /**
   * The tick to draw at, which is never below 0. Read it once for each drawn frame.
   *
   * It trails `serverTick` by the render delay. While anything moves it waits for a server that has
   * gone silent, and afterwards catches up smoothly. It falls only after a hitch in which nothing moved.
   *
   * Commands and inputs carry the last that was read, since that is what the player saw.
   */
  renderTick(now: number): number {
    return this.#playback.renderTick(now);
  }

  /** Brings the timeline up to the render tick, calling its callbacks on the way. Then read `renderTick` to draw. */
  pollTimeline(now: number): void {
    this.#playback.poll(now);
  }

  /**
   * Queues a command and returns its sequence, to compare with `store.lastApplied`. A field that is
   * left out gets its default. Throws for a command or an enum's value that the server lacks, for a
   * bad or missing value, for an input, with no session, or if 1,024 are unsettled.
   */
  sendCommand<N extends CommandName<S>>(
    name: N,
    fields: ArgumentsOf<S, N>,
    now: number,
    onSettled?: OnSettled,
  ): number {
    const { commands } = this.#requiredSession();
    return commands.add(name, fields, this.#store, this.#playback.shownTick(now), onSettled);
  }

  /** `sendCommand`, as a promise of how the command settles. */
  command<N extends CommandName<S>>(
    name: N,
    fields: ArgumentsOf<S, N>,
    now: number,
  ): Promise<CommandOutcome> {
    return new Promise((resolve) => this.sendCommand(name, fields, now, resolve));
  }

  /**
   * How many inputs to send now: one for each tick that has come due. Ask in each drawn frame. The
   * server steers this pace, so that inputs reach it just in time. It is 0 unless `state` is `"open"`.
   */
  inputsDue(now: number): number {
    return this.#session && this.state === "open" ? this.#session.inputs.countDue(now) : 0;
  }

  /**
   * Queues an input and returns its number, to compare with `store.lastInput`. It has no outcome.
   * Throws for a bad or missing value, for values of over 112 bytes, for a command that is not an
   * input, or with no session.
   */
  sendInput<N extends InputName<S>>(name: N, values: ArgumentsOf<S, N>, now: number): number {
    const { inputs } = this.#requiredSession();
    return inputs.add(name, values, this.#store.tick, this.#playback.shownTick(now), now);
  }

  /** Asks for a group. Rejects for a bad set or key, with no session, or if 1,048,576 requests are unsettled. */
  subscribe(set: SetName<S>, key: bigint | number): Promise<RequestOutcome> {
    return this.#request(true, set, key);
  }

  /** Gives up a group that `subscribe` asked for. */
  unsubscribe(set: SetName<S>, key: bigint | number): Promise<RequestOutcome> {
    return this.#request(false, set, key);
  }

  /**
   * Sets a ClientRegion's footprint, as often as you like: the latest goes out every 200 ms at
   * most. It is forgotten when the session leaves its realm or ends. Throws with no session.
   */
  setFootprint(vertices: Footprint): void {
    this.#requiredSession();
    this.#footprint.set(vertices);
  }

  #requiredSession(): Session {
    if (this.#session) return this.#session;
    throw new KenningError("noSession", "there is no session: wait to be welcomed");
  }

  #request(subscribe: boolean, set: string, key: bigint | number): Promise<RequestOutcome> {
    return new Promise((resolve) =>
      this.#requiredSession().requests.add(subscribe, set, key, resolve),
    );
  }

  #takeInput(isWanted: boolean, now: number, apply: (link: Link) => void): void {
    if (this.#isReceiving) throw misuse("receive cannot be called from a callback");
    const link = this.#link;
    if (!link || !isWanted) return;
    link.heardAt = Math.max(link.heardAt, now);
    this.#isReceiving = true;
    try {
      apply(link);
      this.#reports.deliver();
    } catch (cause) {
      // The engine throws a RangeError of its own when it cannot allocate.
      this.#stop(asKenningError(cause, "limit", "could not hold what the server sent"));
    } finally {
      this.#isReceiving = false;
    }
    this.#reports.deliver();
  }

  #handle(link: Link, body: Uint8Array, now: number): void {
    if (body[0] >= FIRST_FRAME_TYPE) {
      this.#running(link);
      link.checkWholeFrame(body);
      return this.#applyFrame(link, body, link.inbox.wireBytes, now);
    }
    const type: ServerMessage = body[0];
    const rest = body.subarray(1);
    switch (type) {
      case ServerMessage.Welcome:
        if (link.frames) throw malformed("a second Welcome");
        return this.#welcomed(link, readWelcome(new Reader(rest)), now);
      case ServerMessage.Ping: {
        const { session } = this.#running(link);
        const ping = readPing(new Reader(rest));
        session.pinged(ping, now, this.usesDatagrams);
        return link.oweAck(ping.tick, now);
      }
      case ServerMessage.Heartbeat: {
        const { frames, session } = this.#running(link);
        const tick = frames.tickAfter(new Reader(rest).var53());
        session.clock.sample(tick, now);
        return session.paths.hear(tick);
      }
      case ServerMessage.Datagrams: {
        const { frames, session } = this.#running(link);
        link.receipts.base = new Reader(rest).var53();
        frames.forgetDatagrams();
        this.#playback.timeline?.forgetDatagrams();
        if (link.receipts.base !== 0) return;
        if (!link.owesAck) link.oweAck(frames.tickAfter(0), now);
        return session.inputs.resend();
      }
      case ServerMessage.Close: {
        const { error, reconnect } = readClose(new Reader(rest));
        const wasOpen = link.frames !== undefined;
        this.#link = undefined;
        // In place of Welcome, it leaves the resume token unspent.
        if (wasOpen) this.#endSession();
        return reconnect ? this.#disconnect(error, now) : this.#stop(error);
      }
      case ServerMessage.Part:
        this.#running(link);
        link.addPart(rest);
        return;
      case ServerMessage.LastPart: {
        this.#running(link);
        const frame = link.joinParts(rest);
        return this.#applyFrame(link, frame.body, frame.wireBytes, now);
      }
    }
  }

  #running({ frames }: Link): { frames: FrameDecoder; session: Session } {
    if (!frames || !this.#session)
      throw malformed("a Ping, a Heartbeat, a base, a Part or a frame before Welcome");
    return { frames, session: this.#session };
  }

  #welcomed(link: Link, welcome: Welcome, now: number): void {
    link.isWelcomed = true;
    if (welcome.moved && !welcome.resumed)
      throw malformed("Welcome moves a session that it does not resume");
    const catalog = this.#catalog.accept(welcome);
    if (welcome.resumed) {
      if (!this.#session || (!welcome.moved && this.#session.catalog.hash !== catalog.hash))
        throw malformed("Welcome resumes a session that the client does not have");
      this.#session.resume(welcome, now);
      this.#footprint.resend();
      if (welcome.moved) {
        this.#session.move(catalog, now);
        this.#store.move(catalog, this.#limits, this.#session.paths, true);
        this.#playback.moveSession(this.#session);
      }
    } else {
      this.#endSession();
      const { schema } = this.#options;
      this.#session = new Session(catalog, schema, welcome, now, this.#reports, this.#playback);
      this.#store.start(catalog, this.#limits, this.#session.paths, true);
      this.#playback.startSession(this.#session);
    }
    const { paths } = this.#session;
    link.frames = new FrameDecoder(this.#store, catalog, welcome.tick, paths, this.#limits);
    this.#playback.timeline?.startLink(catalog, welcome.tick);
    link.largestFrame = welcome.largestFrame;
    this.#error = undefined;
    this.#backoff.reset();
    this.#reports.add(this.#options.onWelcome, welcome.resumed);
    if (welcome.moved) this.#reports.add(this.#options.onFrame, this.store, MOVE_RESET);
  }

  #applyFrame(link: Link, body: Uint8Array, bytes: number, now: number): void {
    const { frames, session } = this.#running(link);
    const realmBefore = this.#store.realm;
    const notices = frames.apply(body);
    if (realmBefore && realmBefore.id !== this.#store.realm?.id) this.#footprint.forget();
    const frame = { tick: this.#store.frameTick, reset: (body[0] & RESET) !== 0, bytes };
    this.#playback.timeline?.addFrame(frame, body);
    if (link.noteFrame(frame, now)) session.clock.sample(frame.tick, now);
    if (frame.reset) session.clock.startView(this.#store.view.cadence);
    this.#report(session, frame, notices, now);
  }

  #applyDatagram({ frames, receipts }: Link, bytes: Uint8Array, now: number): void {
    const session = this.#session;
    // It may have overtaken the Welcome.
    if (!frames || !session) return;
    const reader = new Reader(bytes);
    const header = readDatagramHeader(reader);
    if (!receipts.take(header, now)) return;
    session.clock.sample(header.tick, now);
    session.paths.hear(header.tick);
    if (header.kind !== "piece") return;
    const { tick, frameTick, idBits } = header;
    const head = { tick, frameTick, idBits, beforeGap: receipts.beforeGap };
    const blocks = bytes.subarray(reader.at);
    const notices = frames.applyDatagram(head, blocks);
    const frame = { tick, reset: false, bytes: bytes.length };
    this.#playback.timeline?.addFrame(frame, blocks, head);
    this.#report(session, frame, notices, now);
  }

  #report(session: Session, frame: Frame, notices: readonly Notice[], now: number): void {
    this.#reports.add(this.#options.onFrame, this.store, frame);
    for (const notice of notices) this.#takeNotice(session, notice, now);
  }

  #takeNotice({ commands, inputs, requests }: Session, notice: Notice, now: number): void {
    switch (notice.kind) {
      case "event":
        return this.#reports.add(this.#options.onEvent, notice.event as ReceivedEvent<S>);
      case "eventsLost":
        return this.#reports.add(this.#options.onEventsLost, notice.count);
      case "applied":
        inputs.appliedUpTo(notice.input, notice.pace);
        return commands.appliedUpTo(notice.sequence);
      case "commandRefused":
        return commands.refused(notice.sequence, notice.code);
      case "inputRefused":
        return this.#reports.add(this.#options.onInputRefused, notice.code);
      case "answer":
        return requests.answered(notice.sequence, notice.code);
      case "requestRefused":
        return requests.refused(notice.sequence, notice.code, now);
      case "footprintRefused":
        // The network can bunch footprints that were paced correctly.
        if (notice.code === Refusal.rate) this.#footprint.resend();
        return this.#reports.add(this.#options.onFootprintRefused, notice.code);
    }
  }

  /** For an end of the link that another link may mend. */
  #disconnect(error: KenningError, now: number): void {
    const heardAt = this.#link?.heardAt ?? now;
    this.#link = undefined;
    if (this.#options.reconnect === false) return this.#stop(error);
    this.#error = error;
    this.#store.suspend();
    this.#session?.suspend(heardAt, now);
    this.#endSessionIfExpired(now);
    this.#retryAt = now + this.#backoff.nextDelay((this.#session?.atRiskFrom ?? Infinity) - now);
    this.#reports.add(this.#options.onDisconnect, error, true);
  }

  #stop(error: KenningError): void {
    this.#error = error;
    this.#leave();
    this.#reports.add(this.#options.onDisconnect, error, false);
  }

  /** Without a Goodbye, the server would keep the session for its whole grace period. */
  #leave(): void {
    if (this.#link?.isWelcomed) {
      const out = new Writer();
      if (this.#link.frames) this.#session?.commands.writeDue(out);
      this.#farewell = out.bytes(Uint8Array.of(ClientMessage.Goodbye)).written;
    }
    this.#isStopped = true;
    this.#link = undefined;
    this.#endSession();
  }

  #endSessionIfExpired(now: number): void {
    if (this.#session && now >= this.#session.expiresAt) this.#endSession();
  }

  #endSession(): void {
    if (!this.#session) return;
    this.#session.end();
    this.#session = undefined;
    this.#store.empty();
    this.#playback.endSession();
    this.#footprint.forget();
    this.#reports.add(this.#options.onSessionEnd);
  }
}
