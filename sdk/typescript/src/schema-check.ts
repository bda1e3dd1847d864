import { type ArchetypeInfo, type Catalog, type FieldInfo, findableByName } from "./catalog.js";
import { KenningError } from "./errors.js";
import type { FieldType } from "./field-type.js";
import type { ArchetypeSpec, ElementSpec, FieldSpecs, Schema, TypeSpec } from "./schema.js";

/** The schema that describes the whole of a catalog. Its JSON is a valid TypeScript constant. */
export function schemaOf(catalog: Catalog): Schema {
  return {
    archetypes: byName(catalog.archetypes, archetypeSpec),
    commands: byName(catalog.commands, ({ fields }) => fieldSpecs(fields)),
    inputs: findableByName(catalog.commands).flatMap(({ name, input }) => (input ? [name] : [])),
    events: byName(catalog.events, ({ fields }) => fieldSpecs(fields)),
    sets: catalog.sets.map(({ name }) => name),
  };
}

/** Throws one error that lists everything in the schema that the catalog does not bear out. */
export function checkSchema(ours: Schema, catalog: Catalog): void {
  const theirs = schemaOf(catalog);
  const differences = [
    ...compare("archetype", ours.archetypes, theirs.archetypes, compareArchetypes),
    ...compare("command", ours.commands, theirs.commands, compareCommands),
    ...compareInputs(ours, theirs),
    ...compare("event", ours.events, theirs.events, compareFields),
    ...ours.sets
      .filter((name) => !theirs.sets.includes(name))
      .map((name) => `the server has no group set ${JSON.stringify(name)}`),
  ];
  if (differences.length === 0) return;
  throw new KenningError(
    "schema",
    `the server's catalog does not match this client's schema: ${differences.join("; ")}`,
  );
}

function byName<T extends { name: string }, U>(
  items: readonly T[],
  describe: (item: T) => U,
): Record<string, U> {
  return Object.fromEntries(findableByName(items).map((item) => [item.name, describe(item)]));
}

function archetypeSpec({ position, fields }: ArchetypeInfo): ArchetypeSpec {
  const team = fields.filter(({ audience }) => audience === "team");
  return {
    position,
    fields: fieldSpecs(fields.filter(({ audience }) => audience === "all" || audience === "enter")),
    owner: fieldSpecs(fields.filter(({ audience }) => audience === "owner")),
    ...(team.length > 0 && { team: fieldSpecs(team) }),
  };
}

function fieldSpecs(fields: readonly FieldInfo[]): FieldSpecs {
  return byName(fields, ({ type }) => typeSpec(type));
}

function typeSpec(type: FieldType): TypeSpec {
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
      return { list: typeSpec(type.element) as ElementSpec };
    case "extension":
      return "bytes";
    default:
      return type.kind;
  }
}

function compare<T>(
  what: string,
  ours: Readonly<Record<string, T>>,
  theirs: Readonly<Record<string, T>>,
  compareItems: (ours: T, theirs: T) => string[],
): string[] {
  return Object.entries(ours).flatMap(([name, item]) => {
    const label = `${what} ${JSON.stringify(name)}`;
    if (!Object.hasOwn(theirs, name)) return [`the server has no ${label}`];
    return compareItems(item, theirs[name]).map((difference) => `in ${label}, ${difference}`);
  });
}

function compareArchetypes(ours: ArchetypeSpec, theirs: ArchetypeSpec): string[] {
  return [
    ...compareValues("the position", ours.position, theirs.position),
    ...compareFields(ours.fields, theirs.fields),
    ...compareFields(ours.owner, theirs.owner, "owner-only field"),
    ...compareFields(ours.team ?? {}, theirs.team ?? {}, "team field"),
  ];
}

/** A command cannot be written without a value for each of the server's fields. */
function compareCommands(ours: FieldSpecs, theirs: FieldSpecs): string[] {
  const extra = Object.keys(theirs).filter((name) => !Object.hasOwn(ours, name));
  return [
    ...compareFields(ours, theirs),
    ...extra.map((name) => `the server also has a field ${JSON.stringify(name)}`),
  ];
}

function compareInputs({ commands, inputs }: Schema, theirs: Schema): string[] {
  if (!inputs) return [];
  return [...new Set([...Object.keys(commands), ...inputs])].flatMap((name) => {
    const label = `command ${JSON.stringify(name)}`;
    if (!Object.hasOwn(commands, name))
      return [`the schema's inputs name ${label}, which it lacks`];
    const isInput = inputs.includes(name);
    if (!Object.hasOwn(theirs.commands, name) || isInput === theirs.inputs!.includes(name))
      return [];
    return [`${label} is an input only ${isInput ? "here" : "there"}`];
  });
}

function compareFields(ours: FieldSpecs, theirs: FieldSpecs, what = "field"): string[] {
  return compare(what, ours, theirs, (a, b) => compareValues("the type", a, b));
}

function compareValues(what: string, ours: unknown, theirs: unknown): string[] {
  const [here, there] = [JSON.stringify(ours), JSON.stringify(theirs)];
  return here === there ? [] : [`${what} is ${here} here and ${there} there`];
}
