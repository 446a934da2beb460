// Decides which files of an instructor's directory are published. A static site is public, so
// whatever could hold an answer key or a student's record is withheld.
import fs from "node:fs";
import { basename, extname, join } from "node:path";

const PUBLISHED_EXTENSIONS = [".md", ".csv", ".tsv", ".dat", ".txt", ".priori"];
const PROBLEM_LINES = /^\s*@problem\b.*/gm;

/**
 * @typedef {object} CourseFile
 * @property {string} path relative to the instructor's directory
 * @property {string} text empty unless the file is of a type that is published
 * @property {string | undefined} reason why the file is withheld
 */

/**
 * Returns the text of `path`, which may be in UTF-8 or, as Windows saves it, UTF-16.
 * @param {string} path
 */
function readText(path) {
  const bytes = fs.readFileSync(path);
  return new TextDecoder(bytes[0] === 0xff && bytes[1] === 0xfe ? "utf-16le" : "utf-8").decode(
    bytes,
  );
}

/**
 * Returns why the regular file `path`, which holds `text`, must not be published, if there is a reason.
 * @param {string} path
 * @param {string} text
 */
function findReasonToWithhold(path, text) {
  if (!PUBLISHED_EXTENSIONS.includes(extname(path).toLowerCase())) return "not a lesson or data";
  if (isVariant({ text })) return undefined;
  if (/^\s*priori [a-z]+ \d/i.test(text)) return "a key, answers or progress";
  if (text.includes("<!-- priori handout ")) return "a handout, which may contain solutions";
  if (text.match(PROBLEM_LINES)) return "the source of an assignment, which determines its keys";
  if (/(^|[^a-z])(roster|gradebook|solutions?)([^a-z]|$)/i.test(path))
    return "named as a roster, a gradebook or solutions";
  return undefined;
}

/**
 * Returns the files under `subdirectory` of `root` whose names do not start with a dot.
 * @param {string} root
 * @param {string} subdirectory
 * @returns {CourseFile[]}
 */
function listFiles(root, subdirectory) {
  const entries = fs.readdirSync(join(root, subdirectory), { withFileTypes: true });
  if (subdirectory && entries.some(({ name }) => name === "gradebook.csv"))
    return [{ path: `${subdirectory}/`, text: "", reason: "grades and feedback" }];
  return entries
    .filter(({ name }) => !name.startsWith("."))
    .sort((first, second) => first.name.localeCompare(second.name, "en", { numeric: true }))
    .flatMap((entry) => {
      const path = join(subdirectory, entry.name);
      if (entry.isDirectory()) return listFiles(root, path);
      if (!entry.isFile()) return [{ path, text: "", reason: "a link or a special file" }];
      const isText = PUBLISHED_EXTENSIONS.includes(extname(path).toLowerCase());
      const text = isText ? readText(join(root, path)) : "";
      return [{ path, text, reason: findReasonToWithhold(path, text) }];
    });
}

/**
 * Returns whether `text` is a table with a column of identifiers that lists all of `students`.
 * @param {string} text
 * @param {string[]} students
 */
function isClassList(text, students) {
  if (students.length === 0 || !/^.*(\b|_)(id|student|user|login|e-?mail)/i.test(text.trimStart()))
    return false;
  const fields = new Set(text.split(/[,;\t"\r\n]/).map((field) => field.trim()));
  return students.every((student) => fields.has(student));
}

/**
 * Returns the files of `directory`, each with the reason to withhold it, if there is one.
 * @param {string} directory
 */
export function classifyFiles(directory) {
  const files = listFiles(directory, "");
  const problemLines = files.flatMap(({ text }) => text.match(PROBLEM_LINES) ?? []);
  for (const file of files)
    if (problemLines.some((line) => line.split(/["/]/).includes(basename(file.path))))
      file.reason ??= "a problem of an assignment, with its keys";
  const students = files
    .filter(isVariant)
    .flatMap(({ text }) => /(?<=^student: ).*/m.exec(text)?.[0] ?? []);
  for (const file of files)
    if (isClassList(file.text, students)) file.reason ??= "a list of the students";
  return files;
}

/** @param {{text: string}} file */
export const isVariant = ({ text }) => text.startsWith("priori variant ");

/** @param {CourseFile} file */
export const isLesson = ({ path }) => /^[^/]+\.md$/.test(path) && path !== "README.md";

/**
 * Returns the path of `file` in the site's directory `course`. The page looks for assignments at its
 * top level.
 * @param {CourseFile} file
 */
export const getPublishedPath = (file) => (isVariant(file) ? basename(file.path) : file.path);
