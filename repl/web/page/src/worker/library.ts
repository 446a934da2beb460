// Loads the WebAssembly module and exchanges JSON with repl/web/page_server.c.
import createModule from "priori-module";
import { instantiateStartModule } from "../../../node/join-modules.mjs";
import { fetchModule } from "../fetch-module";
import type { Bytes } from "../protocol";

export const WORK_DIRECTORY = "/work";
export const COURSE_DIRECTORY = "/course";
export const PROGRESS_PATH = "/state/priori/progress";

/** The part of Emscripten's in-memory file system that is used. */
export interface FileSystem {
  analyzePath(path: string): { exists: boolean };
  chdir(path: string): void;
  isDir(mode: number): boolean;
  isFile(mode: number): boolean;
  lstat(path: string): { mode: number; ino: number; size: number; mtime: Date };
  mkdirTree(path: string): void;
  readFile(path: string): Bytes;
  readdir(path: string): string[];
  symlink(target: string, path: string): void;
  unlink(path: string): void;
  writeFile(path: string, bytes: Bytes): void;
}

interface Module {
  FS: FileSystem;
  ENV: Record<string, string>;
}

export interface Library {
  fileSystem: FileSystem;
  /** Loads the functions that a first screen does not need. */
  loadDeferredCode(): Promise<void>;
  /** Sends `request`, and passes each event to `onEvent` until the library waits for another. */
  exchange(request: object, onEvent: (event: object) => void): Promise<void>;
}

export function createParentDirectory(fileSystem: FileSystem, path: string): void {
  fileSystem.mkdirTree(path.slice(0, path.lastIndexOf("/")));
}

async function compileDeferredModule(): Promise<WebAssembly.Module> {
  const response = await fetchModule(DEFERRED_MODULE_URL);
  // Streaming requires this content type, which not every host sends.
  return response.headers.get("Content-Type") === "application/wasm"
    ? WebAssembly.compileStreaming(response)
    : WebAssembly.compile(await response.arrayBuffer());
}

/** Blocks, since the statement that needs the module is on the stack. */
function compileDeferredModuleNow(): WebAssembly.Module {
  const request = new XMLHttpRequest();
  request.open("GET", DEFERRED_MODULE_URL, false);
  request.responseType = "arraybuffer";
  request.send();
  if (request.status !== 200)
    throw new Error(`${DEFERRED_MODULE_URL}: HTTP status ${request.status}`);
  return new WebAssembly.Module(request.response);
}

export async function loadLibrary(
  startModule: Promise<WebAssembly.Module>,
  isStopRequested: () => boolean,
): Promise<Library> {
  let addDeferred = (_module: WebAssembly.Module): void => {};
  let deliverRequest = (_text: string): void => {};
  let handleEvent = (_event: object): void => {};
  let notifyIdle = (): void => {};
  const waitUntilIdle = (): Promise<void> =>
    new Promise((resolve) => {
      notifyIdle = resolve;
    });
  const started = waitUntilIdle();
  const host = {
    isStopRequested,
    sendEvent: (json: string): void => handleEvent(JSON.parse(json)),
    receiveRequest: (): Promise<string> =>
      new Promise((resolve) => {
        deliverRequest = resolve;
        notifyIdle();
      }),
  };
  const prepareEnvironment = ({ FS, ENV }: Module): void => {
    Object.assign(ENV, { XDG_STATE_HOME: "/state", PRIORI_LESSONS: COURSE_DIRECTORY });
    for (const path of [WORK_DIRECTORY, COURSE_DIRECTORY, "/state/priori"]) FS.mkdirTree(path);
    FS.chdir(WORK_DIRECTORY);
  };
  const instantiateWasm = async (
    imports: WebAssembly.Imports,
    receive: (instance: object) => void,
  ): Promise<void> => {
    const instance = instantiateStartModule(await startModule, imports, compileDeferredModuleNow);
    ({ addDeferred } = instance);
    receive(instance);
  };
  const module = await createModule<Module>({
    host,
    preRun: [prepareEnvironment],
    instantiateWasm,
  });
  await started;
  return {
    fileSystem: module.FS,
    loadDeferredCode: async () => addDeferred(await compileDeferredModule()),
    exchange(request, onEvent) {
      handleEvent = onEvent;
      const finished = waitUntilIdle();
      deliverRequest(JSON.stringify(request));
      return finished;
    },
  };
}
