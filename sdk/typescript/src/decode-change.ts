import {
  isMarked,
  type Members,
  readEntries,
  readMask,
  readPresence,
  repeat,
  shapeOf,
  valueDecoder,
} from "./decode-value.js";
import { malformed } from "./errors.js";
import type { Container, FieldType, Member } from "./field-type.js";
import type { Reader } from "./reader.js";
import type { Item, Key, Struct, Value } from "./values.js";

/** Stands for every item that a container has at the end of the frame. */
export const WHOLE = Symbol("whole");

/** What the changes of one frame have named, perhaps more than once. */
export type Named = (Item | typeof WHOLE)[];

/** Reads a change, and gives what it makes of the held value, which it leaves alone. */
export type ChangeDecoder = (reader: Reader, held: Value | undefined, named?: Named) => Value;

// A small change can have a large container copied, so the copy counts as an object for this many items.
const ITEMS_AN_OBJECT = 16;
const ENTRIES_AN_OBJECT = 4;

export function changeDecoder(type: FieldType): ChangeDecoder {
  switch (type.kind) {
    case "list":
      return sequenceDecoder(type.element, 0, type.cap);
    case "array":
      return sequenceDecoder(type.element, type.length, type.length);
    case "map":
      return mapDecoder(type);
    case "struct":
      return structDecoder(type.members);
    case "optional": {
      const change = changeDecoder(type.element);
      return (reader, held, named) =>
        readPresence(reader) ? change(reader, held ?? undefined, named) : null;
    }
    default:
      return valueDecoder(type);
  }
}

/** The items that were named and still count, once each. Indices rise. */
export function changedItems(value: Value | undefined, named: Readonly<Named>): Item[] {
  if (value === undefined || value === null) return [];
  const items = new Set(named);
  const isWhole = items.delete(WHOLE);
  if (Array.isArray(value)) {
    if (isWhole) return [...value.keys()];
    return ([...items] as number[]).filter((index) => index < value.length).sort((a, b) => a - b);
  }
  if (!(value instanceof Map))
    return Object.keys(value as Struct).filter((member) => isWhole || items.has(member));
  if (isWhole) for (const key of value.keys()) items.add(key as Key);
  return [...items] as Key[];
}

function sequenceDecoder(element: FieldType, least: number, most: number): ChangeDecoder {
  const [decode, change] = [valueDecoder(element), changeDecoder(element)];
  return (reader, held, named) => {
    reader.countObject();
    const head = reader.var32();
    const length = head >>> 1;
    if (length < least || length > most)
      throw malformed(`a change's length is ${length}, outside ${least} to ${most}`);
    if ((head & 1) === 0) {
      named?.push(WHOLE);
      return repeat(reader, decode, length);
    }
    const items = (held as Value[] | undefined)?.slice(0, length) ?? [];
    reader.countObject(Math.floor(items.length / ITEMS_AN_OBJECT));
    for (let left = reader.var32(), next = 0; left > 0; left--) {
      const index = next + reader.var32();
      if (index >= length) throw malformed("a change names an index past the end");
      if (index > items.length) throw leftWithNoValue();
      reader.countObject();
      items[index] = change(reader, items[index]);
      named?.push(index);
      next = index + 1;
    }
    if (items.length < length) throw leftWithNoValue();
    return items;
  };
}

function mapDecoder({ cap, key, element }: Extract<Container, { kind: "map" }>): ChangeDecoder {
  const [decodeKey, decode, change] = [
    valueDecoder(key),
    valueDecoder(element),
    changeDecoder(element),
  ];
  return (reader, held, named) => {
    reader.countObject();
    const head = reader.var32();
    const count = head >>> 1;
    if (count > cap) throw malformed(`a change of ${count} entries, in a map of at most ${cap}`);
    const before = held as ReadonlyMap<Key, Value> | undefined;
    if ((head & 1) === 0) {
      named?.push(WHOLE);
      if (named && before) for (const key of before.keys()) named.push(key);
      return readEntries(reader, decodeKey, decode, count);
    }
    const entries = new Map(before);
    reader.countObject(Math.floor(entries.size / ENTRIES_AN_OBJECT));
    for (let left = count; left > 0; left--) {
      const key = decodeKey(reader) as Key;
      if (readPresence(reader)) entries.set(key, change(reader, entries.get(key)));
      else entries.delete(key);
      named?.push(key);
    }
    if (entries.size > cap) throw malformed(`a change leaves a map with over ${cap} entries`);
    return entries;
  };
}

function structDecoder(members: readonly Member[]): ChangeDecoder {
  const { properties, empty } = shapeOf(members);
  const changes = members.map(({ type }) => changeDecoder(type));
  return (reader, held, named) => {
    reader.countObject(Math.ceil(members.length / ITEMS_AN_OBJECT));
    const before = held as Members | undefined;
    const struct = { ...(before ?? empty) };
    const mask = readMask(reader, members.length);
    for (let i = 0; i < members.length; i++) {
      const property = properties[i];
      if (isMarked(reader, mask, i)) {
        struct[property] = changes[i](reader, before?.[property]);
        if (typeof property === "string") named?.push(property);
      } else if (!before) throw leftWithNoValue();
    }
    return struct;
  };
}

function leftWithNoValue() {
  return malformed("a change leaves an item or a member with no value");
}
