import { type ArchetypeInfo, type Catalog, findableByName } from "./catalog.js";
import type { FieldType, Member } from "./field-type.js";
import type { ArchetypeSpec, FieldSpecs, KeySpec, Schema, TypeSpec } from "./schema.js";

/** The schema that describes the whole of a catalog. Its JSON is a valid TypeScript constant. */
export function schemaOf(catalog: Catalog): Schema {
  const commands = findableByName(catalog.commands);
  const defaulted = commands
    .map(({ name, fields }) => ({ name, fields: fields.filter((field) => "default" in field) }))
    .filter(({ fields }) => fields.length > 0);
  return {
    archetypes: byName(catalog.archetypes, archetypeSpec),
    commands: byName(commands, ({ fields }) => fieldSpecs(fields)),
    inputs: commands.flatMap(({ name, input }) => (input ? [name] : [])),
    ...(defaulted.length > 0 && {
      defaults: byName(defaulted, ({ fields }) => fields.map(({ name }) => name)),
    }),
    events: byName(catalog.events, ({ fields }) => fieldSpecs(fields)),
    sets: catalog.sets.map(({ name }) => name),
  };
}

export function typeSpec(type: FieldType): TypeSpec {
  switch (type.kind) {
    case "integer":
      return `${type.signed ? "i" : "u"}${type.bits}` as TypeSpec;
    case "float":
      return `f${type.bits}`;
    case "vec2":
    case "vec3":
    case "quat":
      return `${type.kind}<${typeSpec(type.element) as string}>` as TypeSpec;
    case "enum":
      return { enum: type.names };
    case "list":
      return { list: typeSpec(type.element) };
    case "array":
      return { array: typeSpec(type.element), length: type.length };
    case "optional":
      return { optional: typeSpec(type.element) };
    case "map":
      return { key: typeSpec(type.key) as KeySpec, map: typeSpec(type.element) };
    case "struct":
      return { struct: fieldSpecs(type.members) };
    case "extension":
      return "bytes";
    default:
      return type.kind;
  }
}

function byName<T extends { name: string }, U>(
  items: readonly T[],
  describe: (item: T) => U,
): Record<string, U> {
  return Object.fromEntries(findableByName(items).map((item) => [item.name, describe(item)]));
}

function archetypeSpec({ position, fields: all }: ArchetypeInfo): ArchetypeSpec {
  const fields = findableByName(all);
  const team = fields.filter(({ audience }) => audience === "team");
  return {
    position,
    fields: fieldSpecs(fields.filter(({ audience }) => audience === "all" || audience === "enter")),
    owner: fieldSpecs(fields.filter(({ audience }) => audience === "owner")),
    ...(team.length > 0 && { team: fieldSpecs(team) }),
  };
}

export function fieldSpecs(fields: readonly Member[]): FieldSpecs {
  return byName(fields, ({ type }) => typeSpec(type));
}
