import { connect } from "@kenning/client";
import { schema } from "./schema.js";
declare const connection: ReturnType<typeof connect<typeof schema>>;
declare const url: string;
connect(url, {
  schema,
  onFrame(store, frame) {
    if (frame.reset) console.log("remove every sprite");
    const wolves = store.table("Wolf");
    for (const id of wolves.left) console.log(`remove sprite ${id}`);
    for (const id of wolves.entered) console.log(`add sprite ${id}`);
  },
  onSessionEnd: () => console.log("remove every sprite"),
  onEvent(event) {
    if (event.name === "Howl") console.log(event.fields.volume);
  },
});
