// Quantiles where the cdf is flat to double precision, as between separated mixture components.
#include "algebra/sample.h"
#include "algebra/simplify.h"
#include "expr/evaluate.h"
#include "query/marginal_internal.h"
#include "runtime/budget.h"
#include "runtime/error.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"

#include <math.h>

enum { MAX_BISECTIONS = 64 };
// Relative errors of a tail probability from a formula, and from quadrature.
static const double FORMULA_ERROR = 2e-12, QUADRATURE_ERROR = 1e-10;
// A quantile is accepted if it is known to this fraction of its size, or of the spread around it.
static const double QUANTILE_TOLERANCE = 1e-6;

// The search for the x with P(Q ≤ x) = `tail`, or with P(Q > x) = `tail` if `upper`.
typedef struct {
    NumericMarginal *marginal;
    double tail;
    bool upper;
} QuantileSearch;

// Returns the sign of P(Q ≤ x) − p, or 0 if the error of the cdf may exceed the difference.
static int compare_cdf(QuantileSearch search, double x) {
    double error = search.marginal->kernel_density ||
                           !marginal_get_tail(search.marginal, search.upper)->program
                       ? QUADRATURE_ERROR
                       : FORMULA_ERROR;
    double excess = marginal_compute_tail(search.marginal, x, search.upper) / search.tail - 1;
    return (search.upper ? -1 : 1) * ((excess > error) - (excess < -error));
}

static bool is_bracketed(QuantileSearch search, double lo, double hi) {
    return compare_cdf(search, lo) < 0 && compare_cdf(search, hi) > 0;
}

// Returns the quantiles at the tail probability times 1 − `fraction` and 1 + `fraction`, in order.
static Interval find_neighbours(QuantileSearch search, double fraction) {
    double a =
        marginal_compute_quantile(search.marginal, search.tail * (1 - fraction), search.upper);
    double b =
        marginal_compute_quantile(search.marginal, search.tail * (1 + fraction), search.upper);
    return (Interval){fmin(a, b), fmax(a, b)};
}

static bool is_determined(QuantileSearch search, double x) {
    if (search.marginal->is_integer)
        return is_bracketed(search, x - 1, x);
    double radius = QUANTILE_TOLERANCE * fabs(x);
    if (is_bracketed(search, x - radius, x + radius))
        return true;
    Interval spread = find_neighbours(search, 0.5);
    radius = QUANTILE_TOLERANCE * (spread.hi - spread.lo);
    return is_bracketed(search, x - radius, x + radius);
}

// Rewrite callback: writes a tail area above 1/2 as 1 minus the opposite tail, so that the 1
// cancels exactly.
static Expr complement_large_tail(Expr e) {
    if (ex_is_call(e, FN_ERF))
        return ex_add_int(ex_mul(ex_int(2), complement_large_tail(ex_call1(
                                                FN_PNORM, ex_mul(ex_sqrt(ex_int(2)), e->args[0])))),
                          -1);
    if (!ex_is_tail_area(e) || !(ex_evaluate(e) > 0.5))
        return e;
    Expr *args = COPY_ARRAY(e->args, e->count, 0);
    if (e->function == FN_PBETA)
        return ex_one_minus(ex_call3(FN_PBETA, ex_one_minus(args[0]), args[2], args[1]));
    if (!ex_has_trait(e, TRAIT_SYMMETRIC_CDF))
        return ex_one_minus(
            ex_call(e->function == FN_PGAMMA ? FN_PGAMMA_UPPER : FN_PGAMMA, e->count, args));
    args[0] = ex_neg(args[0]);
    return ex_one_minus(ex_rebuild(e, args));
}

