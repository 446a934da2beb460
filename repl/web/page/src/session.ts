// Runs lines in a worksheet, saves it after each, and rebuilds its session in a new worker.
import { describeError } from "./database";
import { Kernel, type KernelListener } from "./kernel";
import type { Line, Progress, Report, SessionState, Turn } from "./protocol";
import { typesetterLoading } from "./typesetter";
import {
  createWorksheet,
  type Dialogue,
  type Entry,
  saveWorksheet,
  setTabWorksheetId,
  type Worksheet,
} from "./worksheets";

export interface SessionView {
  /** Replaces the transcript. An empty one shows the first screen, unless `hasWelcome` is false. */
  showEntries(entries: Entry[], hasWelcome?: boolean): void;
  startEntry(entry: Entry): void;
  /** Adds `report` to the entry last started. */
  showReport(report: Report): void;
  finishEntry(entry: Entry): void;
  showProgress(progress: Progress): void;
  showWarning(text: string): void;
  /** Called when `isBusy`, `prompt` or `state` has changed. */
  update(): void;
}

export function createNote(text: string): Report {
  return { echo: null, stepMode: "all", blocks: [{ kind: "note", spans: [text] }], error: null };
}

function createEntry(prompt: string | null, line: Line): Entry {
  return { prompt, input: line.hasEcho ? "" : (line.text ?? ""), reports: [], writtenFiles: [] };
}

export class Session implements KernelListener {
  kernel = new Kernel(this);
  worksheet = createWorksheet();
  /** The prompt of the lesson or practice that waits for a line, or null. */
  prompt: string | null = null;
  /** Null until the worker has started. */
  state: SessionState | null = null;
  private taskCount = 0;
  private stopCount = 0;
  private queue = Promise.resolve();
  private isKernelUsed = false;

  constructor(private readonly view: SessionView) {}

  get isBusy(): boolean {
    return this.taskCount > 0;
  }

  /** Shows `worksheet` and rebuilds its session, after the lines entered so far. */
  open(worksheet: Worksheet | Promise<Worksheet>): Promise<void> {
    return this.enqueue(async () => {
      this.worksheet = await worksheet;
      await typesetterLoading;
      this.view.showEntries(this.worksheet.entries);
      await this.useStorage(async () => setTabWorksheetId(this.worksheet.id));
      await this.restore();
    });
  }

  /** Runs `line` after those entered so far. A lesson or practice takes one line at a time. */
  enter(line: Line): Promise<void> {
    const { stopCount } = this;
    return this.enqueue(async () => {
      const texts = this.prompt === null ? [line.text] : (line.text?.split("\n") ?? [null]);
      for (const text of texts)
        if (stopCount === this.stopCount) await this.runLine({ ...line, text });
    });
  }

  /** Runs the line that `findLine` gives, if any, in a new worksheet. */
  enterInNewWorksheet(findLine: () => Promise<Line | null>): Promise<void> {
    return this.enqueue(async () => {
      this.worksheet = createWorksheet();
      this.view.showEntries([], false);
      this.resetKernel();
      const line = await findLine();
      if (line) await this.runLine(line);
      else this.state = await this.kernel.query("state", {});
    });
  }

  /** Runs `line` at the main prompt, leaving any lesson or practice in its own worksheet. */
  enterAtMainPrompt(line: Line): Promise<void> {
    return this.prompt === null ? this.enter(line) : this.enterInNewWorksheet(async () => line);
  }

  /** Interrupts the running statement and drops the lines that wait behind it. */
  stop(): void {
    this.stopCount++;
    this.kernel.stop();
  }

  onReport(report: Report): void {
    this.worksheet.entries.at(-1)?.reports.push(report);
    this.view.showReport(report);
  }

  onProgress(progress: Progress): void {
    this.view.showProgress(progress);
  }

  onStorageFailure(message: string): void {
    this.view.showWarning(
      `This browser is not saving your work (${message}). Download what you need before you leave.`,
    );
  }

