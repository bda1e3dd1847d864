import { declaredFor } from "./binding/specs.js";
import { type Catalog, isFluid } from "./catalog.js";
import { malformed, overLimit } from "./errors.js";
import { Forest } from "./forest.js";
import { IdIndex } from "./id-index.js";
import { ID_BITS, ID_LIMIT, isId } from "./id-list.js";
import type { World } from "./placement.js";
import type { Reader } from "./reader.js";
import type { RealmBlock } from "./realm.js";
import type { ArchetypeSpec, Schema } from "./schema.js";
import type { Table } from "./table.js";
import { TableState } from "./table-state.js";

/** Where a held entity is. The row is good until the next frame. */
export interface EntityRef {
  readonly id: number;
  readonly table: Table;
  readonly row: number;
}

/** All held entities: routes each record to its table. */
export class Entities {
  readonly tables: readonly TableState[];
  /** Those that motion records can be about. */
  private readonly fluid: readonly TableState[];
  /** Those that the block being read has had records for. */
  private readonly touched: TableState[] = [];
  private readonly index = new IdIndex();
  private readonly idsBySerial = new Map<number, number>();
  private readonly absentTables = new Map<string, Table>();
  private readonly world: World;
  /** The ids whose trails this frame has begun. */
  private readonly trailing: number[] = [];

  constructor(
    { archetypes, tickHz }: Pick<Catalog, "archetypes" | "tickHz">,
    schema: Schema | undefined,
    private readonly limit: number,
  ) {
    const tables: TableState[] = [];
    this.world = { tables, index: this.index, tickHz, forest: undefined };
    for (const info of archetypes) {
      const spec = declaredFor(schema?.archetypes, info, archetypes);
      tables.push(new TableState(info, tables.length, this.world, spec));
    }
    this.tables = tables;
    this.fluid = this.tables.filter(({ info }) => isFluid(info));
  }

  get count(): number {
    return this.index.size;
  }

  get reparented(): Uint32Array {
    return Uint32Array.from(this.world.forest?.reparented ?? []).sort();
  }

  /** Whether any has a velocity. */
  get holdsMotion(): boolean {
    for (let i = 0; i < this.tables.length; i++) if (this.tables[i].holdsMotion) return true;
    return false;
  }

  find(id: number): EntityRef | undefined {
    const slot = isId(id) ? this.index.find(id) : -1;
    if (slot < 0) return undefined;
    return { id, table: this.tables[this.index.tableAt(slot)], row: this.index.rowAt(slot) };
  }

  resolve(serial: number): EntityRef | undefined {
    const id = this.idsBySerial.get(serial);
    return id === undefined ? undefined : this.find(id);
  }

  /** The table of an archetype that only the client has. */
  absentTable(name: string, spec: ArchetypeSpec): Table {
    let table = this.absentTables.get(name);
    if (table) return table;
    const { position } = spec;
    const info = {
      name,
      position,
      referable: false,
      fields: [],
      writtenEvery: 1,
      facing: undefined,
    };
    table = new TableState(info, 0, { tables: [], index: new IdIndex(), tickHz: 1 }, spec);
    this.absentTables.set(name, table);
    return table;
  }

  clearChanges(): void {
    this.world.forest?.clearChanges();
    for (const table of this.tables) table.clearChanges();
  }

  reset(block: RealmBlock | undefined, children: ReadonlySet<number> | undefined): void {
    this.world.forest = undefined;
    this.trailing.length = 0;
    this.index.clear();
    this.idsBySerial.clear();
    for (const table of this.tables) table.reset(block, children);
  }

  readEnters(reader: Reader): void {
    while (reader.more) {
      const id = readId(reader);
      if (this.index.find(id) >= 0) throw malformed(`an enter of id ${id}, which is held`);
      if (this.count >= this.limit) throw overLimit("entities", this.limit);
      const table = reader.entry(this.tables, "archetype");
      let serial = 0;
      if (table.info.referable) {
        serial = reader.var53();
        if (serial === 0 || this.idsBySerial.has(serial))
          throw malformed(`an enter of serial ${serial}, which is 0 or held`);
        this.idsBySerial.set(serial, id);
      }
      table.readEnter(reader, id, serial);
    }
  }

