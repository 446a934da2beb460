// How each C library is compiled to WebAssembly. Their configure scripts would take minutes under
// Emscripten, and the target is fixed (LP64, little-endian, no threads, no assembly), so the headers
// that those scripts write are stated here.
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";

/**
 * @typedef {object} Recipe
 * @property {string} name Debian's source package
 * @property {RegExp} sources matches the C files that may be compiled, relative to the source root
 * @property {string[]} includes the source directories to search for headers
 * @property {string[]} flags
 * @property {(source: string) => Record<string, string>} generateFiles returns the
 *   text of each generated file by its relative path
 * @property {RegExp} [symbols] matches the library's symbols, if its directories are not their prefixes
 * @property {RegExp} [mangling] matches the prefix that macros add to a name in the source
 */

/** @param {string[]} path */
const readText = (...path) => readFileSync(join(...path), "latin1");

/**
 * Returns a #define for each `NAME` (as 1) or `NAME=VALUE` in the space-separated `macros`.
 * @param {string} macros
 */
function defineMacros(macros) {
  return macros
    .split(/\s+/)
    .map((macro) => `#define ${macro.includes("=") ? macro.replace("=", " ") : `${macro} 1`}\n`)
    .join("");
}

/**
 * Returns `template` with each `@NAME@` replaced by `values[NAME]`, or removed if that is absent.
 * @param {string} template
 * @param {Record<string, string | number>} values
 */
function fillTemplate(template, values) {
  return template.replace(/@(\w+)@/g, (_, name) => String(values[name] ?? ""));
}

/**
 * Returns, for each header of `paths`, a file `directory/NAME.h` that includes it.
 * @param {string} directory
 * @param {string[]} paths absolute, or relative to `directory`
 */
function forwardHeaders(directory, paths) {
  return Object.fromEntries(
    paths.map((path) => [join(directory, basename(path)), `#include "${path}"\n`]),
  );
}

/** @type {Recipe["generateFiles"]} */
function generateGmpFiles(source) {
  /** @type {(generator: string, ...args: string[]) => string} */
  const runGenerator = (generator, ...args) => {
    const program = join(source, `gen-${generator}`);
    if (!existsSync(program)) execFileSync("gcc", ["-w", `${program}.c`, "-o", program, "-lm"]);
    return execFileSync(program, args, { encoding: "latin1" });
  };
  // Each of these files defines the one function that an OPERATION macro selects.
  const operations = {
    logops_n: ["and_n", "andn_n", "nand_n", "ior_n", "iorn_n", "nior_n", "xor_n", "xnor_n"],
    popham: ["popcount", "hamdist"],
  };
  const wrappers = Object.entries(operations).flatMap(([file, names]) =>
    names.map((name) => [
      `mpn/${name}.c`,
      `#define OPERATION_${name} 1\n#include "mpn/generic/${file}.c"\n`,
    ]),
  );
  return {
    ...Object.fromEntries(wrappers),
    "gmp.h": fillTemplate(readText(source, "gmp-h.in"), {
      HAVE_HOST_CPU_FAMILY_power: 0,
      HAVE_HOST_CPU_FAMILY_powerpc: 0,
      GMP_LIMB_BITS: 64,
      GMP_NAIL_BITS: 0,
      LIBGMP_DLL: 0,
    }),
    "private/config.h": defineMacros(`HAVE_ALLOCA HAVE_ALLOCA_H HAVE_ATTRIBUTE_CONST
      HAVE_ATTRIBUTE_MALLOC HAVE_ATTRIBUTE_MODE HAVE_ATTRIBUTE_NORETURN HAVE_INTTYPES_H HAVE_STDINT_H
      HAVE_DOUBLE_IEEE_LITTLE_ENDIAN HAVE_LIMB_LITTLE_ENDIAN HAVE_FLOAT_H HAVE_UNISTD_H HAVE_RAISE
      HAVE_MEMSET HAVE_STRNLEN HAVE_VSNPRINTF HAVE_INTMAX_T HAVE_LONG_LONG HAVE_PTRDIFF_T
      HAVE_UINT_LEAST32_T WANT_FFT WANT_TMP_ALLOCA SIZEOF_MP_LIMB_T=8 SIZEOF_UNSIGNED=4
      SIZEOF_UNSIGNED_LONG=8 SIZEOF_UNSIGNED_SHORT=2 SIZEOF_VOID_P=8 VERSION=""`),
    "private/fac_table.h": runGenerator("fac", "64", "0"),
    "private/fib_table.h": runGenerator("fib", "header", "64", "0"),
    "private/mp_bases.h": runGenerator("bases", "header", "64", "0"),
    "private/trialdivtab.h": runGenerator("trialdivtab", "64", "8000"),
    "private/jacobitab.h": runGenerator("jacobitab"),
    "private/perfsqr.h": runGenerator("psqr", "64", "0"),
    "mpn/fib_table.c": runGenerator("fib", "table", "64", "0"),
    "mpn/mp_bases.c": runGenerator("bases", "table", "64", "0"),
  };
}

