import { type Aggregate, AggregateState } from "./aggregate.js";
import { catalogHas, type Section } from "./binding/check.js";
import { declared, named } from "./binding/specs.js";
import { type Catalog, indexByName } from "./catalog.js";
import type { Paths } from "./drawing/paths.js";
import { Entities, type EntityRef } from "./entities.js";
import { misuse } from "./errors.js";
import { type Fog, FogState } from "./fog.js";
import { type Groups, GroupSets, NO_GROUPS } from "./groups.js";
import type { Limits } from "./limits.js";
import { Owned } from "./owned.js";
import { NO_VIEW, type Realm, type RealmBlock, type View } from "./realm.js";
import type {
  ArchetypeName,
  ColumnsOf,
  ItemsOf,
  OwnedEntity,
  RowItemsOf,
  RowValuesOf,
  Schema,
  SetName,
  TeamValuesOf,
} from "./schema.js";
import type { Table } from "./table.js";
import type { Item } from "./values.js";

/**
 * The client's copy of the world. It is kept while a session can be resumed, and emptied when the
 * session ends.
 *
 * Whatever describes "the last frame" is replaced by the next one, so read it in `onFrame`.
 */
export interface Store<S extends Schema = Schema> {
  /** The server's declarations, from the first Welcome on. */
  readonly catalog: Catalog | undefined;
  /** The greatest tick of any frame, or 0 before the session's first. */
  readonly tick: number;
  readonly realm: Realm | undefined;
  readonly view: View;
  /** Whether everything in view has arrived. False while the link is down. */
  readonly complete: boolean;
  /** How many entities are held, in all tables. */
  readonly count: number;
  /** One table for each archetype, in catalog order. They last until the catalog changes. */
  readonly tables: readonly Table[];
  /** The held ids whose parent the last frame changed, rising. One that entered with a parent is among them. */
  readonly reparented: Uint32Array;
  /** The entities that the session controls, held or not. There may be up to 64. */
  readonly owned: readonly OwnedEntity<S>[];
  /** The sequence of the last command that the server applied. */
  readonly lastApplied: number;
  /** The number of the last input that `owned` reflects, or 0. */
  readonly lastInput: number;
  readonly aggregate: Aggregate;
  readonly fog: Fog;
  /** The table of an archetype. It is empty if only the schema has that. Throws if there is no catalog yet, or neither has it. */
  table<N extends ArchetypeName<S>>(
    archetype: N,
  ): Table<ColumnsOf<S, N>, TeamValuesOf<S, N>, RowValuesOf<S, N>, RowItemsOf<S, N>>;
  /** The groups of a set, likewise. */
  groups(set: SetName<S>): Groups;
  /** The held entity with a network id. */
  entity(id: number): EntityRef | undefined;
  /** The held entity that a reference's serial names, if there is one right now. */
  resolve(serial: number): EntityRef | undefined;
  /** A table's `changedItems`, for an owner-only field of one of `owned`. */
  changedOwnedItems<
    N extends ArchetypeName<S>,
    F extends keyof ItemsOf<S["archetypes"][N]["owner"]> & string,
  >(
    entity: { readonly archetype: N; readonly serial: number },
    field: F,
  ): ItemsOf<S["archetypes"][N]["owner"]>[F][];
  /**
   * Whether the server declares something, or a field of it, or a member anywhere inside that:
   * `serverHas("commands", "Cast")`, `serverHas("archetypes", "Player", "bag", "weight")`. It is
   * false until there is a catalog.
   */
  serverHas(section: Section, name: string, ...path: string[]): boolean;
}

export class StoreState implements Store {
  catalog: Catalog | undefined;
  tick = 0;
  /** That of the last frame on the stream, which datagrams can be ahead of. */
  frameTick = 0;
  epoch = 0;
  realm: Realm | undefined;
  view = NO_VIEW;
  complete = false;
  ownership = new Owned([], undefined);
  lastApplied = 0;
  lastInput = 0;
  /** The tick that those three are of. */
  ownerStamp = 0;
  /** How many owner states have been taken. */
  ownerStates = 0;
  entities = new Entities({ archetypes: [], tickHz: 1 }, undefined, 0);
  groupSets = new GroupSets([], 0);
  aggregate = new AggregateState([], 0);
  readonly fog = new FogState();

