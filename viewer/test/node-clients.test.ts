import { execFileSync, spawn } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { WebSocket } from "ws";
import { connect } from "../../sdk/typescript/src/index.js";
import { Prediction } from "../src/prediction.js";
import { checkComingBack, join as joinDemo } from "./coming-back.js";
import { Demo } from "./demo.js";

const SDK = resolve(import.meta.dirname, "../../sdk/typescript");

let demo: Demo;
beforeAll(async () => void (demo = await Demo.start("127.0.0.1:0", "--creatures", "5000")));
afterAll(() => demo?.stop());

test("steps are predicted at once, to where the server then puts the player", async () => {
  const connection = connect(`ws://${demo.address}`, { WebSocket });
  onTestFinished(() => connection.close());
  const { store } = connection;
  await expect.poll(() => store.owned.length).toBe(1);
  const [x, y] = store.owned[0].position!;

  const prediction = new Prediction(connection);
  prediction.walk([0, 0, 0], 1000);
  for (let tick = 0; tick < 10; tick++) prediction.walk([3, 4, 0], 1000 + tick * 50);
  // Half a second at 24 m/s.
  const goal: unknown[] = [expect.closeTo(x + 7.2, 3), expect.closeTo(y + 9.6, 3)];
  prediction.advance(Infinity);
  expect([prediction.unconfirmed, prediction.drawn]).toEqual([10, [...goal, 0]]);

  await expect.poll(() => store.lastApplied).toBe(10);
  prediction.advance(Infinity);
  expect(store.owned[0].position).toEqual(goal);
  expect([prediction.unconfirmed, prediction.drawn]).toEqual([0, [...goal, 0]]);
});

test("a token brings its player back, and a guess does not", () => checkComingBack(demo.address));

test("the demo keeps the last 1,000 players who left", async () => {
  const comeAndGo = async () => {
    const connection = connect(`ws://${demo.address}`, { WebSocket });
    await connection.ready;
    connection.close();
  };
  const first = await joinDemo(demo.address);
  first.connection.close();
  for (let batch = 0; batch < 11; batch++)
    await Promise.all(Array.from({ length: 100 }, comeAndGo));
  const last = await joinDemo(demo.address);
  last.connection.close();
  const returns = await Promise.all(
    [first, last].map(({ token }) => joinDemo(demo.address, token)),
  );
  expect(returns.map(({ is_new }) => is_new)).toEqual([true, false]);
});

test("the SDK's tarball, in an empty project, runs its README's snippet", async () => {
  const project = mkdtempSync(join(tmpdir(), "kenning-snippet-"));
  onTestFinished(() => rmSync(project, { recursive: true }));
  const npm = (cwd: string, ...words: string[]) =>
    execFileSync("npm", [...words, "--silent"], { cwd, encoding: "utf8" }).trim();
  const tarball = npm(SDK, "pack", "--pack-destination", project);
  writeFileSync(join(project, "package.json"), "{}");
  npm(project, "install", "--no-audit", "--prefer-offline", `./${tarball}`, "ws@8");
  const snippet = /^```js\r?\n(.*?)^```/ms.exec(readFileSync(join(SDK, "README.md"), "utf8"))![1];
  writeFileSync(join(project, "watch.mjs"), snippet);

  const child = spawn(process.execPath, ["watch.mjs", `ws://${demo.address}`], { cwd: project });
  onTestFinished(() => void child.kill());
  let [output, complaints] = ["", ""];
  child.stdout.on("data", (text) => (output += text));
  child.stderr.on("data", (text) => (complaints += text));
  await expect.poll(() => complaints || output).toMatch(/^tick \d+: Creature \d+ entered$/m);
});
