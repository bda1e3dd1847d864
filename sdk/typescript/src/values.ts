/** An axis-aligned box of two or three axes. */
export interface Box {
  readonly min: readonly number[];
  readonly max: readonly number[];
}

/** A disc or a sphere. */
export interface Ball {
  readonly center: readonly number[];
  readonly radius: number;
}

/**
 * One field's value in a command, an event, a list, an owned entity or a team field.
 *
 * 64-bit integers are `bigint`. An enum is its index, a reference is its serial (0 for none), and
 * a vector or a quaternion is an array of numbers.
 */
export type Value = boolean | number | bigint | string | Uint8Array | Box | Ball | readonly Value[];

/**
 * One field of every row of a table.
 *
 * | Field | Column |
 * |---|---|
 * | bool | `Uint8Array` of 0 or 1 |
 * | integer | the typed array of that width and sign |
 * | f16, f32 | `Float32Array` |
 * | f64, quantized, angle | `Float64Array` |
 * | vec2, vec3, quat | as its element, with 2, 3 or 4 entries a row |
 * | enum | `Uint16Array` of indices |
 * | reference | `Float64Array` of serials |
 * | anything else | an array of {@link Value} |
 */
export type Column =
  | Uint8Array
  | Uint16Array
  | Uint32Array
  | BigUint64Array
  | Int8Array
  | Int16Array
  | Int32Array
  | BigInt64Array
  | Float32Array
  | Float64Array
  | readonly Value[];
