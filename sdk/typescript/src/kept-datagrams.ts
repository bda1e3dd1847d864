import type { DatagramHead } from "./datagram.js";
import { overLimit } from "./errors.js";

interface Kept {
  readonly head: DatagramHead;
  readonly blocks: Uint8Array;
  /** How many frames it has outlasted. */
  frames: number;
}

/** About what one costs besides its blocks. */
const OVERHEAD_BYTES = 256;
/** Each frame reads them all again, so without this a server could make work out of nothing. */
const MAX_FRAMES = 1024;

/** Datagrams that have overtaken a frame, and may speak of entities that it brings. */
export class KeptDatagrams {
  all: Kept[] = [];
  private bytes = 0;

  constructor(private readonly limit: number) {}

  /** Keeps a copy. */
  add(head: DatagramHead, blocks: Uint8Array): void {
    this.bytes += blocks.length + OVERHEAD_BYTES;
    if (this.bytes > this.limit)
      throw overLimit("bytes of datagrams waiting for a frame", this.limit);
    this.all.push({ head, blocks: new Uint8Array(blocks), frames: 0 });
  }

  /** Drops the leading ones that waited for the frame of this tick, or an earlier one. */
  passFrame(tick: number): void {
    const { all } = this;
    let count = 0;
    while (count < all.length && all[count].head.frameTick <= tick)
      this.bytes -= all[count++].blocks.length + OVERHEAD_BYTES;
    all.splice(0, count);
    for (const kept of all)
      if (++kept.frames > MAX_FRAMES) throw overLimit("frames behind a datagram", MAX_FRAMES);
  }

  clear(): void {
    this.all = [];
    this.bytes = 0;
  }
}
