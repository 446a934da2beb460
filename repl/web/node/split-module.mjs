// usage: split-module.mjs MODULE_DIRECTORY
// Splits priori.wasm into start.wasm, which has the functions that a first screen runs and their
// data, and deferred.wasm, which has the rest. The page shows a result before it has the second.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { join, resolve } from "node:path";
import process from "node:process";
import { pathToFileURL } from "node:url";
import { deferTables } from "./defer-tables.mjs";

const [directory = ""] = process.argv.slice(2);
const FIRST_STATEMENTS = ["prior jeffreys poisson", "load billiards"];
const FEATURES = ["bulk-memory", "sign-ext", "mutable-globals", "nontrapping-float-to-int"];

const PLACEHOLDER_PATTERN =
  /^ \(import "placeholder" "(\d+)" \(func (\S+?)( \(param [^)]*\))?( \(result [^)]*\))?\)\)\n/gm;

/** @param {string} name */
function readFile(name) {
  return fs.readFileSync(join(directory, name));
}

/**
 * @param {string} tool
 * @param {string[]} args
 */
function runBinaryen(tool, ...args) {
  const program = join(process.env.EM_BINARYEN_ROOT ?? "", "bin", tool);
  const flags = FEATURES.map((feature) => `--enable-${feature}`);
  execFileSync(program, [...flags, ...args], { cwd: directory, stdio: "inherit" });
}

/**
 * Returns the module `text` with one import, deferred.load, instead of one for each entry of the
 * table that is deferred: a browser takes longer to link those than to compile the module. Each
 * entry starts as a stub, which calls that import and then the function that has replaced it.
 * @param {string} text
 */
function replacePlaceholders(text) {
  const stubs = [...text.matchAll(PLACEHOLDER_PATTERN)].map(
    ([, tableIndex, name, parameters = "", result = ""]) => {
      const types = parameters.split(" ").slice(2);
      const operands = types.map((_, index) => `(local.get ${index})`).join(" ");
      const call = `(call_indirect${parameters}${result} ${operands} (i32.const ${tableIndex}))`;
      return `(func ${name}${parameters}${result} (call $load_deferred) ${call})`;
    },
  );
  const body = text.replace(PLACEHOLDER_PATTERN, "").trim().slice("(module".length, -1);
  return `(module (import "deferred" "load" (func $load_deferred))${body}${stubs.join("\n")})`;
}

/**
 * Runs the first requests of a page on `module`, and returns its record of the functions called.
 * @param {WebAssembly.Module} module
 * @returns {Promise<Uint8Array>}
 */
async function recordProfile(module) {
  const requests = [
    { type: "restore", text: "" },
    { type: "lessons" },
    ...FIRST_STATEMENTS.flatMap((text) => [
      { type: "line", text, time: 1, hasEcho: true, isUntrusted: true },
      { type: "state" },
    ]),
  ];
  const { default: createModule } = await import(
    pathToFileURL(resolve(directory, "priori.js")).href
  );
  /** @type {WebAssembly.Exports} */
  let exports = {};
  await new Promise((finish) =>
    createModule({
      /** @type {(imports: WebAssembly.Imports, receive: (instance: object) => void) => void} */
      instantiateWasm(imports, receive) {
        ({ exports } = new WebAssembly.Instance(module, imports));
        receive({ exports });
      },
      /** @param {{FS: {mkdirTree(path: string): void}, ENV: object}} module */
      preRun({ FS, ENV }) {
        Object.assign(ENV, { XDG_STATE_HOME: "/state", PRIORI_LESSONS: "/course" });
        for (const path of ["/course", "/state/priori"]) FS.mkdirTree(path);
      },
      host: {
        isStopRequested: () => false,
        sendEvent() {},
        receiveRequest: () =>
          new Promise((deliver) =>
            requests.length > 0 ? deliver(JSON.stringify(requests.shift())) : finish(null),
          ),
      },
    }),
  );
  // The program is not resumed, so the profile may overwrite its memory.
  const { buffer } = /** @type {WebAssembly.Memory} */ (exports.memory);
  const writeProfile = /** @type {(address: number, capacity: number) => number} */ (
    exports.__write_profile
  );
  return new Uint8Array(buffer, 0, writeProfile(0, buffer.byteLength));
}

runBinaryen("wasm-split", "priori.wasm", "--instrument", "-o", "instrumented.wasm");
const instrumented = new WebAssembly.Module(readFile("instrumented.wasm"));
fs.writeFileSync(join(directory, "profile"), await recordProfile(instrumented));
runBinaryen(
  ...["wasm-split", "priori.wasm", "--profile=profile", "--export-prefix=%"],
  ...["-o1", "primary.wasm", "-o2", "secondary.wasm"],
);
runBinaryen("wasm-dis", "primary.wasm", "-o", "start.wat");
const startText = replacePlaceholders(readFile("start.wat").toString());
fs.writeFileSync(join(directory, "start.wat"), startText);
runBinaryen("wasm-as", "start.wat", "-o", "primary.wasm");
const { start, deferred } = deferTables(
  { start: readFile("primary.wasm"), deferred: readFile("secondary.wasm") },
  startText,
  readFile("priori.map").toString(),
);
fs.writeFileSync(join(directory, "deferred.wasm"), deferred);
fs.writeFileSync(join(directory, "start.wasm"), start);
