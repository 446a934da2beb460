// usage: build.mjs MODULE_DIRECTORY SITE_DIRECTORY
// Writes the site, from the page's sources and the WebAssembly module in MODULE_DIRECTORY.
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import process from "node:process";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { selectCommonCharacters } from "./math-font.mjs";

const [moduleDirectory, site] = process.argv
  .slice(2)
  .map((directory) => path.resolve(process.env.INIT_CWD ?? ".", directory));
if (!moduleDirectory || !site) throw new Error("usage: build.mjs MODULE_DIRECTORY SITE_DIRECTORY");
const root = path.dirname(fileURLToPath(import.meta.url));

/** @type {import("esbuild").BuildOptions} */
const options = {
  absWorkingDir: root,
  outdir: site,
  bundle: true,
  minify: true,
  target: ["chrome109", "firefox121", "safari16"],
};

/** @type {Map<string, Uint8Array>} */
const files = new Map();

/**
 * Adds the module at `stem`.wasm to `files`, and returns its name there as a JSON string.
 * @param {string} stem
 */
function addModule(stem) {
  const bytes = fs.readFileSync(`${stem}.wasm`);
  const digest = createHash("sha256").update(bytes).digest("hex");
  const name = `${path.basename(stem)}-${digest.slice(0, 12)}.wasm`;
  files.set(name, bytes);
  return JSON.stringify(name);
}

const { outputFiles } = await build({
  ...options,
  entryPoints: {
    page: "src/page.ts",
    "start-worker": "src/start-worker.ts",
    worker: "src/worker/worker.ts",
    icon: "src/icon.svg",
  },
  alias: { "priori-module": path.join(moduleDirectory, "priori.js") },
  define: {
    "import.meta.url": "location.href",
    process: "undefined",
    START_MODULE_URL: addModule(`${moduleDirectory}/start`),
    DEFERRED_MODULE_URL: addModule(`${moduleDirectory}/deferred`),
  },
  loader: { ".svg": "copy", ".woff2": "file" },
  // The fonts are added below. Only Node runs the imports of its own modules.
  external: ["fonts/*", "module", "fs", "path", "url", "crypto"],
  assetNames: "fonts/[name]",
  write: false,
});
// Temml's own bundle adds extensions for chemistry and physics.
const typesetter = await build({
  ...options,
  entryPoints: ["node_modules/temml/temml.js"],
  format: "esm",
  write: false,
});
for (const file of [...outputFiles, ...typesetter.outputFiles])
  files.set(path.relative(site, file.path), file.contents);

const fontPackage = `${root}/node_modules/@fontsource/stix-two-math`;
const fontPath = `${fontPackage}/files/stix-two-math-latin-400-normal.woff2`;
files.set("fonts/complete-math.woff2", fs.readFileSync(fontPath));
files.set("fonts/common-math.woff2", await selectCommonCharacters(fontPath));

/**
 * Returns `html` with the output file `name` moved into its first empty `tag` element, and with
 * that file's hash in the content security policy.
 * @param {string} html
 * @param {string} tag
 * @param {string} name
 */
function inlineFile(html, tag, name) {
  const text = new TextDecoder().decode(files.get(name));
  const digest = createHash("sha256").update(text).digest("base64");
  files.delete(name);
  return html
    .replace(`${tag.toUpperCase()}_HASH`, `'sha256-${digest}'`)
    .replace(`></${tag}>`, () => `>${text}</${tag}>`);
}

const template = fs.readFileSync(`${root}/src/index.html`, "utf8");
let html = inlineFile(template, "script", "start-worker.js");
html = inlineFile(html, "script", "page.js");
html = inlineFile(html, "style", "page.css");
files.set("index.html", Buffer.from(html));

fs.mkdirSync(`${site}/fonts`, { recursive: true });
const hash = createHash("sha256");
for (const [name, bytes] of files) {
  fs.writeFileSync(`${site}/${name}`, bytes);
  hash.update(bytes);
}
fs.copyFileSync(`${root}/node_modules/temml/LICENSE`, `${site}/Temml-LICENSE.txt`);
fs.copyFileSync(`${fontPackage}/LICENSE`, `${site}/fonts/STIX-LICENSE.txt`);
fs.writeFileSync(`${site}/course.json`, JSON.stringify({ format: 1, title: "", files: [] }));
await build({
  ...options,
  entryPoints: ["src/service-worker.ts"],
  define: {
    SITE_FILES: JSON.stringify([...files.keys()]),
    SITE_VERSION: JSON.stringify(hash.digest("hex")),
  },
});
