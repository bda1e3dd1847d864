import { changedItems, type Named } from "../decode-change.js";
import { type FieldType, isContainer, required } from "../field-type.js";
import type { TypeSpec } from "../schema.js";
import { typeSpec } from "../schema-of.js";
import type { Item, Value } from "../values.js";
import { type Convert, converter, itemsConverter } from "./convert.js";
import { blankOf } from "./specs.js";

/** Shows a field's values, which are held in the server's type, in the client's. */
export class BoundField {
  /** Whether `indexed` and `named` both give every value as it is. */
  readonly isPlain: boolean;
  /** The same for `indexed` alone. */
  readonly isPlainIndexed: boolean;
  private readonly toIndexed: Convert | undefined;
  private readonly toNamed: Convert | undefined;
  private readonly toItems: ((items: Item[]) => Item[]) | undefined;
  private blank: Value | undefined;

  /** There is no type if the server lacks the field. */
  constructor(
    type: FieldType | undefined,
    readonly spec: TypeSpec = typeSpec(type!),
  ) {
    this.toIndexed = type && converter(type, spec, false);
    this.toNamed = type && converter(type, spec, true);
    this.toItems = type && isContainer(required(type)) ? itemsConverter(type, spec) : undefined;
    this.isPlainIndexed = type !== undefined && !this.toIndexed;
    this.isPlain = this.isPlainIndexed && !this.toNamed;
  }

  /** With enums as indices, and blank if it is absent. */
  indexed(held: Value | undefined): Value {
    const value = held !== undefined && this.toIndexed ? this.toIndexed(held) : held;
    return value !== undefined ? value : (this.blank ??= blankOf(this.spec, false));
  }

  /** With enums as names, and `undefined` if it is absent. */
  named(held: Value | undefined): Value | undefined {
    return held !== undefined && this.toNamed ? this.toNamed(held) : held;
  }

  /** Of the items that a frame's changes named, those to tell the game of. */
  items(held: Value | undefined, named: Readonly<Named> | undefined): Item[] {
    if (!named || !this.toItems || this.named(held) === undefined) return [];
    return this.toItems(changedItems(held, named));
  }
}
