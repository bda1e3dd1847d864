// Values that lie on a continuum. Each is its numbers in an array, which these functions change in place.
import type { FieldType } from "../field-type.js";

/** The way from one value to another. */
export const enum Blend {
  Line,
  /** The shorter arc of a circle. */
  Angle,
  /** The shorter arc between two orientations. */
  Rotation,
}

export const TURN = 2 * Math.PI;
/** Below this, an arc is as good as a line, and dividing by its sine is not. */
export const LEAST_ARC = 1e-6;

export function blendOf({ kind }: FieldType): Blend {
  return kind === "angle" ? Blend.Angle : kind === "quat" ? Blend.Rotation : Blend.Line;
}

/** Gives a rotation the sign that brings it nearer to another. */
export function align(rotation: Float64Array, other: Float64Array): void {
  let dot = 0;
  for (let lane = 0; lane < 4; lane++) dot += rotation[lane] * other[lane];
  if (dot < 0) for (let lane = 0; lane < 4; lane++) rotation[lane] = -rotation[lane];
}

/** Makes `value` what to add to `from` to come to it, or to one that means the same and is nearer. */
export function subtract(blend: Blend, value: Float64Array, from: Float64Array): void {
  if (blend === Blend.Rotation) align(value, from);
  for (let lane = 0; lane < 4; lane++) value[lane] -= from[lane];
  if (blend === Blend.Angle) value[0] -= TURN * Math.floor((value[0] + Math.PI) / TURN);
}

/** Brings an angle within one turn, and a rotation to length 1. */
export function settle(blend: Blend, value: Float64Array): void {
  if (blend === Blend.Angle) value[0] -= TURN * Math.floor(value[0] / TURN);
  if (blend !== Blend.Rotation) return;
  let squared = 0;
  for (let lane = 0; lane < 4; lane++) squared += value[lane] * value[lane];
  const length = Math.sqrt(squared);
  for (let lane = 0; lane < 4; lane++) value[lane] /= length;
}