  /** Reads records that cover the `span` ticks up to `tick`. */
  readUpdates(reader: Reader, tick: number, idBits: number, span: number): void {
    const { index, tables } = this;
    while (reader.more) {
      const id = readPackedId(reader, idBits);
      const slot = index.find(id);
      if (slot < 0) throw malformed(`an update of id ${id}, which is not held`);
      this.touch(tables[index.tableAt(slot)]).readUpdate(reader, index.rowAt(slot), id, span);
    }
    this.endRecords(tick - span);
  }

  /** Reads a Motions block. If datagrams were lost just before its tick, `beforeGap` is the last that came. */
  readMotions(reader: Reader, tick: number, idBits: number, beforeGap: number): void {
    const { index, fluid } = this;
    const span = reader.within(1, Infinity, "a span");
    const horizon = reader.within(span, Infinity, "a horizon");
    const covered = Math.max(Math.min(tick - span, beforeGap), tick - horizon);
    const coverage = { tick, horizon, covered };
    const placeBits = 32 - Math.clz32(Math.max(fluid.length - 1, 0));
    while (reader.more) {
      const id = readPackedId(reader, idBits);
      const place = reader.bits(placeBits);
      if (place >= fluid.length) throw malformed(`the catalog has no fluid archetype ${place}`);
      const table = fluid[place];
      const slot = index.find(id);
      const row = slot >= 0 && index.tableAt(slot) === table.number ? index.rowAt(slot) : -1;
      this.touch(table).readMotionRecord(reader, row, id, coverage);
    }
    this.endRecords(covered);
  }

  readTeamRecords(reader: Reader): void {
    const { index, tables } = this;
    while (reader.more) {
      const id = readId(reader);
      const slot = index.find(id);
      if (slot < 0) throw malformed(`a team record of id ${id}, which is not held`);
      tables[index.tableAt(slot)].readTeamRecord(reader, index.rowAt(slot), id);
    }
  }

  readLeaves(reader: Reader): void {
    while (reader.more) {
      const id = readId(reader);
      const slot = this.index.find(id);
      if (slot < 0) throw malformed(`a leave of id ${id}, which is not held`);
      const table = this.tables[this.index.tableAt(slot)];
      if (table.info.referable) this.idsBySerial.delete(table.serials[this.index.rowAt(slot)]);
      table.remove(slot);
      this.world.forest?.leave(id);
    }
  }

  readParents(reader: Reader): void {
    while (reader.more) {
      reader.countObject();
      const id = readId(reader);
      const parent = reader.within(0, ID_LIMIT, "a parent's id") - 1;
      const held = this.findPositioned(id);
      if (!held) throw malformed(`a parent record of id ${id}, which is not held with a position`);
      if (held.table.readParent(reader, held.row, parent)) this.trailing.push(id);
      (this.world.forest ??= new Forest()).setParent(id, parent);
    }
  }

  /** Checks what a frame's blocks have left, and says whether they changed the parent of anything that was held. */
  endBlocks(): boolean {
    for (const table of this.tables) table.endFrame();
    if (this.world.forest?.hasNews)
      this.world.forest.settle((id) => this.findPositioned(id) !== undefined);
    return this.trailing.length > 0;
  }

  /** Gives each new trail its last pose, once the whole frame is applied. */
  endTrails(): void {
    for (const id of this.trailing.splice(0)) {
      const held = this.findPositioned(id);
      held?.table.placement.endTrail(held.row);
    }
  }

  private findPositioned(id: number): { table: TableState; row: number } | undefined {
    const held = this.find(id) as { table: TableState; row: number } | undefined;
    return held?.table.info.position === "none" ? undefined : held;
  }

  private touch(table: TableState): TableState {
    if (!table.hasRecords) this.touched.push(table);
    table.hasRecords = true;
    return table;
  }

  private endRecords(covered: number): void {
    while (this.touched.length > 0) this.touched.pop()!.endRecords(covered);
  }
}

function readPackedId(reader: Reader, idBits: number): number {
  const id = reader.wideBits(idBits) - 1;
  return id < 0 ? reader.wideBits(ID_BITS) : id;
}

function readId(reader: Reader): number {
  return reader.within(0, ID_LIMIT - 1, "a network id");
}
