// Validates the definition of a family against its density.
#include "distribution/family_definition.h"

#include "algebra/sign.h"
#include "calculus/solve.h"
#include "distribution/user_density.h"
#include "expr/evaluate.h"
#include "numeric/quadrature/quadrature.h"
#include "runtime/error.h"
#include "runtime/heap.h"

#include <math.h>

enum { TRIAL_COUNT = 2 };
// A stated value must match quadrature to these tolerances, which exceed its error.
static const double RELATIVE_TOLERANCE = 1e-7, ABSOLUTE_TOLERANCE = 1e-10;
// The density beside a stated mode may be higher by this fraction, which is rounding error.
static const double MODE_TOLERANCE = 1e-12;
// A continuous mode is compared with the points 1/MODE_STEPS away.
enum { MODE_STEPS = 10000 };

typedef struct {
    const Distribution *dist;
    int compared_count;
} FamilyTrial;

// Returns a value in `range` that is, if possible, far enough from 0 for moments to exist.
static Expr choose_test_value(Range range, int index, int trial) {
    Expr candidate = range.is_integer ? ex_int(12 - 4 * index - trial)
                                      : ex_fraction(53 + 9 * index + 17 * trial, 10);
    if (is_proved(range_to_condition(range, candidate), NULL))
        return candidate;
    if (!range_is_bounded(range))
        return choose_interior_point(range);
    Expr inside =
        ex_add(range.lo, ex_mul(ex_sub(range.hi, range.lo), ex_fraction(3 + 4 * trial, 10)));
    return range.is_integer ? ex_call1(FN_FLOOR, inside) : inside;
}

static double integrate_weighted(const Distribution *dist, Expr weight, Range range) {
    Estimate total = integrate_numeric(ex_mul(weight, dist->density),
                                       (Variable){dist->variables[0].symbol, range});
    return total.converged ? total.value : NAN;
}

static double compute_cdf(const Distribution *dist, Expr x) {
    Range range = dist->variables[0].range;
    range.hi = x;
    range.includes_hi = true;
    return integrate_weighted(dist, ex_int(1), range);
}

static void compare_values(FamilyTrial *trial, const char *name, double stated, double computed) {
    if (isnan(computed) || isnan(stated))
        return;
    trial->compared_count++;
    if (!(fabs(stated - computed) <= RELATIVE_TOLERANCE * fabs(computed) + ABSOLUTE_TOLERANCE))
        set_error("The stated `%s` is wrong: for $%p$ it gives $%g$, and the density gives $%g$.",
                  name, dist_format(trial->dist), stated, computed);
}

static double evaluate_at(const Distribution *dist, Expr formula, Expr symbol, Expr value) {
    return formula ? ex_evaluate(ex_substitute(family_instantiate(dist, formula), symbol, value))
                   : NAN;
}

static void compare_moment(FamilyTrial *trial, const char *name, Expr formula, Expr weight) {
    const Distribution *dist = trial->dist;
    Expr stated = family_instantiate(dist, formula);
    if (!ex_is_valid(stated) || !ex_is_valid(weight))
        return;
    Expr f = ex_mul(weight, dist->density);
    if (!ex_is_infinite(stated))
        compare_values(trial, name, ex_evaluate(stated),
                       integrate_weighted(dist, weight, dist->variables[0].range));
    else if (check_convergence(f, 1, dist->variables, dist->assumptions, NULL).finite == YES)
        set_error("The stated `%s` is wrong: for $%p$ it is finite.", name, dist_format(dist));
}

static bool check_mode(const Distribution *dist) {
    Expr mode = family_instantiate(dist, dist->family->mode);
    Variable x = dist->variables[0];
    for (int side = -1; ex_is_valid(mode) && side <= 1; side += 2) {
        Expr neighbour = ex_add(mode, ex_fraction(side, x.range.is_integer ? 1 : MODE_STEPS));
        if (is_proved(range_to_condition(x.range, neighbour), NULL) &&
            ex_evaluate(ex_substitute(dist->density, x.symbol, neighbour)) >
                ex_evaluate(ex_substitute(dist->density, x.symbol, mode)) * (1 + MODE_TOLERANCE))
            return set_error("The stated `mode` is wrong: for $%p$ the density is higher at $%g$.",
                             dist_format(dist), ex_evaluate(neighbour));
    }
    return true;
}

// Compares the family's formulas with quadrature of `dist`, and returns the number of values
// compared.
static int compare_formulas(const Distribution *dist, int index) {
    const Family *family = dist->family;
    FamilyTrial trial = {dist, 0};
    Variable x = dist->variables[0];
    compare_moment(&trial, "mean", family->mean, x.symbol);
    if (family->variance) {
        Expr mean = ex_real(integrate_weighted(dist, x.symbol, x.range));
        compare_moment(&trial, "var", family->variance, ex_powi(ex_sub(x.symbol, mean), 2));
    }
    Expr point = x.range.is_integer && !ex_is_infinite(x.range.lo)
                     ? ex_add_int(x.range.lo, index)
                     : choose_test_value(x.range, 0, index);
    double cdf = family->cdf ? compute_cdf(dist, point) : NAN;
    compare_values(&trial, "cdf", evaluate_at(dist, family->cdf, x.symbol, point), cdf);
    compare_values(&trial, "sf", 1 - evaluate_at(dist, family->sf, x.symbol, point), cdf);
    Expr probability = ex_fraction(2 + 5 * index, 10);
    Expr quantile = ex_real(evaluate_at(dist, family->quantile, family->probability, probability));
    if (ex_is_valid(quantile) && !x.range.is_integer)
        compare_values(&trial, "quantile", ex_evaluate(probability), compute_cdf(dist, quantile));
    return check_mode(dist) ? trial.compared_count : 0;
}

static bool infer_parameter_ranges(Family *family) {
    const Assumptions *assumptions = NULL;
    Variable *parameters = COPY_ARRAY(family->parameters, family->parameter_count, 0);
    ExprList symbols = get_variable_symbols(family->parameter_count, parameters);
    for (Variable *x = parameters; x < parameters + family->parameter_count; x++)
        if (!range_has_same_bounds(x->range, make_real_range()))
            assumptions = assumptions_set_range(assumptions, x->symbol, x->range);
    Constraints constraints = {0};
    if (!check_density(family->density, family->variable, assumptions, &constraints) ||
        !infer_constrained_ranges(constraints, symbols, BOUNDARY_INCLUDED, &assumptions))
        return false;
    for (int k = 0; k < family->parameter_count; k++)
        parameters[k].range = assumptions_get_range(assumptions, parameters[k].symbol);
    family->parameters = parameters;
    return true;
}

int family_validate(Family *family) {
    if (!infer_parameter_ranges(family))
        return -1;
    int compared_count = 0;
    family->sf = family->cdf && !family->sf ? ex_one_minus(family->cdf) : family->sf;
    family->cdf = family->sf && !family->cdf ? ex_one_minus(family->sf) : family->cdf;
    for (int trial = 0; trial < TRIAL_COUNT; trial++) {
        Expr *arguments = get_variable_symbols(family->parameter_count, family->parameters).items;
        for (int k = 0; k < family->parameter_count; k++)
            arguments[k] = choose_test_value(
                family_substitute_range(family, arguments, family->parameters[k].range), k, trial);
        const Distribution *dist =
            family_create_dist(family, arguments, ex_dummy_symbol("x"), NULL);
        compared_count += dist ? compare_formulas(dist, trial) : 0;
    }
    return has_error() ? -1 : compared_count;
}
