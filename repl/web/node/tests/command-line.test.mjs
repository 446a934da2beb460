import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { captureOutput, loadProgram } from "../run-module.mjs";
import { createDirectory, ROOT, runProgram } from "./support.mjs";

const FILES = {
  "key.txt": fs.readFileSync(join(ROOT, "tests/course/keys/hw-student-001-key.txt")),
  "week 1/counts.csv": "\ufeffcalls\r\n3\r\n1\r\n4\r\n",
  "week 1/script.txt": 'prior jeffreys poisson\nobserve y from "counts.csv"\nmean(theta)\n',
};

/** @type {{args: string[], input?: string, status: number}[]} */
const RUNS = [
  { args: ["--help"], status: 0 },
  { args: ["--no-such-option"], status: 2 },
  { args: ["missing.txt"], status: 2 },
  { args: ["week 1/script.txt"], status: 0 },
  { args: ["--json", "-e", "θ + )"], status: 1 },
  { args: ["--ascii", "-k"], input: "1/0\n2^64 + 1\nsqrt(θ^2)", status: 1 },
  { args: ["--check-lesson", "conjugacy"], status: 0 },
  // A variant is assigned and graded natively, and answered in a browser.
  { args: ["-e", "exam seed 2027 print"], status: 0 },
  { args: ["-e", 'homework "key.txt" with solutions'], status: 0 },
];

for (const { args, input, status } of RUNS)
  test(`priori-wasm ${args.join(" ")} matches the native program`, (context) => {
    const directory = createDirectory(context, FILES);
    const actual = runProgram("build/priori-wasm", args, directory, input);
    assert.deepEqual(actual, runProgram("build/priori", args, directory, input));
    assert.equal(actual.status, status);
  });

test("a plot replaces a real file, as SVG only", (context) => {
  const directory = createDirectory(context, { "a.svg": "previous contents" });
  const args = ["-e", `plot x^2 to "${directory}/a.svg"; plot x^2 to "a.png"`];
  const { stderr } = runProgram("build/priori-wasm", args, directory);
  assert.match(fs.readFileSync(join(directory, "a.svg"), "utf8"), /<title>Plot of/);
  assert.match(stderr, /cannot write PDF or PNG/);
  assert.deepEqual(fs.readdirSync(directory), ["a.svg"]);
});

test("a damaged progress file is backed up before it is replaced", async (context) => {
  const directory = createDirectory(context, {
    "priori/progress": "damaged\n",
    "lesson.md": "# A sum\n\n```question\nask: What is 1 + 1?\nkey: 2\n```\n",
  });
  const lines = ["2"];
  await captureOutput(await loadProgram(join(ROOT, "build/wasm")), {
    args: ["-e", 'load "lesson.md"'],
    directory,
    environment: { XDG_STATE_HOME: directory },
    readLine: async () => lines.shift() ?? null,
  });
  const readState = (/** @type {string} */ name) =>
    fs.readFileSync(join(directory, "priori", name), "utf8");
  assert.match(readState("progress"), /^priori progress /);
  assert.ok(fs.readdirSync(join(directory, "priori")).map(readState).includes("damaged\n"));
});
