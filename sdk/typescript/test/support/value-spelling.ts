// How vectors/README.md writes values and types.
import type { Ball, Box, FieldType, Item, Key, Rotation, Struct, Value } from "../../src/index.js";

export const hex = (bytes: Uint8Array | number[] | string) =>
  `x${Buffer.from(bytes).toString("hex")}`;
export const unhex = (word: string) => Buffer.from(word.slice(1), "hex");
export const line = (...words: (string | number | bigint | boolean | undefined)[]) =>
  words.map((word) => (typeof word === "boolean" ? Number(word) : (word ?? "-"))).join(" ");

export const near = (values: readonly number[]) => values.map((value) => `~${value}`);

export function real(value: number) {
  const bytes = Buffer.alloc(8);
  bytes.writeDoubleBE(value);
  return bytes.toString("hex");
}

export const reals = (values: readonly number[]) => values.map(real).join();
export const parseReals = (word: string) =>
  word.split(",").map((bits) => Buffer.from(bits, "hex").readDoubleBE());

export function spellValue(type: FieldType, value: Value): string {
  switch (type.kind) {
    case "bool":
      return String(Number(value));
    case "enum":
      return String(typeof value === "string" ? type.names.indexOf(value) : (value as number));
    case "integer":
    case "reference":
      return (value as number | bigint).toString();
    case "string":
    case "bytes":
    case "extension":
      return hex(value as string | Uint8Array);
    case "optional":
      return value === null ? "-" : spellValue(type.element, value);
    case "struct":
      return `{${type.members.map(({ name, type }) => spellValue(type, (value as Struct)[name])).join(";")}}`;
    case "map": {
      const entries = value as ReadonlyMap<Key, Value>;
      const spelled = sortedKeys(type.key, [...entries.keys()]).map(
        (key) => `${spellValue(type.key, key)}=${spellValue(type.element, entries.get(key)!)}`,
      );
      return `(${spelled.join(";")})`;
    }
    case "array":
    case "list":
      return `[${(value as Value[]).map((item) => spellValue(type.element, item)).join(";")}]`;
    case "box":
      return reals([...(value as Box).min, ...(value as Box).max]);
    case "ball":
      return reals([...(value as Ball).center, (value as Ball).radius]);
    default:
      return reals([value].flat() as number[]);
  }
}

function sortedKeys(type: FieldType, keys: Key[]): Key[] {
  // Hex digits sort as the bytes that they spell.
  const rank = (key: Key) => (type.kind === "string" ? String : BigInt)(spellValue(type, key));
  return keys.sort((a, b) => (rank(a) < rank(b) ? -1 : 1));
}

export function spellItems(type: FieldType, items: Item[]): string[] {
  if (type.kind === "optional") return spellItems(type.element, items);
  if (type.kind === "map")
    return sortedKeys(type.key, items).map((key) => spellValue(type.key, key));
  if (type.kind !== "struct") return (items as number[]).map(String);
  const names = type.members.map(({ name }) => name);
  return (items as string[]).sort((a, b) => names.indexOf(a) - names.indexOf(b));
}

export function spellRotation(rotation: Rotation): string[] {
  const leading = [...rotation].reverse().find((part) => Math.abs(part) > 0.001)!;
  return near(rotation.map((part) => part * Math.sign(leading)));
}

/** The words between a container's brackets. */
function parts(word: string): string[] {
  const found = [""];
  let depth = 0;
  for (const char of word.slice(1, -1)) {
    depth += Number("[{(".includes(char)) - Number("]})".includes(char));
    if (char === ";" && depth === 0) found.push("");
    else found[found.length - 1] += char;
  }
  return word.length > 2 ? found : [];
}

export function parseValue(type: FieldType, word: string): Value {
  switch (type.kind) {
    case "bool":
      return word === "1";
    case "integer":
      return type.bits === 64 ? BigInt(word) : Number(word);
    case "enum":
    case "reference":
      return Number(word);
    case "string":
      return unhex(word).toString();
    case "bytes":
    case "extension":
      return unhex(word);
    case "array":
    case "list":
      return parts(word).map((item) => parseValue(type.element, item));
    case "optional":
      return word === "-" ? null : parseValue(type.element, word);
    case "struct":
      return Object.fromEntries(
        parts(word).map((part, i) => [
          type.members[i].name,
          parseValue(type.members[i].type, part),
        ]),
      );
    case "map":
      return new Map(
        parts(word).map((entry) => {
          const [key, value] = entry.split(/=(.*)/);
          return [parseValue(type.key, key) as Key, parseValue(type.element, value)];
        }),
      );
    case "box": {
      const numbers = parseReals(word);
      return { min: numbers.splice(0, numbers.length / 2), max: numbers };
    }
    case "ball": {
      const numbers = parseReals(word);
      return { center: numbers.slice(0, -1), radius: numbers.at(-1)! };
    }
    default:
      return "element" in type ? parseReals(word) : parseReals(word)[0];
  }
}

const CODES = { bool: 1, reference: 24, box: 25, ball: 26, vec2: 17, vec3: 18, optional: 29 };

export function spellType(type: FieldType): string {
  switch (type.kind) {
    case "integer":
      if (type.variable) return `${type.signed ? 11 : 10}(${type.bits})`;
      return String((type.signed ? 6 : 2) + Math.log2(type.bits / 8));
    case "float":
      return String(12 + Math.log2(type.bits / 16));
    case "quantized":
      return `15(${reals([type.min, type.max])},${type.bits})`;
    case "angle":
      return `16(${type.bits})`;
    case "enum":
      return `20(${type.names.map(hex).join()})`;
    case "string":
      return `21(${type.cap})`;
    case "bytes":
    case "extension":
      return `22(${type.cap})`;
    case "list":
      return `23(${type.cap},${spellType(type.element)})`;
    case "struct":
      return `28(${type.members.map(({ name, type }) => `${hex(name)},${spellType(type)}`).join()})`;
    case "array":
      return `30(${type.length},${spellType(type.element)})`;
    case "map":
      return `31(${type.cap},${spellType(type.key)},${spellType(type.element)})`;
    case "quat":
      return `${type.packed ? 27 : 19}(${spellType(type.element)})`;
    default:
      return CODES[type.kind] + ("element" in type ? `(${spellType(type.element)})` : "");
  }
}
