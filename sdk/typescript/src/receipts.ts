import { type DatagramHeader, MAX_PIECES } from "./datagram.js";
import { malformed } from "./errors.js";
import { ClientMessage, timeUnits } from "./messages.js";
import { Writer } from "./writer.js";

/** Which of a link's datagrams have come, and which are lost. */
export class Receipts {
  /** 0 while everything comes on the stream. */
  base = 0;
  isOwed = false;
  /** If some were lost just before the newest tick, the one before it, or the base if that is later. */
  beforeGap = Infinity;
  /** The greatest tick of any datagram, and when it came. */
  private heardTick = 0;
  private heardAt = 0;
  /** The greatest tick of one that was taken, the number of its first piece, and which pieces have come. */
  private newest = 0;
  private first = 0;
  private readonly pieces = new Uint8Array(MAX_PIECES);
  private lost = 0;
  private missing = 0;

  /** Notes a datagram, and says whether it is news. */
  take(header: DatagramHeader, now: number): boolean {
    const { tick } = header;
    this.isOwed = true;
    if (tick > this.heardTick) {
      this.heardTick = tick;
      this.heardAt = now;
    }
    if (header.kind === "probe" || header.base !== this.base) return false;
    if (tick === header.base || tick < this.newest) return false;
    if (tick > this.newest) this.startTick(tick, header.first);
    if (header.first !== this.first)
      throw malformed("the datagrams of a tick disagree on their numbers");
    if (header.kind === "beat") return true;
    const isNew = this.pieces[header.piece] === 0;
    this.pieces[header.piece] = 1;
    return isNew;
  }

  /** The body of the Receipt that is owed. */
  issue(appliedTick: number, holdsMotion: boolean, now: number): Uint8Array {
    this.isOwed = false;
    return new Writer()
      .u8(ClientMessage.Receipt)
      .varint(appliedTick)
      .u8(Number(holdsMotion))
      .varint(this.heardTick)
      .varint(timeUnits(now - this.heardAt))
      .varint(this.next)
      .varint(this.lost)
      .varint(this.missing).written;
  }

  /** Every number below this has come, or is lost. */
  private get next(): number {
    const hole = this.pieces.indexOf(0);
    return this.first + (hole < 0 ? MAX_PIECES : hole);
  }

  /** Settles all numbers below `first`. */
  private startTick(tick: number, first: number): void {
    if (first < this.next) throw malformed("a datagram's number has been used");
    const sent = first - this.first;
    let missing = sent;
    for (let piece = 0; piece < Math.min(sent, MAX_PIECES); piece++) missing -= this.pieces[piece];
    this.beforeGap = missing > 0 ? Math.max(this.newest, this.base) : Infinity;
    if (missing > 0) this.lost = first;
    this.missing += missing;
    this.newest = tick;
    this.first = first;
    this.pieces.fill(0);
  }
}
