// Runs the cases in tests/cases. One opens with `## NAME`. Any statement in it must succeed, unless
// `#? error.message has TEXT` names its error. A PATH that does not exist fails. A check is a line
// that tests the JSON of the statement above it:
//
//   #? PATH is JSON
//   #? PATH has TEXT                   in any case
//   #? PATH ~ VALUE [+- TOLERANCE]     otherwise to 1e-8, relative
//   #? PATH = FORMULA at POINTS        where POINTS is like a=1, y=[2, 3]; a=4, y=[5]
//   #? PATH propto FORMULA at POINTS
//
// If PRIORI_RECORDED_CASES names a directory, the statements are not run. Their JSON is read from
// the same line of the file of the same name there, as the WebAssembly build recorded it.
#include "eval/program.h"
#include "harness.h"
#include "interp/evaluate.h"
#include "playback.h"
#include "render/render.h"
#include "runtime/budget.h"
#include "runtime/error.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const double RELATIVE_TOLERANCE = 1e-8, ZERO_TOLERANCE = 1e-12;

typedef struct {
    const char *path, *name, *body;
    int line; // of its heading
} Case;

static Case *cases;
static int case_count;

static void load_case_file(const char *path) {
    const char *rest = playback_retain(read_whole_file(path));
    int line_number = 1;
    for (const char *line; (line = take_line(&rest)); line_number++)
        if (string_starts_with(line, "## "))
            APPEND(cases, case_count,
                   (Case){path, string_format("%s", line + 3), rest, line_number});
}

static int load_cases(void) {
    for (const char **path = select_source_files("tests/cases/*.cases"); *path; path++)
        load_case_file(*path);
    playback_retain(cases);
    return case_count;
}

// Cuts `text` at the first `separator`, and returns what came before; all of it if there is none.
static const char *cut_prefix(const char **text, const char *separator) {
    const char *start = *text;
    const char *end = strstr(start, separator);
    *text = end ? end + strlen(separator) : "";
    return end ? string_copy(start, (size_t)(end - start)) : start;
}

static Expr evaluate_in_empty_model(const AstNode *node, const NameBinding *point) {
    Context context = {
        playback_get_session(), {.model = model_create_empty()}, .report = NEW(Report)};
    budget_reset();
    Expr value = node ? evaluate_with_bindings(&context, node, point) : NULL;
    error_clear();
    return value;
}

static Expr evaluate_formula(const char *formula, const NameBinding *point) {
    return evaluate_in_empty_model(parse_formula(formula), point);
}

static double evaluate_number(const char *formula, const NameBinding *point) {
    Expr value = formula ? evaluate_formula(formula, point) : NULL;
    return value ? evaluate_numeric(value) : NAN;
}

// Returns the bindings of `text`, which is NAME = VALUE {"," NAME = VALUE} or empty.
static const NameBinding *parse_point(const char *text) {
    const AstNode *list = parse_formula(string_format("[%s]", text));
    ck_assert_msg(list, "Cannot parse the point %s", text);
    const NameBinding *point = NULL;
    for (int k = 0; k < list->count; k++) {
        const AstNode *item = list->children[k];
        Expr value = ast_matches(item, AST_OPERATOR, "=")
                         ? evaluate_in_empty_model(item->children[1], NULL)
                         : NULL;
        ck_assert_msg(value, "Cannot evaluate the point %s", text);
        // xbar parses as mean(x), but is a name here.
        const AstNode *left = item->children[0];
        const char *name = left->kind == AST_NAME ? left->text : ast_get_source(left);
        point = binding_create(name, value, point);
    }
    return point;
}

static bool is_close(double actual, double expected_value, double tolerance) {
    if (tolerance == 0)
        tolerance =
            expected_value == 0 ? ZERO_TOLERANCE : RELATIVE_TOLERANCE * fabs(expected_value);
    return actual == expected_value ||
           (isfinite(expected_value) && fabs(actual - expected_value) <= tolerance);
}

static bool matches_value(const json_t *actual, Expr expected_value, double tolerance) {
    if (!ex_is_call(expected_value, FN_LIST)) {
        double number = json_is_number(actual) ? json_number_value(actual)
                                               : evaluate_number(json_string_value(actual), NULL);
        return expected_value && is_close(number, evaluate_numeric(expected_value), tolerance);
    }
    bool matches =
        json_is_array(actual) && json_array_size(actual) == (size_t)expected_value->count;
    for (int k = 0; matches && k < expected_value->count; k++)
        matches =
            matches_value(json_array_get(actual, (size_t)k), expected_value->args[k], tolerance);
    return matches;
}

static bool are_values_close(Expr actual, Expr expected_value) {
    if (!ex_is_call(expected_value, FN_LIST))
        return actual && expected_value &&
               is_close(evaluate_numeric(actual), evaluate_numeric(expected_value), 0);
    bool matches = ex_is_call(actual, FN_LIST) && actual->count == expected_value->count;
    for (int k = 0; matches && k < expected_value->count; k++)
        matches = are_values_close(actual->args[k], expected_value->args[k]);
    return matches;
}

