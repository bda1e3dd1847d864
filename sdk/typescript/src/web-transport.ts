import { misuse } from "./errors.js";
import { MAX_UNSENT_BYTES, type Transport, type TransportEvents } from "./transport.js";
import { WebDatagrams } from "./web-datagrams.js";

/** The hash of a certificate to trust, as `WebTransport` takes it. */
export interface CertificateHash {
  algorithm: "sha-256";
  value: ArrayBuffer | Uint8Array;
}

/** How long a link that is over may take to send its last bytes and see the server hang up. */
const LINGER_MS = 3000;

export const isWebTransportUrl = (url: string): boolean => /^https:/i.test(url);

/** For one URL. A link is one bidirectional stream, in a session of its own. Only browsers have it. */
export function webTransport(
  url: string,
  hashes: readonly CertificateHash[],
  wantsDatagrams: boolean,
): Transport | undefined {
  const [address, ...fragment] = url.split("#");
  const pinned = fragment.length > 0 ? [hashIn(fragment.join("#"))] : [];
  if (typeof WebTransport === "undefined") return undefined;
  return (_, events) => {
    const trusted = [...hashes, ...pinned];
    const options = trusted.length > 0 ? { serverCertificateHashes: trusted } : {};
    const session = new WebTransport(address, options as WebTransportOptions);
    return new Link(session, events, wantsDatagrams ? new WebDatagrams() : undefined);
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
  readonly #datagrams: WebDatagrams | undefined;
  /** Settles when the server has nothing more to say. */
  readonly #reading: Promise<void>;
  #writer: WritableStreamDefaultWriter<Uint8Array> | undefined;
  #unsentBytes = 0;

  constructor(session: WebTransport, events: TransportEvents, datagrams: WebDatagrams | undefined) {
    this.#session = session;
    this.#datagrams = datagrams;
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
    this.#datagrams
      ?.run(this.#session.datagrams, (bytes) => events.receivedDatagram(bytes))
      .catch(ignore);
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

  sendDatagram(bytes: Uint8Array): void {
    this.#datagrams?.send(bytes);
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
