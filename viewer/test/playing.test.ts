// One visit to the demo over each kind of link, in order: each test starts where the one before it ended.
import type { Browser, Page } from "playwright-core";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { IS_FIREFOX, launch, open } from "./browser.js";
import { Certificate } from "./certificate.js";
import { Demo } from "./demo.js";

let certificate: Certificate;
let demo: Demo;
let browser: Browser;
let page: Page;
let errors: string[];

const start = (address: string, udpAddress: string) =>
  Demo.start(address, "--webtransport", udpAddress, ...certificate.flags);
const text = async (selector: string) => (await page.innerText(selector)).replace(/\s+/g, " ");
const sees = (selector: string) => expect.poll(() => text(selector));
const coordinate = async (axis: string) =>
  Number(new RegExp(`${axis} (-?[\\d,]+)`).exec(await text("#place"))?.[1].replaceAll(",", ""));

/** Walks north until the page shows this. The page lets go of the key, so a slow test cannot overshoot. */
async function walkUntil(selector: string, shows: RegExp) {
  await page.keyboard.down("w");
  await page.waitForFunction(
    ([selector, shows]) => {
      const text = document.querySelector<HTMLElement>(selector)!.innerText;
      if (!shows.test(text.replace(/\s+/g, " "))) return false;
      return dispatchEvent(new KeyboardEvent("keyup", { code: "KeyW" }));
    },
    [selector, shows] as const,
  );
  await page.keyboard.up("w");
}

/** How many of the map's pixels have exactly this colour. */
function pixels(rgb: number[]) {
  return page.evaluate((rgb) => {
    const canvas = document.querySelector("canvas")!;
    const { data } = canvas.getContext("2d")!.getImageData(0, 0, canvas.width, canvas.height);
    let count = 0;
    for (let at = 0; at < data.length; at += 4) {
      if (data[at] === rgb[0] && data[at + 1] === rgb[1] && data[at + 2] === rgb[2]) count++;
    }
    return count;
  }, rgb);
}

describe.each(["WebSocket", "WebTransport"])("over %s", (link) => {
  beforeAll(async () => {
    certificate = new Certificate();
    demo = await start("127.0.0.1:0", "127.0.0.1:0");
    browser = await launch();
    const query = `?server=${demo.printed(/WebTransport clients at (\S+)/)}%23sha256=${certificate.hash}`;
    [page, errors] = await open(
      browser,
      `http://${demo.address}/${link === "WebSocket" ? "" : query}`,
    );
  });
  afterEach(() => expect(errors.splice(0)).toEqual([]));
  afterAll(() => Promise.all([browser?.close(), demo?.stop(), certificate?.remove()]));

  test("a newcomer sees a town, a monument, creatures and the server's figures", async () => {
    await sees("#completeness").toBe("view complete");
    await sees("#regions").toMatch(/Elmford Stones 378 complete Elmford \d+ complete/);
    await sees("#archetypes").toMatch(/Building \d+ .*Creature \d{3} .*Stone 377/);
    await sees("#server-figures").toMatch(/Tick time [\d.]+ ms .*Sessions 201/);
    await sees("#client-figures").toMatch(
      /Round trip [\d.]+ ms Jitter [\d.]+ ms Loss [\d.]+% Render delay [1-9]\d* ms/,
    );
    await sees("#client-figures").toContain(
      `Link ${link} Motion ${link === "WebSocket" ? "on the stream" : "by datagram"}`,
    );
    const deer = [0x8f, 0xd6, 0x94];
    await expect.poll(() => pixels(deer)).toBeGreaterThan(20);
  });

  test("the inspector says why an entity is held, and why one is not", async () => {
    await page.mouse.click(640, 400);
    await sees("#inspector").toMatch(/id \d+ held: /);
    await page.mouse.click(300, 760);
    await sees("#inspector").toMatch(/Creature not held: it is [\d.]+ m too far/);
    await page.keyboard.press("Escape");
    await sees("#inspector").toContain("Click an entity");
  });

  test("a player offers a listing, and is denied those of another", async () => {
    await page.getByRole("button", { name: "Offer" }).first().click();
    await sees("#lists").toContain("on sale");
    await page.fill("#subscribe-key", "9999");
    await page.keyboard.press("Enter");
    await sees("#notices").toContain("listings 9999: refused with code 100");
  });

  test("walking north through the town, a door leads in and back", async () => {
    await walkUntil("#door", /The Inn/);
    await page.locator("#door").click();
    await sees("#place").toContain("interior · World");
    await sees("#archetypes").toContain("Furniture 12");
    await sees("#door").toContain("The way out");
    await page.keyboard.press("e");
    await sees("#place").toContain("planet · Sphere");
  });

  // Twenty seconds of walking, which would show nothing more of a link or a browser.
  test.runIf(link === "WebSocket" && !IS_FIREFOX)(
    "the next town turns complete as the player nears it, and the last is released",
    async () => {
      await sees("#regions").toContain("Elmford");
      expect(await text("#regions")).not.toContain("Fernford");
      await walkUntil("#regions", /Fernford \d+ complete/);
      expect(await text("#regions")).not.toContain("Elmford");
      await sees("#client-figures").toMatch(/Your gold [1-9]/);
    },
  );

  test("the camera pans, with a heat map beyond its near budget", async () => {
    await page.getByRole("button", { name: "Camera" }).click();
    await sees("#place").toContain("ClientRegion");
    await sees("#heat").toContain("in a tile of 64 m");
    await sees("#archetypes").toMatch(/Creature 1,\d{3}/);

    // A creature near the player is held, until the footprint has moved away from it.
    await page.mouse.click(640, 400);
    await sees("#inspector").toMatch(/id \d+ held: /);
    const before = await coordinate("x");
    await page.mouse.move(950, 600);
    await page.mouse.down();
    await page.mouse.move(330, 600, { steps: 4 });
    await page.mouse.up();
    await expect.poll(() => coordinate("x")).toBeGreaterThan(before + 900);
    await sees("#inspector").toMatch(/not held: (it is outside the footprint|the near budget)/);
    await page.mouse.wheel(0, 500);
    const sparseTile = [0x19, 0x21, 0x3f];
    await expect.poll(() => pixels(sparseTile)).toBeGreaterThan(10_000);
  });

  test("the page says that the server has stopped, and carries on when it is back", async () => {
    expect(await demo.stop()).toBe(0);
    await sees("#trouble").toContain("Reconnecting");
    demo = await start(demo.address, demo.printed(/WebTransport clients at https:\/\/(\S+)/));
    await sees("#regions").toMatch(/Elmford \d+ complete/);
    await sees("#lists").toContain("subscribed to key");
    expect(await page.isHidden("#trouble")).toBe(true);

    // A browser itself logs each attempt that found nobody listening, and no page can stop it.
    const refused =
      /^(WebSocket connection to 'ws:|Failed to establish a connection to https:|Firefox can’t establish)/;
    expect(errors.splice(0).filter((error) => !refused.test(error))).toEqual([]);
  });
});