// Returns the least x in `bracket` at which `excess`, the exact cdf minus p, is nonnegative.
// Returns NaN if a sign cannot be determined.
static double bisect_exactly(const NumericMarginal *marginal, Expr excess, Interval bracket) {
    double lo = bracket.lo - marginal->is_integer, hi = bracket.hi;
    for (int k = 0; k < MAX_BISECTIONS && budget_consume(1); k++) {
        double x = marginal->is_integer ? floor((lo + hi) / 2) : (lo + hi) / 2;
        if (x <= lo || x >= hi)
            break;
        Expr value = ex_substitute(excess, marginal->x, ex_shortest_decimal(x));
        double sign = ex_evaluate_sign(ex_expand(ex_rewrite_nodes(value, complement_large_tail)));
        if (isnan(sign))
            return NAN;
        *(sign < 0 ? &lo : &hi) = x;
    }
    return fabs(hi) < FORMULA_ERROR * (bracket.hi - bracket.lo) ? 0 : hi;
}

// Returns the centre of a smooth kernel that is proved symmetric, or NaN.
static double find_symmetry_centre(QuantileSearch search) {
    const Distribution *dist = search.marginal->joint.factors[0];
    Variable v = dist->variables[0];
    if (!search.marginal->kernel_density || search.tail != 0.5 || dist->dimension > 1 ||
        v.range.is_integer || ex_contains_trait(dist->kernel, TRAIT_PIECEWISE))
        return NAN;
    Interval quartiles = find_neighbours(search, 0.5);
    double unit = pow(10, floor(log10(QUANTILE_TOLERANCE * (quartiles.hi - quartiles.lo))));
    Expr sum =
        ex_decimal(string_format("%.14g", round((quartiles.lo + quartiles.hi) / unit) * unit));
    Expr reflected = ex_substitute(dist->kernel, v.symbol, ex_sub(sum, v.symbol));
    bool is_symmetric = (range_is_whole_line(v.range) || ex_add(v.range.lo, v.range.hi) == sum) &&
                        is_identically_zero(ex_sub(unroll_reductions(reflected, MAX_BISECTIONS),
                                                   unroll_reductions(dist->kernel, MAX_BISECTIONS)),
                                            dist->assumptions);
    return is_symmetric ? ex_evaluate(sum) / 2 : NAN;
}

// Returns whether the cdf may be flat at `x` and is fast enough to test.
static bool may_have_gap(NumericMarginal *marginal, double x, bool upper) {
    for (int i = 0; i < marginal->atom_count; i++)
        if (marginal->atoms[i].x == x)
            return false;
    if (!marginal_has_density(marginal) ||
        (!marginal->is_integer && (x <= marginal->support.lo || x >= marginal->support.hi)) ||
        (marginal->is_discrete && !marginal->is_integer))
        return false;
    for (int i = 0; i < marginal->joint.count; i++)
        if (marginal->joint.factors[i]->kind == DIST_MIXTURE)
            return true;
    return marginal->kernel_density || marginal->tails[upper].program ||
           marginal->tails[!upper].program;
}

double marginal_find_quantile(NumericMarginal *marginal, Expr p) {
    bool upper = ex_evaluate(p) > 0.5;
    QuantileSearch search = {marginal, ex_evaluate(upper ? ex_one_minus(p) : p), upper};
    double x = marginal_compute_quantile(marginal, search.tail, upper);
    if (!isfinite(x) || search.tail == 0 || !may_have_gap(marginal, x, upper) ||
        is_determined(search, x))
        return has_error() ? NAN : x;
    Interval bracket = find_neighbours(search, QUANTILE_TOLERANCE);
    double exact = find_symmetry_centre(search);
    const MarginalFunction *cdf = marginal_get_tail(marginal, false);
    if (isnan(exact) && cdf->program &&
        !((cdf->formula->flags | p->flags) & (CONTAINS_REAL | CONTAINS_INTEGRAL)))
        exact = bisect_exactly(marginal, ex_sub(cdf->formula, p), bracket);
    // A cdf that equals p to within its error at one integer only is taken to equal it.
    if (isnan(exact) && marginal->is_integer && is_bracketed(search, x - 1, x + 1))
        exact = x;
    if (isnan(exact))
        set_unable_error("The quantile cannot be located: the cdf is within its numerical error of "
                         "$%m$ on part of the interval from %g to %g.",
                         p, bracket.lo, bracket.hi);
    return has_error() ? NAN : exact;
}
