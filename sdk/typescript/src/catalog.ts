import { CHECKSUM_BYTES } from "./checksum.js";
import { isMarked, readMask, valueDecoder } from "./decode-value.js";
import { excerpt, KenningError, malformed } from "./errors.js";
import { type FieldType, holdsPacked, isContinuous, isPacked, readType } from "./field-type.js";
import { Reader } from "./reader.js";
import type { Value } from "./values.js";

/** A field of an archetype, a command or an event. */
export interface FieldInfo {
  readonly name: string;
  /** When it travels: always, on enter, to the owner alone, to its team, or never. */
  readonly audience: "all" | "enter" | "owner" | "team" | "none";
  readonly type: FieldType;
  /** Whether it is drawn between ticks. */
  readonly smooth: boolean;
  /** For a command's field, what is sent when the game gives no value. */
  readonly default?: Value;
}

/** A declared kind of entity. */
export interface ArchetypeInfo {
  readonly name: string;
  readonly position: "none" | "static" | "moving";
  /** Whether its entities bring a serial, so that references and commands can name them. */
  readonly referable: boolean;
  readonly fields: readonly FieldInfo[];
  /** The ticks from one write of its entities to the next, over which a smooth field's change is drawn. */
  readonly writtenEvery: number;
  /** The one of its fields that turns it, and its children with it. */
  readonly facing: FieldInfo | undefined;
}

/** A declared command. */
export interface CommandInfo {
  readonly name: string;
  /** How many the server accepts in a second. */
  readonly rate: number;
  readonly fields: readonly FieldInfo[];
  /** Whether a client makes one for each tick, with `sendInput`. */
  readonly input: boolean;
}

/** A declared event. */
export interface EventInfo {
  readonly name: string;
  readonly reliable: boolean;
  readonly fields: readonly FieldInfo[];
}

/** A declared group set. */
export interface SetInfo {
  readonly name: string;
  readonly selector: "region" | "explicit" | "shared";
  readonly signed: boolean;
  /** Whether clients may subscribe to its groups. */
  readonly requestable: boolean;
  /** Indices into the catalog's archetypes, and into that archetype's fields. */
  readonly members: readonly { readonly archetype: number; readonly keyField: number }[];
}

/** A catalog in the form to cache. */
export interface CachedCatalog {
  /** The server's eight hash bytes, in order, as 16 lower-case hex digits. */
  readonly hash: string;
  /** The catalog as it travels, and then a checksum. */
  readonly bytes: Uint8Array;
}

/** Everything that the server has declared. */
export interface Catalog extends CachedCatalog {
  readonly tickHz: number;
  readonly requestRate: number;
  readonly requestDepth: number;
  readonly groupLimit: number;
  readonly archetypes: readonly ArchetypeInfo[];
  readonly commands: readonly CommandInfo[];
  readonly events: readonly EventInfo[];
  readonly sets: readonly SetInfo[];
  readonly realmKinds: readonly string[];
  readonly profiles: readonly string[];
}

const MAX_ITEMS = 1024;
const MAX_GROUP_SETS = 256;
const MAX_FIELDS = 64;
const AUDIENCES = ["all", "enter", "owner", "none", "team"] as const;
const SMOOTH = 128;

export function parseCatalog({ hash, bytes }: CachedCatalog): Catalog {
  const reader = new Reader(bytes.subarray(0, -CHECKSUM_BYTES));
  let world: ReturnType<typeof readWorld> | undefined;
  const archetypes = new Items<ArchetypeInfo>("archetypes", MAX_ITEMS);
  const commands = new Items<CommandInfo>("commands", MAX_ITEMS);
  const events = new Items<EventInfo>("events", MAX_ITEMS);
  const sets = new Items<SetInfo>("group sets", MAX_GROUP_SETS);
  const realmKinds = new Items<string>("realm kinds", MAX_ITEMS);
  const profiles = new Items<string>("profiles", MAX_ITEMS);

  while (reader.more) {
    const tag = reader.var32();
    const outer = reader.enter();
    if (tag === 1) {
      if (world) throw malformed("the catalog has two World sections");
      world = readWorld(reader);
    } else if (tag === 3) archetypes.add(readArchetype(reader));
    else if (tag === 5) commands.add(readCommand(reader));
    else if (tag === 7) events.add(readEvent(reader));
    else if (tag === 9) sets.add(readGroupSet(reader));
    else if (tag === 11) realmKinds.add(reader.string());
    else if (tag === 13) profiles.add(reader.string());
    else if (tag % 2 === 1) {
      throw new KenningError(
        "unsupported",
        `the catalog requires section ${tag}, which this SDK does not know: upgrade it`,
      );
    }
    reader.leave(outer);
  }

  if (!world) throw malformed("the catalog has no World section");
  for (const { name, members } of sets.list) {
    if (members.some((member) => !archetypes.list[member.archetype]?.fields[member.keyField])) {
      throw malformed(`group set ${JSON.stringify(name)} names a key field that does not exist`);
    }
  }
  return {
    hash,
    bytes,
    ...world,
    archetypes: archetypes.list,
    commands: commands.list,
    events: events.list,
    sets: sets.list,
    realmKinds: realmKinds.list,
    profiles: profiles.list,
  };
}

