import { type FieldInfo, findableByName } from "../catalog.js";
import { valueDecoder, type ValueDecoder } from "../decode-value.js";
import type { Reader } from "../reader.js";
import type { FieldSpecs } from "../schema.js";
import type { Value } from "../values.js";
import { BoundField } from "./bound-field.js";
import { declared } from "./specs.js";

type Values = Record<string, Value>;

/** The fields of a record that becomes a plain object and not a row: an event, an input or an owned entity. */
export class Layout {
  /** Those that travel in the record, in order. */
  readonly fields: readonly FieldInfo[];
  /** What the game sees of them, and of those that only the client has. `place` is -1 for the latter. */
  readonly shown: readonly { name: string; place: number; field: BoundField }[];
  private readonly decoders: readonly ValueDecoder[];
  private readonly isPlain: boolean;

  constructor(
    readonly name: string,
    all: readonly FieldInfo[],
    audience: FieldInfo["audience"],
    specs: FieldSpecs | undefined,
  ) {
    this.fields = all.filter((field) => field.audience === audience);
    this.decoders = this.fields.map(({ type }) => valueDecoder(type));
    const theirs = findableByName(all).filter((field) => field.audience === audience);
    const lacking = Object.entries(specs ?? {}).filter(
      ([name]) => !theirs.some((field) => field.name === name),
    );
    this.shown = [
      ...theirs.map((field) => ({
        name: field.name,
        place: this.fields.indexOf(field),
        field: new BoundField(field.type, declared(specs, field.name)),
      })),
      ...lacking.map(([name, spec]) => ({
        name,
        place: -1,
        field: new BoundField(undefined, spec),
      })),
    ];
    this.isPlain = this.shown.every(({ field }) => field.isPlain);
  }

  /** Reads a value for each field, in the server's types. */
  read(reader: Reader): Value[] {
    return this.decoders.map((decode) => decode(reader));
  }

  /** The record's `fields` and `values`, which are one object wherever they would be equal. */
  show(held: readonly Value[]): { fields: Values; values: Values } {
    const fields = Object.create(null) as Values;
    const values = this.isPlain ? fields : (Object.create(null) as Values);
    for (const { name, place, field } of this.shown) {
      const value = place < 0 ? undefined : held[place];
      fields[name] = field.indexed(value);
      const named = field.named(value);
      if (named !== undefined) values[name] = named;
    }
    return { fields, values };
  }
}
