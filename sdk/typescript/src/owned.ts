import { Layout } from "./binding/layout.js";
import { declaredFor, named } from "./binding/specs.js";
import type { ArchetypeInfo } from "./catalog.js";
import { type ChangeDecoder, changeDecoder, type Named } from "./decode-change.js";
import { isMarked, readMask } from "./decode-value.js";
import { excerpt, malformed, misuse } from "./errors.js";
import { isContainer, required } from "./field-type.js";
import { ID_LIMIT } from "./id-list.js";
import type { Reader } from "./reader.js";
import type { OwnedEntity, Schema } from "./schema.js";
import type { Item, Value } from "./values.js";

/** How an owned entity's position, or its offset, travels. */
const enum Form {
  Absent,
  F64,
  F32,
}

/** Added to a position's form when a parent and an offset follow. */
const ATTACHED = 4;
const MAX_OWNED = 64;
/** One coordinate as it travels. */
const coordinate = new DataView(new ArrayBuffer(8));

interface Kind {
  readonly layout: Layout;
  /** For each of its fields. */
  readonly changes: readonly { readonly decode: ChangeDecoder; readonly hasItems: boolean }[];
}

/** An entity, and what later records of it build on. */
interface Held {
  readonly entity: OwnedEntity;
  readonly kind: Kind;
  readonly form: Form;
  readonly offsetForm: Form;
  /** In the server's types. */
  readonly values: readonly Value[];
  /** By field, what this frame's changes have named. */
  readonly named: (Named | undefined)[];
}

/** The entities that the session controls. Each record makes new objects, so the game may keep the old. */
export class Owned {
  list: readonly OwnedEntity[] = [];
  private held: readonly Held[] = [];
  private readonly kinds: readonly Kind[];

  constructor(archetypes: readonly ArchetypeInfo[], schema: Schema | undefined) {
    this.kinds = archetypes.map((info) => {
      const specs = declaredFor(schema?.archetypes, info, archetypes)?.owner;
      const layout = new Layout(info.name, info.fields, "owner", specs);
      const changes = layout.fields.map(({ type }) => ({
        decode: changeDecoder(type),
        hasItems: isContainer(required(type)),
      }));
      return { layout, changes };
    });
  }

  changedItems(serial: number, name: string): Item[] {
    const held = this.held.find(({ entity }) => entity.serial === serial);
    if (!held) return [];
    const { layout } = held.kind;
    const shown = named(layout.shown, name);
    if (shown) return shown.field.items(held.values[shown.place], held.named[shown.place]);
    throw misuse(`${layout.name} has no owner-only field ${JSON.stringify(excerpt(String(name)))}`);
  }

  clearChanges(): void {
    for (let i = 0; i < this.held.length; i++) this.held[i].named.length = 0;
  }

  reset(): void {
    this.take([]);
  }

  /** Reads an Owner block's list. `axes` is 0 outside any realm. */
  read(reader: Reader, axes: number): void {
    const all: Held[] = [];
    for (let left = reader.within(0, MAX_OWNED, "the owned count"); left > 0; left--) {
      const serial = reader.var53();
      const kind = reader.entry(this.kinds, "archetype");
      const idPlusOne = reader.within(0, ID_LIMIT, "an owned entity's id");
      const isIt = ({ entity }: Held) => entity.serial === serial;
      const before = this.held.find(isIt);
      if (all.some(isIt)) throw malformed("an entity is owned twice");
      if (before && before.kind !== kind) throw malformed("an owned entity changed archetype");
      const id = idPlusOne === 0 ? undefined : idPlusOne - 1;
      all.push(readState(reader, axes, kind, serial, id, before));
    }
    this.take(all);
  }

  /** Reads an Owner state block's list. */
  restate(reader: Reader, axes: number): void {
    this.take(
      this.held.map((held) =>
        readState(reader, axes, held.kind, held.entity.serial, held.entity.id, held),
      ),
    );
  }

  /** Reads an Owner step block's steps. */
  step(reader: Reader): void {
    this.take(
      this.held.map((held) => {
        reader.countObject();
        const { entity, form, offsetForm } = held;
        const position = entity.position?.map((from) => readStep(reader, from, form));
        const offset = entity.offset?.map((from) => readStep(reader, from, offsetForm));
        return { ...held, entity: { ...entity, position, offset } };
      }),
    );
  }

  private take(held: readonly Held[]): void {
    this.held = held;
    this.list = held.map(({ entity }) => entity);
  }
}

/** Reads an owned record from its position on. */
function readState(
  reader: Reader,
  axes: number,
  kind: Kind,
  serial: number,
  id: number | undefined,
  before: Held | undefined,
): Held {
  reader.countObject();
  const head = reader.u8();
  const isAttached = head > ATTACHED;
  const form: Form = isAttached ? head - ATTACHED : head;
  const position = form === Form.Absent ? undefined : readExact(reader, form, axes);
  const parent = isAttached ? reader.within(0, ID_LIMIT - 1, "a parent's id") : undefined;
  const offsetForm: Form = isAttached ? reader.u8() : Form.Absent;
  const offset = isAttached ? readExact(reader, offsetForm, axes) : undefined;

  const named = before?.named ?? [];
  const mask = readMask(reader, kind.changes.length);
  const values = kind.changes.map(({ decode, hasItems }, i) => {
    if (isMarked(reader, mask, i))
      return decode(reader, before?.values[i], hasItems ? (named[i] ??= []) : undefined);
    if (!before) throw malformed("a newly owned entity lacks a field");
    return before.values[i];
  });
  const { layout } = kind;
  const place = { position, parent, offset };
  const entity = { archetype: layout.name, serial, id, ...place, ...layout.show(values) };
  return { entity, kind, form, offsetForm, values, named };
}

function readExact(reader: Reader, form: Form, axes: number): number[] {
  if (form !== Form.F64 && form !== Form.F32)
    throw malformed(`an owned position or offset of form ${form}`);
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
