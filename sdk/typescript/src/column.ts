import { type ChangeDecoder, changeDecoder, type Named } from "./decode-change.js";
import {
  decoded,
  NumberDecoder,
  readRotation,
  readWideInteger,
  rotation,
  valueDecoder,
  type ValueDecoder,
} from "./decode-value.js";
import { type FieldType, isContainer, isPacked, lanesOf, required } from "./field-type.js";
import type { Reader } from "./reader.js";
import type { Column, Value } from "./values.js";

/** One field's storage for all the rows of a table. */
export interface ColumnStorage {
  /** What the application sees. `resize` may replace it. */
  readonly data: Column;
  /** Reads a value, or a change of the row's. A row that has just been added has none. */
  read(reader: Reader, row: number, isChange: boolean): void;
  /** A row's value in the server's type. A vector's or a quaternion's may be written to `out`. */
  value(row: number, out?: number[]): Value | undefined;
  resize(capacity: number): void;
  /** Overwrites `row` with the last row, which is then no longer in use. */
  replaceWithLast(row: number, last: number): void;
  clear(): void;
}

export function createColumn(type: FieldType): ColumnStorage {
  if (type.kind === "integer" && type.bits === 64)
    return new WideColumn(type.signed, type.variable);
  const isVector = type.kind === "vec2" || type.kind === "vec3" || type.kind === "quat";
  const element = isVector ? type.element : type;
  const decoder = NumberDecoder.of(element);
  if (!decoder) return isContainer(required(type)) ? new ItemColumn(type) : new ObjectColumn(type);
  const isBool = type.kind === "bool";
  return new NumberColumn(decoder, cellFor(element), lanesOf(type), isPacked(type), isBool);
}

/** Copies out a row's numbers, from the column of a float, an angle, a vector or a quaternion. */
export function copyReals(column: ColumnStorage, row: number, out: Float64Array): void {
  const { data, lanes } = column as NumberColumn;
  for (let lane = 0; lane < lanes; lane++) out[lane] = data[row * lanes + lane];
}

/** A typed array of the same kind and another length, with the same content. */
export function resized<T extends Exclude<Column, readonly Value[]>>(array: T, length: number): T {
  const copy = new (array.constructor as new (length: number) => T)(length);
  new Uint8Array(copy.buffer).set(new Uint8Array(array.buffer));
  return copy;
}

const enum Cell {
  U8,
  U16,
  U32,
  I8,
  I16,
  I32,
  F32,
  F64,
}
const ARRAYS = [
  Uint8Array,
  Uint16Array,
  Uint32Array,
  Int8Array,
  Int16Array,
  Int32Array,
  Float32Array,
  Float64Array,
];

function cellFor(type: FieldType): Cell {
  switch (type.kind) {
    case "bool":
      return Cell.U8;
    case "enum":
      return Cell.U16;
    case "integer":
      if (type.bits === 8) return type.signed ? Cell.I8 : Cell.U8;
      if (type.bits === 16) return type.signed ? Cell.I16 : Cell.U16;
      return type.signed ? Cell.I32 : Cell.U32;
    case "float":
      return type.bits === 64 ? Cell.F64 : Cell.F32;
    default:
      return Cell.F64;
  }
}

class NumberColumn implements ColumnStorage {
  data:
    | Uint8Array
    | Uint16Array
    | Uint32Array
    | Int8Array
    | Int16Array
    | Int32Array
    | Float32Array
    | Float64Array;
  private readonly isByte: boolean;
  private readonly isScaled: boolean;

  constructor(
    private readonly decoder: NumberDecoder,
    private readonly cell: Cell,
    readonly lanes: number,
    private readonly isPacked: boolean,
    private readonly isBool: boolean,
  ) {
    this.data = new ARRAYS[cell](0);
    this.isByte = decoder.isByte;
    this.isScaled = decoder.isScaled && lanes === 1;
  }

  read(reader: Reader, row: number): void {
    // The commonest fields skip the two switches of the general way.
    if (this.isByte) this.data[row] = reader.u8();
    else if (this.isScaled) this.data[row] = this.decoder.readScaled(reader);
    else if (this.isPacked) this.readPacked(reader, row);
    else this.readAny(reader, row);
  }

