// What the golden streams cannot show of inputs and prediction: this SDK's own API, and its links.
import { expect, expectTypeOf, onTestFinished, test, vi } from "vitest";
import { WebSocket } from "ws";
import {
  Client,
  connect,
  type ConnectionOptions,
  Prediction,
  Refusal,
  type TransportEvents,
} from "../src/index.js";
import { eventually, mockServer } from "./support/server.js";
import {
  base,
  bodies,
  type Bytes,
  f32,
  frame,
  ping,
  Sent,
  tagged,
  welcome,
} from "./support/wire.js";
import * as world from "./support/world.js";
import { feed, firstFrame, welcomed } from "./support/world.js";

const { inputCatalog: catalog, inputSchema: schema } = world;

/** An Owner block in which a player stands at (x, 0) after an input. */
const ownerAt = (x: number, lastInput: number) =>
  tagged(6, 0, lastInput, 0, 1, [4, 1, 0], 2, f32(x, 0), 1, new Array<number>(8).fill(0));

function playing() {
  const client = welcomed({ schema }, catalog);
  feed(client, 0, firstFrame(ownerAt(10, 0)));
  return client;
}

/** The numbers of the first inputs in some messages. */
const firsts = (messages: number[][]) =>
  messages.filter(([type]) => type === Sent.inputs).map((body) => body[1]);

/** A connection on a clock that the test sets, whose timers never fire. */
function linked(options: ConnectionOptions<typeof schema> = {}) {
  const link = { now: 0, stream: [] as number[][], datagrams: [] as number[][][] };
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  const clock = vi.spyOn(performance, "now").mockImplementation(() => link.now);
  let events!: TransportEvents;
  const connection = connect("", {
    ...options,
    schema,
    transport: (_, given) => {
      events = given;
      return {
        send: (bytes) => link.stream.push(...bodies(bytes)),
        sendDatagram: (bytes) => link.datagrams.push(bodies(bytes)),
        close: () => undefined,
      };
    },
  });
  onTestFinished(() => {
    connection.close();
    clock.mockRestore();
    vi.useRealTimers();
  });
  const receive = (...messages: Bytes[]) => events.received(Uint8Array.from(messages.flat()));
  events.opened();
  receive(welcome(catalog), firstFrame(ownerAt(10, 0)));
  return { connection, link, receive };
}

test("an input goes over a WebSocket, and is pending until an owner state reflects it", async () => {
  const server = await mockServer();
  const onInputRefused = vi.fn();
  const connection = connect(server.url, { WebSocket, schema, onInputRefused });
  onTestFinished(() => connection.close());
  expect(connection.inputsDue()).toBe(0);
  const peer = await server.accept();
  peer.send(welcome(catalog), firstFrame());
  await connection.ready;

  expect(connection.inputsDue()).toBe(1);
  expect(connection.sendInput("Move", { x: 0.1 })).toBe(1);
  expect((await peer.next(Sent.inputs)).slice(-4)).toEqual(f32(0.1));
  expect(connection.pendingInputs).toEqual([
    { name: "Move", values: { x: Math.fround(0.1) }, number: 1, isReplay: false },
  ]);

  peer.send(frame(tagged(9, 3, 1, Refusal.role), ownerAt(10, 1)));
  await eventually(() => expect(connection.store.lastInput).toBe(1));
  expect(connection.pendingInputs).toEqual([]);
  expect(onInputRefused.mock.calls).toEqual([[Refusal.role]]);
});

test("the inputs of one task go out together, with no timer", async () => {
  const { connection, link } = linked();
  for (let x = 0; x < 3; x++) connection.sendInput("Move", { x });
  await Promise.resolve();
  expect(firsts(link.stream)).toEqual([1]);
  expect(link.stream.at(-1)!.slice(-4)).toEqual(f32(2));
  expect(link.datagrams).toEqual([]);
});

test("with a base they go in as many datagrams as they need, and without it on the stream", async () => {
  const { connection, link, receive } = linked();
  receive(base(101));
  for (let i = 0; i < 9; i++) connection.sendInput("Say", { words: "a".repeat(100) });
  await Promise.resolve();
  expect(link.datagrams.map(firsts)).toEqual([[1], [4], [7]]);
  expect(firsts(link.stream)).toEqual([]);
  receive(base(0));
  expect(firsts(link.stream)).toEqual([1, 4, 7]);
});

test("commands carry the render tick that was read, and not that of a poll of the timeline", async () => {
  const { connection, link, receive } = linked({ timeline: {} });
  const carried = async () => {
    connection.sendCommand("Walk", { heading: [0, 0] });
    await Promise.resolve();
    return link.stream.at(-1)![4];
  };
  const drawn = connection.renderTick();
  link.now = 200;
  connection.pollTimeline();
  receive(ping(104));
  expect(await carried()).toBe(Math.floor(drawn));
  link.now = 1300;
  receive(ping(126));
  link.now = 1500;
  expect(await carried()).toBe(Math.floor(connection.renderTick()));
});

