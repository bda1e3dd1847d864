// A connection on a simulated clock, whose timers a page may throttle or freeze.
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { connect, type ConnectionOptions, type TransportEvents } from "../src/index.js";
import {
  block,
  bodies,
  type Bytes,
  close,
  frame,
  ping,
  Sent,
  varint,
  welcome,
} from "./support/wire.js";
import { catalog, firstFrame, player, setHealth } from "./support/world.js";

const SQUARE = [
  [0, 0],
  [9, 0],
  [9, 9],
  [0, 9],
];

/** Time and timers. While hidden it throttles as Chromium does: to a second, or a minute once five are chained. */
class Page {
  now = 0;
  isHidden = false;
  readonly timers = new Set<{ at: number; depth: number; action: () => void }>();
  private depth = 0;

  constructor() {
    vi.spyOn(performance, "now").mockImplementation(() => this.now);
    vi.stubGlobal("clearTimeout", (timer: never) => this.timers.delete(timer));
    vi.stubGlobal("setTimeout", (action: () => void, delay: number) => {
      const depth = this.depth + 1;
      const grain = !this.isHidden ? 1 : depth < 5 ? 1000 : 60_000;
      const timer = {
        at: Math.ceil((this.now + Math.max(delay, 1)) / grain) * grain,
        depth,
        action,
      };
      this.timers.add(timer);
      return timer;
    });
  }

  pass(ms: number) {
    const until = this.now + ms;
    for (;;) {
      const timer = [...this.timers].sort((a, b) => a.at - b.at)[0];
      if (!timer || timer.at > until) break;
      this.timers.delete(timer);
      this.now = Math.max(this.now, timer.at);
      this.depth = timer.depth;
      timer.action();
      this.depth = 0;
    }
    this.now = until;
  }
}

let page: Page;
beforeEach(() => void (page = new Page()));
afterEach(() => {
  vi.unstubAllGlobals();
  vi.restoreAllMocks();
});

function dial(options: ConnectionOptions = {}, urls: string | string[] = "") {
  type Link = TransportEvents & { url: string; at: number; sent: number[][]; isClosed: boolean };
  const links: Link[] = [];
  const connection = connect(urls, {
    ...options,
    transport: (url, events) => {
      if (url === "unparsable") throw new SyntaxError(url);
      const link: Link = { ...events, url, at: page.now, sent: [], isClosed: false };
      links.push(link);
      return {
        send: (bytes) => link.sent.push(...bodies(bytes)),
        close: () => (link.isClosed = true),
      };
    },
  });
  const serve = (...messages: Bytes[]) => links.at(-1)!.received(Uint8Array.from(messages.flat()));
  const sent = (type: number) => links.at(-1)!.sent.filter((body) => body[0] === type);
  return { connection, links, serve, sent };
}

function playing(options: ConnectionOptions = {}) {
  const game = dial(options);
  game.links[0].opened();
  game.serve(welcome(catalog), firstFrame(block.enters([player(3)])));
  return game;
}

