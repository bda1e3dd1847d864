// The WebTransport link, on a stand-in for each shape that browsers give their datagrams.
import { expect, onTestFinished, test, vi } from "vitest";
import { connect, type ConnectionOptions } from "../src/index.js";
import { eventually } from "./support/server.js";
import { base, bodies, type Bytes, probe, Sent, welcome } from "./support/wire.js";
import { inputCatalog } from "./support/world.js";

type Shape = (writable: WritableStream<Uint8Array>) => object;

async function session(shape: Shape, options: ConnectionOptions = {}) {
  const [stream, arriving] = [0, 1].map(() => new TransformStream<Uint8Array, Uint8Array>());
  /** Each write waits until the test lets it finish. */
  const writes: { body: number[]; finish: () => void }[] = [];
  const writable = new WritableStream<Uint8Array>({
    write: (bytes) => new Promise((finish) => writes.push({ body: bodies(bytes)[0], finish })),
  });
  const datagrams = { readable: arriving.readable, ...shape(writable) };
  vi.stubGlobal(
    "WebTransport",
    class {
      ready = Promise.resolve();
      closed = new Promise(() => undefined);
      datagrams = datagrams;
      createBidirectionalStream = () =>
        Promise.resolve({ readable: stream.readable, writable: new WritableStream() });
      close = () => undefined;
    },
  );
  const connection = connect("https://127.0.0.1:1", options);
  const [server, sender] = [stream.writable.getWriter(), arriving.writable.getWriter()];
  onTestFinished(async () => {
    connection.close();
    await server.close();
    vi.unstubAllGlobals();
  });
  await server.write(Uint8Array.from(welcome(inputCatalog)));
  await connection.ready;
  const send = (bytes: Bytes) => sender.write(Uint8Array.from(bytes));
  return { connection, datagrams, writes, send, sender, server };
}

const today: Shape = (writable) => ({
  createWritable: () => writable,
  incomingMaxBufferedDatagrams: 1,
});
const earlier: Shape = (writable) => ({ writable, incomingHighWaterMark: 1 });

test.each([
  { shape: today, limit: "incomingMaxBufferedDatagrams" },
  { shape: earlier, limit: "incomingHighWaterMark" },
])("only the latest Receipt waits for a busy link ($limit)", async ({ shape, limit }) => {
  const { datagrams, writes, send } = await session(shape);
  expect(datagrams).toHaveProperty(limit, 256);
  for (let tick = 101; tick <= 110; tick++) await send(probe(tick));
  await new Promise((resolve) => setImmediate(resolve));
  writes[0].finish();
  await eventually(() => expect(writes).toHaveLength(2));
  expect(writes.map(({ body }) => body.slice(0, 4))).toEqual([
    [Sent.receipt, 0, 0, 101],
    [Sent.receipt, 0, 0, 110],
  ]);
});

test("datagrams of inputs that are sent together all wait their turn", async () => {
  const { connection, writes, server } = await session(today);
  await server.write(Uint8Array.from(base(101)));
  await eventually(() => expect(connection.usesDatagrams).toBe(true));
  for (let i = 0; i < 9; i++) connection.sendInput("Say", { words: "a".repeat(100) });
  for (const [index, first] of [1, 4, 7].entries()) {
    await eventually(() => expect(writes[index].body.slice(0, 2)).toEqual([Sent.inputs, first]));
    writes[index].finish();
  }
});

test("with datagrams off, none is read", async () => {
  const { datagrams } = await session(today, { datagrams: false });
  expect(datagrams.readable.locked).toBe(false);
});

test("a link whose datagrams fail carries on over its stream", async () => {
  const { connection, sender } = await session(today);
  await sender.abort(new Error("no more"));
  await new Promise((resolve) => setImmediate(resolve));
  expect(connection.state).toBe("open");
});
