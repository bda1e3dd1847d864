// All the text on the map goes through here, so that none is written over any other.
import type { Camera, Rectangle } from "../camera.js";
import { INK } from "../looks.js";
import type { Pen } from "./pen.js";

const FAMILY = "Inter, system-ui, sans-serif";
const MAX_LABELS = 80;
const LINE_PIXELS = 15;
const GAP_PIXELS = 4;
/** Where a signpost may stand, in pixels from its own place. */
const SIGNPOST_NUDGES = [
  [0, 0],
  [0, -8],
  [0, 8],
  [-36, 0],
  [36, 0],
  [-72, 0],
  [72, 0],
];

/** Of two labels that would overlap, the one of the earlier rank is written. */
const RANKS = [
  "picked",
  "own",
  "border",
  "region",
  "observer",
  "signpost",
  "name",
  "event",
] as const;

export interface Label {
  rank: (typeof RANKS)[number];
  text: string;
  /** The middle of it, on the screen. */
  at: readonly number[];
  colour: string;
  /** A second line. */
  note?: { text: string; colour: string };
  alpha?: number;
}

export function drawLabels(pen: Pen, camera: Camera, labels: Label[]): void {
  const taken = [...camera.covered];
  const order = ({ rank }: Label) => RANKS.indexOf(rank);
  pen.textAlign = "center";
  pen.textBaseline = "middle";
  pen.lineJoin = "round";
  pen.lineWidth = 4;
  pen.strokeStyle = INK.ground;
  pen.setLineDash([]);
  for (const label of labels.sort((a, b) => order(a) - order(b))) {
    if (taken.length >= MAX_LABELS) return;
    // Only a signpost stands for something that is out of sight.
    if (label.rank !== "signpost" && !camera.showsClearly(label.at)) continue;
    const lines = linesOf(label);
    const widths = lines.map(({ text, font }) => {
      pen.font = font;
      return pen.measureText(text).width;
    });
    const [width, height] = [Math.max(...widths), lines.length * LINE_PIXELS];
    const box = (label.rank === "signpost" ? SIGNPOST_NUDGES : [[0, 0]])
      .map(([right, down]) =>
        camera.intoSight([
          label.at[0] + right - width / 2,
          label.at[1] + down - height / 2,
          width,
          height,
        ]),
      )
      .find((box) => !taken.some((other) => overlap(box, other)));
    if (!box) continue;
    taken.push(box);
    pen.globalAlpha = label.alpha ?? 1;
    for (const [index, { text, colour, font }] of lines.entries()) {
      const at = [box[0] + width / 2, box[1] + (index + 0.5) * LINE_PIXELS] as const;
      [pen.font, pen.fillStyle] = [font, colour];
      pen.strokeText(text, ...at);
      pen.fillText(text, ...at);
    }
  }
}

function linesOf({ rank, text, colour, note }: Label) {
  const plain = `400 11px ${FAMILY}`;
  const font = rank === "region" || rank === "border" ? `600 13px ${FAMILY}` : plain;
  return [{ text, colour, font }, ...(note ? [{ ...note, font: plain }] : [])];
}

function overlap(a: Rectangle, b: Rectangle): boolean {
  return [0, 1].every(
    (axis) =>
      a[axis] < b[axis] + b[axis + 2] + GAP_PIXELS && b[axis] < a[axis] + a[axis + 2] + GAP_PIXELS,
  );
}
