// What the golden streams cannot show of a move to another server: a schema, and a timeline, across catalogs.
import { expect, test } from "vitest";
import * as wire from "./support/wire.js";
import { block, section, tagged, text } from "./support/wire.js";
import { catalog, feed, firstFrame, player, schema, welcomed } from "./support/world.js";

function playAndMove(declared: wire.Bytes) {
  const told: string[] = [];
  const client = welcomed({
    schema,
    renderDelay: 2,
    timeline: {
      onFrame: ({ count }, { tick }) => told.push(`${count} at ${tick}`),
      onEvent: ({ name }) => told.push(name),
    },
  });
  feed(client, 50, firstFrame(block.enters([player(3)]), block.event(0, [1], text("hi"))));
  client.linkLost(50);
  client.linkOpened(50);
  const hash = [...wire.HASH].reverse();
  feed(client, 50, wire.welcome(declared, { moved: true, hash, tick: 7 }));
  return { client, told };
}

test("tables follow the new catalog, and the timeline first tells what waited under the old", () => {
  const added = [section.archetype("Bird", "none", false, []), section.event("Caw", [])];
  const withoutSet = catalog.slice(0, -section.set("sellers", 0, 1).length);
  const { client, told } = playAndMove([...added.flat(), ...withoutSet]);
  const [id, , ...rest] = player(4, { health: 60 });
  feed(client, 100, wire.firstFrame(3, block.enters([[id, 2, ...rest]])));
  client.pollTimeline(100);
  expect(told).toEqual(["1 at 101", "Chat", "0 at 0"]);
  client.pollTimeline(1000);
  for (const store of [client.store, client.timeline])
    expect(store.table("Player").columns.health[0]).toBe(60);
});

test("a catalog that the schema cannot be bridged to stops the client", () => {
  const hit = section.event("Hit", [["damage", tagged(1)]]);
  const { client } = playAndMove([...section.world(), ...hit]);
  expect(client).toMatchObject({ state: "stopped", error: { kind: "schema" } });
});
