import { connect } from "@kenning/client";
import { schema } from "./schema.js";
declare const connection: ReturnType<typeof connect<typeof schema>>;
declare const url: string;
import { Prediction } from "@kenning/client";

const prediction = new Prediction(connection, {
  read: (owned) => owned.position && { at: [...owned.position] },
  step(state, input) {
    state.at[0] += input.values.by[0];
    state.at[1] += input.values.by[1];
  },
  position: (state) => state.at,
});

requestAnimationFrame(function draw(now) {
  for (let due = connection.inputsDue(now); due > 0; due--) {
    connection.sendInput("Walk", { by: [0.2, 0] });
  }
  prediction.update(now);
  if (prediction.drawnPosition) console.log(prediction.drawnPosition);
  requestAnimationFrame(draw);
});
