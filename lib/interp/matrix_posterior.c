// The priors of the variances are in the session's scalar model, which has no likelihood.
#include "interp/matrix_posterior.h"

#include "distribution/transformed_parameter.h"
#include "interp/evaluate.h"
#include "interp/matrix_statements.h"
#include "report/describe.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"

typedef struct {
    int count;
    const Distribution **priors;
    const Message *given; // their variables, and then the data
} VarianceList;

// Lists the priors of the scalars in the model. Sets an error and returns a NULL `given` if the
// coefficients have no prior, or a scalar's prior is of an unsupported kind.
static VarianceList list_variance_priors(const Context *context) {
    const MatrixModel *model = context->state.matrix_model;
    const Model *scalars = context->state.model;
    VarianceList list = {0};
    if (!model->has_prior)
        set_error("`%s` has no prior yet. Try `prior flat`.", model->unknown);
    ExprList formulas = {0};
    const MatrixSum parts[] = {model->likelihood.covariance, model->prior.covariance,
                               model->likelihood.mean, model->prior.mean};
    for (int k = 0; k < LENGTH(parts); k++)
        exprs_add(&formulas, ex_list(2, (Expr[]){exprs_to_expr(parts[k].products),
                                                 exprs_to_expr(parts[k].coefficients)}));
    for (int k = 0; k < scalars->prior_count && !has_error(); k++) {
        const Distribution *prior = scalars->priors[k].dist;
        Expr symbol = prior->variables[0].symbol, base = parameter_get_base(symbol);
        bool is_simple = prior->dimension == 1 && parameter_is_power(symbol) &&
                         !ex_contains(ex_list(2, formulas.items + 2), base);
        for (int j = 0; j < scalars->prior_count; j++)
            is_simple &= !dist_depends_on(scalars->priors[j].dist, symbol);
        if (!is_simple)
            set_unable_error(
                "In matrix symbols, $%m$ must be a factor of a covariance matrix, with "
                "an independent prior on a power of it.",
                base);
        if (!ex_contains(exprs_to_expr(formulas), base))
            continue;
        APPEND(list.priors, list.count, prior);
        list.given = message_join(list.given, ", ", format_message("$%m$", symbol));
    }
    list.given = message_join(list.given, ", ", format_message("$%m$", ex_symbol(model->data)));
    return has_error() ? (VarianceList){0} : list;
}

static void describe_coefficients(Report *report, const MatrixModel *model, MatrixNormal dist,
                                  const Message *given, const char *prefix) {
    report_add_result(report, "$%m | %p ∼$ %p", ex_symbol(model->unknown), given,
                      format_matrix_normal(dist));
    report_set_message(report, string_format("%sfamily.name", prefix),
                       format_message("MultivariateNormal"));
    report_set_message(report, string_format("%sfamily.params.mean", prefix),
                       matrix_sum_format(dist.mean));
    report_set_message(report, string_format("%sfamily.params.cov", prefix),
                       matrix_sum_format(dist.covariance));
}

static void describe_variance(Report *report, VariancePosterior variance, const Message *given,
                              const char *prefix) {
    report_add_result(report, "%p", dist_format_named(variance.dist, given));
    report_add_note(report, "Here %p.", variance.definition);
    add_distribution_fields(report, prefix, dist_unwrap(variance.dist));
}

static void describe_assumptions(Report *report, const MatrixModel *model, bool has_variances) {
    report_add_note(report,
                    "%pEach inverse is assumed to exist, as it does if the columns of $%m$ are "
                    "linearly independent.",
                    has_variances ? format_message("$%m$ has $n$ rows and $p < n$ columns. ",
                                                   ex_symbol(model->design))
                                  : NULL,
                    ex_symbol(model->design));
}