  value(row: number, out?: number[]): Value {
    const { data, lanes } = this;
    if (lanes === 1) return this.isBool ? data[row] === 1 : data[row];
    const vector = out ?? [];
    for (let lane = 0; lane < lanes; lane++) vector[lane] = data[row * lanes + lane];
    return vector;
  }

  private readPacked(reader: Reader, row: number): void {
    readRotation(reader, this.decoder);
    for (let lane = 0; lane < 4; lane++) this.data[4 * row + lane] = rotation[lane];
  }

  private readAny(reader: Reader, row: number): void {
    const { data, lanes } = this;
    for (let at = row * lanes, end = at + lanes; at < end; at++) {
      this.decoder.read(reader);
      // The arms look alike, but each sees one kind of array and so compiles to a plain store.
      // A single statement for all eight would take the engine's generic path, and allocate.
      // prettier-ignore
      switch (this.cell) {
        case Cell.U8: data[at] = decoded[0]; break;
        case Cell.U16: data[at] = decoded[0]; break;
        case Cell.U32: data[at] = decoded[0]; break;
        case Cell.I8: data[at] = decoded[0]; break;
        case Cell.I16: data[at] = decoded[0]; break;
        case Cell.I32: data[at] = decoded[0]; break;
        case Cell.F32: data[at] = decoded[0]; break;
        case Cell.F64: data[at] = decoded[0]; break;
      }
    }
  }

  resize(capacity: number): void {
    this.data = resized(this.data, capacity * this.lanes);
  }

  replaceWithLast(row: number, last: number): void {
    this.data.copyWithin(row * this.lanes, last * this.lanes, (last + 1) * this.lanes);
  }

  clear(): void {
    this.data = new ARRAYS[this.cell](0);
  }
}

/** 64-bit integers, written as two words so that no `bigint` is made. */
class WideColumn implements ColumnStorage {
  data: BigInt64Array | BigUint64Array;
  private words: Int32Array = new Int32Array(0);

  constructor(
    private readonly signed: boolean,
    private readonly variable: boolean,
  ) {
    this.data = signed ? new BigInt64Array(0) : new BigUint64Array(0);
  }

  read(reader: Reader, row: number): void {
    readWideInteger(reader, this.signed, this.variable);
    this.words[2 * row + LOW_WORD] = reader.low;
    this.words[2 * row + 1 - LOW_WORD] = reader.high;
  }

  value(row: number): Value {
    return this.data[row];
  }

  resize(capacity: number): void {
    this.data = resized(this.data, capacity);
    this.words = new Int32Array(this.data.buffer);
  }

  replaceWithLast(row: number, last: number): void {
    this.data.copyWithin(row, last, last + 1);
  }

  clear(): void {
    this.data = this.data.slice(0, 0);
    this.words = new Int32Array(0);
  }
}

/** Which word of a 64-bit element is the low one on this processor. */
const LOW_WORD = new Int32Array(BigInt64Array.of(1n).buffer).indexOf(1);

class ObjectColumn implements ColumnStorage {
  readonly data: Value[] = [];
  private readonly decode: ValueDecoder;
  private readonly change: ChangeDecoder;

  constructor(type: FieldType) {
    this.decode = valueDecoder(type);
    this.change = changeDecoder(type);
  }

  read(reader: Reader, row: number, isChange: boolean, named?: Named): void {
    this.data[row] = isChange ? this.change(reader, this.data[row], named) : this.decode(reader);
  }

  value(row: number): Value {
    return this.data[row];
  }

  resize(): void {
    // An ordinary array grows when a row is written.
  }

  replaceWithLast(row: number, last: number): void {
    this.data[row] = this.data[last];
    this.data.pop();
  }

  clear(): void {
    this.data.length = 0;
  }
}

/** Containers, with the items that this frame's changes have named. */
export class ItemColumn extends ObjectColumn {
  /** By row. */
  readonly named = new Map<number, Named>();

  override read(reader: Reader, row: number, isChange: boolean): void {
    if (isChange && !this.named.has(row)) this.named.set(row, []);
    super.read(reader, row, isChange, this.named.get(row));
  }

  override replaceWithLast(row: number, last: number): void {
    super.replaceWithLast(row, last);
    const moved = this.named.get(last);
    if (moved) this.named.set(row, moved);
    else this.named.delete(row);
    this.named.delete(last);
  }

  override clear(): void {
    super.clear();
    this.named.clear();
  }
}
