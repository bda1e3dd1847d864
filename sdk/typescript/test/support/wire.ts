// The server's side of docs/reference/protocol.md, sharing no code with the SDK.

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

/** Bits, in the order that they are read. */
export type Bits = readonly number[];

export function u(value: number, width: number): Bits {
  const bits = [];
  for (let rest = value; bits.length < width; rest = Math.floor(rest / 2)) bits.push(rest & 1);
  return bits;
}

export function gamma(value: number): Bits {
  const zeros = (value + 1).toString(2).length - 1;
  return [...u(0, zeros), 1, ...u(value + 1, zeros)];
}

export function padded(...parts: (Bits | number)[]): number[] {
  const bits = ([] as number[]).concat(...parts);
  const bytes = new Array<number>(Math.ceil(bits.length / 8)).fill(0);
  bits.forEach((bit, i) => (bytes[i >> 3] |= bit << (i & 7)));
  return bytes;
}

export const text = (value: string) => sized([...Buffer.from(value)]);

/** A section, a block or a type. */
export const tagged = (tag: number, ...parts: (Bytes | number)[]) =>
  varint(tag).concat(sized(...parts));

/** The types that have others inside, and enums. */
export const type = {
  enum: (...names: string[]) => tagged(20, varint(names.length), ...names.map(text)),
  list: (cap: number, of: Bytes) => tagged(23, varint(cap), of),
  struct: (...members: [string, Bytes][]) =>
    tagged(28, members.length, ...members.flatMap(([name, of]) => [text(name), of])),
  optional: (of: Bytes) => tagged(29, of),
  array: (length: number, of: Bytes) => tagged(30, varint(length), of),
  map: (cap: number, key: Bytes, of: Bytes) => tagged(31, varint(cap), key, of),
};

export const ENTER_ONLY = 1;
export const OWNER_ONLY = 2;
export const TEAM_ONLY = 4;
export const SMOOTH = 128;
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
    facing?: number,
  ) =>
    tagged(
      3,
      text(name),
      ["none", "static", "moving"].indexOf(position),
      Number(referable),
      fields(list),
      facing === undefined ? [] : [1, facing],
    ),
  /** `defaults` are a mask and the values that it marks. */
  command: (name: string, list: readonly Field[], defaults?: Bytes) =>
    tagged(5, text(name), f64(30), fields(list), defaults ? [0, ...defaults] : []),
  input: (name: string, list: readonly Field[]) => tagged(5, text(name), f64(30), fields(list), 1),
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
    moved = false,
    hash = HASH,
    tick = 100,
    token = resumeToken(1),
    graceMs = 60_000,
    nextCommand = 1,
    nextRequest = 1,
  } = {},
) {
  const limits = [graceMs, 8192, 1 << 26, nextCommand, nextRequest].flatMap(varint);
  return sized(
    1,
    2,
    0,
    moved ? 3 : Number(resumed),
    varint(tick),
    hash,
    sized(catalog),
    sized(token),
    limits,
  );
}

export const ping = (tick: number, { afterHitch = false } = {}) =>
  sized(2, varint(tick), Number(afterHitch));
export const heartbeat = (ticks: number) => sized(6, varint(ticks));
export const probe = (tick: number) => [0, ...varint(tick)];
export const base = (tick: number) => sized(7, varint(tick));
/** `lag` is how far it is past the last frame sent. */
export const datagram = (
  { base, age, first, lag, piece = 0, idWidth = 7 }: DatagramHeader,
  ...blocks: Bytes[]
) => [...[base, age, first, lag].flatMap(varint), piece, idWidth, ...blocks.flat()];

interface DatagramHeader {
  base: number;
  age: number;
  first: number;
  lag: number;
  piece?: number;
  idWidth?: number;
}

export const close = (reason: number, code = 0, why = "") =>
  sized(3, reason, varint(code), text(why));

/** A complete frame, one tick after the last. */
export const frame = (...blocks: Bytes[]) => sized(128 + 16 + 2, 0, ...blocks);

