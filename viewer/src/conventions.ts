// What the viewer looks for in a catalog. A server may have any of it or none: see docs/guides/demo.md.
import { type Catalog, type FieldSpecs, schemaOf } from "@kenning/client";

const COMMANDS = {
  Step: { direction: "vec3<f32>" },
  WalkTo: { point: "vec3<f32>" },
  Enter: { door: "reference" },
  Offer: { listing: "reference" },
  UseCamera: { on: "bool" },
  Inspect: { id: "u32" },
  InspectNear: { point: "vec2<f32>" },
  StopInspecting: {},
} as const;

const EVENTS = {
  Borders: { areas: { list: "box" }, workers: { list: "string" } },
  Codes: { codes: { list: "u32" }, meanings: { list: "string" } },
  Inspection: {
    archetype: "string",
    held: "bool",
    id: "u32",
    place: { list: "f32" },
    why: "string",
  },
  Joined: { is_new: "bool", token: "string" },
  ServerStats: { bytes_per_second: "f32", entities: "u32", sessions: "u32", tick_ms: "f32" },
} as const;

export type KnownCommand = keyof typeof COMMANDS;
export type Convention = KnownCommand | keyof typeof EVENTS;

export interface Borders {
  areas: { min: number[]; max: number[] }[];
  workers: string[];
}

export interface Codes {
  codes: number[];
  meanings: string[];
}

export interface Inspection {
  archetype: string;
  held: boolean;
  id: number;
  place: number[];
  why: string;
}

export interface Joined {
  is_new: boolean;
  token: string;
}

export interface ServerStats {
  bytes_per_second: number;
  entities: number;
  sessions: number;
  tick_ms: number;
}

export function isKnownEvent(name: string): name is keyof typeof EVENTS {
  return Object.hasOwn(EVENTS, name);
}

/** The known commands and events that a catalog has, with exactly the known fields. None is an input. */
export function conventionsOf(catalog: Catalog): Set<Convention> {
  const { commands, events } = schemaOf(catalog);
  for (const { name, input } of catalog.commands) if (input) Reflect.deleteProperty(commands, name);
  return new Set([...matching(COMMANDS, commands), ...matching(EVENTS, events)]);
}

function matching<Name extends string>(
  known: Record<Name, FieldSpecs>,
  declared: Record<string, FieldSpecs | undefined>,
): Name[] {
  // Both list their fields alphabetically.
  const names = Object.keys(known) as Name[];
  return names.filter((name) => JSON.stringify(known[name]) === JSON.stringify(declared[name]));
}