/** The index of the item that the application named, or an error that lists the choices. */
export function indexByName(
  items: readonly { name: string }[],
  name: string,
  what: string,
): number {
  const index = items.findIndex((item) => item.name === name);
  if (index >= 0) return index;
  const known = items.map((item) => JSON.stringify(item.name)).join(", ") || "none";
  throw new KenningError(
    "schema",
    `the server has no ${what} ${JSON.stringify(excerpt(String(name)))}; it has ${excerpt(known, 1024)}`,
  );
}

/** The items that their names stand for. Should a catalog repeat a name, it means the first. */
export function findableByName<T extends { name: string }>(items: readonly T[]): T[] {
  const firsts = new Map<string, T>();
  for (const item of items) if (!firsts.has(item.name)) firsts.set(item.name, item);
  return [...firsts.values()];
}

/** A list of bounded length. */
class Items<T> {
  readonly list: T[] = [];

  constructor(
    private readonly what: string,
    private readonly limit: number,
  ) {}

  add(item: T): void {
    if (this.list.length === this.limit) throw malformed(`over ${this.limit} ${this.what}`);
    this.list.push(item);
  }
}

function readWorld(reader: Reader) {
  return {
    tickHz: reader.within(1, 1000, "the tick rate"),
    requestRate: reader.within(1, Infinity, "the request rate"),
    requestDepth: reader.within(1, Infinity, "the request depth"),
    groupLimit: reader.var32(),
  };
}

function readArchetype(reader: Reader): ArchetypeInfo {
  const name = reader.string();
  const position = readChoice(reader, ["none", "static", "moving"], "kind of position");
  const referable = (reader.u8() & 1) !== 0;
  const fields = readFields(reader);
  const writtenEvery = reader.more ? reader.within(1, 1000, "the ticks between writes") : 1;
  const facing = reader.more ? reader.entry(fields, "facing field") : undefined;
  if (facing && !(facing.audience === "all" && ["angle", "quat"].includes(facing.type.kind)))
    throw malformed("a facing is no angle or quaternion that everyone is sent");
  return { name, position, referable, fields, writtenEvery, facing };
}

function readCommand(reader: Reader): CommandInfo {
  const [name, rate, fields] = [reader.string(), reader.f64(), readMessageFields(reader)];
  const input = reader.more && (reader.u8() & 1) !== 0;
  return { name, rate, fields: reader.more ? withDefaults(reader, fields) : fields, input };
}

function withDefaults(reader: Reader, fields: readonly FieldInfo[]): FieldInfo[] {
  const mask = readMask(reader, fields.length);
  return fields.map((field, i) =>
    isMarked(reader, mask, i) ? { ...field, default: valueDecoder(field.type)(reader) } : field,
  );
}

function readEvent(reader: Reader): EventInfo {
  return {
    name: reader.string(),
    reliable: (reader.u8() & 1) !== 0,
    fields: readMessageFields(reader),
  };
}

function readGroupSet(reader: Reader): SetInfo {
  const name = reader.string();
  const selector = readChoice(reader, ["region", "explicit", "shared"], "selector");
  const flags = reader.u8();
  const members = [];
  for (let left = reader.var32(); left > 0; left--) {
    members.push({ archetype: reader.var32(), keyField: reader.var32() });
  }
  return { name, selector, signed: (flags & 1) !== 0, requestable: (flags & 2) !== 0, members };
}

function readFields(reader: Reader): FieldInfo[] {
  const fields = new Items<FieldInfo>("fields", MAX_FIELDS);
  for (let left = reader.var32(); left > 0; left--) {
    const [name, audience, type] = [reader.string(), reader.u8(), readType(reader)];
    const smooth = audience === SMOOTH;
    if (smooth && !(type.kind === "quat" ? isPacked(type) : isContinuous(type)))
      throw malformed(`a smooth field of type ${type.kind}`);
    fields.add({ name, audience: AUDIENCES[audience & ~SMOOTH] ?? "none", type, smooth });
  }
  return fields.list;
}

function readMessageFields(reader: Reader): FieldInfo[] {
  const fields = readFields(reader);
  if (fields.some((field) => field.audience !== "all"))
    throw malformed("a field of a command or an event has an audience");
  if (fields.some(({ type }) => holdsPacked(type)))
    throw malformed("a field of a command or an event is a rotation");
  return fields;
}

function readChoice<const T>(reader: Reader, choices: readonly T[], what: string): T {
  const index = reader.u8();
  if (index >= choices.length) throw malformed(`unknown ${what} ${index}`);
  return choices[index];
}

export function hasInputs({ commands }: Catalog): boolean {
  return commands.some(({ input }) => input);
}

/** Whether anything of the archetype is drawn between ticks, and so can come in a datagram. */
export function isFluid({ position, fields }: ArchetypeInfo): boolean {
  return position === "moving" || fields.some(({ smooth }) => smooth);
}
