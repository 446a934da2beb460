// Finds, without compiling, the C files that are likely to define a symbol. A wrong guess costs only
// time: the linker decides what is used.
import { existsSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";

// The name of a function or variable in a top-level definition, which starts in column 1.
const DEFINITION =
  /^(?!static|extern|typedef)(?:[A-Za-z_][\w *]*[ *])?(\w+)\s*(?:\([^;{}]*\{|(?:\[[^\n=;]*\])*\s*[=;])/gm;

/**
 * Returns the text of `path`, with the C files that it includes and with the macros expanded that
 * FLINT's and GSL's templates use to build names.
 * @param {string} path
 * @param {string} root the source root
 */
function readExpandedSource(path, root) {
  const text = readFileSync(path, "latin1").replace(/^#include "(.*\.c)"/gm, (_, name) => {
    const included = [join(dirname(path), name), join(root, name)].find(existsSync);
    return included ? readFileSync(included, "latin1") : "";
  });
  const type = /^#define T (\w+)/m.exec(text)?.[1] ?? "T";
  return text
    .replace(/\/\*.*?\*\//gs, "")
    .replace(/(?:TEMPLATE|FUNCTION) ?\((\w+), ?(\w+)\)/g, (_, prefix, suffix) =>
      prefix === "T" ? `${type}_${suffix}` : `${prefix}_${suffix}`,
    );
}

/**
 * Returns the files of `paths` by the symbols that they appear to define or are named after.
 * @param {string[]} paths absolute
 * @param {string} root the source root
 * @returns {Map<string, string[]>}
 */
export function indexDefinitions(paths, root) {
  const index = new Map();
  for (const path of paths) {
    const matches = readExpandedSource(path, root).matchAll(DEFINITION);
    const symbols = new Set(Array.from(matches, (match) => match[1]));
    symbols.add(`${basename(dirname(path))}_${basename(path, ".c")}`);
    for (const symbol of symbols) index.set(symbol, [...(index.get(symbol) ?? []), path]);
  }
  return index;
}

/**
 * Returns the files of `paths` in the directory with the longest name that `symbol` starts with,
 * such as matrix/ for gsl_matrix_get.
 * @param {string} symbol
 * @param {string[]} paths
 */
export function findFilesByPrefix(symbol, paths) {
  const words = symbol.replace(/^(_+|gsl_)/, "").split("_");
  for (let count = words.length; count > 0; count--) {
    const directory = words.slice(0, count).join("_");
    const files = paths.filter((path) => basename(dirname(path)) === directory);
    if (files.length > 0) return files;
  }
  return [];
}

/**
 * Returns the files of `paths` whose names are words of `symbol`, such as const_pi.c for
 * __gmpfr_cache_const_pi.
 * @param {string} symbol
 * @param {string[]} paths
 */
export function findFilesByName(symbol, paths) {
  return paths.filter((path) =>
    `${symbol}_`.includes(`_${basename(path, ".c").replace(/^mp_/, "")}_`),
  );
}
