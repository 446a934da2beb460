#include "tutor/lesson/question.h"

#include "runtime/heap.h"
#include "runtime/split.h"
#include "syntax/glyphs.h"
#include "syntax/script.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_EXERCISE_CHOICES = 26, MAX_ENTRIES = 100, MAX_POINTS = 1000 };

// Returns the next line of `*text` joined with its indented continuation lines, and advances
// `*text` past them.
static const char *read_next_entry(const char **text) {
    StringBuffer entry = {0};
    do {
        size_t length = strcspn(*text, "\n");
        buffer_printf(&entry, "%s%s", entry.length ? " " : "",
                      string_trim(string_copy(*text, length)));
        *text += length + ((*text)[length] == '\n');
    } while (**text == ' ' || **text == '\t');
    return buffer_get_string(&entry);
}

// Returns the bracket that closes the one before `text`, or the end of `text` if there is none.
static const char *find_closing_bracket(const char *text) {
    for (int depth = 1; *text && (depth += (*text == '[') - (*text == ']'));)
        text++;
    return text;
}

// Parses a choice and appends it to `exercise`. `text` starts after the opening bracket.
static bool parse_choice(Exercise *exercise, const char *text) {
    const char *end = find_closing_bracket(text);
    const char *checkbox = *end ? string_copy(text, (size_t)(end - text)) : "";
    ExerciseChoice choice = {.expected = !string_equals(checkbox, " ") &&
                                         !string_starts_with(checkbox, "unless ")};
    if (string_starts_with(checkbox, "if ") || string_starts_with(checkbox, "unless "))
        choice.test = strchr(checkbox, ' ');
    else if (strlen(checkbox) != 1 || !strchr(" xX?", *checkbox))
        return set_error(
            "A choice must start with `- [x]`, `- [ ]`, `- [if TEST]` or `- [unless TEST]`.");
    if (exercise->choice_count == MAX_EXERCISE_CHOICES)
        return set_error("A question may have %d choices at most.", MAX_EXERCISE_CHOICES);
    exercise->is_key_withheld |= string_equals(checkbox, "?");
    choice.text = prose_parse(end + 1);
    APPEND(exercise->choices, exercise->choice_count, choice);
    return true;
}

static bool parse_key_entry(Exercise *exercise, const char *text) {
    ScriptCursor cursor = script_create_cursor(text, 1);
    Statement key, extra;
    if (exercise->key || !script_read_statement(&cursor, &key) ||
        script_read_statement(&cursor, &extra))
        return set_error("A question has one `key:`, such as `key: posterior`.");
    exercise->key = key.text;
    return true;
}

static bool parse_tolerance(Exercise *exercise, const char *text) {
    char *end;
    double value = strtod(text, &end);
    exercise->is_tolerance_relative = string_equals(string_trim(end), "%");
    exercise->tolerance = exercise->is_tolerance_relative ? value / 100 : value;
    return (value > 0 && isfinite(value) && (!*end || exercise->is_tolerance_relative)) ||
           set_error("`%s` is not a tolerance. Write a positive number, as in `tolerance: 0.01` "
                     "or `tolerance: 2%%`.",
                     text);
}

static bool parse_feedback(Exercise *exercise, const char *text) {
    const char *end = *text == '[' ? find_closing_bracket(text + 1) : "";
    if (!*end || end == text + 1 + strspn(text + 1, " \t") || !end[1])
        return set_error("Expected a wrong answer in brackets and then its feedback, as in "
                         "`feedback: [mode(theta)] That is the mode.`");
    APPEND(exercise->feedback, exercise->feedback_count,
           (ExerciseFeedback){string_trim(string_copy(text + 1, (size_t)(end - text - 1))),
                              prose_parse(end + 1)});
    return true;
}

