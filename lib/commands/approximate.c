// The `approximate` command: compares the normal approximation with the exact posterior.
#include "algebra/derivative.h"
#include "algebra/matrix.h"
#include "algebra/simplify.h"
#include "commands/clauses.h"
#include "commands/sampled_output.h"
#include "distribution/claims.h"
#include "expr/lists.h"
#include "inference/exact/posterior.h"
#include "model/information.h"
#include "model/mle.h"
#include "model/plates.h"
#include "query/current_distribution.h"
#include "query/point_estimate.h"
#include "query/query.h"
#include "report/describe.h"
#include "report/result_format.h"
#include "runtime/heap.h"

enum { MAX_PARAMETERS = 50, MAX_SHOWN_NODES = 80 };

static void add_summary_row(Table *table, const char *title, const Distribution *dist,
                            Expr symbol) {
    table_add_cell(table, "$%m$, %s", symbol, title);
    table_add_result(table, dist_compute_mean(dist, symbol));
    table_add_result(table, dist_compute_sd(dist, symbol));
    table_add_result(table, dist_compute_quantile(dist, symbol, ex_fraction(1, 40)));
    table_add_result(table, dist_compute_quantile(dist, symbol, ex_fraction(39, 40)));
}

static void add_exact_row(const Model *model, Table *table, const Distribution *dist, Expr symbol) {
    dist = model_is_large_regression(model) ? get_current_dist_of(model, true, symbol) : dist;
    if (dist)
        add_summary_row(table, "exact", dist, symbol);
}

static void add_sampled_row(Context *context, Table *table, Expr symbol, SampledEstimate *worst) {
    table_add_cell(table, "$%m$, sampled", symbol);
    table_add_result(table, estimate_table_entry(context, symbol, STATISTIC_MEAN, 0, worst));
    table_add_result(table, estimate_table_entry(context, symbol, STATISTIC_SD, 0, worst));
    table_add_result(table,
                     estimate_table_entry(context, symbol, STATISTIC_QUANTILE, 0.025, worst));
    table_add_result(table,
                     estimate_table_entry(context, symbol, STATISTIC_QUANTILE, 0.975, worst));
}

// Returns the prior times the likelihood, for a large regression or a sampled model. Sets an error
// and returns NULL unless its posterior is proved proper.
static const Distribution *build_unnormalized_posterior(const Context *context) {
    const Model *model = context->state.model;
    if (model_has_plates(model) || find_group_prior(model))
        return set_unable_error("The normal approximation needs a model with no group parameters.");
    bool is_proper = model_is_sampled(model)
                         ? get_posterior_sample(model, context->state.seed) != NULL
                         : get_current_dist_of(model, true, ex_int(0)) != NULL;
    const Distribution *prior = is_proper ? model_compute_prior(model) : NULL;
    LogLikelihood loglik = prior ? model_compute_loglik(model) : (LogLikelihood){0};
    if (!loglik.log_likelihood || !prior->kernel)
        return has_error() ? NULL : prior;
    if (loglik.support != ex_bool(true))
        return set_unable_error("The data restrict the parameters to $%m$, so priori cannot "
                                "approximate this posterior.",
                                loglik.support);
    Distribution *dist = dist_create(prior->dimension, prior->variables, prior->assumptions);
    dist->kernel = ex_mul(prior->kernel, ex_exp(loglik.log_likelihood));
    return dist;
}

static void add_approximation_steps(Derivation *steps, const Distribution *dist, Expr log_kernel,
                                    const PointEstimate *optimum) {
    const Message *names = dist_format_variables(dist, NULL);
    ExprList symbols = dist_get_symbols(dist);
    ExprList mode = {symbols.count, (Expr *)optimum->maximiser->args};
    if (log_kernel->size <= MAX_SHOWN_NODES)
        step_claim_equal(step_add(steps, "log-posterior",
                                  format_message("Log posterior, up to a constant"),
                                  format_message("$g($%p$) = %m$", names, log_kernel)),
                         ex_log(dist->kernel), log_kernel, dist->assumptions);
    Step *step = step_add(steps, "mode", format_message("Its mode, where $g′ = 0$"),
                          format_labeled_value(names, create_scalar_or_list(mode)));
    step_claim_maximum(step, log_kernel, dist->variables, mode, dist->assumptions);
    step = step_add(steps, "curvature", format_message("Invert the curvature there"),
                    format_labeled_value(format_message("$(−g″)^(−1)$"),
                                         unwrap_scalar_matrix(optimum->covariance)));
    step_set_reason(step, format_message("Near its mode the log posterior is close to a quadratic, "
                                         "which is the log of a normal density."));
    log_kernel = make_differentiable(log_kernel, symbols);
    // The diagonal of the product of −g″ and its inverse is 1.
    for (int i = 0; i < symbols.count; i++) {
        Expr slope = ex_differentiate(log_kernel, symbols.items[i]), product = ex_int(0);
        for (int j = 0; j < symbols.count; j++)
            product = ex_sub(product, ex_mul(ex_differentiate(slope, symbols.items[j]),
                                             matrix_get_entry(optimum->covariance, j, i)));
        step_claim_equal(step, ex_substitute_list(product, symbols, mode), ex_int(1),
                         dist->assumptions);
    }
}