  constructor(readonly schema: Schema | undefined) {}

  get owned(): readonly OwnedEntity[] {
    return this.ownership.list;
  }

  get count(): number {
    return this.entities.count;
  }

  get tables(): readonly Table[] {
    return this.entities.tables;
  }

  get reparented(): Uint32Array {
    return this.entities.reparented;
  }

  table(archetype: string): Table {
    const { archetypes } = this.knownCatalog();
    const spec = declared(this.schema?.archetypes, archetype);
    if (spec && !named(archetypes, archetype)) return this.entities.absentTable(archetype, spec);
    return this.tables[indexByName(archetypes, archetype, "archetype")];
  }

  groups(set: string): Groups {
    const { sets } = this.knownCatalog();
    if (this.schema?.sets.includes(set) && !named(sets, set)) return NO_GROUPS;
    return this.groupSets.sets[indexByName(sets, set, "group set")];
  }

  entity(id: number): EntityRef | undefined {
    return this.entities.find(id);
  }

  resolve(serial: number): EntityRef | undefined {
    return this.entities.resolve(serial);
  }

  changedOwnedItems({ serial }: { readonly serial: number }, field: string): Item[] {
    return this.ownership.changedItems(serial, field);
  }

  serverHas(section: Section, name: string, ...path: string[]): boolean {
    return this.catalog !== undefined && catalogHas(this.catalog, section, name, path);
  }

  /** Readies the empty store for a session. Only the newest store writes to the paths. */
  start(catalog: Catalog, limits: Limits, paths: Paths, isNewest: boolean): void {
    if (catalog !== this.catalog) {
      this.catalog = catalog;
      this.entities = new Entities(catalog, this.schema, limits.entities);
      this.ownership = new Owned(catalog.archetypes, this.schema);
      this.groupSets = new GroupSets(catalog.sets, limits.groups);
      this.aggregate = new AggregateState(catalog.archetypes, limits.tiles);
    }
    for (const table of this.entities.tables) table.usePaths(paths.tables[table.number], isNewest);
  }

  /** Starts afresh on another server, and looks as it does after a reset. */
  move(catalog: Catalog, limits: Limits, paths: Paths, isNewest: boolean): void {
    this.empty();
    this.start(catalog, limits, paths, isNewest);
    this.aggregate.changed = this.fog.changed = true;
  }

  /** Forgets what described the last frame. */
  clearChanges(): void {
    this.groupSets.clearChanges();
    this.ownership.clearChanges();
    this.aggregate.changed = this.fog.changed = false;
    this.entities.clearChanges();
  }

  /** With `children`, which are the ids that will have a parent, the others may keep their paths. */
  reset(block: RealmBlock | undefined, children?: ReadonlySet<number>): void {
    this.realm = block?.realm;
    this.view = NO_VIEW;
    this.ownership.reset();
    this.entities.reset(block, children);
    this.groupSets.reset();
    this.aggregate.reset();
    this.fog.reset();
  }

  /** The link is gone, so nothing is known to be whole. */
  suspend(): void {
    this.complete = false;
    this.groupSets.withdrawAll();
    this.clearChanges();
  }

  /** The session is over. */
  empty(): void {
    for (const table of this.entities.tables) table.usePaths(undefined, false);
    this.reset(undefined);
    this.suspend();
    this.tick = this.frameTick = this.epoch = 0;
    this.lastApplied = this.lastInput = this.ownerStamp = 0;
    for (const set of this.groupSets.sets) set.repeatedCompletions = 0;
  }

  private knownCatalog(): Catalog {
    if (!this.catalog) throw misuse("there is no catalog until the server's Welcome has arrived");
    return this.catalog;
  }
}
