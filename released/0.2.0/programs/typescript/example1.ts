declare const url: string;
import { connect } from "@kenning/client";
import { schema } from "./schema.js";

const connection = connect("ws://127.0.0.1:4001", { schema });
await connection.ready;
