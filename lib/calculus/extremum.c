#include "calculus/extremum.h"

#include "algebra/derivative.h"
#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "algebra/test_points.h"
#include "calculus/solve.h"
#include "expr/lists.h"
#include "runtime/heap.h"
#include "runtime/symbolic_attempt.h"

// A root that has a formula is found in about 10 ms; a longer search only delays the numerical one.
enum { ROOT_BUDGET = 100000 };

static Expr build_closure_condition(Range range, Expr value) {
    return range_to_condition(make_closed_range(range.lo, range.hi), value);
}

// With symbolic data an inequality is often not provable, so it is then tested on seeded samples.
static bool is_true_at_points(Expr condition, const Assumptions *assumptions) {
    Truth truth = decide_condition(condition, assumptions);
    if (truth != UNKNOWN || ex_is_closed(condition))
        return truth == YES;
    Expr indicator = ex_if(condition, ex_int(1), ex_int(0));
    return check_equal_at_points(indicator, ex_int(1), assumptions) == YES;
}

// Returns the only root of `derivative` in `x.range`, or NULL if there is none or `derivative` has
// a known singularity there.
static Expr find_smooth_root(Expr derivative, Variable x, const Assumptions *assumptions) {
    ExprList breaks = {0};
    assumptions = assumptions_set_range(assumptions, x.symbol, x.range);
    SymbolicAttempt attempt = budget_begin_symbolic_attempt(ROOT_BUDGET);
    Expr root = find_unique_root(derivative, x, assumptions);
    if (!budget_end_symbolic_attempt(attempt) || !root ||
        (find_break_points(derivative, x, assumptions, &breaks) && breaks.count > 0))
        return NULL;
    return ex_simplify(root, assumptions);
}

// Returns the maximiser over x > 0 of a function that is smooth and even at 0, and unimodal in x²,
// or NULL.
static Expr maximize_over_square(Expr derivative, Expr x, const Assumptions *assumptions) {
    if (!is_positive(x, assumptions) || !ex_is_zero(ex_substitute(derivative, x, ex_int(0))))
        return NULL;
    Variable u = {ex_dummy_symbol("u"), make_positive_range()};
    assumptions = assumptions_set_range(assumptions, u.symbol, u.range);
    Expr slope =
        ex_simplify(ex_substitute(ex_div(derivative, x), x, ex_sqrt(u.symbol)), assumptions);
    Expr root = find_smooth_root(slope, u, assumptions);
    if (!root ||
        !is_positive(ex_simplify(ex_div(slope, ex_sub(root, u.symbol)), assumptions), assumptions))
        return NULL;
    return ex_sqrt(clamp_to_range(root, u.range, assumptions));
}

StationaryMaximum find_stationary_maximum(Expr derivative, Variable x, ExprList symbols,
                                          ExprList values, const Assumptions *assumptions) {
    // A function that is unimodal on a wider range is unimodal on that of x.
    Range ranges[] = {range_to_open(x.range), make_unit_range(), make_positive_range(),
                      make_real_range()};
    const Assumptions *inside = assumptions_set_range(assumptions, x.symbol, ranges[0]);
    StationaryMaximum found = {maximize_over_square(derivative, x.symbol, inside), true};
    if (found.root)
        return found;
    found.is_unimodal = false;
    for (int k = 0; k < LENGTH(ranges) && ex_is_valid(derivative); k++) {
        if (k > 0 && (range_has_same_bounds(ranges[k], ranges[0]) ||
                      !is_proved(range_to_condition(ranges[k], x.symbol), inside)))
            continue;
        Expr root = find_smooth_root(derivative, (Variable){x.symbol, ranges[k]}, assumptions);
        if (!root)
            continue;
        const Assumptions *interior =
            assumptions_add(assumptions, range_to_condition(ranges[k], root));
        Expr curvature = ex_substitute(ex_differentiate(derivative, x.symbol), x.symbol, root);
        curvature = ex_simplify(curvature, assumptions);
        if (!is_negative(curvature, interior) &&
            !is_true_at_points(ex_less(ex_substitute_list(curvature, symbols, values), ex_int(0)),
                               interior))
            continue;
        if (is_proved(build_closure_condition(ranges[k], root), assumptions) ||
            is_positive(ex_simplify(ex_div(derivative, ex_sub(root, x.symbol)), inside), inside))
            return (StationaryMaximum){root, true};
        found.root = k == 0 ? root : found.root;
    }
    return found;
}

Expr clamp_to_range(Expr value, Range range, const Assumptions *assumptions) {
    if (!ex_is_infinite(range.lo) && !is_proved(ex_less_equal(range.lo, value), assumptions)) {
        bool is_below_hi = is_proved(ex_less_equal(value, range.hi), assumptions);
        value = refine_call(ex_call2(FN_MAX, range.lo, value), assumptions);
        if (is_below_hi)
            return value;
    }
    if (ex_is_infinite(range.hi) || is_proved(ex_less_equal(value, range.hi), assumptions))
        return value;
    return refine_call(ex_call2(FN_MIN, range.hi, value), assumptions);
}

Expr restrict_maximizer(StationaryMaximum maximum, Range range, const Assumptions *assumptions) {
    if (!ex_is_valid(maximum.root))
        return NULL;
    if (maximum.is_unimodal)
        return clamp_to_range(maximum.root, range, assumptions);
    Expr is_inside = build_closure_condition(range, maximum.root);
    return is_true_at_points(is_inside, assumptions) ? maximum.root : NULL;
}
