// Reading the viewer's page as its user would.
import type { Page } from "playwright-core";
import { expect } from "vitest";

/** A line of text on the map: its middle, and its size. */
export interface Written {
  text: string;
  left: number;
  top: number;
  width: number;
  height: number;
}

export class Screen {
  constructor(readonly page: Page) {}

  async text(selector: string): Promise<string> {
    return (await this.page.innerText(selector)).replace(/\s+/g, " ");
  }

  sees(selector: string) {
    return expect.poll(() => this.text(selector));
  }

  /** Of the player, or in Camera mode of the camera. */
  async coordinate(axis: "x" | "y"): Promise<number> {
    const found = new RegExp(`${axis} (-?[\\d,]+)`).exec(await this.text("#place"));
    return Number(found?.[1].replaceAll(",", ""));
  }

  async name(): Promise<string> {
    await this.sees("#client-figures").toContain("Playing as");
    return /Playing as (Guest \d+)/.exec(await this.text("#client-figures"))![1];
  }

  /** Holds a letter until the page shows this. The page lets go of the key, so a slow test cannot overshoot. */
  async walkUntil(letter: string, selector: string, shows: RegExp): Promise<void> {
    const code = `Key${letter}`;
    const watching = await this.page.evaluateHandle(
      ([code, selector, pattern]) => ({
        done: new Promise<void>((resolve) => {
          const timer = setInterval(() => {
            const text = document.querySelector<HTMLElement>(selector)!.innerText;
            if (!new RegExp(pattern).test(text.replace(/\s+/g, " "))) return;
            dispatchEvent(new KeyboardEvent("keyup", { code }));
            clearInterval(timer);
            resolve();
          }, 20);
        }),
      }),
      [code, selector, shows.source] as const,
    );
    await this.page.keyboard.down(code);
    await watching.evaluate(({ done }) => done);
    await this.page.keyboard.up(code);
  }

  /** Waits until the server has answered a new command, and so has done all that the page sent before. */
  async settle(): Promise<void> {
    await this.page.keyboard.press("Escape");
    await this.sees("#inspector").not.toContain("held: ");
    await this.page.keyboard.press("n");
    await this.sees("#inspector").toContain("held: ");
    await this.page.keyboard.press("Escape");
  }

  /** All that the next whole frame writes on the map. */
  labels(): Promise<Written[]> {
    return this.page.evaluate(async () => {
      const frame = () => new Promise(requestAnimationFrame);
      const pen = document.querySelector("canvas")!.getContext("2d")!;
      const written: Written[] = [];
      await frame();
      const spy = (text: string, left: number, top: number) => {
        const [{ width }, height] = [pen.measureText(text), Number(/(\d+)px/.exec(pen.font)![1])];
        written.push({ text, left, top, width, height });
        CanvasRenderingContext2D.prototype.fillText.call(pen, text, left, top);
      };
      pen.fillText = spy;
      await frame();
      Reflect.deleteProperty(pen, "fillText");
      return written;
    });
  }

  async label(text: string): Promise<Written> {
    let found: Written | undefined;
    const find = async () => (found = (await this.labels()).find((it) => it.text === text));
    await expect.poll(find, { message: `the label "${text}"` }).toBeDefined();
    return found!;
  }

  /** How many of the map's pixels have exactly this colour. */
  pixels(rgb: number[]): Promise<number> {
    return this.page.evaluate((rgb) => {
      const canvas = document.querySelector("canvas")!;
      const { data } = canvas.getContext("2d")!.getImageData(0, 0, canvas.width, canvas.height);
      let count = 0;
      for (let at = 0; at < data.length; at += 4) {
        if (data[at] === rgb[0] && data[at + 1] === rgb[1] && data[at + 2] === rgb[2]) count++;
      }
      return count;
    }, rgb);
  }
}
