import { malformed } from "./errors.js";
import { type FieldType, isPacked, LANES, type Member } from "./field-type.js";
import type { Reader } from "./reader.js";
import type { Key, Value } from "./values.js";

/** Where `NumberDecoder.read` leaves its result. Returning a double would allocate a box for it. */
export const decoded = new Float64Array(1);

const enum Encoding {
  Bool,
  Unsigned,
  Signed,
  VarUnsigned,
  VarSigned,
  F16,
  F32,
  F64,
  Scaled,
  Enum,
  Serial,
}

/** What a unit of an f16's significand is worth, by exponent field. */
const F16_UNITS = Float64Array.from(
  { length: 31 },
  (_, exponent) => 2 ** (Math.max(exponent, 1) - 25),
);

/** Decodes any type whose value is one `number`. One class for all keeps the hot call monomorphic. */
export class NumberDecoder {
  private constructor(
    private readonly encoding: Encoding,
    /** The width in bits, or an enum's size. */
    private readonly size = 0,
    private readonly min = 0,
    private readonly span = 0,
    private readonly divisor = 1,
    /** What the step that equals the divisor means. */
    private readonly max = 0,
    /** The step that means zero, if one inside the range does. */
    private readonly zero = 0,
  ) {}

  static of(type: FieldType): NumberDecoder | undefined {
    switch (type.kind) {
      case "bool":
        return new NumberDecoder(Encoding.Bool);
      case "integer":
        if (type.bits === 64) return undefined;
        if (type.variable)
          return new NumberDecoder(
            type.signed ? Encoding.VarSigned : Encoding.VarUnsigned,
            type.bits,
          );
        return new NumberDecoder(type.signed ? Encoding.Signed : Encoding.Unsigned, type.bits);
      case "float":
        return new NumberDecoder(
          { 16: Encoding.F16, 32: Encoding.F32, 64: Encoding.F64 }[type.bits],
        );
      case "quantized":
        return new NumberDecoder(
          Encoding.Scaled,
          type.bits,
          type.min,
          type.max - type.min,
          2 ** type.bits - 1,
          type.zero === undefined ? type.min + (type.max - type.min) : type.max,
          type.zero,
        );
      case "angle":
        return new NumberDecoder(Encoding.Scaled, type.bits, 0, 2 * Math.PI, 2 ** type.bits);
      case "enum":
        return new NumberDecoder(Encoding.Enum, type.names.length);
      case "reference":
        return new NumberDecoder(Encoding.Serial);
      default:
        return undefined;
    }
  }

  get isByte(): boolean {
    return this.encoding === Encoding.Unsigned && this.size === 8;
  }

  get isScaled(): boolean {
    return this.encoding === Encoding.Scaled;
  }

  readScaled(reader: Reader): number {
    const step = reader.packed(this.size) >>> 0;
    const { zero, divisor } = this;
    if (zero === 0) return step === divisor ? this.max : this.min + this.span * (step / divisor);
    return step < zero
      ? this.min * ((zero - step) / zero)
      : this.max * ((step - zero) / (divisor - zero));
  }

  /** Reads one value into `decoded[0]`. */
  read(reader: Reader): void {
    const size = this.size;
    switch (this.encoding) {
      case Encoding.Bool:
        decoded[0] = reader.u8();
        if (decoded[0] > 1) throw malformed("a bool is neither 0 nor 1");
        return;
      case Encoding.Unsigned:
        decoded[0] = reader.word(size >> 3) >>> 0;
        return;
      case Encoding.Signed:
        decoded[0] = (reader.word(size >> 3) << (32 - size)) >> (32 - size);
        return;
      case Encoding.VarUnsigned:
      case Encoding.VarSigned: {
        // A zigzag value fits its bits exactly when its encoding does.
        const word = reader.varWord();
        if (size < 32 && word >>> size !== 0) throw malformed(`a value does not fit ${size} bits`);
        if (this.encoding === Encoding.VarUnsigned) decoded[0] = word >>> 0;
        else decoded[0] = (word >>> 1) ^ -(word & 1);
        return;
      }
      case Encoding.F16: {
        const half = reader.word(2);
        const exponent = (half >> 10) & 31;
        if (exponent === 31) throw malformed("a NaN or an infinity");
        const magnitude = ((half & 1023) + (exponent === 0 ? 0 : 1024)) * F16_UNITS[exponent];
        decoded[0] = half >> 15 ? -magnitude : magnitude;
        return;
      }
      case Encoding.F32:
        decoded[0] = reader.view.getFloat32(reader.take(4), true);
        if (!Number.isFinite(decoded[0])) throw malformed("a NaN or an infinity");
        return;
      case Encoding.F64:
        decoded[0] = reader.view.getFloat64(reader.take(8), true);
        if (!Number.isFinite(decoded[0])) throw malformed("a NaN or an infinity");
        return;
      case Encoding.Scaled:
        decoded[0] = this.readScaled(reader);
        return;
      case Encoding.Enum:
        decoded[0] = reader.within(0, size - 1, "an enum's index");
        return;
      case Encoding.Serial:
        reader.var53Words();
        decoded[0] = reader.high * 2 ** 32 + (reader.low >>> 0);
        return;
    }
  }
}

/** Where `readRotation` leaves its result. */
export const rotation = new Float64Array(4);

/** Reads the three numbers of a packed quaternion, and makes four of them. */
export function readRotation(reader: Reader, element: NumberDecoder): void {
  let squared = 0;
  for (let lane = 0; lane < 3; lane++) {
    element.read(reader);
    squared += decoded[0] * decoded[0];
    rotation[lane] = 2 * decoded[0];
  }
  if (!Number.isFinite(squared)) throw malformed("a rotation is not finite");
  rotation[3] = 1 - squared;
  for (let lane = 0; lane < 4; lane++) rotation[lane] /= 1 + squared;
}

