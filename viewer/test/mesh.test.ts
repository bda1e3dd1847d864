// The demo as a mesh, which needs nats-server on PATH.
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { launch, open } from "./browser.js";
import { checkComingBack } from "./coming-back.js";
import { Demo } from "./demo.js";
import { Screen } from "./screen.js";

let demo: Demo;
beforeAll(
  async () => void (demo = await Demo.start("127.0.0.1:0", "--mesh", "--creatures", "5000")),
);
afterAll(() => demo?.stop());

test("the workers' border is drawn, and moves", async () => {
  const browser = await launch();
  onTestFinished(() => browser.close());
  const [page, errors] = await open(browser, `http://${demo.address}`);
  // One of the two is in the middle of the screen, and the other is beside the border, if that is in sight.
  const places = async () =>
    (await new Screen(page).labels())
      .filter(({ text }) => text === "west" || text === "east")
      .map(({ text, left }) => `${text} ${left}`);
  let first: string[] = [];
  await expect.poll(async () => (first = await places())).not.toEqual([]);
  await expect
    .poll(async () => (await places()).some((place) => !first.includes(place)), { timeout: 90_000 })
    .toBe(true);
  expect(errors).toEqual([]);
});

test("a token brings its player back from any worker, and a guess does not", () =>
  checkComingBack(demo.address));
