// A program that visits a release's world, and prints what it holds at each bell: visitor tcp://HOST:PORT
// scripts/freeze bundles it with the SDK, to be run against every later server.
import { createConnection } from "node:net";
import { connect, type EntityRef, type Transport } from "../../src/index.js";

const tcp: Transport = (url, events) => {
  const { hostname, port } = new URL(url);
  const socket = createConnection(Number(port), hostname, () => events.opened());
  socket.on("data", (bytes) => events.received(bytes));
  socket.on("error", (error) => console.error(error.message));
  socket.on("close", () => events.closed());
  return { send: (bytes) => socket.write(bytes), close: () => socket.end() };
};

const plain = (_: string, value: unknown) =>
  typeof value === "bigint" ? `${value}` : value instanceof Uint8Array ? [...value] : value;
const json = (value: object) => JSON.stringify(value, plain);
const print = (line: object) => console.log(json(line));
const sorted = (items: object[]) => items.sort((a, b) => (json(a) < json(b) ? -1 : 1));

const cell = ({ table, row }: EntityRef, field: string): unknown => table.columns[field]?.[row];

/** Ids and serials are the server's to choose, so an entity goes by its archetype and its `name`. */
const label = (entity?: EntityRef) =>
  entity ? [entity.table.name, cell(entity, "name")].join(" ").trim() : null;

function describe(entity: EntityRef) {
  const { table, row } = entity;
  const fields: Record<string, unknown> = {};
  for (const { name, type } of table.info.fields.filter((it) => it.name in table.columns)) {
    const lanes = { vec2: 2, vec3: 3, quat: 4 }[type.kind as string];
    if (lanes) fields[name] = [...table.columns[name].slice(row * lanes, (row + 1) * lanes)];
    else if (type.kind !== "reference") fields[name] = cell(entity, name);
    else fields[name] = label(store.resolve(cell(entity, name) as number));
  }
  const pos = table.info.position === "none" ? null : table.position(row, store.tick);
  return { label: label(entity), fields, pos };
}

async function answerBell(bell: object) {
  const subscribed = await Promise.all([-7, 9].map((key) => connection.subscribe("boards", key)));
  const held = store.tables.flatMap((table) =>
    Array.from(table.ids.subarray(0, table.count), (id) => store.entity(id)!),
  );
  print({
    bell,
    subscribed,
    complete: store.complete,
    realm: { ...store.realm, id: undefined },
    view: store.view,
    entities: sorted(held.map(describe)),
    owned: store.owned.map(({ fields, position }) => ({ fields, pos: position })),
    groups: store.catalog!.sets.map(({ name }) => [name, store.groups(name).complete()]),
    tiles: sorted([...store.aggregate.tiles()]),
  });
  const whom = store.owned[0].serial;
  outcomes.push(await connection.command("Greet", { whom, words: "héllo", aim: [1, 0.5] }));
}

const outcomes: object[] = [];
const connection = connect(process.argv[2], {
  transport: tcp,
  kind: "visitor",
  token: "secret",
  reconnect: false,
  onEvent: (event) => void answerBell(event),
  onDisconnect(error) {
    print({ outcomes, error: error.kind, close: error.close });
    if (!error.close) throw error;
  },
});
const { store } = connection;
