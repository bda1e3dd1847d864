import { connect } from "@kenning/client";
declare const url: string, token: string;
declare function drawPlayer(at: ArrayLike<number>, health: number): void;
import type { Schema } from "@kenning/client";

export const schema = {
  archetypes: {
    Player: {
      position: "moving",
      fields: { health: "u8", name: "string", pose: { enum: ["idle", "run"] } },
      owner: { gold: "u64" },
    },
  },
  commands: { Walk: { heading: "vec2<f32>" } },
  events: { Chat: { words: { list: "string" } } },
  sets: ["sellers"],
} as const satisfies Schema;
const connection = connect(url, {
  schema,
  token,
  async onWelcome(resumed) {
    // A new session inherits no subscriptions. The status is applied, refused, rejected or dropped.
    if (!resumed) console.log((await connection.subscribe("sellers", 7n)).status);
  },
  onEvent(event) {
    if (event.name === "Chat") console.log(event.fields.words.join(" "));
  },
});
await connection.ready;
connection.sendCommand("Walk", { heading: [1, 0] });

requestAnimationFrame(function draw(now) {
  const tick = connection.renderTick(now);
  const players = connection.store.table("Player");
  for (let row = 0; row < players.count; row++) {
    drawPlayer(players.drawnPosition(row, tick), players.columns.health[row]);
  }
  requestAnimationFrame(draw);
});
