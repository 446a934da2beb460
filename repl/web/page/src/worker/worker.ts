// The worker's entry point: runs the page's calls one at a time.
import { describeError } from "../database";
import type { StartMessage, WorkerCall, WorkerMessage } from "../protocol";
import { createMethods } from "./methods";

/** A call that has run for less than this is not polled, so short calls cost no request. */
const POLL_DELAY_MILLISECONDS = 30;
/** The first call also waits for the browser to compile its code. */
const FIRST_POLL_DELAY_MILLISECONDS = 70;

let stopUrl = "";
let pollTime = 0;

function postToPage(message: WorkerMessage): void {
  postMessage(message);
}

// A running statement cannot receive messages, and shared memory would need special HTTP headers.
// A synchronous request for a blob URL needs neither, and fails once the page has revoked the URL.
function isStopRequested(): boolean {
  if (!stopUrl || performance.now() < pollTime) return false;
  try {
    const request = new XMLHttpRequest();
    request.open("GET", stopUrl, false);
    request.send();
    return request.status !== 200;
  } catch {
    return true;
  }
}

function reportFailure(error: unknown): void {
  postToPage({ kind: "failure", message: describeError(error) });
}

let receiveModule = (_module: WebAssembly.Module): void => {};
const startModule = new Promise<WebAssembly.Module>((resolve) => {
  receiveModule = resolve;
});
const methods = createMethods(startModule, isStopRequested, postToPage);
let queue = Promise.resolve();

async function runCall(call: WorkerCall): Promise<void> {
  const target = await methods;
  pollTime =
    performance.now() + (stopUrl ? POLL_DELAY_MILLISECONDS : FIRST_POLL_DELAY_MILLISECONDS);
  stopUrl = call.stopUrl;
  const value: unknown = await Reflect.apply(target[call.method], target, call.parameters);
  postToPage({ kind: "result", value });
}

addEventListener("message", ({ data }: MessageEvent<StartMessage | WorkerCall>) => {
  if ("method" in data) queue = queue.then(() => runCall(data)).catch(reportFailure);
  else if ("startModule" in data) receiveModule(data.startModule);
  else reportFailure(data.failure);
});
// A trap in the module, such as a stack overflow, rejects a promise that nothing awaits.
addEventListener("unhandledrejection", (event) => reportFailure(event.reason));
