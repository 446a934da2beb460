#include "tutor/lesson/exercise.h"

#include "algebra/simplify.h"
#include "interp/evaluate.h"
#include "render/math.h"
#include "runtime/budget.h"
#include "runtime/heap.h"
#include "syntax/grammar_tutor.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

static Truth get_report_truth(const Report *report) {
    const Field *field = report_find_field(report, "verdict");
    const char *verdict = field ? render_message(field->message, NOTATION_PLAIN) : NULL;
    if (string_is_one_of(verdict, "correct incorrect"))
        return string_equals(verdict, "correct") ? YES : NO;
    field = report_find_field(report, "invariant");
    field = field ? field : report_find_field(report, "proper");
    if (field)
        return field->kind == FIELD_TRUTH ? field->truth : UNKNOWN;
    field = report_find_field(report, "exact");
    Expr value = field ? field->expr : NULL;
    return value == ex_bool(true) ? YES : value == ex_bool(false) ? NO : UNKNOWN;
}

static bool evaluate_choice(Session *session, const Problem *problem, int index) {
    ExerciseChoice choice = problem->exercise->choices[index];
    const Report *report = choice.test ? run_hidden_statements(session, choice.test) : NULL;
    session_restore_snapshot(session, problem->snapshot);
    Truth truth = report ? get_report_truth(report) : YES;
    if (truth == UNKNOWN)
        return set_error("The test `%s` does not evaluate to true or false.", report->source);
    problem->is_correct[index] = (truth == YES) == choice.expected;
    return !has_error();
}

static const Message *format_choice_letter(int index) {
    return format_message("%s", string_format("%c", 'A' + index));
}

static bool evaluate_choices(Session *session, Problem *problem) {
    const Exercise *exercise = problem->exercise;
    problem->choices = NEW_ARRAY(const Message *, exercise->choice_count);
    problem->is_correct = NEW_ARRAY(bool, exercise->choice_count);
    int correct_count = 0;
    for (int k = 0; k < exercise->choice_count; k++) {
        problem->choices[k] = prose_evaluate(session, exercise->choices[k].text);
        if (!problem->choices[k] || !evaluate_choice(session, problem, k))
            return false;
        if (problem->is_correct[k])
            problem->answer = message_join(problem->answer, ", ", format_choice_letter(k));
        correct_count += problem->is_correct[k];
    }
    if (!problem->answer)
        problem->answer = format_message("none");
    return exercise->is_multi_select || exercise->is_key_withheld || correct_count == 1 ||
           set_error("%d choices are correct. Make exactly one correct, or add `choose: several`.",
                     correct_count);
}

static const Message *format_key_answer(const AnswerKey *key) {
    const Distribution *dist = key->dist;
    if (!dist)
        return format_value(key->kind == KEY_FORMULA ? ex_simplify(key->formula, key->assumptions)
                                                     : key->formula);
    bool is_named = dist_is_kind(dist, DIST_POINT | DIST_FAMILY | DIST_MIXTURE) || !dist->kernel;
    return is_named ? dist_format(dist) : format_message("$∝ %m$", round_for_display(dist->kernel));
}

static bool is_numerical_value(Expr e) {
    bool is_list = ex_is_call(e, FN_LIST);
    return ex_is_closed(e) && !(is_list && ex_is_call(e->args[0], FN_LIST));
}

static bool evaluate_key(Session *session, Problem *problem) {
    Context context = {
        .session = session, .state = session_get_state(session), .report = NEW(Report)};
    budget_reset();
    const AstNode *node = parse_exercise_key(problem->exercise->key, create_parse_scope(&context));
    if (!node || !compute_answer_key(&context, node, &problem->key))
        return false;
    const Exercise *exercise = problem->exercise;
    if (exercise->tolerance > 0 && (problem->key.dist || !is_numerical_value(problem->key.formula)))
        return set_error(
            "`tolerance:` needs a key that is a number or a list of numbers, and `%s` is not.",
            exercise->key);
    problem->key.tolerance = exercise->tolerance;
    problem->key.is_tolerance_relative = exercise->is_tolerance_relative;
    problem->state = context.state;
    problem->answer = format_key_answer(&problem->key);
    return !has_error();
}

// Returns the index of the choice whose letter is `name`, or whose text starts with it; −1 if there
// is none.
static int find_choice(const Exercise *exercise, const char *name) {
    int letter_index = tolower((unsigned char)*name) - 'a';
    if (!name[1] && letter_index >= 0 && letter_index < exercise->choice_count)
        return letter_index;
    for (int k = 0; k < exercise->choice_count; k++)
        if (exercise->choices[k].text.count &&
            string_starts_with(exercise->choices[k].text.spans[0].text, name))
            return k;
    return -1;
}

