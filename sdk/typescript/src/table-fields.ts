import { boundColumn } from "./binding/bound-column.js";
import { BoundField } from "./binding/bound-field.js";
import { declared, declaredFor, kindOf } from "./binding/specs.js";
import type { ArchetypeInfo, FieldInfo } from "./catalog.js";
import type { Changes } from "./changes.js";
import { type ColumnStorage, createColumn, ItemColumn } from "./column.js";
import { WHOLE } from "./decode-change.js";
import { excerpt, misuse } from "./errors.js";
import { type FieldType, isContinuous, LANES, lanesOf } from "./field-type.js";
import type { ArchetypeSpec } from "./schema.js";
import { TeamFields } from "./team.js";
import type { Column, Item, Value } from "./values.js";

/** A field that can be drawn. */
export interface Drawable {
  readonly column: ColumnStorage;
  readonly lanes: number;
  /** Its place among the smooth fields, or -1. */
  readonly smooth: number;
}

/** A field that the game can name. */
interface Entry {
  readonly field: BoundField;
  /** The values in the server's type. There are none if it does not send the field to a table. */
  readonly source: ColumnStorage | undefined;
  readonly isTeam: boolean;
  /** Its bit in the table's `Changes`, or -1 if no record changes it. */
  readonly bit: number;
}

const ALL_ITEMS = [WHOLE] as const;

/** The fields of one table: in the order that records have them, and by the names that the game asks for. */
export class TableFields {
  readonly columns = Object.create(null) as Record<string, Column>;
  /** What an enter record fills. */
  readonly entering: ColumnStorage[] = [];
  /** Those of audience 0, and the smooth ones among them. */
  readonly updating: ColumnStorage[] = [];
  readonly smooth: ColumnStorage[] = [];
  /** The smooth ones in the server's types, which paths are made of. */
  readonly smoothSources: ColumnStorage[] = [];
  /** A row of each smooth field, for the values that are passed over. */
  readonly discards: ColumnStorage[] = [];
  /** Absent if the archetype has no team fields. */
  readonly team: TeamFields | undefined;
  facing: Drawable | undefined;

  private readonly shown = new Map<string, ColumnStorage>();
  private readonly entries = new Map<string, Entry>();
  private readonly drawables = new Map<string, Drawable>();
  private readonly itemColumns: ItemColumn[] = [];

  constructor(
    private readonly info: ArchetypeInfo,
    private readonly spec: ArchetypeSpec | undefined,
  ) {
    for (const field of info.fields)
      if (field.audience === "all" || field.audience === "enter") this.addColumn(field);
    const teamFields = info.fields.filter(({ audience }) => audience === "team");
    if (teamFields.length > 0) this.team = new TeamFields(teamFields, this.updating.length);
    teamFields.forEach((field, place) => {
      const { columns, firstBit } = this.team!;
      this.addEntry(field, columns[place], firstBit + place);
    });
    this.addAbsent();
    this.publish();
  }

  value(row: number, name: string, out: number[] | undefined): Value | undefined {
    const entry = this.entry(name);
    const at = this.placeOf(row, entry);
    return at < 0 ? undefined : entry.field.named(entry.source!.value(at, out));
  }

  teamValue(row: number, name: string, out: number[] | undefined): Value | undefined {
    if (this.entries.get(name)?.isTeam || declared(this.spec?.team, name))
      return this.value(row, name, out);
    throw this.lacking("team field", name);
  }

  changed(row: number, name: string, changes: Changes): boolean {
    const entry = this.entries.get(name);
    if (!entry?.source) return false;
    if (!entry.isTeam && changes.hasEntered(row)) return true;
    return entry.bit >= 0 && changes.hasField(row, entry.bit);
  }

  changedItems(row: number, name: string, changes: Changes): Item[] {
    const entry = this.entry(name);
    const { source, field } = entry;
    const at = this.placeOf(row, entry);
    if (at < 0 || !(source instanceof ItemColumn)) return [];
    return field.items(
      source.value(at),
      changes.hasEntered(row) ? ALL_ITEMS : source.named.get(at),
    );
  }

