import type { FieldInfo, Table } from "@kenning/client";
import { heldFields } from "./fields.js";

const NAMES = ["yaw", "facing", "heading"];

const quaternion = [0, 0, 0, 1];

/** The smooth field that says which way a table's entities face, if it has one. */
export function facingFieldOf(table: Table): FieldInfo | undefined {
  const fields = ["angle", "quat"].flatMap((kind) =>
    heldFields(table).filter(({ smooth, type }) => smooth && type.kind === kind),
  );
  return fields.find(({ name }) => NAMES.includes(name)) ?? fields.at(0);
}

/** In radians, counter-clockwise from +x. For a quaternion, it is where that turns +x, seen from above. */
export function drawnFacing(table: Table, row: number, field: FieldInfo, tick: number): number {
  if (field.type.kind === "angle") return table.drawnNumber(row, field.name, tick);
  const [x, y, z, w] = table.drawnVector(row, field.name, tick, quaternion);
  return Math.atan2(2 * (x * y + w * z), 1 - 2 * (y * y + z * z));
}