test("each kind of command is refused by the other's calls, and uses no number", async () => {
  const client = playing();
  const asCommand = "Move is an input, which has no outcome: send it with sendInput";
  expect(() => client.sendCommand("Move", { x: 1 }, 0)).toThrow(asCommand);
  await expect(client.command("Move", { x: 1 }, 0)).rejects.toThrow(asCommand);
  expect(() => client.sendInput("Walk", { heading: [0, 0] }, 0)).toThrow("Walk is not an input");
  expect(() => client.sendInput("Say", { words: "a".repeat(112) }, 0)).toThrow(
    "Say takes 113 bytes, and may take 112",
  );
  // @ts-expect-error: no such input
  expect(() => client.sendInput("Mvoe", { x: 1 }, 0)).toThrow('no command "Mvoe"');
  // @ts-expect-error: a value is missing
  expect(() => client.sendInput("Move", {}, 0)).toThrow("Move.x must be a finite number");
  expect(() => new Client().sendInput("Move", { x: 1 }, 0)).toThrow("there is no session");
  expect(client.sendCommand("Walk", { heading: [0, 0] }, 0)).toBe(1);
  expect(client.sendInput("Move", { x: 1 }, 0)).toBe(1);
});

test("a client wakes for an unsent input", () => {
  const client = playing();
  client.takeOutgoing(0);
  client.sendInput("Move", { x: 1 }, 0);
  expect(client.wakeAt).toBeLessThanOrEqual(0);
  client.takeOutgoing(0);
  expect(client.wakeAt).toBeGreaterThan(0);
});

test("a game's loop is typed by its schema, and is drawn evenly while the server agrees", () => {
  const { connection, link, receive } = linked();
  const prediction = new Prediction(connection, {
    read: (owned) => {
      if (owned.archetype !== "Player" || !owned.position) return undefined;
      expectTypeOf(owned.fields.gold).toEqualTypeOf<bigint>();
      return { at: [...owned.position] };
    },
    step(state, input) {
      if (input.name !== "Move") return;
      expectTypeOf(input.values).toEqualTypeOf<{ readonly x: number }>();
      state.at[0] += input.values.x;
    },
    position: (state) => state.at,
  });
  expectTypeOf(prediction.state).toEqualTypeOf<{ at: number[] } | undefined>();

  for (; link.now < 1000; link.now += 16) {
    const applied = Math.floor(link.now / 50) - 2;
    if (applied > connection.store.lastInput) receive(frame(ownerAt(10 + applied, applied)));
    for (let n = connection.inputsDue(); n > 0; n--) connection.sendInput("Move", { x: 1 });
    prediction.update();
    expect(prediction.drawnPosition).toEqual([expect.closeTo(10 + link.now / 50), 0, 0]);
  }
  expect([connection.store.lastInput, prediction.corrections]).toEqual([17, 0]);
  connection.close();
  prediction.update();
  expect([prediction.state, prediction.drawnPosition]).toEqual([undefined, undefined]);
});

/** Its state is the very array that `read` is given, as a JavaScript game's may be. */
const stepping = (
  client: Client<typeof schema>,
  more: { snapDistance?: number } = {},
  check = () => {},
) =>
  new Prediction(client, {
    read: ({ position }) => position as number[],
    step(at) {
      at[0]++;
      check();
    },
    position: (at) => at,
    ...more,
  });

test("a step cannot change the store", () => {
  const client = playing();
  const prediction = stepping(client);
  client.sendInput("Move", { x: 1 }, 0);
  prediction.update(0);
  expect([prediction.state, client.store.owned[0].position]).toEqual([
    [11, 0],
    [10, 0],
  ]);
});

test("after a step has thrown, the next update starts afresh", () => {
  const client = playing();
  const check = vi.fn().mockImplementationOnce(() => {
    throw new Error("a bug");
  });
  const prediction = stepping(client, {}, check);
  prediction.update(0);
  client.sendInput("Move", { x: 1 }, 0);
  expect(() => prediction.update(0)).toThrow("a bug");
  prediction.update(0);
  expect(prediction.state).toEqual([11, 0]);
});

test.each([
  { snapDistance: undefined, drawn: 10 },
  { snapDistance: 1, drawn: 12 },
])(
  "a correction of 2 m with a snap distance of $snapDistance is drawn from $drawn",
  ({ snapDistance, drawn }) => {
    const client = playing();
    const prediction = stepping(client, { snapDistance });
    prediction.update(0);
    feed(client, 0, frame(ownerAt(12, 0)));
    prediction.update(0);
    expect([prediction.drawnPosition, prediction.corrections]).toEqual([[drawn, 0, 0], 1]);
  },
);

test("a prediction refuses a bad snap distance, and to guess a Client's time", () => {
  expect(() => stepping(playing(), { snapDistance: NaN })).toThrow("snapDistance must be");
  expect(() => stepping(playing()).update()).toThrow("update needs the time");
});
