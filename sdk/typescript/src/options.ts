import type { CachedCatalog } from "./catalog.js";
import type { KenningError } from "./errors.js";
import type { Limits } from "./limits.js";
import type { AnySchema, Schema } from "./schema.js";
import type { Store } from "./store.js";

/**
 * Settings and callbacks of a `Client`. Callbacks may send commands and requests, or close.
 * What one throws surfaces as an uncaught error and does not disturb the client.
 */
export interface ClientOptions<S extends Schema = AnySchema> {
  /** The kind of session to ask for, of at most 64 bytes. Default `""`. */
  kind?: string;
  /** The credential for the application, of at most 4,096 bytes. A function is asked on each link. */
  token?: string | Uint8Array | (() => string | Uint8Array);
  /** The hash that the server's catalog must have, as 16 hex digits. Any other stops the client. */
  catalogHash?: string;
  /** A catalog from an earlier run, which spares the server sending it. An unreadable one is ignored. */
  cachedCatalog?: CachedCatalog;
  /** How many ticks the render tick trails the clock by. Default 1. */
  renderDelay?: number;
  limits?: Partial<Limits>;

  /** The server admitted the client. Unless `resumed`, the session is new: subscribe again here. */
  onWelcome?: (resumed: boolean) => void;
  /** A frame was applied, whole. This runs for every frame, in a hidden tab too. */
  onFrame?: (store: Store<S>) => void;
  /** The server refused a footprint and keeps the one before. `reason` is a `RefusalReason`. */
  onFootprintRefused?: (reason: number) => void;
  /** The session is over: the store is empty, and whatever was unsettled has been dropped. */
  onSessionEnd?: () => void;
  /** A link ended, or could not be made, other than by `close`. Unless `reconnect`, the client has stopped. */
  onDisconnect?: (error: KenningError, reconnect: boolean) => void;
}

/**
 * - `"offline"`: there is no link, and one should be opened.
 * - `"greeting"`: a link is open and Welcome has not come.
 * - `"online"`: a session is running.
 * - `"stopped"`: closed, or failed in a way that reconnecting would not mend. This is final.
 */
export type Status = "offline" | "greeting" | "online" | "stopped";
