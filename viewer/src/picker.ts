import type { Viewer } from "./viewer.js";

/** In pixels. A glyph this near beats the shape that it stands on. */
const GLYPH_PIXELS = 7;
const NEAR_PIXELS = 14;

/** Finds the entity that the user means, and hands it to the inspector. */
export class Picker {
  /** What `step` goes through. With none, it is every archetype. */
  private archetype = "";
  /** Network ids, in the order that they had at the first step. */
  private tour: number[] = [];
  private stop = 0;
  /** The inspector's count of picks after the last step. */
  private picks = -1;

  constructor(private readonly viewer: Viewer) {}

  /** Picks what is at a point of the screen. */
  at([left, top]: readonly number[]): void {
    const { camera, scene, inspector, connection } = this.viewer;
    if (connection.state !== "open") return;
    const point = camera.toMap(left, top);
    const sprite =
      scene.nearest(point, GLYPH_PIXELS / camera.scale, ({ solids }) => solids.length === 0) ??
      scene.covering(point) ??
      scene.nearest(point, NEAR_PIXELS / camera.scale);
    if (sprite) inspector.pick(sprite.id);
    else inspector.pickNear(point);
  }

  keepTo(archetype: string): void {
    this.archetype = archetype;
    this.picks = -1;
    this.step(1);
  }

  /** Goes through the held entities, from the nearest outwards. */
  step(by: 1 | -1): void {
    const { store, inspector, connection } = this.viewer;
    if (connection.state !== "open") return;
    if (this.picks !== inspector.picks) {
      this.tour = this.nearestFirst();
      this.stop = by > 0 ? -1 : 0;
    }
    for (let tries = this.tour.length; tries > 0; tries--) {
      this.stop = (this.stop + by + this.tour.length) % this.tour.length;
      const entity = store.entity(this.tour[this.stop]);
      if (!entity || !this.admits(entity.table.name)) continue;
      inspector.pick(entity.id);
      this.picks = inspector.picks;
      return;
    }
  }

  /** Has the server pick something from beyond the view, towards the middle of the realm. */
  beyondTheView(): void {
    const { camera, store, inspector, viewpoint, connection } = this.viewer;
    if (!store.realm || connection.state !== "open") return;
    const [x, y] = viewpoint ?? [camera.x, camera.y];
    const reach = viewpoint ? store.view.leaveRadius : camera.width / 2 / camera.scale;
    const way = 2 * x > store.realm.min[0] + store.realm.max[0] ? -1 : 1;
    inspector.pickNear([x + way * reach * 1.25, y]);
  }

  private admits(archetype: string): boolean {
    return this.archetype === "" || this.archetype === archetype;
  }

  /** Those that are not on the map come last. */
  private nearestFirst(): number[] {
    const { store, scene, camera, prediction, isCameraMode } = this.viewer;
    const [x, y] = (isCameraMode ? undefined : prediction.drawn) ?? [camera.x, camera.y];
    const distance = (id: number) => {
      const at = scene.sprites.get(id)?.at;
      return at ? Math.hypot(at[0] - x, at[1] - y) : Number.MAX_VALUE;
    };
    return store.tables
      .filter(({ name }) => this.admits(name))
      .flatMap(({ ids, count }) => [...ids.subarray(0, count)])
      .sort((a, b) => distance(a) - distance(b));
  }
}
