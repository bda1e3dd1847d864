// The demo's tokens, which work alike on one server and on a mesh.
import { expect, onTestFinished } from "vitest";
import { WebSocket } from "ws";
import { connect } from "../../sdk/typescript/src/index.js";
import type { Joined } from "../src/conventions.js";

/** A client that has been told who it is, and has its player on the planet. */
export async function join(address: string, token = "") {
  let joined: Joined | undefined;
  const connection = connect(`ws://${address}`, {
    WebSocket,
    token,
    onEvent({ name, fields }) {
      if (name === "Joined") joined = fields as unknown as Joined;
    },
  });
  onTestFinished(() => connection.close());
  const { store } = connection;
  await expect.poll(() => joined && store.realm?.kind === "planet" && store.owned.length).toBe(1);
  return { ...joined!, connection, store, serial: store.owned[0].serial };
}

export async function checkComingBack(address: string): Promise<void> {
  const [watcher, first] = [await join(address), await join(address)];
  const name = `Guest ${first.store.owned[0].fields.seller as number}`;
  const isSeen = () => {
    const players = watcher.store.table("Player");
    return Array.from({ length: players.count }, (_, row) => players.value(row, "name")).includes(
      name,
    );
  };
  await first.connection.command("WalkTo", { point: [-12, -100, 0] });
  await expect.poll(() => first.store.owned[0].position).toEqual([-12, -100]);
  await expect.poll(isSeen).toBe(true);
  first.connection.close();
  await expect.poll(isSeen).toBe(false);

  // A mesh deals greetings to its two workers in turn, so each is asked for a player that is away, and one that is not.
  let former = first;
  for (const leaves of [true, true, false, false]) {
    if (leaves) former.connection.close();
    const latest = await join(address, first.token);
    expect(latest).toMatchObject({ is_new: false, serial: first.serial });
    const [x] = latest.store.owned[0].position!;
    expect(x).toBeLessThanOrEqual(-12);
    const outcomes = await Promise.all([
      latest.connection.command("WalkTo", { point: [x - 1, -100, 0] }),
      latest.connection.subscribe("listings", latest.store.owned[0].fields.seller as number),
    ]);
    expect(outcomes).toEqual([{ status: "applied" }, { status: "applied" }]);
    await expect.poll(() => latest.store.owned[0].position).toEqual([x - 1, -100]);
    await expect.poll(() => former.connection.state).toBe("stopped");
    if (!leaves) expect(former.connection.error?.message).toContain("taken this player over");
    former = latest;
  }

  const guesses = [
    first.token.replace(/\[\d+/, "[1"),
    ...["0", "1", "18446744073709551615"].map((it) => first.token.replace(/\d+/, it)),
    String(first.serial),
  ];
  for (const guess of await Promise.all(guesses.map((guess) => join(address, guess)))) {
    expect(guess.is_new).toBe(true);
    expect(guess.serial).not.toBe(first.serial);
  }
  expect(former.connection.state).toBe("open");
}
