// The JSON that the C library sends, and the messages between the page and its worker.

export type Span = string | { code: string } | { latex: string; text: string };

export interface Step {
  text: Span[];
  math: Span[];
  reason: Span[];
  details: Step[];
}

export interface MarkedLine {
  verdict: string;
  text: string;
  latex: string | null;
}

export type Block =
  | { kind: "heading" | "text" | "result" | "note"; spans: Span[]; reply?: string }
  | { kind: "code"; code: string }
  | { kind: "steps"; steps: Step[] }
  | { kind: "table"; rows: Span[][][] }
  | { kind: "plot"; svg: string }
  | { kind: "working"; lines: MarkedLine[] };

export interface ReportError {
  message: Span[];
  hint: Span[];
  location: { before: string; cause: string; after: string } | null;
  origin: string | null;
  isInterrupt: boolean;
}

export interface Report {
  echo: string | null;
  stepMode: "all" | "pause" | "off";
  blocks: Block[];
  error: ReportError | null;
}

export interface SessionState {
  /** The statements that rebuild the model, or null if there are too many. */
  script: string | null;
  /** The same, with the statements that only printed. */
  journal: string | null;
  pausesSteps: boolean;
  canExplain: boolean;
  hasQuit: boolean;
  lesson: string | null;
  keywords: string[];
  expectsAnswer: boolean;
  /** The end of a timed exam, in seconds since 1970. */
  deadline: number | null;
}

export interface Slider {
  label: Span[];
  value: Span[];
  position: number;
  maxPosition: number;
}

export interface Ball {
  x: number;
  y: number;
  isLeft: boolean;
}

export interface LessonSummary {
  name: string;
  title: string;
  completion: number;
}

/** The requests that the library answers: their arguments, and the reply besides `document`. */
export interface Queries {
  preview: [{ text: string }, { lines?: string[] }];
  complete: [{ text: string }, { replaced?: string; expectsFile?: boolean; candidates?: string[] }];
  state: [object, SessionState];
  restore: [{ text: string }, object];
  sliders: [
    { positions: number[]; window: number[] | undefined },
    { sliders?: Slider[]; window?: number[] },
  ];
  billiards: [
    { seed: number; rollCount: number; isRevealed: boolean },
    { balls?: Ball[]; mark?: number | null; canRoll?: boolean; observedCount?: number },
  ];
  lessons: [object, { lessons?: LessonSummary[] }];
  importProgress: [{ text: string }, object];
}

export type QueryReply<Type extends keyof Queries> = Queries[Type][1] & { document: Report };

export interface Line {
  /** Null cancels a lesson or practice. */
  text: string | null;
  /** When it was entered, in milliseconds since 1970. It seeds a quiz, and times an exam. */
  time?: number;
  isUntrusted?: boolean;
  hasEcho?: boolean;
}

export type Bytes = Uint8Array<ArrayBuffer>;

/** The contents of files by path. Null means that the file did not exist. */
export type FileImages = Record<string, Bytes | null>;

/** The outcome of one line. */
export interface Turn {
  reports: Report[];
  /** The prompt of a lesson or practice that now waits for a line, or null. */
  prompt: string | null;
  state: SessionState;
  /** The names of the student's files that the line wrote. */
  writtenFiles: string[];
  /** Those files and the progress file, as they were before the line. */
  previousFiles: FileImages;
}

export interface FileSummary {
  name: string;
  size: number;
  /** The start of the file, which tells an assignment from data. */
  firstLine: string;
  isFromCourse: boolean;
}

export interface WorkerMethods {
  /** Until this is called, a statement that needs that code blocks while it is downloaded. */
  loadDeferredCode(): Promise<void>;
  getCourseTitle(): Promise<string>;
  runLine(line: Line): Promise<Turn>;
  /** Runs `lines` on the files as they were in `files`, and discards all that they write. */
  replayLines(lines: Line[], files: FileImages): Promise<Turn[]>;
  query(type: keyof Queries, parameters: object): Promise<object>;
  listFiles(): Promise<FileSummary[]>;
  readFile(name: string): Promise<Bytes | null>;
  readProgress(): Promise<Bytes | null>;
  /** Stores `bytes` without replacing a different file, and returns the name used. */
  addFile(name: string, bytes: Bytes): Promise<string>;
  deleteFile(name: string): Promise<void>;
}

/** The page compiles the first part of the module while the worker starts. Calls may precede it. */
export type StartMessage = { startModule: WebAssembly.Module } | { failure: string };

export interface WorkerCall {
  method: keyof WorkerMethods;
  parameters: unknown[];
  /** A blob URL that the page revokes to stop the call. */
  stopUrl: string;
}

export interface Progress {
  activity: string | null;
  fraction: number;
}

/** Calls are answered in order, each by one `result` or `failure`. */
export type WorkerMessage =
  | { kind: "report"; report: Report }
  | { kind: "progress"; progress: Progress }
  | { kind: "storageFailure"; message: string }
  | { kind: "result"; value: unknown }
  | { kind: "failure"; message: string };