describe("a hidden tab", () => {
  beforeEach(() => void (page.isHidden = true));

  test("acknowledges every frame at once, and shows the present when it returns", () => {
    const { connection, links, serve } = playing();
    const frames = 20 * 600;
    for (let i = 1; i <= frames; i++) {
      page.pass(50);
      serve(frame(block.updates([setHealth(3, i % 256)])));
      expect(links[0].sent.pop()).toEqual([Sent.ack, 0, ...varint(101 + i), 0, 0, 0]);
    }
    expect(links).toHaveLength(1);
    expect(page.timers.size).toBe(1);
    expect(connection.renderTick()).toBeCloseTo(101 + frames - 1.25);
    expect(connection.store.table("Player").columns.health[0]).toBe(frames % 256);
    expect(connection.store.table("Player").updated).toEqual(Uint32Array.of(3));
  });

  test("has its timeline advanced for it, so that frames do not pile up", () => {
    const { connection, serve } = playing({ timeline: {}, limits: { timelineBytes: 10_000 } });
    for (let i = 1; i <= 1000; i++) {
      page.pass(50);
      serve(frame(block.updates([setHealth(3, i % 256)])));
      if (i === 20) expect(connection.timeline.tick).toBe(0);
    }
    expect([connection.store.tick, connection.timeline.tick]).toEqual([1101, 1099]);
    // Once the page draws again, the timeline moves only when it is told to.
    connection.pollTimeline();
    page.pass(50);
    serve(frame());
    expect(connection.timeline.tick).toBe(1099);
  });

  test("keeps sending requests on the server's pings alone", () => {
    const { connection, serve, sent } = playing();
    for (let key = 1; key <= 60; key++) void connection.subscribe("sellers", key);
    for (let second = 1; second <= 12; second++) {
      page.pass(1000);
      serve(ping(101 + 20 * second));
    }
    expect(sent(Sent.request).map((body) => body.at(-1))).toEqual(
      Array.from({ length: 60 }, (_, i) => i + 1),
    );
  });

  test("comes back within a second of a lost link, however long it has been hidden", () => {
    const { links, serve } = playing();
    for (let second = 1; second <= 630; second++) {
      page.pass(1000);
      serve(ping(101 + 20 * second));
    }
    links[0].closed();
    page.pass(1000);
    expect(links).toHaveLength(2);
  });

  test("holds only the latest footprint, and refuses commands past the limit", () => {
    const { connection, serve, sent } = playing();
    for (let i = 0; i < 1024; i++) {
      connection.setFootprint(SQUARE);
      connection.sendCommand("Walk", { heading: [0, 0] });
    }
    expect(() => connection.sendCommand("Walk", { heading: [0, 0] })).toThrow(
      "1024 unsettled commands",
    );
    serve(ping(101));
    page.pass(5000);
    expect(sent(Sent.footprint)).toHaveLength(1);
  });
});

test("a page that was frozen keeps a link whose messages were waiting", () => {
  const { connection, links, serve } = playing();
  page.now += 30_000;
  page.pass(10);
  serve(ping(701));
  page.pass(5000);
  expect(connection.state).toBe("open");
  expect(links).toHaveLength(1);
});

test("a silent link is given up, and ignored from then on", () => {
  const { connection, links } = playing();
  page.pass(9999);
  expect(connection.state).toBe("open");
  page.pass(1000);
  expect(links.map(({ isClosed }) => isClosed)).toEqual([true, false]);
  links[0].received(Uint8Array.from(frame(block.leaves([3]))));
  expect(connection).toMatchObject({
    state: "waiting",
    error: { kind: "lost" },
    store: { count: 1 },
  });
});

test("a link that never opens is given up", () => {
  const { links } = dial();
  page.pass(10_250);
  expect(links.map(({ isClosed }) => isClosed)).toEqual([true, false]);
});

test.each([
  { random: 0, waits: [125, 250, 500, 1000, 2000, 4000, 5000, 5000, 125] },
  { random: 1, waits: [250, 500, 1000, 2000, 4000, 8000, 10_000, 10_000, 250] },
])("the wait doubles after each failure, until a Welcome ($random)", ({ random, waits }) => {
  vi.spyOn(Math, "random").mockReturnValue(random);
  const { links, serve } = dial();
  const measured = waits.map((_, attempt) => {
    if (attempt === waits.length - 1) {
      links[attempt].opened();
      serve(welcome(catalog));
    }
    const closedAt = page.now;
    links[attempt].closed();
    page.pass(10_000);
    return links[attempt + 1].at - closedAt;
  });
  expect(measured).toEqual(waits);
});

test.each([0, 1])(
  "a link that is back late in the grace period is tried in time (%i)",
  (random) => {
    vi.spyOn(Math, "random").mockReturnValue(random);
    const { links } = playing();
    // The server may have started its 60 s as the silence began.
    page.pass(11_000);
    while (links.at(-1)!.at < 58_900) {
      const failed = links.length;
      links.at(-1)!.closed();
      while (links.length === failed) page.pass(10);
    }
    expect(links.at(-1)!.at).toBeLessThan(60_000);
    expect(links.length).toBeLessThan(25);
  },
);

