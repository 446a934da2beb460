// usage: build-libraries.mjs flags CACHE_DIRECTORY
//        build-libraries.mjs archives CACHE_DIRECTORY LINKER_ARGUMENT...
// `flags` prints the compiler options that find the libraries' headers. `archives` compiles those
// files of the libraries that the given objects refer to, and prints the archives to link. The
// sources are in CACHE_DIRECTORY/sources, and the compiler command is in WASM_CC.
import { execFile, execFileSync, spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import fs from "node:fs";
import { availableParallelism } from "node:os";
import { basename, dirname, join, relative } from "node:path";
import process from "node:process";
import { promisify } from "node:util";
import { RECIPES } from "./recipes.mjs";
import { findFilesByName, findFilesByPrefix, indexDefinitions } from "./symbol-index.mjs";

const [action, cacheDirectory = "", ...linkerArguments] = process.argv.slice(2);
const [compiler = "", ...targetFlags] = (process.env.WASM_CC ?? "").trim().split(/\s+/);

/** @param {string} directory */
const listFiles = (directory) => fs.readdirSync(directory, { recursive: true, encoding: "utf8" });

/**
 * Writes `text` to `path` unless it is already there, so that make sees no change.
 * @param {string} path
 * @param {string} text
 */
function writeIfChanged(path, text) {
  if (fs.existsSync(path) && fs.readFileSync(path, "latin1") === text) return;
  fs.mkdirSync(dirname(path), { recursive: true });
  fs.writeFileSync(path, text, "latin1");
}

/**
 * Returns the paths of `recipe`'s library. The directory is named by a hash of all that decides the
 * contents of an object, so that a changed recipe or version starts afresh.
 * @param {import("./recipes.mjs").Recipe} recipe
 */
function prepareLibrary(recipe) {
  const source = join(cacheDirectory, "sources", recipe.name);
  const files = recipe.generateFiles(source);
  const version = fs.readFileSync(join(source, "debian/changelog"), "utf8").split("\n")[0];
  const hash = createHash("sha256").update(
    JSON.stringify([version, targetFlags, recipe.flags, files]),
  );
  const directory = join(cacheDirectory, `${recipe.name}-${hash.digest("hex").slice(0, 12)}`);
  const generated = join(directory, "generated");
  for (const [path, text] of Object.entries(files)) writeIfChanged(join(generated, path), text);
  for (const path of [generated, join(directory, "objects")])
    fs.mkdirSync(path, { recursive: true });
  const includes = [generated, ...recipe.includes.map((path) => join(source, path))];
  const archive = join(directory, "library.a");
  return { recipe, source, directory, generated, includes, archive };
}

const libraries = RECIPES.map(prepareLibrary);
/** @typedef {(typeof libraries)[number]} Library */
const archives = libraries.map(({ archive }) => archive);
// Lists the symbols that no library defines, which are left to Emscripten.
const externalSymbolsPath = join(cacheDirectory, "external-symbols");
/** @param {Library} library */
const listIncludeFlags = ({ includes }) => includes.map((path) => `-isystem${path}`);

/**
 * Returns the object file of each C file of `library`, by the C file's path.
 * @param {Library} library
 */
function listObjects({ recipe, source, generated, directory }) {
  const entries = [source, generated].flatMap((root) =>
    listFiles(root)
      .filter((path) => recipe.sources.test(path))
      .map((path) => [
        join(root, path),
        join(directory, "objects", `${path.replaceAll("/", "-")}.o`),
      ]),
  );
  return new Map(/** @type {[string, string][]} */ (entries));
}

/**
 * Returns three searches, from the most precise to the broadest, for the C files of `library` that
 * may define a symbol and are not yet compiled.
 * @param {Library} library
 * @returns {((symbol: string) => Compilation[])[]}
 */
function createSearches(library) {
  const objects = listObjects(library);
  const paths = [...objects.keys()];
  const index = indexDefinitions(paths, library.source);
  const { symbols, mangling = /^/ } = library.recipe;
  /** @type {((symbol: string) => string[])[]} */
  const searches = [
    // A macro may also append a version number.
    (symbol) =>
      [symbol, symbol.replace(mangling, ""), symbol.replace(/\d$/, "")].flatMap(
        (name) => index.get(name) ?? [],
      ),
    (symbol) =>
      findFilesByName(symbol, symbols?.test(symbol) ? paths : findFilesByPrefix(symbol, paths)),
    (symbol) => findFilesByPrefix(symbol, paths),
  ];
  return searches.map(
    (search) => (symbol) =>
      search(symbol)
        .map((path) => ({ library, path, object: objects.get(path) ?? "" }))
        .filter(({ object }) => !fs.existsSync(object)),
  );
}

/** @typedef {{library: Library, path: string, object: string}} Compilation */

/**
 * Runs the compiler with the options of `library` and `args`.
 * @param {Library} library
 * @param {string[]} args
 */
async function runCompiler(library, args) {
  const ownIncludes = [join(library.generated, "private"), ...library.includes];
  const otherLibraries = libraries.filter((other) => other !== library);
  await promisify(execFile)(compiler, [
    ...[...targetFlags, "-std=gnu11", "-w", "-DNDEBUG", ...library.recipe.flags],
    ...ownIncludes.map((directory) => `-I${directory}`),
    ...otherLibraries.flatMap(listIncludeFlags),
    ...[`-ffile-prefix-map=${cacheDirectory}/=`, ...args],
  ]);
}

const precompiledDirectory = join(cacheDirectory, "precompiled");
/** @type {Map<string, Promise<void>>} */
const precompilations = new Map();

/**
 * Returns the options that precompile the header of a FLINT or Arb module, whose parsing is most of
 * the work for its files, provided that no macro of the file precedes it.
 * @param {Compilation} compilation
 */
async function getPrecompiledHeaderFlags({ library, path }) {
  const name = `${basename(dirname(path))}.h`;
  const header = join(library.source, name);
  const [preamble = ""] = fs.readFileSync(path, "latin1").split(/^#\s*(?:define|undef)/m);
  if (!preamble.includes(`#include "${name}"`) || !fs.existsSync(header)) return [];
  const output = join(precompiledDirectory, `${name}.pch`);
  if (!precompilations.has(output))
    precompilations.set(output, runCompiler(library, ["-xc-header", header, "-o", output]));
  await precompilations.get(output);
  return ["-include-pch", output];
}

/** @param {Compilation} compilation */
async function compileFile(compilation) {
  const { library, path, object } = compilation;
  const flags = await getPrecompiledHeaderFlags(compilation).catch(() => []);
  try {
    await runCompiler(library, [...flags, "-c", path, "-o", object]);
  } catch (error) {
    // Some files compile only when another includes them. If this one is needed, the link fails.
    const cause = /error: .*/.exec(String(error))?.[0];
    if (!cause) throw error;
    process.stderr.write(`Skipped ${relative(cacheDirectory, path)}: ${cause}\n`);
    fs.writeFileSync(object, "");
  }
}

/** @param {Library} library */
function writeArchive({ directory, archive }) {
  const objects = listFiles(join(directory, "objects"))
    .map((name) => join("objects", name))
    .filter((path) => path.endsWith(".o") && fs.statSync(join(directory, path)).size > 0);
  fs.rmSync(archive, { force: true });
  execFileSync("llvm-ar", ["qcs", archive, ...objects.sort()], { cwd: directory });
}

/** Returns the undefined symbols that reachable code refers to, those of the C library included. */
function findUndefinedSymbols() {
  const { stderr, error } = spawnSync(
    "wasm-ld",
    [
      ...["-mwasm64", "--no-entry", "--error-limit=0", "-o", join(cacheDirectory, "probe.wasm")],
      ...linkerArguments,
      ...archives,
    ],
    { encoding: "utf8", maxBuffer: Infinity },
  );
  if (error) throw error;
  return [
    ...new Set(Array.from(stderr.matchAll(/undefined symbol: (\w+)/g), ([, name]) => `${name}`)),
  ];
}

async function compileReferencedFiles() {
  const searches = libraries.map(createSearches);
  for (let changed = new Set(libraries); changed.size > 0;) {
    changed.forEach(writeArchive);
    const symbols = findUndefinedSymbols();
    /** @type {Compilation[]} */
    let found = [];
    for (let rank = 0; rank < 3 && found.length === 0; rank++)
      found = searches.flatMap((list) => symbols.flatMap((symbol) => list[rank]?.(symbol) ?? []));
    const queue = [...new Map(found.map((file) => [file.path, file])).values()];
    changed = new Set(queue.map(({ library }) => library));
    if (queue.length > 0) process.stderr.write(`Compiling ${queue.length} library files\n`);
    const runWorker = async () => {
      for (let file = queue.pop(); file; file = queue.pop()) await compileFile(file);
    };
    await Promise.all(Array.from({ length: availableParallelism() }, runWorker));
  }
}

/** Returns whether the archives exist and leave only symbols that an earlier run left too. */
function areArchivesComplete() {
  if (![externalSymbolsPath, ...archives].every((path) => fs.existsSync(path))) return false;
  const external = new Set(fs.readFileSync(externalSymbolsPath, "utf8").split("\n"));
  return findUndefinedSymbols().every((symbol) => external.has(symbol));
}

if (action === "flags") {
  process.stdout.write(`${libraries.flatMap(listIncludeFlags).join(" ")}\n`);
} else {
  if (!areArchivesComplete()) {
    fs.rmSync(externalSymbolsPath, { force: true });
    fs.mkdirSync(precompiledDirectory, { recursive: true });
    await compileReferencedFiles();
    fs.rmSync(precompiledDirectory, { recursive: true });
    fs.writeFileSync(externalSymbolsPath, findUndefinedSymbols().join("\n"));
  }
  process.stdout.write(`${archives.join(" ")}\n`);
}