static bool matches_formula(const char *actual, const char *expected, bool proportional) {
    const char *expected_value = cut_prefix(&expected, " at ");
    double first_ratio = 0;
    bool matches = actual != NULL;
    do {
        const NameBinding *point = parse_point(cut_prefix(&expected, ";"));
        if (proportional) {
            double ratio = evaluate_number(actual, point) / evaluate_number(expected_value, point);
            first_ratio = first_ratio == 0 ? ratio : first_ratio;
            matches = matches && ratio > 0 && isfinite(ratio) && is_close(ratio, first_ratio, 0);
        } else {
            matches = matches && are_values_close(evaluate_formula(actual, point),
                                                  evaluate_formula(expected_value, point));
        }
    } while (*expected);
    return matches;
}

static bool contains_ignoring_case(const char *text, const char *part) {
    for (; text && *text; text++)
        if (strncasecmp(text, part, strlen(part)) == 0)
            return true;
    return false;
}

static bool passes_check(const json_t *actual, const char *test, const char *expected) {
    if (string_equals(test, "is")) {
        json_t *expected_value =
            json_loads(expected, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL, NULL);
        bool matches = json_equal(actual, expected_value);
        json_decref(expected_value);
        return matches;
    }
    for (size_t k = 0; string_equals(test, "has") && k < json_array_size(actual); k++)
        if (string_equals(json_string_value(json_array_get(actual, k)), expected))
            return true;
    if (string_equals(test, "has"))
        return json_is_string(actual) &&
               contains_ignoring_case(json_string_value(actual), expected);
    if (string_equals(test, "~")) {
        Expr expected_value = evaluate_formula(cut_prefix(&expected, "+-"), NULL);
        return matches_value(actual, expected_value, strtod(expected, NULL));
    }
    return (string_equals(test, "=") || string_equals(test, "propto")) &&
           matches_formula(json_string_value(actual), expected, *test == 'p');
}

static const json_t *find_field(const json_t *json, const char *path) {
    while (json && *path) {
        const char *key = cut_prefix(&path, ".");
        json = json_is_array(json) ? json_array_get(json, strtoul(key, NULL, 10))
                                   : json_object_get(json, key);
    }
    return json;
}

typedef struct {
    const char *source, *output, *json;
    bool has_failed;
} StatementResult;

static StatementResult read_recorded_result(const char *path, int line_number, const char *source) {
    const char *rest = read_whole_file(path);
    for (int k = 1; k < line_number; k++)
        take_line(&rest);
    const char *text = take_line(&rest);
    json_t *json = json_loads(text, 0, NULL);
    bool has_failed = !json_is_true(json_object_get(json, "ok"));
    json_decref(json);
    return (StatementResult){source, text, text, has_failed};
}

static StatementResult get_result(const Case *test_case, int line_number, const char *source) {
    const char *directory = getenv("PRIORI_RECORDED_CASES");
    if (directory)
        return read_recorded_result(string_format("%s%s", directory, strrchr(test_case->path, '/')),
                                    line_number, source);
    const char *output = playback_run(source);
    const Report *report = playback_get_last_report();
    return (StatementResult){report->source, output, NULL, playback_has_failed()};
}

static void run_check(const Case *test_case, StatementResult result, const char *line) {
    ck_assert_msg(result.source, "%s: no statement comes before %s", test_case->name, line);
    const char *text = result.json ? result.json : render_json(playback_get_last_report());
    json_t *json = json_loads(text, JSON_DECODE_INT_AS_REAL, NULL);
    const char *expected = line + strlen("#? ");
    const json_t *actual = find_field(json, cut_prefix(&expected, " "));
    const char *test = cut_prefix(&expected, " ");
    if (!passes_check(actual, test, expected))
        ck_abort_msg("%s: %s: %.300s\n  expected %.500s\n  actual   %.900s", test_case->path,
                     test_case->name, result.source, line + strlen("#? "),
                     actual ? json_dumps(actual, JSON_ENCODE_ANY) : text);
    json_decref(json);
}

static bool expects_failure(const char *checks) {
    for (const char *line; (line = take_line(&checks)) && (*line == '#' || !*line);)
        if (string_starts_with(line, "#? error.message has "))
            return true;
    return false;
}

TEST_EACH(case_passes_its_checks, load_cases()) {
    const Case *test_case = &cases[row];
    const char *rest = test_case->body;
    int line_number = test_case->line;
    int check_count = 0;
    StatementResult result = {0};
    enter_temporary_directory();
    playback_start();
    for (const char *line; (line = take_line(&rest)) && !string_starts_with(line, "## ");) {
        _mark_point(test_case->path, ++line_number);
        if (string_starts_with(line, "#? ")) {
            run_check(test_case, result, line);
            check_count++;
        } else if (*line && *line != '#') {
            result = get_result(test_case, line_number, line);
            if (result.has_failed && !expects_failure(rest))
                ck_abort_msg("%s:%d: %s:\n%.1500s", test_case->path, line_number, test_case->name,
                             result.output);
        }
    }
    ck_assert_msg(check_count, "%s: %s checks nothing", test_case->path, test_case->name);
}
