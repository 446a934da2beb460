// What the page can ask of its worker.
import { fetchCourse, getCourseFileUrl } from "../course";
import { describeError } from "../database";
import type {
  Bytes,
  FileImages,
  FileSummary,
  Line,
  Progress,
  Queries,
  Report,
  SessionState,
  Turn,
  WorkerMessage,
  WorkerMethods,
} from "../protocol";
import { countStoredFiles, FileMirror } from "./file-mirror";
import {
  COURSE_DIRECTORY,
  createParentDirectory,
  type Library,
  loadLibrary,
  PROGRESS_PATH,
  WORK_DIRECTORY,
} from "./library";

const FIRST_LINE_BYTES = 40;

interface CourseContents {
  title: string;
  files: Map<string, Bytes>;
}

async function downloadCourse(): Promise<CourseContents> {
  const { title, files } = await fetchCourse();
  const downloadFile = async (path: string): Promise<[string, Bytes]> => {
    const response = await fetch(getCourseFileUrl(path));
    if (!response.ok) throw new Error(`course/${path}: HTTP status ${response.status}`);
    return [path, new Uint8Array(await response.arrayBuffer())];
  };
  return { title, files: new Map(await Promise.all(files.map(downloadFile))) };
}

/** Writes the course's files, and links them into the working directory. */
function installCourse({ fileSystem }: Library, course: CourseContents): void {
  for (const [name, bytes] of course.files) {
    const path = `${COURSE_DIRECTORY}/${name}`;
    const linkPath = `${WORK_DIRECTORY}/${name}`;
    createParentDirectory(fileSystem, path);
    fileSystem.writeFile(path, bytes);
    createParentDirectory(fileSystem, linkPath);
    fileSystem.symlink(path, linkPath);
  }
}

function summarizeFile(name: string, bytes: Bytes, isFromCourse: boolean): FileSummary {
  const start = new TextDecoder().decode(bytes.subarray(0, FIRST_LINE_BYTES));
  return { name, size: bytes.length, firstLine: start.split(/[\r\n]/)[0] ?? "", isFromCourse };
}

function getFileName(path: string): string {
  return path.slice(`${WORK_DIRECTORY}/`.length);
}

class Methods implements WorkerMethods {
  private readonly mirror: FileMirror;

  constructor(
    private readonly library: Library,
    private readonly course: CourseContents,
    private readonly postToPage: (message: WorkerMessage) => void,
    /** True if the database had no files when the worker started, until the first call. */
    private canSkipPull: boolean,
  ) {
    installCourse(library, course);
    this.mirror = new FileMirror(library.fileSystem);
  }

  loadDeferredCode(): Promise<void> {
    return this.library.loadDeferredCode();
  }

  async getCourseTitle(): Promise<string> {
    return this.course.title;
  }

  async runLine(line: Line): Promise<Turn> {
    await this.loadFiles();
    const progress = this.mirror.readFile(PROGRESS_PATH);
    const turn = await this.sendLine(line, (report) => this.postToPage({ kind: "report", report }));
    const previousFiles = await this.saveFiles();
    const writtenPaths = Object.keys(previousFiles).filter((path) => path !== PROGRESS_PATH);
    return {
      ...turn,
      writtenFiles: writtenPaths.map(getFileName),
      previousFiles: { ...previousFiles, [PROGRESS_PATH]: progress },
    };
  }

  async replayLines(lines: Line[], files: FileImages): Promise<Turn[]> {
    await this.loadFiles();
    for (const [path, bytes] of Object.entries(files)) this.mirror.writeFile(path, bytes);
    const turns: Turn[] = [];
    for (const line of lines)
      if (turns.at(-1)?.prompt !== null) turns.push(await this.sendLine(line, () => {}));
    this.mirror.discardChanges();
    return turns;
  }

  async query(type: keyof Queries, parameters: object): Promise<object> {
    const usesFiles = ["restore", "lessons", "importProgress"].includes(type);
    if (usesFiles) await this.loadFiles();
    const reply = await this.sendQuery(type, parameters);
    if (usesFiles) await this.saveFiles();
    return reply;
  }

  async listFiles(): Promise<FileSummary[]> {
    await this.loadFiles();
    const { fileSystem } = this.library;
    return [
      ...this.mirror
        .listPaths()
        .map((path) => summarizeFile(getFileName(path), fileSystem.readFile(path), false)),
      ...[...this.course.files].map(([name, bytes]) => summarizeFile(name, bytes, true)),
    ];
  }

