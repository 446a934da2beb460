// usage: command-line.mjs MODULE_DIRECTORY [OPTION]... [FILE]...
// The program build/priori-wasm: the WebAssembly module on this process's standard streams.
import fs from "node:fs";
import process from "node:process";
import { createInterface } from "node:readline";
import { isatty } from "node:tty";
import { loadProgram } from "./run-module.mjs";

const RETRY_MILLISECONDS = 5;

/**
 * Returns the result of `transfer`, waiting as long as its descriptor is non-blocking and not ready.
 * @param {() => number} transfer
 */
function retryUntilReady(transfer) {
  for (;;) {
    try {
      return transfer();
    } catch (error) {
      if (/** @type {NodeJS.ErrnoException} */ (error).code !== "EAGAIN") throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, RETRY_MILLISECONDS);
    }
  }
}

/**
 * @param {number} descriptor
 * @returns {import("./run-module.mjs").Stream}
 */
function openStream(descriptor) {
  return {
    isTerminal: isatty(descriptor),
    read: (bytes) => retryUntilReady(() => fs.readSync(descriptor, bytes)),
    write: (bytes) => retryUntilReady(() => fs.writeSync(descriptor, bytes)),
  };
}

/** @type {string[]} */
let history = [];
/** @type {string[]} Lines that were pasted or typed ahead. */
const pendingLines = [];

/**
 * Shows `prompt` and returns the next line, or null at the end of input. The terminal is restored
 * afterwards, so that Ctrl-C can end a long statement.
 * @param {string} prompt
 * @returns {Promise<string | null>}
 */
async function readLine(prompt) {
  if (pendingLines.length === 0) {
    const reader = createInterface({
      input: process.stdin,
      output: process.stdout,
      prompt,
      history,
    });
    reader.on("history", (lines) => (history = lines));
    reader.on("line", (line) => {
      pendingLines.push(line);
      reader.close();
    });
    reader.prompt();
    await new Promise((resolve) => reader.on("close", resolve));
  }
  return pendingLines.shift() ?? null;
}

const [moduleDirectory = "", ...args] = process.argv.slice(2);
const program = await loadProgram(moduleDirectory);
process.exitCode = await program({ args, streams: [0, 1, 2].map(openStream), readLine });
