// Keeps the student's files in the in-memory file system equal to those in the database.
import { awaitRequest, createIdentifier, isDatabaseAbsent, runTransaction } from "../database";
import type { Bytes, FileImages } from "../protocol";
import { createParentDirectory, type FileSystem, PROGRESS_PATH, WORK_DIRECTORY } from "./library";

interface StoredFile {
  path: string;
  revision: string;
  bytes: Bytes;
}

interface MirroredFile {
  bytes: Bytes;
  /** Changes whenever the library replaces the file. */
  signature: string;
  /** That of the stored file from which this one descends, if any. */
  revision: string | undefined;
  isStored: boolean;
}

async function readRevisions(store: IDBObjectStore): Promise<Map<string, string>> {
  const revisions = new Map<string, string>();
  const request = store.index("revision").openKeyCursor();
  for (let cursor = await awaitRequest(request); cursor; cursor = await awaitRequest(request)) {
    revisions.set(String(cursor.primaryKey), String(cursor.key));
    cursor.continue();
  }
  return revisions;
}

export async function countStoredFiles(): Promise<number> {
  if (await isDatabaseAbsent()) return 0;
  return runTransaction("files", "readonly", (store) => awaitRequest(store.count()));
}

export class FileMirror {
  private readonly files = new Map<string, MirroredFile>();

  constructor(private readonly fileSystem: FileSystem) {}

  hasFile(path: string): boolean {
    return this.fileSystem.analyzePath(path).exists;
  }

  readFile(path: string): Bytes | null {
    return this.hasFile(path) ? this.fileSystem.readFile(path) : null;
  }

  /** Replaces or, if `bytes` is null, removes the in-memory file. */
  writeFile(path: string, bytes: Bytes | null): void {
    // Unlinking first keeps a write from following a link into the course.
    if (this.hasFile(path)) this.fileSystem.unlink(path);
    createParentDirectory(this.fileSystem, path);
    if (bytes) this.fileSystem.writeFile(path, bytes);
  }

  /** Returns the paths of the student's files, without links to the course or the progress file. */
  listPaths(directory = WORK_DIRECTORY): string[] {
    const names = this.fileSystem.readdir(directory).filter((name) => !/^\.\.?$/.test(name));
    return names.flatMap((name) => {
      const path = `${directory}/${name}`;
      const { mode } = this.fileSystem.lstat(path);
      if (this.fileSystem.isDir(mode)) return this.listPaths(path);
      return this.fileSystem.isFile(mode) ? [path] : [];
    });
  }

  /** Copies into memory what other tabs have stored or deleted. */
  pull(): Promise<void> {
    return runTransaction("files", "readonly", async (store) => {
      const revisions = await readRevisions(store);
      for (const path of new Set([...revisions.keys(), ...this.files.keys()])) {
        const file = this.files.get(path);
        if (file && (!file.isStored || file.revision === revisions.get(path))) continue;
        const stored: StoredFile | undefined = await awaitRequest(store.get(path));
        this.writeFile(path, stored?.bytes ?? null);
        if (stored) this.recordFile(path, stored.revision, true);
        else this.files.delete(path);
      }
    });
  }

  /** Marks the files that have changed in memory for `push`, and returns what they held before. */
  collectChanges(): FileImages {
    const previous: FileImages = {};
    for (const path of this.listChangedPaths()) {
      previous[path] = this.files.get(path)?.bytes ?? null;
      this.recordFile(path, this.files.get(path)?.revision, false);
    }
    return previous;
  }

  /** Undoes every change in memory since the last `pull` or `collectChanges`. */
  discardChanges(): void {
    for (const path of this.listChangedPaths()) this.writeFile(path, null);
    for (const [path, file] of this.files) {
      this.writeFile(path, file.bytes);
      file.signature = this.computeSignature(path);
    }
  }

  /**
   * Stores the collected changes. A file that another tab has replaced meanwhile is not stored: the
   * other tab's contents are returned, and the next `push` replaces them.
   */
  async push(): Promise<FileImages> {
    const conflicts: FileImages = {};
    for (const [path, file] of this.files) {
      if (file.isStored) continue;
      const revision = createIdentifier();
      const conflict = await runTransaction("files", "readwrite", async (store) => {
        const stored: StoredFile | undefined = await awaitRequest(store.get(path));
        if (stored && stored.revision !== file.revision) return stored;
        store.put({ path, revision, bytes: file.bytes } satisfies StoredFile);
        return null;
      });
      if (conflict) conflicts[path] = conflict.bytes;
      file.revision = conflict?.revision ?? revision;
      file.isStored = !conflict;
    }
    return conflicts;
  }

  async deleteFile(path: string): Promise<void> {
    this.writeFile(path, null);
    this.files.delete(path);
    await runTransaction("files", "readwrite", (store) => awaitRequest(store.delete(path)));
  }

  private listChangedPaths(): string[] {
    return [...this.listPaths(), PROGRESS_PATH].filter(
      (path) =>
        this.hasFile(path) && this.files.get(path)?.signature !== this.computeSignature(path),
    );
  }

  private computeSignature(path: string): string {
    const { ino, size, mtime } = this.fileSystem.lstat(path);
    return `${ino} ${size} ${mtime.getTime()}`;
  }

  private recordFile(path: string, revision: string | undefined, isStored: boolean): void {
    const bytes = this.fileSystem.readFile(path);
    this.files.set(path, { bytes, signature: this.computeSignature(path), revision, isStored });
  }
}
