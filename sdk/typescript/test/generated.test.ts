// Runs what `kenning codegen` wrote against the Welcome of a real server of that world.
import { readFileSync } from "node:fs";
import { expect, expectTypeOf, test } from "vitest";
import { Client, type ClientOptions, schemaOf } from "../src/index.js";
import { schema } from "./generated/awkward.js";
import { block, bodies, firstFrame } from "./support/wire.js";
import { feed } from "./support/world.js";

const WELCOME = new URL("../../../crates/kenning-cli/tests/worlds/welcome.hex", import.meta.url);
const COMMAND_HEADER_BYTES = 7;

function welcomed(options: ClientOptions<typeof schema> = {}) {
  const client = new Client({ schema, ...options });
  client.linkOpened(0);
  client.takeOutgoing(0);
  client.receive(Buffer.from(readFileSync(WELCOME, "utf8").replace(/\s/g, ""), "hex"), 0);
  expect(client.error).toBeUndefined();
  return client;
}

test("the generated schema is the whole of the server's catalog", () => {
  const { store } = welcomed();
  expect(JSON.stringify(schemaOf(store.catalog!))).toBe(JSON.stringify(schema));
  expect(store.table("__proto__").name).toBe("__proto__");
  expectTypeOf(store.table("Every").columns.u64).toEqualTypeOf<BigUint64Array>();
});

test("every type goes out in a command and comes back in an event", () => {
  const every = {
    angle: Math.PI,
    ball: { center: [1, 2], radius: 3 },
    blobs: [Uint8Array.of(4)],
    bool: true,
    box: { min: [0, 0, 0], max: [5, 6, 7] },
    bytes: Uint8Array.of(8),
    enum: 1,
    f16: 0.5,
    f32: 1.5,
    f64: 0.1,
    i16: -(2 ** 15),
    i32: -(2 ** 31),
    i64: -(2n ** 63n),
    i8: -9,
    moods: [1],
    pets: [10],
    quantized: 255,
    quat: [0, 0, 0, 1],
    ref: 11,
    short: -12n,
    string: "é",
    u16: 2 ** 16 - 1,
    u32: 2 ** 32 - 1,
    u64: 2n ** 64n - 1n,
    u8: 13,
    vec2: [14, 15],
    vec3: [16, 17, 18],
  } as const;
  const events: object[] = [];
  const client = welcomed({ onEvent: (event) => events.push(event) });
  client.sendCommand("Every", every, 0);
  const values = bodies(client.takeOutgoing(0))[0].slice(COMMAND_HEADER_BYTES);
  feed(client, 0, firstFrame(client.store.tables.length, block.event(0, values)));
  const named = { ...every, enum: "angry", moods: ["angry"] };
  expect(events).toEqual([{ name: "Every", fields: every, values: named }]);
});