describe("of several URLs", () => {
  const tried = (links: { url: string }[]) => links.map(({ url }) => url).join(" ");

  test("each but the last gets 3 s, and only the failure of all is told", () => {
    const onDisconnect = vi.fn();
    const { connection, links } = dial({ onDisconnect, reconnect: false }, ["a", "b", "c"]);
    page.pass(500);
    links[0].closed();
    page.pass(12_999);
    expect(links).toMatchObject([
      { url: "a", at: 0, isClosed: true },
      { url: "b", at: 500, isClosed: true },
      { url: "c", at: 3500, isClosed: false },
    ]);
    links[1].opened();
    expect([connection.state, connection.url]).toEqual(["waiting", undefined]);
    expect(onDisconnect).not.toHaveBeenCalled();
    page.pass(1);
    expect(onDisconnect.mock.calls).toMatchObject([[{ kind: "lost" }, false]]);
  });

  test("a reconnect starts with the one that last worked, and then goes in order", () => {
    const { connection, links, serve } = dial({}, ["a", "b", "c"]);
    links[0].closed();
    links[1].opened();
    serve(welcome(catalog));
    expect(connection.url).toBe("b");
    links[1].closed();
    expect(connection.url).toBeUndefined();
    page.pass(6250);
    expect(tried(links)).toBe("a b b a c");
  });

  test("a session whose link goes dark is resumed on the next", () => {
    const { connection, links, serve } = dial({}, ["a", "b"]);
    links[0].opened();
    serve(welcome(catalog), firstFrame(block.enters([player(3)])));
    page.pass(14_000);
    expect(tried(links)).toBe("a a b");
    links[2].opened();
    serve(welcome([], { resumed: true, tick: 400 }));
    expect(connection).toMatchObject({ state: "open", url: "b", store: { count: 1 } });
  });

  test("one that opens and never answers does not keep the others out", () => {
    const { links } = dial({}, ["a", "b"]);
    links[0].opened();
    links[0].closed();
    page.pass(250);
    expect(tried(links)).toBe("a b");
  });

  test.each([8, 9])(
    "one that answers with Close %i hands the session on, past a dead one",
    (reason) => {
      const { connection, links, serve, sent } = dial({}, ["a", "b", "c"]);
      links[0].opened();
      serve(welcome(catalog), firstFrame(block.enters([player(3)])));
      links[0].closed();
      page.pass(250);
      links[1].opened();
      const hello = sent(Sent.hello);
      serve(close(reason));
      page.pass(500);
      links[2].closed();
      expect(tried(links)).toBe("a a b c");
      links[3].opened();
      expect(sent(Sent.hello)).toEqual(hello);
      serve(welcome([], { resumed: true }));
      expect(connection).toMatchObject({ state: "open", url: "c", store: { count: 1 } });
    },
  );

  test("one that has opened is kept while its token is fetched", () => {
    const { links } = dial({ token: () => new Promise(() => undefined) }, ["a", "b"]);
    links[0].opened();
    page.pass(9999);
    expect(tried(links)).toBe("a");
  });

  test("one that throws is passed over, unless all do", () => {
    expect(tried(dial({}, ["unparsable", "b"]).links)).toBe("b");
    expect(() => dial({}, ["unparsable"])).toThrow(SyntaxError);
    expect(() => dial({}, [])).toThrow("no URL");
  });

  test("there can be eight", () => {
    expect(tried(dial({}, [..."abcdefgh"]).links)).toBe("a");
    expect(() => dial({}, [..."abcdefghi"])).toThrow("at most 8 URLs");
  });

  test("each attempt reports the reason for each, and no secret of a URL's", () => {
    const { connection, links } = dial({}, ["ws://me:secret@a:1/secret?secret", "wss://b?secret"]);
    for (const reason of [new Error("refused"), new Error("reset")]) {
      links.at(-1)!.closed(reason);
      links.at(-1)!.closed();
      expect(connection.error?.cause).toMatchObject({
        message: `ws://a:1: ${reason.message}; wss://b: the link did not open`,
        errors: [reason, undefined],
      });
      page.pass(1000);
    }
  });
});