  drawable(name: string): Drawable {
    const drawable = this.drawables.get(name);
    if (drawable) return drawable;
    throw this.lacking("float, angle, vector or quaternion", name);
  }

  clearChanges(): void {
    const { itemColumns } = this;
    for (let i = 0; i < itemColumns.length; i++)
      if (itemColumns[i].named.size > 0) itemColumns[i].named.clear();
  }

  resize(capacity: number): void {
    this.team?.resize(capacity);
    for (const column of this.entering) column.resize(capacity);
    this.publish();
  }

  replaceWithLast(row: number, last: number): void {
    const { entering } = this;
    this.team?.replaceWithLast(row, last);
    for (let i = 0; i < entering.length; i++) entering[i].replaceWithLast(row, last);
  }

  clear(): void {
    this.team?.clear();
    for (const column of this.entering) column.clear();
    this.publish();
  }

  private addColumn(field: FieldInfo): void {
    const { name, audience, type } = field;
    const source = createColumn(type);
    const bound = this.addEntry(field, source, audience === "all" ? this.updating.length : -1);
    const column = bound && declared(this.spec?.fields, name) ? boundColumn(bound, source) : source;
    this.entering.push(column);
    if (audience === "all") this.updating.push(column);
    const smooth = field.smooth ? this.smooth.push(column) - 1 : -1;
    if (field.smooth) this.addSmooth(source, type);
    const drawable = { column: source, lanes: lanesOf(type), smooth };
    if (field === this.info.facing) this.facing = drawable;
    if (!bound) return;
    this.shown.set(name, column);
    if (isContinuous(type)) this.drawables.set(name, drawable);
  }

  private addSmooth(source: ColumnStorage, type: FieldType): void {
    const discard = createColumn(type);
    discard.resize(1);
    this.discards.push(discard);
    this.smoothSources.push(source);
  }

  /** Should a catalog repeat a name, only the first field gets one. */
  private addEntry(info: FieldInfo, source: ColumnStorage, bit: number): BoundField | undefined {
    const { fields } = this.info;
    if (source instanceof ItemColumn) this.itemColumns.push(source);
    if (fields.find(({ name }) => name === info.name) !== info) return undefined;
    const spec =
      declaredFor(this.spec?.fields, info, fields) ?? declaredFor(this.spec?.team, info, fields);
    const field = new BoundField(info.type, spec);
    this.entries.set(info.name, { field, source, isTeam: info.audience === "team", bit });
    return field;
  }

  /** Makes good what the client's schema promises and the server's fields do not. */
  private addAbsent(): void {
    const { fields = {}, team = {} } = this.spec ?? {};
    for (const [name, spec] of Object.entries({ ...team, ...fields })) {
      if (this.entries.has(name)) continue;
      const field = new BoundField(undefined, spec);
      this.entries.set(name, { field, source: undefined, isTeam: false, bit: -1 });
    }
    for (const [name, spec] of Object.entries(fields)) {
      let column = this.shown.get(name);
      if (!column) {
        column = boundColumn(new BoundField(undefined, spec), undefined);
        this.entering.push(column);
        this.shown.set(name, column);
      }
      if (typeof spec !== "string" || this.drawables.has(name)) continue;
      const kind = kindOf(spec);
      const lanes = kind === "real" || kind === "angle" ? 1 : LANES[kind as keyof typeof LANES];
      if (lanes) this.drawables.set(name, { column, lanes, smooth: -1 });
    }
  }

  /** A row's place in a field's source, or -1 if the field is absent. */
  private placeOf(row: number, { source, isTeam }: Entry): number {
    return !source ? -1 : isTeam ? this.team!.slotOf(row) : row;
  }

  private entry(name: string): Entry {
    const entry = this.entries.get(name);
    if (entry) return entry;
    throw this.lacking("column or team field", name);
  }

  private lacking(what: string, name: string) {
    return misuse(`${this.info.name} has no ${what} ${JSON.stringify(excerpt(String(name)))}`);
  }

  private publish(): void {
    for (const [name, { data }] of this.shown) this.columns[name] = data;
  }
}