/** Reads a 64-bit integer into the reader's `low` and `high`, in two's complement. */
export function readWideInteger(reader: Reader, signed: boolean, variable: boolean): void {
  if (!variable) {
    reader.low = reader.word(4);
    reader.high = reader.word(4);
    return;
  }
  reader.varWords();
  if (signed) {
    const sign = -(reader.low & 1);
    reader.low = ((reader.low >>> 1) | (reader.high << 31)) ^ sign;
    reader.high = (reader.high >>> 1) ^ sign;
  }
}

export type ValueDecoder = (reader: Reader) => Value;

/** A function that reads one value of the type as an ordinary JavaScript value. */
export function valueDecoder(type: FieldType): ValueDecoder {
  const decode = uncountedDecoder(type);
  return (reader) => {
    reader.countObject();
    return decode(reader);
  };
}

function uncountedDecoder(type: FieldType): ValueDecoder {
  const number = NumberDecoder.of(type);
  if (number) {
    return (reader) => {
      number.read(reader);
      return type.kind === "bool" ? decoded[0] === 1 : decoded[0];
    };
  }
  switch (type.kind) {
    case "integer":
      return (reader) => {
        readWideInteger(reader, type.signed, type.variable);
        return type.signed ? BigInt.asIntN(64, reader.wordsAsBigInt()) : reader.wordsAsBigInt();
      };
    case "vec2":
    case "vec3":
    case "quat": {
      if (isPacked(type)) return rotationDecoder(NumberDecoder.of(type.element)!);
      const element = uncountedDecoder(type.element);
      return (reader) => repeat(reader, element, LANES[type.kind]);
    }
    case "list": {
      const element = valueDecoder(type.element);
      return (reader) => repeat(reader, element, reader.within(0, type.cap, "a list's length"));
    }
    case "array": {
      const element = valueDecoder(type.element);
      return (reader) => repeat(reader, element, type.length);
    }
    case "optional": {
      const element = uncountedDecoder(type.element);
      return (reader) => (readPresence(reader) ? element(reader) : null);
    }
    case "map": {
      const [key, element] = [valueDecoder(type.key), valueDecoder(type.element)];
      return (reader) =>
        readEntries(reader, key, element, reader.within(0, type.cap, "a map's size"));
    }
    case "struct":
      return structDecoder(type.members);
    case "string":
      return (reader) => reader.string(type.cap);
    case "bytes":
    case "extension":
      return (reader) => reader.bytes(type.cap);
    case "box":
      return readBox;
    default:
      return readBall;
  }
}

function rotationDecoder(element: NumberDecoder): ValueDecoder {
  return (reader) => {
    readRotation(reader, element);
    return [...rotation];
  };
}

/** Grows as it reads, so that a count with nothing behind it allocates nothing. */
export function repeat(reader: Reader, element: ValueDecoder, count: number): Value[] {
  const values = [];
  while (values.length < count) values.push(element(reader));
  return values;
}

export function readEntries(
  reader: Reader,
  key: ValueDecoder,
  element: ValueDecoder,
  count: number,
): Map<Key, Value> {
  const entries = new Map<Key, Value>();
  for (let left = count; left > 0; left--) entries.set(key(reader) as Key, element(reader));
  return entries;
}

/** Reads whether a value follows. */
export function readPresence(reader: Reader): boolean {
  const presence = reader.u8();
  if (presence > 1) throw malformed("a value is neither there nor missing");
  return presence === 1;
}

export type Members = Record<string | symbol, Value>;

/**
 * Each member's property, and an object to copy that has them all. Assigning to `__proto__` makes a
 * member only on an object that has it already. A name that comes twice means the first member.
 */
export function shapeOf(members: readonly { readonly name: string }[]) {
  const names = members.map(({ name }) => name);
  const properties = names.map((name, i) => (names.indexOf(name) === i ? name : Symbol()));
  const empty = Object.fromEntries(properties.map((property) => [property, null])) as Members;
  return { properties, empty };
}

function structDecoder(members: readonly Member[]): ValueDecoder {
  const { properties, empty } = shapeOf(members);
  const decoders = members.map(({ type }) => valueDecoder(type));
  return (reader) => {
    const struct = { ...empty };
    for (let i = 0; i < decoders.length; i++) struct[properties[i]] = decoders[i](reader);
    return struct;
  };
}

function readBox(reader: Reader): Value {
  const axes = reader.axes();
  const min = reader.f64s(axes);
  const max = reader.f64s(axes);
  if (max.some((bound, axis) => bound < min[axis])) throw malformed("a box's max is below its min");
  return { min, max };
}

function readBall(reader: Reader): Value {
  const center = reader.f64s(reader.axes());
  const radius = reader.f64();
  if (radius < 0) throw malformed("a ball's radius is negative");
  return { center, radius };
}

/** Steps over the mask of `count` changed fields and returns where it starts, for `isMarked`. */
export function readMask(reader: Reader, count: number): number {
  const mask = reader.take((count + 7) >> 3);
  if ((count & 7) !== 0 && reader.data[reader.at - 1] >> (count & 7) !== 0) {
    throw malformed("a mask marks a field that does not exist");
  }
  return mask;
}

export function isMarked(reader: Reader, mask: number, field: number): boolean {
  return (reader.data[mask + (field >> 3)] & (1 << (field & 7))) !== 0;
}
