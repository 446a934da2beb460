// The IndexedDB database, which all tabs share.

const DATABASE_NAME = "priori";
/** A page that finds a later version leaves the database untouched. */
const FORMAT_VERSION = 1;

export type StoreName = "worksheets" | "files";

export function awaitRequest<Result>(request: IDBRequest<Result>): Promise<Result> {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

let connection: Promise<IDBDatabase> | undefined;

async function openDatabase(): Promise<IDBDatabase> {
  const request = indexedDB.open(DATABASE_NAME, FORMAT_VERSION);
  request.onupgradeneeded = () => {
    const database = request.result;
    database.createObjectStore("worksheets", { keyPath: "id" }).createIndex("updated", "updated");
    database.createObjectStore("files", { keyPath: "path" }).createIndex("revision", "revision");
  };
  const database = await awaitRequest(request);
  database.onversionchange = () => database.close();
  return database;
}

/** Returns the one connection of this page or worker, which the first call opens. */
function connectToDatabase(): Promise<IDBDatabase> {
  connection ??= openDatabase();
  return connection;
}

/** Returns true if no visit has created the database. Asking is quicker than creating it. */
export async function isDatabaseAbsent(): Promise<boolean> {
  // Firefox has this method from version 126.
  const databases = await indexedDB.databases?.();
  return databases?.every(({ name }) => name !== DATABASE_NAME) ?? false;
}

/** Runs `action` in one transaction and resolves once that has committed. */
export async function runTransaction<Result>(
  name: StoreName,
  mode: IDBTransactionMode,
  action: (store: IDBObjectStore) => Promise<Result>,
): Promise<Result> {
  const transaction = (await connectToDatabase()).transaction(name, mode);
  const committed = new Promise((resolve, reject) => {
    transaction.oncomplete = resolve;
    transaction.onabort = () => reject(transaction.error);
  });
  const [result] = await Promise.all([action(transaction.objectStore(name)), committed]);
  return result;
}

export function createIdentifier(): string {
  return crypto.getRandomValues(new Uint32Array(2)).join("-");
}

export function describeError(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
