// Reading the client's own declarations.
import type { TypeSpec } from "../schema.js";
import type { Value } from "../values.js";

export type RequiredSpec = Exclude<TypeSpec, { optional: unknown }>;

/** What is declared under a name. An object's inherited properties are no declarations. */
export function declared<T>(
  specs: Readonly<Record<string, T>> | undefined,
  name: string,
): T | undefined {
  return specs && Object.hasOwn(specs, name) ? specs[name] : undefined;
}

/** The same for an item of the catalog. Should that repeat a name, only the first is bound. */
export function declaredFor<T, I extends { readonly name: string }>(
  specs: Readonly<Record<string, T>> | undefined,
  item: I,
  items: readonly I[],
): T | undefined {
  const spec = declared(specs, item.name);
  return spec !== undefined && named(items, item.name) === item ? spec : undefined;
}

export function named<I extends { readonly name: string }>(
  items: readonly I[],
  name: string,
): I | undefined {
  return items.find((item) => item.name === name);
}

export function isOptional(spec: TypeSpec): spec is { readonly optional: TypeSpec } {
  return typeof spec === "object" && "optional" in spec;
}

/** The type of an optional's value, or else the type itself. */
export function requiredSpec(spec: TypeSpec): RequiredSpec {
  return isOptional(spec) ? requiredSpec(spec.optional) : spec;
}

/** The type of a list's or an array's items, or of a map's values. */
export function elementSpec(spec: TypeSpec): TypeSpec {
  const { list, array, map } = spec as Record<string, TypeSpec | undefined>;
  return (list ?? array ?? map)!;
}

/** Types bridge only within a kind. */
export function kindOf(given: TypeSpec): string {
  const spec = requiredSpec(given);
  if (typeof spec === "object")
    return ["enum", "map", "struct"].find((kind) => kind in spec) ?? "sequence";
  if (/^[iu]\d+$/.test(spec)) return "integer";
  return /^(f\d+|quantized)$/.test(spec) ? "real" : spec.split("<")[0];
}

export function isWide(spec: TypeSpec): boolean {
  return spec === "u64" || spec === "i64";
}

const BLANKS: Readonly<Record<string, Value>> = {
  bool: false,
  string: "",
  bytes: new Uint8Array(0),
  vec2: [0, 0],
  vec3: [0, 0, 0],
  quat: [0, 0, 0, 1],
  box: { min: [0, 0], max: [0, 0] },
  ball: { center: [0, 0], radius: 0 },
};

/** What stands in for an absent value, where its type leaves no room for `undefined`. */
export function blankOf(spec: TypeSpec, withNames: boolean): Value {
  if (typeof spec === "string") return isWide(spec) ? 0n : (BLANKS[kindOf(spec)] ?? 0);
  if ("optional" in spec) return null;
  if ("enum" in spec) return withNames ? spec.enum[0] : 0;
  if ("list" in spec) return [];
  if ("array" in spec) return new Array<Value>(spec.length).fill(blankOf(spec.array, withNames));
  if ("map" in spec) return new Map();
  return Object.fromEntries(
    Object.entries(spec.struct).map(([name, member]) => [name, blankOf(member, withNames)]),
  );
}
