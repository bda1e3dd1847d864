import type { Box, Footprint, Realm } from "@kenning/client";

/** As the canvas takes it. */
export type Rectangle = [left: number, top: number, width: number, height: number];

const EDGE_PIXELS = 4;

/** The part of the map that is on the screen. The realm's y points up, and the screen's down. */
export class Camera {
  x = 0;
  y = 0;
  /** Pixels a metre. */
  scale = 1;
  width = 1;
  height = 1;
  /** The width that no panel at the sides covers. */
  clearWidth = 1;
  /** Where the page has something over the map. */
  covered: Rectangle[] = [];

  toScreen([x, y]: readonly number[]): [number, number] {
    return [
      (x - this.x) * this.scale + this.width / 2,
      (this.y - y) * this.scale + this.height / 2,
    ];
  }

  toMap(left: number, top: number): [number, number] {
    return [
      this.x + (left - this.width / 2) / this.scale,
      this.y - (top - this.height / 2) / this.scale,
    ];
  }

  toRectangle({ min, max }: Box): Rectangle {
    const [left, top] = this.toScreen([min[0], max[1]]);
    return [left, top, (max[0] - min[0]) * this.scale, (max[1] - min[1]) * this.scale];
  }

  shows([left, top]: readonly number[], margin = 0): boolean {
    return (
      left > -margin && top > -margin && left < this.width + margin && top < this.height + margin
    );
  }

  /** Whether a point is on the screen, and under no panel at the sides. */
  showsClearly(at: readonly number[], margin = 0): boolean {
    return (
      this.shows(at, margin) && Math.abs(at[0] - this.width / 2) < this.clearWidth / 2 + margin
    );
  }

  /** The nearest place for a rectangle at which all of it shows clearly. */
  intoSight([left, top, width, height]: Rectangle): Rectangle {
    const side = (this.width - this.clearWidth) / 2 + EDGE_PIXELS;
    return [
      clamp(left, side, this.width - side - width),
      clamp(top, EDGE_PIXELS, this.height - EDGE_PIXELS - height),
      width,
      height,
    ];
  }

  /** The pixels that a picture is fitted to, which leaves a margin for labels and hints. */
  private get room(): number[] {
    return [this.clearWidth * 0.9, this.height * 0.78];
  }

  /** Shows all of a box, between the panels. */
  frame({ min, max }: Box): void {
    [this.x, this.y] = [(min[0] + max[0]) / 2, (min[1] + max[1]) / 2];
    this.scale = Math.min(...this.room.map((pixels, axis) => pixels / (max[axis] - min[axis])));
  }

  /** Pans to keep a point near the middle, but not on past an edge of the realm that is in sight. */
  follow(point: readonly number[], { min, max }: Box): void {
    [this.x, this.y] = [this.x, this.y].map((at, axis) => {
      const half = this.room[axis] / 2 / this.scale;
      const wanted = clamp(at, point[axis] - half / 2, point[axis] + half / 2);
      return clamp(wanted, Math.min(at, min[axis] + half), Math.max(at, max[axis] - half));
    });
  }

  frameAround([x, y]: readonly number[], radius: number): void {
    this.frame({ min: [x - radius, y - radius], max: [x + radius, y + radius] });
  }

  pan(right: number, down: number): void {
    this.x -= right / this.scale;
    this.y += down / this.scale;
  }

  /** Zooms, and keeps what is under a point of the screen there. */
  zoom(factor: number, left: number, top: number, realm: Realm): void {
    const [x, y] = this.toMap(left, top);
    const side = Math.max(realm.max[0] - realm.min[0], realm.max[1] - realm.min[1]);
    const least = Math.min(this.width, this.height) / side / 2;
    this.scale = Math.max(Math.min(this.scale * factor, 2000 / realm.cell), least);
    const [nowLeft, nowTop] = this.toScreen([x, y]);
    this.pan(left - nowLeft, top - nowTop);
  }

  keepWithin({ min, max }: Box): void {
    this.x = clamp(this.x, min[0], max[0]);
    this.y = clamp(this.y, min[1], max[1]);
  }

  /** What is on the screen, shrunk as the server would shrink it. */
  region(maxEdge: number): Box {
    const reach = Math.min(1 / this.scale, maxEdge / Math.max(this.width, this.height)) / 2;
    const [across, up] = [this.width * reach, this.height * reach];
    return { min: [this.x - across, this.y - up], max: [this.x + across, this.y + up] };
  }

  /** The corners of its region, from floor to ceiling in a realm of three axes. */
  footprint(realm: Realm, maxEdge: number): Footprint {
    const { min, max } = this.region(maxEdge);
    const corners = [min, [max[0], min[1]], max, [min[0], max[1]]];
    if (realm.axes === 2) return corners;
    const middle = (realm.min[2] + realm.max[2]) / 2;
    const half = Math.min(realm.max[2] - middle, maxEdge / 2);
    return [middle - half, middle + half].flatMap((z) => corners.map((corner) => [...corner, z]));
  }
}

export function clamp(value: number, least: number, most: number): number {
  return Math.min(Math.max(value, least), most);
}
