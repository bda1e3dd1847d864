import { type FieldInfo, Pose, type Table } from "@kenning/client";
import { heldFields } from "./fields.js";

const NAMES = ["yaw", "facing", "heading"];

const quaternion = [0, 0, 0, 1];
const pose = new Pose();

/** The field that says which way a table's entities face: the declared one, or else a smooth one that looks like it. */
export function facingFieldOf(table: Table): FieldInfo | undefined {
  if (table.info.facing && table.info.position !== "none") return table.info.facing;
  const fields = ["angle", "quat"].flatMap((kind) =>
    heldFields(table).filter(({ smooth, type }) => smooth && type.kind === kind),
  );
  return fields.find(({ name }) => NAMES.includes(name)) ?? fields.at(0);
}

/** In radians, counter-clockwise from the realm's +x. A child turns with its parent. */
export function drawnFacing(table: Table, row: number, field: FieldInfo, tick: number): number {
  const isDeclared = field === table.info.facing && table.info.position !== "none";
  const isPosed = isDeclared || table.parent(row) !== undefined;
  const posed = isPosed ? headingOf(table.drawnPose(row, tick, pose).rotation) : 0;
  if (isDeclared) return posed;
  if (field.type.kind === "angle") return posed + table.drawnNumber(row, field.name, tick);
  return posed + headingOf(table.drawnVector(row, field.name, tick, quaternion));
}

/** Where a quaternion turns +x, seen from above. */
function headingOf([x, y, z, w]: readonly number[]): number {
  return Math.atan2(2 * (x * y + w * z), 1 - 2 * (y * y + z * z));
}