/**
 * Returns as C the rows of `table` for small finite fields. The whole table takes 1.2 MB, and FLINT
 * finds a modulus itself for a field that is not in it.
 * @param {string} table rows of a prime, a degree and coefficients
 */
function selectConwayPolynomials(table) {
  const rows = table
    .trim()
    .split("\n")
    .map((line) => line.trim().split(/\s+/).map(Number));
  const smallFields = rows.filter(
    ([prime = 0, degree = 0]) => prime < 256 && prime ** degree < 2 ** 64,
  );
  return smallFields.map((row) => `${row},\n`).join("");
}

/** @type {Recipe["generateFiles"]} */
function generateFlintFiles(source) {
  const headers = readdirSync(source).filter((name) => name.endsWith(".h"));
  const generated = {
    "flint-config.h": defineMacros(`FLINT_USES_POPCNT FLINT_USES_BLAS=0 FLINT_USES_TLS=0
      FLINT_USES_FENV=0 FLINT_USES_PTHREAD=0 FLINT_BIG_ENDIAN=0 FLINT_USES_GC=0 FLINT_USES_CPUSET=0
      FLINT_REENTRANT=0 FLINT_WANT_ASSERT=0 FLINT_DLL=`),
    "fft_tuning.h": readText(source, "fft_tuning64.in"),
    "fmpz-conversions.h": readText(source, "fmpz-conversions-single.in"),
  };
  return {
    ...generated,
    ...forwardHeaders("flint", [
      ...headers.map((name) => join(source, name)),
      ...Object.keys(generated).map((name) => join("..", name)),
    ]),
    "private/CPimport.h": selectConwayPolynomials(readText(source, "qadic/CPimport.txt")),
    "fmpz/fmpz.c": readText(source, "fmpz/link/fmpz_single.c"),
  };
}

