import {
  type CommandOutcome,
  connect,
  type Connection,
  type Frame,
  type Point,
  type RequestOutcome,
  type ReceivedEvent,
  type Store,
  type Value,
} from "@kenning/client";
import { Camera } from "./camera.js";
import {
  type Borders,
  type Convention,
  conventionsOf,
  type Inspection,
  type KnownCommand,
  type ServerStats,
} from "./conventions.js";
import { formatValue } from "./fields.js";
import { type Group, groupsOf, keyFieldsOf } from "./groups.js";
import { Heat } from "./heat.js";
import { Inspector } from "./inspector.js";
import { Prediction } from "./prediction.js";
import { Rates } from "./rates.js";
import { Scene, type Sprite } from "./scene.js";

const MAX_NOTICES = 3;
const DOOR_REACH = 30;
const PAN_PIXELS_A_MS = 0.7;

/** One connection, and all that the page knows and can do with it. It draws nothing. */
export class Viewer {
  readonly connection: Connection;
  readonly camera = new Camera();
  readonly scene = new Scene();
  readonly rates = new Rates();
  readonly prediction: Prediction;
  readonly inspector: Inspector;
  serverStats: ServerStats | undefined;
  borders: Borders | undefined;
  notices: { text: string; since: number }[] = [];

  private conventions = new Set<Convention>();
  private knownGroups: Group[] | undefined;
  private knownHeat: Heat | undefined;
  private hasSubscribed = false;
  /** The realm and observer that the camera was last framed for. */
  private framedFor = "";
  private sentFootprint = "";

  constructor(urls: string[], settings: { kind: string; token: string; datagrams: boolean }) {
    this.connection = connect(urls, {
      ...settings,
      timeline: {
        onFrame: (timeline, frame) => this.scene.apply(timeline, frame, performance.now()),
        onEvent: (event) => this.showEvent(event),
        onSessionEnd: () => this.scene.clear(),
      },
      onWelcome: () => (this.conventions = conventionsOf(this.store.catalog!)),
      onFrame: (_, frame) => this.onFrame(frame),
      onEvent: (event) => this.onEvent(event),
      onDisconnect: () => (this.knownGroups = undefined),
      onSessionEnd: () => this.onSessionEnd(),
    });
    this.prediction = new Prediction(this.connection);
    this.inspector = new Inspector(this.connection, (convention) => this.has(convention));
  }

  get store(): Store {
    return this.connection.store;
  }

  /** What the map shows: the store as it was at the render tick. */
  get timeline(): Store {
    return this.connection.timeline;
  }

  get groups(): Group[] {
    return (this.knownGroups ??= groupsOf(this.store));
  }

  get heat(): Heat {
    return (this.knownHeat ??= new Heat(this.store.aggregate));
  }

  /** Whether the user moves a footprint, and not a player. */
  get isPanning(): boolean {
    return this.store.view.observer === "clientRegion";
  }

  /** Indoors the camera's profile may have another observer. */
  get isCameraMode(): boolean {
    return this.isPanning || this.store.view.profile === "camera";
  }

  get canWalk(): boolean {
    return this.has("Step") && !this.isPanning && this.prediction.drawn !== undefined;
  }

  /** The middle of its Sphere, which a client knows only if it controls something. */
  get viewpoint(): Point | undefined {
    return this.store.view.observer === "sphere" ? this.prediction.drawn : undefined;
  }

  get nearbyDoor(): Sprite | undefined {
    const { drawn } = this.prediction;
    if (!drawn || !this.has("Enter") || this.isPanning) return undefined;
    return this.scene.nearest(drawn, DOOR_REACH, ({ table }) => table.name === "Door");
  }

  has(convention: Convention): boolean {
    return this.conventions.has(convention);
  }

  /** Sends a command if the server has it, and tells the user of a refusal. */
  send(command: KnownCommand, fields: Record<string, Value>): void {
    if (!this.has(command) || this.connection.state !== "open") return;
    this.connection.sendCommand(command, fields, (outcome) => {
      if (outcome.status === "refused") this.notify(`${command}: ${describe(outcome)}`);
    });
  }

  enterNearbyDoor(): void {
    const door = this.nearbyDoor;
    if (door) this.send("Enter", { door: door.table.serials[door.table.rowOf(door.id)] });
  }

  async subscribe(set: string, key: bigint): Promise<void> {
    const outcome = await this.connection
      .subscribe(set, key)
      .then(describe, (error: Error) => error.message);
    this.notify(`Subscription to ${set} ${key}: ${outcome}`);
  }

