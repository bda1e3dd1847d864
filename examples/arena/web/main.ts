import { connect, Prediction } from "@kenning/client";
import { aim, readHands } from "./hands.js";
import * as paint from "./paint.js";
import { schema } from "./schema.js";
import { type Body, step } from "./step.js";

const query = new URLSearchParams(location.search);
const element = (id: string) => document.getElementById(id) as HTMLInputElement;
const isOn = (technique: string) => element(technique).checked;
const tally = { shots: 0, hits: 0 };
let banner = { text: "", until: 0 };

element("datagrams").checked = !query.has("stream");
element("datagrams").onchange = () => {
  if (isOn("datagrams")) query.delete("stream");
  else query.set("stream", "");
  location.search = query.toString();
};

const { fingerprint } = document.documentElement.dataset;
const urls = [
  `https://127.0.0.1:${query.get("udp") ?? location.port}#sha256=${fingerprint}`,
  `ws://${location.host}`,
];
const connection = connect(urls, {
  schema,
  datagrams: isOn("datagrams"),
  // Word of my own shots is wanted as soon as it comes.
  onEvent({ name, fields }) {
    if (name !== "Shot" || fields.shooter !== connection.store.owned[0]?.serial) return;
    tally.shots++;
    tally.hits += +fields.is_hit;
    if (fields.is_hit) paint.addFlash(fields.to, 0.7);
    if (!isOn("prediction")) paint.addTracer(connection.store.owned[0].position!, fields.to);
  },
  // The rest is shown when the picture reaches it.
  timeline: {
    onEvent({ name, fields }) {
      if (name === "Blast") paint.addFlash(fields.at, 3.5);
      if (name === "Won")
        banner = { text: `${paint.TEAMS[fields.team]} wins!`, until: performance.now() + 3000 };
      if (name !== "Shot" || fields.shooter === connection.store.owned[0]?.serial) return;
      const shooter = connection.timeline.resolve(fields.shooter);
      if (shooter)
        paint.addTracer(
          shooter.table.drawnPosition(shooter.row, connection.timeline.tick),
          fields.to,
        );
    },
  },
  onDisconnect: (error) => (banner = { text: error.message, until: Infinity }),
  onWelcome: () => (banner.until = 0),
});

const facing = (at: ArrayLike<number>) => Math.atan2(aim[1] - at[1], aim[0] - at[0]);

const prediction = new Prediction(connection, {
  read(owned): Body | undefined {
    if (owned.archetype !== "Player" || !owned.position) return undefined;
    return {
      at: [...owned.position],
      velocity: [...owned.fields.velocity],
      reload: owned.fields.reload,
    };
  },
  step(body, input) {
    const isShot = step(body, input.values) === "rifle" && !input.isReplay;
    if (isShot && isOn("prediction"))
      paint.addTracer([...body.at], paint.endOfShot(body.at, facing(body.at)));
  },
  position: (body) => body.at,
});

function frame(now: number): void {
  requestAnimationFrame(frame);
  for (let due = connection.inputsDue(now); due > 0; due--) {
    connection.sendInput("Controls", { ...readHands(), rewind: isOn("rewinding") });
  }
  prediction.update(now);
  connection.pollTimeline(now);
  const renderTick = connection.renderTick(now);
  paint.paintFloor();
  if (connection.timeline.complete)
    drawWorld(isOn("smoothing") ? renderTick : Math.floor(renderTick));
  paint.paintEffects();
  describe(now);
}

function drawWorld(tick: number): void {
  paint.paintFog(connection.timeline.fog);
  paint.paintWalls();
  const players = connection.timeline.table("Player");
  for (let row = 0; row < players.count; row++) {
    const isMe = players.serials[row] === connection.store.owned[0]?.serial;
    const predicted = isMe && isOn("prediction") ? prediction.drawnPosition : undefined;
    const at = predicted ?? players.drawnPosition(row, tick);
    const angle = predicted ? facing(at) : players.drawnNumber(row, "facing", tick);
    const health = players.teamValue(row, "health");
    paint.paintPlayer(at, angle, players.columns.team[row], health, isMe);
  }
  const rockets = connection.timeline.table("Rocket");
  for (let row = 0; row < rockets.count; row++) {
    paint.paintRocket(rockets.drawnPosition(row, tick), rockets.columns.team[row]);
  }
}

function describe(now: number): void {
  const score = connection.store.complete ? connection.store.table("Score").columns : undefined;
  const standing = score ? `Blue ${score.blue[0]} : ${score.red[0]} Red` : "Connecting";
  element("score").textContent = now < banner.until ? banner.text : standing;
  element("figures").textContent = [
    `round trip ${Math.round(connection.linkQuality?.roundTripMs ?? 0)} ms`,
    !connection.url ? "no link" : connection.url.startsWith("ws") ? "WebSocket" : "WebTransport",
    connection.usesDatagrams ? "in datagrams" : "on a stream",
    `${prediction.corrections} corrections`,
    `${tally.hits} of ${tally.shots} shots hit`,
  ].join(" · ");
}

requestAnimationFrame(frame);
