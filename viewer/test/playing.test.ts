// One visit to the demo over each kind of link, in order: each test starts where the one before it ended.
import type { Browser, Page } from "playwright-core";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { IS_FIREFOX, launch, open } from "./browser.js";
import { Certificate } from "./certificate.js";
import { Demo } from "./demo.js";
import { Screen } from "./screen.js";

let certificate: Certificate;
let demo: Demo;
let browser: Browser;
let page: Page;
let screen: Screen;
let errors: string[];

const start = (address: string, udpAddress: string) =>
  Demo.start(address, "--webtransport", udpAddress, ...certificate.flags);

beforeAll(async () => void (browser = await launch()));
afterAll(() => browser?.close());

describe.each(["WebSocket", "WebTransport"])("over %s", (link) => {
  beforeAll(async () => {
    certificate = new Certificate();
    demo = await start("127.0.0.1:0", "127.0.0.1:0");
    const query = `?server=${demo.printed(/WebTransport clients at (\S+)/)}%23sha256=${certificate.hash}`;
    [page, errors] = await open(
      browser,
      `http://${demo.address}/${link === "WebSocket" ? "" : query}`,
    );
    screen = new Screen(page);
  });
  afterEach(() => expect(errors.splice(0)).toEqual([]));
  afterAll(() => Promise.all([page?.close(), demo?.stop(), certificate?.remove()]));

  test("a newcomer sees a town, a monument, creatures and the server's figures", async () => {
    await screen.sees("#completeness").toBe("view complete");
    await screen.sees("#regions").toMatch(/Elmford Stones 378 complete Elmford \d+ complete/);
    await screen.sees("#archetypes").toMatch(/Building \d+ .*Creature \d{3} .*Stone 377/);
    await screen.sees("#server-figures").toMatch(/Tick time [\d.]+ ms .*Sessions 201/);
    await screen
      .sees("#client-figures")
      .toMatch(/Round trip [\d.]+ ms Jitter [\d.]+ ms Loss [\d.]+% Render delay [1-9]\d* ms/);
    await screen
      .sees("#client-figures")
      .toContain(`Link ${link} Motion ${link === "WebSocket" ? "on the stream" : "by datagram"}`);
    const deer = [0x8f, 0xd6, 0x94];
    await expect.poll(() => screen.pixels(deer)).toBeGreaterThan(20);
  });

  test("the inspector says why an entity is held, and why one is not", async () => {
    await page.mouse.click(640, 400);
    await screen.sees("#inspector").toMatch(/id \d+ held: /);
    await page.mouse.click(300, 760);
    await screen.sees("#inspector").toMatch(/Creature not held: it is [\d.]+ m too far/);
    await page.keyboard.press("Escape");
    await screen.sees("#inspector").toContain("Click an entity");
  });

  test("a player offers a listing, and is denied those of another", async () => {
    const offer = page.getByRole("button", { name: "Offer" }).first();
    const name = (await offer.getAttribute("aria-label"))!.replace("Offer ", "");
    await offer.click();
    await screen.sees("#lists").toMatch(new RegExp(`${name} price \\d+ on sale`));
    await page.fill("#subscribe-key", "9999");
    await page.keyboard.press("Enter");
    await screen.sees("#subscription").toContain("listings 9999: that belongs to another player");
  });

  test("walking north through the town, a door leads in and back", async () => {
    await screen.walkUntil("W", "#door", /The Inn/);
    await page.locator("#door").click();
    await screen.sees("#place").toContain("interior · World");
    await screen.sees("#archetypes").toContain("Furniture 12");
    await screen.sees("#door").toContain("The way out");
    await page.keyboard.press("e");
    await screen.sees("#place").toContain("planet · Sphere");
  });

  test("a reload brings the same player back, where it stood", async () => {
    const [name, place] = [await screen.name(), await screen.text("#place")];
    await page.reload();
    expect(await screen.name()).toBe(name);
    await screen.sees("#place").toBe(place);
    await screen.sees("#server-figures").toContain("Sessions 201");
    expect(await page.isHidden("#news")).toBe(true);
  });

  // Twenty seconds of walking, which would show nothing more of a link or a browser.
  test.runIf(link === "WebSocket" && !IS_FIREFOX)(
    "the next town turns complete as the player nears it, and the last is released",
    async () => {
      await screen.sees("#regions").toContain("Elmford");
      expect(await screen.text("#regions")).not.toContain("Fernford");
      await screen.walkUntil("W", "#regions", /Fernford \d+ complete/);
      expect(await screen.text("#regions")).not.toContain("Elmford");
      await screen.sees("#client-figures").toMatch(/Your gold [1-9]/);
    },
  );

  test("the camera pans, with a heat map beyond its near budget", async () => {
    await page.getByRole("button", { name: "Camera" }).click();
    await screen.sees("#place").toContain("ClientRegion");
    await screen.sees("#heat").toContain("in a tile of 64 m");
    await screen.sees("#archetypes").toMatch(/Creature 1,\d{3}/);

    // A creature near the player is held, until the footprint has moved away from it.
    await page.mouse.click(640, 400);
    await screen.sees("#inspector").toMatch(/id \d+ held: /);
    const before = await screen.coordinate("x");
    await page.mouse.move(950, 600);
    await page.mouse.down();
    await page.mouse.move(330, 600, { steps: 4 });
    await page.mouse.up();
    await expect.poll(() => screen.coordinate("x")).toBeGreaterThan(before + 900);
    await screen
      .sees("#inspector")
      .toMatch(/not held: (it is outside the footprint|the near budget)/);
    await page.mouse.wheel(0, 500);
    const sparseTile = [0x19, 0x21, 0x3f];
    await expect.poll(() => screen.pixels(sparseTile)).toBeGreaterThan(10_000);
  });

  test("the page says that the server has stopped, and that the player is new when it is back", async () => {
    expect(await demo.stop()).toBe(0);
    await screen.sees("#trouble").toContain("Reconnecting");
    demo = await start(demo.address, demo.printed(/WebTransport clients at https:\/\/(\S+)/));
    await screen.sees("#regions").toMatch(/Elmford \d+ complete/);
    await screen.sees("#lists").toContain("subscribed to key");
    expect(await page.isHidden("#trouble")).toBe(true);
    await screen.sees("#news").toContain("You are a new player");
    await page.getByRole("button", { name: "OK" }).click();
    await page.locator("#news").waitFor({ state: "hidden" });

    // A browser itself logs each attempt that found nobody listening, and no page can stop it.
    const refused =
      /^(WebSocket connection to 'ws:|Failed to establish a connection to https:|Firefox can’t establish)/;
    expect(errors.splice(0).filter((error) => !refused.test(error))).toEqual([]);
  });
});
