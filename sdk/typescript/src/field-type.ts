import { KenningError, malformed } from "./errors.js";
import type { Reader } from "./reader.js";

/** The types that a vector's or a quaternion's elements may have. */
export type RealType =
  | { readonly kind: "float"; readonly bits: 16 | 32 | 64 }
  | {
      readonly kind: "quantized";
      readonly min: number;
      readonly max: number;
      readonly bits: number;
      /** The step inside the range that means zero, or 0 if none does. With it, the last step is exactly `max`. */
      readonly zero?: number;
    };

/** A field's declared type. */
export type FieldType =
  | RealType
  | { readonly kind: "bool" | "reference" | "box" | "ball" }
  | {
      readonly kind: "integer";
      readonly bits: number;
      readonly signed: boolean;
      readonly variable: boolean;
    }
  | { readonly kind: "angle"; readonly bits: number }
  | { readonly kind: "vec2" | "vec3"; readonly element: RealType }
  | {
      readonly kind: "quat";
      readonly element: RealType;
      /** Set if it travels as three numbers, as a smooth one does. It still reads as four, of length 1. */
      readonly packed?: true;
    }
  | { readonly kind: "enum"; readonly names: readonly string[] }
  | { readonly kind: "string" | "bytes"; readonly cap: number }
  | Container
  /** A type from a later version, whose values are exposed as bytes. */
  | { readonly kind: "extension"; readonly code: number; readonly cap: number };

/** A type that holds values of other types. */
export type Container =
  | { readonly kind: "list"; readonly cap: number; readonly element: FieldType }
  | { readonly kind: "array"; readonly length: number; readonly element: FieldType }
  | { readonly kind: "optional"; readonly element: FieldType }
  | {
      readonly kind: "map";
      readonly cap: number;
      readonly key: FieldType;
      readonly element: FieldType;
    }
  | { readonly kind: "struct"; readonly members: readonly Member[] };

/** A member of a struct. */
export interface Member {
  readonly name: string;
  readonly type: FieldType;
}

export const LANES = { vec2: 2, vec3: 3, quat: 4 } as const;

/** How many numbers a value has in a column. */
export function lanesOf({ kind }: FieldType): number {
  return kind === "vec2" || kind === "vec3" || kind === "quat" ? LANES[kind] : 1;
}

/** Whether it is a float, an angle, a vector or a quaternion. */
export function isContinuous(type: FieldType): boolean {
  return lanesOf(type) > 1 || ["float", "quantized", "angle"].includes(type.kind);
}

export function isContainer(type: FieldType): type is Container {
  return ["list", "array", "optional", "map", "struct"].includes(type.kind);
}

/** The type of an optional's value, or else the type itself. */
export function required(type: FieldType): FieldType {
  return type.kind === "optional" ? type.element : type;
}

/** Whether it is a packed quaternion, or has one anywhere inside. */
export function holdsPacked(type: FieldType): boolean {
  if (type.kind === "struct") return type.members.some((member) => holdsPacked(member.type));
  return isContainer(type) ? holdsPacked(type.element) : isPacked(type);
}

export function isPacked(type: FieldType): boolean {
  return type.kind === "quat" && type.packed === true;
}

const MAX_CAP = 1 << 20;
const MAX_DEPTH = 8;
const MAX_MEMBERS = 64;
const MAX_SIZE = 65_536;
const OPTIONAL = 29;
const FIRST_IGNORABLE = 128;

/** `depth` is how many containers are around it. With `allowed`, which is asked before the parameters are read, it bounds the nesting. */
export function readType(
  reader: Reader,
  depth = 0,
  allowed?: (code: number) => boolean,
): FieldType {
  const code = reader.var32();
  if (allowed && !allowed(code)) throw malformed(`type ${code} cannot be an element here`);
  const outer = reader.enter();
  const isNesting = code === 23 || (code >= 28 && code <= 31);
  if (isNesting && depth === MAX_DEPTH) throw malformed(`types nest over ${MAX_DEPTH} deep`);
  const type = isNesting ? readContainer(reader, code, depth + 1) : readParameters(reader, code);
  if (sizeOf(type) > MAX_SIZE) throw malformed(`a type of over ${MAX_SIZE} values`);
  reader.leave(outer);
  return type;
}

