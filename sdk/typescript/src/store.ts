import { type Aggregate, AggregateState } from "./aggregate.js";
import { type Catalog, indexByName } from "./catalog.js";
import { Entities, type HeldEntity } from "./entities.js";
import { misuse } from "./errors.js";
import { type Groups, GroupsState } from "./groups.js";
import type { Limits } from "./limits.js";
import type { Realm, RealmBlock, View } from "./realm.js";
import type { AnySchema, NameIn, OwnedEntity, Schema, ServerEvent } from "./schema.js";
import type { Table } from "./table.js";

/**
 * The client's copy of the world. It is kept while a session can be resumed, and emptied when the
 * session ends.
 *
 * Whatever describes "the last frame" is replaced by the next one, so read it in `onFrame`.
 */
export interface Store<S extends Schema = AnySchema> {
  /** The server's declarations, from the first Welcome on. */
  readonly catalog: Catalog | undefined;
  /** The tick of the last frame, or 0 before the session's first. */
  readonly tick: number;
  /** Whether the last frame was a reset: everything held before it is gone, with no leaves listed. */
  readonly wasReset: boolean;
  readonly realm: Realm | undefined;
  readonly view: View | undefined;
  /** Whether everything in view has arrived. False while the link is down. */
  readonly complete: boolean;
  /** How many entities are held, in all tables. */
  readonly count: number;
  /** One table for each archetype, in catalog order. They last until the catalog changes. */
  readonly tables: readonly Table[];
  /** The entities that the session controls, held or not. */
  readonly owned: readonly OwnedEntity<S>[];
  /** The sequence of the last command that the server applied. */
  readonly lastApplied: number;
  readonly groups: Groups<S["groupSets"]>;
  readonly aggregate: Aggregate;
  /** The last frame's events, in order. */
  readonly events: readonly ServerEvent<S>[];
  /** How many best-effort events the server has dropped in this session. */
  readonly eventsLost: number;
  /** The table of an archetype. Throws if there is no catalog yet, or it has no such archetype. */
  table<N extends NameIn<S["archetypes"]>>(archetype: N): Table<S["archetypes"][N]>;
  /** The held entity with a network id. */
  find(id: number): HeldEntity | undefined;
  /** The held entity that a reference's serial names, if there is one right now. */
  resolve(serial: number): HeldEntity | undefined;
}

export class StoreState implements Store {
  catalog: Catalog | undefined;
  tick = 0;
  epoch = 0;
  wasReset = false;
  realm: Realm | undefined;
  view: View | undefined;
  complete = false;
  owned: OwnedEntity[] = [];
  lastApplied = 0;
  events: ServerEvent[] = [];
  eventsLost = 0;
  entities = new Entities([], 0);
  groups = new GroupsState([], 0);
  aggregate = new AggregateState([], 0);

  get count(): number {
    return this.entities.count;
  }

  get tables(): readonly Table[] {
    return this.entities.tables;
  }

  table(archetype: string): Table {
    if (!this.catalog) throw misuse("there are no tables until the server's Welcome has arrived");
    return this.tables[indexByName(this.catalog.archetypes, archetype, "archetype")];
  }

  find(id: number): HeldEntity | undefined {
    return this.entities.find(id);
  }

  resolve(serial: number): HeldEntity | undefined {
    return this.entities.resolve(serial);
  }

  adopt(catalog: Catalog, limits: Limits): void {
    if (catalog === this.catalog) return;
    this.catalog = catalog;
    this.entities = new Entities(catalog.archetypes, limits.entities);
    this.groups = new GroupsState(catalog.groupSets, limits.groups);
    this.aggregate = new AggregateState(catalog.archetypes, limits.tiles);
  }

  /** Forgets what described the last frame. */
  clearChanges(): void {
    this.wasReset = false;
    this.events = [];
    this.groups.changes = [];
    this.aggregate.changed = false;
    for (const table of this.entities.tables) table.clearChanges();
  }

  reset(block: RealmBlock | undefined): void {
    this.realm = block?.realm;
    this.view = undefined;
    this.owned = [];
    this.entities.reset(block);
    this.groups.reset();
    this.aggregate.reset();
  }

  /** The link is gone, so nothing is known to be whole. */
  suspend(): void {
    this.complete = false;
    this.groups.withdrawAll();
    this.clearChanges();
  }

  /** The session is over. */
  empty(): void {
    this.reset(undefined);
    this.suspend();
    this.tick = this.epoch = this.lastApplied = this.eventsLost = 0;
    this.groups.repeatedCompletions = 0;
  }
}
