// What the tests of this directory share.
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../../../..", import.meta.url));

/**
 * Returns a new directory that holds `files`, and is removed when the test ends.
 * @param {import("node:test").TestContext} context
 * @param {Record<string, string | Buffer>} files contents by relative path
 */
export function createDirectory(context, files = {}) {
  const directory = fs.mkdtempSync(join(tmpdir(), "priori-test-"));
  context.after(() => fs.rmSync(directory, { recursive: true }));
  for (const [path, contents] of Object.entries(files)) {
    fs.mkdirSync(dirname(join(directory, path)), { recursive: true });
    fs.writeFileSync(join(directory, path), contents);
  }
  return directory;
}

/**
 * Runs `program`, a path relative to the source tree, in `directory`.
 * @param {string} program
 * @param {string[]} args
 * @param {string} directory
 */
export function runProgram(program, args, directory, input = "") {
  const options = { cwd: directory, input };
  const { status, stdout, stderr } = spawnSync(join(ROOT, program), args, options);
  return { status, stdout: String(stdout), stderr: String(stderr) };
}