/** @type {Recipe["generateFiles"]} */
function generateGslFiles(source) {
  const headers = readdirSync(source, { recursive: true, encoding: "utf8" }).filter((path) =>
    /^(\w[\w-]*\/)?gsl_\w+\.h$/.test(path),
  );
  const declarations =
    "ACOSH ASINH ATANH EXPM1 FINITE FREXP HYPOT ISFINITE ISINF ISNAN LDEXP LOG1P";
  return {
    ...forwardHeaders(
      "gsl",
      headers.map((path) => join(source, path)),
    ),
    "private/config.h":
      defineMacros(`${declarations.replace(/\w+/g, "HAVE_DECL_$&")} HAVE_INLINE HAVE_C99_INLINE
        HAVE_IEEE_COMPARISONS HAVE_IEEE_DENORMALS HAVE_EXIT_SUCCESS_AND_FAILURE HAVE_VPRINTF`) +
      readText(source, "config.h.in").replace(/^#\s*undef.*/gm, ""),
  };
}

/** @type {Recipe[]} */
export const RECIPES = [
  {
    name: "gmp",
    sources: /^(?!gen-|bootstrap|tal-[dn])((mp[nzqf]|mpn\/generic|rand|printf)\/)?[\w-]+\.c$/,
    includes: [".", "mpn/generic"],
    flags: ["-O2", "-DHAVE_CONFIG_H", "-D__GMP_WITHIN_GMP", "-DNO_ASM"],
    generateFiles: generateGmpFiles,
    symbols: /^__gmp(?!fr)/,
    mangling: /^__(g(?=mp[nzqf]_))?/,
  },
  {
    name: "mpfr4",
    sources: /^src\/[\w-]+\.c$/,
    includes: ["src"],
    flags: ["-Os", "-include", "config.h"],
    symbols: /^(__g)?mpfr_/,
    generateFiles: (source) => ({
      "private/mparam.h": readText(source, "src/mparam_h.in"),
      "private/config.h": defineMacros(`HAVE_STDARG HAVE_VA_COPY HAVE_LITTLE_ENDIAN HAVE_INTTYPES_H
        HAVE_STDINT_H HAVE_ALLOCA_H HAVE_DOUBLE_IEEE_LITTLE_ENDIAN HAVE_LDOUBLE_IEEE_QUAD_LITTLE
        HAVE_SUBNORM_DBL HAVE_SUBNORM_FLT HAVE_SIGNEDZ HAVE_LONG_LONG HAVE_INTMAX_T
        HAVE_WCHAR_H MPFR_HAVE_INTMAX_MAX NO_ASM`),
    }),
  },
  {
    name: "flint",
    sources: /^(?!\w*templates|flintxx|examples|test|profile|interfaces)(\w+\/)?[\w-]+\.c$/,
    includes: ["."],
    flags: ["-Os"],
    generateFiles: generateFlintFiles,
  },
  {
    name: "flint-arb",
    sources: /^(?!examples)\w+\/\w+\.c$/,
    includes: ["."],
    flags: ["-Os"],
    generateFiles: () => ({}),
  },
  {
    name: "gsl",
    sources: /^(?!doc|test)[\w-]+\/(?!test|\w*_source|\w*_impl)\w+\.c$/,
    includes: ["."],
    flags: ["-O2"],
    generateFiles: generateGslFiles,
    symbols: /^gsl_/,
  },
  {
    name: "r-base",
    sources: /^src\/nmath\/(standalone\/sunif|\w+)\.c$/,
    includes: ["src/include", "src/nmath"],
    flags: ["-O2", "-DHAVE_CONFIG_H", "-DMATHLIB_STANDALONE"],
    mangling: /^Rf_/,
    generateFiles: (source) => ({
      "Rmath.h": fillTemplate(readText(source, "src/include/Rmath.h0.in"), {
        RMATH_HAVE_WORKING_LOG1P: defineMacros("HAVE_WORKING_LOG1P"),
      }),
      "private/Rconfig.h": "",
      "private/config.h": defineMacros(`IEEE_754 HAVE_LONG_DOUBLE HAVE_LOG1PL HAVE_NEARBYINT
        HAVE_WORKING_ISFINITE`),
    }),
  },
  {
    name: "libcsv",
    sources: /^libcsv\.c$/,
    includes: ["."],
    flags: ["-O2"],
    generateFiles: () => ({}),
  },
  {
    name: "jansson",
    sources: /^src\/\w+\.c$/,
    includes: ["src"],
    flags: ["-O2", "-DHAVE_STDINT_H", "-DHAVE_UNISTD_H"],
    generateFiles: (source) => ({
      "private/jansson_private_config.h": "",
      "jansson_config.h": fillTemplate(readText(source, "src/jansson_config.h.in"), {
        json_inline: "inline",
        json_have_long_long: 1,
        json_have_localeconv: 0,
        json_have_atomic_builtins: 0,
        json_have_sync_builtins: 0,
      }),
    }),
  },
  {
    name: "cmark",
    sources: /^src\/(?!main)\w+\.c$/,
    includes: ["src"],
    flags: ["-Os"],
    generateFiles: (source) => ({
      "cmark_export.h": defineMacros("CMARK_EXPORT="),
      "cmark_version.h": fillTemplate(readText(source, "src/cmark_version.h.in"), {
        PROJECT_VERSION_MAJOR: 0,
        PROJECT_VERSION_MINOR: 0,
        PROJECT_VERSION_PATCH: 0,
      }),
      "private/config.h": readText(source, "src/config.h.in").replaceAll("cmakedefine", "define"),
    }),
  },
];
