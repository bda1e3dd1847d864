import { malformed } from "./errors.js";
import { Writer } from "./writer.js";

const MAX_BODY = 262_144;
const MAX_LENGTH_BYTES = 10;

/** Cuts a byte stream into message bodies. It holds at most one unfinished body. */
export class Inbox {
  /** The size of the last body given out, with its length prefix. */
  wireBytes = 0;
  private length = 0;
  private lengthBytes = 0;
  private inBody = false;
  private readonly unfinished = new Writer();

  /** The bodies that this chunk finishes. Each is good only until the next is asked for. */
  *bodies(chunk: Uint8Array): Generator<Uint8Array, void> {
    let at = 0;
    while (at < chunk.length) {
      if (!this.inBody) {
        this.readLengthByte(chunk[at++]);
        continue;
      }
      let body = chunk.subarray(at, at + this.length - this.unfinished.length);
      at += body.length;
      // A body that arrives in one piece is never copied.
      if (body.length < this.length) body = this.unfinished.raw(body).written;
      if (body.length < this.length) return;
      this.wireBytes = this.lengthBytes + this.length;
      this.length = this.lengthBytes = this.unfinished.length = 0;
      this.inBody = false;
      yield body;
    }
  }

  private readLengthByte(byte: number): void {
    const length = this.length + (byte & 127) * 128 ** this.lengthBytes++;
    if (length > MAX_BODY) throw malformed(`a message of over ${MAX_BODY} bytes`);
    this.length = length | 0;
    this.inBody = byte < 128;
    if (this.inBody && length === 0) throw malformed("an empty message");
    if (!this.inBody && this.lengthBytes === MAX_LENGTH_BYTES)
      throw malformed("a varint of over 64 bits");
  }
}
