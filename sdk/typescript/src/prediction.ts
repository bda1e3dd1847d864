import { Client } from "./client.js";
import type { Connection } from "./connection.js";
import { misuse } from "./errors.js";
import { INPUTS, type Inputs } from "./inputs.js";
import type { Point } from "./motions.js";
import type { OwnedEntity, PendingInput, Schema } from "./schema.js";
import type { Store, StoreState } from "./store.js";

/** The game's side of a {@link Prediction}. `State` is all that `step` changes. */
export interface PredictionOptions<State, S extends Schema = Schema> {
  /** Makes a state from an owner state, or gives `undefined` if it cannot. `owned` is a copy, so the state may keep its parts. */
  read: (owned: OwnedEntity<S>) => State | undefined;
  /** Changes the state in place, as the server does for one input. */
  step: (state: State, input: PendingInput<S>) => void;
  /** Where a state is, in two or three coordinates. */
  position: (state: State) => ArrayLike<number>;
  /** A longer correction than this is a teleport, and is not faded. Default 5 m. */
  snapDistance?: number;
}

/** The time in which a correction fades to a third or so. */
const FADE_MS = 100;
/** Less than this many metres is rounding, and is not counted. */
const LEAST_CORRECTION = 0.001;
const DEFAULT_SNAP_DISTANCE = 5;

interface Run<State> {
  /** They stand for the session, on one server. */
  readonly inputs: Inputs;
  readonly realm: bigint | undefined;
  readonly serial: number;
  readonly parent: number | undefined;
  /** The store's count of owner states, when this one was read. */
  readonly ownerStates: number;
  readonly state: State;
  /** The last input that `state` reflects, and where it was before that. */
  stepped: number;
  before: Point;
  /** What is still drawn of corrections, as of `updatedAt`. */
  offset: Point;
  updatedAt: number;
  drawn: Point;
}

/**
 * The first entity that the session controls, as it will be once the server has applied every input.
 * One prediction serves for the connection's whole life.
 *
 * While the entity has a parent, predict its `offset`, and draw it at `drawnInRealm`.
 */
export class Prediction<State, S extends Schema = Schema> {
  readonly #source: Client<S> | Connection<S>;
  readonly #options: PredictionOptions<State, S>;
  readonly #snapDistance: number;
  #run: Run<State> | undefined;
  #corrections = 0;

  constructor(source: Client<S> | Connection<S>, options: PredictionOptions<State, NoInfer<S>>) {
    this.#source = source;
    this.#options = options;
    this.#snapDistance = options.snapDistance ?? DEFAULT_SNAP_DISTANCE;
    if (!(this.#snapDistance >= 0)) throw misuse("snapDistance must be 0 or more");
  }

  /** The state after the newest input. There is none while the session controls nothing. */
  get state(): State | undefined {
    return this.#run?.state;
  }

  /** Where to draw it: between its last two steps, with what is left of any corrections. */
  get drawnPosition(): Readonly<Point> | undefined {
    return this.#run?.drawn;
  }

  /** The network id of the entity that it was attached to at the last update. */
  get parent(): number | undefined {
    return this.#run?.parent;
  }

  /**
   * Where in the realm to draw it, if a passenger's state is its `offset`. With no parent that is
   * `drawnPosition`. Pass the store that the parent is drawn from. There is none while that does not
   * hold the parent.
   */
  drawnInRealm(store: Store<S>, tick: number): Readonly<Point> | undefined {
    const run = this.#run;
    if (run?.parent === undefined) return run?.drawn;
    const parent = store.entity(run.parent);
    if (!parent || parent.table.info.position === "none") return undefined;
    const placed = parent.table.drawnPose(parent.row, tick).place(run.drawn);
    return placed.fill(0, store.realm?.axes);
  }

  /** How many owner states have moved it by more than a millimetre. */
  get corrections(): number {
    return this.#corrections;
  }

  /**
   * Call it in each drawn frame, after sending the inputs that are due. A `Client` needs `now`.
   *
   * `read` makes a state from each new owner state, and `step` is then given every pending input
   * again. Otherwise `step` is given only the new ones.
   */
  update(now: number = this.#presentTime()): void {
    const old = this.#run;
    // If the game throws, the next update starts afresh.
    this.#run = undefined;
    const inputs = this.#source[INPUTS];
    const run = inputs && this.#caughtUp(old, inputs, now);
    if (!run) return;
    for (const input of inputs.pending) {
      if (input.number <= run.stepped) continue;
      run.before = this.#position(run.state);
      this.#options.step(run.state, input as PendingInput<S>);
      run.stepped = input.number;
    }
    const { before } = run;
    const at = this.#position(run.state);
    const progress = inputs.progress(now);
    const offset = offsetAt(run, now);
    run.drawn = point((axis) => before[axis] + (at[axis] - before[axis]) * progress + offset[axis]);
    run.offset = offset;
    run.updatedAt = Math.max(run.updatedAt, now);
    run.stepped = inputs.last;
    this.#run = run;
  }

  /** The run that agrees with the newest owner state, up to the inputs that `old` had been through. */
  #caughtUp(old: Run<State> | undefined, inputs: Inputs, now: number): Run<State> | undefined {
    const { owned, realm, lastInput, ownerStates } = this.#source.store as unknown as StoreState;
    if (owned.length === 0) return undefined;
    const { serial, parent } = owned[0];
    const stepped = old?.inputs === inputs ? old.stepped : 0;
    const continues =
      old?.inputs === inputs &&
      old.realm === realm?.id &&
      old.serial === serial &&
      old.parent === parent &&
      Math.min(lastInput, inputs.last) <= stepped;
    if (continues && old.ownerStates === ownerStates) return old;

    // Later owner states build on the store's, so a step must not be able to change that.
    const state = this.#options.read(structuredClone(owned[0]) as OwnedEntity<S>);
    if (state === undefined) return undefined;
    for (const input of inputs.pending) {
      if (input.number > stepped) break;
      this.#options.step(state, { ...input, isReplay: true } as PendingInput<S>);
    }
    const at = this.#position(state);
    const fresh: Run<State> = {
      inputs,
      realm: realm?.id,
      serial,
      parent,
      ownerStates,
      state,
      stepped,
      before: at,
      offset: [0, 0, 0],
      updatedAt: now,
      drawn: at,
    };
    if (continues) this.#correct(old, fresh, now);
    return fresh;
  }

  /** Has `fresh` be drawn where `old` would be, unless that is too far. */
  #correct(old: Run<State>, fresh: Run<State>, now: number): void {
    const from = this.#position(old.state);
    const error = point((axis) => from[axis] - fresh.before[axis]);
    const distance = Math.hypot(...error);
    if (distance > LEAST_CORRECTION) this.#corrections++;
    if (!(distance <= this.#snapDistance)) return;
    const offset = offsetAt(old, now);
    fresh.before = point((axis) => old.before[axis] - error[axis]);
    fresh.offset = point((axis) => offset[axis] + error[axis]);
  }

  /** A copy, since the game may give a part of the state. */
  #position(state: State): Point {
    const at = this.#options.position(state);
    return [at[0], at[1], at[2] ?? 0];
  }

  #presentTime(): number {
    if (this.#source instanceof Client)
      throw misuse("a Client has no clock, so update needs the time");
    return performance.now();
  }
}

function offsetAt({ offset, updatedAt }: Run<unknown>, now: number): Point {
  const share = Math.exp(-Math.max(now - updatedAt, 0) / FADE_MS);
  return point((axis) => offset[axis] * share);
}

function point(coordinate: (axis: number) => number): Point {
  return [coordinate(0), coordinate(1), coordinate(2)];
}
