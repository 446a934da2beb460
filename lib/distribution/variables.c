#include "distribution/variables.h"

#include "algebra/simplify.h"

ExprList get_variable_symbols(int count, const Variable *variables) {
    ExprList symbols = {0};
    for (int k = 0; k < count; k++)
        exprs_add(&symbols, variables[k].symbol);
    return symbols;
}

bool is_location(Variable x) {
    return !x.range.is_integer && range_is_whole_line(x.range);
}

bool is_simplex(int count, const Variable *variables) {
    Expr rest = ex_int(1);
    for (int k = 0; k < count; k++) {
        Range range = variables[k].range;
        if (range.is_integer || !ex_is_zero(range.lo) || ex_expand(range.hi) != rest)
            return false;
        rest = ex_sub(rest, variables[k].symbol);
    }
    return count > 1;
}

Expr expand_finite_sum(Expr body, Expr x, long lo, long hi) {
    ExprList terms = {0};
    for (long k = lo; k <= hi; k++)
        exprs_add(&terms, ex_substitute(body, x, ex_int(k)));
    return ex_add_list(terms);
}

const Assumptions *assume_variable_ranges(const Assumptions *assumptions, int count,
                                          const Variable *variables) {
    for (int k = 0; k < count; k++)
        assumptions = assumptions_set_range(assumptions, variables[k].symbol, variables[k].range);
    return assumptions;
}

Range compute_range_hull(Range a, Range b, const Assumptions *assumptions) {
    Range result = a;
    result.is_integer = a.is_integer && b.is_integer;
    result.lo = refine_expr(ex_call2(FN_MIN, a.lo, b.lo), assumptions);
    result.hi = refine_expr(ex_call2(FN_MAX, a.hi, b.hi), assumptions);
    result.includes_lo = result.lo == a.lo ? a.includes_lo : b.includes_lo;
    result.includes_hi = result.hi == a.hi ? a.includes_hi : b.includes_hi;
    return result;
}

bool is_short_range(Range range, int max_count, long *lo, long *hi) {
    return range.is_integer && ex_to_long(range.lo, lo) && ex_to_long(range.hi, hi) &&
           (double)*hi - (double)*lo < max_count;
}
