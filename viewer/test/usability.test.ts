// The viewer on a phone, by keyboard alone, and with a mouse. Within each, a test starts where the one before it ended.
import type { Browser, Page } from "playwright-core";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { launch, open, type PageOptions } from "./browser.js";
import { Demo } from "./demo.js";
import { Fingers } from "./fingers.js";
import { Screen } from "./screen.js";

let demo: Demo;
let browser: Browser;
let page: Page;
let screen: Screen;
let errors: string[];

beforeAll(async () => {
  demo = await Demo.start("127.0.0.1:0", "--creatures", "10000");
  browser = await launch();
});
afterEach(() => expect(errors.splice(0)).toEqual([]));
afterAll(() => Promise.all([browser?.close(), demo?.stop()]));

function visit(options?: PageOptions) {
  beforeAll(async () => {
    [page, errors] = await open(browser, `http://${demo.address}`, options);
    screen = new Screen(page);
    for (const [selector, hasText] of [
      ["#regions", /Elmford\d+complete/],
      ["#lists", /subscribed to key/],
    ] as const)
      await page.locator(selector, { hasText }).waitFor({ state: "attached" });
  });
  afterAll(() => page.context().close());
}

/** Words that are broken across lines, that leave the screen at a side, or that spill from their button. */
const misfits = () =>
  page.evaluate(() => {
    const found: string[] = [];
    const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    for (let node = walker.nextNode(); node; node = walker.nextNode()) {
      const limits = (
        node.parentElement!.closest("button") ?? document.body
      ).getBoundingClientRect();
      for (const { index, 0: word } of node.textContent!.matchAll(/[\w,.]+/g)) {
        const range = new Range();
        range.setStart(node, index);
        range.setEnd(node, index + word.length);
        const boxes = [...range.getClientRects()];
        const spills = boxes.some(({ left, right }) => left < limits.left || right > limits.right);
        if (boxes.length > 1 || spills) found.push(word);
      }
    }
    return found;
  });

/** Labels that lie on another, or off the map. */
async function pileUps(): Promise<string[]> {
  const [labels, map] = [await screen.labels(), (await page.locator("#map").boundingBox())!];
  expect(labels).not.toEqual([]);
  return labels
    .filter(
      (one) =>
        Math.abs(one.left - map.width / 2) > (map.width - one.width) / 2 ||
        labels.some(
          (other) =>
            other !== one &&
            Math.abs(one.left - other.left) < (one.width + other.width) / 2 &&
            Math.abs(one.top - other.top) < (one.height + other.height) / 2,
        ),
    )
    .map(({ text }) => text);
}

