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