// Sets an error and returns false unless the wrong answer of `feedback` can be evaluated.
static bool check_feedback_answer(Session *session, const Problem *problem,
                                  ExerciseFeedback feedback) {
    if (!problem->exercise->key)
        return find_choice(problem->exercise, feedback.answer) >= 0 ||
               set_error("`feedback: [%s]` names no choice by its letter or its first words.",
                         feedback.answer);
    Context context = {.session = session, .state = problem->state, .report = NEW(Report)};
    const AstNode *steps = parse_reply(feedback.answer, create_parse_scope(&context));
    if (steps && answer_init(&(Answer){0}, &context, &problem->key,
                             steps->children[steps->count - 1], false))
        return true;
    const Message *cause = error_get_current()->message;
    return error_recover_from(ERRORS_REJECTED) &&
           set_error("In `feedback: [%s]`: %p", feedback.answer, cause);
}

static bool evaluate_feedback(Session *session, Problem *problem) {
    const Exercise *exercise = problem->exercise;
    problem->feedback = NEW_ARRAY(const Message *, exercise->feedback_count + 1);
    for (int k = 0; k < exercise->feedback_count; k++)
        if (!check_feedback_answer(session, problem, exercise->feedback[k]) ||
            !(problem->feedback[k] = prose_evaluate(session, exercise->feedback[k].text)))
            return false;
    return true;
}

static bool init_problem(Session *session, Problem *problem) {
    const Exercise *exercise = problem->exercise;
    if (exercise->setup && !run_hidden_statements(session, exercise->setup))
        return false;
    problem->snapshot = session_get_snapshot(session);
    problem->prompt = prose_evaluate(session, exercise->prompt);
    if (!has_error() && exercise->explanation.count)
        problem->explanation = prose_evaluate(session, exercise->explanation);
    problem->hints = NEW_ARRAY(const Message *, exercise->hint_count + 1);
    for (int k = 0; k < exercise->hint_count && !has_error(); k++)
        problem->hints[k] = prose_evaluate(session, exercise->hints[k]);
    return !has_error() && (exercise->key ? evaluate_key : evaluate_choices)(session, problem) &&
           evaluate_feedback(session, problem);
}

const Problem *problem_create(Session *session, const Exercise *exercise) {
    Problem *problem = NEW(Problem);
    problem->exercise = exercise;
    const Snapshot *snapshot = session_get_snapshot(session);
    bool was_untrusted = session_is_untrusted(session);
    // The key comes from the lesson file, so it is untrusted, like the lesson's script blocks.
    session_set_untrusted(session, true);
    bool succeeded = init_problem(session, problem);
    session_set_untrusted(session, was_untrusted);
    session_restore_snapshot(session, snapshot);
    return succeeded ? problem : NULL;
}

// Parses the choice letters in `answer` ("a", "(b)", "a, c and d", "acd") into `selected`. Returns
// false if they are invalid for `exercise`.
static bool parse_choice_letters(const Exercise *exercise, const char *answer, bool *selected) {
    int count = 0;
    if (exercise->is_multi_select && string_equals(answer, "none"))
        return true;
    for (const char *cursor = answer; *cursor; cursor++) {
        int index = tolower((unsigned char)*cursor) - 'a';
        if (string_starts_with(cursor, " and "))
            cursor += strlen(" and");
        else if (index >= 0 && index < exercise->choice_count)
            count += !selected[index], selected[index] = true;
        else if (!strchr(" ,.()", *cursor))
            return false;
    }
    return exercise->is_multi_select ? count > 0 : count == 1;
}

// If `answer` is "yes" or "no", returns the letter of the choice that starts with that word.
// Otherwise returns `answer`.
static const char *convert_yes_no_to_letter(const Problem *problem, const char *answer) {
    size_t length = strlen(answer);
    bool is_yes_or_no = strcasecmp(answer, "yes") == 0 || strcasecmp(answer, "no") == 0;
    for (int k = 0; is_yes_or_no && k < problem->exercise->choice_count; k++) {
        const char *choice = render_message(problem->choices[k], NOTATION_PLAIN);
        if (strncasecmp(choice, answer, length) == 0 && strchr(".,:", choice[length]))
            return string_format("%c", 'a' + k);
    }
    return answer;
}

static bool grade_choices(const Problem *problem, const char *answer, Grade *grade) {
    const Exercise *exercise = problem->exercise;
    bool *selected = NEW_ARRAY(bool, exercise->choice_count), missing = false, extra = false;
    if (!parse_choice_letters(exercise, convert_yes_no_to_letter(problem, answer), selected))
        return set_error(exercise->is_multi_select ? "Type letters from A to %p, or `none`."
                                                   : "Type one letter, from A to %p.",
                         format_choice_letter(exercise->choice_count - 1));
    for (int k = 0; k < exercise->choice_count; k++) {
        missing |= problem->is_correct[k] && !selected[k];
        extra |= selected[k] && !problem->is_correct[k];
    }
    *grade = (Grade){.correct = missing || extra ? NO : YES};
    if (exercise->is_multi_select && grade->correct == NO)
        grade->diagnosis =
            format_message(extra ? "Not all of those hold." : "There is more that holds.");
    return true;
}

