import {
  type ArchetypeInfo,
  type Catalog,
  type CommandInfo,
  type FieldInfo,
  findableByName,
} from "../catalog.js";
import { excerpt, KenningError } from "../errors.js";
import { type FieldType, required } from "../field-type.js";
import type { ArchetypeSpec, FieldSpecs, Schema, TypeSpec } from "../schema.js";
import { typeSpec } from "../schema-of.js";
import { declared, elementSpec, kindOf, named, requiredSpec } from "./specs.js";

/** Where a schema, and a catalog, keep each sort of declaration. */
export type Section = "archetypes" | "commands" | "events" | "sets";

const LONGEST_TYPE = 400;

/** Throws one error that lists everything in which the schema and the catalog cannot be bridged. */
export function checkSchema(schema: Schema, catalog: Catalog): void {
  const conflicts = [
    ...inEach("archetype", schema.archetypes, catalog.archetypes, archetypeConflicts),
    ...inEach("command", schema.commands, catalog.commands, (ours, theirs) =>
      commandConflicts(ours, schema.inputs?.includes(theirs.name), theirs),
    ),
    ...inEach("event", schema.events, catalog.events, (ours, { fields }) =>
      fieldConflicts(ours, fields, false),
    ),
    ...(schema.inputs ?? [])
      .filter((name) => !declared(schema.commands, name))
      .map((name) => `the schema's inputs name command ${quoted(name)}, which it lacks`),
  ];
  if (conflicts.length === 0) return;
  throw new KenningError(
    "schema",
    `the server's catalog cannot be bridged to this client's schema: ${conflicts.join("; ")}`,
  );
}

/** Whether a catalog has a declaration, or a field of it that travels, or a member anywhere inside that. */
export function catalogHas(
  catalog: Catalog,
  section: Section,
  name: string,
  path: readonly string[],
): boolean {
  const item = named<{ name: string; fields?: readonly FieldInfo[] }>(catalog[section], name);
  if (!item || path.length === 0) return item !== undefined;
  const field = named(item.fields ?? [], path[0]);
  let type = field?.audience === "none" ? undefined : field?.type;
  for (const member of path.slice(1)) {
    while (type && "element" in type) type = type.element;
    type = type?.kind === "struct" ? named(type.members, member)?.type : undefined;
  }
  return type !== undefined;
}

function inEach<Ours, Theirs extends { name: string }>(
  what: string,
  ours: Readonly<Record<string, Ours>>,
  theirs: readonly Theirs[],
  conflicts: (ours: Ours, theirs: Theirs) => string[],
): string[] {
  return findableByName(theirs).flatMap((item) => {
    const spec = declared(ours, item.name);
    const found = spec === undefined ? [] : conflicts(spec, item);
    return found.map((conflict) => `in ${what} ${quoted(item.name)}, ${conflict}`);
  });
}

function archetypeConflicts(ours: ArchetypeSpec, { position, fields }: ArchetypeInfo): string[] {
  const conflicts = [ours.fields, ours.owner, ours.team ?? {}].flatMap((specs) =>
    fieldConflicts(specs, fields, false),
  );
  if ((ours.position === "none") === (position === "none")) return conflicts;
  return [`the position is "${ours.position}" here and "${position}" there`, ...conflicts];
}

export function commandConflicts(
  ours: FieldSpecs,
  isInput: boolean | undefined,
  { fields, input }: CommandInfo,
): string[] {
  const conflicts = fieldConflicts(ours, fields, true);
  for (const field of fields) {
    if (declared(ours, field.name) || "default" in field || field.type.kind === "optional")
      continue;
    const type = spelled(typeSpec(field.type));
    conflicts.push(
      `field ${quoted(field.name)} is missing here and ${type} there, with no default`,
    );
  }
  if (isInput === !input) conflicts.push(`it is an input only ${isInput ? "here" : "there"}`);
  return conflicts;
}

function fieldConflicts(ours: FieldSpecs, fields: readonly FieldInfo[], isSent: boolean): string[] {
  return findableByName(fields).flatMap(({ name, audience, type }) => {
    const spec = audience === "none" ? undefined : declared(ours, name);
    const why = spec && obstacle(spec, type, isSent);
    if (!spec || why === undefined) return [];
    const there = spelled(typeSpec(type));
    return [`field ${quoted(name)} is ${spelled(spec)} here and ${there} there${why}`];
  });
}

/** Nothing if two types bridge. Otherwise it is what to add to their spellings, which often say it all. */
function obstacle(ours: TypeSpec, theirs: FieldType, isSent: boolean): string | undefined {
  const [spec, type] = [requiredSpec(ours), required(theirs)];
  if (kindOf(spec) !== kindOf(typeSpec(type))) return "";
  if (typeof spec === "string" || "enum" in spec) return undefined;
  if ("array" in spec && type.kind === "array" && type.length !== spec.length) return "";
  if ("array" in spec && type.kind === "list" && type.cap < spec.length)
    return `, where a list has a cap of ${type.cap}`;
  if ("map" in spec && type.kind === "map" && kindOf(spec.key) !== kindOf(typeSpec(type.key)))
    return "";
  if ("element" in type) return obstacle(elementSpec(spec), type.element, isSent);
  if (!("struct" in spec) || type.kind !== "struct") return "";
  for (const member of findableByName(type.members)) {
    const memberSpec = declared(spec.struct, member.name);
    const why = memberSpec && obstacle(memberSpec, member.type, isSent);
    if (why !== undefined) return `, in member ${quoted(member.name)}${why}`;
    if (!memberSpec && isSent && member.type.kind !== "optional")
      return `, where member ${quoted(member.name)} is no optional`;
  }
  return undefined;
}

function spelled(spec: TypeSpec): string {
  return excerpt(JSON.stringify(spec), LONGEST_TYPE);
}

function quoted(name: string): string {
  return JSON.stringify(excerpt(name));
}
