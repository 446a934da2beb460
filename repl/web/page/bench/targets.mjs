// usage: targets.mjs BUILD_DIRECTORY NATIVE_PROGRAM WEBR_DIRECTORY
// Measures the browser version against its targets. Each comparison alternates between the two
// programs, and reports medians.
import fs from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { gzipSync } from "node:zlib";
import { serveDirectory } from "../../node/static-server.mjs";
import { Browser } from "./browser.mjs";
import { openProbedTab } from "./probes.mjs";
import { computeMedian, printLine, startProgram } from "./support.mjs";

const [buildDirectory = "", nativeProgram = "", webrDirectory = ""] = process.argv.slice(2);
const siteDirectory = join(buildDirectory, "web");
const ROUND_COUNT = 11;
// V8 optimises a function only after it has run for some time, so a short script needs many rounds.
const WARM_UP_MILLISECONDS = 1000;
// A warm script takes a few milliseconds, and one disturbance can slow several rounds.
const WARM_ROUND_COUNT = 31;
const STOP_DELAYS_MILLISECONDS = [110, 230, 370];

/**
 * The statements of each workload. Their data vary with the round, so that no result is cached.
 * @type {Record<string, (round: number) => string>}
 */
const WORKLOADS = {
  "Jeffreys prior": (round) => `likelihood x | p ~ Binomial(${10 + round}, p); prior jeffreys`,
  "Beta-binomial with HPD": (round) =>
    `likelihood x | p ~ Binomial(n, p); prior p ~ Beta(2, 3); observe x = 7, n = ${20 + round}; summary; plot`,
  "Cauchy location": (round) =>
    `likelihood x | m ~ Cauchy(m, 1); prior m ~ Normal(0, 100); observe 1.2 -0.4 2.5 0.8 3.${round}1; summary`,
  "Normal, two parameters": (round) =>
    "likelihood x | mu, sigma ~ Normal(mu, sigma^2); prior mu ~ Normal(0, 100); " +
    `prior sigma ~ Exponential(1); observe 1.2 -0.4 2.5 0.8 1.9 0.3 3.${round}1; summary`,
  "Exact arithmetic": (round) => `expand((a + 2*b + ${round + 1})^20); ${300 + round}!/200!`,
};

/** A model, and a statement on it that takes over a second. */
const SLOW_STATEMENTS = {
  Sampling: [
    "likelihood y[i] | a, b, c, d ~ StudentT(a, b + c*x[i], d); prior a, d ~ Gamma(2, 1); " +
      "prior b, c ~ Normal(0, 9); simulate u = 9000 from Normal(0, 1); simulate v = 9000 from Normal(1, 1); " +
      "observe x = u, y = v",
    "mean(c)",
  ],
  "Gibbs sampler": [
    "likelihood y[i] | m ~ Cauchy(m, 1); prior m ~ Normal(0, 25); " +
      "simulate u = 500 from Cauchy(0, 1); observe y = u",
    "gibbs 100000",
  ],
  Quadrature: [
    "likelihood y[i] | a, b ~ Cauchy(a, b); prior a, b propto 1/b; " +
      "simulate u = 60000 from Cauchy(0, 1); observe y = u",
    "summary",
  ],
};

function reportSize() {
  const sizes = fs
    .readdirSync(siteDirectory)
    .filter((name) => /\.(wasm|js|css|html)$/.test(name))
    .map((name) => gzipSync(fs.readFileSync(join(siteDirectory, name))).length);
  const megabytes = sizes.reduce((sum, size) => sum + size) / 1e6;
  printLine(`Code after gzip: ${megabytes.toFixed(2)} MB (target: under 3 MB)`);
}

