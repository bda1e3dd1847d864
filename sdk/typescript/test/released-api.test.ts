// Lists the public API, a member on each line, and compares it with each release's listing.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import ts from "typescript";
import { expect, test } from "vitest";
import { RELEASES } from "./support/releases.js";

const LISTING = "api/typescript.txt";
/** Users make values of these, so one more required member would be a break. */
const MADE_BY_USERS = /Options$|Spec$|^(Transport(Link)?|CatalogCache|CertificateHash)$/;

const index = fileURLToPath(new URL("../src/index.ts", import.meta.url));
const program = ts.createProgram([index], {
  strict: true,
  target: ts.ScriptTarget.ES2022,
  module: ts.ModuleKind.NodeNext,
  types: [],
});
const checker = program.getTypeChecker();
const exported = checker
  .getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(index)!)!)
  .map((alias) => checker.getAliasedSymbol(alias));

const FORMAT = ts.TypeFormatFlags.NoTruncation | ts.TypeFormatFlags.InTypeAlias;
const isOptional = (member: ts.Symbol) => (member.flags & ts.SymbolFlags.Optional) !== 0;

function publicMembers(type: ts.Type) {
  const isPublic = (it: ts.Declaration) =>
    !program.isSourceFileDefaultLibrary(it.getSourceFile()) &&
    !(ts.getCombinedModifierFlags(it) & ts.ModifierFlags.NonPublicAccessibilityModifier);
  return type
    .getProperties()
    .filter((it) => !it.name.startsWith("#") && it.declarations?.some(isPublic));
}

function* typeLines(name: string, type: ts.Type) {
  for (const member of publicMembers(type)) {
    const spelled = checker.typeToString(
      checker.getTypeOfSymbol(member),
      undefined,
      ts.TypeFormatFlags.NoTruncation,
    );
    yield `${name}.${member.name}${isOptional(member) ? "?" : ""}: ${spelled}`;
  }
  for (const signature of [...type.getCallSignatures(), ...type.getConstructSignatures()]) {
    yield name + checker.signatureToString(signature, undefined, ts.TypeFormatFlags.NoTruncation);
  }
}

function* lines(symbol: ts.Symbol) {
  const { name, flags } = symbol;
  if (flags & ts.SymbolFlags.Value) {
    yield `value ${name}`;
    yield* typeLines(`value ${name}`, checker.getTypeOfSymbol(symbol));
  }
  if (!(flags & ts.SymbolFlags.Type)) return;
  const type = checker.getDeclaredTypeOfSymbol(symbol);
  yield `type ${name}`;
  if (!type.isUnion() && publicMembers(type).length + type.getCallSignatures().length > 0) {
    yield* typeLines(name, type);
  } else {
    for (const it of type.isUnion() ? type.types : [type]) {
      yield `${name} may be ${checker.typeToString(it, undefined, FORMAT)}`;
    }
  }
  if (MADE_BY_USERS.test(name)) {
    const required = publicMembers(type).filter((member) => !isOptional(member));
    yield `${name} requires { ${required.map((member) => member.name).join(", ")} }`;
  }
}

test("every released member is kept", () => {
  const today = new Set(exported.flatMap((symbol) => [...lines(symbol)]).sort());
  const freezing = process.env.KENNING_FREEZE;
  if (freezing) writeFileSync(join(freezing, LISTING), [...today, ""].join("\n"));
  for (const release of RELEASES) {
    const released = readFileSync(join(release, LISTING), "utf8").trim().split(/\r?\n/);
    expect(
      released.filter((line) => !today.has(line)),
      `removed or changed since ${release}`,
    ).toEqual([]);
  }
});

test("every export is documented", () => {
  const bare = exported.filter((symbol) => symbol.getDocumentationComment(checker).length === 0);
  expect(bare.map(({ name }) => name)).toEqual([]);
});
