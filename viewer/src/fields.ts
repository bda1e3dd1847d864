// Reading the fields of an archetype that is known only from the catalog.
import type { Ball, Box, FieldInfo, FieldType, Table, Value } from "@kenning/client";

const LANES: Partial<Record<FieldType["kind"], number>> = { vec2: 2, vec3: 3, quat: 4 };
const LONGEST_TEXT = 80;
const numbers = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });

export type Shape = Box | Ball;

/** The fields that have columns. */
export function heldFields(table: Table): FieldInfo[] {
  return table.info.fields.filter(({ name }) => name in table.columns);
}

/** Should a catalog repeat a name, it means the first field. */
export function teamFields({ info: { fields } }: Table): FieldInfo[] {
  return fields.filter(
    (field) =>
      field.audience === "team" && field === fields.find(({ name }) => name === field.name),
  );
}

export function valueOf(table: Table, row: number, { name, type }: FieldInfo): Value {
  const column = table.columns[name];
  const lanes = LANES[type.kind];
  if (lanes) return Array.from({ length: lanes }, (_, lane) => column[row * lanes + lane]);
  return column[row];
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

export function formatValue(value: Value, type: FieldType): string {
  if (type.kind === "bool") return value ? "yes" : "no";
  if (type.kind === "enum") return shortened(type.names[value as number]);
  if (type.kind === "reference") return value === 0 ? "none" : `serial ${value as number}`;
  if (typeof value === "number" || typeof value === "bigint") return formatNumber(value);
  if (typeof value !== "object") return shortened(String(value));
  if (value instanceof Uint8Array) return `${value.length} bytes`;
  if ("radius" in value) return `radius ${formatNumber(value.radius)}`;
  if ("min" in value)
    return value.max.map((max, axis) => formatNumber(max - value.min[axis])).join(" × ");
  const element = "element" in type ? type.element : type;
  return shortened(
    value
      .slice(0, LONGEST_TEXT)
      .map((item) => formatValue(item, element))
      .join(", "),
  );
}

function shortened(text: string): string {
  return text.length > LONGEST_TEXT ? `${text.slice(0, LONGEST_TEXT)}…` : text;
}
