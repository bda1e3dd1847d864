import { connect } from "@kenning/client";
import { schema } from "./schema.js";
declare const connection: ReturnType<typeof connect<typeof schema>>;
declare const url: string;
let texels = new Uint8Array();
connect(url, {
  onFrame({ fog }) {
    if (!fog.changed) return;
    const [columns, rows] = fog.size;
    if (texels.length !== columns * rows) texels = new Uint8Array(columns * rows);
    fog.fill(texels);
  },
});
