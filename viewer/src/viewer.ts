import {
  connect,
  type Connection,
  type Frame,
  type Point,
  Refusal,
  type ReceivedEvent,
  type Store,
  type Value,
} from "@kenning/client";
import { Camera } from "./camera.js";
import {
  type Borders,
  type Codes,
  type Convention,
  conventionsOf,
  type Inspection,
  isKnownEvent,
  type Joined,
  type KnownCommand,
  type ServerStats,
} from "./conventions.js";
import { formatValue, nameOf } from "./fields.js";
import { Framing } from "./framing.js";
import { type Group, groupsOf, keyFieldsOf } from "./groups.js";
import { Heat } from "./heat.js";
import { Identity } from "./identity.js";
import { Inspector } from "./inspector.js";
import { Picker } from "./picker.js";
import { Prediction } from "./prediction.js";
import { Rates } from "./rates.js";
import { reasonFor } from "./reasons.js";
import { Scene, type Sprite } from "./scene.js";

const MAX_NOTICES = 3;
const DOOR_REACH = 30;
const PAN_PIXELS_A_MS = 0.7;
const ZOOM_STEP = 1.3;

/** One connection, and all that the page knows and can do with it. It draws nothing. */
export class Viewer {
  readonly connection: Connection;
  readonly camera = new Camera();
  readonly scene = new Scene();
  readonly rates = new Rates();
  readonly prediction: Prediction;
  readonly inspector: Inspector;
  readonly picker = new Picker(this);
  serverStats: ServerStats | undefined;
  borders: Borders | undefined;
  notices: { text: string; since: number }[] = [];
  /** What the user must not miss, until they dismiss it. */
  news: string | undefined;
  /** The player's name, as it was when the player was last held. */
  name: string | undefined;
  /** Whether the user last used a finger. */
  isTouched = matchMedia("(pointer: coarse)").matches;

  private readonly framing = new Framing(this);
  private readonly identity: Identity;
  private readonly calm = matchMedia("(prefers-reduced-motion: reduce)");
  private codes: Codes | undefined;
  private hasBeenWelcomed = false;
  private conventions = new Set<Convention>();
  private knownGroups: Group[] | undefined;
  private knownHeat: Heat | undefined;
  private hasJoined = false;
  private hasSubscribed = false;
  private sentFootprint = "";

