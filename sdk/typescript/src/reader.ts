import { malformed, overLimit } from "./errors.js";

const utf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

const pastTheEnd = () => malformed("a field runs past the end");

/** A bounds-checked cursor over the protocol's primitive encodings. */
export class Reader {
  readonly data: Uint8Array;
  readonly view: DataView;
  at = 0;
  /** How many bits of the byte at `at` have been read. Call `skipPadding` before reading bytes again. */
  private bit = 0;
  end: number;
  /** The halves of the last `varWords`, as signed 32-bit words, which engines do not box. */
  low = 0;
  high = 0;
  private objects = 0;
  private readonly objectLimit: number;

  constructor(data: Uint8Array, objectLimit = Infinity) {
    // A Node Buffer would give these methods a second shape to handle, and a `slice` that aliases.
    this.data = new Uint8Array(data.buffer, data.byteOffset, data.length);
    this.view = new DataView(data.buffer, data.byteOffset, data.length);
    this.end = data.length;
    this.objectLimit = objectLimit;
  }

  get more(): boolean {
    return this.at < this.end;
  }

  /** Accounts for an object that is about to be made from this input, or for work that costs as much as several. */
  countObject(count = 1): void {
    this.objects += count;
    if (this.objects > this.objectLimit) throw overLimit("objects in a frame", this.objectLimit);
  }

  /** A second cursor at the same bit, to look ahead with. */
  fork(): Reader {
    const fork = new Reader(this.data.subarray(this.at, this.end), this.objectLimit);
    fork.bit = this.bit;
    return fork;
  }

  /** Steps over `length` bytes and returns where they start. */
  take(length: number): number {
    const start = this.at;
    if (length > this.end - start) throw pastTheEnd();
    this.at = start + length;
    return start;
  }

  /** Confines reading to the `bytes` that come next, or to a given length. Pass the result to `leave` afterwards. */
  enter(length = this.var32()): number {
    const outerEnd = this.end;
    const start = this.take(length);
    this.end = this.at;
    this.at = start;
    return outerEnd;
  }

  /** Skips what is left of the `bytes` that `enter` opened. */
  leave(outerEnd: number): void {
    this.at = this.end;
    this.end = outerEnd;
  }

  u8(): number {
    return this.data[this.take(1)];
  }

  /** An integer of one to four bytes, as a signed 32-bit word. */
  word(length: number): number {
    const start = this.take(length);
    const { data } = this;
    let word = data[start];
    if (length > 1) word |= data[start + 1] << 8;
    if (length > 2) word |= data[start + 2] << 16;
    return length > 3 ? word | (data[start + 3] << 24) : word;
  }

  /** An integer of ⌈bits/8⌉ bytes that must be below 2^bits, as a signed 32-bit word. */
  packed(bits: number): number {
    const word = this.word((bits + 7) >> 3);
    if (bits < 32 && word >>> bits !== 0) throw malformed(`a value does not fit ${bits} bits`);
    return word;
  }

  /** A `flag`. It is apart from `bits` because it is small enough for the engine to inline everywhere. */
  flag(): boolean {
    const { at, bit } = this;
    if (at >= this.end) throw pastTheEnd();
    this.at = at + ((bit + 1) >> 3);
    this.bit = (bit + 1) & 7;
    return ((this.data[at] >> bit) & 1) === 1;
  }

  /** A `u(width)` of at most 24 bits. */
  bits(width: number): number {
    const { at, bit } = this;
    const word = at + 4 <= this.end ? this.view.getInt32(at, true) : this.lastBytes(bit + width);
    this.at = at + ((bit + width) >> 3);
    this.bit = (bit + width) & 7;
    return (word >> bit) & ((1 << width) - 1);
  }

  /** `bits`, without moving on. */
  peek(width: number): number {
    const { at, bit } = this;
    const word = at + 4 <= this.end ? this.view.getInt32(at, true) : this.lastBytes(bit + width);
    return (word >> bit) & ((1 << width) - 1);
  }

  /** The three bytes or fewer that are left, which must have so many bits. */
  private lastBytes(bits: number): number {
    if (bits > 8 * (this.end - this.at)) throw pastTheEnd();
    let word = 0;
    for (let at = this.end - 1; at >= this.at; at--) word = (word << 8) | this.data[at];
    return word;
  }

  /** A `u(width)` of at most 32 bits, as a signed 32-bit word. */
  wideBits(width: number): number {
    return width <= 24 ? this.bits(width) : this.bits(24) | (this.bits(width - 24) << 24);
  }

