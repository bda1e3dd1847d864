/** A session's `datagrams`. Browsers differ in which drafts of the standard they follow. */
export interface DatagramDuplex {
  readonly readable: ReadableStream<Uint8Array>;
  readonly writable?: WritableStream<Uint8Array>;
  createWritable?(): WritableStream<Uint8Array>;
  incomingMaxAge?: number | null;
  outgoingMaxAge?: number | null;
  incomingMaxBufferedDatagrams?: number;
  outgoingMaxBufferedDatagrams?: number;
  /** The earlier names of those two. */
  incomingHighWaterMark?: number;
  outgoingHighWaterMark?: number;
}

/** Four of the largest ticks. A browser may keep as few as one while the page is busy drawing. */
const MAX_UNREAD = 256;
const MAX_UNREAD_MS = 1000;
const MAX_UNSENT_MS = 100;

/** The datagrams of a WebTransport session. If they fail, the link carries on over its stream. */
export class WebDatagrams {
  #writer: WritableStreamDefaultWriter<Uint8Array> | undefined;
  #isWriting = false;
  /** A datagram repeats what those before it said, so only the latest burst waits its turn. */
  readonly #waiting: Uint8Array[] = [];
  /** Datagrams that are sent together have different inputs, so none replaces another. */
  #isInBurst = false;

  async run(duplex: DatagramDuplex, received: (bytes: Uint8Array) => void): Promise<void> {
    if ("incomingMaxBufferedDatagrams" in duplex) {
      duplex.incomingMaxBufferedDatagrams = MAX_UNREAD;
      duplex.outgoingMaxBufferedDatagrams = 1;
    } else {
      duplex.incomingHighWaterMark = MAX_UNREAD;
      duplex.outgoingHighWaterMark = 1;
    }
    duplex.incomingMaxAge = MAX_UNREAD_MS;
    duplex.outgoingMaxAge = MAX_UNSENT_MS;
    this.#writer = (duplex.createWritable?.() ?? duplex.writable)?.getWriter();
    const reader = duplex.readable.getReader();
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      received(chunk.value);
    }
  }

  send(bytes: Uint8Array): void {
    if (!this.#isInBurst) this.#waiting.length = 0;
    this.#waiting.push(bytes.slice());
    if (!this.#isWriting) return this.#writeWaiting();
    this.#isInBurst = true;
    queueMicrotask(() => (this.#isInBurst = false));
  }

  #writeWaiting(): void {
    const bytes = this.#waiting.shift();
    if (!bytes || !this.#writer) return;
    this.#isWriting = true;
    const next = () => {
      this.#isWriting = false;
      this.#writeWaiting();
    };
    this.#writer.write(bytes).then(next, next);
  }
}
