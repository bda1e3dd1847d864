import { connect } from "@kenning/client";
import { schema } from "./schema.js";
declare const connection: ReturnType<typeof connect<typeof schema>>;
declare const url: string;
requestAnimationFrame(function draw(now) {
  const tick = connection.renderTick(now);
  const wolves = connection.store.table("Wolf");
  for (let row = 0; row < wolves.count; row++) {
    const at = wolves.drawnPosition(row, tick);
    console.log(at, wolves.drawnNumber(row, "yaw", tick), wolves.columns.health[row]);
  }
  requestAnimationFrame(draw);
});
