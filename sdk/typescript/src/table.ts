import type { ArchetypeInfo } from "./catalog.js";
import type { Point } from "./motions.js";
import type { Pose } from "./pose.js";
import type { Column, Item, Value } from "./values.js";

/** What a whole table can be drawn into. */
export type RealArray = Float32Array | Float64Array;

/**
 * The held entities of one archetype, in rows 0 to `count` − 1.
 *
 * Any frame may move rows and replace arrays. So keep ids, not rows, and fetch arrays afresh after
 * a frame. Arrays may be longer than `count`, and are not yours to write.
 *
 * Positions, poses and velocities are in the realm's coordinates, for a child too.
 */
export interface Table<
  Columns = Readonly<Record<string, Column>>,
  TeamValues = Readonly<Record<string, Value>>,
  Values = Readonly<Record<string, Value>>,
  Items = Readonly<Record<string, Item>>,
> {
  /** The archetype's name. */
  readonly name: string;
  /** The archetype's entry in the catalog. */
  readonly info: ArchetypeInfo;
  readonly count: number;
  /** Each row's network id. */
  readonly ids: Uint32Array;
  /** Each row's serial, or 0 if the archetype is not referable. */
  readonly serials: Float64Array;
  /**
   * Columns by field name, with enums as indices. A field that does not travel to every holder has
   * none: see `teamValue`. Where a value is absent, or its column cannot hold it, the row is blank.
   */
  readonly columns: Readonly<Columns>;
  /** The ids that entered in the last frame and are still held, once each. */
  readonly entered: Uint32Array;
  /** The ids that the last frame updated and are still held, once each, less those that entered. */
  readonly updated: Uint32Array;
  /**
   * The ids that were held before the last frame and left in it. Handle these before `entered`,
   * in case an id was reused. A reset lists none.
   */
  readonly left: Uint32Array;
  /** The row of a network id, or -1 if this table does not hold it. */
  rowOf(id: number): number;
  /**
   * The value of a column or a team field, with enums as names, or `undefined` if it is absent. Pass
   * `out` to reuse it for a vector or a quaternion.
   */
  value<N extends keyof Values & string>(
    row: number,
    field: N,
    out?: number[],
  ): Values[N] | undefined;
  /**
   * A team field's value, or `undefined` while the server keeps it from this session. An entity has
   * all of its team fields or none. Pass `out` to reuse it for a vector or a quaternion.
   */
  teamValue<N extends keyof TeamValues & string>(
    row: number,
    field: N,
    out?: number[],
  ): TeamValues[N] | undefined;
  /** Whether the last frame brought a value for this field, or took a team field away. */
  changed(row: number, field: (keyof Columns | keyof TeamValues) & string): boolean;
  /**
   * The indices, keys or members of a container that the last frame changed, once each. A key that
   * was removed is among them, and an index that a list has lost is not. After an enter it is all.
   */
  changedItems<N extends keyof Items & string>(row: number, field: N): Items[N][];
  /** Whether the last frame brought a new position, velocity or parent. A parent's own moves do not count. */
  moved(row: number): boolean;
  /** The network id of the entity that it is attached to, which is held. */
  parent(row: number): number | undefined;
  /** The network ids of the held entities that are attached to it, in no set order. */
  children(row: number): number[];
  /** Whether the last frame attached it, detached it or gave it another parent. Entering with a parent counts. */
  parentChanged(row: number): boolean;
  /** Where the server's latest word puts the entity at a tick, which may be fractional. Pass `out` to reuse it. */
  position(row: number, tick: number, out?: Point): Point;
  /** `position`, with the rotation of its latest facing and of its ancestors'. */
  pose(row: number, tick: number, out?: Pose): Pose;
  /** Where the server's latest word puts it in its parent's space, if it has a parent. */
  offset(row: number, tick: number, out?: Point): Point | undefined;
  /**
   * Where to draw the entity at a render tick: on the path that it took, which is kept for a second
   * or the render delay. Past what the client has heard, it goes on for 0.4 s and then stands. If
   * that guess turns out wrong, the difference fades.
   */
  drawnPosition(row: number, tick: number, out?: Point): Point;
  /** `drawnPosition`, with the rotation to draw. */
  drawnPose(row: number, tick: number, out?: Pose): Pose;
  /** Where to draw it in its parent's space, if it has a parent. This is for a scene graph. */
  drawnOffset(row: number, tick: number, out?: Point): Point | undefined;
  /**
   * A float or an angle, to draw at a render tick. A smooth field is between the values that it
   * had, by the shorter arc, and any other has its latest.
   */
  drawnNumber(row: number, field: keyof Columns & string, tick: number): number;
  /** `drawnNumber`, for a vector or a quaternion. Pass `out` to reuse it. */
  drawnVector(row: number, field: keyof Columns & string, tick: number, out?: number[]): number[];
  /** Writes every row's `drawnPosition` to `out`, which needs three entries a row. */
  drawnPositions<A extends RealArray>(tick: number, out: A): A;
  /** Writes every row's `drawnPose` to `out`, which needs seven entries a row: the position, and then the rotation. */
  drawnPoses<A extends RealArray>(tick: number, out: A): A;
  /** Writes every row's `drawnNumber` or `drawnVector` to `out`, laid out as the field's column is. */
  drawnColumn<A extends RealArray>(field: keyof Columns & string, tick: number, out: A): A;
  /** The velocity at which the entity is extrapolated, in the realm's units a second. */
  velocity(row: number, out?: Point): Point;
}
