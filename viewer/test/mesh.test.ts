// The demo as a mesh, which needs nats-server on PATH.
import { expect, onTestFinished, test } from "vitest";
import { launch, open } from "./browser.js";
import { Demo } from "./demo.js";

test("the workers' border is drawn, and moves", async () => {
  const demo = await Demo.start("127.0.0.1:0", "--mesh", "--creatures", "5000");
  onTestFinished(async () => void (await demo.stop()));
  const browser = await launch();
  onTestFinished(() => browser.close());
  const [page, errors] = await open(browser, `http://${demo.address}`);
  await page.evaluate(`window.names = new Map();
      const { fillText } = CanvasRenderingContext2D.prototype;
      CanvasRenderingContext2D.prototype.fillText = function (text, left, top) {
        names.set(text, left);
        fillText.call(this, text, left, top);
      };
      undefined`);
  // One of the two is in the middle of the screen, and the other is beside the border.
  const places = () => page.evaluate<number>(`names.get("west") + names.get("east")`);
  await expect.poll(places).not.toBeNaN();
  const first = await places();
  await expect.poll(places, { timeout: 90_000 }).not.toBe(first);
  expect(errors).toEqual([]);
});
