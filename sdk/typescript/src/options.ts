import type { CachedCatalog } from "./catalog.js";
import type { KenningError } from "./errors.js";
import type { Limits } from "./limits.js";
import type { Schema, ReceivedEvent } from "./schema.js";
import type { Store } from "./store.js";

/**
 * A frame or a datagram that was applied. When the session moves to another server, an empty reset
 * of tick 0 and 0 bytes follows the welcome.
 */
export interface Frame {
  /** With datagrams it can repeat, or be below the store's. */
  readonly tick: number;
  /** Whether it emptied the store first, with nothing listed as having left. */
  readonly reset: boolean;
  /** Its size on the wire, with the length and type of each message that carried it. */
  readonly bytes: number;
}

/** The reset that tells the game that the store was emptied, when its session moves to another server. */
export const MOVE_RESET: Frame = Object.freeze({ tick: 0, reset: true, bytes: 0 });

/** What the timeline tells as the render time reaches it. The client's own callbacks told each on arrival. */
export interface TimelineOptions<S extends Schema = Schema> {
  /** The timeline applied a frame, and its lists describe that. The frame's events come next. */
  onFrame?: (timeline: Store<S>, frame: Frame) => void;
  onEvent?: (event: ReceivedEvent<S>) => void;
  onEventsLost?: (count: number) => void;
  /** The timeline is empty. When a session ends, all that is left of it is due at once. */
  onSessionEnd?: () => void;
}

/**
 * Settings and callbacks of a `Client`. Callbacks may send commands and requests, or close.
 * What one throws surfaces as an uncaught error and does not disturb the client.
 */
export interface ClientOptions<S extends Schema = Schema> {
  /** The kind of session to ask for, of at most 64 bytes. Default `""`. */
  kind?: string;
  /** The credential for the application, of at most 4,096 bytes. A function is asked on each link. */
  token?: string | Uint8Array | (() => string | Uint8Array);
  /** Types the API, and is bound to the server's catalog by name. Only what cannot be bridged stops the client. */
  schema?: S;
  /** The hash that the server's catalog must have, as 16 hex digits. Any other stops the client. */
  expectedCatalogHash?: string;
  /** A catalog from an earlier run, which spares the server sending it. A damaged one is ignored. */
  cachedCatalog?: CachedCatalog;
  /** Whether to try again, and resume, when a link fails or ends. Default true. */
  reconnect?: boolean;
  /**
   * Whether to take motion in datagrams, on a link that has them. Default true. Without them fewer
   * bytes come, and a lost packet holds up all that follows it.
   */
  datagrams?: boolean;
  /**
   * Fixes how many ticks the render tick trails the server's by, from 0 to 1,000. By default the
   * delay adapts, to cover the time between frames and the link's recent jitter.
   */
  renderDelay?: number;
  /** Keeps a `timeline`, which `pollTimeline` must then be called for. `{}` asks for no callbacks. */
  timeline?: TimelineOptions<NoInfer<S>>;
  limits?: Partial<Limits>;

  /**
   * The server admitted the client. Unless `resumed`, the session is new: subscribe again here. Either
   * way the catalog, and so the tables, may be new.
   */
  onWelcome?: (resumed: boolean) => void;
  /**
   * A frame was applied, whole, and the store's lists describe it. Its events and settlements come
   * next. This runs for every frame, in a hidden tab too.
   */
  onFrame?: (store: Store<NoInfer<S>>, frame: Frame) => void;
  /** The server's application emitted an event. With a schema, it may be one that the schema lacks. */
  onEvent?: (event: ReceivedEvent<NoInfer<S>>) => void;
  /** The server dropped best-effort events, because the client was behind. */
  onEventsLost?: (count: number) => void;
  /**
   * The server refused a footprint and keeps the one before. `reason` is a `Refusal`. After a
   * refusal for rate, the latest is sent again.
   */
  onFootprintRefused?: (reason: number) => void;
  /** The server has begun to pass over inputs, and says so again only after taking one. `reason` is a `Refusal` or the application's code. */
  onInputRefused?: (reason: number) => void;
  /** The session is over: the store is empty, and whatever was unsettled has been dropped. */
  onSessionEnd?: () => void;
  /** A link ended, or could not be made, other than by `close`. Unless `reconnect`, the client has stopped. */
  onDisconnect?: (error: KenningError, reconnect: boolean) => void;
}

/**
 * - `"waiting"`: there is no link, and one is wanted.
 * - `"greeting"`: a link is open and Welcome has not come.
 * - `"open"`: there is a link and a session.
 * - `"stopped"`: closed, or failed in a way that reconnecting would not mend. This is final.
 */
export type State = "waiting" | "greeting" | "open" | "stopped";
