import { misuse } from "./errors.js";
import { type Transport, type WebSocketConstructor, webSocketTransport } from "./transport.js";
import { type CertificateHash, isWebTransportUrl, webTransport } from "./web-transport.js";

/** A URL, and how it is opened. */
export interface Route {
  readonly url: string;
  readonly transport: Transport;
  /** How long its link may take to open. */
  readonly waitMs: number;
}

type Failure = readonly [url: string, cause: unknown];

interface RouteOptions {
  readonly WebSocket?: WebSocketConstructor;
  readonly serverCertificateHashes?: readonly CertificateHash[];
  readonly transport?: Transport;
  readonly datagrams?: boolean;
}

const MAX_URLS = 8;
/** A network that drops all UDP says nothing, so only time can tell. */
const FALLBACK_MS = 3000;
export const LAST_RESORT_MS = 10_000;

/** The URLs of one server. An attempt to connect tries each in turn, until a link opens. */
export class Routes {
  private readonly all: readonly Route[];
  /** How the next attempt goes through them. */
  private order: readonly Route[];
  private untried: Route[] = [];
  /** Why each that the platform cannot open is left out. */
  private readonly unusable: Failure[] = [];
  /** Those of this attempt, by URL. */
  private failures: Failure[] = [];

  /** It leaves out those that the platform cannot open, and throws if that is all of them. */
  constructor(urls: readonly string[], options: RouteOptions) {
    if (urls.length === 0) throw misuse("there is no URL to connect to");
    if (urls.length > MAX_URLS) throw misuse(`at most ${MAX_URLS} URLs can be given`);
    const usable = urls.flatMap((url) => {
      const transport = options.transport ?? transportFor(url, urls, options);
      if (!transport) this.unusable.push([url, misuse(whatIsMissing([url]))]);
      return transport ? [{ url, transport }] : [];
    });
    if (usable.length === 0) throw misuse(whatIsMissing(urls));
    this.all = usable.map((route, i) => ({
      ...route,
      waitMs: i < usable.length - 1 ? FALLBACK_MS : LAST_RESORT_MS,
    }));
    this.order = this.all;
  }

  startAttempt(): void {
    this.untried = [...this.order];
    this.failures = [...this.unusable];
  }

  /** The next that this attempt has not tried. */
  next(): Route | undefined {
    return this.untried.shift();
  }

  failed(route: Route, cause: unknown): void {
    this.failures.push([route.url, cause]);
  }

  /** Why this attempt failed: the reason of its one URL, or an `AggregateError` with the reason of each. */
  get failure(): unknown {
    if (this.failures.length === 1) return this.failures[0][1];
    const causes = this.failures.map(([, cause]) => cause);
    return new AggregateError(causes, this.failures.map(describe).join("; "));
  }

  /** Should this link bring no Welcome, the next attempt goes round from the next, so that each has its turn. */
  greeted(route: Route): void {
    const next = this.all.indexOf(route) + 1;
    this.order = [...this.all.slice(next), ...this.all.slice(0, next)];
  }

  welcomed(route: Route): void {
    this.order = [route, ...this.all.filter((other) => other !== route)];
  }
}

/** It names only the scheme, host and port, since the rest of a URL may hold a secret. */
function describe([url, cause]: Failure): string {
  const place = url.replace(/^([^/?#]*\/\/)?(?:[^/?#]*@)?([^/?#]*).*/s, "$1$2");
  return `${place}: ${cause instanceof Error ? cause.message : "the link did not open"}`;
}

function transportFor(
  url: string,
  urls: readonly string[],
  { WebSocket, serverCertificateHashes: hashes = [], datagrams = true }: RouteOptions,
): Transport | undefined {
  if (isWebTransportUrl(url)) return webTransport(url, hashes, datagrams);
  if (url.includes("#sha256=") || (hashes.length > 0 && !urls.some(isWebTransportUrl)))
    throw misuse("a WebSocket cannot trust a certificate by its hash: only an https:// URL can");
  return webSocketTransport(WebSocket);
}

function whatIsMissing(urls: readonly string[]): string {
  return urls.every(isWebTransportUrl)
    ? "an https:// URL needs WebTransport, which only browsers have, on pages from https:// or loopback: " +
        "for a WebSocket, use wss://"
    : 'there is no global WebSocket: pass one, such as that of the "ws" package, as options.WebSocket';
}
