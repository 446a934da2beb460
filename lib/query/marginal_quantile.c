// Quantiles of a NumericMarginal.
#include "distribution/family.h"
#include "expr/evaluate.h"
#include "inference/exact/closed_expectation.h"
#include "numeric/optimize/roots.h"
#include "query/marginal_internal.h"
#include "runtime/error.h"

#include <float.h>
#include <math.h>

// A cdf value within this relative distance of a probability is treated as equal to it.
static const double TIE_TOLERANCE = 1e-12;
// Quantile search tolerance as a fraction of `scale`, indexed by the dimension of the cdf's
// integral.
static const double SEARCH_TOLERANCES[] = {0, 1e-10, 1e-7};
// The relative error in the tail at a quantile that a search to SEARCH_TOLERANCES[1] may leave.
static const double TAIL_TOLERANCE = 2e-9;
// The first step from an approximate quantile, as a fraction of the scale: about its error.
static const double REFINEMENT_STEP = 1e-3;

// Appends each variable's symbol, median and upper quartile, given the medians of the earlier
// variables. Returns false if one is not finite.
static bool collect_medians(Factorization joint, ExprList *symbols, ExprList *medians,
                            ExprList *quartiles) {
    for (int i = 0; i < joint.count; i++) {
        const Distribution *factor = joint.factors[i];
        Factorization single = {1, &factor, joint.assumptions};
        if (factorization_find_unknowns(single, NULL).count > 0)
            factor = dist_substitute(factor, symbols->count, symbols->items, medians->items);
        if (!factor)
            return false;
        for (int j = 0; j < factor->dimension; j++) {
            NumericMarginal *marginal = marginal_create(factor, factor->variables[j].symbol);
            double median = marginal ? marginal_compute_quantile(marginal, 0.5, false) : NAN;
            double quartile = marginal ? marginal_compute_quantile(marginal, 0.25, true) : NAN;
            if (!isfinite(median) || !isfinite(quartile))
                return false;
            exprs_add(symbols, factor->variables[j].symbol);
            exprs_add(medians, ex_shortest_decimal(median));
            exprs_add(quartiles, ex_shortest_decimal(quartile));
        }
    }
    return true;
}

static void estimate_location_by_factors(NumericMarginal *marginal) {
    ExprList symbols = {0}, medians = {0}, quartiles = {0};
    if (!collect_medians(marginal->joint, &symbols, &medians, &quartiles)) {
        error_recover_from(ERRORS_REJECTED);
        return;
    }
    Expr q = marginal->quantity;
    marginal->centre = ex_evaluate(ex_substitute_list(q, symbols, medians));
    for (int i = 0; i < symbols.count; i++) {
        Expr perturbed = ex_substitute(q, symbols.items[i], quartiles.items[i]);
        double value = ex_evaluate(ex_substitute_list(perturbed, symbols, medians));
        marginal->scale = hypot(marginal->scale, value - marginal->centre);
    }
}

void marginal_estimate_location(NumericMarginal *marginal) {
    if (marginal->has_location)
        return;
    Factorization joint = marginal->joint;
    marginal->centre = NAN;
    if (joint.count > 1 || marginal->quantity->kind != EX_SYMBOL) {
        estimate_location_by_factors(marginal);
    } else if (joint.factors[0]->kind == DIST_FAMILY) {
        const Distribution *factor = joint.factors[0];
        Expr mean = evaluate_family_property(factor, factor->family->mean, joint.assumptions);
        Expr variance =
            evaluate_family_property(factor, factor->family->variance, joint.assumptions);
        marginal->centre = mean ? evaluate_numeric(mean) : NAN;
        marginal->scale = variance ? sqrt(evaluate_numeric(variance)) : 0;
    }
    marginal->centre = isfinite(marginal->centre) ? marginal->centre : NAN;
    marginal->scale = isfinite(marginal->scale) ? marginal->scale : 0;
    marginal->has_location = !has_error();
}

typedef struct {
    NumericMarginal *marginal;
    bool upper;
} MarginalTailSearch;

static double evaluate_signed_tail(double x, void *context) {
    const MarginalTailSearch *search = context;
    double tail = marginal_compute_tail(search->marginal, x, search->upper);
    return search->upper ? -tail : tail;
}

static double evaluate_negated(double x, void *function) {
    return -evaluate_real(*(RealFunction *)function, x);
}

static double find_atom_quantile(const NumericMarginal *marginal, double probability) {
    double total = 0;
    for (int i = 0; i + 1 < marginal->atom_count; i++)
        if ((total += marginal->atoms[i].mass) >= probability * (1 - TIE_TOLERANCE))
            return marginal->atoms[i].x;
    return marginal->atoms[marginal->atom_count - 1].x;
}

// Returns the atom at which the cdf jumps over `probability`, or NULL if there is none.
static const Atom *find_atom_at_probability(NumericMarginal *marginal, double probability) {
    for (int i = 0; i < marginal->atom_count; i++) {
        double cdf = marginal_compute_tail(marginal, marginal->atoms[i].x, false);
        if (cdf - marginal->atoms[i].mass < probability && probability * (1 - TIE_TOLERANCE) <= cdf)
            return &marginal->atoms[i];
    }
    return NULL;
}