async function reportWarmSpeed() {
  printLine("Warm statements under Node, in CPU time (target: at most 2.5 times native)");
  const native = startProgram(nativeProgram);
  const wasm = startProgram(join(buildDirectory, "priori-wasm"));
  for (const [name, createScript] of Object.entries(WORKLOADS)) {
    const [nativeTimes, wasmTimes] = [/** @type {number[]} */ ([]), /** @type {number[]} */ ([])];
    for (let round = 0, total = 0; wasmTimes.length < WARM_ROUND_COUNT; round++) {
      const script = `reset; ${createScript(round)}`;
      const nativeTime = await native.timeStatements(script);
      const wasmTime = await wasm.timeStatements(script);
      if (total > WARM_UP_MILLISECONDS) {
        nativeTimes.push(nativeTime);
        wasmTimes.push(wasmTime);
      }
      total += wasmTime;
    }
    const [nativeTime, wasmTime] = [computeMedian(nativeTimes), computeMedian(wasmTimes)];
    const ratio = (wasmTime / nativeTime).toFixed(2);
    printLine(
      `  ${name}: ${wasmTime.toFixed(1)} ms against ${nativeTime.toFixed(1)} ms, ${ratio}×`,
    );
  }
  await Promise.all([native.stop(), wasm.stop()]);
}

// webR only has to return a number: the page does not typeset it.
const WEBR_PAGE = `<!doctype html><p id="transcript"></p><script type="module">
  import { WebR } from "./webr.js";
  const webR = new WebR({ baseUrl: new URL(".", location).href });
  await webR.init();
  transcript.innerHTML = "<math>" + (await webR.evalRNumber("qbeta(0.975, 9, 16)")) + "</math>";
</script>`;

/**
 * @param {Browser} browser
 * @param {string} url
 */
async function timeFirstResult(browser, url) {
  const tab = await openProbedTab(browser, url);
  const milliseconds = Number(await tab.evaluate("probes.firstResult"));
  await tab.close();
  return milliseconds;
}

/**
 * @param {Browser} browser
 * @param {string} siteUrl
 */
async function reportFirstResult(browser, siteUrl) {
  fs.writeFileSync(join(webrDirectory, "index.html"), WEBR_PAGE);
  const webr = await serveDirectory(webrDirectory);
  const [ownTimes, webrTimes] = [/** @type {number[]} */ ([]), /** @type {number[]} */ ([])];
  for (let round = 0; round < ROUND_COUNT; round++) {
    ownTimes.push(await timeFirstResult(browser, `${siteUrl}#script=prior+jeffreys+poisson`));
    webrTimes.push(await timeFirstResult(browser, webr.url));
  }
  await webr.close();
  const [ownTime, webrTime] = [computeMedian(ownTimes), computeMedian(webrTimes)];
  printLine(
    `First typeset result: ${ownTime.toFixed(0)} ms against webR's ${webrTime.toFixed(0)} ms, ` +
      `${(webrTime / ownTime).toFixed(1)} times sooner (target: 10)`,
  );
}

/** @typedef {Awaited<ReturnType<typeof openProbedTab>>} Tab */

/** @param {Tab} tab */
async function reportStop(tab) {
  printLine(`Stop, the slowest of ${STOP_DELAYS_MILLISECONDS.length} (target: under 200 ms)`);
  for (const [name, [model, statement = ""]] of Object.entries(SLOW_STATEMENTS)) {
    await tab.call("timeLine", `reset; ${model}; let kept = 1`);
    const times = [];
    for (const delay of STOP_DELAYS_MILLISECONDS)
      times.push(await tab.call("timeStop", statement, delay));
    const { error } = await tab.call("timeLine", "kept + count(y)");
    if (error) throw new Error(`${name}: after Stop: ${error}`);
    printLine(`  ${name}: ${Math.max(...times).toFixed(0)} ms`);
  }
}

/** @param {Tab} tab */
async function reportSlider(tab) {
  await tab.call("timeLine", "reset; likelihood poisson; prior theta ~ Gamma(2, 1); observe 3 1 4");
  printLine("Plots a second from a dragged slider of a conjugate model (target: the screen's 60)");
  for (const [index, name] of ["The first drag", "The next slider"].entries())
    printLine(`  ${name}: ${(await tab.call("timeSlider", index)).toFixed(0)}`);
}

reportSize();
await reportWarmSpeed();
const site = await serveDirectory(siteDirectory);
const browser = new Browser();
const tab = await openProbedTab(browser, site.url);
await tab.call("waitUntilLoaded");
await reportSlider(tab);
await reportStop(tab);
await tab.close();
await reportFirstResult(browser, site.url);
await browser.close();
await site.close();
