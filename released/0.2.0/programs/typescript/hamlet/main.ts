import { connect } from "@kenning/client";
import { schema } from "./schema.js";

const PIXELS_PER_METRE = 3;
const LOOKS = [
  ["House", "peru", 8],
  ["Door", "firebrick", 4],
  ["Hero", "royalblue", 2],
] as const;

const canvas = document.querySelector("canvas")!;
const pen = canvas.getContext("2d")!;
const status = document.querySelector("#status")!;
const place = document.querySelector("#place")!;
const news = document.querySelector("#news")!;

const url = new URLSearchParams(location.search).get("server") ?? "ws://127.0.0.1:4001";
const connection = connect(url, {
  schema,
  onWelcome: () => (news.textContent = ""),
  onDisconnect: (error) => (news.textContent = error.message),
});
const { store } = connection;

const keys = new Set<string>();
const axis = (less: string, more: string): number => +keys.has(more) - +keys.has(less);

function onKey({ type, key, repeat }: KeyboardEvent): void {
  if (type === "keydown") keys.add(key);
  else keys.delete(key);
  if (repeat || !connection.hasSession) return;
  connection.sendCommand("Walk", {
    east: axis("ArrowLeft", "ArrowRight"),
    south: axis("ArrowUp", "ArrowDown"),
  });
  if (type === "keydown" && key === " ") void openDoor();
}

async function openDoor(): Promise<void> {
  const doors = store.table("Door");
  if (doors.count === 0) return;
  const outcome = await connection.command("Open", { door: doors.serials[0] });
  news.textContent = outcome.status === "applied" ? "" : "The door is too far away.";
}

function describe(): string {
  if (!store.complete) return "Loading";
  if (store.realm?.kind === "interior") return "In the inn";
  const isInTown = store.groups("towns").isComplete(1);
  return isInTown ? `In a town of ${store.table("House").count} houses` : "In the fields";
}

function draw(now: number): void {
  requestAnimationFrame(draw);
  status.textContent = describe();
  pen.reset();
  const me = store.entity(store.owned[0]?.id ?? -1);
  if (!me || !store.realm) return;

  const tick = connection.renderTick(now);
  const [myX, myY] = me.table.drawnPosition(me.row, tick);
  place.textContent = `at ${Math.floor(myX)}, ${Math.floor(myY)}`;
  pen.translate(canvas.width / 2, canvas.height / 2);
  pen.scale(PIXELS_PER_METRE, PIXELS_PER_METRE);
  pen.translate(-myX, -myY);
  pen.fillStyle = "honeydew";
  pen.fillRect(0, 0, store.realm.max[0], store.realm.max[1]);
  for (const [archetype, colour, side] of LOOKS) {
    const table = store.table(archetype);
    pen.fillStyle = colour;
    for (let row = 0; row < table.count; row++) {
      const [x, y] = table.drawnPosition(row, tick);
      pen.fillRect(x - side / 2, y - side / 2, side, side);
    }
  }
}

addEventListener("keydown", onKey);
addEventListener("keyup", onKey);
requestAnimationFrame(draw);
