import { malformed, overLimit } from "./errors.js";
import type { FrameDecoder } from "./frame.js";
import { Inbox } from "./inbox.js";
import { Writer } from "./writer.js";

const SILENCE_MS = 10_000;
/** The last stretch of a silence, which must pass while the application is known to be running. */
const CONFIRMATION_MS = 1000;

/** What the client knows about one link, all of which goes with it. */
export class Link {
  readonly inbox = new Inbox();
  /** Until it has been taken for sending. */
  hello: Uint8Array | undefined;
  /** From Welcome on. */
  frames: FrameDecoder | undefined;
  largestFrame = 0;
  owesAck = false;
  private parts: Writer | undefined;
  private suspectedAt: number | undefined;

  constructor(
    hello: Uint8Array,
    private heardAt: number,
    private readonly frameLimit: number,
  ) {
    this.hello = hello;
  }

  get silenceCheckAt(): number {
    if (this.suspectedAt !== undefined) return this.suspectedAt + CONFIRMATION_MS;
    return this.heardAt + SILENCE_MS - CONFIRMATION_MS;
  }

  heard(now: number): void {
    this.heardAt = now;
    this.suspectedAt = undefined;
  }

  /**
   * Takes two checks to say yes. When a frozen page wakes, its overdue timer may run before the
   * messages that are waiting for it, and one check alone would give up a healthy link.
   */
  isSilent(now: number): boolean {
    if (now < this.silenceCheckAt) return false;
    if (this.suspectedAt !== undefined) return true;
    this.suspectedAt = now;
    return false;
  }

  addPart(piece: Uint8Array): Writer {
    this.parts ??= new Writer();
    this.checkFrameSize(this.parts.length + piece.length);
    return this.parts.raw(piece);
  }

  joinParts(lastPiece: Uint8Array): Uint8Array {
    const body = this.addPart(lastPiece).written;
    this.parts = undefined;
    return body;
  }

  checkWholeFrame(body: Uint8Array): void {
    if (this.parts) throw malformed("a frame between Parts");
    this.checkFrameSize(body.length);
  }

  private checkFrameSize(size: number): void {
    if (size > this.largestFrame)
      throw malformed(`a frame of over the ${this.largestFrame} bytes that Welcome allows`);
    if (size > this.frameLimit) throw overLimit("bytes in a frame", this.frameLimit);
  }
}
