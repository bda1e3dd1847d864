// Builds the one file that the `kenning` binary embeds. With --check, says whether that is current.
import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import process from "node:process";
import { buildSync } from "esbuild";

const EMBEDDED = "../crates/kenning-cli/src/demo/viewer.html";

/** @param {string} entry */
function bundle(entry) {
  const { outputFiles } = buildSync({
    entryPoints: [entry],
    bundle: true,
    minify: true,
    lineLimit: 160,
    format: "esm",
    target: "es2022",
    write: false,
  });
  return outputFiles[0].text;
}

/** @param {string} path */
function read(path) {
  return readFileSync(path, "utf8").replaceAll("\r\n", "\n");
}

const script = bundle("src/main.ts");
const hash = createHash("sha256").update(script).digest("base64");
const head = [
  "<!-- Built from viewer/ by `npm run build`. Do not edit. -->",
  `<meta http-equiv="Content-Security-Policy" content="script-src 'sha256-${hash}'" />`,
  `<style>${bundle("src/style.css")}</style>`,
  `<script type="module">${script}</script>`,
];
const page = read("src/index.html").replace("<!-- style and script -->", () => head.join("\n"));

if (!process.argv.includes("--check")) writeFileSync(EMBEDDED, page);
else if (read(EMBEDDED) !== page) {
  process.stderr.write(`${EMBEDDED} is out of date: run \`npm run build\` in viewer/\n`);
  process.exitCode = 1;
}