// Whether `function` is inaccurate at `x` in double precision, as when a large shape amplifies the
// rounding of 1 − x.
static bool has_precision_loss(const NumericMarginal *marginal, const MarginalFunction *function,
                               double x) {
    if (!function->program || function->needs_precision ||
        !ex_contains_call(function->formula, FN_PBETA))
        return false;
    double precise = ex_evaluate_at(function->formula, 1, &marginal->x, &x);
    return fabs(x) < TIE_TOLERANCE ||
           fabs(program_run(function->program, &x) - precise) > TIE_TOLERANCE * precise;
}

// Returns the x at which the tail on the side `upper` is `p`, if that tail is an integral over one
// variable; else NaN. Only the result is certified, and not each step of the `search`.
static double search_uncertified_tail(NumericMarginal *marginal, double p, bool upper,
                                      RootSearch search) {
    const RealFunction *tail =
        marginal_get_uncertified(marginal, marginal_get_tail(marginal, upper));
    if (!tail)
        return NAN;
    RealFunction approximation = *tail;
    double x =
        invert_increasing(upper ? (RealFunction){evaluate_negated, &approximation} : approximation,
                          upper ? -p : p, search);
    return isfinite(x) && fabs(marginal_compute_tail(marginal, x, upper) - p) <= TAIL_TOLERANCE * p
               ? x
               : NAN;
}

static double search_marginal_quantile(NumericMarginal *marginal, double p, bool upper) {
    marginal_estimate_location(marginal);
    // Use the lower tail unless `p` is small: its formula resolves tiny values of x.
    if (upper && p > 10 * CANCELLATION_THRESHOLD && !marginal->is_discrete &&
        marginal_get_tail(marginal, false)->program) {
        p = 1 - p;
        upper = false;
    }
    double target = upper ? -p : p;
    if (marginal->is_discrete)
        target -= TIE_TOLERANCE * p;
    int dimension = marginal_get_tail(marginal, upper)->dimension;
    double tolerance = marginal->is_integer ? 0 : SEARCH_TOLERANCES[dimension > 2 ? 2 : dimension];
    RootSearch search = {marginal->support.lo, marginal->support.hi, marginal->is_integer,
                         marginal->centre, .step = marginal->scale};
    double approximate =
        marginal->is_integer ? NAN : marginal_approximate_quantile(marginal, upper ? 1 - p : p);
    if (isfinite(approximate) && approximate != 0) {
        search.guess = approximate;
        search.step = REFINEMENT_STEP * fmin(marginal->scale, fabs(approximate));
    }
    // With a lower bound of 0, a quantile may be far smaller than `scale`.
    if (marginal->support.lo == 0)
        search.relative_tolerance = tolerance * fmin(1, marginal->scale / fabs(marginal->centre));
    else
        search.tolerance = tolerance * marginal->scale;
    MarginalTailSearch context = {marginal, upper};
    double x = search_uncertified_tail(marginal, p, upper, search);
    if (isnan(x) && !has_error())
        x = invert_increasing((RealFunction){evaluate_signed_tail, &context}, target, search);
    MarginalFunction *function = marginal_get_tail(marginal, upper);
    if (isfinite(x) && has_precision_loss(marginal, function, x)) {
        function->needs_precision = true;
        return search_marginal_quantile(marginal, p, upper);
    }
    bool is_noise = fabs(x) <= 2 * search.tolerance && search.lo < 0 && search.hi > 0;
    return require_number(has_error() ? NAN : is_noise || fabs(x) < DBL_MIN ? 0 : x);
}

double marginal_compute_quantile(NumericMarginal *marginal, double p, bool upper) {
    if (p > 0.5)
        return marginal_compute_quantile(marginal, 1 - p, !upper);
    if (!marginal_has_density(marginal))
        return find_atom_quantile(marginal, upper ? 1 - p : p);
    Estimate (*quantile)(Density *, double) =
        upper ? density_find_upper_quantile : density_find_quantile;
    if (marginal->kernel_density)
        return get_converged_value(quantile(marginal->kernel_density, p));
    const Atom *atom = find_atom_at_probability(marginal, upper ? 1 - p : p);
    if (atom)
        return atom->x;
    bool is_double_integral = marginal_get_tail(marginal, upper)->dimension > 1;
    Density *table = is_double_integral      ? marginal_get_table(marginal)
                     : p >= MIXTURE_MIN_TAIL ? marginal_get_univariate_mixture(marginal)
                                             : NULL;
    Estimate tabulated = table && p >= marginal->min_tail ? quantile(table, p) : (Estimate){0};
    return tabulated.converged ? get_converged_value(tabulated)
                               : search_marginal_quantile(marginal, p, upper);
}

double marginal_draw(NumericMarginal *marginal, double p) {
    return marginal->kernel_density ? density_estimate_quantile(marginal->kernel_density, p)
                                    : marginal_compute_quantile(marginal, p, false);
}
