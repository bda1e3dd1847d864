import { connect } from "@kenning/client";
import { schema } from "./schema.js";
declare const url: string;
const connection = connect(url, {
  schema,
  token: () => fetch("/token").then((reply) => reply.text()),
  async onWelcome(resumed) {
    if (!resumed) console.log((await connection.subscribe("packs", 7n)).status);
  },
});