static bool matches_feedback(const Problem *problem, const char *answer, const Grade *grade,
                             const char *expected) {
    const Exercise *exercise = problem->exercise;
    if (!exercise->key) {
        bool *selected = NEW_ARRAY(bool, exercise->choice_count);
        int index = find_choice(exercise, expected);
        parse_choice_letters(exercise, convert_yes_no_to_letter(problem, answer), selected);
        return index >= 0 && selected[index] && !problem->is_correct[index];
    }
    Context *context = grade->last_answer->context;
    const AstNode *steps = parse_reply(expected, create_parse_scope(context));
    bool is_same =
        steps && !grade->is_last_correct && is_same_answer(grade->last_answer, context, steps);
    return error_recover_from(ERRORS_REJECTED) && is_same;
}

int problem_find_feedback(const Problem *problem, const char *answer, const Grade *grade) {
    for (int k = 0; grade->correct == NO && k < problem->exercise->feedback_count; k++)
        if (matches_feedback(problem, answer, grade, problem->exercise->feedback[k].answer))
            return k;
    return -1;
}

static bool grade_reply(Session *session, const Problem *problem, const char *answer,
                        Grade *grade) {
    // `grade` refers to the context after this returns.
    Context *context = NEW(Context);
    *context = (Context){.session = session, .state = problem->state, .report = NEW(Report)};
    const AstNode *steps = parse_reply(answer, create_parse_scope(context));
    return steps && grade_working(context, &problem->key, steps, WORKING_REPLY, grade);
}

bool problem_grade_within_budget(Session *session, const Problem *problem, const char *answer,
                                 Grade *grade) {
    *grade = (Grade){0};
    if (!(problem->exercise->key ? grade_reply(session, problem, answer, grade)
                                 : grade_choices(problem, answer, grade)))
        return false;
    int index = problem_find_feedback(problem, answer, grade);
    if (index >= 0)
        grade->diagnosis = grade->step_count > 1
                               ? message_join(grade->diagnosis, " ", problem->feedback[index])
                               : problem->feedback[index];
    return !has_error();
}

bool problem_grade_answer(Session *session, const Problem *problem, const char *answer,
                          Grade *grade) {
    budget_reset();
    return problem_grade_within_budget(session, problem, answer, grade);
}

const char *problem_format_answer(const Problem *problem) {
    if (problem->exercise->key)
        return problem->key.dist ? render_message(problem->answer, NOTATION_PLAIN)
                                 : render_expr(problem->key.formula, NOTATION_PLAIN);
    StringBuffer letters = {0};
    for (const char *cursor = render_message(problem->answer, NOTATION_PLAIN); *cursor; cursor++)
        buffer_append_char(&letters, (char)tolower((unsigned char)*cursor));
    return buffer_get_string(&letters);
}

const Message *problem_format_prompt(const Problem *problem) {
    if (problem->exercise->derivation == DERIVATION_OF_GIVEN_RESULT)
        return format_message("%p %p.", problem->prompt, problem->answer);
    return format_message(problem->exercise->is_multi_select ? "%p Choose all that apply." : "%p",
                          problem->prompt);
}

void problem_report_choices(Report *report, const Problem *problem, const char *indent) {
    for (int k = 0; k < problem->exercise->choice_count; k++) {
        report_add_text(report, "%s%p.  %p", indent, format_choice_letter(k), problem->choices[k]);
        report->blocks[report->block_count - 1].reply = string_format("%c", 'a' + k);
    }
}

// Returns whether a student is likely to derive the answer to `key` as a kernel without recognising
// its family.
static bool should_show_kernel(const AnswerKey *key) {
    const Distribution *dist = key->dist;
    return dist_get_family(dist) && dist->kernel && dist->dimension == 1 &&
           (key->kind == KEY_TRANSFORM || key->kind == KEY_PREDICTIVE ||
            (key->kind == KEY_PRIOR && key->steps->count));
}

void problem_report_solution(Report *report, const Problem *problem) {
    // The steps of a query key only derive the posterior, so omit them if there is an explanation.
    if (!problem->key.query || !problem->explanation)
        derivation_append(report_add_steps(report), problem->key.steps);
    Expr kernel = should_show_kernel(&problem->key) ? problem->key.dist->kernel : NULL;
    report_add_result(report, kernel ? "Answer: %p, which is $∝ %m$" : "Answer: %p",
                      problem->answer, kernel ? round_for_display(kernel) : NULL);
    if (problem->explanation)
        report_add_text(report, "%p", problem->explanation);
}
