import { connect } from "@kenning/client";
import { schema } from "./schema.js";
declare const connection: ReturnType<typeof connect<typeof schema>>;
declare const url: string;
connect(["https://play.example.com:4433", "wss://play.example.com"]);