  /** A `gamma`, as a signed 32-bit word. */
  gamma(): number {
    const { at, bit } = this;
    const next = at + 4 <= this.end ? this.view.getInt32(at, true) >> bit : 0;
    if ((next & 0xfff) === 0) return this.anyGamma();
    const zeros = 31 - Math.clz32(next & -next);
    this.at = at + ((bit + 2 * zeros + 1) >> 3);
    this.bit = (bit + 2 * zeros + 1) & 7;
    const least = (1 << zeros) - 1;
    return least + ((next >> (zeros + 1)) & least);
  }

  private anyGamma(): number {
    let zeros = 0;
    while (!this.flag()) if (++zeros > 31) throw malformed("a gamma of over 32 bits");
    return (((1 << zeros) | this.wideBits(zeros)) - 1) | 0;
  }

  skipPadding(): void {
    this.at += (this.bit + 7) >> 3;
    this.bit = 0;
  }

  f64(): number {
    const value = this.view.getFloat64(this.take(8), true);
    if (!Number.isFinite(value)) throw malformed("a NaN or an infinity");
    return value;
  }

  f32(): number {
    const value = this.view.getFloat32(this.take(4), true);
    if (!Number.isFinite(value)) throw malformed("a NaN or an infinity");
    return value;
  }

  f64s(count: number): number[] {
    return Array.from({ length: count }, () => this.f64());
  }

  axes(): 2 | 3 {
    const axes = this.u8();
    if (axes !== 2 && axes !== 3) throw malformed(`${axes} axes`);
    return axes;
  }

  /** Reads a `var64` into `low` and `high`. */
  varWords(): void {
    let low = 0;
    let high = 0;
    for (let shift = 0; ; shift += 7) {
      const byte = this.u8();
      if (shift === 63 && byte > 1) throw malformed("a varint of over 64 bits");
      const bits = byte & 127;
      if (shift < 32) low |= bits << shift;
      if (shift === 28) high = bits >> 4;
      else if (shift > 28) high |= bits << (shift - 32);
      if (byte < 128) break;
    }
    this.low = low;
    this.high = high;
  }

  /** A `var32`, as a signed 32-bit word. */
  varWord(): number {
    const { data, at } = this;
    // Ids and lengths nearly always take three bytes or fewer.
    if (at + 3 <= this.end) {
      const first = data[at];
      if (first < 128) {
        this.at = at + 1;
        return first;
      }
      const second = data[at + 1];
      if (second < 128) {
        this.at = at + 2;
        return (first & 127) | (second << 7);
      }
      const third = data[at + 2];
      if (third < 128) {
        this.at = at + 3;
        return (first & 127) | ((second & 127) << 7) | (third << 14);
      }
    }
    this.varWords();
    if (this.high !== 0) throw malformed("a varint of over 32 bits");
    return this.low;
  }

  var32(): number {
    return this.varWord() >>> 0;
  }

  zig32(): number {
    const word = this.varWord();
    return (word >>> 1) ^ -(word & 1);
  }

  /** Reads a `var53` into `low` and `high`. */
  var53Words(): void {
    this.varWords();
    if (this.high >>> 21 !== 0) throw malformed("a varint of over 53 bits");
  }

  var53(): number {
    this.var53Words();
    return this.high * 2 ** 32 + (this.low >>> 0);
  }

  var64(): bigint {
    this.varWords();
    return this.wordsAsBigInt();
  }

  /** `low` and `high` as one unsigned integer. */
  wordsAsBigInt(): bigint {
    return (BigInt(this.high >>> 0) << 32n) | BigInt(this.low >>> 0);
  }

  /** A `var32` that must lie within the given bounds. */
  within(least: number, most: number, what: string): number {
    const value = this.var32();
    if (value < least || value > most)
      throw malformed(`${what} is ${value}, outside ${least} to ${most}`);
    return value;
  }

  /** The catalog entry that a `var32` index names. */
  entry<T>(items: readonly T[], what: string): T {
    const index = this.var32();
    if (index >= items.length) throw malformed(`the catalog has no ${what} ${index}`);
    return items[index];
  }

  /** The catalog entry that a `var32` index + 1 names, if any. */
  optionalEntry<T>(items: readonly T[], what: string): T | undefined {
    const number = this.within(0, items.length, `the ${what}'s number`);
    return number === 0 ? undefined : items[number - 1];
  }

  /** A copy of `bytes`, because the input buffer belongs to the caller. */
  bytes(cap = Infinity): Uint8Array {
    return this.data.slice(this.take(this.within(0, cap, "a length")), this.at);
  }

  string(cap = Infinity): string {
    const bytes = this.data.subarray(this.take(this.within(0, cap, "a length")), this.at);
    try {
      return utf8.decode(bytes);
    } catch {
      throw malformed("a string is not UTF-8");
    }
  }
}
