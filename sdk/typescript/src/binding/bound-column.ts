import { type ColumnStorage, resized } from "../column.js";
import { LANES } from "../field-type.js";
import type { Reader } from "../reader.js";
import type { Column, Value } from "../values.js";
import type { BoundField } from "./bound-field.js";
import { kindOf } from "./specs.js";

type Numbers = Exclude<Column, readonly Value[]>;

const ARRAYS: Readonly<Record<string, (new (length: number) => Numbers) | undefined>> = {
  bool: Uint8Array,
  u8: Uint8Array,
  u16: Uint16Array,
  u32: Uint32Array,
  u64: BigUint64Array,
  i8: Int8Array,
  i16: Int16Array,
  i32: Int32Array,
  i64: BigInt64Array,
  f16: Float32Array,
  f32: Float32Array,
  f64: Float64Array,
  quantized: Float64Array,
  angle: Float64Array,
  reference: Float64Array,
  enum: Uint16Array,
};

const vector: number[] = [];

/** The column that the client's type promises. It is `source` itself, unless the server's type differs. */
export function boundColumn(field: BoundField, source: ColumnStorage | undefined): ColumnStorage {
  const column = new BoundColumn(field, source);
  const isSame = field.isPlainIndexed && source?.data.constructor === column.data.constructor;
  return isSame ? source : column;
}

/** A copy of the server's column in the client's type. Without a source, every row is blank. */
class BoundColumn implements ColumnStorage {
  data: Numbers | Value[];
  readonly lanes: number;
  private readonly isReal: boolean;

  constructor(
    private readonly field: BoundField,
    private readonly source: ColumnStorage | undefined,
  ) {
    const { spec } = field;
    const cell = typeof spec === "string" ? spec.replace(/.*<|>/g, "") : "enum" in spec && "enum";
    const Cells = cell ? ARRAYS[cell] : undefined;
    this.data = Cells ? new Cells(0) : [];
    this.lanes = (Cells && LANES[kindOf(spec) as keyof typeof LANES]) ?? 1;
    this.isReal = Cells === Float32Array || Cells === Float64Array;
  }

  read(reader: Reader, row: number, isChange: boolean): void {
    const { data, field, source } = this;
    source?.read(reader, row, isChange);
    if (Array.isArray(data)) data[row] = field.indexed(source?.value(row));
    else if (!this.put(row, field.indexed(source?.value(row, vector))))
      this.put(row, field.indexed(undefined));
  }

  value(row: number, out?: number[]): Value | undefined {
    return this.source?.value(row, out);
  }

  resize(capacity: number): void {
    this.source?.resize(capacity);
    if (!Array.isArray(this.data)) this.data = resized(this.data, capacity * this.lanes);
  }

  replaceWithLast(row: number, last: number): void {
    const { data, lanes } = this;
    this.source?.replaceWithLast(row, last);
    data.copyWithin(row * lanes, last * lanes, (last + 1) * lanes);
    if (Array.isArray(data)) data.pop();
  }

  clear(): void {
    this.source?.clear();
    this.data = this.data.slice(0, 0);
  }

  /** Says whether the cells could hold the value. */
  private put(row: number, value: Value): boolean {
    const { lanes, isReal } = this;
    const cells = this.data as Record<number, Value>;
    for (let lane = 0, at = row * lanes; lane < lanes; lane++, at++) {
      const cell =
        lanes > 1 ? (value as number[])[lane] : typeof value === "boolean" ? +value : value;
      cells[at] = cell;
      if (isReal ? !Number.isFinite(cells[at]) : cells[at] !== cell) return false;
    }
    return true;
  }
}
