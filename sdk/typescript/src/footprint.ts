import { encodeF64s, isPoint } from "./encode-value.js";
import { misuse } from "./errors.js";
import { type Applied, ClientMessage } from "./messages.js";
import { Writer } from "./writer.js";

const INTERVAL_MS = 200;

/** The vertices of a camera's footprint, all with two or all with three coordinates. */
export type Footprint = readonly (readonly number[])[];

/** Holds the latest footprint, and lets it go at the pace that the server accepts. */
export class FootprintPacer {
  private latest: Uint8Array | undefined;
  private isUnsent = false;
  private sentAt = -Infinity;

  get dueAt(): number {
    return this.isUnsent ? this.sentAt + INTERVAL_MS : Infinity;
  }

  set(vertices: Footprint): void {
    if (vertices.length < 3 || vertices.length > 16)
      throw misuse("a footprint needs 3 to 16 vertices");
    const axes = vertices[0].length;
    if (!vertices.every((vertex) => isPoint(vertex) && vertex.length === axes)) {
      throw misuse("a footprint's vertices must all have 2, or all have 3, finite coordinates");
    }
    this.latest = encodeF64s(new Writer().u8(axes).u8(vertices.length), vertices.flat()).written;
    this.isUnsent = true;
  }

  writeDue(out: Writer, applied: Applied, now: number): void {
    if (!this.latest || now < this.dueAt) return;
    out.bytes(
      new Writer()
        .u8(ClientMessage.Footprint)
        .u8(applied.epoch)
        .varint(applied.tick)
        .raw(this.latest).written,
    );
    this.isUnsent = false;
    this.sentAt = now;
  }

  /** The server may not have the latest one, and a camera that has stopped will not set another. */
  resend(): void {
    this.isUnsent = this.latest !== undefined;
  }

  forget(): void {
    this.latest = undefined;
    this.isUnsent = false;
  }
}
