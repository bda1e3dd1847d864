import type { Point } from "./motions.js";

/** A quaternion of length 1. */
export type Rotation = [x: number, y: number, z: number, w: number];

/** A pose as numbers in an array. */
export const enum Lane {
  Position,
  Rotation = Position + 3,
  Size = Rotation + 4,
}

/** A length below this is subnormal. */
const LEAST_LENGTH = 2 ** -1022;

const own = new Float64Array(Lane.Size);
const vector = new Float64Array(3);

/** Where an entity is in the realm, and which way it faces. */
export class Pose {
  constructor(
    readonly position: Point = [0, 0, 0],
    readonly rotation: Rotation = [0, 0, 0, 1],
  ) {}

  /** Where an offset from it is. The offset may have two coordinates. Pass `out` to reuse it. */
  place(offset: ArrayLike<number>, out: Point = [0, 0, 0]): Point {
    this.turn(offset, out);
    for (let axis = 0; axis < 3; axis++) out[axis] += this.position[axis];
    return out;
  }

  /** A direction in its own space, as one in the realm. */
  turn(direction: ArrayLike<number>, out: Point = [0, 0, 0]): Point {
    this.#load(direction);
    turn(own, vector);
    return copyPoint(vector, out);
  }

  /** The offset from it at which a point is. */
  offsetOf(point: ArrayLike<number>, out: Point = [0, 0, 0]): Point {
    this.#load(point);
    relate(own, vector);
    return copyPoint(vector, out);
  }

  #load(given: ArrayLike<number>): void {
    own.set(this.position, Lane.Position);
    own.set(this.rotation, Lane.Rotation);
    for (let axis = 0; axis < 3; axis++) vector[axis] = axis < given.length ? given[axis] : 0;
  }
}

export function copyPoint(from: Float64Array, out: Point): Point {
  for (let axis = 0; axis < 3; axis++) out[axis] = from[axis];
  return out;
}

export function copyPose(from: Float64Array, out: Pose): Pose {
  copyPoint(from, out.position);
  for (let lane = 0; lane < 4; lane++) out.rotation[lane] = from[Lane.Rotation + lane];
  return out;
}

export function unturn(pose: Float64Array): void {
  pose[Lane.Rotation] = pose[Lane.Rotation + 1] = pose[Lane.Rotation + 2] = 0;
  pose[Lane.Rotation + 3] = 1;
}

/** Gives a pose the rotation that the value of a facing field means. */
export function face(pose: Float64Array, facing: Float64Array, isAngle: boolean): void {
  unturn(pose);
  if (isAngle) {
    pose[Lane.Rotation + 2] = Math.sin(facing[0] / 2);
    pose[Lane.Rotation + 3] = Math.cos(facing[0] / 2);
    return;
  }
  let squared = 0;
  for (let lane = 0; lane < 4; lane++) squared += facing[lane] * facing[lane];
  const length = Math.sqrt(squared);
  if (!(length >= LEAST_LENGTH && length < Infinity)) return;
  for (let lane = 0; lane < 4; lane++) pose[Lane.Rotation + lane] = facing[lane] / length;
}

/** Turns the first three numbers of `point` by a pose's rotation, or with a `way` of -1 back again. */
function turn(pose: Float64Array, point: Float64Array, way = 1): void {
  const x = way * pose[Lane.Rotation];
  const y = way * pose[Lane.Rotation + 1];
  const z = way * pose[Lane.Rotation + 2];
  const w = pose[Lane.Rotation + 3];
  const tx = 2 * (y * point[2] - z * point[1]);
  const ty = 2 * (z * point[0] - x * point[2]);
  const tz = 2 * (x * point[1] - y * point[0]);
  point[0] = point[0] + w * tx + (y * tz - z * ty);
  point[1] = point[1] + w * ty + (z * tx - x * tz);
  point[2] = point[2] + w * tz + (x * ty - y * tx);
}

/** Makes a point of the realm an offset from a pose. */
export function relate(pose: Float64Array, point: Float64Array): void {
  for (let axis = 0; axis < 3; axis++) point[axis] -= pose[axis];
  turn(pose, point, -1);
}

/** Makes a child's own offset and rotation its pose in the realm. */
export function carry(parent: Float64Array, child: Float64Array, axes: number): void {
  turn(parent, child);
  for (let axis = 0; axis < 3; axis++) child[axis] = axis < axes ? parent[axis] + child[axis] : 0;
  const ax = parent[Lane.Rotation];
  const ay = parent[Lane.Rotation + 1];
  const az = parent[Lane.Rotation + 2];
  const aw = parent[Lane.Rotation + 3];
  const bx = child[Lane.Rotation];
  const by = child[Lane.Rotation + 1];
  const bz = child[Lane.Rotation + 2];
  const bw = child[Lane.Rotation + 3];
  child[Lane.Rotation] = aw * bx + ax * bw + ay * bz - az * by;
  child[Lane.Rotation + 1] = aw * by - ax * bz + ay * bw + az * bx;
  child[Lane.Rotation + 2] = aw * bz + ax * by - ay * bx + az * bw;
  child[Lane.Rotation + 3] = aw * bw - ax * bx - ay * by - az * bz;
}