function readContainer(reader: Reader, code: number, depth: number): Container {
  switch (code) {
    case 23:
      return { kind: "list", cap: readCap(reader), element: readType(reader, depth) };
    case 28: {
      const length = reader.within(1, MAX_MEMBERS, "a struct's size");
      const member = () => ({ name: reader.string(), type: readType(reader, depth) });
      return { kind: "struct", members: Array.from({ length }, member) };
    }
    case OPTIONAL:
      return { kind: "optional", element: readType(reader, depth, (code) => code !== OPTIONAL) };
    case 30: {
      const length = reader.within(1, MAX_SIZE, "an array's length");
      return { kind: "array", length, element: readType(reader, depth) };
    }
    default: {
      const cap = readCap(reader);
      const key = readType(reader, depth, isKeyCode);
      return { kind: "map", cap, key, element: readType(reader, depth) };
    }
  }
}

function isKeyCode(code: number): boolean {
  return (code >= 2 && code <= 11) || code === 20 || code === 21;
}

function sizeOf(type: FieldType): number {
  if (type.kind === "array") return type.length * sizeOf(type.element);
  if (type.kind !== "struct") return 1;
  return type.members.reduce((sum, member) => sum + sizeOf(member.type), 0);
}

function readParameters(reader: Reader, code: number): FieldType {
  if (code >= 2 && code <= 9) {
    return { kind: "integer", bits: 8 << ((code - 2) % 4), signed: code >= 6, variable: false };
  }
  switch (code) {
    case 1:
      return { kind: "bool" };
    case 10:
    case 11: {
      const bits = reader.u8();
      if (![8, 16, 32, 64].includes(bits)) throw malformed(`an integer type of ${bits} bits`);
      return { kind: "integer", bits, signed: code === 11, variable: true };
    }
    case 12:
      return { kind: "float", bits: 16 };
    case 13:
      return { kind: "float", bits: 32 };
    case 14:
      return { kind: "float", bits: 64 };
    case 15: {
      const [min, max] = reader.f64s(2);
      if (!isRange(min, max)) throw malformed(`a quantized range of ${min} to ${max}`);
      const type = { kind: "quantized", min, max, bits: readBits(reader) } as const;
      if (!reader.more) return type;
      const last = min < 0 && max > 0 ? 2 ** type.bits - 2 : 0;
      return { ...type, zero: reader.within(0, last, "a quantized zero") };
    }
    case 16:
      return { kind: "angle", bits: readBits(reader) };
    case 17:
      return { kind: "vec2", element: readRealType(reader) };
    case 18:
      return { kind: "vec3", element: readRealType(reader) };
    case 19:
      return { kind: "quat", element: readRealType(reader) };
    case 20: {
      const length = reader.within(1, 65_536, "an enum's size");
      return { kind: "enum", names: Array.from({ length }, () => reader.string()) };
    }
    case 21:
      return { kind: "string", cap: readCap(reader) };
    case 22:
      return { kind: "bytes", cap: readCap(reader) };
    case 24:
      return { kind: "reference" };
    case 25:
      return { kind: "box" };
    case 26:
      return { kind: "ball" };
    case 27:
      return { kind: "quat", element: readRealType(reader), packed: true };
  }
  if (code >= FIRST_IGNORABLE) return { kind: "extension", code, cap: MAX_CAP };
  throw new KenningError(
    "unsupported",
    `the catalog uses field type ${code}, which this SDK does not know: upgrade it`,
  );
}

/** Whether `max` is above `min` by a finite amount. */
export function isRange(min: number, max: number): boolean {
  return max > min && Number.isFinite(max - min);
}

function readRealType(reader: Reader): RealType {
  return readType(reader, 0, (code) => code >= 12 && code <= 15) as RealType;
}

function readCap(reader: Reader): number {
  return reader.within(0, MAX_CAP, "a cap");
}

function readBits(reader: Reader): number {
  const bits = reader.u8();
  if (bits < 1 || bits > 32) throw malformed(`a type of ${bits} bits`);
  return bits;
}
