import type { Schema } from "@kenning/client";

export const schema = {
  archetypes: {
    Wolf: {
      position: "moving",
      fields: { bag: { list: "string" }, health: "u8", pack: "u32", yaw: "angle" },
      owner: {},
      team: { hunger: "u8" },
    },
  },
  commands: { Feed: { grams: "u8" }, Walk: { by: "vec2<f32>" } },
  inputs: ["Walk"],
  defaults: {},
  events: { Howl: { volume: "u8" } },
  sets: ["packs"],
} as const satisfies Schema;
