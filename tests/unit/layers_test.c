// The include graph: directories of lib/ depend one way, front ends see only priori.h, tokens stay
// inside syntax/, and no two headers conflict.
#include "harness.h"
#include "playback.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// A file may include its own directory and those before it. "" is lib/ itself.
static const char *const layers[] = {"runtime/",
                                     "expr/",
                                     "syntax/",
                                     "algebra/",
                                     "eval/",
                                     "numeric/",
                                     "numeric/optimize/",
                                     "numeric/quadrature/",
                                     "calculus/",
                                     "data/",
                                     "distribution/",
                                     "model/",
                                     "inference/exact/",
                                     "inference/quadrature/",
                                     "inference/mcmc/",
                                     "inference/",
                                     "query/",
                                     "decision/",
                                     "plot/",
                                     "report/",
                                     "render/",
                                     "interp/",
                                     "session/",
                                     "commands/",
                                     "tutor/grading/",
                                     "tutor/lesson/",
                                     "tutor/practice/",
                                     "tutor/course/",
                                     ""};

static const char *get_directory(const char *path) {
    const char *slash = strrchr(path, '/');
    return string_copy(path, slash ? (size_t)(slash + 1 - path) : 0);
}

// Returns the index in `layers` of `path`, which is relative to lib/.
static int find_layer(const char *path) {
    for (int k = 0; k < LENGTH(layers); k++)
        if (string_equals(get_directory(path), layers[k]))
            return k;
    ck_abort_msg("%s is in no layer", path);
    return -1;
}

// Returns the paths, relative to `root`, of its files up to three levels deep that match `pattern`.
// The array ends with NULL.
static const char **list_sources(const char *root, const char *pattern) {
    static const char *const levels[] = {"", "*/", "*/*/"};
    glob_t found = {0};
    for (int k = 0; k < LENGTH(levels); k++)
        glob(string_format("%s%s%s", root, levels[k], pattern), k ? GLOB_APPEND : 0, NULL, &found);
    ck_assert_uint_gt(found.gl_pathc, 0);
    const char **paths = NEW_ARRAY(const char *, found.gl_pathc + 1);
    for (size_t k = 0; k < found.gl_pathc; k++)
        paths[k] = string_format("%s", found.gl_pathv[k] + strlen(root));
    globfree(&found);
    return paths;
}

// Returns the names in the #include lines of the file `root` + `path`; the array ends with NULL.
// System headers are listed only if `with_system` is set.
static const char **list_includes(const char *root, const char *path, bool with_system) {
    const char *text = read_whole_file(string_format("%s%s", root, path)), **names = NULL;
    int count = 0;
    for (const char *line; (line = take_line(&text));) {
        if (!string_starts_with(line, with_system ? "#include " : "#include \""))
            continue;
        const char *name = line + strlen("#include \"");
        APPEND(names, count, string_copy(name, strcspn(name, "\">")));
    }
    APPEND(names, count, NULL);
    return names;
}

TEST(directories_depend_one_way) {
    const char *root = get_source_path("lib/");
    for (const char **path = list_sources(root, "*.[ch]"); *path; path++)
        for (const char **name = list_includes(root, *path, false); *name; name++)
            ck_assert_msg(string_equals(*name, "priori.h") ||
                              find_layer(*name) <= find_layer(*path),
                          "%s includes %s", *path, *name);
}

TEST(public_header_includes_no_project_header) {
    ck_assert_ptr_null(list_includes(get_source_path("lib/"), "priori.h", false)[0]);
}

TEST(front_ends_include_only_the_public_header) {
    const char *root = get_source_path("repl/");
    for (const char **path = list_sources(root, "*.[ch]"); *path; path++)
        for (const char **name = list_includes(root, *path, true); *name; name++)
            ck_assert_msg(string_equals(*name, "priori.h") ||
                              (!strstr(*name, "..") &&
                               access(get_source_path(string_format("lib/%s", *name)), F_OK) != 0),
                          "repl/%s includes %s", *path, *name);
}

TEST(only_syntax_includes_the_token_headers) {
    const char *root = get_source_path("lib/");
    for (const char **path = list_sources(root, "*.[ch]"); *path; path++)
        for (const char **name = list_includes(root, *path, false); *name; name++)
            ck_assert_msg(string_starts_with(*path, "syntax/") ||
                              !(string_equals(*name, "syntax/lexer.h") ||
                                string_equals(*name, "syntax/cursor.h")),
                          "%s includes %s", *path, *name);
}

// Row 0 includes them in alphabetical order and row 1 in reverse, so each pair occurs both ways.
TEST_EACH(all_headers_compile_together, 2) {
    const char *command = getenv("PRIORI_COMPILE");
    ck_assert_msg(command, "PRIORI_COMPILE must hold the compiler command");
    const char **headers = list_sources(get_source_path("lib/"), "*.h");
    int count = count_files(headers);
    FILE *compiler = popen(string_format("%s -Werror -fsyntax-only -x c -", command), "w");
    ck_assert_ptr_nonnull(compiler);
    for (int k = 0; k < count; k++)
        fprintf(compiler, "#include \"%s\"\n", headers[row ? count - 1 - k : k]);
    ck_assert_int_eq(pclose(compiler), 0);
}
