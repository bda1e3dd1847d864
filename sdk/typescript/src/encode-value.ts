import { declared, elementSpec, requiredSpec } from "./binding/specs.js";
import type { FieldInfo } from "./catalog.js";
import { excerpt, KenningError, misuse } from "./errors.js";
import { type FieldType, LANES } from "./field-type.js";
import { nearestStep } from "./quantized.js";
import type { FieldSpecs, KeySpec, TypeSpec } from "./schema.js";
import type { Ball, Box } from "./values.js";
import { toUtf8, type Writer } from "./writer.js";

/** The least magnitude that rounds to infinity as an f16. */
const F16_OVERFLOW = 65_520;
/** UTF-8 cannot carry one, and the encoder would replace it without a word. */
const LONE_SURROGATE = /\p{Surrogate}/u;

/** A command's fields, or a struct's members. */
interface Fields {
  readonly name: string;
  readonly fields: readonly Pick<FieldInfo, "name" | "type" | "default">[];
}

/** Writes each of the server's fields. One that the application left out, or does not know of, gets its default. */
export function encodeFields(
  writer: Writer,
  { name, fields }: Fields,
  values: object,
  specs: FieldSpecs | undefined,
): Writer {
  for (const field of fields) {
    const spec = declared(specs, field.name);
    const value = specs && !spec ? undefined : property(values, field.name);
    const path = `${name}.${field.name}`;
    if (value === undefined) encodeValue(writer, field.type, field.default, path);
    else encodeValue(writer, field.type, value, path, spec);
  }
  return writer;
}

/** Writes a value of the client's type `ours` in the server's, or throws an error that names it by `path`. */
function encodeValue(
  writer: Writer,
  type: FieldType,
  value: unknown,
  path: string,
  ours?: TypeSpec,
): Writer {
  const spec = ours && requiredSpec(ours);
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
    case "array":
      if (!Array.isArray(value) || value.length !== type.length)
        throw wrong(`an array of ${type.length} values`);
      return encodeElements(writer, type.element, value, path, spec && elementSpec(spec));
    case "optional":
      if (value === undefined || value === null) return writer.u8(0);
      return encodeValue(writer.u8(1), type.element, value, path, spec);
    case "map":
      if (!(value instanceof Map)) throw wrong("a Map");
      if (value.size > type.cap)
        throw wrong(`a Map of at most ${type.cap} entries, and has ${value.size}`);
      writer.varint(value.size);
      for (const [key, item] of value as Map<unknown, unknown>) {
        encodeValue(writer, type.key, key, `a key of ${path}`, (spec as { key?: KeySpec })?.key);
        const itemPath = `${path}[${excerpt(String(key))}]`;
        encodeValue(writer, type.element, item, itemPath, spec && elementSpec(spec));
      }
      return writer;
    case "struct": {
      if (
        typeof value !== "object" ||
        value === null ||
        Array.isArray(value) ||
        value instanceof Map
      )
        throw wrong("an object");
      const members = (spec as { struct?: FieldSpecs } | undefined)?.struct;
      return encodeFields(writer, { name: path, fields: type.members }, value, members);
    }
    case "list":
      if (!Array.isArray(value)) throw wrong("an array");
      if (value.length > type.cap)
        throw wrong(`an array of at most ${type.cap} values, and has ${value.length}`);
      writer.varint(value.length);
      return encodeElements(writer, type.element, value, path, spec && elementSpec(spec));
    case "enum":
      return writer.varint(
        enumIndex(type.names, (spec as { enum?: readonly string[] })?.enum, value, path),
      );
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

function encodeElements(
  writer: Writer,
  type: FieldType,
  values: unknown[],
  path: string,
  spec?: TypeSpec,
): Writer {
  for (let i = 0; i < values.length; i++)
    encodeValue(writer, type, values[i], `${path}[${i}]`, spec);
  return writer;
}

/** The server's index for a name, or for an index among the client's own names if it has any. */
function enumIndex(
  theirs: readonly string[],
  ours: readonly string[] = theirs,
  value: unknown,
  path: string,
): number {
  const name = typeof value === "number" ? ours[value] : value;
  if (typeof name !== "string")
    throw misuse(`${path} must be an index from 0 to ${ours.length - 1}, or a name`);
  const index = typeof value === "number" && theirs[value] === name ? value : theirs.indexOf(name);
  if (index >= 0) return index;
  const known = excerpt(theirs.map((name) => JSON.stringify(name)).join(", "), 1024);
  throw new KenningError(
    "schema",
    `the server has no value ${JSON.stringify(excerpt(name))} for ${path}; it has ${known}`,
  );
}

/** A getter counts, and what every object inherits does not. */
function property(values: object, name: string): unknown {
  return name in Object.prototype && !Object.hasOwn(values, name)
    ? undefined
    : Reflect.get(values, name);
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
