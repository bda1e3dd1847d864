import { spawn } from "node:child_process";
import { once } from "node:events";
import { resolve } from "node:path";
import { createInterface } from "node:readline";
import { BINARY } from "./demo.js";

/** Enough that a tick takes several datagrams. */
export const WOLVES = 300;
export const RADIUS = 10;

export interface Wolf {
  den: number[];
  position: number[];
  health: number;
  lean: number;
}

type Line = { type: "listening"; url: string; encrypted: string[] } | { type: "tick" };

/**
 * A running `kenning serve`, with wolves that each circle a den. Its state is known here, so a client's
 * can be checked. In each step one wolf is replaced, so ids are used again.
 */
export class Pack {
  /** While it is false, the wolves stand where they are. */
  isRunning = true;
  webSocketUrl = "";
  webTransportUrl = "";
  readonly listening: Promise<void>;
  #step = 0;
  readonly #child = spawn(
    BINARY,
    [
      ...["serve", resolve(import.meta.dirname, "pack.toml"), "--seconds", "900"],
      ...["--listen", "127.0.0.1:0", "--webtransport", "127.0.0.1:0"],
    ],
    { stdio: ["pipe", "pipe", "ignore"] },
  );

  constructor() {
    // A step may be on its way as the server stops.
    this.#child.stdin.on("error", () => undefined);
    this.listening = new Promise((resolve, reject) => {
      this.#child.on("error", reject);
      this.#child.on("exit", (code) => reject(new Error(`the server exited with ${code}`)));
      createInterface(this.#child.stdout).on("line", (text) => {
        const line = JSON.parse(text) as Line;
        if (line.type === "tick") this.#write(this.isRunning ? this.#advance() : []);
        if (line.type !== "listening") return;
        [this.webSocketUrl, this.webTransportUrl] = [line.url, line.encrypted[0]];
        this.#write(this.#numbers.map((number) => this.#spawn(number)));
        resolve();
      });
    });
  }

  get wolves(): Wolf[] {
    return this.#numbers.map((number) => this.#wolf(number));
  }

  async stop(): Promise<void> {
    if (this.#child.kill("SIGINT")) await once(this.#child, "exit");
  }

  get #numbers(): number[] {
    return Array.from({ length: WOLVES }, (_, i) => this.#step + i);
  }

  #wolf(number: number): Wolf {
    const den = [30 + 30 * (number % 32), 30 + 30 * (Math.floor(number / 32) % 32)];
    const angle = number + this.#step * (0.02 + 0.01 * (number % 5));
    return {
      den,
      position: [den[0] + RADIUS * Math.cos(angle), den[1] + RADIUS * Math.sin(angle)],
      health: Math.floor((number + this.#step) / 20) % 256,
      lean: ((number + this.#step) % 64) / 8,
    };
  }

  #spawn(number: number): object {
    const { position: pos, ...fields } = this.#wolf(number);
    return { op: "spawn", id: `${number}`, archetype: "Wolf", pos, fields };
  }

  #advance(): object[] {
    const gone = { op: "despawn", id: `${this.#step++}` };
    const numbers = this.#numbers;
    const born = this.#spawn(numbers.pop()!);
    const moves = numbers.map((number) => {
      const { position: pos, health, lean } = this.#wolf(number);
      return { op: "set", id: `${number}`, pos, fields: { health, lean } };
    });
    return [gone, born, ...moves];
  }

  #write(ops: object[]): void {
    const lines = [...ops, { op: "tick" }].map((op) => `${JSON.stringify(op)}\n`);
    this.#child.stdin.write(lines.join(""));
  }
}
