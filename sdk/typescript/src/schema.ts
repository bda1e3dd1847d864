import type { Ball, Box, Column, Item, UnknownName, Value } from "./values.js";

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

/** Any {@link TypeSpec} but a container. */
export type ElementSpec = keyof Simple | `${keyof Vectors}<${Real}>` | EnumSpec;

interface EnumSpec {
  readonly enum: readonly string[];
}

/** The types that a map's keys may have. */
export type KeySpec = `${"u" | "i"}${8 | 16 | 32 | 64}` | "string" | EnumSpec;

/**
 * A field's type, as far as code that uses it can tell. Ranges, caps and variable length are left
 * out. An extension type is `"bytes"`.
 */
export type TypeSpec =
  | ElementSpec
  | { readonly list: TypeSpec }
  | { readonly array: TypeSpec; readonly length: number }
  | { readonly optional: TypeSpec }
  | { readonly key: KeySpec; readonly map: TypeSpec }
  | { readonly struct: FieldSpecs };

/** Types by the name of a field or a member. */
export interface FieldSpecs {
  readonly [name: string]: TypeSpec;
}

/** What a client knows of an archetype. */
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
 * What a client knows of a catalog. Given as a constant, it types the whole API. It is bound to the
 * server's by name, and values are converted to its types, so those are true whatever the server has.
 */
export interface Schema {
  readonly archetypes: Readonly<Record<string, ArchetypeSpec>>;
  /** Each command's fields, and each input's. */
  readonly commands: Readonly<Record<string, FieldSpecs>>;
  /** Which of the commands are inputs. Without it, any may be. */
  readonly inputs?: readonly string[];
  /** By command, the fields that have a default and so may be left out. */
  readonly defaults?: Readonly<Record<string, readonly string[]>>;
  /** Each event's fields. */
  readonly events: Readonly<Record<string, FieldSpecs>>;
  /** The names of the group sets. */
  readonly sets: readonly string[];
}

/** The ways in which an enum is written. */
interface EnumForms<Name> {
  index: number;
  name: Name | UnknownName;
  sent: Name;
  given: Name | number;
}

type Form = keyof EnumForms<string>;

type ValueOf<T, F extends Form = "index"> = TypeSpec extends T
  ? Value
  : T extends keyof Simple
    ? Simple[T][1]
    : T extends `${infer V extends keyof Vectors}<${Real}>`
      ? Vectors[V]
      : T extends { readonly enum: readonly (infer Name)[] }
        ? EnumForms<Name>[F]
        : T extends { readonly list: infer E } | { readonly array: infer E }
          ? readonly ValueOf<E, F>[]
          : T extends { readonly optional: infer E }
            ? ValueOf<E, F> | null
            : T extends { readonly key: infer K; readonly map: infer E }
              ? ReadonlyMap<ValueOf<K, F>, ValueOf<E, F>>
              : T extends { readonly struct: infer M }
                ? F extends "given"
                  ? Given<M, never>
                  : { readonly [N in keyof M]: ValueOf<M[N], F> }
                : never;

type ItemOf<T> = TypeSpec extends T
  ? Item
  : T extends { readonly optional: infer E }
    ? ItemOf<E>
    : T extends { readonly list: unknown } | { readonly array: unknown }
      ? number
      : T extends { readonly key: infer K }
        ? ValueOf<K, "name">
        : T extends { readonly struct: infer M }
          ? keyof M & string
          : never;

type Optionals<F> = { [N in keyof F]: F[N] extends { readonly optional: unknown } ? N : never };
type Omissible<F, Defaulted> = Optionals<F>[keyof F] | (Defaulted & keyof F);

type Given<F, Defaulted> = string extends keyof F
  ? Readonly<Record<string, Value | undefined>>
  : {
      readonly [N in Exclude<keyof F, Omissible<F, Defaulted>>]: ValueOf<F[N], "given">;
    } & { readonly [N in Omissible<F, Defaulted>]?: ValueOf<F[N], "given"> };

type ColumnOf<T> = T extends keyof Simple
  ? Simple[T][0]
  : T extends `${keyof Vectors}<${infer R extends Real}>`
    ? Simple[R][0]
    : T extends { readonly enum: unknown }
      ? Uint16Array
      : readonly ValueOf<T>[];

