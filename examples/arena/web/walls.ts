// The map, as `src/walls.rs` has it.
import WALLS from "../walls.json" with { type: "json" };

export { WALLS };

/** Whether a point is within `margin` of a wall. */
export function isBlocked(at: ArrayLike<number>, margin: number): boolean {
  return WALLS.some(([min, max]) =>
    [0, 1].every((axis) => at[axis] > min[axis] - margin && at[axis] < max[axis] + margin),
  );
}
