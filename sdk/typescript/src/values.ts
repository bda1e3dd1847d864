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

/** An enum's value that the server has and the client's schema lacks. */
export interface UnknownName {
  /** The server's name for it. */
  readonly unknown: string;
}

/** A struct's members, by name. */
export interface Struct {
  readonly [member: string]: Value;
}

/** A key of a map. */
export type Key = number | bigint | string | UnknownName;

/** A part of a container: an index, a key, or a member's name. */
export type Item = Key;

/**
 * One field's value. It is never changed in place: a change makes a new one, which shares the items
 * that stayed.
 *
 * 64-bit integers are `bigint`, a reference is its serial (0 for none), a vector or a quaternion is
 * an array of numbers, and an optional with no value is `null`. An enum is its index in `columns`
 * and `fields`, and its name everywhere else.
 */
export type Value =
  | boolean
  | number
  | bigint
  | string
  | null
  | Uint8Array
  | Box
  | Ball
  | UnknownName
  | readonly Value[]
  | ReadonlyMap<Key, Value>
  | Struct;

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
