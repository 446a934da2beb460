// What the two benchmarks share.
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import process from "node:process";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

const POLL_MILLISECONDS = 3;

/** @param {number[]} values */
export const computeMedian = (values) =>
  values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN;

/** @param {string} line */
export const printLine = (line) => process.stdout.write(`${line}\n`);

/**
 * Starts the command-line program at `path` in `directory`.
 * @param {string} path
 * @param {string} [directory]
 */
export function startProgram(path, directory) {
  const child = spawn(path, ["--json"], { cwd: directory });
  const exited = once(child, "exit");
  /** @type {string[]} */
  const results = [];
  createInterface({ input: child.stdout }).on("line", (line) => results.push(line));
  const readCpuTime = () =>
    Number.parseInt(fs.readFileSync(`/proc/${child.pid}/schedstat`, "utf8"), 10) / 1e6;
  const isRunning = () => /\) [RD] /.test(fs.readFileSync(`/proc/${child.pid}/stat`, "utf8"));
  return {
    /**
     * Returns the milliseconds of CPU time that the main thread takes for `statements`, until it has
     * written at least `resultCount` results and waits for input. Rejects if a statement fails.
     * @param {string} statements
     */
    async timeStatements(statements, resultCount = statements.split(";").length) {
      const start = readCpuTime();
      child.stdin.write(`${statements}\n`);
      // Linux updates the CPU time when the process blocks, which may also be to write.
      for (let previous = Number.NaN; ; await sleep(POLL_MILLISECONDS)) {
        const time = readCpuTime();
        if (time === previous && !isRunning() && results.length >= resultCount) break;
        previous = time;
      }
      const failure = results.splice(0).find((result) => !JSON.parse(result).ok);
      if (failure) throw new Error(`${path}: ${statements}: ${failure}`);
      return readCpuTime() - start;
    },
    stop: () => child.stdin.end() && exited,
  };
}
