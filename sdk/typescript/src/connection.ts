import type { CachedCatalog } from "./catalog.js";
import { Client } from "./client.js";
import type { OnSettled } from "./commands.js";
import { KenningError } from "./errors.js";
import type { Footprint } from "./footprint.js";
import { INPUTS, type Inputs } from "./inputs.js";
import type { LinkQuality } from "./messages.js";
import type { ClientOptions, State } from "./options.js";
import type { CommandOutcome, RequestOutcome } from "./outcomes.js";
import { watchPage } from "./page.js";
import { LAST_RESORT_MS, type Route, Routes } from "./routes.js";
import type {
  ArgumentsOf,
  CommandName,
  InputName,
  PendingInput,
  Schema,
  SetName,
} from "./schema.js";
import type { Store } from "./store.js";
import { type Token, TokenSource } from "./token.js";
import type { Transport, TransportLink, WebSocketConstructor } from "./transport.js";
import type { CertificateHash } from "./web-transport.js";

/** Keeps catalogs between runs, by a connection's first URL. A `Map` fits. One that throws is treated as empty. */
export interface CatalogCache {
  get(url: string): CachedCatalog | undefined;
  set(url: string, catalog: CachedCatalog): unknown;
}

/** Settings and callbacks of a `Connection`. */
export interface ConnectionOptions<S extends Schema = Schema> extends Omit<
  ClientOptions<S>,
  "cachedCatalog" | "token"
> {
  /**
   * The credential for the application, of at most 4,096 bytes. A function is asked on each link,
   * and may be async. If its promise rejects, the attempt fails and another follows.
   */
  token?: Token | (() => Token | PromiseLike<Token>);
  /** The WebSocket class to use. Default: the global one, which Node has from version 22. */
  WebSocket?: WebSocketConstructor;
  /**
   * For WebTransport: the only certificates to trust, in place of the browser's roots. A URL that
   * ends in `#sha256=` and 64 hex digits adds one.
   */
  serverCertificateHashes?: readonly CertificateHash[];
  /** Another kind of link, such as TCP, in place of the one that the URL names. */
  transport?: Transport;
  /** Without one, the catalog is still kept from one link to the next. */
  catalogCache?: CatalogCache;
}

/** How long messages that waited for a frozen page get to arrive, before its link counts as silent. */
const THAW_MS = 500;
/** A timeline that is left for this long is polled unasked, since a hidden tab has no animation frames. */
const UNDRAWN_MS = 1000;
const MAX_TIMER_MS = 2 ** 31 - 1;

/**
 * Connects to a server, and stays connected until `close` or an error that retrying cannot mend.
 * `ws://` and `wss://` are WebSocket, and `https://` is WebTransport.
 *
 * Of up to 8 URLs it uses the first that works. Each but the last gets 3 s to open, and one that the
 * platform cannot open is passed over. A reconnect starts with the one that last worked.
 */
export function connect<const S extends Schema = Schema>(
  url: string | readonly string[],
  options: ConnectionOptions<S> = {},
): Connection<S> {
  return new Connection(url, options);
}

/** A `Client` with a link and a clock: it reconnects with backoff, and resumes its session. */
export class Connection<const S extends Schema = Schema> {
  /** Resolves at the first Welcome, and rejects if the connection stops before that. */
  readonly ready: Promise<void>;

  readonly #cacheKey: string;
  readonly #options: ConnectionOptions<S>;
  readonly #routes: Routes;
  readonly #client: Client<S>;
  readonly #tokens: TokenSource;
  readonly #unwatchPage: () => void;
  #resolveReady!: () => void;
  #rejectReady!: (error: KenningError) => void;
  #link: TransportLink | undefined;
  /** That of the link, or of the last one. */
  #route!: Route;
  /** Whether the client has been given the link, which waits for a token. */
  #isOpen = false;
  #isPageCached = false;
  /** When to give up on a link that is not open yet. */
  #openBy = Infinity;
  /** Set once a timer has found the link silent, until something arrives. */
  #thawedAt: number | undefined;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #timerAt = Infinity;
  #isPumpQueued = false;
  #cachedBytes: Uint8Array | undefined;
  /** When the first bytes came that the application has not polled the timeline after. */
  #undrawnSince = Infinity;

