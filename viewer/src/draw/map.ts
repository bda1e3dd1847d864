import { INK } from "../looks.js";
import type { Viewer } from "../viewer.js";
import { drawBorders } from "./borders.js";
import { drawEntities } from "./entities.js";
import { drawGround } from "./ground.js";
import { drawLabels, type Label } from "./labels.js";
import { drawMarks } from "./marks.js";
import { namesOf } from "./names.js";

export function drawMap(canvas: HTMLCanvasElement, viewer: Viewer, now: number): void {
  const { width, height } = viewer.camera;
  const size = [width, height].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
  const pen = canvas.getContext("2d")!;
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.globalAlpha = 1;
  pen.fillStyle = INK.outside;
  pen.fillRect(0, 0, width, height);
  if (!viewer.store.realm) return;
  const labels: Label[] = namesOf(viewer);
  drawGround(pen, viewer, viewer.store.realm, labels);
  drawEntities(pen, viewer, now);
  drawBorders(pen, viewer, labels);
  drawMarks(pen, viewer, now, labels);
  drawLabels(pen, viewer.camera, labels);
}
