import { resized } from "./column.js";
import { malformed, misuse } from "./errors.js";
import type { Reader } from "./reader.js";

/** What fog can be drawn into. A `Uint32Array` can hold a colour for each tile. */
export type TileArray = Uint8Array | Uint8ClampedArray | Uint32Array;

/**
 * Which tiles of the realm are lit for the session, if its profile asks for fog. Tiles count from
 * the realm's min, with columns along x and rows along y.
 */
export interface Fog {
  /** 0 if no fog has come since the last reset. */
  readonly tileSide: number;
  /** Both are 0 if no fog has come since the last reset. */
  readonly size: readonly [columns: number, rows: number];
  /** Whether the last frame brought fog or was a reset. */
  readonly changed: boolean;
  /** Whether a tile is lit. One beyond the realm is not. A fraction means the tile that it is in. */
  isLit(column: number, row: number): boolean;
  /** Every lit tile, in no particular order. */
  lit(): IterableIterator<[column: number, row: number]>;
  /**
   * Writes each tile to `out[row * columns + column]`, as for a texture: `lit`, 255 by default, or
   * `dark`, 0 by default. Throws if `out` is too short.
   */
  fill<A extends TileArray>(out: A, lit?: number, dark?: number): A;
}

/** A chunk is 8 by 8 tiles. */
const enum Chunk {
  Index,
  /** Two words: a bit for each tile, row by row. */
  Bits,
  Size = Bits + 2,
}

const AFRESH = 1;
const MAX_TILES = 4096;
const NO_SIZE = [0, 0] as const;

/** It keeps only the chunks that have been sent, so a fresh start costs the same at any size. */
export class FogState implements Fog {
  tileSide = 0;
  size: Fog["size"] = NO_SIZE;
  changed = false;
  private across = 0;
  private chunks = new Int32Array(0);
  /** Where each is in `chunks`, by index. One that goes dark keeps its place, so moving lights allocate nothing. */
  private readonly places = new Map<number, number>();

  isLit(column: number, row: number): boolean {
    if (!(column >= 0 && row >= 0 && column < this.size[0] && row < this.size[1])) return false;
    const at = this.places.get((row >> 3) * this.across + (column >> 3));
    return at !== undefined && ((this.bitsOfRow(at, row & 7) >> (column & 7)) & 1) === 1;
  }

  *lit(): IterableIterator<[number, number]> {
    for (const at of this.places.values()) {
      const [left, top] = [this.leftOf(at), this.topOf(at)];
      for (let row = top; row < top + 8; row++) {
        for (let column = left; column < left + 8; column++)
          if (this.isLit(column, row)) yield [column, row];
      }
    }
  }

  fill<A extends TileArray>(out: A, lit = 255, dark = 0): A {
    const columns = this.size[0];
    const rows = this.size[1];
    if (!(out.length >= columns * rows))
      throw misuse(`the fog takes ${columns * rows} entries, and out has ${out.length}`);
    out.fill(dark, 0, columns * rows);
    for (let at = 0, end = this.places.size * Chunk.Size; at < end; at += Chunk.Size) {
      const left = this.leftOf(at);
      const top = this.topOf(at);
      for (let row = top; row < top + 8 && row < rows; row++) {
        let bits = this.bitsOfRow(at, row - top);
        for (let column = left; bits !== 0 && column < columns; column++, bits >>= 1)
          if (bits & 1) out[row * columns + column] = lit;
      }
    }
    return out;
  }

  reset(): void {
    this.tileSide = this.across = 0;
    this.size = NO_SIZE;
    this.changed = true;
    this.places.clear();
    if (this.chunks.length > 0) this.chunks = new Int32Array(0);
  }

  read(reader: Reader): void {
    this.changed = true;
    if (reader.u8() & AFRESH) this.startAfresh(reader);
    const count = this.across * ((this.size[1] + 7) >> 3);
    for (let next = 0; reader.more;) {
      const index = next + reader.var32();
      if (index >= count) throw malformed("a chunk of fog is beyond the realm");
      const at = this.places.get(index) ?? this.addChunk(index);
      this.chunks[at + Chunk.Bits] = reader.word(4);
      this.chunks[at + Chunk.Bits + 1] = reader.word(4);
      next = index + 1;
    }
  }

  private startAfresh(reader: Reader): void {
    this.places.clear();
    this.tileSide = reader.f64();
    if (this.tileSide <= 0) throw malformed("a tile side is not positive");
    this.size = [
      reader.within(1, MAX_TILES, "the number of columns of fog"),
      reader.within(1, MAX_TILES, "the number of rows of fog"),
    ];
    this.across = (this.size[0] + 7) >> 3;
  }

  private addChunk(index: number): number {
    const at = this.places.size * Chunk.Size;
    if (at === this.chunks.length)
      this.chunks = resized(this.chunks, Math.max(16 * Chunk.Size, 2 * at));
    this.chunks[at + Chunk.Index] = index;
    this.places.set(index, at);
    return at;
  }

  private leftOf(at: number): number {
    return 8 * (this.chunks[at + Chunk.Index] % this.across);
  }

  private topOf(at: number): number {
    return 8 * Math.floor(this.chunks[at + Chunk.Index] / this.across);
  }

  /** One of a chunk's eight rows, as a byte. */
  private bitsOfRow(at: number, row: number): number {
    return (this.chunks[at + Chunk.Bits + (row >> 2)] >> (8 * (row & 3))) & 255;
  }
}
