// Solves for one parameter at a time and substitutes the solution, which gives the profile
// likelihood of the others. Parameters in which the log-likelihood is quadratic are solved for
// first, jointly.
#include "model/mle.h"

#include "algebra/derivative.h"
#include "algebra/matrix.h"
#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "calculus/extremum.h"
#include "distribution/claims.h"
#include "distribution/variables.h"
#include "expr/evaluate.h"
#include "model/simplex_maximum.h"
#include "model/substitution_check.h"
#include "numeric/optimize/maximum.h"
#include "runtime/error.h"
#include "runtime/heap.h"

#include <math.h>
#include <string.h>

// A numerical search over more parameters than this is too slow to use as a check.
enum { MAX_CHECKED_PARAMETERS = 2 };
// Log-likelihoods that differ by less than this fraction, which is rounding error, are tied.
static const double TIE_TOLERANCE = 1e-9;

static Expr compute_second_derivative(Expr e, Expr a, Expr b, const Assumptions *assumptions) {
    return ex_simplify(ex_differentiate(ex_differentiate(e, a), b), assumptions);
}

ExprList find_quadratic_parameters(Expr log_likelihood, int count, const Variable *parameters,
                                   const Assumptions *assumptions) {
    ExprList chosen = {0};
    for (int k = 0; k < count; k++) {
        if (!range_has_same_bounds(parameters[k].range, make_real_range()))
            continue;
        exprs_add(&chosen, parameters[k].symbol);
        bool is_quadratic = true;
        for (int j = 0; j < chosen.count && is_quadratic; j++) {
            Expr second = compute_second_derivative(log_likelihood, parameters[k].symbol,
                                                    chosen.items[j], assumptions);
            is_quadratic = ex_is_valid(second) && !ex_contains_any(second, chosen) &&
                           !(j == chosen.count - 1 && ex_is_zero(second));
        }
        chosen.count -= !is_quadratic;
    }
    return chosen;
}

Expr compute_scores_at_zero(Expr log_likelihood, ExprList symbols) {
    Expr *scores = NEW_ARRAY(Expr, symbols.count);
    for (int row = 0; row < symbols.count; row++) {
        scores[row] = ex_differentiate(log_likelihood, symbols.items[row]);
        for (int k = 0; k < symbols.count; k++)
            scores[row] = ex_substitute(scores[row], symbols.items[k], ex_int(0));
    }
    return ex_list(symbols.count, scores);
}

Expr compute_negative_hessian(Expr log_likelihood, ExprList symbols,
                              const Assumptions *assumptions) {
    int size = symbols.count;
    Expr *entries = NEW_ARRAY(Expr, size * size);
    for (int k = 0; k < size * size; k++)
        entries[k] = ex_neg(compute_second_derivative(log_likelihood, symbols.items[k / size],
                                                      symbols.items[k % size], assumptions));
    return matrix_create(size, size, entries);
}

// Solves the normal equations: the negated Hessian times the estimate equals the score at 0.
static Expr solve_coefficients(Expr log_likelihood, ExprList symbols,
                               const Assumptions *assumptions) {
    Expr curvature = compute_negative_hessian(log_likelihood, symbols, assumptions);
    for (int k = 0; k < symbols.count; k++)
        if (!ex_is_valid(curvature) ||
            is_nonpositive(matrix_get_entry(curvature, k, k), assumptions))
            return NULL;
    Expr inverse = matrix_invert(curvature, assumptions);
    Expr scores = inverse ? compute_scores_at_zero(log_likelihood, symbols) : NULL;
    return inverse ? matrix_multiply_vector(inverse, scores, assumptions) : NULL;
}

// Returns whether `score` has a pole of order 2 or more at `bound`, as it has for a variance at 0.
// A root beyond such a bound would make the density grow like exp(1/x), which no distribution does.
static bool has_higher_order_pole(Expr score, Expr x, Expr bound, const Assumptions *assumptions) {
    Expr scaled = ex_simplify(ex_mul(score, ex_sub(x, bound)), assumptions);
    return !ex_is_valid(ex_substitute(scaled, x, bound));
}

