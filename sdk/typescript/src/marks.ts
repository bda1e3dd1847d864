import type { FieldInfo } from "./catalog.js";
import type { Reader } from "./reader.js";

/** Reads which fields an update record brings. A field is its place among those of audience 0. */
export class Marks {
  /** The fields that the last `read` found, in catalog order. */
  readonly marked: Uint8Array;
  /** Each field's place among the smooth ones, or -1. */
  readonly smoothPlaces: Int8Array;
  private readonly smooth: number[] = [];
  private readonly others: number[] = [];

  constructor(all: readonly FieldInfo[]) {
    const fields = all.filter(({ audience }) => audience === "all");
    fields.forEach(({ smooth }, field) => (smooth ? this.smooth : this.others).push(field));
    this.marked = new Uint8Array(fields.length);
    this.smoothPlaces = Int8Array.from(fields, (_, field) => this.smooth.indexOf(field));
  }

  /** Reads the marks and the padding after them, and gives how many fields are marked. */
  read(reader: Reader): number {
    const { others, marked } = this;
    let count = this.readSmooth(reader);
    if (others.length > 0 && reader.flag()) {
      for (let i = 0; i < others.length; i++) {
        if (others.length > 1 && !reader.flag()) continue;
        let at = count++;
        for (; at > 0 && marked[at - 1] > others[i]; at--) marked[at] = marked[at - 1];
        marked[at] = others[i];
      }
    }
    reader.skipPadding();
    return count;
  }

  /** The same for the smooth fields alone, which come first, and with no padding. */
  readSmooth(reader: Reader): number {
    const { smooth, marked } = this;
    let count = 0;
    for (let i = 0; i < smooth.length; i++) if (reader.flag()) marked[count++] = smooth[i];
    return count;
  }
}
