// The first script in index.html. It loads the worker and the module, which take longest.
import { describeError } from "./database";
import { fetchModule } from "./fetch-module";
import type { StartMessage } from "./protocol";

declare global {
  /** Returns a new worker, which receives the compiled module. The first has already started. */
  function takeWorker(): Worker;
  /** Resolves when the first worker has its module, or when that is slow to arrive. */
  var moduleLoading: Promise<unknown>;
}

/** On a slow network, the page appears without the module after this long. */
const MODULE_TIMEOUT_MILLISECONDS = 300;

let earlyWorker: Worker | null = new Worker("worker.js");
// Streaming is slower for a module this small, since the browser also hashes it for its code cache.
const startMessage: Promise<StartMessage> = fetchModule(START_MODULE_URL)
  .then(async (response) => ({
    startModule: await WebAssembly.compile(await response.arrayBuffer()),
  }))
  .catch((error) => ({ failure: describeError(error) }));

function sendModule(worker: Worker): Worker {
  void startMessage.then((message) => worker.postMessage(message));
  return worker;
}

sendModule(earlyWorker);
globalThis.takeWorker = () => {
  const worker = earlyWorker ?? sendModule(new Worker("worker.js"));
  earlyWorker = null;
  return worker;
};
globalThis.moduleLoading = Promise.race([
  startMessage,
  new Promise((resolve) => setTimeout(resolve, MODULE_TIMEOUT_MILLISECONDS)),
]);
// This thread must be free to start the worker and to pass it the module, so layout waits.
document.documentElement.hidden = true;
