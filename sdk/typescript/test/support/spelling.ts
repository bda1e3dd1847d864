// How vectors/README.md writes a client's state.
import type { Catalog, FieldInfo, Item, Store, Table, Value } from "../../src/index.js";
import {
  line,
  near,
  parseReals,
  real,
  reals,
  spellItems,
  spellRotation,
  spellType,
  spellValue,
} from "./value-spelling.js";

export function spellCatalog(catalog: Catalog): string[] {
  const fields = (list: readonly FieldInfo[]) =>
    list.map(({ name, audience, type, smooth }) => {
      const code = ["all", "enter", "owner", "none", "team"].indexOf(audience);
      return `${name}:${code}${smooth ? "s" : ""}:${spellType(type)}`;
    });
  return [
    line("world", catalog.tickHz, catalog.requestRate, catalog.requestDepth, catalog.groupLimit),
    ...catalog.archetypes.flatMap((item) => [
      line(
        "archetype",
        item.name,
        ["none", "static", "moving"].indexOf(item.position),
        item.referable,
        item.writtenEvery,
        ...fields(item.fields),
      ),
      ...(item.facing ? [line("facing", item.name, item.facing.name)] : []),
    ]),
    ...catalog.commands.flatMap((item) => [
      line(item.input ? "input" : "command", item.name, real(item.rate), ...fields(item.fields)),
      ...item.fields
        .filter((field) => "default" in field)
        .map((field) =>
          line("default", item.name, field.name, spellValue(field.type, field.default!)),
        ),
    ]),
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
  return reals((table.offset(row, tick) ?? table.position(row, tick)).slice(0, store.realm!.axes));
}

function hasPose(table: Table, row: number) {
  const { position, facing } = table.info;
  return table.parent(row) !== undefined || (position !== "none" && facing !== undefined);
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
    ...(hasPose(table, row)
      ? [line("turned", id, ...spellRotation(table.drawnPose(row, tick).rotation))]
      : []),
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
    if (!hasPose(table, row)) continue;
    const pose = table.pose(row, store.tick);
    const numbers = [near(pose.position), spellRotation(pose.rotation), near(table.velocity(row))];
    out.push(line("pose", id, table.parent(row), ...numbers.flat()));
  }
  for (const { serial, archetype, id, position, parent, offset, fields } of store.owned) {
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
    if (offset) out.push(line("owned-parent", serial, parent, reals(offset)));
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

function spellChangedItems(store: Store): string[] {
  const lines = (
    head: string,
    fields: readonly FieldInfo[],
    audiences: string[],
    itemsOf: (name: string) => Item[],
  ) =>
    fields
      .filter(({ audience }) => audiences.includes(audience))
      .map(({ name, type }) => [name, ...spellItems(type, itemsOf(name))])
      .flatMap((words) => (words.length > 1 ? [line(head, ...words)] : []));
  return [
    ...entities(store).flatMap(({ id, table, row }) =>
      lines(`items ${id}`, table.info.fields, ["all", "enter", "team"], (name) =>
        table.changedItems(row, name),
      ),
    ),
    ...store.owned.flatMap((owned) =>
      lines(
        `owned-items ${owned.serial}`,
        store.table(owned.archetype).info.fields,
        ["owner"],
        (name) => store.changedOwnedItems(owned, name),
      ),
    ),
  ];
}

export function spellChanges(store: Store, withItems: boolean): string[] {
  return [
    ...store.tables.flatMap((table) =>
      (["entered", "updated", "left"] as const)
        .filter((list) => table[list].length > 0)
        .map((list) => line(list, table.name, ...table[list])),
    ),
    ...(withItems ? spellChangedItems(store) : []),
    ...store.catalog!.sets.flatMap(({ name }) =>
      store.groups(name).changes.map(({ kind, key }) => line("group", name, kind, key)),
    ),
  ];
}
