// The keyboard and the mouse.
import { SIZE } from "./step.js";

const canvas = document.querySelector("canvas")!;
const held = new Set<string>();
/** What has been pressed since the last input, so that a quick click is not missed. */
const pressed = new Set<string>();

/** The point of the arena that is under the cursor. */
export const aim: [number, number] = [SIZE[0] / 2, SIZE[1] / 2];

export function readHands() {
  const has = (...names: string[]) => names.some((name) => held.has(name) || pressed.has(name));
  const hands = {
    east: +has("KeyD", "ArrowRight") - +has("KeyA", "ArrowLeft"),
    south: +has("KeyS", "ArrowDown") - +has("KeyW", "ArrowUp"),
    rifle: has("Button0"),
    rocket: has("Button2", "Space"),
    aim,
  };
  pressed.clear();
  return hands;
}

function press(name: string): void {
  held.add(name);
  pressed.add(name);
}

addEventListener("keydown", (event) => {
  if (event.target instanceof HTMLInputElement) return;
  if (/^(Arrow|Space)/.test(event.code)) event.preventDefault();
  press(event.code);
});
addEventListener("keyup", (event) => held.delete(event.code));
addEventListener("change", (event) => (event.target as HTMLElement).blur());
addEventListener("blur", () => held.clear());
canvas.addEventListener("mousedown", (event) => press(`Button${event.button}`));
canvas.addEventListener("contextmenu", (event) => event.preventDefault());
addEventListener("mouseup", (event) => held.delete(`Button${event.button}`));
addEventListener("mousemove", (event) => {
  const { left, top, width, height } = canvas.getBoundingClientRect();
  const shares = [(event.clientX - left) / width, (event.clientY - top) / height];
  for (const axis of [0, 1]) aim[axis] = SIZE[axis] * Math.min(Math.max(shares[axis], 0), 1);
});