describe("on a phone", () => {
  const PHONE = { width: 390, height: 844 };
  const MIDDLE = [195, 252] as const;
  let fingers: Fingers;
  const showTab = (name: string) => page.getByRole("button", { name, exact: true }).tap();

  visit({ viewport: PHONE, hasTouch: true, isMobile: true });
  beforeAll(async () => void (fingers = await Fingers.on(page)));

  test("the client's figures and the hints are in sight, and the map is clear of the panels", async () => {
    await screen.sees("#hints").toMatch(/tap ?walk.*hold ?inspect.*pinch ?zoom/);
    await screen.sees("#client-figures").toMatch(/^Entities held \d+ .* Your speed 24$/);
    const [map, figures] = await Promise.all(
      ["#map", "#client-figures"].map(
        async (selector) => (await page.locator(selector).boundingBox())!,
      ),
    );
    expect(figures.y).toBeGreaterThan(map.y + map.height);
    expect(figures.y + figures.height).toBeLessThan(PHONE.height);
    expect(await pileUps()).toEqual([]);
  });

  test("no word is broken in any tab, at any size", async () => {
    for (const [width, height] of [
      [320, 568],
      [844, 390],
      [768, 1024],
      [PHONE.width, PHONE.height],
    ]) {
      await page.setViewportSize({ width, height });
      for (const tab of ["Client", "World", "Inspector", "Groups"]) {
        await page.getByRole("button", { name: tab, exact: true }).dispatchEvent("click");
        expect(await misfits(), `${tab} at ${width} px`).toEqual([]);
      }
    }
  });

  test("the form is large enough to use, and a refusal has its reason", async () => {
    const { width, height } = (await page.locator("#subscribe-key").boundingBox())!;
    expect([width > 80, height >= 36]).toEqual([true, true]);
    await page.fill("#subscribe-key", "9999");
    await page.getByRole("button", { name: "Subscribe" }).tap();
    await screen.sees("#subscription").toContain("9999: that belongs to another player");
  });

  test("a hold inspects, and brings the inspector into sight", async () => {
    await showTab("Client");
    await fingers.hold([...MIDDLE]);
    await screen.sees("#inspector").toMatch(/id \d+ held: /);
    expect(await page.isVisible("#inspector")).toBe(true);
    expect(await screen.coordinate("y")).toBe(-104);
  });

  test("a tap walks, and after a pinch the same tap walks half as far", async () => {
    /** The metres to where the player comes to rest, after a tap 40 px to its right. */
    const stride = async () => {
      const start = await screen.coordinate("x");
      await fingers.tap([MIDDLE[0] + 40, MIDDLE[1]]);
      return async () => (await screen.coordinate("x")) - start;
    };
    // The leave ring of 208 m fills nine tenths of the width.
    await expect.poll(await stride()).toBe(47);
    await fingers.slide(
      [
        [155, 200],
        [115, 200],
      ],
      [
        [235, 200],
        [275, 200],
      ],
    );
    await expect.poll(await stride()).toBe(24);
    await screen.settle();
    expect(await screen.coordinate("x")).toBe(71);
  });

  test("the camera stays put in a pinch, and a drag pans it", async () => {
    await showTab("Camera");
    await screen.sees("#hints").toMatch(/drag ?pan.*tap ?inspect/);
    const [left, top] = MIDDLE;
    await fingers.slide(
      [
        [left - 40, top],
        [left - 80, top],
      ],
      [
        [left + 40, top],
        [left + 80, top],
      ],
    );
    await fingers.slide([
      [300, 300],
      [200, 300],
    ]);
    // 1,200 m filled nine tenths of the width, so a pixel is now 1.71 m.
    await expect.poll(() => screen.coordinate("x")).toBeCloseTo(71 + 171, -1);
  });
});

describe("by keyboard alone", () => {
  const focus = () =>
    page.evaluate(() => {
      const focused = document.activeElement as HTMLElement;
      const isMarked = getComputedStyle(focused).outlineStyle !== "none";
      return (focused.ariaLabel ?? focused.innerText) + (isMarked ? "" : " with no outline");
    });
  const tabTo = async (name: string) => {
    const passed: string[] = [];
    while (passed.at(-1) !== name && passed.length < 30) {
      await page.keyboard.press("Tab");
      passed.push(await focus());
    }
    return passed;
  };

  visit({ reducedMotion: "reduce" });

  test("Tab goes from the map through the panels, and each stop has a name and an outline", async () => {
    expect(await tabTo("Archetype to step through")).toEqual([
      "A map of the entities that this client holds",
      ...["Zoom in", "Zoom out", "Player", "Camera", "Archetype to step through"],
    ]);
  });

  test("an entity can be picked, and the reason that it is held names its town", async () => {
    await page.keyboard.type("Bu");
    await screen
      .sees("#inspector")
      .toMatch(/^Building id \d+ held: it is in Elmford .* town Elmford$/);
    await screen.sees("#announcement").toContain("Building. held: it is in Elmford");
  });

  test("Esc leaves a field, and N goes to the next entity and back", async () => {
    const first = await screen.text("#inspector");
    await page.keyboard.press("Escape");
    expect(await focus()).toMatch(/^A map .* holds$/);
    // More than the server's limit of ten a second.
    for (let step = 0; step < 15; step++) await page.keyboard.press("n");
    await screen.sees("#inspector").not.toBe(first);
    for (let step = 0; step < 15; step++) await page.keyboard.press("Shift+N");
    await screen.sees("#inspector").toBe(first);
  });

  test("so can one that is not held", async () => {
    await tabTo("Not held: pick one");
    await expect
      .poll(
        async () => {
          const text = await screen.text("#inspector");
          await page.keyboard.press("Enter");
          return text;
        },
        { interval: 500 },
      )
      .toMatch(/not held: it is [\d.]+ m too far/);
  });

  test("letters in a field walk nowhere, and do after Esc", async () => {
    await tabTo("Key");
    await page.keyboard.press("d", { delay: 200 });
    await page.keyboard.press("Escape");
    await screen.walkUntil("W", "#place", /y -?\d\d?$/);
    expect(await screen.coordinate("x")).toBe(0);
  });

  test("with reduced motion, no ring closes in on an entity that enters", async () => {
    // Such a ring is the only line of its colour that fades.
    const opacities = await page.evaluateHandle(() => {
      const [pen, seen] = [document.querySelector("canvas")!.getContext("2d")!, new Set<number>()];
      const stroke = pen.stroke.bind(pen);
      pen.stroke = () => {
        if (pen.strokeStyle === "#5fd4c4") seen.add(pen.globalAlpha);
        stroke();
      };
      return seen;
    });
    const count = () => opacities.evaluate(({ size }) => size);
    await page.keyboard.down("d");
    await screen.sees("#client-figures").toMatch(/Entering [1-9]/);
    await expect.poll(() => screen.coordinate("x")).toBeGreaterThan(20);
    expect(await count()).toBeLessThanOrEqual(2);
    await page.emulateMedia({ reducedMotion: "no-preference" });
    await expect.poll(count).toBeGreaterThan(2);
  });
});

