import type { CommandInfo } from "../catalog.js";
import { valueDecoder } from "../decode-value.js";
import { encodeFields } from "../encode-value.js";
import { KenningError } from "../errors.js";
import { Reader } from "../reader.js";
import { fieldSpecs } from "../schema-of.js";
import { Writer } from "../writer.js";
import { commandConflicts } from "./check.js";

/** A command's values as a client built for `from` would send them to `to`, if it could. */
export function recode(
  values: Uint8Array,
  from: CommandInfo,
  to: CommandInfo,
): Uint8Array | undefined {
  const specs = fieldSpecs(from.fields);
  if (commandConflicts(specs, from.input, to).length > 0) return undefined;
  try {
    const given = valueDecoder({ kind: "struct", members: from.fields })(new Reader(values));
    return encodeFields(new Writer(), to, given as object, specs).written;
  } catch (error) {
    if (error instanceof KenningError) return undefined;
    throw error;
  }
}
