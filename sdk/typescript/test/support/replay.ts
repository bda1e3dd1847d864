// Runs the steps of vectors/README.md.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import {
  Client,
  type ClientOptions,
  type CommandOutcome,
  KenningError,
  Prediction,
  Refusal,
  type RequestOutcome,
  type TimelineOptions,
} from "../../src/index.js";
import { spellCatalog, spellChanges, spellDrawing, spellStore, spellValues } from "./spelling.js";
import { hex, line, near, parseReals, parseValue, unhex } from "./value-spelling.js";
import { bodies } from "./wire.js";

export interface Step {
  readonly words: string[];
  readonly output: string[];
  readonly lineNumber: number;
}

/** Every case of every golden stream. */
export function readCases() {
  const directory = fileURLToPath(new URL("../../../../vectors", import.meta.url));
  const cases: { name: string; steps: Step[] }[] = [];
  for (const file of readdirSync(directory).filter((name) => name.endsWith(".txt"))) {
    for (const [index, text] of readFileSync(join(directory, file), "utf8")
      .split(/\r?\n/)
      .entries()) {
      const words = text.split(" ");
      if (text === "" || text.startsWith("#")) continue;
      if (words[0] === "case") cases.push({ name: `${file} ${words[1]}`, steps: [] });
      else if (words[0] === "=") cases.at(-1)!.steps.at(-1)!.output.push(text.slice(2));
      else cases.at(-1)!.steps.push({ words, output: [], lineNumber: index + 1 });
    }
  }
  return cases;
}

function spellDown({ kind, close }: KenningError, reconnect: boolean) {
  const cause = close
    ? line("closed", close.reason, close.code)
    : kind === "unsupported" || kind === "limit"
      ? "malformed"
      : kind;
  return line("down", cause, reconnect ? "retry" : "stop");
}

export class Replay {
  /** Every error that the client has reported. */
  readonly errors: KenningError[] = [];
  private made: Client | undefined;
  private prediction: Prediction<number[]> | undefined;
  private now = 0;
  private withItems = false;
  private eventsLost = 0n;
  private happened: string[] = [];
  private settled: { subject: string; sequence: number; text: string }[] = [];
  private last: string[] = [];

  /** What the store and the timeline both tell. */
  private readonly told: TimelineOptions = {
    onSessionEnd: () => this.happened.push("ended"),
    onFrame: (store, { tick, reset }) =>
      this.happened.push(
        `frame ${tick}${reset ? " reset" : ""}`,
        ...spellChanges(store, this.withItems),
      ),
    onEvent: ({ name, fields }) => {
      const info = this.client.store.catalog!.events.find((event) => event.name === name)!;
      this.happened.push(line("event", name, ...spellValues(info.fields, fields)));
    },
  };

  private readonly options: ClientOptions = {
    ...this.told,
    onWelcome: (resumed) => this.happened.push(resumed ? "welcome resumed" : "welcome new"),
    onSessionEnd: () => {
      this.eventsLost = 0n;
      this.happened.push("ended");
    },
    onEventsLost: (count) => (this.eventsLost += BigInt(count)),
    onFootprintRefused: (reason) => {
      if (reason !== Refusal.rate) this.last.push(line("footprint refused", reason));
    },
    onInputRefused: (reason) => this.last.push(line("input refused", reason)),
    onDisconnect: (error, reconnect) => {
      this.errors.push(error);
      this.last.push(spellDown(error, reconnect));
    },
  };

  /** `cut` says in which pieces the bytes of a `recv` reach the client. */
  constructor(private readonly cut: (bytes: Uint8Array) => Uint8Array[]) {}

  get client(): Client {
    return (this.made ??= new Client(this.options));
  }

  async run(words: string[]): Promise<string[]> {
    const looked = this.act(words) ?? [];
    // Requests settle through promises.
    await Promise.resolve();
    const settled = this.settled
      .splice(0)
      .sort((a, b) => a.subject.localeCompare(b.subject) || a.sequence - b.sequence);
    return [
      ...looked,
      ...this.happened.splice(0),
      ...settled.map(({ text }) => text),
      ...this.last.splice(0),
    ];
  }

