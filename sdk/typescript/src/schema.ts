import type { Ball, Box, Column, Value } from "./values.js";

/** For each type that is one word in a schema: its column, and one value of it. */
interface Simple {
  bool: [Uint8Array, boolean];
  u8: [Uint8Array, number];
  u16: [Uint16Array, number];
  u32: [Uint32Array, number];
  u64: [BigUint64Array, bigint];
  i8: [Int8Array, number];
  i16: [Int16Array, number];
  i32: [Int32Array, number];
  i64: [BigInt64Array, bigint];
  f16: [Float32Array, number];
  f32: [Float32Array, number];
  f64: [Float64Array, number];
  quantized: [Float64Array, number];
  angle: [Float64Array, number];
  reference: [Float64Array, number];
  string: [readonly string[], string];
  bytes: [readonly Uint8Array[], Uint8Array];
  box: [readonly Box[], Box];
  ball: [readonly Ball[], Ball];
}

interface Vectors {
  vec2: readonly [x: number, y: number];
  vec3: readonly [x: number, y: number, z: number];
  quat: readonly [x: number, y: number, z: number, w: number];
}

type Real = "f16" | "f32" | "f64" | "quantized";

/** Any {@link TypeSpec} but a list. */
export type ElementSpec =
  keyof Simple | `${keyof Vectors}<${Real}>` | { readonly enum: readonly string[] };

/**
 * A field's type, as far as code that uses it can tell. Ranges, caps and variable length are left
 * out, so a server may change them. An extension type is `"bytes"`.
 */
export type TypeSpec = ElementSpec | { readonly list: ElementSpec };

/** Types by field name. */
export type FieldSpecs = Readonly<Record<string, TypeSpec>>;

/** What a client relies on in an archetype. The server may have more fields. */
export interface ArchetypeSpec {
  readonly position: "none" | "static" | "moving";
  /** The fields that every holder gets, which are the table's columns. */
  readonly fields: FieldSpecs;
  /** The owner-only fields. */
  readonly owner: FieldSpecs;
  /** The team fields, which an entity may lack. */
  readonly team?: FieldSpecs;
}

/**
 * What a client relies on in a catalog. Given as a constant, it types the whole API, and a server
 * that does not match it is refused, so the types are true. The server may declare more.
 */
export interface Schema {
  readonly archetypes: Readonly<Record<string, ArchetypeSpec>>;
  /** Each command's fields, and each input's. The server's must be the same ones. */
  readonly commands: Readonly<Record<string, FieldSpecs>>;
  /** Which of the commands are inputs. Without it, any may be. */
  readonly inputs?: readonly string[];
  /** Each event's fields. The server may have more. */
  readonly events: Readonly<Record<string, FieldSpecs>>;
  /** The names of the group sets. */
  readonly sets: readonly string[];
}

type ValueOf<T> = T extends keyof Simple
  ? Simple[T][1]
  : T extends `${infer V extends keyof Vectors}<${Real}>`
    ? Vectors[V]
    : T extends { readonly list: infer E }
      ? readonly ValueOf<E>[]
      : number;

type ColumnOf<T> = T extends keyof Simple
  ? Simple[T][0]
  : T extends `${keyof Vectors}<${infer R extends Real}>`
    ? Simple[R][0]
    : T extends { readonly enum: unknown }
      ? Uint16Array
      : readonly ValueOf<T>[];

/** The values of some fields, by name. Those that the SDK makes have no prototype. */
export type ValuesOf<F> = string extends keyof F
  ? Readonly<Record<string, Value>>
  : { readonly [N in keyof F]: ValueOf<F[N]> };

export type ArchetypeName<S extends Schema> = keyof S["archetypes"] & string;
export type CommandName<S extends Schema> = keyof S["commands"] & string;
/** Any command's, unless the schema lists its inputs. */
export type InputName<S extends Schema> = CommandName<S> &
  (S["inputs"] extends readonly (infer Listed)[] ? Listed : string);
export type SetName<S extends Schema> = S["sets"][number];

/** The values of an archetype's team fields, by name. */
export type TeamValuesOf<S extends Schema, A extends ArchetypeName<S>> = ValuesOf<
  "team" extends keyof S["archetypes"][A]
    ? NonNullable<S["archetypes"][A]["team"]>
    : Record<never, never>
>;

/** An archetype's columns, by field name. */
export type ColumnsOf<S extends Schema, A extends ArchetypeName<S>> = Columns<
  S["archetypes"][A]["fields"]
>;

type Columns<F> = string extends keyof F
  ? Readonly<Record<string, Column>>
  : { readonly [N in keyof F]: ColumnOf<F[N]> };

/** An event from the server. Checking `name` narrows `fields`. */
export type ReceivedEvent<S extends Schema = Schema> = {
  [N in keyof S["events"] & string]: {
    readonly name: N;
    readonly fields: ValuesOf<S["events"][N]>;
  };
}[keyof S["events"] & string];

/** An input that no owner state reflects yet. Checking `name` narrows `values`. */
export type PendingInput<S extends Schema = Schema> = {
  [N in InputName<S>]: {
    readonly name: N;
    /** They are rounded as they travel, so they are the ones that the server gets. */
    readonly values: ValuesOf<S["commands"][N]>;
    /** What `sendInput` returned. */
    readonly number: number;
    /** Whether a prediction has stepped through it before. Play a sound only if it has not. */
    readonly isReplay: boolean;
  };
}[InputName<S>];

/** An entity that the session controls. Checking `archetype` narrows `fields`. */
export type OwnedEntity<S extends Schema = Schema> = {
  [N in ArchetypeName<S>]: {
    readonly archetype: N;
    readonly serial: number;
    /** Its network id in this realm, if it has one. It need not be held. */
    readonly id: number | undefined;
    /** Its exact position, with the realm's number of axes. */
    readonly position: readonly number[] | undefined;
    /** Its owner-only fields. */
    readonly fields: ValuesOf<S["archetypes"][N]["owner"]>;
  };
}[ArchetypeName<S>];