// Returns the maximiser in `x` for fixed values of the other `symbols`, or NULL if it has no
// formula or has cases that depend on them.
static Expr solve_score_equation(Expr log_likelihood, Variable x, ExprList symbols,
                                 const Assumptions *assumptions) {
    Expr score = ex_simplify(ex_differentiate(log_likelihood, x.symbol), assumptions);
    StationaryMaximum maximum =
        find_stationary_maximum(score, x, (ExprList){0}, (ExprList){0}, assumptions);
    // A bound that depends on other parameters, as in a simplex, is checked once all are solved.
    if (ex_contains_any(x.range.lo, symbols) ||
        (!ex_is_infinite(x.range.lo) &&
         has_higher_order_pole(score, x.symbol, x.range.lo, assumptions)))
        x.range.lo = ex_minus_inf();
    if (ex_contains_any(x.range.hi, symbols))
        x.range.hi = ex_inf();
    Expr maximiser = restrict_maximizer(maximum, x.range, assumptions);
    return maximiser == maximum.root || !maximiser || !ex_contains_any(maximiser, symbols)
               ? maximiser
               : NULL;
}

// Solves for one more parameter, and substitutes it in `profile` and in the solutions `values`.
static bool eliminate_next_parameter(Expr *profile, Expr *values, int count,
                                     const Variable *parameters, const Assumptions *assumptions) {
    for (int k = 0; k < count; k++) {
        bool is_unsolved = ex_contains(*values, parameters[k].symbol);
        Expr root = is_unsolved
                        ? solve_score_equation(*profile, parameters[k],
                                               get_variable_symbols(count, parameters), assumptions)
                        : NULL;
        if (root) {
            *profile = ex_substitute(*profile, parameters[k].symbol, root);
            *values = ex_substitute(*values, parameters[k].symbol, root);
            return true;
        }
    }
    return false;
}

const Message *format_estimate_label(Expr parameter) {
    bool is_plain = !parameter->definition && !strpbrk(parameter->name, "0123456789[_");
    return format_message(is_plain ? "$%m\u0302$" : "$%m$", parameter);
}

static void add_mle_steps(Expr log_likelihood, const Variable *variables, Expr values,
                          const Assumptions *assumptions, Derivation *steps) {
    ExprList symbols = get_variable_symbols(values->count, variables);
    // The sign of each proportion of a simplex takes a search through all the earlier ranges.
    bool is_score_simple = is_simplex(symbols.count, variables);
    for (int k = 0; k < symbols.count && steps; k++) {
        Expr score = ex_differentiate(log_likelihood, symbols.items[k]),
             simple = is_score_simple ? score : ex_simplify(score, assumptions);
        Step *step = step_write(steps, "score-equation", "Set the score to 0", "$∂ℓ/∂%m = %m = 0$",
                                symbols.items[k], simple->size < score->size ? simple : score);
        step_explain(
            step,
            "At a maximum inside the range, the log-likelihood of the whole sample has slope 0.");
        step_claim_equal(step, ex_call2(FN_DERIVATIVE, log_likelihood, symbols.items[k]), simple,
                         assumptions);
    }
    for (int k = 0; k < symbols.count; k++) {
        Step *step = step_write(steps, "estimate", "Solve for the estimate", "$%p = %m$",
                                format_estimate_label(symbols.items[k]), values->args[k]);
        step_explain(step, ex_contains_trait(values->args[k], TRAIT_EXTREMUM)
                               ? "The slope is 0 at one point only. If that is out of range, the "
                                 "maximum is at the nearest bound."
                               : "This is the only point where the slope is 0.");
        step_claim_maximum(step, log_likelihood, variables,
                           (ExprList){values->count, (Expr *)values->args}, assumptions);
    }
}

typedef struct {
    Expr log_likelihood;
    int count;
    const Variable *parameters;
} MaximumProblem;