  private act([verb, ...args]: string[]): string[] | void {
    if (verb === "option") return this.setOption(args);
    const { client, now } = this;
    switch (verb) {
      case "time":
        return client.advance((this.now = Number(args[0])));
      case "open":
        return client.linkOpened(now);
      case "recv":
        return this.cut(unhex(args[0])).forEach((piece) => client.receive(piece, now));
      case "datagram":
        return client.receiveDatagram(unhex(args[0]), now);
      case "lost":
        return client.linkLost(now);
      case "close":
        return client.close();
      case "command":
        return refusable(() => this.command(args));
      case "subscribe":
      case "unsubscribe":
        return void client[verb](args[1], BigInt(args[2])).then(
          this.onSettled("request", args[0]),
          () => this.last.push("error"),
        );
      case "footprint":
        return refusable(() => client.setFootprint(args.map(parseReals)));
      case "take": {
        const sent = bodies(client.takeOutgoing(now))
          .sort((a, b) => a[0] - b[0])
          .map((body) => line("sent", hex(body)));
        for (let datagram; (datagram = client.takeDatagram(now));)
          sent.push(line("sent-datagram", hex(datagram)));
        return sent;
      }
      case "dump":
        return spellStore(client.store, this.eventsLost);
      case "catalog":
        return spellCatalog(client.store.catalog!);
      case "draw":
        return spellDrawing(client.store, Number(args[0]));
      case "resolve":
        return [line("resolved", client.store.resolve(Number(args[0]))?.id)];
      case "clock":
        return [
          line(
            "clock",
            ...near([client.serverTick(now), client.renderTick(now), client.renderDelay]),
          ),
        ];
      case "link": {
        const link = client.linkQuality;
        return [
          link ? line("link", ...near([link.roundTripMs, link.jitterMs, link.loss])) : "link -",
        ];
      }
      case "inputs":
        return [
          `inputs due=${client.inputsDue(now)} applied=${client.store.lastInput} pending=${client.pendingInputs.length}`,
        ];
      case "predict":
        return this.predict();
      case "timeline":
        return client.pollTimeline(now);
      case "draw-timeline":
        return spellDrawing(client.timeline, Number(args[0]));
      default:
        throw new Error(`unknown step ${verb}`);
    }
  }

  private setOption([name, value, second]: string[]) {
    const { options } = this;
    const count = Number(value);
    if (name === "kind") options.kind = unhex(value).toString();
    else if (name === "token") options.token = unhex(value);
    else if (name === "cached")
      options.cachedCatalog = { hash: value.slice(1), bytes: unhex(second) };
    else if (name === "expect") options.expectedCatalogHash = value.slice(1);
    else if (name === "delay") options.renderDelay = count;
    else if (name === "timeline") options.timeline = this.told;
    else if (name === "items") this.withItems = true;
    else if (name === "max-frame") options.limits = { ...options.limits, frameBytes: count };
    else if (name === "max-entities")
      options.limits = { ...options.limits, entities: count, tiles: count, groups: count };
    else throw new Error(`unknown option ${name}`);
  }

  private command([sequence, name, ...words]: string[]) {
    const info = this.client.store.catalog?.commands.find((command) => command.name === name);
    const fields = info?.fields ?? [];
    const values = Object.fromEntries(
      fields.flatMap(({ name, type }, i) =>
        words[i] === "*" ? [] : [[name, parseValue(type, words[i])]],
      ),
    );
    const given = info?.input
      ? this.client.sendInput(name, values, this.now)
      : this.client.sendCommand(name, values, this.now, this.onSettled("command", sequence));
    if (given !== Number(sequence)) this.last.push(`the command got sequence ${given}`);
  }

  private predict() {
    this.prediction ??= new Prediction(this.client, {
      read: ({ position, offset: at = position }) => at && [at[0], at[1], at[2] ?? 0],
      step: (at, { values, number, isReplay }) => {
        this.happened.push(line(isReplay ? "replay" : "step", number));
        Object.values(values)
          .slice(0, 3)
          .forEach((value, axis) => (at[axis] += Number(value)));
      },
      position: (at) => at,
    });
    this.prediction.update(this.now);
    const { corrections, state, drawnPosition } = this.prediction;
    const found = state ? near([...state, ...drawnPosition!]) : ["-"];
    this.happened.push(line("predicted", corrections, ...found));
  }

  private onSettled(subject: string, sequence: string) {
    return (outcome: CommandOutcome | RequestOutcome) => {
      const text = line(subject, sequence, ...(Object.values(outcome) as (string | number)[]));
      this.settled.push({ subject, sequence: Number(sequence), text });
    };
  }
}

function refusable(action: () => void) {
  try {
    return action();
  } catch (error) {
    if (error instanceof KenningError) return ["error"];
    throw error;
  }
}
