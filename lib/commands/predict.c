// The `predict` command: derives the prior or posterior predictive distribution of a new
// observation.
#include "algebra/simplify.h"
#include "commands/clauses.h"
#include "commands/sampled_output.h"
#include "distribution/textbook_form.h"
#include "inference/exact/posterior.h"
#include "interp/question_steps.h"
#include "model/plates.h"
#include "query/query.h"
#include "report/describe.h"
#include "report/result_format.h"

enum { MAX_ROWS = 25 };

// If `dist` is a univariate mixture on the integers, tabulates its probabilities, which are easier
// to read than its components.
static bool tabulate_probabilities(Report *report, const Distribution *dist) {
    Variable y = dist->variables[0];
    if (dist->kind != DIST_MIXTURE || dist->dimension > 1 || !y.range.is_integer)
        return true;
    long first = 0, last = 0;
    Expr bounds = dist_compute_interval(dist, y.symbol, ex_fraction(999, 1000));
    if (!bounds || !ex_to_long(bounds->args[0], &first) || !ex_to_long(bounds->args[1], &last) ||
        last - first >= MAX_ROWS)
        return error_recover_from(ERRORS_REJECTED);
    Table *table = report_add_table(report, 2);
    table_add_cell(table, "$%m$", y.symbol);
    table_add_cell(table, "probability");
    for (long k = first; k <= last; k++) {
        table_add_cell(table, "$%m$", ex_int(k));
        table_add_result(table, dist_compute_pdf(dist, y.symbol, ex_int(k)));
    }
    if (ex_int(first) != y.range.lo || ex_int(last) != y.range.hi)
        report_add_note(report, "Other values have probability at most 0.001 in all.");
    return !has_error();
}

// Like describe_distribution, but gives a density of no named family its normalising constant.
static void describe_predictive(Report *report, const Message *label, const Distribution *dist) {
    Expr density = dist->kind == DIST_KERNEL && dist->dimension == 1 ? dist->density : NULL;
    if (density && !(density->flags & CONTAINS_INTEGRAL) && !is_undisplayable(density)) {
        Variable y = dist->variables[0];
        density =
            write_with_sample_means(ex_simplify(density, dist->assumptions), dist->assumptions);
        report_add_result(report, "$p(%p) = %m$,  %p", label, density,
                          range_format_condition(y.range, y.symbol));
        describe_propriety(report, dist);
    } else {
        describe_distribution(report, label, dist);
    }
}

static bool run_predict(Context *context) {
    bool use_prior = ast_find_clause(context->statement, "prior");
    const Model *model = context->state.model;
    if (!use_prior &&
        (model_is_sampled(model) || (model_has_plates(model) && model_has_data(model))))
        return report_sampled_query(context, build_prediction_query(context, context->statement));
    Context symbolic = *context;
    symbolic.state.model = use_prior ? model : model_select_symbolic(model);
    Prediction prediction;
    if (!evaluate_prediction(&symbolic, context->statement, use_prior, &prediction))
        return false;
    const Message *given = use_prior ? NULL : model_format_data_names(context->state.model);
    if (!use_prior && !report_posterior_steps(context->report, symbolic.state.model))
        return false;
    const Distribution *dist =
        dist_derive_predictive(prediction.sampling_dist, prediction.parameter_dist, given,
                               report_add_steps(context->report));
    if (!dist)
        return false;
    describe_predictive(context->report,
                        dist_format_label(exprs_create_single(prediction.symbol), given), dist);
    return tabulate_probabilities(context->report, dist);
}

const Command predict_command = {
    .name = "predict",
    .group = "Derive",
    .usage = "predict [NAME] [at CONSTANT = VALUE, ...]\npredict prior [NAME] [at CONSTANT = "
             "VALUE, ...]",
    .summary = "Derive the distribution of a new observation",
    .details = "Averages the likelihood of one new observation over the posterior, or over the "
               "prior, and names the result where it can. `at` changes a constant or gives a "
               "covariate. NAME chooses among several likelihoods. In a hierarchy the observation "
               "is from a new group.",
    .example = "likelihood x | p ~ Binomial(n, p)\nprior p ~ Beta(2, 2)\nobserve x = 3, n = 10\n"
               "predict at n = 20",
    .words = "prior at",
    .run = run_predict,
};
