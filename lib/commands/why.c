// The `why` command: derives the last answer, or shows the justification and substeps of a step.
#include "commands/commands.h"

#include "interp/question_steps.h"
#include "interp/textbook_style.h"
#include "render/wrap.h"
#include "runtime/heap.h"
#include "session/session.h"

#include <stdlib.h>

// Resolves a `path` such as 4.2 through substeps, and returns the steps at that level up to and
// including the named one. Sets an error and returns NULL if there is no such step.
static const Derivation *find_step(const Derivation *steps, const char *path) {
    char *rest = NULL;
    long number = strtol(path, &rest, 10);
    if (!steps->count)
        return set_error("That step has no substeps.");
    if (number < 1 || number > steps->count || (*rest && *rest != '.'))
        return set_error("The steps at that level are numbered from 1 to %d.", steps->count);
    Derivation prefix = {(int)number, steps->steps};
    return *rest ? find_step(&steps->steps[number - 1]->details, rest + 1) : COPY(&prefix);
}

static void add_substeps(Report *report, const Derivation *steps, const char *path) {
    Table *table = report_add_headed_table(report, "Step|In detail|Giving");
    for (int k = 0; k < steps->count; k++) {
        table_add_cell(table, "%s.%d", path, k + 1);
        table_add_message(table, steps->steps[k]->text);
        table_add_message(table, steps->steps[k]->math);
    }
}

// Returns the formula of step `index`. If it starts with = or ∝, the formulas that it continues are
// prepended.
static const Message *join_continued_math(const Derivation *steps, int index) {
    const Message *math = steps->steps[index]->math;
    if (!index || !steps->steps[index - 1]->math ||
        find_relation_column(render_message(math, NOTATION_UNICODE)) != 0)
        return math;
    return format_message("%p %p", join_continued_math(steps, index - 1), math);
}

// Reports the formula, justification and substeps of the last element of `steps`, labelled `path`.
static void explain_last_step(Report *report, const Derivation *steps, const char *path) {
    const Step *step = steps->steps[steps->count - 1];
    report_add_heading(report, "Step %s: %p", path, step->text);
    if (step->math)
        report_add_result(report, "%p", join_continued_math(steps, steps->count - 1));
    if (step->reason)
        report_add_text(report, "%p", step->reason);
    if (step->details.count)
        add_substeps(report, &step->details, path);
    else if (!step->reason)
        report_add_note(report, "There is no more to this step than it shows.");
}

// Adds to `report` the steps of `result`, a statement that showed none. Sets an error and returns
// false if it has none.
static bool derive_last_result(const Context *result, Report *report) {
    Context question = *result;
    question.report = report;
    const Model *model = result->state.model;
    if (result->statement->kind != AST_COMMAND && result->statement->kind != AST_DECLARATION)
        return derive_question(&question);
    if (ast_matches(result->statement, AST_COMMAND, "observe") && model->prior_count > 0) {
        if (!report_posterior_steps(report, model))
            return false;
        apply_textbook_style(report, model);
        return true;
    }
    set_error("`%s` has no steps to show.", result->report->source);
    return set_error_hint("`why` follows a derivation, or a question such as `mean(theta)`.");
}

static bool run_why(Context *context) {
    const AstNode *path = ast_find_item(context->statement, "step");
    const Report *last_report = session_get_last_derivation(context->session);
    const Context *result = session_get_last_result(context->session);
    if (result) {
        Report *report = path ? NEW(Report) : context->report;
        if (!derive_last_result(result, report) || !path)
            return !has_error();
        last_report = report;
    }
    if (!last_report) {
        set_error("No derivation has been shown yet.");
        return set_error_hint("Try `prior jeffreys poisson`, and then `why 2`.");
    }
    Derivation steps = {0}; // of all blocks, in the order in which they were numbered
    for (int k = 0; k < last_report->block_count; k++)
        if (last_report->blocks[k].kind == BLOCK_STEPS)
            derivation_append(&steps, last_report->blocks[k].steps);
    if (!path) {
        for (int k = 0; k < steps.count; k++)
            explain_last_step(context->report, &(Derivation){k + 1, steps.steps},
                              string_format("%d", k + 1));
        return true;
    }
    const Derivation *prefix = find_step(&steps, path->text);
    if (!prefix)
        return set_error_position(path->start);
    explain_last_step(context->report, prefix, path->text);
    return true;
}

const Command why_command = {
    .name = "why",
    .group = "Session",
    .usage = "why N\n"
             "why N.M\n"
             "why",
    .summary = "Show the steps of the last answer, or open one into its rule and substeps",
    .example = "prior jeffreys poisson\n"
               "why 2",
    .run = run_why,
};
