import { connect } from "@kenning/client";
import { schema } from "./schema.js";
declare const connection: ReturnType<typeof connect<typeof schema>>;
declare const url: string;
if (connection.hasSession) {
  const outcome = await connection.command("Feed", { grams: 200 });
  console.log(outcome.status); // "applied", "refused" or "dropped"
}
