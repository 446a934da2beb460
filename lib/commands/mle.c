// The `mle` command: finds the maximum likelihood estimate and its standard error.
#include "model/mle.h"
#include "algebra/derivative.h"
#include "algebra/matrix.h"
#include "algebra/sample.h"
#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "calculus/solve.h"
#include "commands/clauses.h"
#include "distribution/transformed_parameter.h"
#include "expr/evaluate.h"
#include "inference/exact/posterior.h"
#include "inference/mcmc/collinearity.h"
#include "model/plates.h"
#include "query/current_distribution.h"
#include "query/point_estimate.h"
#include "query/query.h"
#include "report/result_format.h"
#include "runtime/heap.h"

#include <math.h>

// The squared distance from the maximum, in standard errors, that rounding error can explain.
static const double STATIONARY_TOLERANCE = 1e-14;

typedef struct {
    int count;
    Variable *variables;
    Expr log_likelihood;
} MleProblem;

// Fills `problem` with the log-likelihood and the `selected` parameters (all if empty), each
// restricted to the range that the data allow, as in θ ≥ max(y).
static bool init_mle_problem(const Model *model, ExprList selected, MleProblem *problem) {
    LogLikelihood likelihood = compute_hyper_likelihood(model);
    *problem = (MleProblem){.log_likelihood = likelihood.log_likelihood};
    if (!likelihood.log_likelihood)
        return false;
    ExprList conditions = ex_get_conjuncts(likelihood.support);
    // The proportion of an empty category may occur only in the ranges of the others.
    bool is_linked =
        is_simplex(model->parameter_count, model->parameters) &&
        ex_contains_any(likelihood.log_likelihood,
                        get_variable_symbols(model->parameter_count, model->parameters));
    for (int i = 0; i < model->parameter_count; i++) {
        Variable v = model->parameters[i];
        bool is_identified = is_linked || ex_contains(likelihood.log_likelihood, v.symbol);
        if (!(is_identified || ex_contains(likelihood.support, v.symbol)) ||
            (selected.count > 0 && !parameter_has_same_base(v.symbol, selected)))
            continue;
        for (int j = 0; j < conditions.count; j++) {
            Region region;
            if (!ex_contains(conditions.items[j], v.symbol))
                continue;
            if (!solve_condition(conditions.items[j], v, model->assumptions, &region) ||
                region.count != 1)
                return set_unable_error("Cannot maximise over the region where $%m$.",
                                        conditions.items[j]);
            v.range = region.ranges[0];
        }
        if (!is_identified)
            return set_undefined_error(
                "The estimate is not unique: the likelihood is constant wherever %p.",
                range_format_condition(v.range, v.symbol));
        APPEND(problem->variables, problem->count, v);
    }
    return problem->count > 0 || set_error("The likelihood has no parameter left to estimate.");
}

// If the log-likelihood is strictly monotonic in its only parameter, stores the finite bound that
// maximises it in `optimum` and returns true.
static bool find_boundary_maximum(const MleProblem *problem, const Assumptions *assumptions,
                                  PointEstimate *optimum, Derivation *steps) {
    if (problem->count != 1 || problem->log_likelihood->flags & CONTAINS_COLUMN)
        return false;
    Variable v = problem->variables[0];
    assumptions = assumptions_set_range(assumptions, v.symbol, range_to_open(v.range));
    Expr gradient = ex_differentiate(problem->log_likelihood, v.symbol);
    bool is_increasing = ex_is_valid(gradient) && is_positive(gradient, assumptions);
    Expr bound = is_increasing ? v.range.hi : v.range.lo;
    if (!ex_is_valid(gradient) || (!is_increasing && !is_negative(gradient, assumptions)) ||
        ex_is_infinite(bound))
        return false;
    step_mark_definition(step_add(
        steps, "log-likelihood",
        format_message("Log-likelihood, for %p", range_format_condition(v.range, v.symbol)),
        format_message("$ℓ(%m) = %m$", v.symbol, problem->log_likelihood)));
    Step *step = step_add(steps, "differentiate",
                          format_message(is_increasing ? "It only rises" : "It only falls"),
                          format_message(is_increasing ? "$ℓ′(%m) = %m > 0$" : "$ℓ′(%m) = %m < 0$",
                                         v.symbol, gradient));
    step_claim_equal(step, ex_call2(FN_DERIVATIVE, problem->log_likelihood, v.symbol), gradient,
                     assumptions);
    *optimum = (PointEstimate){.maximiser = ex_list(1, &bound), .on_boundary = true};
    return true;
}

static bool is_stationary(const MleProblem *problem, Expr at) {
    ExprList symbols = {0};
    for (int i = 0; i < problem->count; i++)
        exprs_add(&symbols, problem->variables[i].symbol);
    for (int i = 0; i < symbols.count; i++) {
        Expr gradient = ex_differentiate(problem->log_likelihood, symbols.items[i]);
        Expr curvature = ex_differentiate(gradient, symbols.items[i]);
        // The squared distance from `at` to the maximum, in units of the standard error.
        Expr squared_distance = ex_substitute_all(ex_div(ex_powi(gradient, 2), curvature),
                                                  symbols.count, symbols.items, at->args);
        if (!(fabs(ex_evaluate(squared_distance)) < STATIONARY_TOLERANCE))
            return false;
    }
    return true;
}

