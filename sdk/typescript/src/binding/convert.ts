// From values in the server's types to the client's. The two types of each function must bridge.
import { findableByName } from "../catalog.js";
import { type Members, shapeOf } from "../decode-value.js";
import { type FieldType, type Member, required } from "../field-type.js";
import type { FieldSpecs, TypeSpec } from "../schema.js";
import type { Item, Key, Value } from "../values.js";
import {
  blankOf,
  declared,
  elementSpec,
  isOptional,
  isWide,
  named,
  requiredSpec,
} from "./specs.js";

/** It gives `undefined` for a value that the client's type cannot hold. */
export type Convert = (value: Value) => Value | undefined;

const same: Convert = (value) => value;

/** There is none if every value is right as it is. Enums become names, or else the client's indices. */
export function converter(
  type: FieldType,
  ours: TypeSpec,
  withNames: boolean,
): Convert | undefined {
  const spec = requiredSpec(ours);
  if (type.kind === "optional") {
    const convert = converter(type.element, spec, withNames);
    if (isOptional(ours)) return convert && ((value) => (value === null ? null : convert(value)));
    return (value) => (value === null ? undefined : (convert ?? same)(value));
  }
  if (typeof spec === "string") {
    if (type.kind !== "integer" || (type.bits === 64) === isWide(spec)) return undefined;
    return isWide(spec) ? (value) => BigInt(value as number) : toNumber;
  }
  if (type.kind === "enum" && "enum" in spec)
    return enumConverter(type.names, spec.enum, withNames);
  if (type.kind === "struct" && "struct" in spec)
    return remembering(structConverter(type.members, spec.struct, withNames));
  if (!("element" in type)) return undefined;
  const element = converter(type.element, elementSpec(spec), withNames);
  if (type.kind === "map" && "map" in spec)
    return remembering(mapConverter(converter(type.key, spec.key, withNames), element));
  const length = "array" in spec && type.kind === "list" ? spec.length : undefined;
  return remembering(sequenceConverter(element, length));
}

/** For a container's items, with enums as names. It leaves out those that the client cannot name. */
export function itemsConverter(theirs: FieldType, ours: TypeSpec): (items: Item[]) => Item[] {
  const [type, spec] = [required(theirs), requiredSpec(ours)];
  if (typeof spec === "object" && "struct" in spec)
    return (items) => items.filter((item) => declared(spec.struct, item as string));
  const isMap = typeof spec === "object" && "map" in spec && type.kind === "map";
  const convert = isMap && converter(type.key, spec.key, true);
  return (items) => (convert ? items.flatMap((item) => (convert(item) as Key) ?? []) : items);
}

function toNumber(value: Value): number | undefined {
  const number = Number(value);
  return Number.isSafeInteger(number) ? number : undefined;
}

/** A name that the client lacks has the index after its last. */
function enumConverter(
  theirs: readonly string[],
  ours: readonly string[],
  withNames: boolean,
): Convert | undefined {
  if (!withNames && theirs.every((name, index) => name === ours[index])) return undefined;
  const indices = new Map(ours.map((name, index) => [name, index]));
  const values = theirs.map((name) => {
    if (!withNames) return indices.get(name) ?? ours.length;
    return indices.has(name) ? name : { unknown: name };
  });
  return (value) => values[value as number];
}

function sequenceConverter(
  element: Convert | undefined,
  length: number | undefined,
): Convert | undefined {
  if (!element && length === undefined) return undefined;
  return (value) => {
    const items = value as Value[];
    if (length !== undefined && items.length !== length) return undefined;
    const converted = element ? items.map(element) : items;
    return converted.includes(undefined) ? undefined : (converted as Value[]);
  };
}

function mapConverter(key?: Convert, element?: Convert): Convert | undefined {
  if (!key && !element) return undefined;
  return (value) => {
    const entries = new Map<Key, Value>();
    for (const entry of value as Map<Key, Value>) {
      const [name, item] = [(key ?? same)(entry[0]), (element ?? same)(entry[1])];
      if (name === undefined || item === undefined) return undefined;
      entries.set(name as Key, item);
    }
    return entries;
  };
}

function structConverter(
  theirs: readonly Member[],
  ours: FieldSpecs,
  withNames: boolean,
): Convert | undefined {
  const members = Object.entries(ours).map(([name, spec]) => {
    const type = named(theirs, name)?.type;
    const blank = type ? undefined : blankOf(spec, withNames);
    return { name, convert: type ? converter(type, spec, withNames) : () => blank };
  });
  if (members.length === findableByName(theirs).length && !members.some(({ convert }) => convert))
    return undefined;
  const { empty } = shapeOf(members);
  return (value) => {
    const struct = { ...empty };
    for (const { name, convert = same } of members) {
      const member = convert((value as Members)[name]);
      if (member === undefined) return undefined;
      struct[name] = member;
    }
    return struct;
  };
}

/** A change shares the containers that it leaves alone, so each is converted once, and stays the same object. */
function remembering(convert: Convert | undefined): Convert | undefined {
  if (!convert) return undefined;
  const known = new WeakMap<object, Value | undefined>();
  return (value) => {
    const container = value as object;
    if (!known.has(container)) known.set(container, convert(value));
    return known.get(container);
  };
}
