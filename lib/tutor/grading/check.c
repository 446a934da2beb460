// The `check` command, which grades a student's answer and diagnoses the likely mistake, and the
// `hint` command, which shows the next step of its derivation.
#include "commands/commands.h"
#include "expr/lists.h"
#include "runtime/heap.h"
#include "session/session.h"
#include "tutor/grading/grade.h"
#include "tutor/grading/hints.h"

// Stores the `key` clause for `hint`, which starts over unless the model and the text of the clause
// are unchanged. `check` is the statement that a later line may continue, or NULL.
static void store_question(const Context *context, const AstNode *key, const AstNode *check) {
    HintState *state = session_get_hint_state(context->session);
    bool is_same = state->model == context->state.model &&
                   string_equals(ast_get_source(state->key), ast_get_source(key));
    *state = (HintState){context->state.model, key, is_same ? state->shown_count : 0,
                         check || !is_same ? check : state->check};
}

// Returns the previous `check` statement extended by the steps of the current one, which has no
// key.
static const AstNode *extend_previous_check(const Context *context) {
    const HintState *state = session_get_hint_state(context->session);
    const AstNode *added = ast_find_clause(context->statement, "steps");
    if (!state->check || state->model != context->state.model) {
        set_error_at(
            added->start,
            "A line that starts with `%s` continues a `check`, and there is none in progress.",
            added->children[0]->text);
        return set_error_hint("Start with what is asked, as in `check posterior ~ Beta(2, 3)`.");
    }
    AstNode *check = ast_build(AST_COMMAND, "check", 0, NULL);
    ast_add_clause(check, "key", ast_find_item(state->check, "key"));
    AstNode *steps = ast_add_clause(check, "steps", NULL);
    const AstNode *earlier = ast_find_clause(state->check, "steps");
    for (int k = 0; k < earlier->count + added->count; k++)
        ast_append(steps,
                   k < earlier->count ? earlier->children[k] : added->children[k - earlier->count]);
    return check;
}

static void report_grade(Report *report, Grade grade) {
    static const char *const verdicts[] = {
        [UNKNOWN] = "undecided", [NO] = "incorrect", [YES] = "correct"};
    report_grade_verdict(report, grade, "Incorrect.");
    report_set_message(report, "verdict", format_message(verdicts[grade.correct]));
    report_set_message(report, "diagnosis", grade.diagnosis);
    report_set_formula(report, "condition", grade.correct == YES ? grade.side_condition : NULL);
    report_set_number(report, "first_error", grade.first_error ? ex_int(grade.first_error) : NULL);
    // A list of symbols is written as an array of their names.
    ExprList mistakes = {0}, steps = {0};
    for (int kind = 0; kind < MISTAKE_KIND_COUNT; kind++)
        if (grade.mistakes & 1U << kind)
            exprs_add(&mistakes, ex_symbol(get_mistake_name((MistakeKind)kind)));
    for (int k = 0; k < grade.step_count; k++)
        exprs_add(&steps, ex_symbol(get_step_verdict_name(grade.steps[k])));
    report_set_formula(report, "mistakes", exprs_to_expr(mistakes));
    report_set_formula(report, "working", exprs_to_expr(steps));
}

static bool run_check(Context *context) {
    const AstNode *check = ast_find_clause(context->statement, "key")
                               ? context->statement
                               : extend_previous_check(context);
    // Computing the key may reparameterise the model, so use a copy of `context`.
    Context scratch = *context;
    AnswerKey key;
    Grade grade;
    if (!check || !compute_answer_key(&scratch, ast_find_item(check, "key"), &key) ||
        !grade_working(&scratch, &key, ast_find_clause(check, "steps"), WORKING_CHECK, &grade))
        return false;
    store_question(context, key.node, check);
    report_grade(context->report, grade);
    return true;
}

const Command check_command = {
    .name = "check",
    .group = "Learn",
    .usage = "check fisher | loglik | score | curvature [for PARAMS] = EXPR\n"
             "check prior | posterior [PARAM] ~ DIST\n"
             "check prior | posterior [PARAM] propto EXPR [on RANGE]\n"
             "check jeffreys [for PARAMS] propto EXPR\n"
             "check likelihood = EXPR\n"
             "check predict [prior] ~ DIST\n"
             "check transform NAME = EXPR propto EXPR\n"
             "check decide | posterior risk | mle = EXPR\n"
             "check [integrated] risk RULE = EXPR\n"
             "check EXPR = EXPR [= EXPR ...]",
    .summary = "Mark your answer or working, and name the mistake",
    .details =
        "Any equivalent form is right. A decimal is right if it is the true value rounded to "
        "the digits that you give, two significant ones at least.\n"
        "Join the steps of your working with `=`, `propto` or `~`; a line that starts with one of "
        "them continues it. The first wrong step is named.\n"
        "`loglik`, `score` and `curvature` are the log-likelihood of one observation and its "
        "first two derivatives. After a wrong answer, `hint` shows one step.",
    .example = "prior jeffreys poisson\n"
               "check prior propto 1/theta\n"
               "check posterior ~ Gamma(sum(y) + 1/2, n)",
    .words = "fisher likelihood loglik score curvature prior posterior predict transform decide "
             "mle risk "
             "integrated jeffreys propto for on",
    .run = run_check,
};

static bool run_hint(Context *context) {
    HintState *state = session_get_hint_state(context->session);
    const AstNode *node = ast_find_item(context->statement, "key");
    if (!node && state->model != context->state.model) {
        set_error("There is no answer in progress to give a hint for.");
        return set_error_hint(
            "Try `check` first, or say what you are working on: `hint posterior`.");
    }
    Context scratch = *context;
    scratch.report = NEW(Report);
    AnswerKey key;
    if (!compute_answer_key(&scratch, node ? node : state->key, &key))
        return false;
    HintList hints = derive_hints(&scratch, &key);
    if (has_error())
        return false;
    store_question(context, key.node, NULL);
    int index = state->shown_count < hints.count ? state->shown_count++ : hints.count - 1;
    report_add_text(context->report, "%p", format_hint(hints, index));
    return true;
}

const Command hint_command = {
    .name = "hint",
    .group = "Learn",
    .usage =
        "hint\nhint fisher | prior | posterior | predict | transform NAME = EXPR\nhint QUESTION",
    .summary = "Show one more step towards an answer",
    .details =
        "Each `hint` shows the next step towards the answer to the last `check`, or to "
        "the question that you name. Only the last hint can contain the answer, unsimplified.",
    .example = "likelihood poisson\ncheck fisher = theta\nhint\nhint",
    .words = "fisher prior posterior predict transform",
    .run = run_hint,
};
