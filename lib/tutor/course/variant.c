#include "tutor/course/variant.h"

#include "runtime/checksum.h"
#include "runtime/heap.h"
#include "runtime/self_checks.h"
#include "tutor/course/data_access.h"

#include <inttypes.h>
#include <string.h>

static uint64_t compute_text_checksum(const char *text) {
    return compute_checksum(text, strlen(text));
}

// Each problem has its own generator, so that a change to one leaves the numbers of the others.
static RandomGenerator *create_generator(const Assignment *assignment, Student student,
                                         int number) {
    uint64_t hash = compute_text_checksum(
        string_format("%d\n%s\n%s\n%s", number, student.id, assignment->title, assignment->seed));
    return random_create((unsigned long)(hash ^ hash >> 32U));
}

// Returns `text` with LF line endings and without its HTML comments, which only the author sees.
static const char *clean_lesson_text(const char *text) {
    StringBuffer result = {0};
    while (text && *text) {
        const char *end = string_starts_with(text, "<!--") ? strstr(text, "-->") : NULL;
        if (!end && *text != '\r')
            buffer_append_char(&result, *text);
        text = end ? end + strlen("-->") : text + 1;
    }
    return string_trim(buffer_get_string(&result));
}

const Variant *draw_variant(const Assignment *assignment, Student student) {
    Variant *variant = NEW(Variant);
    variant->file = assignment->introduction.file;
    variant->introduction = clean_lesson_text(
        template_expand(assignment->introduction, create_generator(assignment, student, 0)));
    StringBuffer contents = {0};
    StringList used_files = {0};
    for (int k = 0; k < assignment->problem_count && !has_error(); k++) {
        RandomGenerator *random = create_generator(assignment, student, k + 1);
        ProblemSpec spec = choose_spec_template(assignment->problems[k], used_files, random);
        string_list_add_unique(&used_files, spec.template.file);
        VariantProblem problem = {.source = draw_problem(spec, random)};
        problem.source.text = clean_lesson_text(problem.source.text);
        buffer_printf(&contents, "%s\n", problem.source.text);
        APPEND(variant->problems, variant->problem_count, problem);
    }
    buffer_printf(&contents, "%s\n%s", assignment->title, student.id);
    variant->header = (CourseHeader){
        assignment->title, student.id, student.name,
        string_format("%016" PRIx64, compute_checksum(contents.bytes, contents.length))};
    return has_error() ? NULL : variant;
}

// Sets an error and returns false if the key of `item` is not equivalent to the `recorded` answer.
static bool check_recorded_answer(const ProblemSet *set, const Variant *variant,
                                  const ProblemItem *item, const char *recorded) {
    const char *derived = recorded ? problem_format_answer(item->problem) : NULL;
    if (string_equals(recorded, derived))
        return true;
    Session *session = session_create(set->commands, (SessionHost){0});
    Grade grade;
    bool is_same =
        problem_grade_answer(session, item->problem, recorded, &grade) && grade.correct == YES;
    session_close(session);
    return discard_optional_error() &&
           (is_same ||
            set_error("%s: The answer to %s was `%s` when it was assigned, and is now derived as "
                      "`%s`. If that is right, delete the line `@answer %s` of that problem.",
                      variant->file, format_item_label(set, item), recorded, derived,
                      string_copy(&item->letter, 1)));
}

// Returns the answer that `problem` records for `item`, or NULL.
static const char *get_recorded_answer(const VariantProblem *problem, const ProblemItem *item) {
    int index = item->letter - 'a';
    return index < problem->answers.count ? problem->answers.items[index] : NULL;
}

// Appends `problem` to `set`. Sets an error and returns false if it fails, or a key differs from
// its recorded answer.
static bool add_problem(ProblemSet *set, const Variant *variant, const VariantProblem *problem) {
    int first = set->item_count;
    if (!problem_set_add(set, evaluate_problem(set, problem->source), NULL))
        return false;
    for (const ProblemItem *item = set->items + first; item < set->items + set->item_count; item++)
        if (!check_recorded_answer(set, variant, item, get_recorded_answer(problem, item)))
            return false;
    return true;
}

// Appends `problem` to `set` without testing its keys numerically, if each has exactly the text of
// its recorded answer, which passed those tests when it was assigned. Otherwise returns false with
// the problems of `set` unchanged, and may set an error.
static bool add_verified_problem(ProblemSet *set, const VariantProblem *problem) {
    if (!problem->answers.count)
        return false;
    ProblemSet extended = *set;
    bool was_enabled = enable_self_checks(false);
    bool is_added = problem_set_add(&extended, evaluate_problem(set, problem->source), NULL);
    enable_self_checks(was_enabled);
    for (int k = set->item_count; k < extended.item_count; k++) {
        ProblemItem *item = &extended.items[k];
        if (!string_equals(get_recorded_answer(problem, item),
                           problem_format_answer(item->problem)))
            return false;
        Problem *validated = COPY(item->problem);
        validated->key.is_validated = true;
        item->problem = validated;
    }
    *set = extended;
    return is_added;
}

