// The server's side of docs/protocol.md, sharing no code with the SDK.

export type Bytes = readonly number[];

export function varint(value: number | bigint): number[] {
  const out = [];
  let rest = BigInt(value);
  for (; rest > 127n; rest >>= 7n) out.push(Number(rest & 127n) | 128);
  return [...out, Number(rest)];
}

export const zig = (value: number | bigint) =>
  varint(value < 0 ? -2n * BigInt(value) - 1n : 2n * BigInt(value));
export const fixed = (value: number | bigint, length: number) =>
  Array.from({ length }, (_, i) => Number((BigInt(value) >> BigInt(8 * i)) & 255n));
export const f64 = (...values: number[]) => [...new Uint8Array(Float64Array.from(values).buffer)];
export const f32 = (...values: number[]) => [...new Uint8Array(Float32Array.from(values).buffer)];

/** The parts, after their total length: a `bytes`, or a message. */
export function sized(...parts: (Bytes | number)[]): number[] {
  const content = parts.flat();
  return varint(content.length).concat(content);
}

export const text = (value: string) => sized([...Buffer.from(value)]);

/** A section, a block or a type. */
export const tagged = (tag: number, ...parts: (Bytes | number)[]) =>
  varint(tag).concat(sized(...parts));

export const ENTER_ONLY = 1;
export const OWNER_ONLY = 2;
export type Field = readonly [name: string, type: Bytes, audience?: number];

const fields = (list: readonly Field[]) => [
  list.length,
  ...list.flatMap(([name, type, audience = 0]) => [...text(name), audience, ...type]),
];

export const section = {
  world: ({ tickHz = 20, requestRate = 5, requestDepth = 5 } = {}) =>
    tagged(1, varint(tickHz), varint(requestRate), varint(requestDepth), 8),
  archetype: (
    name: string,
    position: "none" | "static" | "moving",
    referable: boolean,
    list: readonly Field[],
  ) =>
    tagged(
      3,
      text(name),
      ["none", "static", "moving"].indexOf(position),
      Number(referable),
      fields(list),
    ),
  command: (name: string, list: readonly Field[]) => tagged(5, text(name), f64(30), fields(list)),
  event: (name: string, list: readonly Field[]) => tagged(7, text(name), 1, fields(list)),
  /** An explicit set that clients may request. */
  set: (name: string, archetype: number, keyField: number) =>
    tagged(9, text(name), 1, 2, 1, archetype, keyField),
};

export const HASH = [1, 2, 3, 4, 5, 6, 7, 8];
export const resumeToken = (fill: number) => new Array<number>(16).fill(fill);

export function welcome(
  catalog: Bytes,
  {
    resumed = false,
    tick = 100,
    token = resumeToken(1),
    graceMs = 60_000,
    nextCommand = 1,
    nextRequest = 1,
  } = {},
) {
  const limits = [graceMs, 8192, 1 << 26, nextCommand, nextRequest].flatMap(varint);
  return sized(1, 1, 0, Number(resumed), varint(tick), HASH, sized(catalog), sized(token), limits);
}

export const ping = (tick: number) => sized(2, varint(tick));
export const close = (reason: number, code = 0, why = "") =>
  sized(3, reason, varint(code), text(why));

/** A complete frame, one tick after the last. */
export const frame = (...blocks: Bytes[]) => sized(128 + 2, 0, 1, ...blocks);

/** A link's first frame. The realm is flat and 4,096 m wide, with 4,096 quanta a metre and 64 a step. */
export function firstFrame(archetypes: number, ...blocks: Bytes[]) {
  const realm = tagged(
    1,
    2,
    7,
    0,
    0,
    24,
    f64(0, 0, 4096, 4096, 64),
    new Array<number>(archetypes).fill(6),
  );
  const view = tagged(5, 0, 1, f64(0, 0), 0);
  return sized(128 + 3, 0, 1, realm, view, ...blocks);
}

export const QUANTA_PER_METRE = 4096;
export const STEP = 64;

/** A full point in that realm, from metres. */
export const point = (x: number, y: number) =>
  [x, y].flatMap((metres) => fixed(metres * QUANTA_PER_METRE, 3));

export const block = {
  updates: (records: Bytes[]) => tagged(2, records.flat()),
  leaves: (ids: number[]) => tagged(3, ids.flatMap(varint)),
  enters: (records: Bytes[]) => tagged(4, records.flat()),
  owner: (lastApplied: number, ...records: Bytes[]) =>
    tagged(6, varint(lastApplied), records.length, ...records),
  event: (index: number, ...values: Bytes[]) => tagged(7, index, ...values),
  requestRefusal: (sequence: number, reason: number) => tagged(9, 1, varint(sequence), reason),
  answer: (sequence: number, code: number) => tagged(10, varint(sequence), varint(code)),
  groupComplete: (set: number, key: number | bigint) => tagged(11, 0, set, varint(key)),
};

export const Sent = { hello: 1, ack: 2, command: 3, request: 4, footprint: 5, goodbye: 6 };

/** Cuts whole messages into their bodies. */
export function bodies(stream: Uint8Array = new Uint8Array()): number[][] {
  const all = [];
  for (let at = 0; at < stream.length;) {
    let length = 0;
    for (let scale = 1, more = true; more; scale *= 128, at++) {
      length += (stream[at] & 127) * scale;
      more = stream[at] > 127;
    }
    all.push([...stream.subarray(at, (at += length))]);
  }
  return all;
}
