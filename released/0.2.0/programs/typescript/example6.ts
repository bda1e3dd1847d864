import { connect } from "@kenning/client";
import { schema } from "./schema.js";
declare const url: string;
const connection = connect(url, {
  schema,
  timeline: { onEvent: (event) => console.log(`play ${event.name}`) },
});
await connection.ready;

requestAnimationFrame(function draw(now) {
  connection.pollTimeline(now);
  const tick = connection.renderTick(now);
  const wolves = connection.timeline.table("Wolf");
  for (let row = 0; row < wolves.count; row++) console.log(wolves.drawnPosition(row, tick));
  requestAnimationFrame(draw);
});
