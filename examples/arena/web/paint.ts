// The picture. Nothing here is about the network.
import type { Fog } from "@kenning/client";
import { RADIUS, SIZE } from "./step.js";
import { isBlocked, WALLS } from "./walls.js";

type Point = ArrayLike<number>;

export const TEAMS: Record<number, string> = { 1: "Blue", 2: "Red" };
const COLOURS: Record<number, string> = { 1: "#4da3ff", 2: "#ff5d5d" };
const EFFECT_MS = 250;

const canvas = document.querySelector("canvas")!;
const pen = canvas.getContext("2d")!;
const shade = document.createElement("canvas").getContext("2d")!;
let effects: { began: number; paint: (age: number) => void }[] = [];

function disc(at: Point, radius: number, colour: string): void {
  pen.fillStyle = colour;
  pen.beginPath();
  pen.arc(at[0], at[1], radius, 0, 2 * Math.PI);
  pen.fill();
}

function line(from: Point, to: Point, width: number, colour: string): void {
  pen.strokeStyle = colour;
  pen.lineWidth = width;
  pen.beginPath();
  pen.moveTo(from[0], from[1]);
  pen.lineTo(to[0], to[1]);
  pen.stroke();
}

function ahead(at: Point, facing: number, metres: number): Point {
  return [at[0] + metres * Math.cos(facing), at[1] + metres * Math.sin(facing)];
}

/** Where a shot ends if it hits nobody. */
export function endOfShot(at: Point, facing: number): Point {
  let metres = 0;
  while (metres < 30 && !isBlocked(ahead(at, facing, metres), 0)) metres += 0.1;
  return ahead(at, facing, metres);
}

export function paintFloor(): void {
  pen.reset();
  pen.scale(canvas.width / SIZE[0], canvas.height / SIZE[1]);
  pen.fillStyle = "#273049";
  pen.fillRect(0, 0, SIZE[0], SIZE[1]);
  for (let at = 4; at < SIZE[0]; at += 4) {
    line([at, 0], [at, SIZE[1]], 0.04, "#333e5c");
    line([0, at], [SIZE[0], at], 0.04, "#333e5c");
  }
}

/** A pixel for each tile, stretched over the floor. */
export function paintFog(fog: Fog): void {
  [shade.canvas.width, shade.canvas.height] = fog.size;
  const image = shade.createImageData(...fog.size);
  fog.fill(new Uint32Array(image.data.buffer), 0, 0x80000000);
  shade.putImageData(image, 0, 0);
  pen.drawImage(shade.canvas, 0, 0, SIZE[0], SIZE[1]);
}

export function paintWalls(): void {
  pen.fillStyle = "#66739a";
  for (const [[left, top], [right, bottom]] of WALLS)
    pen.fillRect(left, top, right - left, bottom - top);
}

export function paintPlayer(
  at: Point,
  facing: number,
  team: number,
  health: number | undefined,
  isMe: boolean,
): void {
  if (isMe) disc(at, RADIUS + 0.15, "white");
  line(at, ahead(at, facing, 1.2), 0.25, "#e8ecf4");
  disc(at, RADIUS, COLOURS[team]);
  if (health === undefined) return;
  const [left, top] = [at[0] - 0.8, at[1] - 1.1];
  line([left, top], [left + 1.6, top], 0.15, "#0008");
  line([left, top], [left + 0.016 * health, top], 0.15, "#7be08a");
}

export function paintRocket(at: Point, team: number): void {
  disc(at, 0.4, `${COLOURS[team]}88`);
  disc(at, 0.2, "#ffd166");
}

export function addTracer(from: Point, to: Point): void {
  effects.push({ began: performance.now(), paint: () => line(from, to, 0.08, "#fff3c4") });
}

export function addFlash(at: Point, radius: number): void {
  effects.push({
    began: performance.now(),
    paint: (age) => disc(at, radius * (0.6 + 0.4 * age), "#ffb347"),
  });
}

export function paintEffects(): void {
  const now = performance.now();
  effects = effects.filter(({ began }) => now - began < EFFECT_MS);
  for (const { began, paint } of effects) {
    pen.globalAlpha = 0.8 * (1 - (now - began) / EFFECT_MS);
    paint((now - began) / EFFECT_MS);
  }
}
