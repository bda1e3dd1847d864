import { once } from "node:events";
import { expect, onTestFinished, test, vi } from "vitest";
import { WebSocket } from "ws";
import { type CachedCatalog, CloseReason, connect, type ConnectionOptions } from "../src/index.js";
import { eventually, mockServer } from "./support/server.js";
import {
  block,
  bodies,
  close,
  f32,
  frame,
  HASH,
  resumeToken,
  section,
  Sent,
  sized,
  tagged,
  text,
  varint,
  welcome,
} from "./support/wire.js";
import { catalog, firstFrame, listing, player, schema } from "./support/world.js";

type Options = ConnectionOptions<typeof schema>;

function dial(url: string | string[], options: Options = {}) {
  const connection = connect(url, { WebSocket, schema, ...options });
  onTestFinished(() => connection.close());
  return connection;
}

/** A connection whose session holds one player. */
async function playing(options: Options = {}) {
  const server = await mockServer();
  const connection = dial(server.url, options);
  const peer = await server.accept();
  const hello = await peer.next(Sent.hello);
  peer.send(welcome(catalog), firstFrame(block.enters([player(3)])));
  await connection.ready;
  expect((await peer.next(Sent.ack)).slice(0, 3)).toEqual([Sent.ack, 0, 101]);
  return { server, connection, peer, hello };
}

const helloWith = (...fields: number[][]) => [
  Sent.hello,
  ...Buffer.from("KENN"),
  2,
  0,
  ...fields.flat(),
];

test("it greets, fills its store and acknowledges", async () => {
  const onFrame = vi.fn();
  const { connection, hello } = await playing({ kind: "player", token: "secret", onFrame });
  expect(hello).toEqual(helloWith(text("player"), text("secret"), [0, 0, 0]));
  expect(connection.state).toBe("open");
  expect(connection.store.table("Player").columns.name).toEqual(["Ada"]);
  const bytes = firstFrame(block.enters([player(3)])).length;
  expect(onFrame).toHaveBeenCalledExactlyOnceWith(connection.store, {
    tick: 101,
    reset: true,
    bytes,
  });
});

test("subscribe resolves with the group in the store", async () => {
  const { connection, peer } = await playing();
  const seller = 2n ** 64n - 1n;
  const outcome = connection.subscribe("sellers", seller);
  expect(await peer.next(Sent.request)).toEqual([
    Sent.request,
    1,
    1,
    0,
    ...new Array<number>(9).fill(255),
    1,
  ]);
  peer.send(
    frame(
      block.enters([listing(9, -(2n ** 63n), seller)]),
      block.groupComplete(0, seller),
      block.answer(1, 0),
    ),
  );
  expect(await outcome).toEqual({ status: "applied" });
  const { price, seller: sellers } = connection.store.table("Listing").columns;
  expect([price[0], sellers[0]]).toEqual([-(2n ** 63n), seller]);
  expect(connection.store.groups("sellers").isComplete(seller)).toBe(true);
});

test("a request that is refused for rate goes again with nothing to prompt it", async () => {
  const { connection, peer } = await playing();
  void connection.subscribe("sellers", 7);
  const request = await peer.next(Sent.request);
  peer.send(frame(block.requestRefusal(1, 1)));
  expect(await peer.next(Sent.request)).toEqual(request);
});

test("a lost link is resumed, and what the server missed is sent again", async () => {
  const onWelcome = vi.fn();
  let tokens = 0;
  const { server, connection, peer } = await playing({ onWelcome, token: () => `t${++tokens}` });
  const outcome = connection.command("Walk", { heading: [1, 0] });
  const command = await peer.next(Sent.command);
  expect(command.slice(-8)).toEqual(f32(1, 0));
  peer.socket.terminate();

  const second = await server.accept();
  expect(await second.next(Sent.hello)).toEqual(
    helloWith(text(""), text("t2"), sized(HASH), sized(resumeToken(1)), [101]),
  );
  expect(connection.error?.kind).toBe("lost");
  expect(connection.store).toMatchObject({ count: 1, complete: false });

  second.send(welcome([], { resumed: true, tick: 110, token: resumeToken(2) }));
  expect(await second.next(Sent.command)).toEqual(command);
  second.send(firstFrame(block.enters([player(4)]), block.owner(1)));
  expect(await outcome).toEqual({ status: "applied" });
  expect(connection.store.table("Player").entered).toEqual(Uint32Array.of(4));
  expect(connection.store).toMatchObject({ count: 1, complete: true });
  expect(connection.error).toBeUndefined();
  expect(onWelcome.mock.calls).toEqual([[false], [true]]);
});

test("it outlasts a restart, and the new session inherits nothing", async () => {
  const onDisconnect = vi.fn();
  const { server, connection, peer } = await playing({ onDisconnect });
  const outcome = connection.subscribe("sellers", 7);
  server.isAccepting = false;
  peer.send(close(CloseReason.shutdown));
  expect(await outcome).toEqual({ status: "dropped" });
  expect(connection.store.count).toBe(0);
  await eventually(() => expect(connection.error?.message).toBe("could not reach the server"));
  expect(onDisconnect).toHaveBeenLastCalledWith(connection.error, true);

  server.isAccepting = true;
  const second = await server.accept();
  expect(await second.next(Sent.hello)).toEqual(helloWith([0, 0], sized(HASH), [0, 0]));
  second.send(welcome([], { tick: 0 }), firstFrame(block.enters([player(5)])));
  await eventually(() => expect(connection.store.tick).toBe(1));
  void connection.subscribe("sellers", 8);
  expect(await second.next(Sent.request)).toEqual([Sent.request, 1, 1, 0, 8]);
});

