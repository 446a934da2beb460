// usage: workloads.mjs SITE_DIRECTORY DATA_DIRECTORY NATIVE_PROGRAM
// Times the scripts of DATA_DIRECTORY/workloads.json, which `make bench` writes, in the page.
import fs from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { serveDirectory } from "../../node/static-server.mjs";
import { Browser } from "./browser.mjs";
import { openProbedTab } from "./probes.mjs";
import { printLine, startProgram } from "./support.mjs";

const [siteDirectory = "", dataDirectory = "", nativeProgram = ""] = process.argv.slice(2);
/** @type {{group: string, name: string, script: string}[]} */
const workloads = JSON.parse(fs.readFileSync(join(dataDirectory, "workloads.json"), "utf8"));

/** Returns the files of `dataDirectory` that a script names. */
function listDataFiles() {
  const isNamed = (/** @type {string} */ name) =>
    workloads.some(({ script }) => script.includes(`"${name}"`));
  return fs.readdirSync(dataDirectory).filter(isNamed);
}

/**
 * Returns the native CPU time of the last of `lines`, or NaN if one of them fails.
 * @param {string[]} lines
 */
async function timeNatively(lines) {
  const program = startProgram(nativeProgram, dataDirectory);
  let milliseconds = await program.timeStatements("1");
  try {
    // A comment or a continued line has no result.
    for (const line of lines) milliseconds = await program.timeStatements(line, 0);
  } catch {
    milliseconds = Number.NaN;
  }
  await program.stop();
  return milliseconds;
}

/** @param {number} milliseconds */
const formatTime = (milliseconds) =>
  (Number.isNaN(milliseconds) ? "" : `${milliseconds.toFixed(1)} ms`).padStart(12);

// The page may fetch only from its own origin, so the data are served with it.
const root = fs.mkdtempSync(join(dataDirectory, "site-"));
fs.symlinkSync(siteDirectory, join(root, "site"));
fs.symlinkSync(dataDirectory, join(root, "data"));
const server = await serveDirectory(root);
const browser = new Browser();
const tab = await openProbedTab(browser, `${server.url}site/`);
await tab.call("waitUntilLoaded");
for (const name of listDataFiles()) await tab.call("dropFile", `../data/${name}`);

printLine("\nThe slowest statement of each script, from Enter until it is typeset and saved");
printLine(`${"".padEnd(22)}${"browser".padStart(12)}${"native CPU".padStart(12)}`);
for (const [index, { group, name, script }] of workloads.entries()) {
  if (group !== workloads[index - 1]?.group) printLine(group);
  await tab.call("resetSession");
  const lines = script.split("\n");
  const results = [];
  for (const line of lines) results.push(await tab.call("timeLine", line));
  const times = results.map(({ milliseconds }) => milliseconds);
  const slowestIndex = times.indexOf(Math.max(...times));
  const nativeTime = await timeNatively(lines.slice(0, slowestIndex + 1));
  const error = results.find((result) => result.error)?.error;
  if (error) process.exitCode = 1;
  const detail = error ? `FAILED: ${error}` : lines[slowestIndex]?.slice(0, 50);
  printLine(
    `${name.padEnd(22)}${formatTime(Math.max(...times))}${formatTime(nativeTime)}   ${detail}`,
  );
}
await browser.close();
await server.close();
fs.rmSync(root, { recursive: true });