// Derives the estimate for symbolic data and substitutes the observed data. Returns NULL if there
// is no closed form or it is not a stationary point of `observed`.
static Expr derive_estimate(const Model *model, ExprList selected, const MleProblem *observed,
                            Derivation *steps) {
    int count = observed->count;
    if (model_has_data(model) && count_normal_coefficients(model) >= MAX_DERIVED_ESTIMATES &&
        count > MAX_DERIVED_ESTIMATES)
        return NULL;
    const Model *general = model_has_data(model) ? model_truncate_data(model, 0) : model;
    MleProblem problem;
    if (!init_mle_problem(general, selected, &problem) || problem.count != count) {
        error_recover_from(ERRORS_REJECTED);
        return NULL;
    }
    Derivation local_steps = {0};
    Expr at = solve_mle(problem.log_likelihood, count, problem.variables,
                        model_bind_assumptions(general), &local_steps);
    at = at ? evaluate_reductions(model_bind_data(model, at)) : NULL;
    // The symbolic likelihood omits censored values and constants that vary between batches, so
    // verify the estimate.
    if (!ex_is_valid(at) || (model_has_data(model) && !is_stationary(observed, at)))
        return NULL;
    derivation_append(steps, &local_steps);
    return at;
}

// Stores the form of `parameter` that appears in `selected` in `requested`, and returns its
// exponent relative to `parameter`: 2 for sigma^2 and sigma.
static Expr find_requested_power(Expr parameter, ExprList selected, Expr *requested) {
    *requested = parameter;
    for (int k = 0; k < selected.count; k++)
        if (parameter_get_base(selected.items[k]) == parameter_get_base(parameter))
            *requested = selected.items[k];
    return ex_div(ex_get_exponent(parameter_get_definition(*requested)),
                  ex_get_exponent(parameter_get_definition(parameter)));
}

// Reports each estimate. A requested power of a parameter is estimated by that power of the
// estimate, with a delta-method standard error.
static void show_estimates(Report *report, const MleProblem *problem, const PointEstimate *optimum,
                           ExprList selected, const Assumptions *assumptions) {
    ExprList estimates = {0};
    for (int i = 0; i < problem->count; i++) {
        Expr requested = NULL,
             power = find_requested_power(problem->variables[i].symbol, selected, &requested);
        Expr at = optimum->maximiser->args[i];
        Expr jacobian = ex_is_one(power)
                            ? power
                            : ex_mul(ex_call1(FN_ABS, power), ex_pow(at, ex_add_int(power, -1)));
        Expr variance = optimum->covariance ? matrix_get_entry(optimum->covariance, i, i) : NULL;
        Expr standard_error =
            variance ? canonicalize_result(ex_mul(jacobian, ex_sqrt(variance)), assumptions) : NULL;
        exprs_add(&estimates, ex_is_one(power) ? at : ex_simplify(ex_pow(at, power), assumptions));
        const Message *label = format_message("$%m$", requested);
        report_add_result(report,
                          standard_error ? "Estimate: %p,  standard error %p" : "Estimate: %p",
                          format_labeled_value(label, estimates.items[i]),
                          standard_error ? format_decimal_or_expr(standard_error) : NULL);
    }
    if (optimum->on_boundary)
        report_add_note(report,
                        "The maximum is on the boundary of the range, so the usual standard error "
                        "does not apply.");
    if (optimum->is_tied)
        report_add_note(report, "The maximum is not unique: the likelihood is as high elsewhere.");
    if (optimum->is_local)
        report_add_note(report,
                        "This is the highest maximum found, but it is not proved to be global.");

    report_set_value(report, NULL,
                     problem->count == 1 ? estimates.items[0] : exprs_to_expr(estimates));
}

// Sets an error and returns false if an estimate is a bound that its parameter cannot equal.
static bool check_bounds_attained(const Model *model, const MleProblem *problem,
                                  const PointEstimate *optimum) {
    for (int i = 0; i < problem->count; i++) {
        Expr symbol = problem->variables[i].symbol, estimate = optimum->maximiser->args[i];
        Range range = assumptions_get_range(model->allowed, symbol);
        if ((estimate == range.lo && !range.includes_lo) ||
            (estimate == range.hi && !range.includes_hi))
            return set_undefined_error("The likelihood has no maximum: it keeps increasing as $%m "
                                       "→ %m$, and the model requires %p.",
                                       symbol, estimate, range_format_condition(range, symbol));
    }
    return true;
}

static bool run_mle(Context *context) {
    ExprList selected = {0};
    if (!evaluate_selection(context, &selected))
        return false;
    const Model *model = context->state.model;
    MleProblem problem;
    PointEstimate optimum;
    Derivation *steps = report_add_steps(context->report);
    if ((selected.count == 0 && !check_coefficients_identified(model)) ||
        !init_mle_problem(model, selected, &problem))
        return false;
    if (!find_boundary_maximum(&problem, model->assumptions, &optimum, steps) &&
        !find_point_estimate(problem.log_likelihood, problem.count, problem.variables,
                             model->assumptions, "likelihood",
                             derive_estimate(model, selected, &problem, steps), &optimum))
        return false;
    if (!check_bounds_attained(model, &problem, &optimum))
        return false;
    show_estimates(context->report, &problem, &optimum, selected, model->assumptions);
    return error_recover_from(ERRORS_REJECTED);
}

const Command mle_command = {
    .name = "mle",
    .group = "Derive",
    .usage = "mle [FAMILY] [for PARAMS]",
    .summary = "Find the maximum likelihood estimate",
    .details = "The estimate is derived in symbols where it has a formula, and otherwise found "
               "numerically from the data. Its standard error comes from the curvature of the "
               "log-likelihood there. The prior plays no part.",
    .example = "likelihood poisson\n"
               "mle\n"
               "observe 3 1 4 1 5\n"
               "mle",
    .words = "for",
    .run = run_mle,
};
