// Saved work. A worksheet is a transcript, with what is needed to rebuild its session.
import { awaitRequest, createIdentifier, runTransaction } from "./database";
import type { FileImages, Line, Report } from "./protocol";

export interface Entry {
  /** The prompt of the lesson or practice at which `input` was typed, or null. */
  prompt: string | null;
  input: string;
  reports: Report[];
  writtenFiles: string[];
}

/** An unfinished lesson, quiz, exam or assignment, which is resumed by running its lines again. */
export interface Dialogue {
  /** The index of the entry that started it. */
  entryIndex: number;
  lines: Line[];
  /** The files that it has changed, as they were when it started. */
  files: FileImages;
}

export interface Worksheet {
  id: string;
  revision: number;
  /** The time of the last change, in milliseconds since 1970. */
  updated: number;
  entries: Entry[];
  /** The statements that rebuild the model, as it was before any `dialogue`. */
  script: string;
  dialogue: Dialogue | null;
}

export function createWorksheet(): Worksheet {
  return {
    id: createIdentifier(),
    revision: 0,
    updated: 0,
    entries: [],
    script: "",
    dialogue: null,
  };
}

/** Returns the worksheet `id`, or the latest if `id` is null. */
export function loadWorksheet(id: string | null): Promise<Worksheet | undefined> {
  return runTransaction("worksheets", "readonly", async (store) =>
    id === null
      ? (await awaitRequest(store.index("updated").openCursor(null, "prev")))?.value
      : awaitRequest(store.get(id)),
  );
}

/** Returns all worksheets, the latest first. */
export async function listWorksheets(): Promise<Worksheet[]> {
  const worksheets: Worksheet[] = await runTransaction("worksheets", "readonly", (store) =>
    awaitRequest(store.index("updated").getAll()),
  );
  return worksheets.reverse();
}

/** Stores `worksheet`. If another tab has changed it meanwhile, it gets a new id and both remain. */
export async function saveWorksheet(worksheet: Worksheet): Promise<void> {
  const identity = await runTransaction("worksheets", "readwrite", async (store) => {
    const stored: Worksheet | undefined = await awaitRequest(store.get(worksheet.id));
    const id = stored && stored.revision !== worksheet.revision ? createIdentifier() : worksheet.id;
    const saved = { id, revision: worksheet.revision + 1, updated: Date.now() };
    store.put({ ...worksheet, ...saved });
    return saved;
  });
  Object.assign(worksheet, identity);
}

export function deleteWorksheet(id: string): Promise<undefined> {
  return runTransaction("worksheets", "readwrite", (store) => awaitRequest(store.delete(id)));
}

const TAB_KEY = "priori 1 worksheet";

/** Returns the id of the worksheet that this tab had before it was reloaded, or null. */
export function getTabWorksheetId(): string | null {
  return sessionStorage.getItem(TAB_KEY);
}

export function setTabWorksheetId(id: string): void {
  sessionStorage.setItem(TAB_KEY, id);
}
