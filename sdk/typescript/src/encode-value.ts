import type { CommandInfo } from "./catalog.js";
import { misuse } from "./errors.js";
import { type FieldType, LANES } from "./field-type.js";
import { nearestStep } from "./quantized.js";
import type { Ball, Box } from "./values.js";
import { toUtf8, type Writer } from "./writer.js";

/** The least magnitude that rounds to infinity as an f16. */
const F16_OVERFLOW = 65_520;
/** UTF-8 cannot carry one, and the encoder would replace it without a word. */
const LONE_SURROGATE = /\p{Surrogate}/u;

/** Writes the value that the application gave for each field of a command. */
export function encodeFields(
  writer: Writer,
  { name, fields }: CommandInfo,
  values: object,
): Writer {
  for (const field of fields)
    encodeValue(writer, field.type, Reflect.get(values, field.name), `${name}.${field.name}`);
  return writer;
}

/** Writes a value from the application, or throws an error that names it by `path`. */
export function encodeValue(writer: Writer, type: FieldType, value: unknown, path: string): Writer {
  const wrong = (expected: string) => misuse(`${path} must be ${expected}`);
  switch (type.kind) {
    case "bool":
      if (typeof value !== "boolean") throw wrong("a boolean");
      return writer.u8(Number(value));
    case "integer": {
      const integer = checkedInteger(value, type.bits, type.signed, path);
      if (!type.variable) return writer.fixed(integer, type.bits / 8);
      return writer.var64(type.signed ? (integer << 1n) ^ (integer >> 63n) : integer);
    }
    case "float":
      if (!isFiniteNumber(value)) throw wrong("a finite number");
      if (type.bits === 64) return writer.f64(value);
      if (type.bits === 32 && Number.isFinite(Math.fround(value))) return writer.f32(value);
      if (type.bits === 16 && Math.abs(value) < F16_OVERFLOW) return writer.fixed(toF16(value), 2);
      throw wrong(`within the range of an f${type.bits}`);
    case "quantized": {
      const step = isFiniteNumber(value) ? nearestStep(type, value) : undefined;
      if (step === undefined) throw wrong(`a number from ${type.min} to ${type.max}`);
      return writer.fixed(step, Math.ceil(type.bits / 8));
    }
    case "angle": {
      if (!isFiniteNumber(value)) throw wrong("a finite number");
      const turns = value / (2 * Math.PI);
      const steps = 2 ** type.bits;
      return writer.fixed(
        Math.round((turns - Math.floor(turns)) * steps) % steps,
        Math.ceil(type.bits / 8),
      );
    }
    case "vec2":
    case "vec3":
    case "quat":
      if (!Array.isArray(value) || value.length !== LANES[type.kind])
        throw wrong(`an array of ${LANES[type.kind]} numbers`);
      return encodeElements(writer, type.element, value, path);
    case "list":
      if (!Array.isArray(value)) throw wrong("an array");
      if (value.length > type.cap)
        throw wrong(`an array of at most ${type.cap} values, and has ${value.length}`);
      return encodeElements(writer.varint(value.length), type.element, value, path);
    case "enum":
      if (typeof value !== "number" || type.names[value] === undefined)
        throw wrong(`an index from 0 to ${type.names.length - 1}`);
      return writer.varint(value);
    case "string": {
      if (typeof value !== "string") throw wrong("a string");
      if (LONE_SURROGATE.test(value)) throw wrong("well-formed Unicode");
      const bytes = toUtf8(value);
      if (bytes.length > type.cap)
        throw wrong(`a string of at most ${type.cap} bytes of UTF-8, and has ${bytes.length}`);
      return writer.bytes(bytes);
    }
    case "bytes":
    case "extension":
      if (!(value instanceof Uint8Array)) throw wrong("a Uint8Array");
      if (value.length > type.cap)
        throw wrong(`a Uint8Array of at most ${type.cap} bytes, and has ${value.length}`);
      return writer.bytes(value);
    case "reference":
      return writer.var64(checkedInteger(value, 53, false, path));
    case "box": {
      const { min, max } = (value ?? {}) as Partial<Box>;
      if (
        !isPoint(min) ||
        !isPoint(max) ||
        min.length !== max.length ||
        max.some((bound, axis) => bound < min[axis])
      ) {
        throw wrong("a box of 2 or 3 axes whose max is no less than its min");
      }
      return encodeF64s(writer.u8(min.length), [...min, ...max]);
    }
    case "ball": {
      const { center, radius } = (value ?? {}) as Partial<Ball>;
      if (!isPoint(center) || !isFiniteNumber(radius) || radius < 0)
        throw wrong("a ball of 2 or 3 axes whose radius is not negative");
      return encodeF64s(writer.u8(center.length), [...center, radius]);
    }
  }
}

/** The value as a `bigint`, if it is an exact integer that fits. */
export function checkedInteger(
  value: unknown,
  bits: number,
  signed: boolean,
  path: string,
): bigint {
  if (typeof value === "bigint" || (typeof value === "number" && Number.isSafeInteger(value))) {
    const integer = BigInt(value);
    if (integer === (signed ? BigInt.asIntN(bits, integer) : BigInt.asUintN(bits, integer)))
      return integer;
  }
  throw misuse(`${path} must be ${signed ? "a signed" : "an unsigned"} integer of ${bits} bits`);
}

export function isPoint(value: unknown): value is readonly number[] {
  return (
    Array.isArray(value) &&
    (value.length === 2 || value.length === 3) &&
    Array.from(value).every(isFiniteNumber)
  );
}

export function encodeF64s(writer: Writer, values: readonly number[]): Writer {
  for (const value of values) writer.f64(value);
  return writer;
}

function encodeElements(writer: Writer, type: FieldType, values: unknown[], path: string): Writer {
  for (let i = 0; i < values.length; i++) encodeValue(writer, type, values[i], `${path}[${i}]`);
  return writer;
}

function isFiniteNumber(value: unknown): value is number {
  return Number.isFinite(value);
}

/** The bits of the nearest f16, with ties to even. */
function toF16(value: number): number {
  const magnitude = Math.abs(value);
  let exponent = -14;
  while (magnitude >= 2 ** (exponent + 1)) exponent++;
  const exact = magnitude / 2 ** (exponent - 10);
  let significand = Math.round(exact);
  if (significand - exact === 0.5 && significand % 2 === 1) significand--;
  // The significand's leading bit, and any carry out of it, add themselves to the exponent field.
  return (value < 0 || Object.is(value, -0) ? 0x8000 : 0) + (exponent + 14) * 1024 + significand;
}
