import type { ArchetypeInfo, Catalog, FieldInfo } from "./catalog.js";
import { isMarked, readMask, valueDecoder, type ValueDecoder } from "./decode-value.js";
import { malformed } from "./errors.js";
import { ID_LIMIT } from "./id-list.js";
import type { Reader } from "./reader.js";
import type { OwnedEntity, ReceivedEvent } from "./schema.js";
import type { Value } from "./values.js";

interface Layout {
  readonly name: string;
  readonly fields: readonly { readonly name: string; readonly decode: ValueDecoder }[];
}

const MAX_OWNED = 64;

/** Reads the records that become plain objects and not rows: events and owned entities. */
export class RecordDecoder {
  private readonly events: readonly Layout[];
  private readonly owned: readonly Layout[];

  constructor(catalog: Catalog) {
    this.events = catalog.events.map(({ name, fields }) => layout(name, fields));
    this.owned = catalog.archetypes.map(ownerLayout);
  }

  readEvent(reader: Reader): ReceivedEvent {
    reader.countObject();
    const event = reader.entry(this.events, "event");
    const fields = Object.create(null) as Record<string, Value>;
    for (const { name, decode } of event.fields) keepFirst(fields, name, decode(reader));
    return { name: event.name, fields };
  }

  /** Reads an Owner block's list. `axes` is 0 outside any realm. */
  readOwned(reader: Reader, before: readonly OwnedEntity[], axes: number): OwnedEntity[] {
    const owned: OwnedEntity[] = [];
    for (let left = reader.within(0, MAX_OWNED, "the owned count"); left > 0; left--) {
      const entity = this.readOwnedRecord(reader, before, axes);
      if (owned.some(({ serial }) => serial === entity.serial))
        throw malformed("an entity is owned twice");
      owned.push(entity);
    }
    return owned;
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
    const position = readExactPosition(reader, axes);
    const previous = before.find((entity) => entity.serial === serial);
    if (previous && previous.archetype !== archetype.name)
      throw malformed("an owned entity changed archetype");

    const fields = Object.create(null) as Record<string, Value>;
    const mask = readMask(reader, archetype.fields.length);
    archetype.fields.forEach(({ name, decode }, i) => {
      if (isMarked(reader, mask, i)) keepFirst(fields, name, decode(reader));
      else if (previous) keepFirst(fields, name, previous.fields[name]);
      else throw malformed("a newly owned entity lacks a field");
    });
    const id = idPlusOne === 0 ? undefined : idPlusOne - 1;
    return { archetype: archetype.name, serial, id, position, fields };
  }
}

/** Should a catalog repeat a name, it means the first field. */
function keepFirst(fields: Record<string, Value>, name: string, value: Value): void {
  fields[name] ??= value;
}

function layout(name: string, fields: readonly FieldInfo[]): Layout {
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

function readExactPosition(reader: Reader, axes: number): number[] | undefined {
  const form = reader.u8();
  if (form === 0) return undefined;
  if (form > 2) throw malformed(`an owned position of form ${form}`);
  if (axes === 0) throw malformed("an owned position outside any realm");
  return form === 1 ? reader.f64s(axes) : Array.from({ length: axes }, () => reader.f32());
}
