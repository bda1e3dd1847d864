// A small world for tests. `schema` is what a generator should write for it.
import { Client, type ClientOptions, type Schema } from "../../src/index.js";
import * as wire from "./wire.js";
import { f64, section, tagged, text, varint } from "./wire.js";

export const schema = {
  archetypes: {
    Listing: { position: "none", fields: { price: "i64", seller: "u64" }, owner: {} },
    Player: {
      position: "moving",
      fields: { health: "u8", name: "string", pose: { enum: ["idle", "run"] } },
      owner: { gold: "u64" },
    },
  },
  commands: { Walk: { heading: "vec2<f32>" } },
  events: { Chat: { words: { list: "string" } }, Hit: { damage: "quantized" } },
  sets: ["sellers"],
} as const satisfies Schema;

export const catalog = [
  section.world(),
  section.archetype("Listing", "none", false, [
    ["price", tagged(11, 64)],
    ["seller", tagged(5)],
  ]),
  section.archetype("Player", "moving", true, [
    ["gold", tagged(5), wire.OWNER_ONLY],
    ["health", tagged(2)],
    ["name", tagged(21, 32), wire.ENTER_ONLY],
    ["pose", tagged(20, 2, text("idle"), text("run"))],
  ]),
  section.command("Walk", [["heading", tagged(17, tagged(13))]]),
  section.event("Chat", [["words", tagged(23, 8, tagged(21, 32))]]),
  section.event("Hit", [["damage", tagged(15, f64(0, 255), 8)]]),
  section.set("sellers", 0, 1),
].flat();

/** The same world with two inputs. */
export const inputSchema = {
  ...schema,
  commands: { ...schema.commands, Move: { x: "f32" }, Say: { words: "string" } },
} as const satisfies Schema;

export const inputCatalog = [
  catalog,
  section.input("Move", [["x", tagged(13)]]),
  section.input("Say", [["words", tagged(21, 120)]]),
].flat();

export const firstFrame = (...blocks: wire.Bytes[]) => wire.firstFrame(2, ...blocks);

/** The enter of a standing player whose serial is its id + 1. */
export const player = (id: number, { x = 10, y = 20, health = 100, name = "Ada" } = {}) =>
  [varint(id), 1, varint(id + 1), wire.point(x, y), health, text(name), 0].flat();

export const listing = (id: number, price: bigint, seller: bigint) =>
  [varint(id), 0, wire.zig(price), wire.fixed(seller, 8)].flat();

export const setHealth = (id: number, health: number) =>
  wire.update(id, wire.motion.unchanged, [1, 1, 0], [health]);

export function feed(client: Pick<Client, "receive">, now: number, ...messages: wire.Bytes[]) {
  client.receive(Uint8Array.from(messages.flat()), now);
}

/** A client that has been welcomed at time 0 and tick 100, with its Hello taken. */
export function welcomed<const S extends Schema = Schema>(
  options: ClientOptions<S> = {},
  declared: wire.Bytes = catalog,
) {
  const client = new Client(options);
  client.linkOpened(0);
  client.takeOutgoing(0);
  feed(client, 0, wire.welcome(declared));
  return client;
}
