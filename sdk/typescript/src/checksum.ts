// What tells a stored catalog from a damaged one, which may well decode. The server's hash cannot, since it is opaque.

export const CHECKSUM_BYTES = 8;

/** A copy of a catalog's bytes, followed by the 64-bit FNV-1a of its hash and those, as in every SDK. */
export function withChecksum(hash: string, catalog: Uint8Array): Uint8Array {
  let sum = 0xcbf29ce484222325n;
  const add = (byte: number) => (sum = BigInt.asUintN(64, (sum ^ BigInt(byte)) * 0x100000001b3n));
  for (let at = 0; at < hash.length; at += 2) add(parseInt(hash.slice(at, at + 2), 16));
  catalog.forEach(add);
  const saved = new Uint8Array(catalog.length + CHECKSUM_BYTES);
  saved.set(catalog);
  new DataView(saved.buffer).setBigUint64(catalog.length, sum, true);
  return saved;
}

export function hasChecksum(hash: string, saved: Uint8Array): boolean {
  const expected = withChecksum(hash, saved.subarray(0, -CHECKSUM_BYTES));
  return expected.every((byte, at) => byte === saved[at]);
}
