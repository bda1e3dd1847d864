// The SDK in a browser over WebTransport, against a demo with a certificate of its own making.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import type { Browser, Page } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import type * as Sdk from "../../sdk/typescript/src/index.js";
import { launch, open, sdkScript, withSdk } from "./browser.js";
import { Demo } from "./demo.js";

declare const kenning: typeof Sdk;

const FILE = new URL("../src/index.html", import.meta.url).href;

const site = createServer((_, response) =>
  response
    .setHeader("content-type", "text/html; charset=utf-8")
    .end("<!doctype html>Another site."),
);

let demo: Demo;
let browser: Browser;
let allowed: string;
let url: string;
let hash: number[];

beforeAll(async () => {
  await once(site.listen(0, "127.0.0.1"), "listening");
  allowed = `http://127.0.0.1:${(site.address() as AddressInfo).port}`;
  demo = await Demo.start("127.0.0.1:0", "--webtransport=127.0.0.1:0");
  browser = await launch();
  url = demo.printed(/WebTransport clients at (\S+)#/);
  hash = [...Buffer.from(demo.printed(/#sha256=(\w+)/), "hex")];
});
afterAll(() => Promise.all([browser?.close(), demo?.stop(), once(site.close(), "close")]));

const pageOf = (origin: string) => withSdk(browser, origin);

const outcome = (page: Page, hash: number[]) =>
  page.evaluate(
    ([url, hash]) => {
      const value = new Uint8Array(hash);
      const { ready } = kenning.connect(url, {
        reconnect: false,
        serverCertificateHashes: [{ algorithm: "sha-256", value }],
      });
      return ready.then(
        () => "welcomed",
        (error: Error) => error.message,
      );
    },
    [url, hash] as const,
  );

async function sessions(): Promise<number> {
  const metrics = await (await fetch(demo.printed(/(http:\S+\/metrics)/))).text();
  return Number(/^kenning_sessions (\d+)/m.exec(metrics)?.[1]);
}

test("a goodbye reaches the server before the link is closed", async () => {
  const page = await pageOf(allowed);
  await expect.poll(sessions).toBe(200);
  const connection = await page.evaluateHandle(
    (url) => kenning.connect(url),
    demo.printed(/WebTransport clients at (\S+)/),
  );
  // A client can say goodbye only once it has read its welcome.
  await connection.evaluate((connection) => connection.ready.then(() => undefined));
  await expect.poll(sessions).toBe(201);
  await connection.evaluate((connection) => connection.close());
  // With no goodbye, the session would wait longer than this for a resume.
  await expect.poll(sessions, { timeout: 45_000 }).toBe(200);
});

test("it connects only with the certificate's hash, and only from a page on loopback", async () => {
  const page = await pageOf(allowed);
  const refused = "could not reach the server";
  expect(await outcome(page, [...hash].reverse())).toBe(refused);
  // A file has no origin to show.
  expect(await outcome(await pageOf(FILE), hash)).toBe(refused);
  expect(await outcome(page, hash)).toBe("welcomed");
});

test.each([
  [true, "WebTransport, with motion in datagrams"],
  [false, "a WebSocket, with motion on the stream"],
])("the manual's script runs where having WebTransport is %s", async (hasWebTransport, link) => {
  const manual = readFileSync(new URL("../../docs/guides/browsers.md", import.meta.url), "utf8");
  const query = new URLSearchParams([
    ["server", demo.printed(/WebTransport clients at (\S+)/)],
    ["server", `ws://${demo.address}`],
  ]);
  const [page, errors] = await open(browser, `${allowed}?${query.toString()}`, { hasWebTransport });
  onTestFinished(() => page.close());
  await page.addScriptTag({ content: sdkScript(/^```js\r?\n(.*?)^```/ms.exec(manual)![1]) });
  await expect
    .poll(() => page.innerText("body"))
    .toMatch(RegExp(`^\\d{3,} entities over ${link}$`));
  expect(errors).toEqual([]);
});

test("a hash that cannot be used is an error at once", async () => {
  const page = await pageOf(allowed);
  const connect = (url: string) => page.evaluate((url) => void kenning.connect(url), url);
  await expect(connect(`${url}#sha256=12`)).rejects.toThrow("64 hex digits");
  await expect(connect(`wss://${demo.address}#sha256=12`)).rejects.toThrow("only an https:// URL");
});
