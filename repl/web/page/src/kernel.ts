// The page's side of the worker that runs the library.
import type {
  Progress,
  Queries,
  QueryReply,
  Report,
  WorkerCall,
  WorkerMessage,
  WorkerMethods,
} from "./protocol";
import { typesetterLoading } from "./typesetter";

/** A call that ignores a stop request for this long is inside a library routine that never polls. */
const STOP_TIMEOUT_MILLISECONDS = 3000;

export interface KernelListener {
  onReport(report: Report): void;
  onProgress(progress: Progress): void;
  onStorageFailure(message: string): void;
}

interface PendingCall {
  resolve(value: unknown): void;
  reject(error: Error): void;
}

function createStopUrl(): string {
  return URL.createObjectURL(new Blob(["running"]));
}

export class Kernel {
  /** Set once the worker has ended; every call then fails with it. */
  failure: Error | null = null;
  private readonly worker = takeWorker();
  private readonly pending: PendingCall[] = [];
  private hasDeferredCode = false;
  private stopUrl = createStopUrl();

  constructor(private readonly listener: KernelListener) {
    // Any message may have a formula to show.
    this.worker.onmessage = ({ data }: MessageEvent<WorkerMessage>) =>
      typesetterLoading.then(() => this.handleMessage(data));
    this.worker.onerror = (event) => this.terminate(event.message || "worker.js did not load");
  }

  call<Method extends keyof WorkerMethods>(
    method: Method,
    ...parameters: Parameters<WorkerMethods[Method]>
  ): ReturnType<WorkerMethods[Method]> {
    return new Promise((resolve, reject) => {
      if (this.failure) return reject(this.failure);
      this.pending.push({ resolve, reject });
      this.worker.postMessage({ method, parameters, stopUrl: this.stopUrl } satisfies WorkerCall);
    }) as ReturnType<WorkerMethods[Method]>;
  }

  query<Type extends keyof Queries>(
    type: Type,
    parameters: Queries[Type][0],
  ): Promise<QueryReply<Type>> {
    return this.call("query", type, parameters) as Promise<QueryReply<Type>>;
  }

  /** Makes later calls wait for the rest of the module. A failure ends the worker. */
  loadDeferredCode(): void {
    if (!this.hasDeferredCode) this.call("loadDeferredCode").catch(() => {});
    this.hasDeferredCode = true;
  }

  /** Interrupts the calls made so far, and ends the worker if the running one does not return. */
  stop(): void {
    const [running] = this.pending;
    URL.revokeObjectURL(this.stopUrl);
    this.stopUrl = createStopUrl();
    setTimeout(() => {
      if (running && this.pending[0] === running) this.terminate("it was stopped");
    }, STOP_TIMEOUT_MILLISECONDS);
  }

  terminate(cause: string): void {
    this.failure ??= new Error(cause);
    this.worker.terminate();
    URL.revokeObjectURL(this.stopUrl);
    for (const call of this.pending.splice(0)) call.reject(this.failure);
  }

  private handleMessage(message: WorkerMessage): void {
    if (message.kind === "report") this.listener.onReport(message.report);
    else if (message.kind === "progress") this.listener.onProgress(message.progress);
    else if (message.kind === "storageFailure") this.listener.onStorageFailure(message.message);
    else if (message.kind === "result") this.pending.shift()?.resolve(message.value);
    else this.terminate(message.message);
  }
}