test("a rejection fails `ready` with the server's words", async () => {
  const server = await mockServer();
  const connection = dial(server.url);
  (await server.accept()).send(close(CloseReason.rejected, 403, "banned"));
  await expect(connection.ready).rejects.toMatchObject({
    message: "the server closed the link: the session was rejected, with code 403 (banned)",
    close: { reason: CloseReason.rejected, code: 403, explanation: "banned" },
  });
  expect(connection.state).toBe("stopped");
});

test("without `reconnect`, a server that cannot be reached fails `ready`", async () => {
  const server = await mockServer();
  server.isAccepting = false;
  await expect(dial(server.url, { reconnect: false }).ready).rejects.toMatchObject({
    kind: "lost",
  });
});

test("malformed input ends the session and the link", async () => {
  const { connection, peer } = await playing();
  peer.send(frame(block.leaves([99])));
  await Promise.all([peer.next(Sent.goodbye), once(peer.socket, "close")]);
  expect(connection).toMatchObject({
    state: "stopped",
    error: { kind: "malformed" },
    store: { count: 0 },
  });
});

test("closing sends the last command and a Goodbye", async () => {
  const { connection, peer } = await playing();
  const outcome = connection.command("Walk", { heading: [0, 1] });
  connection.close();
  await Promise.all([peer.next(Sent.command), peer.next(Sent.goodbye), once(peer.socket, "close")]);
  expect(await outcome).toEqual({ status: "dropped" });
});

test("a cache spares a later connection the catalog", async () => {
  const catalogCache = new Map<string, CachedCatalog>();
  const { server } = await playing({ catalogCache });
  const connection = dial(server.url, { catalogCache });
  const peer = await server.accept();
  expect(await peer.next(Sent.hello)).toEqual(helloWith([0, 0], sized(HASH), [0, 0]));
  peer.send(welcome([]));
  await connection.ready;
  expect(connection.store.tables.map(({ name }) => name)).toEqual(["Listing", "Player"]);
});

test("a damaged cache costs one download, and is then replaced", async () => {
  const catalogCache = new Map<string, CachedCatalog>();
  const { server } = await playing({ catalogCache });
  const saved = catalogCache.get(server.url)!;
  const flipped = saved.bytes.map((byte, at) => (at === 2 ? byte ^ 1 : byte));
  for (const bytes of [flipped, Uint8Array.from(catalog), Uint8Array.from(section.world())]) {
    catalogCache.set(server.url, { hash: saved.hash, bytes });
    const connection = dial(server.url, { catalogCache });
    const peer = await server.accept();
    expect(await peer.next(Sent.hello)).toEqual(helloWith([0, 0, 0, 0, 0]));
    peer.send(welcome(catalog));
    await connection.ready;
    expect(catalogCache.get(server.url)).toEqual(saved);
  }
});

test("a burst is cut into messages that the strictest server takes", async () => {
  const server = await mockServer();
  const connection = connect(server.url, { WebSocket });
  onTestFinished(() => connection.close());
  const peer = await server.accept();
  await peer.next(Sent.hello);
  peer.send(
    welcome([...catalog, ...section.command("Say", [["words", tagged(21, varint(8000))]])]),
  );
  await connection.ready;
  const messages: Buffer[] = [];
  peer.socket.on("message", (data: Buffer) => messages.push(data));
  const said = [..."abcde"].map((letter) => letter.repeat(8000));
  for (const words of said) connection.sendCommand("Say", { words });
  await eventually(() => {
    const commands = bodies(Buffer.concat(messages));
    expect(commands.map((body) => Buffer.from(body.slice(-8000)).toString())).toEqual(said);
  });
  expect(Math.max(...messages.map(({ length }) => length))).toBeLessThanOrEqual(16 << 10);
});

test("with no WebSocket class, the error says what to pass", () => {
  vi.stubGlobal("WebSocket", undefined);
  onTestFinished(() => void vi.unstubAllGlobals());
  expect(() => connect("")).toThrow("options.WebSocket");
});

test("a URL that the platform cannot open is passed over, but not one with a bad hash", async () => {
  vi.stubGlobal("WebTransport", undefined);
  onTestFinished(() => void vi.unstubAllGlobals());
  const server = await mockServer();
  const serverCertificateHashes = [{ algorithm: "sha-256", value: new Uint8Array(32) }] as const;
  const connection = dial(["https://127.0.0.1:1", server.url], { serverCertificateHashes });
  (await server.accept()).send(welcome(catalog));
  await connection.ready;
  expect(connection).toMatchObject({ url: server.url, usesDatagrams: false });
  expect(() => dial([server.url, "https://127.0.0.1:1#sha256=12"])).toThrow("64 hex digits");
});

test("an https:// URL where there is no WebTransport says what to use", () => {
  vi.stubGlobal("WebTransport", undefined);
  onTestFinished(() => void vi.unstubAllGlobals());
  expect(() => connect("https://127.0.0.1:1")).toThrow("for a WebSocket, use wss://");
});
