#include "tutor/lesson/answer_filter.h"

#include "render/math.h"
#include "runtime/heap.h"
#include "syntax/glyphs.h"

#include <ctype.h>
#include <string.h>

// An answer shorter than this, such as 1/2, may recur by coincidence, so it is removed only up to
// the next question or heading.
enum { MIN_DISTINCTIVE_BYTES = 6 };
// One shorter than this, such as 2, is removed only where it is a whole result.
enum { MIN_SEARCHED_BYTES = 3 };
// Wide enough that no answer is wrapped.
enum { UNWRAPPED_WIDTH = 1000 };

typedef struct {
    Expr value;       // NULL for a distribution
    const char *text; // as it is printed
} KnownAnswer;

typedef struct {
    int count;
    int first_recent; // the index of the first answer since the last heading or question
    KnownAnswer *items;
} AnswerList;

static bool is_operand_character(char character) {
    return isalnum((unsigned char)character) || character == '/' || character == '^';
}

static bool contains_formula(const char *text, const char *formula) {
    size_t length = strlen(formula);
    for (const char *match = text; (match = strstr(match, formula)); match++)
        if ((match == text || !is_operand_character(match[-1])) &&
            !is_operand_character(match[length]))
            return true;
    return false;
}

// Returns whether `text`, or `value`, which may be NULL, repeats one of `answers`.
static bool repeats_answer(const AnswerList *answers, const char *text, Expr value) {
    for (int k = 0; k < answers->count; k++) {
        KnownAnswer answer = answers->items[k];
        size_t length = strlen(answer.text);
        if ((k >= answers->first_recent || length >= MIN_DISTINCTIVE_BYTES) &&
            ((value && value == answer.value) || string_equals(text, answer.text) ||
             (length >= MIN_SEARCHED_BYTES && contains_formula(text, answer.text))))
            return true;
    }
    return false;
}

static void add_answer(AnswerList *answers, const Problem *problem) {
    const AnswerKey *key = &problem->key;
    answers->first_recent = answers->count;
    if (!problem->exercise->key || problem->exercise->derivation == DERIVATION_OF_GIVEN_RESULT)
        return;
    Expr value = key->dist ? NULL : key->formula;
    const char *text = render_message(problem->answer, NOTATION_UNICODE);
    APPEND(answers->items, answers->count, (KnownAnswer){value, text});
    if (value)
        APPEND(answers->items, answers->count,
               (KnownAnswer){value, render_expr(value, NOTATION_UNICODE)});
    if (value && ex_is_closed(value))
        APPEND(answers->items, answers->count,
               (KnownAnswer){value, render_message(format_rounded(value), NOTATION_UNICODE)});
}

static ReportList filter_reports(const AnswerList *answers, ReportList reports) {
    reports.items = COPY_ARRAY(reports.items, reports.count, 0);
    for (int k = 0; k < reports.count; k++) {
        const Report *report = reports.items[k];
        const Field *field = report_find_field(report, "exact");
        // The text of a `check` statement is itself an answer.
        bool is_check = report_find_field(report, "verdict");
        const char *text = render_report(report, &(Style){.width = UNWRAPPED_WIDTH});
        bool is_recent = answers->first_recent < answers->count;
        if (!(is_check && is_recent) && !repeats_answer(answers, text, field ? field->expr : NULL))
            continue;
        Report *notice = NEW(Report);
        notice->source = is_check ? NULL : report->source;
        report_add_note(notice, "(This output is left to the solutions.)");
        reports.items[k] = notice;
    }
    return reports;
}

static const Message **filter_spans(const AnswerList *answers, Prose prose, const Message **spans) {
    spans = COPY_ARRAY(spans, prose.count, 1);
    for (int k = 0; k < prose.count; k++)
        if (prose.spans[k].kind == SPAN_EXPRESSION &&
            repeats_answer(answers, render_message(spans[k], NOTATION_UNICODE), NULL))
            spans[k] = format_message("______");
    return spans;
}

static bool is_solution_heading(const LessonPart *part) {
    const char *letters =
        part->prose.count == 1 ? extract_lowercase_letters(part->prose.spans[0].text) : NULL;
    return part->level > 1 &&
           string_is_one_of(letters, "solution solutions answer answers answerkey workedsolution "
                                     "workedsolutions solutiontoquestion");
}

const PartResult *remove_answers(const Lesson *lesson, const PartResult *results) {
    PartResult *filtered = COPY_ARRAY(results, lesson->part_count, 1);
    AnswerList answers = {0};
    int solution_level = 0; // of the heading of the section being omitted
    for (int k = 0; k < lesson->part_count; k++) {
        const LessonPart *part = &lesson->parts[k];
        if (part->kind == PART_HEADING) {
            answers.first_recent = answers.count;
            if (!solution_level || part->level <= solution_level)
                solution_level = is_solution_heading(part) ? part->level : 0;
        }
        if (results[k].problem)
            add_answer(&answers, results[k].problem);
        else if (solution_level)
            filtered[k] = (PartResult){.is_omitted = true};
        else if (results[k].spans)
            filtered[k].spans = filter_spans(&answers, part->prose, results[k].spans);
        else if (part->kind != PART_HIDDEN && results[k].reports.count)
            filtered[k].reports = filter_reports(&answers, results[k].reports);
    }
    return filtered;
}