bool show_matrix_conditionals(Context *context) {
    const MatrixModel *model = context->state.matrix_model;
    Report *report = context->report;
    VarianceList list = list_variance_priors(context);
    Derivation *steps = report_add_steps(report);
    MatrixNormal coefficients =
        list.given ? derive_linear_posterior(model->likelihood, model->prior, steps)
                   : (MatrixNormal){0};
    if (has_error())
        return false;
    describe_coefficients(report, model, coefficients, list.given,
                          string_format("conditionals.%s.", model->unknown));
    for (int k = 0; k < list.count; k++) {
        Expr symbol = list.priors[k]->variables[0].symbol;
        VariancePosterior variance =
            derive_variance_conditional(model->likelihood, model->prior, list.priors[k], steps);
        if (!variance.dist)
            return set_unable_error("$%m$ is not a scalar factor of its covariance matrices.",
                                    symbol);
        describe_variance(
            report, variance,
            format_message("$%m, %m$", ex_symbol(model->unknown), ex_symbol(model->data)),
            string_format("conditionals.%s.", parameter_get_base(symbol)->name));
    }
    describe_assumptions(report, model, list.count > 0);
    return true;
}

// The likelihood is the posterior under a flat prior, whose mode is its mean.
bool show_matrix_estimate(Context *context) {
    const MatrixModel *model = context->state.matrix_model;
    Report *report = context->report;
    MatrixNormal flat = derive_linear_posterior(
        model->likelihood, (MatrixNormal){.value = model->prior.value}, report_add_steps(report));
    if (has_error())
        return false;
    report_add_result(report, "Estimate: $%m =$ %p,  covariance matrix %p",
                      ex_symbol(model->unknown), matrix_sum_format(flat.mean),
                      matrix_sum_format(flat.covariance));
    report_set_message(report, "exact", matrix_sum_format(flat.mean));
    report_add_note(report, "The likelihood is the posterior under a flat prior, so the estimate "
                            "is the mean of that. Any variance is held fixed.");
    describe_assumptions(report, model, false);
    return true;
}

// Sets `is_variance` if the statement asks for the variance of `list` alone, and `is_marginal` if
// it asks for the coefficients alone. Sets an error and returns false if it asks for anything else.
static bool read_requested(Context *context, VarianceList list, bool *is_variance,
                           bool *is_marginal) {
    const AstNode *clause = ast_find_clause(context->statement, "quantities");
    for (int k = 0; clause && k < clause->count; k++) {
        const AstNode *node = clause->children[k];
        bool is_coefficients = ast_matches(node, AST_NAME, context->state.matrix_model->unknown);
        *(is_coefficients ? is_marginal : is_variance) = true;
        if (!is_coefficients && (list.count != 1 || evaluate_node(context, node) !=
                                                        list.priors[0]->variables[0].symbol))
            return set_error_at(node->start,
                                "In matrix symbols, `posterior` takes the coefficients, "
                                "or the variance as its prior names it.");
    }
    bool is_joint = *is_variance && *is_marginal;
    *is_variance &= !is_joint;
    *is_marginal &= !is_joint;
    return true;
}

bool show_matrix_posterior(Context *context) {
    const MatrixModel *model = context->state.matrix_model;
    Report *report = context->report;
    VarianceList list = list_variance_priors(context);
    bool is_variance = false, is_marginal = false;
    if (!list.given || !read_requested(context, list, &is_variance, &is_marginal))
        return false;
    Derivation *steps = report_add_steps(report);
    MatrixNormal coefficients = derive_linear_posterior(model->likelihood, model->prior, steps);
    VariancePosterior variance = {0};
    if (list.count == 1 && !has_error())
        variance = derive_variance_marginal(model->likelihood, model->prior, list.priors[0], steps);
    if (has_error())
        return false;
    if (list.count > 0 && !variance.dist) {
        set_unable_error("The posterior has a closed form only if one unknown variance multiplies "
                         "every covariance matrix.");
        return set_error_hint("`conditionals` derives the steps of a Gibbs sampler.");
    }
    const Message *data = format_message("$%m$", ex_symbol(model->data));
    if (variance.dist)
        describe_variance(report, variance, data, is_variance ? "" : "variance.");
    if (!is_variance)
        describe_coefficients(report, model, coefficients, list.given,
                              is_marginal && variance.dist ? "conditional." : "");
    Expr df = NULL;
    const Message *marginal = variance.dist && !is_variance
                                  ? format_coefficient_marginal(coefficients, variance.dist, &df)
                                  : NULL;
    if (marginal)
        report_add_result(report, "$%m | %p ∼$ %p", ex_symbol(model->unknown), data, marginal);
    if (marginal && is_marginal) {
        report_set_message(report, "family.name", format_message("MultivariateT"));
        report_set_formula(report, "family.params.df", df);
    }
    describe_assumptions(report, model, list.count > 0);
    return !has_error();
}