describe("an async token", () => {
  const settled = () => new Promise((resolve) => setImmediate(resolve));
  const tokenIn = ([hello]: number[][]) => Buffer.from(hello.slice(9, 9 + hello[8])).toString();

  test("is asked for each link, and a failure to get one keeps the session", async () => {
    const token = vi.fn<() => Promise<string>>().mockResolvedValueOnce("first");
    token.mockRejectedValueOnce(new Error("offline")).mockResolvedValueOnce("fresh");
    const { connection, links, serve, sent } = dial({ token });
    const open = async () => {
      page.pass(1000);
      links.at(-1)!.opened();
      await settled();
    };
    await open();
    expect(tokenIn(sent(Sent.hello))).toBe("first");
    serve(welcome(catalog));
    links[0].closed();
    await open();
    expect(links[1]).toMatchObject({ sent: [], isClosed: true });
    expect(connection).toMatchObject({
      hasSession: true,
      error: { message: "could not get a token", cause: { message: "offline" } },
    });
    await open();
    expect(tokenIn(sent(Sent.hello))).toBe("fresh");
  });

  test.each([
    { waited: 6000, greetsWith: "1" },
    { waited: 35_000, greetsWith: "2" },
  ])("that outlasts its link serves the next while it is fresh ($waited)", async (row) => {
    const answers: (() => void)[] = [];
    const token = () =>
      new Promise<string>((resolve) => {
        const number = answers.push(() => resolve(`${number}`));
      });
    const { links, sent } = dial({ token });
    links[0].opened();
    links[0].closed();
    page.pass(row.waited);
    links.at(-1)!.opened();
    answers.reverse().forEach((answer) => answer());
    await settled();
    expect([links[0].sent, tokenIn(sent(Sent.hello))]).toEqual([[], row.greetsWith]);
  });

  test("that comes after close is not used", async () => {
    const { connection, links } = dial({ token: () => Promise.resolve("late") });
    links[0].opened();
    connection.close();
    await settled();
    expect([links[0].sent, page.timers.size]).toEqual([[], 0]);
  });
});

test("a token function that throws stops the connection", () => {
  const { connection, links } = dial({ token: () => JSON.parse("{") as string });
  links[0].opened();
  expect(connection).toMatchObject({ state: "stopped", error: { kind: "usage" } });
});

describe("a page", () => {
  let window: EventTarget;
  const tell = (type: string, persisted: boolean) =>
    window.dispatchEvent(Object.assign(new Event(type), { persisted }));
  beforeEach(() => {
    window = new EventTarget();
    vi.stubGlobal("addEventListener", window.addEventListener.bind(window));
    vi.stubGlobal("removeEventListener", window.removeEventListener.bind(window));
  });

  test("in the back/forward cache has no link, and its session waits for its return", () => {
    const { connection, links, sent } = playing();
    tell("pagehide", true);
    page.pass(30_000);
    expect([links.map(({ isClosed }) => isClosed), sent(Sent.goodbye)]).toEqual([[true], []]);
    tell("pageshow", true);
    page.pass(1);
    expect([links.length, connection.hasSession]).toEqual([2, true]);
  });

  test("that will not reconnect says goodbye as it is cached, and is told once", () => {
    const onDisconnect = vi.fn();
    const { sent } = playing({ reconnect: false, onDisconnect });
    tell("pagehide", true);
    tell("pagehide", true);
    expect(sent(Sent.goodbye)).toHaveLength(1);
    expect(onDisconnect.mock.calls).toMatchObject([[{ kind: "lost" }, false]]);
  });
});

test("the store is emptied when the grace period runs out", () => {
  const onSessionEnd = vi.fn();
  const { connection, links } = playing({ onSessionEnd });
  links[0].closed();
  page.pass(59_999);
  expect(connection.store.count).toBe(1);
  page.pass(1);
  expect(connection.store.count).toBe(0);
  expect(onSessionEnd).toHaveBeenCalledOnce();
});

test.each(["open", "waiting"])("closing while %s leaves no timer or link", (state) => {
  const { connection, links } = playing();
  if (state === "waiting") links[0].closed();
  connection.close();
  expect(page.timers.size).toBe(0);
  expect(links.map(({ isClosed }) => isClosed)).toEqual([true]);
});
