import { CloseReason, KenningError, malformed, misuse } from "./errors.js";
import type { Reader } from "./reader.js";
import { toUtf8, Writer } from "./writer.js";

/** The version of the wire protocol that this package speaks. */
export const PROTOCOL_VERSION = 2;

export enum ClientMessage {
  Hello = 1,
  Ack,
  Command,
  Request,
  Footprint,
  Goodbye,
  Receipt,
  Inputs,
}
export enum ServerMessage {
  Welcome = 1,
  Ping,
  Close,
  Part,
  LastPart,
  Heartbeat,
  Datagrams,
}

/** How far the client has got in this session. */
export interface Applied {
  readonly epoch: number;
  readonly tick: number;
}

export interface Hello {
  readonly kind: string;
  readonly token: string | Uint8Array;
  readonly catalogHash: string;
  readonly resumeToken: Uint8Array | undefined;
  readonly appliedTick: number;
}

export interface Welcome {
  readonly resumed: boolean;
  /** Whether it was resumed on another server, whose ticks and catalog are its own. */
  readonly moved: boolean;
  readonly tick: number;
  readonly catalogHash: string;
  readonly catalog: Uint8Array;
  readonly resumeToken: Uint8Array;
  readonly graceMs: number;
  readonly largestBody: number;
  readonly largestFrame: number;
  readonly nextCommand: number;
  readonly nextRequest: number;
}

/** How good a link is. The server measures it, and tells the client once a second. */
export interface LinkQuality {
  /** From sending a frame until it is acknowledged, less the time that the client took. It is smoothed. */
  readonly roundTripMs: number;
  /** How far a round trip typically is from that. */
  readonly jitterMs: number;
  /** The share of recent frames that did not get through, from 0 to 1. On a stream, those are the ones skipped. */
  readonly loss: number;
}

export interface Ping {
  readonly tick: number;
  readonly isAfterHitch: boolean;
  readonly quality: LinkQuality | undefined;
}

const TIME_UNITS_A_MS = 10;
const MAX_KIND = 64;
const MAX_TOKEN = 4096;
const RESUME_TOKEN_BYTES = 16;

export function encodeHello(hello: Hello): Uint8Array {
  const kind = toUtf8(hello.kind);
  const token = typeof hello.token === "string" ? toUtf8(hello.token) : hello.token;
  if (kind.length > MAX_KIND) throw misuse(`the session kind is over ${MAX_KIND} bytes`);
  if (token.length > MAX_TOKEN) throw misuse(`the token is over ${MAX_TOKEN} bytes`);
  const hash = Uint8Array.from(hello.catalogHash.match(/../g) ?? [], (pair) => parseInt(pair, 16));
  const capabilities = 0;
  return new Writer()
    .u8(ClientMessage.Hello)
    .raw(toUtf8("KENN"))
    .varint(PROTOCOL_VERSION)
    .varint(capabilities)
    .bytes(kind)
    .bytes(token)
    .bytes(hash)
    .bytes(hello.resumeToken ?? new Uint8Array(0))
    .varint(hello.appliedTick).written;
}

/** `heardTick` is that of the last frame or Ping, which came `heardMsAgo`. */
export function encodeAck(
  { epoch, tick }: Applied,
  holdsMotion: boolean,
  heardTick: number,
  heardMsAgo: number,
): Uint8Array {
  return new Writer()
    .u8(ClientMessage.Ack)
    .u8(epoch)
    .varint(tick)
    .u8(Number(holdsMotion))
    .varint(Math.max(heardTick - tick, 0))
    .varint(timeUnits(heardMsAgo)).written;
}

/** A `time`, as it travels. */
export function timeUnits(ms: number): number {
  return ms > 0 ? Math.min(Math.floor(ms * TIME_UNITS_A_MS), 2 ** 32 - 1) : 0;
}

export function readPing(reader: Reader): Ping {
  const [tick, flags] = [reader.var53(), reader.u8()];
  return {
    tick,
    isAfterHitch: (flags & 1) !== 0,
    quality: flags & 2 ? readQuality(reader) : undefined,
  };
}

function readQuality(reader: Reader): LinkQuality {
  return {
    roundTripMs: reader.var32() / TIME_UNITS_A_MS,
    jitterMs: reader.var32() / TIME_UNITS_A_MS,
    loss: reader.u8() / 255,
  };
}

export function readWelcome(reader: Reader): Welcome {
  const version = reader.var32();
  if (version !== PROTOCOL_VERSION) {
    throw new KenningError(
      "version",
      `the server speaks protocol version ${version} and this client version ${PROTOCOL_VERSION}`,
    );
  }
  reader.var64(); // Capabilities: this version has none.
  const flags = reader.u8();
  const welcome = {
    resumed: (flags & 1) !== 0,
    moved: (flags & 2) !== 0,
    tick: reader.var53(),
    catalogHash: Array.from({ length: 8 }, () => reader.u8().toString(16).padStart(2, "0")).join(
      "",
    ),
    catalog: reader.bytes(),
    resumeToken: reader.bytes(),
    graceMs: reader.var32(),
    largestBody: reader.var32(),
    largestFrame: reader.var32(),
    nextCommand: reader.var53(),
    nextRequest: reader.var53(),
  };
  const { length } = welcome.resumeToken;
  if (length !== 0 && length !== RESUME_TOKEN_BYTES)
    throw malformed(`a resume token of ${length} bytes`);
  return welcome;
}

const CLOSE_REASONS = new Map<number, { text: string; reconnect?: true }>([
  [CloseReason.version, { text: `it does not speak protocol version ${PROTOCOL_VERSION}` }],
  [CloseReason.rejected, { text: "the session was rejected" }],
  [CloseReason.handshakeTimeout, { text: "the handshake took too long", reconnect: true }],
  [CloseReason.malformed, { text: "the client sent malformed input" }],
  [CloseReason.abuse, { text: "the client kept exceeding a limit" }],
  [CloseReason.stalled, { text: "frames went unacknowledged", reconnect: true }],
  [CloseReason.kicked, { text: "the session was kicked" }],
  [CloseReason.full, { text: "it is full", reconnect: true }],
  [CloseReason.shutdown, { text: "it is shutting down", reconnect: true }],
  [CloseReason.overflow, { text: "too much reliable data was waiting", reconnect: true }],
  [CloseReason.replaced, { text: "the session was resumed on another link" }],
]);

export function readClose(reader: Reader): { error: KenningError; reconnect: boolean } {
  const close = { reason: reader.var32(), code: reader.var32(), explanation: reader.string() };
  const known = CLOSE_REASONS.get(close.reason);
  let message = `the server closed the link: ${known?.text ?? `reason ${close.reason}`}`;
  if (close.code !== 0) message += `, with code ${close.code}`;
  if (close.explanation) message += ` (${close.explanation})`;
  const kind = close.reason === CloseReason.version ? "version" : "closed";
  return {
    error: new KenningError(kind, message, { close }),
    reconnect: known?.reconnect ?? false,
  };
}
