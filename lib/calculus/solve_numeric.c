
// Numerical roots, on intervals where Rolle's theorem proves that none is missed.
#include "algebra/simplify.h"
#include "calculus/limit.h"
#include "calculus/real_domain.h"
#include "calculus/solve.h"
#include "expr/evaluate.h"
#include "expr/traversal.h"
#include "numeric/optimize/roots.h"
#include "runtime/budget.h"

#include <float.h>
#include <math.h>

// A root within this of a fraction may be that fraction, and a limit within this of 0 at an inexact
// bound may be 0.
static const double ROUNDING_TOLERANCE = 1e-9;

// `f` as a function of `x` on the open interval (lo, hi), where `sign`·f is increasing.
typedef struct {
    Expr f, x;
    double lo, hi, sign;
} MonotoneFunction;

static double evaluate_increasing(double x, void *context) {
    const MonotoneFunction *g = context;
    if (x <= g->lo || x >= g->hi)
        return x <= g->lo ? -INFINITY : INFINITY;
    return budget_consume(g->f->size) ? g->sign * ex_evaluate_at(g->f, 1, &g->x, &x) : NAN;
}

// Returns `root` as an exact fraction if that solves `f` = 0, as 1 does for x + log x = 1;
// otherwise as a floating-point number.
static Expr rationalize_root(Expr f, Expr x, double root) {
    enum { DENOMINATOR = 60, MAX_ROOT = 1000000 };
    double numerator = root * DENOMINATOR;
    if (fabs(root) > MAX_ROOT || fabs(numerator - round(numerator)) > ROUNDING_TOLERANCE)
        return ex_real(root);
    Expr fraction = ex_fraction(lround(numerator), DENOMINATOR);
    return is_identically_zero(ex_substitute(f, x, fraction), NULL) ? fraction : ex_real(root);
}

// Returns the root of `f` in `cell`, or NULL if `f` is undefined or the root overflows or
// underflows.
static Expr find_root_in_cell(Expr f, Expr x, Range cell, bool increasing) {
    MonotoneFunction g = {f, x, ex_evaluate(cell.lo), ex_evaluate(cell.hi), increasing ? 1 : -1};
    bool contains_zero = g.lo < 0 && 0 < g.hi;
    if (contains_zero && evaluate_increasing(0, &g) == 0)
        return rationalize_root(f, x, 0);
    RootSearch search = {g.lo, g.hi, .guess = contains_zero ? 0 : NAN};
    double root = invert_increasing((RealFunction){evaluate_increasing, &g}, 0, search);
    if (!isfinite(root) || fabs(root) <= DBL_TRUE_MIN)
        return NULL;
    // Unless it is exact, `root` is the upper end of the final bracket; take the midpoint.
    if (evaluate_increasing(root, &g) != 0)
        root -= (root - nextafter(root, -INFINITY)) / 2;
    return rationalize_root(f, x, root);
}

// Returns the limit of `f` at `bound`, or NaN if its sign is uncertain, as it is near zero at an
// inexact `bound`.
static double evaluate_at_bound(Expr f, Expr x, Expr bound, LimitSide side,
                                const Assumptions *assumptions) {
    Expr value = compute_limit(f, x, bound, side, assumptions);
    if (!value)
        return NAN;
    double number = ex_evaluate(value);
    return (bound->flags & CONTAINS_REAL) && fabs(number) < ROUNDING_TOLERANCE ? NAN : number;
}

bool find_bracketed_roots(Expr f, Variable x, ExprList critical_points,
                          const Assumptions *assumptions, ExprList *roots) {
    Region cells;
    Expr domain = build_domain_condition(f, assumptions);
    if (!partition_range(x.range, critical_points, assumptions, &cells))
        return false;
    for (int i = 0; i < cells.count; i++) {
        Range cell = cells.ranges[i];
        if (!ex_is_closed(cell.lo) || !ex_is_closed(cell.hi))
            return false;
        if (evaluate_condition_at(domain, x.symbol, choose_interior_point(cell), assumptions) ==
            ex_bool(false))
            continue;
        double first = evaluate_at_bound(f, x.symbol, cell.lo, FROM_ABOVE, assumptions);
        double last = evaluate_at_bound(f, x.symbol, cell.hi, FROM_BELOW, assumptions);
        if (isnan(first) || isnan(last) || (first == 0 && last == 0))
            return false;
        if (first == 0 || last == 0) {
            exprs_add_unique(roots, first == 0 ? cell.lo : cell.hi);
        } else if ((first < 0) != (last < 0)) {
            Expr root = find_root_in_cell(f, x.symbol, cell, first < 0);
            if (!root)
                return false;
            exprs_add_unique(roots, root);
        }
    }
    return true;
}
