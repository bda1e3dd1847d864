import { connect } from "@kenning/client";
import { schema } from "./schema.js";
declare const connection: ReturnType<typeof connect<typeof schema>>;
declare const url: string;
const wolves = connection.store.table("Wolf");
for (const id of wolves.updated) {
  const row = wolves.rowOf(id);
  for (const slot of wolves.changedItems(row, "bag")) console.log(wolves.value(row, "bag")?.[slot]);
}
