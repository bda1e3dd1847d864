// How vectors/README.md writes values, types and a client's state.
import type {
  Ball,
  Box,
  Catalog,
  FieldInfo,
  FieldType,
  Store,
  Table,
  Value,
} from "../../src/index.js";

export const hex = (bytes: Uint8Array | number[] | string) =>
  `x${Buffer.from(bytes).toString("hex")}`;
export const unhex = (word: string) => Buffer.from(word.slice(1), "hex");
export const line = (...words: (string | number | bigint | boolean | undefined)[]) =>
  words.map((word) => (typeof word === "boolean" ? Number(word) : (word ?? "-"))).join(" ");

export const near = (values: readonly number[]) => values.map((value) => `~${value}`);

function real(value: number) {
  const bytes = Buffer.alloc(8);
  bytes.writeDoubleBE(value);
  return bytes.toString("hex");
}

const reals = (values: readonly number[]) => values.map(real).join();
export const parseReals = (word: string) =>
  word.split(",").map((bits) => Buffer.from(bits, "hex").readDoubleBE());

function spellValue(type: FieldType, value: Value): string {
  switch (type.kind) {
    case "bool":
      return String(Number(value));
    case "integer":
    case "enum":
    case "reference":
      return (value as number | bigint).toString();
    case "string":
    case "bytes":
    case "extension":
      return hex(value as string | Uint8Array);
    case "list":
      return `[${(value as Value[]).map((item) => spellValue(type.element, item)).join(";")}]`;
    case "box":
      return reals([...(value as Box).min, ...(value as Box).max]);
    case "ball":
      return reals([...(value as Ball).center, (value as Ball).radius]);
    default:
      return reals([value].flat() as number[]);
  }
}

export function parseValue(type: FieldType, word: string): Value {
  switch (type.kind) {
    case "bool":
      return word === "1";
    case "integer":
      return type.bits === 64 ? BigInt(word) : Number(word);
    case "enum":
    case "reference":
      return Number(word);
    case "string":
      return unhex(word).toString();
    case "bytes":
    case "extension":
      return unhex(word);
    case "list":
      return word === "[]"
        ? []
        : word
            .slice(1, -1)
            .split(";")
            .map((item) => parseValue(type.element, item));
    case "box": {
      const numbers = parseReals(word);
      return { min: numbers.splice(0, numbers.length / 2), max: numbers };
    }
    case "ball": {
      const numbers = parseReals(word);
      return { center: numbers.slice(0, -1), radius: numbers.at(-1)! };
    }
    default:
      return "element" in type ? parseReals(word) : parseReals(word)[0];
  }
}

const CODES = { bool: 1, reference: 24, box: 25, ball: 26, vec2: 17, vec3: 18 };

function spellType(type: FieldType): string {
  switch (type.kind) {
    case "integer":
      if (type.variable) return `${type.signed ? 11 : 10}(${type.bits})`;
      return String((type.signed ? 6 : 2) + Math.log2(type.bits / 8));
    case "float":
      return String(12 + Math.log2(type.bits / 16));
    case "quantized":
      return `15(${reals([type.min, type.max])},${type.bits})`;
    case "angle":
      return `16(${type.bits})`;
    case "enum":
      return `20(${type.names.map(hex).join()})`;
    case "string":
      return `21(${type.cap})`;
    case "bytes":
    case "extension":
      return `22(${type.cap})`;
    case "list":
      return `23(${type.cap},${spellType(type.element)})`;
    case "quat":
      return `${type.packed ? 27 : 19}(${spellType(type.element)})`;
    default:
      return CODES[type.kind] + ("element" in type ? `(${spellType(type.element)})` : "");
  }
}

export function spellCatalog(catalog: Catalog): string[] {
  const fields = (list: readonly FieldInfo[]) =>
    list.map(({ name, audience, type, smooth }) => {
      const code = ["all", "enter", "owner", "none", "team"].indexOf(audience);
      return `${name}:${code}${smooth ? "s" : ""}:${spellType(type)}`;
    });
  return [
    line("world", catalog.tickHz, catalog.requestRate, catalog.requestDepth, catalog.groupLimit),
    ...catalog.archetypes.map((item) =>
      line(
        "archetype",
        item.name,
        ["none", "static", "moving"].indexOf(item.position),
        item.referable,
        item.writtenEvery,
        ...fields(item.fields),
      ),
    ),
    ...catalog.commands.map((item) =>
      line(item.input ? "input" : "command", item.name, real(item.rate), ...fields(item.fields)),
    ),
    ...catalog.events.map((item) =>
      line("event", item.name, item.reliable, ...fields(item.fields)),
    ),
    ...catalog.sets.map((item) =>
      line(
        "set",
        item.name,
        ["region", "explicit", "shared"].indexOf(item.selector),
        item.signed,
        item.requestable,
        ...item.members.map(({ archetype, keyField }) => `${archetype}.${keyField}`),
      ),
    ),
    ...catalog.realmKinds.map((name) => line("kind", name)),
    ...catalog.profiles.map((name) => line("profile", name)),
  ];
}

export const spellValues = (
  fields: readonly FieldInfo[],
  values: Readonly<Record<string, Value>>,
) => fields.map(({ name, type }) => spellValue(type, values[name]));