static bool parse_entry(Exercise *exercise, const char *entry) {
    if (string_starts_with(entry, "- ["))
        return parse_choice(exercise, entry + strlen("- ["));
    size_t length = strcspn(entry, ":");
    const char *name = entry[length] ? string_copy(entry, length) : "";
    const char *value = *name ? string_trim(entry + length + 1) : "";
    if (string_equals(name, "key"))
        return parse_key_entry(exercise, value);
    if (string_equals(name, "tolerance"))
        return parse_tolerance(exercise, value);
    if (string_equals(name, "feedback"))
        return parse_feedback(exercise, value);
    if (string_equals(name, "points"))
        return (exercise->points = parse_points(value)) > 0;
    if (string_equals(name, "ask") && !exercise->prompt.count)
        exercise->prompt = prose_parse(value);
    else if (string_equals(name, "explain") && !exercise->explanation.count)
        exercise->explanation = prose_parse(value);
    else if (string_equals(name, "hint"))
        APPEND(exercise->hints, exercise->hint_count, prose_parse(value));
    else if (string_equals(name, "given"))
        exercise->setup = string_format("%s%s\n", exercise->setup ? exercise->setup : "", value);
    else if (string_equals(name, "choose") && string_is_one_of(value, "several one"))
        exercise->is_multi_select = string_equals(value, "several");
    else if (string_equals(name, "working") && string_is_one_of(value, "derive show"))
        exercise->derivation =
            string_equals(value, "show") ? DERIVATION_OF_GIVEN_RESULT : DERIVATION_REQUIRED;
    else
        return set_error(
            "`%s` is not expected here. A question has `ask:`, then `key:` or choices, and "
            "may have `given:`, `hint:`, `explain:`, `points:`, `tolerance:`, `feedback:`, "
            "`working: derive`, `working: show` and `choose: several`.",
            entry);
    return true;
}

const Exercise *exercise_parse(const char *text, int line) {
    Exercise *exercise = NEW(Exercise);
    exercise->line = line;
    exercise->points = ONE_POINT;
    for (int count = 0; *text; count++) {
        if (count == MAX_ENTRIES)
            return set_error("A question may have %d lines at most.", MAX_ENTRIES);
        const char *entry = read_next_entry(&text);
        if (*entry && !parse_entry(exercise, entry))
            return NULL;
    }
    if (!exercise->prompt.count)
        return set_error("This question has no `ask:`.");
    if (exercise->key ? exercise->choice_count > 0 : exercise->choice_count < 2)
        return set_error("A question needs either a `key:` or at least two choices.");
    if (!exercise->key && (exercise->tolerance > 0 || exercise->derivation != DERIVATION_OPTIONAL))
        return set_error(
            "`tolerance:` and `working:` need a `key:`, and this question has choices.");
    return exercise;
}

static const char *remove_entry_answer(const char *entry) {
    if (string_starts_with(entry, "- ["))
        return string_format("- [?%s", find_closing_bracket(entry + strlen("- [")));
    const char *name = string_copy(entry, strcspn(entry, ":"));
    if (string_equals(name, "key") && !strpbrk(entry + strlen(name), ASCII_LETTERS "[") &&
        !strchr(entry, ','))
        return "key: 0";
    return string_is_one_of(name, "hint explain feedback tolerance") ? "" : entry;
}

const char *remove_question_answers(const char *text) {
    bool is_result_given = exercise_parse(text, 0)->derivation == DERIVATION_OF_GIVEN_RESULT;
    StringBuffer result = {0};
    while (*text) {
        const char *entry = read_next_entry(&text);
        if (!is_result_given || !string_starts_with(entry, "key:"))
            entry = remove_entry_answer(entry);
        buffer_printf(&result, *entry ? "%s\n" : "%s", entry);
    }
    return buffer_get_string(&result);
}

int parse_points(const char *text) {
    const char *decimals = text + strspn(text, "0123456789");
    decimals += *decimals == '.';
    size_t decimal_count = strspn(decimals, "0123456789");
    double points = decimals[decimal_count] || decimal_count > 2 ? 0 : strtod(text, NULL);
    if (points > 0 && points <= MAX_POINTS)
        return (int)lround(points * ONE_POINT);
    set_error("`%s` is not a number of points from 0.01 to %d, with two decimals at most.", text,
              MAX_POINTS);
    return 0;
}

const char *format_points(int points) {
    return string_format("%.10g", (double)points / ONE_POINT);
}

const char *format_points_with_unit(int points) {
    return string_format("%s point%s", format_points(points), points == ONE_POINT ? "" : "s");
}
