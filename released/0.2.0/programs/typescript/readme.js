import { connect } from "@kenning/client";
import { WebSocket } from "ws"; // Only for Node before 22.

const connection = connect(process.argv[2], {
  WebSocket,
  onFrame(store, frame) {
    for (const table of store.tables) {
      for (const id of table.entered)
        console.log(`tick ${frame.tick}: ${table.name} ${id} entered`);
    }
  },
  onDisconnect: (error) => console.error(error.message),
});
await connection.ready;
