import { misuse } from "./errors.js";
import { MAX_UNSENT_BYTES, type Transport, type TransportEvents } from "./transport.js";

/** The hash of a certificate to trust, as `WebTransport` takes it. */
export interface CertificateHash {
  algorithm: "sha-256";
  value: ArrayBuffer | Uint8Array;
}

/** How long a link that is over may take to send its last bytes and see the server hang up. */
const LINGER_MS = 3000;

export const isWebTransportUrl = (url: string): boolean => /^https:/i.test(url);

/** A link is one bidirectional stream, in a session of its own. */
export function webTransport(hashes: readonly CertificateHash[] = []): Transport {
  if (typeof WebTransport === "undefined") {
    throw misuse(
      "an https:// URL needs WebTransport, which only browsers have, on pages from https:// or loopback: " +
        "for a WebSocket, use wss://",
    );
  }
  return (url, events) => {
    const [address, ...fragment] = url.split("#");
    const trusted = fragment.length > 0 ? [...hashes, hashIn(fragment.join("#"))] : [...hashes];
    const options = trusted.length > 0 ? { serverCertificateHashes: trusted } : {};
    return new Link(new WebTransport(address, options as WebTransportOptions), events);
  };
}

function hashIn(fragment: string): CertificateHash {
  const hex = /^sha256=([\da-fA-F]{64})$/.exec(fragment)?.[1];
  if (!hex) throw misuse("only sha256= and 64 hex digits may follow the # of a URL");
  const byteAt = (index: number) => parseInt(hex.slice(2 * index, 2 * index + 2), 16);
  return { algorithm: "sha-256", value: Uint8Array.from({ length: 32 }, (_, at) => byteAt(at)) };
}

const ignore = () => undefined;

class Link {
  readonly #session: WebTransport;
  /** Settles when the server has nothing more to say. */
  readonly #reading: Promise<void>;
  #writer: WritableStreamDefaultWriter<Uint8Array> | undefined;
  #unsentBytes = 0;

  constructor(session: WebTransport, events: TransportEvents) {
    this.#session = session;
    // Whatever ends the session fails the reading too, and is reported from there.
    session.closed.catch(ignore);
    this.#reading = this.#read(events).then(
      () => events.closed(),
      (cause) => events.closed(cause),
    );
  }

  async #read(events: TransportEvents): Promise<void> {
    await this.#session.ready;
    const stream = await this.#session.createBidirectionalStream();
    const reader = (stream.readable as ReadableStream<Uint8Array>).getReader();
    this.#writer = (stream.writable as WritableStream<Uint8Array>).getWriter();
    events.opened();
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      events.received(chunk.value);
    }
  }

  send(bytes: Uint8Array): void {
    if (this.#unsentBytes > MAX_UNSENT_BYTES) throw new Error("the server has stopped reading");
    const { length } = bytes;
    this.#unsentBytes += length;
    // A stream reads its chunk later, when the caller may have used the buffer again.
    this.#writer?.write(bytes.slice()).then(() => (this.#unsentBytes -= length), ignore);
  }

  close(): void {
    if (!this.#writer) return this.#session.close();
    // Closing the session discards whatever is still on its way, such as a goodbye.
    const timer = setTimeout(() => this.#session.close(), LINGER_MS);
    void Promise.allSettled([this.#writer.close(), this.#reading]).then(() => {
      clearTimeout(timer);
      this.#session.close();
    });
  }
}
