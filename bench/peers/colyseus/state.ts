/** The schema that the server and the clients share. */

import { schema, t, type SchemaType } from "@colyseus/schema";

export const Thing = schema({ x: t.float32(), y: t.float32(), byte: t.uint8() }, "Thing");
export type Thing = SchemaType<typeof Thing>;

export const State = schema({ things: t.map(Thing).view() }, "State");
export type State = SchemaType<typeof State>;