static bool show_comparison(Context *context, const Distribution *dist,
                            const PointEstimate *optimum) {
    Report *report = context->report;
    const Message *given = format_conditioning_data(context->state.model, true);
    const Distribution **normals = NEW_ARRAY(const Distribution *, dist->dimension);
    for (int i = 0; i < dist->dimension; i++) {
        Expr symbol = dist->variables[i].symbol;
        Expr arguments[] = {optimum->maximiser->args[i],
                            matrix_get_entry(optimum->covariance, i, i)};
        normals[i] = family_create_dist(family_find("Normal"), arguments, symbol,
                                        assumptions_remove_symbol(dist->assumptions, symbol));
        if (!normals[i])
            return false;
        const Message *label = dist_format_label(exprs_create_single(symbol), given);
        report_add_result(report, "Roughly, %p", dist_format_statement(label, normals[i]));
    }
    if (!ex_is_closed(optimum->maximiser) || !ex_is_closed(optimum->covariance))
        return true;
    Table *table = report_add_headed_table(report, "|Mean|SD|2.5%%|97.5%%");
    SampledEstimate worst = {0};
    for (int i = 0; i < dist->dimension; i++) {
        if (model_is_sampled(context->state.model))
            add_sampled_row(context, table, dist->variables[i].symbol, &worst);
        else
            add_exact_row(context->state.model, table, dist, dist->variables[i].symbol);
        add_summary_row(table, "normal", normals[i], dist->variables[i].symbol);
    }
    if (worst.length > 0)
        report_sampler(report, worst,
                       format_message("Those rows show no digit beyond their Monte Carlo error"));
    if (dist->dimension > 1)
        return !has_error();
    Expr symbol = dist->variables[0].symbol;
    PlotSeries *series[] = {create_dist_series(dist, symbol, format_message("exact")),
                            create_dist_series(normals[0], symbol, format_message("normal"))};
    if (series[0] && series[1])
        output_series(context, series, 2, NULL);
    return error_recover_from(ERRORS_REJECTED);
}

static bool run_approximate(Context *context) {
    const Model *model = model_select_symbolic(context->state.model);
    const Distribution *dist =
        model_is_sampled(model) || model_is_large_regression(model)
            ? build_unnormalized_posterior(context)
            : marginalize_group_params(
                  model, get_current_dist_of(model, true, list_default_parameters(model)));
    if (!dist)
        return false;
    if (!dist->kernel)
        return set_undefined_error("A distribution with point masses has no normal approximation.");
    if (dist->dimension > MAX_PARAMETERS)
        return set_unable_error("The normal approximation is limited to %d parameters.",
                                MAX_PARAMETERS);
    Expr log_kernel = build_expanded_log(dist->kernel, dist->assumptions);
    PointEstimate optimum;
    if (!find_point_estimate(log_kernel, dist->dimension, dist->variables, dist->assumptions,
                             "posterior", NULL, &optimum))
        return false;
    if (!optimum.covariance || optimum.is_tied)
        return set_undefined_error("There is no normal approximation: the posterior %s.",
                                   optimum.on_boundary
                                       ? "has its maximum on the boundary of its support"
                                   : optimum.is_tied ? "has more than one global maximum"
                                                     : "has no smooth maximum");
    Expr mode = dist->dimension == 1 ? optimum.maximiser->args[0] : optimum.maximiser;
    Expr variance = unwrap_scalar_matrix(optimum.covariance);
    add_approximation_steps(report_add_steps(context->report), dist, log_kernel, &optimum);
    if (optimum.is_local)
        report_add_note(context->report,
                        "The centre is the highest mode found. It is not proved that "
                        "there is no higher one.");
    report_set_value(context->report, "mean", mode);
    report_set_value(context->report, "variance", variance);
    return show_comparison(context, dist, &optimum);
}

const Command approximate_command = {
    .name = "approximate",
    .group = "Derive",
    .usage = "approximate",
    .summary = "Set the normal approximation beside the exact posterior",
    .details = "The approximation is centred on the posterior mode, and its variance is one over "
               "the curvature of the log posterior there. With no data it is derived in symbols.",
    .example = "prior jeffreys poisson\n"
               "observe 3 1 4 1 5\n"
               "approximate",
    .run = run_approximate,
};