describe("with a mouse", () => {
  const drag = async (right: number) => {
    await page.mouse.move(640, 500);
    await page.mouse.down();
    await page.mouse.move(640 + right, 500, { steps: 2 });
    await page.mouse.up();
  };

  visit();

  test("labels keep apart at every zoom", async () => {
    await page.mouse.move(640, 400);
    for (const by of [-600, 900, 300, 300, 300, -1200]) {
      await page.mouse.wheel(0, by);
      expect(await pileUps()).toEqual([]);
    }
  });

  test("a double click in Camera mode sends the player nowhere, and a resize keeps the pan and the zoom", async () => {
    await page.keyboard.press("c");
    await screen.sees("#place").toContain("ClientRegion");
    await page.mouse.dblclick(800, 600);
    await page.mouse.move(640, 400);
    await page.mouse.wheel(0, -300);
    await drag(-100);
    await expect.poll(() => screen.coordinate("x")).toBeGreaterThan(50);
    const town = await screen.label("Elmford");
    await page.setViewportSize({ width: 1200, height: 700 });
    await expect
      .poll(() => screen.label("Elmford"))
      .toMatchObject({
        left: expect.closeTo(town.left - 40) as number,
        top: expect.closeTo(town.top - 50) as number,
      });
    await page.setViewportSize({ width: 1280, height: 800 });
    await page.keyboard.press("c");
    await screen.sees("#place").toBe("planet · Sphere · x 0, y -104");
  });

  test("a double click on the door's button makes one passage, however late its second click", async () => {
    await screen.walkUntil("W", "#door", /The Inn/);
    const { x, y, width, height } = (await page.locator("#door").boundingBox())!;
    await page.mouse.click(x + width / 2, y + height / 2);
    await screen.sees("#door").toContain("The way out");
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });
    await screen.settle();
    expect(await screen.text("#place")).toBe("interior · World · x 0, y -6");
  });

  test("a click inside furniture picks it, far from its middle too", async () => {
    // The room's 32 m fill nine tenths of the 704 px between the panels. Furniture reaches at least 0.8 m.
    const [scale, offCentre] = [19.8, 0.78];
    await expect
      .poll(
        async () => {
          const text = await screen.text("#inspector");
          await page.mouse.click(640 + (6 + offCentre) * scale, 400 - 0.5 * scale);
          return text;
        },
        { interval: 600 },
      )
      .toMatch(/^Furniture id \d+ held: /);
  });

  test("zoomed in indoors, the camera follows the player", async () => {
    for (let step = 0; step < 5; step++) await page.keyboard.press("+");
    await screen.walkUntil("D", "#place", /x 1\d/);
    const { left } = await screen.label("You");
    expect([left > 640, left < 992]).toEqual([true, true]);
  });

  test("a reload comes back to the same room, and a duplicated tab leaves the player alone", async () => {
    const name = await screen.name();
    await page.reload();
    expect(await screen.name()).toBe(name);
    await screen.sees("#place").toMatch(/^interior · World · x 1\d, y -6$/);

    // A window that a page opens gets a copy of its session storage, as a duplicate does.
    const opened = page.waitForEvent("popup");
    await page.evaluate(() => void window.open(location.href));
    const copy = new Screen(await opened);
    expect(await copy.name()).not.toBe(name);
    await copy.sees("#news").toContain("The tab that you copied keeps its player");
    await copy.page.close();
    await screen.settle();
    expect([await screen.name(), await page.isHidden("#trouble")]).toEqual([name, true]);
  });
});