ProblemSet *evaluate_variant(const Command *const *commands, const Variant *variant,
                             StringList *data_paths) {
    ProblemSet *set = problem_set_create(commands, NULL, 0, true);
    const char *name = get_file_name(variant->file);
    begin_data_access(
        variant->is_parsed ? string_copy(variant->file, (size_t)(name - variant->file)) : NULL);
    bool succeeded = true;
    for (int k = 0; succeeded && k < variant->problem_count; k++)
        succeeded = add_verified_problem(set, &variant->problems[k]) ||
                    (discard_optional_error() && add_problem(set, variant, &variant->problems[k]));
    succeeded = succeeded && problem_set_introduce(set, variant->file, variant->introduction);
    DataAccessLog log = end_data_access();
    if (data_paths)
        *data_paths = log.paths;
    if (!succeeded && variant->is_parsed && log.missing_name && discard_optional_error())
        return set_io_error("\"%s\" needs the data file \"%s\" in the same directory.",
                            variant->file, log.missing_name);
    return succeeded ? set : NULL;
}

// Appends the lesson source `text` to `out`, with the answers removed from each question block.
static void append_without_answers(StringBuffer *out, const char *text) {
    const Lesson *lesson = lesson_parse(text, "");
    StringList lines = split_text_lines(text);
    int next = 0;
    for (int k = 0; k <= lesson->part_count; k++) {
        const LessonPart *part = k < lesson->part_count ? &lesson->parts[k] : NULL;
        if (part && !part->exercise)
            continue;
        for (; next < lines.count && (!part || next < part->line); next++)
            buffer_printf(out, "%s\n", lines.items[next]);
        if (!part)
            return;
        // The block may be indented, or inside a quotation.
        const char *fence = lines.items[next - 1];
        StringList entries = split_text_lines(remove_question_answers(part->text));
        for (int j = 0; j + 1 < entries.count; j++) {
            for (size_t column = 0; column < strcspn(fence, "`~"); column++)
                buffer_append_char(out, fence[column] == '>' ? '>' : ' ');
            buffer_printf(out, "%s\n", entries.items[j]);
        }
        next += split_text_lines(part->text).count - 1;
    }
}

const char *format_variant(const Variant *variant, const ProblemSet *set, CourseFileKind kind) {
    StringBuffer text = {0};
    append_course_header(&text, kind, variant->header);
    if (kind == FILE_VARIANT)
        buffer_append(&text, "\n@note To answer it, start priori and type: homework \"NAME OF THIS "
                             "FILE\"\n");
    buffer_printf(&text, "\n%s\n", variant->introduction);
    for (int number = 1; number <= variant->problem_count; number++) {
        const ProblemText *source = &variant->problems[number - 1].source;
        buffer_append(&text, "\n@problem");
        if (source->points)
            buffer_printf(&text, " points %s", format_points(source->points));
        buffer_append_char(&text, '\n');
        for (int k = 0; kind == FILE_KEY && k < set->item_count; k++)
            if (set->items[k].problem_number == number)
                buffer_printf(&text, "@answer %c %s\n", set->items[k].letter,
                              problem_format_answer(set->items[k].problem));
        if (kind == FILE_KEY)
            buffer_printf(&text, "%s\n", source->text);
        else
            append_without_answers(&text, source->text);
    }
    buffer_append(&text, "\n@end\n");
    return buffer_get_string(&text);
}

// Parses `text`, the rest of an `@answer` line: a letter and the answer to that part.
static bool parse_recorded_answer(Variant *variant, const char *text) {
    if (!variant->problem_count || *text < 'a' || *text > 'z' || text[1] != ' ')
        return set_error("Expected `@answer LETTER ANSWER` after a `@problem` line.");
    StringList *answers = &variant->problems[variant->problem_count - 1].answers;
    while (answers->count <= *text - 'a')
        APPEND(answers->items, answers->count, NULL);
    answers->items[*text - 'a'] = string_trim(text + 1);
    return true;
}

static bool begin_problem(Variant *variant, const char *text) {
    if (variant->problem_count == MAX_ASSIGNMENT_PROBLEMS)
        return set_limit_error("There may be %d problems at most.", MAX_ASSIGNMENT_PROBLEMS);
    const char *points = match_directive(text, "points");
    ProblemText source = {
        string_format("%s, problem %d", variant->file, variant->problem_count + 1),
        .points = *text ? parse_points(points ? points : text) : 0};
    APPEND(variant->problems, variant->problem_count, (VariantProblem){.source = source});
    return !has_error();
}

const Variant *parse_variant(Template file, CourseFileKind kind) {
    if (!file.text)
        return NULL;
    Variant *variant = NEW(Variant);
    variant->file = file.file;
    variant->is_parsed = true;
    StringList lines = split_text_lines(file.text);
    StringBuffer body = {0};
    int index = parse_course_header(lines, kind, &variant->header);
    if (!index)
        return prefix_error(file.file);
    for (; index < lines.count; index++) {
        const char *line = lines.items[index], *problem = match_directive(line, "@problem");
        const char *answer = match_directive(line, "@answer");
        bool is_end = match_directive(line, "@end");
        if (problem || is_end) {
            int count = variant->problem_count;
            *(count ? &variant->problems[count - 1].source.text : &variant->introduction) =
                buffer_get_string(&body);
            body = (StringBuffer){0};
        } else if (!answer && !match_directive(line, "@note")) {
            buffer_printf(&body, "%s\n", line);
        }
        if (is_end && variant->problem_count)
            return variant;
        if ((problem && !begin_problem(variant, problem)) ||
            (answer && !parse_recorded_answer(variant, answer)))
            return prefix_error(string_format("%s:%d", file.file, index + 1));
    }
    return set_error("%s: It is incomplete: its last line, `@end`, is missing.", file.file);
}
