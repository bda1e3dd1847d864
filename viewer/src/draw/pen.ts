import { INK } from "../looks.js";

const FAMILY = "Inter, system-ui, sans-serif";

export type Pen = CanvasRenderingContext2D;

export interface Stroke {
  alpha?: number;
  width?: number;
  dash?: number[];
}

/** Starts a path that is one circle. */
export function circle(pen: Pen, [left, top]: readonly number[], radius: number): void {
  pen.beginPath();
  pen.arc(left, top, Math.max(radius, 0), 0, 2 * Math.PI);
}

export function fill(pen: Pen, colour: string | CanvasGradient, alpha = 1): void {
  pen.fillStyle = colour;
  pen.globalAlpha = alpha;
  pen.fill();
}

export function stroke(
  pen: Pen,
  colour: string,
  { alpha = 1, width = 1, dash = [] }: Stroke = {},
): void {
  pen.strokeStyle = colour;
  pen.globalAlpha = alpha;
  pen.lineWidth = width;
  pen.setLineDash(dash);
  pen.stroke();
}

/** Writes centred text, with a dark edge so that it can be read over anything. */
export function label(
  pen: Pen,
  text: string,
  [left, top]: readonly number[],
  colour: string,
  { size = 11, weight = 400, alpha = 1 } = {},
): void {
  pen.font = `${weight} ${size}px ${FAMILY}`;
  pen.textAlign = "center";
  pen.textBaseline = "middle";
  pen.globalAlpha = alpha;
  pen.lineJoin = "round";
  pen.lineWidth = 4;
  pen.setLineDash([]);
  pen.strokeStyle = INK.ground;
  pen.strokeText(text, left, top);
  pen.fillStyle = colour;
  pen.fillText(text, left, top);
}
