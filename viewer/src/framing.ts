import type { Point } from "@kenning/client";
import type { Viewer } from "./viewer.js";

/** Points the camera at what the session sees, and leaves the user's own pan and zoom alone. */
export class Framing {
  /** Whether the user has panned or zoomed. Until then, the picture is fitted to each new size of the window. */
  isAdjusted = false;
  /** The realm and observer that the camera was last framed for. */
  private subject = "";
  private size = "";
  private followed: Point | undefined;

  constructor(private readonly viewer: Viewer) {}

  forget(): void {
    this.subject = "";
  }

  aim(): void {
    const { camera, viewpoint, store, prediction, isCameraMode } = this.viewer;
    const { realm, view } = store;
    if (!realm) return;
    const subject = [realm.id, view.observer, viewpoint !== undefined].join();
    const size = [camera.clearWidth, camera.height].join();
    const isDue = subject !== this.subject || (size !== this.size && !this.isAdjusted);
    if (isDue && this.frame()) [this.subject, this.size, this.isAdjusted] = [subject, size, false];

    const player = isCameraMode ? undefined : prediction.drawn;
    const hasMoved = player?.some(
      (at, axis) => Math.abs(at - (this.followed?.[axis] ?? at)) * camera.scale > 0.1,
    );
    if (viewpoint) [camera.x, camera.y] = viewpoint;
    else if (player && hasMoved) camera.follow(player, realm);
    if (hasMoved || !this.followed) this.followed = player && [...player];
    camera.keepWithin(realm);
  }

  /** Returns false if it cannot yet tell where to look. */
  private frame(): boolean {
    const { camera, viewpoint, store, timeline, scene, prediction, isPanning } = this.viewer;
    const { realm, view } = store;
    if (viewpoint) camera.frameAround(viewpoint, view.leaveRadius);
    else if (isPanning && prediction.drawn) camera.frameAround(prediction.drawn, view.radius / 5);
    else if (view.observer === "sphere") {
      const places = [...scene.sprites.values()].flatMap(({ at }) => (at ? [at] : []));
      const mean = (axis: number) => places.reduce((sum, at) => sum + at[axis] / places.length, 0);
      camera.frameAround([mean(0), mean(1)], view.leaveRadius);
      return timeline.complete && places.length > 0;
    } else if (realm) camera.frame(realm);
    return true;
  }
}