  /** The same as `connect`. */
  constructor(url: string | readonly string[], options: ConnectionOptions<S> = {}) {
    const urls = [url].flat().map(String);
    this.#cacheKey = urls[0];
    this.#options = options;
    this.#routes = new Routes(urls, options);
    const cachedCatalog = ignoringErrors(() => options.catalogCache?.get(this.#cacheKey));
    this.#cachedBytes = cachedCatalog?.bytes;
    this.#tokens = new TokenSource(options.token);
    this.#client = new Client<S>({
      ...options,
      token: () => this.#tokens.take(),
      cachedCatalog,
      onWelcome: (resumed) => this.#welcomed(resumed),
    });
    this.ready = new Promise((resolve, reject) => {
      this.#resolveReady = resolve;
      this.#rejectReady = reject;
    });
    // An application that uses only callbacks must not get an unhandled rejection.
    this.ready.catch(() => undefined);
    // The first attempt is allowed to throw, since a URL that cannot be parsed will never work.
    this.#routes.startAttempt();
    this.#dialNext();
    this.#unwatchPage = watchPage({
      unloaded: () => this.close(),
      cached: () => this.#pageCached(),
      restored: () => {
        this.#isPageCached = false;
        this.#pump();
      },
    });
    this.#pump();
  }

  /** The client's copy of the world. It is the same object for the connection's whole life. */
  get store(): Store<S> {
    return this.#client.store;
  }

  /** See {@link Client.timeline}. */
  get timeline(): Store<S> {
    return this.#client.timeline;
  }

  /** See {@link Client.linkQuality}. */
  get linkQuality(): LinkQuality | undefined {
    return this.#client.linkQuality;
  }

  /** See {@link Client.renderDelay}. */
  get renderDelay(): number {
    return this.#client.renderDelay;
  }

  get state(): State {
    return this.#client.state;
  }

  /** The URL that the link is on, while `state` is `"greeting"` or `"open"`. */
  get url(): string | undefined {
    const { state } = this;
    return state === "greeting" || state === "open" ? this.#route.url : undefined;
  }

  /** See {@link Client.usesDatagrams}. */
  get usesDatagrams(): boolean {
    return this.#client.usesDatagrams;
  }

  /** See {@link Client.hasSession}. */
  get hasSession(): boolean {
    return this.#client.hasSession;
  }

  /** See {@link Client.pendingInputs}. */
  get pendingInputs(): PendingInput<S>[] {
    return this.#client.pendingInputs;
  }

  get [INPUTS](): Inputs | undefined {
    return this.#client[INPUTS];
  }

  /** Why the last link ended or could not be made, until the next Welcome. */
  get error(): KenningError | undefined {
    return this.#client.error;
  }

  /** See {@link Client.serverTick}. */
  serverTick(now: number = performance.now()): number {
    return this.#client.serverTick(now);
  }

  /** The fractional tick to draw at. `now` is a `performance.now()` or an animation frame's time. */
  renderTick(now: number = performance.now()): number {
    return this.#client.renderTick(now);
  }

  /**
   * See {@link Client.pollTimeline}. After a second with no call, as in a hidden tab, the
   * connection polls the timeline itself as frames arrive.
   */
  pollTimeline(now: number = performance.now()): void {
    this.#undrawnSince = Infinity;
    this.#client.pollTimeline(now);
  }

  /** See {@link Client.sendCommand}. */
  sendCommand<N extends CommandName<S>>(
    name: N,
    fields: ArgumentsOf<S, N>,
    onSettled?: OnSettled,
  ): number {
    this.#pumpSoon();
    return this.#client.sendCommand(name, fields, performance.now(), onSettled);
  }

  /** See {@link Client.command}. */
  command<N extends CommandName<S>>(name: N, fields: ArgumentsOf<S, N>): Promise<CommandOutcome> {
    this.#pumpSoon();
    return this.#client.command(name, fields, performance.now());
  }

  /** See {@link Client.inputsDue}. `now` is as for `renderTick`. */
  inputsDue(now: number = performance.now()): number {
    return this.#client.inputsDue(now);
  }

  /** See {@link Client.sendInput}. The inputs of one task go out together, in a microtask. */
  sendInput<N extends InputName<S>>(name: N, values: ArgumentsOf<S, N>): number {
    this.#pumpSoon();
    return this.#client.sendInput(name, values, performance.now());
  }

  /** See {@link Client.subscribe}. */
  subscribe(set: SetName<S>, key: bigint | number): Promise<RequestOutcome> {
    this.#pumpSoon();
    return this.#client.subscribe(set, key);
  }

  /** See {@link Client.unsubscribe}. */
  unsubscribe(set: SetName<S>, key: bigint | number): Promise<RequestOutcome> {
    this.#pumpSoon();
    return this.#client.unsubscribe(set, key);
  }

  /** See {@link Client.setFootprint}. */
  setFootprint(vertices: Footprint): void {
    this.#pumpSoon();
    this.#client.setFootprint(vertices);
  }

  /** Says goodbye and stops for good, leaving no timer behind. */
  close(): void {
    this.#client.close();
    this.#pump();
  }

  /** Starts on the attempt's next URL. With none left, it throws why they failed. */
  #dialNext(): void {
    for (let route = this.#routes.next(); route; route = this.#routes.next()) {
      try {
        return this.#dial(route);
      } catch (cause) {
        this.#routes.failed(route, cause);
      }
    }
    throw this.#routes.failure;
  }

  #dial(route: Route): void {
    this.#route = route;
    this.#openBy = performance.now() + route.waitMs;
    // A link that has been given up may still call, and must then be ignored.
    const whileCurrent = (action: (now: number) => void) => {
      if (this.#link !== link) return;
      this.#thawedAt = undefined;
      action(performance.now());
      this.#pump();
    };
    const greet = (now: number) => {
      this.#isOpen = true;
      this.#routes.greeted(route);
      this.#client.linkOpened(now);
    };
    const giveUp = (now: number, cause: unknown) =>
      this.#dialFailed(now, new KenningError("lost", "could not get a token", { cause }));
    const link: TransportLink = route.transport(route.url, {
      opened: () =>
        whileCurrent((now) => {
          // A slow token is no reason to fall back.
          this.#openBy += LAST_RESORT_MS - route.waitMs;
          const prepared = this.#tokens.prepare(now);
          // The application's function may have closed the connection.
          if (!prepared) return this.#link === link ? greet(now) : undefined;
          prepared.then(
            () => whileCurrent(greet),
            (cause) => whileCurrent((now) => giveUp(now, cause)),
          );
        }),
      received: (bytes) => whileCurrent((now) => this.#received(bytes, now)),
      receivedDatagram: (bytes) => whileCurrent((now) => this.#receivedDatagram(bytes, now)),
      closed: (cause) => whileCurrent((now) => this.#linkEnded(now, cause)),
    });
    this.#link = link;
  }

  #received(bytes: Uint8Array, now: number): void {
    this.#client.receive(bytes, now);
    this.#keepTimelineUp(now);
  }

  #receivedDatagram(bytes: Uint8Array, now: number): void {
    this.#client.receiveDatagram(bytes, now);
    this.#keepTimelineUp(now);
  }

  #keepTimelineUp(now: number): void {
    if (!this.#options.timeline) return;
    this.#undrawnSince = Math.min(this.#undrawnSince, now);
    if (now - this.#undrawnSince > UNDRAWN_MS) this.#client.pollTimeline(now);
  }

  #linkEnded(now: number, cause: unknown): void {
    if (this.#isOpen) this.#client.linkLost(now, cause);
    else if (this.#isPageCached) this.#dialFailed(now, cause);
    else this.#fallBack(now, cause);
  }

  /** Moves on to the next URL. The application hears of a failure only when none is left. */
  #fallBack(now: number, failure: unknown): void {
    this.#routes.failed(this.#route, failure);
    this.#hangUp();
    this.#dialOrFail(now);
  }

  #dialOrFail(now: number): void {
    try {
      this.#dialNext();
    } catch (cause) {
      this.#client.connectFailed(now, cause);
    }
  }

  /** Gives up the link, which a frozen page cannot serve, and keeps the session for its return. */
  #pageCached(): void {
    const now = performance.now();
    const error = new KenningError("lost", "the page went into the back/forward cache");
    if (this.#options.reconnect === false) {
      this.close();
      return this.#options.onDisconnect?.(error, false);
    }
    this.#isPageCached = true;
    this.#send(now);
    if (this.#link) this.#linkEnded(now, error);
    this.#pump();
  }

  #dialFailed(now: number, cause: unknown): void {
    this.#hangUp();
    this.#client.connectFailed(now, cause);
  }

  #hangUp(): void {
    const link = this.#link;
    this.#link = undefined;
    this.#isOpen = false;
    this.#thawedAt = undefined;
    // In a hidden tab, a timer at the end of a chain of timers may wait a minute, which would cost
    // the session. One that is set afresh from the socket's event waits a second at most.
    clearTimeout(this.#timer);
    this.#timerAt = Infinity;
    ignoringErrors(() => link?.close());
  }

  #welcomed(resumed: boolean): void {
    this.#routes.welcomed(this.#route);
    const { catalog } = this.store;
    if (catalog && catalog.bytes !== this.#cachedBytes) {
      const { hash, bytes } = catalog;
      this.#cachedBytes = bytes;
      ignoringErrors(() => this.#options.catalogCache?.set(this.#cacheKey, { hash, bytes }));
    }
    this.#resolveReady();
    this.#options.onWelcome?.(resumed);
  }

  /** A microtask joins a burst of calls into one write and, unlike a timer, is never throttled. */
  #pumpSoon(): void {
    if (this.#isPumpQueued) return;
    this.#isPumpQueued = true;
    queueMicrotask(() => {
      this.#isPumpQueued = false;
      this.#pump();
    });
  }

  /** Sends what is due, and brings the link and the timer into line with the client. */
  #pump(): void {
    const now = performance.now();
    this.#send(now);
    const client = this.#client;
    if (client.state === "stopped") {
      this.#hangUp();
      this.#unwatchPage();
      this.#rejectReady(client.error ?? new KenningError("closed", "the connection was closed"));
    } else if (client.state === "waiting") {
      if (this.#isOpen) this.#hangUp();
      if (this.#isPageCached) return;
      this.#wakeBy(Math.min(client.wakeAt, this.#link ? this.#openBy : client.retryAt), now);
    } else {
      this.#wakeBy(this.#thawedAt ?? client.wakeAt, now);
    }
  }

  #send(now: number): void {
    const bytes = this.#client.takeOutgoing(now);
    try {
      if (bytes) this.#link?.send(bytes);
    } catch (cause) {
      this.#client.linkLost(now, cause);
    }
    for (;;) {
      const datagram = this.#client.takeDatagram(now);
      if (!datagram) return;
      ignoringErrors(() => this.#link?.sendDatagram?.(datagram));
    }
  }

  /** Leaves an earlier timer alone, so that a stream of frames does not set one for each. */
  #wakeBy(time: number, now: number): void {
    if (time >= this.#timerAt) return;
    clearTimeout(this.#timer);
    this.#timerAt = time;
    this.#timer = setTimeout(
      () => this.#wake(),
      Math.min(Math.max(Math.ceil(time - now), 0), MAX_TIMER_MS),
    );
  }

  #wake(): void {
    const now = performance.now();
    this.#timerAt = Infinity;
    this.#send(now);
    // With everything sent, only silence can be due. When a frozen page wakes, its overdue timer may
    // run before the messages that are waiting for it, so one look would give up a healthy link.
    if (this.#isOpen && now >= this.#client.wakeAt) this.#thawedAt ??= now + THAW_MS;
    if (now >= (this.#thawedAt ?? now)) this.#client.advance(now);
    if (this.state === "waiting" && !this.#isOpen && !this.#isPageCached) this.#tryDialing(now);
    this.#pump();
  }

  #tryDialing(now: number): void {
    if (!this.#link && now >= this.#client.retryAt) {
      this.#routes.startAttempt();
      this.#dialOrFail(now);
    } else if (this.#link && now >= this.#openBy) {
      this.#fallBack(now, new Error("the link took too long to open"));
    }
  }
}

/** For the application's hooks whose failure is no reason to lose the connection. */
function ignoringErrors<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}
