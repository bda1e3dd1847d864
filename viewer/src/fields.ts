// Reading the fields of an archetype that is known only from the catalog.
import type { Ball, Box, FieldInfo, FieldType, Key, Struct, Table, Value } from "@kenning/client";

const LONGEST_TEXT = 80;
const MOST_ROWS = 16;
const numbers = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });

export type Shape = Box | Ball;

/** The fields that have columns. */
export function heldFields({ info }: Table): FieldInfo[] {
  return findable(info.fields).filter(({ audience }) => audience === "all" || audience === "enter");
}

export function teamFields({ info }: Table): FieldInfo[] {
  return findable(info.fields).filter(({ audience }) => audience === "team");
}

export function nameOf(table: Table, row: number): string | undefined {
  const name = "name" in table.columns ? table.columns.name[row] : undefined;
  return typeof name === "string" ? shortened(name) : undefined;
}

export function isShape({ type }: FieldInfo): boolean {
  return type.kind === "box" || type.kind === "ball";
}

/** Whether it outlines a group, and is not a solid thing. */
export function isExtent(field: FieldInfo): boolean {
  return field.name === "extent" && isShape(field);
}

/** Seen from above. */
export function boundsOf(shape: Shape): Box {
  if ("min" in shape) return shape;
  const [x, y] = shape.center;
  return { min: [x - shape.radius, y - shape.radius], max: [x + shape.radius, y + shape.radius] };
}

export function formatNumber(value: number | bigint): string {
  return numbers.format(value);
}

/** For a value that has its enums as names. */
export function formatValue(value: Value, type: FieldType): string {
  return shortened(spell(value, type, false));
}

/** A field as terms and their texts. Each item of a container has its own, unless they are plain and in order. */
export function formatRows(name: string, value: Value, given: FieldType): [string, string][] {
  const type = given.kind === "optional" ? given.element : given;
  const isFlat = (type.kind === "list" || type.kind === "array") && !holdsItems(type.element);
  if (value === null || !holdsItems(type) || isFlat) return [[name, formatValue(value, given)]];
  const rows: [string, string][] = [];
  for (const item of itemsOf(value, type)) {
    if (rows.length === MOST_ROWS) return [...rows, [name, "…"]];
    const term = type.kind === "struct" ? `${name}.${item.label}` : `${name}[${item.label}]`;
    rows.push([shortened(term), formatValue(item.value, item.type)]);
  }
  return rows.length > 0 ? rows : [[name, "empty"]];
}

function holdsItems(type: FieldType): boolean {
  if (type.kind === "optional") return holdsItems(type.element);
  return ["list", "array", "map", "struct"].includes(type.kind);
}

/** The parts of a container, a vector or a quaternion. */
function* itemsOf(value: Value, type: FieldType) {
  if (type.kind === "struct") {
    for (const member of findable(type.members))
      yield { label: member.name, value: (value as Struct)[member.name], type: member.type };
  } else if ("element" in type) {
    for (const [key, item] of (value as Value[] | Map<Key, Value>).entries())
      yield {
        label: (key as number | bigint | string).toString(),
        value: item,
        type: type.element,
      };
  }
}

/** It stops soon after the longest text, however large the value is. */
function spell(value: Value, type: FieldType, isInside: boolean): string {
  if (value === null) return "none";
  if (type.kind === "optional") return spell(value, type.element, isInside);
  if (type.kind === "bool") return value ? "yes" : "no";
  if (type.kind === "reference") return value === 0 ? "none" : `serial ${value as number}`;
  if (typeof value === "number" || typeof value === "bigint") return formatNumber(value);
  if (typeof value !== "object") return shortened(String(value));
  if (value instanceof Uint8Array) return `${value.length} bytes`;
  if (type.kind === "ball") return `radius ${formatNumber((value as Ball).radius)}`;
  if (type.kind === "box") {
    const { min, max } = value as Box;
    return max.map((bound, axis) => formatNumber(bound - min[axis])).join(" × ");
  }
  const isLabelled = type.kind === "struct" || type.kind === "map";
  const parts = [];
  for (const item of itemsOf(value, type)) {
    const text = spell(item.value, item.type, true);
    parts.push(isLabelled ? `${shortened(item.label)}: ${text}` : text);
    if (parts.join(", ").length > LONGEST_TEXT) break;
  }
  const text = parts.join(", ");
  return !isInside ? text : isLabelled ? `{${text}}` : `[${text}]`;
}

/** Should a catalog repeat a name, it means the first. */
function findable<T extends { name: string }>(items: readonly T[]): T[] {
  return items.filter((item) => item === items.find(({ name }) => name === item.name));
}

function shortened(text: string): string {
  return text.length > LONGEST_TEXT ? `${text.slice(0, LONGEST_TEXT)}…` : text;
}
