// The SDK and the viewer in a browser, through a relay that drops UDP packets.
import type { Browser } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import type * as Sdk from "../../sdk/typescript/src/index.js";
import { launch, open, withSdk } from "./browser.js";
import { Pack, RADIUS, type Wolf, WOLVES } from "./pack.js";
import { Relay } from "./relay.js";
import { Screen } from "./screen.js";

declare const kenning: typeof Sdk;

/** The world's, and a little for rounding. */
const TOLERANCE = 0.051;

let pack: Pack;
let browser: Browser;
let site: string;

beforeAll(async () => {
  pack = new Pack();
  await pack.listening;
  browser = await launch();
  site = pack.webSocketUrl.replace("ws:", "http:");
});
afterAll(() => Promise.all([browser?.close(), pack?.stop()]));

async function relayThatDrops(percent: number): Promise<Relay> {
  const relay = await Relay.start(pack.webTransportUrl, percent);
  onTestFinished(() => relay.close());
  return relay;
}

/** Connects the SDK, and notes how far from its circle any news puts a wolf. */
async function watch(url: string) {
  const page = await withSdk(browser, `${site}/health`);
  return page.evaluateHandle(
    ([url, radius]) => {
      const seen = { moves: 0, worst: 0 };
      const wolfAt = (table: Sdk.Table, row: number, tick: number): Wolf => {
        const { den, health, lean } = table.columns as Record<string, Float32Array>;
        return {
          den: [den[2 * row], den[2 * row + 1]],
          position: table.position(row, tick).slice(0, 2),
          health: health[row],
          lean: lean[row],
        };
      };
      const connection = kenning.connect(url, {
        kind: "watcher",
        timeline: {},
        onFrame(store, { tick }) {
          // A late frame's news may be of its own tick or of a later one.
          if (tick < store.tick) return;
          const table = store.table("Wolf");
          for (let row = 0; row < table.count; row++) {
            if (!table.moved(row)) continue;
            const { den, position } = wolfAt(table, row, tick);
            const distance = Math.hypot(position[0] - den[0], position[1] - den[1]);
            seen.worst = Math.max(seen.worst, Math.abs(distance - radius));
            if (connection.usesDatagrams) seen.moves++;
          }
        },
      });
      const wolves = (store: Sdk.Store) => {
        const table = store.table("Wolf");
        return Array.from({ length: table.count }, (_, row) => wolfAt(table, row, store.tick));
      };
      return { connection, seen, wolves };
    },
    [url, RADIUS] as const,
  );
}

/** The wolves that a client has wrong, lacks, or has too many of. */
function mistakes(held: Wolf[]): Wolf[] {
  const isSame = (a: Wolf, b: Wolf) =>
    [...a.den, a.health, a.lean].join() === [...b.den, b.health, b.lean].join() &&
    Math.hypot(a.position[0] - b.position[0], a.position[1] - b.position[1]) <= TOLERANCE;
  const onlyIn = (these: Wolf[], those: Wolf[]) =>
    these.filter((wolf) => !those.some((other) => isSame(wolf, other)));
  return [...onlyIn(held, pack.wolves), ...onlyIn(pack.wolves, held)];
}

test("with a tenth of all packets lost, motion comes by datagram and the view is right", async () => {
  const relay = await relayThatDrops(10);
  const client = await watch(relay.url);
  await expect.poll(() => client.evaluate(({ seen }) => seen.moves)).toBeGreaterThan(20 * WOLVES);
  await expect.poll(() => relay.dropped).toBeGreaterThan(40);

  // Some wolves' last news is lost, and has to be repaired with the loss still on.
  pack.isRunning = false;
  onTestFinished(() => void (pack.isRunning = true));
  const newest = () => client.evaluate(({ connection, wolves }) => wolves(connection.store));
  await expect.poll(async () => mistakes(await newest())).toEqual([]);
  const drawn = () =>
    client.evaluate(({ connection, wolves }) => {
      connection.pollTimeline();
      return wolves(connection.timeline);
    });
  await expect.poll(async () => mistakes(await drawn())).toEqual([]);

  const end = await client.evaluate(({ connection: { store, url }, seen }) => ({
    ...seen,
    url,
    complete: store.complete,
  }));
  expect(end).toMatchObject({ url: relay.url, complete: true });
  expect(end.worst).toBeLessThanOrEqual(TOLERANCE);
});

async function view(...parameters: string[][]) {
  const query = new URLSearchParams([["kind", "watcher"], ...parameters]);
  const [page, errors] = await open(browser, `${site}/?${query.toString()}`);
  onTestFinished(() => page.close());
  const sees = (selector: string) => new Screen(page).sees(selector);
  await sees("#completeness").toBe("view complete");
  await sees("#archetypes").toBe(`Wolf ${WOLVES}`);
  return { sees, errors };
}

test("the viewer says that motion comes by datagram, and that some are lost", async () => {
  const { sees, errors } = await view(["server", (await relayThatDrops(10)).url]);
  await sees("#client-figures").toMatch(/Link WebTransport Motion by datagram .* Loss (?!0\.0%)\d/);
  expect(errors).toEqual([]);
});

test("with datagrams turned off, motion stays on the stream", async () => {
  const { sees } = await view(["server", pack.webTransportUrl], ["datagrams", "off"]);
  // The first measure of the link comes well after the first probe.
  await sees("#client-figures").toMatch(/Link WebTransport Motion on the stream Round trip \d/);
});

test("with every packet lost, the viewer falls back to a WebSocket", async () => {
  const relay = await relayThatDrops(100);
  const { sees } = await view(["server", relay.url], ["server", pack.webSocketUrl]);
  await sees("#client-figures").toContain("Link WebSocket Motion on the stream");
  expect(relay.dropped).toBeGreaterThan(0);
});
