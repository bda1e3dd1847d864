import { malformed, overLimit } from "./errors.js";
import type { FrameDecoder } from "./frame.js";
import { Inbox } from "./inbox.js";
import { type Applied, encodeAck } from "./messages.js";
import type { Frame } from "./options.js";
import { Receipts } from "./receipts.js";
import { Writer } from "./writer.js";

const SILENCE_MS = 10_000;

/** What the client knows about one link, all of which goes with it. */
export class Link {
  readonly inbox = new Inbox();
  readonly receipts = new Receipts();
  /** Until it has been taken for sending. */
  hello: Uint8Array | undefined;
  /** Whether the server has a session on this link, even if the client could not accept it. */
  isWelcomed = false;
  /** From an accepted Welcome on. */
  frames: FrameDecoder | undefined;
  largestFrame = 0;
  owesAck = false;
  /** The tick of the last frame or Ping, and when it came. */
  private ackTick = 0;
  private ackFrom = 0;
  private parts: Writer | undefined;
  private partsWireBytes = 0;

  constructor(
    hello: Uint8Array,
    public heardAt: number,
    private readonly frameLimit: number,
  ) {
    this.hello = hello;
  }

  get silentAt(): number {
    return this.heardAt + SILENCE_MS;
  }

  oweAck(tick: number, now: number): void {
    this.owesAck = true;
    this.ackTick = tick;
    this.ackFrom = now;
  }

  /** Says whether the frame tells the time. Beside datagrams, one that was sent again would look like jitter. */
  noteFrame({ tick, reset }: Frame, now: number): boolean {
    const { receipts } = this;
    if (receipts.base === 0) {
      this.oweAck(tick, now);
      return true;
    }
    receipts.isOwed = true;
    if (reset) receipts.base = tick;
    return reset;
  }

  takeAck(applied: Applied, holdsMotion: boolean, now: number): Uint8Array {
    this.owesAck = false;
    return encodeAck(applied, holdsMotion, this.ackTick, now - this.ackFrom);
  }

  addPart(piece: Uint8Array): Writer {
    this.parts ??= new Writer();
    this.checkFrameSize(this.parts.length + piece.length);
    this.partsWireBytes += this.inbox.wireBytes;
    return this.parts.raw(piece);
  }

  joinParts(lastPiece: Uint8Array): { body: Uint8Array; wireBytes: number } {
    const frame = { body: this.addPart(lastPiece).written, wireBytes: this.partsWireBytes };
    this.parts = undefined;
    this.partsWireBytes = 0;
    return frame;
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
