import type { Table } from "@kenning/client";
import { heldFields } from "./fields.js";

export const INK = {
  outside: "#070b11",
  ground: "#0b1119",
  grid: "#16202c",
  border: "#35475c",
  text: "#dfe7ef",
  quiet: "#8d9cad",
  held: "#5fd4c4",
  waiting: "#f2c063",
  lacking: "#f2837b",
  shard: "#e58fe0",
} as const;

/** From the emptiest tile to the fullest. */
export const HEAT = [
  "#121a2b",
  "#19213f",
  "#262857",
  "#3b2e6b",
  "#573476",
  "#7a3b78",
  "#a04570",
  "#c65562",
  "#e47455",
  "#f5a35c",
];

export interface Look {
  readonly colour: string;
  readonly glyph: "dart" | "pawn" | "ship" | "door";
  /** The radius of its glyph in pixels, when a metre is about two. */
  readonly size: number;
}

/** By archetype. Any other gets a dart, and a colour from its place in the catalog. */
const STYLES = new Map<string, Look>([
  ["Airship", { colour: "#f29bc4", glyph: "ship", size: 13 }],
  ["Building", { colour: "#b9977a", glyph: "dart", size: 3 }],
  ["Door", { colour: INK.waiting, glyph: "door", size: 4 }],
  ["Furniture", { colour: "#a9825f", glyph: "dart", size: 3 }],
  ["Listing", { colour: "#c9d47a", glyph: "dart", size: 3 }],
  ["Monument", { colour: "#a9a0f0", glyph: "dart", size: 3 }],
  ["Player", { colour: "#6fb3ff", glyph: "pawn", size: 4.5 }],
  ["Stone", { colour: "#a9a0f0", glyph: "dart", size: 3 }],
  ["Town", { colour: INK.held, glyph: "dart", size: 3 }],
]);
const COLOURS = ["#8fd694", "#dfe3b0", "#e3a072", "#a8b8cc", "#f0b7a4", "#8fd3f0", "#d6a2e8"];

export function lookOf(table: Table, index: number): Look {
  const colour = COLOURS[index % COLOURS.length];
  return STYLES.get(table.name) ?? { colour, glyph: "dart", size: 3 };
}

/** A CSS background with a slice for each colour that a table's rows have. */
export function swatchOf(table: Table, look: Look): string {
  const colourOf = coloursOf(table, look);
  const colours = [...new Set(Array.from({ length: table.count }, (_, row) => colourOf(row)))];
  const slices = colours
    .sort()
    .map((colour, index) => `${colour} 0 ${(index + 1) / colours.length}turn`);
  return `conic-gradient(${slices.join()})`;
}

/** Each row's colour. The first enum field, if there is one, tells rows apart. */
export function coloursOf(table: Table, look: Look): (row: number) => string {
  const field = heldFields(table).find(({ type }) => type.kind === "enum");
  if (!field) return () => look.colour;
  return (row) => COLOURS[Number(table.columns[field.name][row]) % COLOURS.length];
}
