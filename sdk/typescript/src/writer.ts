const encoder = new TextEncoder();

export function toUtf8(text: string): Uint8Array {
  return encoder.encode(text);
}

/** A growing buffer that writes the protocol's primitive encodings. Callers check ranges. */
export class Writer {
  length = 0;
  private data = new Uint8Array(64);

  /** What has been written. It aliases the buffer. */
  get written(): Uint8Array {
    return this.data.subarray(0, this.length);
  }

  raw(bytes: Uint8Array): this {
    const at = this.extend(bytes.length);
    this.data.set(bytes, at);
    return this;
  }

  u8(value: number): this {
    const at = this.extend(1);
    this.data[at] = value;
    return this;
  }

  /** The low `length` bytes of an integer, in two's complement. */
  fixed(value: number | bigint, length: number): this {
    let rest = BigInt(value);
    for (let i = 0; i < length; i++, rest >>= 8n) this.u8(Number(rest & 255n));
    return this;
  }

  f32(value: number): this {
    const at = this.extend(4);
    new DataView(this.data.buffer).setFloat32(at, value, true);
    return this;
  }

  f64(value: number): this {
    const at = this.extend(8);
    new DataView(this.data.buffer).setFloat64(at, value, true);
    return this;
  }

  /** A `var32` or a `var53`. */
  varint(value: number): this {
    for (; value >= 128; value = Math.floor(value / 128)) this.u8(128 | (value % 128));
    return this.u8(value);
  }

  var64(value: bigint): this {
    for (; value >= 128n; value >>= 7n) this.u8(128 | Number(value & 127n));
    return this.u8(Number(value));
  }

  /** A length and then the bytes, which is also how a message is framed. */
  bytes(bytes: Uint8Array): this {
    return this.varint(bytes.length).raw(bytes);
  }

  private extend(count: number): number {
    const at = this.length;
    this.length += count;
    if (this.length > this.data.length) {
      const grown = new Uint8Array(Math.max(this.length, 2 * this.data.length));
      grown.set(this.data);
      this.data = grown;
    }
    return at;
  }
}