  async readFile(name: string): Promise<Bytes | null> {
    await this.loadFiles();
    return this.mirror.readFile(`${WORK_DIRECTORY}/${name}`);
  }

  async readProgress(): Promise<Bytes | null> {
    await this.loadFiles();
    return this.mirror.readFile(PROGRESS_PATH);
  }

  async addFile(name: string, bytes: Bytes): Promise<string> {
    await this.loadFiles();
    const usedName = this.writeNewFile(name, bytes);
    await this.saveFiles();
    return usedName;
  }

  deleteFile(name: string): Promise<void> {
    return this.useStorage(() => this.mirror.deleteFile(`${WORK_DIRECTORY}/${name}`));
  }

  /** Writes `bytes` as `name`, with a number added if another file has that name. */
  private writeNewFile(name: string, bytes: Bytes): string {
    for (let number = 1; ; number++) {
      const candidate = number === 1 ? name : name.replace(/(\.[^.]*)?$/, `-${number}$1`);
      const path = `${WORK_DIRECTORY}/${candidate}`;
      if (!this.mirror.hasFile(path)) this.mirror.writeFile(path, bytes);
      else if (!this.hasContents(path, bytes)) continue;
      return candidate;
    }
  }

  private hasContents(path: string, bytes: Bytes): boolean {
    const isFile =
      this.mirror.listPaths().includes(path) || this.course.files.has(getFileName(path));
    const existing = isFile ? this.mirror.readFile(path) : null;
    return existing?.length === bytes.length && existing.every((byte, k) => byte === bytes[k]);
  }

  private async sendQuery(type: keyof Queries, parameters: object): Promise<object> {
    let reply = {};
    await this.library.exchange({ ...parameters, type }, (event) => {
      reply = event;
    });
    return reply;
  }

  private async sendLine(line: Line, onReport: (report: Report) => void): Promise<Turn> {
    const reports: Report[] = [];
    let prompt: string | null = null;
    await this.library.exchange({ ...line, type: "line" }, (event) => {
      if ("prompt" in event) prompt = event.prompt as string | null;
      else if ("activity" in event)
        this.postToPage({ kind: "progress", progress: event as Progress });
      else {
        reports.push(event as Report);
        onReport(event as Report);
      }
    });
    const state = (await this.sendQuery("state", {})) as SessionState;
    return { reports, prompt, state, writtenFiles: [], previousFiles: {} };
  }

  /** The session goes on in memory if the browser refuses storage. */
  private async useStorage(action: () => Promise<void>): Promise<void> {
    try {
      await action();
    } catch (error) {
      this.postToPage({ kind: "storageFailure", message: describeError(error) });
    }
  }

  private async loadFiles(): Promise<void> {
    if (!this.canSkipPull) await this.useStorage(() => this.mirror.pull());
    this.canSkipPull = false;
  }

  /** Stores the changed files, and returns what they held before. */
  private async saveFiles(): Promise<FileImages> {
    const previousFiles = this.mirror.collectChanges();
    await this.useStorage(() => this.pushChanges());
    return previousFiles;
  }

  /** Progress that another tab wrote at the same time is merged; any other file is kept twice. */
  private async pushChanges(): Promise<void> {
    const conflicts = Object.entries(await this.mirror.push());
    for (const [path, bytes] of conflicts)
      if (bytes && path === PROGRESS_PATH)
        await this.sendQuery("importProgress", { text: new TextDecoder().decode(bytes) });
      else if (bytes) this.writeNewFile(getFileName(path), bytes);
    this.mirror.collectChanges();
    if (conflicts.length > 0) await this.pushChanges();
  }
}

export async function createMethods(
  startModule: Promise<WebAssembly.Module>,
  isStopRequested: () => boolean,
  postToPage: (message: WorkerMessage) => void,
): Promise<WorkerMethods> {
  const [fileCount, course, library] = await Promise.all([
    // A failure to open the database is reported when it is next used.
    countStoredFiles().catch(() => null),
    downloadCourse(),
    loadLibrary(startModule, isStopRequested),
  ]);
  return new Methods(library, course, postToPage, fileCount === 0);
}
