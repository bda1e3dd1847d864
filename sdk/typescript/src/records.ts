import type { ArchetypeInfo, Catalog, FieldInfo } from "./catalog.js";
import { isMarked, readMask, valueDecoder, type ValueDecoder } from "./decode-value.js";
import { malformed } from "./errors.js";
import { ID_LIMIT } from "./id-list.js";
import type { Reader } from "./reader.js";
import type { OwnedEntity, ReceivedEvent } from "./schema.js";
import type { Value } from "./values.js";

export interface Layout {
  readonly name: string;
  readonly fields: readonly { readonly name: string; readonly decode: ValueDecoder }[];
}

/** How an owned entity's position travels. */
const enum Form {
  Absent,
  F64,
  F32,
}

const MAX_OWNED = 64;
/** One coordinate as it travels. */
const coordinate = new DataView(new ArrayBuffer(8));

/** Reads the records that become plain objects and not rows: events and owned entities. */
export class RecordDecoder {
  private readonly events: readonly Layout[];
  private readonly owned: readonly Layout[];
  /** For each entity of the last Owner block. */
  private readonly forms: Form[] = [];

  constructor(catalog: Catalog) {
    this.events = catalog.events.map(({ name, fields }) => layout(name, fields));
    this.owned = catalog.archetypes.map(ownerLayout);
  }

  readEvent(reader: Reader): ReceivedEvent {
    reader.countObject();
    const event = reader.entry(this.events, "event");
    return { name: event.name, fields: readFields(reader, event) };
  }

  /** Reads an Owner block's list. `axes` is 0 outside any realm. */
  readOwned(reader: Reader, before: readonly OwnedEntity[], axes: number): OwnedEntity[] {
    const owned: OwnedEntity[] = [];
    this.forms.length = 0;
    for (let left = reader.within(0, MAX_OWNED, "the owned count"); left > 0; left--) {
      const entity = this.readOwnedRecord(reader, before, axes);
      if (owned.some(({ serial }) => serial === entity.serial))
        throw malformed("an entity is owned twice");
      owned.push(entity);
    }
    return owned;
  }

  /** Reads an Owner step block's steps, and gives the entities where those take them. */
  stepOwned(reader: Reader, before: readonly OwnedEntity[]): OwnedEntity[] {
    return before.map((entity, i) => {
      reader.countObject();
      const position = entity.position?.map((from) => readStep(reader, from, this.forms[i]));
      return { ...entity, position };
    });
  }

  /** Reads an Owner state block's list, and gives the entities as that has them. */
  restateOwned(reader: Reader, before: readonly OwnedEntity[], axes: number): OwnedEntity[] {
    return before.map((entity, i) => {
      reader.countObject();
      const position = readExactPosition(reader, (this.forms[i] = reader.u8()), axes);
      const archetype = this.owned.find(({ name }) => name === entity.archetype)!;
      return { ...entity, position, fields: readOwnerFields(reader, archetype, entity) };
    });
  }

  private readOwnedRecord(
    reader: Reader,
    before: readonly OwnedEntity[],
    axes: number,
  ): OwnedEntity {
    reader.countObject();
    const serial = reader.var53();
    const archetype = reader.entry(this.owned, "archetype");
    const idPlusOne = reader.within(0, ID_LIMIT, "an owned entity's id");
    const form: Form = reader.u8();
    const position = readExactPosition(reader, form, axes);
    this.forms.push(form);
    const previous = before.find((entity) => entity.serial === serial);
    if (previous && previous.archetype !== archetype.name)
      throw malformed("an owned entity changed archetype");
    const fields = readOwnerFields(reader, archetype, previous);
    const id = idPlusOne === 0 ? undefined : idPlusOne - 1;
    return { archetype: archetype.name, serial, id, position, fields };
  }
}

/** Reads a value for each field. */
export function readFields(reader: Reader, record: Layout): Record<string, Value> {
  const fields = Object.create(null) as Record<string, Value>;
  for (const { name, decode } of record.fields) keepFirst(fields, name, decode(reader));
  return fields;
}

function readOwnerFields(
  reader: Reader,
  archetype: Layout,
  previous: OwnedEntity | undefined,
): Record<string, Value> {
  const fields = Object.create(null) as Record<string, Value>;
  const mask = readMask(reader, archetype.fields.length);
  archetype.fields.forEach(({ name, decode }, i) => {
    if (isMarked(reader, mask, i)) keepFirst(fields, name, decode(reader));
    else if (previous) keepFirst(fields, name, previous.fields[name]);
    else throw malformed("a newly owned entity lacks a field");
  });
  return fields;
}

/** Should a catalog repeat a name, it means the first field. */
function keepFirst(fields: Record<string, Value>, name: string, value: Value): void {
  fields[name] ??= value;
}

export function layout(name: string, fields: readonly FieldInfo[]): Layout {
  return {
    name,
    fields: fields.map((field) => ({ name: field.name, decode: valueDecoder(field.type) })),
  };
}

function ownerLayout({ name, fields }: ArchetypeInfo): Layout {
  return layout(
    name,
    fields.filter((field) => field.audience === "owner"),
  );
}

function readExactPosition(reader: Reader, form: Form, axes: number): number[] | undefined {
  if (form === Form.Absent) return undefined;
  if (form > Form.F32) throw malformed(`an owned position of form ${form}`);
  if (axes === 0) throw malformed("an owned position outside any realm");
  return form === Form.F64 ? reader.f64s(axes) : Array.from({ length: axes }, () => reader.f32());
}

function readStep(reader: Reader, from: number, form: Form): number {
  const isF64 = form === Form.F64;
  if (isF64) coordinate.setFloat64(0, from, true);
  else coordinate.setFloat32(0, from, true);
  for (let at = 0; at < (isF64 ? 8 : 4); at += 4)
    coordinate.setInt32(at, coordinate.getInt32(at, true) + reader.zig32(), true);
  const to = isF64 ? coordinate.getFloat64(0, true) : coordinate.getFloat32(0, true);
  if (!Number.isFinite(to)) throw malformed("a NaN or an infinity");
  return to;
}