  constructor(urls: string[], settings: { kind: string; token: string; datagrams: boolean }) {
    this.identity = new Identity(urls, settings.token);
    this.connection = connect(urls, {
      ...settings,
      token: () => this.identity.token,
      timeline: {
        onFrame: (timeline, frame) => this.scene.apply(timeline, frame, performance.now()),
        onEvent: (event) => this.showEvent(event),
        onSessionEnd: () => this.scene.clear(),
      },
      onWelcome: (resumed) => this.onWelcome(resumed),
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
    return this.has("Step") && !this.isCameraMode && this.prediction.drawn !== undefined;
  }

  get canWalkTo(): boolean {
    return this.has("WalkTo") && !this.isCameraMode;
  }

  /** Whether the user has asked for less motion. */
  get isCalm(): boolean {
    return this.calm.matches;
  }

  /** The middle of its Sphere, which a client knows only if it controls something. */
  get viewpoint(): Point | undefined {
    return this.store.view.observer === "sphere" ? this.prediction.drawn : undefined;
  }

  get nearbyDoor(): Sprite | undefined {
    const { drawn } = this.prediction;
    if (!drawn || !this.has("Enter") || this.isCameraMode) return undefined;
    return this.scene.nearest(drawn, DOOR_REACH, ({ table }) => table.name === "Door");
  }

  has(convention: Convention): boolean {
    return this.conventions.has(convention);
  }

  /** Sends a command if the server has it, and tells the user of a refusal. */
  send(command: KnownCommand, fields: Record<string, Value>): void {
    if (!this.has(command) || this.connection.state !== "open") return;
    this.connection.sendCommand(command, fields, (outcome) => {
      // What was meant for the realm before is no loss.
      if (outcome.status === "refused" && outcome.reason !== Refusal.realmChanged)
        this.notify(`${command} was refused: ${reasonFor(outcome, this.codes)}.`);
    });
  }

  enterNearbyDoor(): void {
    const door = this.nearbyDoor;
    if (door) this.send("Enter", { door: door.table.serials[door.table.rowOf(door.id)] });
  }

  /** Sends the player to a point of the screen. */
  walkTo([left, top]: readonly number[]): void {
    const point = [...this.camera.toMap(left, top), this.prediction.drawn?.[2] ?? 0];
    this.scene.flash({ kind: "goal", at: point, since: performance.now() });
    this.send("WalkTo", { point });
  }

  pan(right: number, down: number): void {
    // A Sphere stays in the middle.
    if (this.viewpoint || (right === 0 && down === 0)) return;
    this.camera.pan(right, down);
    this.framing.isAdjusted = true;
  }

  /** Zooms about a point of the screen. */
  zoom(factor: number, [left, top]: readonly number[]): void {
    if (this.store.realm) this.camera.zoom(factor, left, top, this.store.realm);
    this.framing.isAdjusted = true;
  }

  /** Zooms in or out, about the player if that is what the user moves. */
  zoomStep(way: 1 | -1): void {
    const { camera, prediction } = this;
    const player = this.canWalk ? camera.toScreen(prediction.drawn!) : undefined;
    const middle = [camera.width / 2, camera.height / 2];
    this.zoom(ZOOM_STEP ** way, player && camera.showsClearly(player) ? player : middle);
  }

  /** Gives what to tell the user. */
  subscribe(set: string, key: bigint): Promise<string> {
    const failed = (reason: string) => `Not subscribed to ${set} ${key}: ${reason}.`;
    return this.connection.subscribe(set, key).then(
      (outcome) =>
        outcome.status === "applied"
          ? `Subscribed to ${set} ${key}.`
          : failed(reasonFor(outcome, this.codes)),
      (error: Error) => failed(error.message),
    );
  }

  /** Brings everything up to the moment that is about to be drawn. */
  advance(direction: Point, now: number, elapsedMs: number): void {
    this.connection.pollTimeline(now);
    this.scene.advance(this.timeline, this.connection.renderTick(now), now);
    const { realm } = this.store;
    if (this.canWalk && this.connection.state === "open") {
      this.prediction.walk([direction[0], direction[1], realm?.axes === 3 ? direction[2] : 0], now);
    } else {
      this.pan(
        -direction[0] * elapsedMs * PAN_PIXELS_A_MS,
        direction[1] * elapsedMs * PAN_PIXELS_A_MS,
      );
    }
    const own = this.scene.sprites.get(this.store.owned.at(0)?.id ?? -1);
    this.prediction.advance(elapsedMs, own?.at);
    if (own && this.prediction.drawn) own.at = [...this.prediction.drawn];
    this.framing.aim();
    this.sendFootprint();
  }

  private sendFootprint(): void {
    const { realm, view } = this.store;
    const footprint = realm && this.isPanning ? this.camera.footprint(realm, view.radius) : [];
    if (footprint.length > 0 && footprint.join() !== this.sentFootprint)
      this.connection.setFootprint(footprint);
    this.sentFootprint = footprint.join();
  }

  private onWelcome(resumed: boolean): void {
    this.conventions = conventionsOf(this.store.catalog!);
    // A server that has players says for itself whether this is the same one.
    if (this.hasBeenWelcomed && !resumed && !this.has("Joined"))
      this.news = "The last session has ended. This is a new one.";
    this.hasBeenWelcomed = true;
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
    const own = this.store.entity(this.store.owned.at(0)?.id ?? -1);
    if (own) this.name = nameOf(own.table, own.row);
    const isReady = this.hasJoined || !this.has("Joined");
    if (isReady && !this.hasSubscribed && this.store.owned.length > 0) this.subscribeToOwnGroups();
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
    if (!isKnownEvent(name) || !this.has(name)) return;
    const known: unknown = fields;
    if (name === "ServerStats") this.serverStats = known as ServerStats;
    else if (name === "Borders") this.borders = known as Borders;
    else if (name === "Codes") this.codes = known as Codes;
    else if (name === "Inspection") this.inspector.onReport(known as Inspection);
    else {
      this.hasJoined = true;
      this.news = this.identity.onJoined(known as Joined) ?? this.news;
    }
  }

  private showEvent({ name, values }: ReceivedEvent): void {
    if (isKnownEvent(name) && this.has(name)) return;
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
    this.hasJoined = this.hasSubscribed = false;
    this.knownGroups = this.knownHeat = this.serverStats = undefined;
    this.name = this.codes = undefined;
    this.framing.forget();
  }

  private notify(text: string): void {
    this.notices = [...this.notices, { text, since: performance.now() }].slice(-MAX_NOTICES);
  }
}