function namedValues(fields: readonly FieldInfo[], values: Readonly<Record<string, Value>>) {
  return fields
    .filter(({ name }) => name in values)
    .map(({ name, type }) => `${name}=${spellValue(type, values[name])}`);
}

/** A rotation is worked out as f64s, and its column is that of its element, which may be narrower. */
export function asStored(word: string, table: Table | undefined): string {
  const [name, value] = word.split("=");
  const type = table?.info.fields.find((field) => field.name === name)?.type;
  const isRounded = type?.kind === "quat" && table?.columns[name] instanceof Float32Array;
  return isRounded ? `${name}=${reals(parseReals(value).map(Math.fround))}` : word;
}

function rowValues(table: Table, row: number) {
  const values = Object.create(null) as Record<string, Value>;
  for (const { name, type } of table.info.fields.filter(({ name }) => name in table.columns)) {
    const column = table.columns[name];
    const lanes = { vec2: 2, vec3: 3, quat: 4 }[type.kind as string];
    values[name] = lanes ? [...column.slice(row * lanes, (row + 1) * lanes)] : column[row];
  }
  for (const { name, audience } of table.info.fields) {
    const isFirst = table.info.fields.find((field) => field.name === name)!.audience === "team";
    const value = audience === "team" && isFirst ? table.teamValue(row, name) : undefined;
    if (value !== undefined) values[name] = value;
  }
  return values;
}

function entities(store: Store) {
  const ids = store.tables.flatMap((table) => [...table.ids.subarray(0, table.count)]);
  return ids.sort((a, b) => a - b).map((id) => store.entity(id)!);
}

function position(store: Store, table: Table, row: number, tick: number) {
  if (table.info.position === "none") return undefined;
  return reals(table.position(row, tick).slice(0, store.realm!.axes));
}

export function spellDrawing(store: Store, tick: number): string[] {
  return entities(store).flatMap(({ id, table, row }) => [
    ...(table.info.position === "none"
      ? []
      : [
          line(
            "at",
            id,
            position(store, table, row, tick),
            ...near(table.drawnPosition(row, tick)),
          ),
        ]),
    ...table.info.fields
      .filter(({ smooth }) => smooth)
      .map(({ name }) => line("smooth", id, name, ...near(table.drawnVector(row, name, tick)))),
  ]);
}

const OBSERVERS = ["nothing", "world", "sphere", "clientRegion"];

export function spellStore(store: Store, eventsLost: bigint): string[] {
  const { realm, view, aggregate, fog, catalog } = store;
  const sets = (catalog?.sets ?? []).map(({ name }) => ({ name, groups: store.groups(name) }));
  const repeats = sets.reduce((sum, { groups }) => sum + groups.repeatedCompletions, 0);
  const out = [
    `store tick=${store.tick} complete=${Number(store.complete)} applied=${store.lastApplied} lost=${eventsLost} repeats=${repeats}`,
  ];
  if (realm)
    out.push(
      line(
        "realm",
        realm.id,
        realm.kind,
        realm.tag,
        realm.bits,
        reals(realm.min),
        reals(realm.max),
        real(realm.cell),
      ),
    );
  if (store.tick !== 0) {
    const observer =
      typeof view.observer === "number" ? view.observer : OBSERVERS.indexOf(view.observer);
    out.push(
      line(
        "view",
        view.profile,
        observer,
        real(view.radius),
        real(view.leaveRadius),
        view.detail,
        view.cadence,
      ),
    );
  }
  for (const { id, table, row } of entities(store)) {
    out.push(
      line(
        "entity",
        id,
        table.name,
        table.serials[row],
        position(store, table, row, store.tick),
        ...namedValues(table.info.fields, rowValues(table, row)),
      ),
    );
  }
  for (const { serial, archetype, id, position, fields } of store.owned) {
    out.push(
      line(
        "owned",
        serial,
        archetype,
        id,
        position && reals(position),
        ...namedValues(store.table(archetype).info.fields, fields),
      ),
    );
  }
  const order = (name: string) => store.tables.indexOf(store.table(name));
  const tiles = [...aggregate.tiles()].sort(
    (a, b) => a.x - b.x || a.y - b.y || a.z - b.z || order(a.archetype) - order(b.archetype),
  );
  if (tiles.length > 0) out.push(line("aggregate", real(aggregate.tileSide), aggregate.axes));
  for (const { x, y, z, archetype } of tiles)
    out.push(line("tile", x, y, z, archetype, aggregate.count(archetype, x, y, z)));
  const lit = [...fog.lit()].sort((a, b) => a[0] - b[0] || a[1] - b[1]);
  if (fog.tileSide !== 0)
    out.push(line("fog", real(fog.tileSide), ...fog.size, ...lit.map(String)));
  for (const { name, groups } of sets) {
    if (groups.complete().length > 0) out.push(line("complete", name, ...groups.complete()));
    if (groups.leftOut !== 0) out.push(line("left-out", name, groups.leftOut));
  }
  return out;
}

export function spellChanges(store: Store): string[] {
  return [
    ...store.tables.flatMap((table) =>
      (["entered", "updated", "left"] as const)
        .filter((list) => table[list].length > 0)
        .map((list) => line(list, table.name, ...table[list])),
    ),
    ...store.catalog!.sets.flatMap(({ name }) =>
      store.groups(name).changes.map(({ kind, key }) => line("group", name, kind, key)),
    ),
  ];
}