/** A link's first frame. The realm is flat and 4,096 m wide, with 64 steps a metre. */
export function firstFrame(archetypes: number, ...blocks: Bytes[]) {
  const realm = tagged(
    1,
    2,
    7,
    0,
    0,
    24,
    f64(0, 0, 4096, 4096, 64),
    new Array<number>(archetypes).fill(64),
  );
  const view = tagged(5, 0, 1, f64(0, 0), 0, 1);
  return sized(128 + 16 + 3, 0, 0, realm, view, ...blocks);
}

export const STEPS_PER_METRE = 64;

/** A full motion in that realm, from steps and 256ths of a step a tick. */
export const full = (start: number[], velocity?: number[]): Bits => [
  ...start.flatMap((steps) => u(steps, 19)),
  ...(velocity ? [1, ...u(15, 5), ...velocity.flatMap((parts) => u(parts, 16)), ...gamma(0)] : [0]),
];

/** The position of a mover that enters standing, from metres. */
export const point = (x: number, y: number) =>
  padded(full([x * STEPS_PER_METRE, y * STEPS_PER_METRE]));

/** The same for a child, whose offset counts from half the realm's side back. */
export const offset = (x: number, y: number) => point(2048 + x, 2048 + y);

/** The motions of an update. The near ones reach 128 steps, and 4,096 256ths of a step a tick. */
export const motion = {
  unchanged: [0, 0],
  nudge: (steps: number[]): Bits => [1, ...steps.flatMap((r) => gamma(r < 0 ? -2 * r - 1 : 2 * r))],
  point: (start: number[]): Bits => [
    0,
    1,
    0,
    1,
    ...u(6, 3),
    ...start.flatMap((steps) => u(steps, 8)),
  ],
  segment: (start: number[], velocity: number[]): Bits => [
    ...[0, 1, 1, 0, ...u(6, 3), ...u(4, 3), ...u(0, 2)],
    ...start.flatMap((steps, axis) => [...u(steps, 8), ...u(velocity[axis], 13)]),
    ...gamma(0),
  ],
  teleport: (start: number[]): Bits => [0, 1, 1, 1, 1, ...full(start)],
};

/** An update record, for a link whose ids have a width. */
export function update(id: number, moves: Bits, marks: Bits, values: Bytes = [], idWidth = 7) {
  const named = id + 1 < 2 ** idWidth ? u(id + 1, idWidth) : [...u(0, idWidth), ...u(id, 29)];
  return [...padded(named, moves, marks), ...values];
}

export const block = {
  updates: (records: Bytes[]) => tagged(2, 1, records.flat()),
  /** With one fluid archetype, a record is that of an update with only its smooth marks. */
  motions: (records: Bytes[]) => tagged(14, 1, 1, records.flat()),
  leaves: (ids: number[]) => tagged(3, ids.flatMap(varint)),
  enters: (records: Bytes[]) => tagged(4, records.flat()),
  owner: (lastApplied: number, ...records: Bytes[]) =>
    tagged(6, varint(lastApplied), records.length, ...records),
  /** An entity that was held needs its new position. */
  parents: (records: [id: number, parent: number | undefined, position?: Bytes][]) =>
    tagged(
      18,
      records.flatMap(([id, parent = -1, position]) => [
        ...varint(id),
        ...varint(parent + 1),
        ...(position ? [0, ...position] : []),
      ]),
    ),
  team: (records: Bytes[]) => tagged(16, records.flat()),
  /** A chunk is a gap and its bits. A tile side and a size start afresh. */
  fog: (chunks: [number, bigint][], afresh?: [side: number, columns: number, rows: number]) =>
    tagged(
      17,
      afresh ? [1, ...f64(afresh[0]), ...varint(afresh[1]), ...varint(afresh[2])] : 0,
      chunks.flatMap(([gap, bits]) => [...varint(gap), ...fixed(bits, 8)]),
    ),
  event: (index: number, ...values: Bytes[]) => tagged(7, index, ...values),
  requestRefusal: (sequence: number, reason: number) => tagged(9, 1, varint(sequence), reason),
  answer: (sequence: number, code: number) => tagged(10, varint(sequence), varint(code)),
  groupComplete: (set: number, key: number | bigint) => tagged(11, 0, set, varint(key)),
};

export const Sent = {
  hello: 1,
  ack: 2,
  command: 3,
  request: 4,
  footprint: 5,
  goodbye: 6,
  receipt: 7,
  inputs: 8,
};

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