  /** Brings everything up to the moment that is about to be drawn. */
  advance(direction: Point, now: number, elapsedMs: number): void {
    this.scene.advance(this.timeline, this.connection.advanceTimeline(now), now);
    const { realm } = this.store;
    if (this.canWalk && this.connection.state === "open") {
      this.prediction.walk([direction[0], direction[1], realm?.axes === 3 ? direction[2] : 0], now);
    } else {
      this.camera.pan(
        -direction[0] * elapsedMs * PAN_PIXELS_A_MS,
        direction[1] * elapsedMs * PAN_PIXELS_A_MS,
      );
    }
    const own = this.scene.sprites.get(this.store.owned.at(0)?.id ?? -1);
    this.prediction.advance(elapsedMs, own?.at);
    if (own && this.prediction.drawn) own.at = [...this.prediction.drawn];
    this.aimCamera();
  }

  private aimCamera(): void {
    const { camera, viewpoint } = this;
    const { realm, view } = this.store;
    if (!realm) return;
    const subject = [
      realm.id,
      view.observer,
      viewpoint !== undefined,
      camera.width,
      camera.height,
    ].join();
    if (subject !== this.framedFor && this.frameCamera()) this.framedFor = subject;
    if (viewpoint) [camera.x, camera.y] = viewpoint;
    camera.keepWithin(realm);
    const footprint = this.isPanning ? camera.footprint(realm, view.radius) : [];
    if (this.isPanning && footprint.join() !== this.sentFootprint)
      this.connection.setFootprint(footprint);
    this.sentFootprint = footprint.join();
  }

  /** Returns false if it cannot yet tell where to look. */
  private frameCamera(): boolean {
    const { realm, view } = this.store;
    const { drawn } = this.prediction;
    if (this.viewpoint) this.camera.frameAround(this.viewpoint, view.leaveRadius);
    else if (this.isPanning && drawn) this.camera.frameAround(drawn, view.radius / 5);
    else if (view.observer === "sphere") {
      const places = [...this.scene.sprites.values()].flatMap(({ at }) => (at ? [at] : []));
      const mean = (axis: number) => places.reduce((sum, at) => sum + at[axis] / places.length, 0);
      this.camera.frameAround([mean(0), mean(1)], view.leaveRadius);
      return this.timeline.complete && places.length > 0;
    } else if (realm) this.camera.frame(realm);
    return true;
  }

  private onFrame(frame: Frame): void {
    this.rates.count(this.store, frame, performance.now());
    this.inspector.onFrame(frame.reset);
    this.knownGroups = undefined;
    if (this.store.aggregate.changed) this.knownHeat = undefined;
    if (frame.reset) {
      // Tick 0 is a move to another server, whose ticks may be lower than any that was awaited.
      if (frame.tick === 0 || this.store.realm?.id !== this.timeline.realm?.id)
        this.scene.awaitReset(frame.tick);
      this.prediction.forget();
      this.borders = undefined;
      this.sentFootprint = "";
    }
    if (!this.hasSubscribed && this.store.owned.length > 0) this.subscribeToOwnGroups();
  }

  /** An owner-only field that is named like a set's key field holds the player's own key. */
  private subscribeToOwnGroups(): void {
    this.hasSubscribed = true;
    for (const set of this.store.catalog?.sets.filter(({ requestable }) => requestable) ?? []) {
      const key = this.store.owned[0].fields[keyFieldsOf(set, this.store)[0]];
      if (typeof key !== "number" && typeof key !== "bigint") continue;
      this.connection.subscribe(set.name, key).catch((error: Error) => this.notify(error.message));
    }
  }

  private onEvent({ name, fields }: ReceivedEvent): void {
    if (name === "ServerStats" && this.has(name))
      this.serverStats = fields as unknown as ServerStats;
    else if (name === "Borders" && this.has(name)) this.borders = fields as unknown as Borders;
    else if (name === "Inspection" && this.has(name))
      this.inspector.onReport(fields as unknown as Inspection);
  }

  private showEvent({ name, values }: ReceivedEvent): void {
    const isKnown = name === "ServerStats" || name === "Inspection" || name === "Borders";
    if (isKnown && this.has(name)) return;
    const declared =
      this.timeline.catalog?.events.find((event) => event.name === name)?.fields ?? [];
    if (declared.some((field) => field.name === "at" && field.type.kind.startsWith("vec"))) {
      this.scene.flash({
        kind: "event",
        at: values.at as number[],
        since: performance.now(),
        text: name,
      });
    } else {
      const texts = declared.map(
        (field) => `${field.name} ${formatValue(values[field.name]!, field.type)}`,
      );
      this.notify([name, ...texts].join(" · "));
    }
  }

  private onSessionEnd(): void {
    // The next session may count its ticks from 0.
    this.scene.awaitReset(0);
    this.inspector.forget();
    this.hasSubscribed = false;
    this.knownGroups = this.knownHeat = this.serverStats = undefined;
    this.framedFor = "";
  }

  private notify(text: string): void {
    this.notices = [...this.notices, { text, since: performance.now() }].slice(-MAX_NOTICES);
  }
}

function describe(outcome: CommandOutcome | RequestOutcome): string {
  if ("code" in outcome) return `refused with code ${outcome.code}`;
  return "reason" in outcome ? `${outcome.status} with code ${outcome.reason}` : outcome.status;
}
