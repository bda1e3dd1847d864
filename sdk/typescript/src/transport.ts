/** What a transport tells the connection. It must not call these from inside `send`, `close` or its own start. */
export interface TransportEvents {
  opened(): void;
  received(bytes: Uint8Array): void;
  /** One whole datagram, on a link that has `sendDatagram`. */
  receivedDatagram(bytes: Uint8Array): void;
  /** The link ended or could not be made. */
  closed(cause?: unknown): void;
}

/** One reliable, ordered byte stream, and perhaps datagrams beside it. */
export interface TransportLink {
  send(bytes: Uint8Array): void;
  /** Sends one datagram, or drops it. Several can come in one task. Later ones make them needless, so keep no backlog. */
  sendDatagram?(bytes: Uint8Array): void;
  /** Ends the link, after sending what it was given. */
  close(): void;
}

/** Starts to open a link. A connection calls it for each attempt. */
export type Transport = (url: string, events: TransportEvents) => TransportLink;

/** The part of a WebSocket that is used. The browser's, Node's and that of `ws` all fit. */
export type WebSocketConstructor = new (url: string) => {
  binaryType: string;
  readonly bufferedAmount: number;
  send(data: Uint8Array): void;
  close(): void;
  addEventListener(type: "message", listener: (event: { data: unknown }) => void): void;
  addEventListener(type: "open" | "close" | "error", listener: (event: object) => void): void;
};

/** A server that sends but never reads would otherwise make Acks pile up in the socket. */
export const MAX_UNSENT_BYTES = 1 << 24;
/** A server drops a link for a message over its `max_inbound_bytes`, which may be as low as 16 KiB. */
const MAX_MESSAGE_BYTES = 1 << 12;

/** There is none on a platform with no WebSocket. */
export function webSocketTransport(given: WebSocketConstructor | undefined): Transport | undefined {
  const Socket = given ?? (globalThis as { WebSocket?: WebSocketConstructor }).WebSocket;
  if (!Socket) return undefined;
  return (url, events) => {
    const socket = new Socket(url);
    socket.binaryType = "arraybuffer";
    socket.addEventListener("open", () => events.opened());
    socket.addEventListener("close", () => events.closed());
    socket.addEventListener("error", (event) =>
      events.closed("error" in event ? event.error : undefined),
    );
    socket.addEventListener("message", ({ data }) => {
      if (typeof data !== "string") events.received(new Uint8Array(data as ArrayBuffer));
    });
    return {
      send(bytes) {
        if (socket.bufferedAmount > MAX_UNSENT_BYTES)
          throw new Error("the server has stopped reading");
        for (let at = 0; at < bytes.length; at += MAX_MESSAGE_BYTES)
          socket.send(bytes.subarray(at, at + MAX_MESSAGE_BYTES));
      },
      close: () => socket.close(),
    };
  };
}
