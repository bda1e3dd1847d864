/** An axis-aligned box of two or three axes. */
export interface Box {
  readonly min: readonly number[];
  readonly max: readonly number[];
}

/** A disc or a sphere. */
export interface Ball {
  readonly centre: readonly number[];
  readonly radius: number;
}

/**
 * One field's value in a command, an event, a list or an owned entity.
 *
 * 64-bit integers are `bigint`. An enum is its index, a reference is its serial (0 for none), and
 * a vector or a quaternion is an array of numbers.
 */
export type Value = boolean | number | bigint | string | Uint8Array | Box | Ball | readonly Value[];

/** Values by field name. Those that the SDK makes have no prototype. */
export type Values = Readonly<Record<string, Value>>;

/**
 * One field of every row of a table.
 *
 * | Field | Column |
 * |---|---|
 * | bool | `Uint8Array` of 0 or 1 |
 * | integer | the typed array of that width and sign |
 * | f16, f32 | `Float32Array` |
 * | f64, quantized, angle | `Float64Array` |
 * | vec2, vec3, quaternion | as its element, with 2, 3 or 4 entries a row |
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

/**
 * The shape of the type that describes one catalog to the compiler. It has no run-time part: pass
 * `catalogHash` as well, to be sure that the server is the one described.
 */
export interface Schema {
  /** For each archetype, its columns by field name. */
  archetypes: object;
  /** For each archetype, the values of its owner-only fields. */
  owned: object;
  /** For each command, the values of its fields. */
  commands: object;
  /** For each event, the values of its fields. */
  events: object;
  /** The union of the group sets' names. */
  groupSets: string;
}

/** The schema of a client that takes whatever catalog it is sent. */
export interface AnySchema extends Schema {
  archetypes: Record<string, Readonly<Record<string, Column>>>;
  owned: Record<string, Values>;
  commands: Record<string, Values>;
  events: Record<string, Values>;
}

export type NameIn<T> = keyof T & string;

/** An event from the server. Checking `name` narrows `fields`. */
export type ServerEvent<S extends Schema = AnySchema> = {
  [N in NameIn<S["events"]>]: { readonly name: N; readonly fields: S["events"][N] };
}[NameIn<S["events"]>];

/** An entity that the session controls. Checking `archetype` narrows `fields`. */
export type OwnedEntity<S extends Schema = AnySchema> = {
  [N in NameIn<S["owned"]>]: {
    readonly archetype: N;
    readonly serial: number;
    /** Its network id in this realm, if it has one. It need not be held. */
    readonly id: number | undefined;
    /** Its exact position, with the realm's number of axes. */
    readonly position: readonly number[] | undefined;
    /** Its owner-only fields. */
    readonly fields: S["owned"][N];
  };
}[NameIn<S["owned"]>];
