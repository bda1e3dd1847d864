import { checkSchema } from "./binding/check.js";
import { type CachedCatalog, type Catalog, parseCatalog } from "./catalog.js";
import { hasChecksum, withChecksum } from "./checksum.js";
import { KenningError, malformed, misuse } from "./errors.js";
import type { Welcome } from "./messages.js";
import type { Schema } from "./schema.js";

const HASH = /^[0-9a-f]{16}$/;

/** The catalog that Hello can name, and the checks on the one that Welcome brings. */
export class KnownCatalog {
  private catalog: Catalog | undefined;
  private readonly expectedHash: string | undefined;

  constructor(
    cached: CachedCatalog | undefined,
    expectedHash: string | undefined,
    private readonly schema: Schema | undefined,
  ) {
    this.expectedHash = expectedHash?.toLowerCase();
    if (this.expectedHash !== undefined && !HASH.test(this.expectedHash))
      throw misuse("expectedCatalogHash must be 16 hex digits");
    try {
      if (cached && HASH.test(cached.hash) && hasChecksum(cached.hash, cached.bytes))
        this.catalog = parseCatalog(cached);
    } catch {
      // A damaged cache costs one download.
    }
  }

  /** Empty when there is none. */
  get hash(): string {
    return this.catalog?.hash ?? "";
  }

  accept({ catalogHash: hash, catalog: bytes }: Welcome): Catalog {
    if (this.expectedHash !== undefined && hash !== this.expectedHash) {
      throw new KenningError(
        "schema",
        `the server's catalog has hash ${hash} and this client was built for ${this.expectedHash}: update whichever is older`,
      );
    }
    if (bytes.length > 0) this.catalog = parseCatalog({ hash, bytes: withChecksum(hash, bytes) });
    if (this.catalog?.hash !== hash)
      throw malformed("Welcome leaves out a catalog that the client does not have");
    if (this.schema) checkSchema(this.schema, this.catalog);
    return this.catalog;
  }
}