/** The values of some fields, with enums as indices. Those that the SDK makes have no prototype. */
export type ValuesOf<F, How extends Form = "index"> = string extends keyof F
  ? Readonly<Record<string, Value>>
  : { readonly [N in keyof F]: ValueOf<F[N], How> };

/** The same with enums as names. A field that is absent is `undefined`. */
export type NamedValuesOf<F> = Partial<ValuesOf<F, "name">>;

/** What a command or an input is sent with. An enum is its name or its index, and a field that is an optional or has a default may be left out. */
export type ArgumentsOf<S extends Schema, N extends CommandName<S>> = Given<
  S["commands"][N],
  S["defaults"] extends Readonly<Record<N, readonly (infer Defaulted)[]>> ? Defaulted : never
>;

export type ArchetypeName<S extends Schema> = keyof S["archetypes"] & string;
export type CommandName<S extends Schema> = keyof S["commands"] & string;
/** Any command's, unless the schema lists its inputs. */
export type InputName<S extends Schema> = CommandName<S> &
  (S["inputs"] extends readonly (infer Listed)[] ? Listed : string);
export type SetName<S extends Schema> = S["sets"][number];

type TeamSpecs<
  S extends Schema,
  A extends ArchetypeName<S>,
> = "team" extends keyof S["archetypes"][A]
  ? NonNullable<S["archetypes"][A]["team"]>
  : Record<never, never>;

type RowSpecs<S extends Schema, A extends ArchetypeName<S>> = S["archetypes"][A]["fields"] &
  TeamSpecs<S, A>;

/** The values of an archetype's team fields, by name. */
export type TeamValuesOf<S extends Schema, A extends ArchetypeName<S>> = ValuesOf<
  TeamSpecs<S, A>,
  "name"
>;

/** The values of an archetype's columns and team fields, by name. */
export type RowValuesOf<S extends Schema, A extends ArchetypeName<S>> = ValuesOf<
  RowSpecs<S, A>,
  "name"
>;

/** The items of those same fields. */
export type RowItemsOf<S extends Schema, A extends ArchetypeName<S>> = ItemsOf<RowSpecs<S, A>>;

/** What `changedItems` lists, by field. */
export type ItemsOf<F> = string extends keyof F
  ? Readonly<Record<string, Item>>
  : { readonly [N in keyof F]: ItemOf<F[N]> };

/** An archetype's columns, by field name. */
export type ColumnsOf<S extends Schema, A extends ArchetypeName<S>> = Columns<
  S["archetypes"][A]["fields"]
>;

type Columns<F> = string extends keyof F
  ? Readonly<Record<string, Column>>
  : { readonly [N in keyof F]: ColumnOf<F[N]> };

/** An event from the server. Checking `name` narrows `fields` and `values`. */
export type ReceivedEvent<S extends Schema = Schema> = {
  [N in keyof S["events"] & string]: {
    readonly name: N;
    /** Enums are indices here, and a field that is absent is blank. */
    readonly fields: ValuesOf<S["events"][N]>;
    /** Enums are names here, and a field that is absent is `undefined`. */
    readonly values: NamedValuesOf<S["events"][N]>;
  };
}[keyof S["events"] & string];

/** An input that no owner state reflects yet. Checking `name` narrows `values`. */
export type PendingInput<S extends Schema = Schema> = {
  [N in InputName<S>]: {
    readonly name: N;
    /** They are rounded as they travel, so they are the ones that the server gets. A field that it lacks is blank. */
    readonly values: ValuesOf<S["commands"][N], "sent">;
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
    /** Its exact position in the realm, with the realm's number of axes. */
    readonly position: readonly number[] | undefined;
    /** Its parent's network id, if it is attached and held. */
    readonly parent: number | undefined;
    /** Its exact offset from that parent. */
    readonly offset: readonly number[] | undefined;
    /** Its owner-only fields. Enums are indices here, and a field that is absent is blank. */
    readonly fields: ValuesOf<S["archetypes"][N]["owner"]>;
    /** The same. Enums are names here, and a field that is absent is `undefined`. */
    readonly values: NamedValuesOf<S["archetypes"][N]["owner"]>;
  };
}[ArchetypeName<S>];