static Expr maximize_at_point(const void *context, const TestPoint *point, Expr candidate) {
    const MaximumProblem *problem = context;
    int count = problem->count;
    ExprList symbols = get_variable_symbols(count, problem->parameters), found = {0};
    Variable *variables = COPY_ARRAY(problem->parameters, count, 0);
    for (int k = 0; k < count; k++) {
        variables[k].range.lo = substitute_test_point(point, variables[k].range.lo);
        variables[k].range.hi = substitute_test_point(point, variables[k].range.hi);
    }
    Expr objective = substitute_test_point(point, problem->log_likelihood);
    double claimed =
        ex_evaluate(ex_substitute_all(objective, count, symbols.items, candidate->args));
    Maximum maximum =
        isfinite(claimed) ? find_unimodal_maximum(objective, count, variables) : (Maximum){0};
    if (maximum.kind == MAXIMUM_NOT_FOUND ||
        maximum.value <= claimed + TIE_TOLERANCE * (1 + fabs(claimed)))
        return candidate;
    for (int k = 0; k < count; k++)
        exprs_add(&found, ex_real(maximum.point[k]));
    return exprs_to_expr(found);
}

// Returns whether `values` are inside the ranges, and no search at a test point finds a higher
// log-likelihood.
static bool is_verified_maximum(MaximumProblem problem, Expr values,
                                const Assumptions *assumptions) {
    ExprList symbols = get_variable_symbols(problem.count, problem.parameters),
             inputs = ex_find_all_symbols(problem.log_likelihood);
    for (int k = 0; k < problem.count; k++) {
        Range range = problem.parameters[k].range;
        exprs_add_missing(&inputs, ex_find_all_symbols(ex_list(2, (Expr[]){range.lo, range.hi})));
        if (range_depends_on_any(range, symbols) &&
            !restrict_maximizer((StationaryMaximum){values->args[k], false},
                                range_substitute(range, symbols.count, symbols.items, values->args),
                                assumptions))
            return false;
    }
    SubstitutionCheck check = {"maximum", exprs_to_expr(exprs_subtract(inputs, symbols)),
                               maximize_at_point, &problem};
    bool is_verified =
        problem.count > MAX_CHECKED_PARAMETERS || check_by_substitution(values, check, assumptions);
    error_recover();
    return is_verified;
}

static Expr maximize_by_elimination(Expr log_likelihood, int count, const Variable *parameters,
                                    const Assumptions *assumptions) {
    for (int k = 0; k < count; k++)
        if (parameters[k].range.is_integer ||
            ex_find_by_trait(log_likelihood, TRAIT_PIECEWISE, parameters[k].symbol).count)
            return NULL;
    ExprList symbols = get_variable_symbols(count, parameters);
    Expr profile = log_likelihood, values = ex_list(count, symbols.items);
    ExprList coefficients =
        find_quadratic_parameters(log_likelihood, count, parameters, assumptions);
    if (coefficients.count) {
        Expr solved = solve_coefficients(log_likelihood, coefficients, assumptions);
        if (!ex_is_valid(solved))
            return NULL;
        profile = ex_substitute_all(profile, solved->count, coefficients.items, solved->args);
        values = ex_substitute_all(values, solved->count, coefficients.items, solved->args);
    }
    while (ex_is_valid(values) && ex_contains_any(values, symbols))
        if (!eliminate_next_parameter(&profile, &values, count, parameters, assumptions))
            return NULL;
    values = ex_simplify(values, assumptions);
    if (!ex_is_valid(values) ||
        !is_verified_maximum((MaximumProblem){log_likelihood, count, parameters}, values,
                             assumptions))
        return NULL;
    return values;
}

Expr solve_mle(Expr log_likelihood, int count, const Variable *parameters,
               const Assumptions *assumptions, Derivation *steps) {
    SimplexMaximum maximum = find_simplex_maximum(log_likelihood, count, parameters, assumptions);
    Expr values = maximum.maximiser && !maximum.on_boundary
                      ? maximum.maximiser
                      : maximize_by_elimination(log_likelihood, count, parameters, assumptions);
    if (values)
        add_mle_steps(log_likelihood, parameters, values, assumptions, steps);
    return values;
}

static Expr rewrite_zeta_as_series(Expr e, void *symbols) {
    if (!ex_is_call(e, FN_ZETA) || !ex_contains_any(e, *(ExprList *)symbols))
        return e;
    Expr k = ex_create_fresh_symbol("k", e);
    return ex_series(ex_pow(k, ex_neg(e->args[0])), k, ex_int(1), ex_inf());
}

Expr make_differentiable(Expr e, ExprList symbols) {
    return ex_rewrite(e, rewrite_zeta_as_series, &symbols);
}
