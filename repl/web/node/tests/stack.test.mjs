// The two ways in which WebAssembly's call stack differs from the native one: only functions that
// Asyncify has rewritten can wait for input, and the engine limits its depth.
import assert from "node:assert/strict";
import { once } from "node:events";
import { join } from "node:path";
import { test } from "node:test";
import { Worker } from "node:worker_threads";
import { captureOutput, loadProgram } from "../run-module.mjs";
import { createDirectory, ROOT } from "./support.mjs";

const MODULE_DIRECTORY = join(ROOT, "build/wasm");
const program = await loadProgram(MODULE_DIRECTORY);

const FILES = {
  "lesson.md": "# A sum\n\n```question\nask: What is 1 + 1?\nkey: 2\n```\n",
  "outer.txt": 'load "lesson.md"\n',
};

// Each path to PrioriHost.read_line. A function on it that was not rewritten would trap, or would
// carry on without the line.
const DIALOGUES = [
  { lines: ['load "lesson.md"', "hint", "3 - 2", "4/2"], expected: /Correct/ },
  { lines: ['load "outer.txt"', "2"], expected: /Correct/ },
  { lines: ["quiz conjugacy", "hint", "skip", "quit"], expected: /answer> hint\n./ },
  { lines: ["exam", "skip", "quit"], expected: /answer> skip\n/ },
  { lines: ["steps pause", "prior jeffreys poisson", "", "a"], expected: /next step.*improper/is },
];

for (const { lines, expected } of DIALOGUES)
  test(`${lines[0]} waits for input and resumes`, async (context) => {
    const directory = createDirectory(context, FILES);
    const pendingLines = [...lines, "6*7*1001"];
    let transcript = "";
    const { status, output } = await captureOutput(program, {
      args: [],
      directory,
      environment: { XDG_STATE_HOME: directory, NO_COLOR: "1" },
      async readLine(prompt) {
        const line = pendingLines.shift() ?? null;
        transcript += `${prompt}${line}\n`;
        return line;
      },
    });
    assert.equal(status, 0);
    assert.match(transcript + output, expected);
    assert.match(transcript, /priori> 6\*7\*1001\npriori> null\n$/);
    assert.match(output, /42042\n/);
  });

// Chromium gives a worker 500 kB of stack, the least of the main browsers. Node reserves 192 kB.
const WORKER_STACK_MEGABYTES = 0.5 + 0.1875;
const WORKER_SOURCE = `
  const { parentPort, workerData: { url, directory, args } } = require("node:worker_threads");
  import(url).then(async ({ captureOutput, loadProgram }) =>
    parentPort.postMessage(await captureOutput(await loadProgram(directory), { args })));`;

/** @type {[string, string, RegExp][]} The deepest input that docs/limits.md allows. */
const DEEP_STATEMENTS = [
  ["sum", `1${" + 1".repeat(1999)}`, /^2000\n$/],
  ["quotient", `1${" / 1".repeat(1999)}`, /^1\n$/],
  ["difference of symbols", `x${" - x".repeat(1999)}`, /1998/],
  ["brackets", `${"(1 + ".repeat(198)}1${")".repeat(198)}`, /^199\n$/],
  ["answer", `let a = 1; check 1${" + a".repeat(1990)} = 1991`, /correct|true|yes/i],
  [
    "formula",
    `let a = x${"; let a = sin(a)".repeat(590)}; expand(a); plot a on (0, 1); 6*7`,
    /42\n$/,
  ],
];

for (const [name, statement, expected] of DEEP_STATEMENTS)
  test(`the deepest ${name} fits in a browser worker's stack`, async () => {
    const url = new URL("../run-module.mjs", import.meta.url).href;
    const worker = new Worker(WORKER_SOURCE, {
      eval: true,
      workerData: { url, directory: MODULE_DIRECTORY, args: ["-e", statement] },
      resourceLimits: { stackSizeMb: WORKER_STACK_MEGABYTES },
    });
    const [{ output }] = await once(worker, "message");
    assert.match(output, expected);
  });
