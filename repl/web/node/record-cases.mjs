// usage: record-cases.mjs MODULE_DIRECTORY OUTPUT_DIRECTORY FILE.cases...
// Runs each case in a new instance of the WebAssembly module. Line N of OUTPUT_DIRECTORY/FILE.cases
// receives the JSON of the statement on line N, which tests/unit/cases_test.c then checks.
import fs from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import process from "node:process";
import { captureOutput, loadProgram } from "./run-module.mjs";

// A missing script leaves the session unchanged, so its error message can separate the outputs.
const SEPARATOR = "end-of-statement";

const [moduleDirectory = "", outputDirectory = "", ...paths] = process.argv.slice(2);
const program = await loadProgram(moduleDirectory);

/**
 * Returns the JSON of the first statement in `output` that failed, or else of the last.
 * @param {string} output
 */
function selectReport(output) {
  const reports = output.split("\n").filter((line) => line !== "");
  const failure = reports.find((line) => !line.startsWith("{") || !JSON.parse(line).ok);
  return failure ?? reports.at(-1) ?? "";
}

/**
 * Returns a line of JSON, or an empty line, for each of `lines`.
 * @param {string[]} lines
 */
async function recordCase(lines) {
  const directory = fs.mkdtempSync(join(tmpdir(), "priori-case-"));
  try {
    const statements = lines.flatMap((line) =>
      /^[^#]/.test(line) ? ["-e", line, SEPARATOR] : [SEPARATOR],
    );
    const { output } = await captureOutput(program, {
      args: ["--json", "--keep-going", ...statements],
      directory,
      environment: { XDG_STATE_HOME: directory },
    });
    const outputs = output.split(new RegExp(`^priori: ${SEPARATOR}: .*\n`, "m"));
    return lines.map((_, index) => selectReport(outputs[index] ?? ""));
  } catch (error) {
    return lines.map(() => `The module crashed: ${JSON.stringify(String(error))}`);
  } finally {
    fs.rmSync(directory, { recursive: true });
  }
}

fs.mkdirSync(outputDirectory, { recursive: true });
for (const path of paths) {
  const reports = [];
  for (const text of fs.readFileSync(path, "utf8").split(/\n(?=## )/))
    reports.push(...(await recordCase(text.split("\n"))));
  fs.writeFileSync(join(outputDirectory, basename(path)), `${reports.join("\n")}\n`);
}
