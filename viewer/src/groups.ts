import type { EntityRef, FieldInfo, SetInfo, Store, Table } from "@kenning/client";
import { heldFields, isExtent, nameOf } from "./fields.js";

/** What the client has of one group. */
export interface Group {
  readonly set: SetInfo;
  readonly key: bigint;
  readonly isComplete: boolean;
  readonly members: { table: Table; row: number }[];
  /** The member that has its extent, if that is held. */
  region?: { id: number; name: string | undefined };
}

/** Every group that is complete or has a held member. Members whose key does not travel are not found. */
export function groupsOf(store: Store): Group[] {
  return (store.catalog?.sets ?? []).flatMap((set) => {
    const groups = new Map<bigint, Group>();
    for (const key of store.groups(set.name).complete()) {
      groups.set(key, { set, key, isComplete: true, members: [] });
    }
    for (const { archetype, keyField } of set.members) {
      const table = store.tables[archetype];
      const { name, type } = table.info.fields[keyField];
      if (type.kind !== "integer" || !(name in table.columns)) continue;
      const hasExtent = heldFields(table).some(isExtent);
      for (let row = 0; row < table.count; row++) {
        const key = BigInt(table.columns[name][row] as number | bigint);
        if (key === 0n) continue;
        const group = groups.get(key) ?? { set, key, isComplete: false, members: [] };
        groups.set(key, group);
        group.members.push({ table, row });
        if (hasExtent) group.region = { id: table.ids[row], name: nameOf(table, row) };
      }
    }
    return [...groups.values()];
  });
}

/** Whether a region's members are on their way. Its own entity alone may be held for being wide. */
export function isFilling(group: Group, store: Store): boolean {
  const hasBegun = group.members.length > (group.region ? 1 : 0);
  return !group.isComplete && hasBegun && store.view.observer === "sphere";
}

/** Puts names in place of the keys in what `Server::why` says. */
export function nameGroups(why: string, groups: readonly Group[]): string {
  return why.replace(/group (\d+) of "([^"]*)"/, (_, key: string, name: string) => {
    const group = groups.find((it) => it.set.name === name && it.key === BigInt(key));
    if (group?.region?.name) return `${group.region.name} (a group of ${name})`;
    return group?.set.selector === "shared"
      ? `${name} (a group that everyone holds)`
      : `the ${name} with key ${key}`;
  });
}

/** The name of the region whose key is in a field of an entity, if it is such a key. */
export function regionKeyedBy(
  { table, row }: EntityRef,
  field: FieldInfo,
  store: Store,
  groups: readonly Group[],
): string | undefined {
  const isKey = ({ archetype, keyField }: SetInfo["members"][number]) =>
    store.tables[archetype] === table && table.info.fields[keyField] === field;
  const holds = ({ members }: Group) => members.some((it) => it.table === table && it.row === row);
  return groups.find((group) => group.set.members.some(isKey) && holds(group))?.region?.name;
}

export function keyFieldsOf(set: SetInfo, store: Store): string[] {
  return set.members.map(
    ({ archetype, keyField }) => store.tables[archetype].info.fields[keyField].name,
  );
}

export function allKeyFields(store: Store): string[] {
  return store.catalog?.sets.flatMap((set) => keyFieldsOf(set, store)) ?? [];
}