  private enqueue(task: () => Promise<void>): Promise<void> {
    this.taskCount++;
    this.view.update();
    this.queue = this.queue
      .then(task)
      .catch((error) =>
        this.view.showWarning(`priori could not start: ${describeError(error)}. Reload the page.`),
      )
      .finally(() => {
        this.taskCount--;
        this.view.update();
      });
    return this.queue;
  }

  private async useStorage(action: () => Promise<void>): Promise<void> {
    await action().catch((error) => this.onStorageFailure(describeError(error)));
  }

  private async runLine(request: Line): Promise<void> {
    if (this.kernel.failure) await this.restore();
    const line = { ...request, time: Date.now() };
    const entry = createEntry(this.prompt, line);
    this.worksheet.entries.push(entry);
    // The worker starts on the line while the page lays it out.
    const reply = this.kernel.call("runLine", line);
    this.view.startEntry(entry);
    try {
      const turn = await reply;
      entry.writtenFiles = turn.writtenFiles;
      this.recordTurn(line, turn);
    } catch (error) {
      this.onReport(
        createNote(`This did not finish: ${describeError(error)}. Your model is kept.`),
      );
    }
    this.view.finishEntry(entry);
    await this.useStorage(async () => {
      await saveWorksheet(this.worksheet);
      setTabWorksheetId(this.worksheet.id);
    });
    if (this.kernel.failure || this.state?.hasQuit) await this.restore();
  }

  private recordTurn(line: Line, turn: Turn): void {
    const { worksheet } = this;
    this.prompt = turn.prompt;
    this.state = turn.state;
    if (turn.prompt === null) {
      worksheet.dialogue = null;
      worksheet.script = turn.state.script ?? worksheet.script;
      return;
    }
    worksheet.dialogue ??= { entryIndex: worksheet.entries.length - 1, lines: [], files: {} };
    const { dialogue } = worksheet;
    dialogue.files = { ...turn.previousFiles, ...dialogue.files };
    // A statement that was stopped changed nothing, and would run to its end in a replay.
    if (dialogue.lines.length === 0 || !turn.reports.some((report) => report.error?.isInterrupt))
      dialogue.lines.push(line);
  }

  /** Starts a new worker, unless the present one is unused. */
  private resetKernel(): void {
    if (this.isKernelUsed) {
      this.kernel.terminate("the session was closed");
      this.kernel = new Kernel(this);
    }
    // Only a first visit waits for the network, and shows its first screen without that code.
    if (this.isKernelUsed || navigator.serviceWorker?.controller) this.kernel.loadDeferredCode();
    this.isKernelUsed = true;
    this.prompt = null;
  }

  /** Brings a new worker to the saved state. */
  private async restore(): Promise<void> {
    this.resetKernel();
    const { script, dialogue } = this.worksheet;
    const { error } = (await this.kernel.query("restore", { text: script })).document;
    if (error) this.view.showReport({ ...createNote(""), blocks: [], error });
    this.state = await this.kernel.query("state", {});
    if (dialogue) await this.resumeDialogue(dialogue);
  }

  /** The transcript takes the replay's output, which differs if the lesson has been edited. */
  private async resumeDialogue(dialogue: Dialogue): Promise<void> {
    const turns = await this.kernel.call("replayLines", dialogue.lines, dialogue.files);
    const { entries } = this.worksheet;
    const last = turns.at(-1);
    if (!last?.prompt) {
      this.worksheet.dialogue = null;
      this.view.showReport(createNote("The lesson or practice above could not be resumed."));
      return;
    }
    this.prompt = last.prompt;
    this.state = last.state;
    if (JSON.stringify(last.reports) === JSON.stringify(entries.at(-1)?.reports)) return;
    const replayed = dialogue.lines.map((line, k) => ({
      ...createEntry(turns[k - 1]?.prompt ?? null, line),
      reports: turns[k]?.reports ?? [],
    }));
    entries.splice(dialogue.entryIndex, Infinity, ...replayed);
    this.view.showEntries(entries);
  }
}
