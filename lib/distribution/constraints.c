#include "distribution/constraints.h"

#include "algebra/collect.h"
#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "calculus/solve.h"
#include "expr/evaluate.h"
#include "expr/lists.h"
#include "runtime/budget.h"
#include "runtime/error.h"
#include "runtime/heap.h"

#include <math.h>

void constraints_add(Constraints *constraints, Expr value, Range range,
                     const Message *description) {
    APPEND(constraints->items, constraints->count, (Constraint){value, range, description});
}

Constraints constraints_concat(Constraints first, Constraints second) {
    Constraints result = {0};
    for (int k = 0; k < first.count + second.count; k++)
        APPEND(result.items, result.count,
               k < first.count ? first.items[k] : second.items[k - first.count]);
    return result;
}

Constraints constraints_substitute(Constraints constraints, ExprList from, ExprList to) {
    Constraints result = constraints_concat(constraints, (Constraints){0});
    for (int k = 0; k < result.count; k++) {
        Constraint *item = &result.items[k];
        item->value = ex_substitute_list(item->value, from, to);
        item->range = range_substitute(item->range, from.count, from.items, to.items);
    }
    return result;
}

const Message *range_format_as_words(Range range) {
    bool unbounded_below = ex_is_infinite(range.lo), unbounded_above = ex_is_infinite(range.hi);
    if (range.is_integer && unbounded_below && unbounded_above)
        return format_message("an integer");
    if (range.is_integer && !unbounded_below)
        return unbounded_above ? format_message("an integer, $%m$ or more", range.lo)
                               : format_message("an integer from $%m$ to $%m$", range.lo, range.hi);
    if (unbounded_below && unbounded_above)
        return format_message("a finite number");
    if (unbounded_above && ex_is_zero(range.lo))
        return format_message(range.includes_lo ? "positive or zero" : "positive");
    if (unbounded_above)
        return format_message(range.includes_lo ? "at least $%m$" : "greater than $%m$", range.lo);
    if (unbounded_below)
        return format_message(range.includes_hi ? "at most $%m$" : "less than $%m$", range.hi);
    const char *strictly = range.includes_lo || range.includes_hi ? "" : "strictly ";
    return format_message("%sbetween $%m$ and $%m$", strictly, range.lo, range.hi);
}

static bool is_satisfiable(Constraint constraint, const Assumptions *assumptions) {
    if (!ex_is_valid(constraint.value) || ex_is_infinite(constraint.value))
        return false;
    if (constraint.range.is_integer && ex_is_closed(constraint.value) &&
        !ex_is_integer(constraint.value) && fmod(ex_evaluate(constraint.value), 1) != 0)
        return false;
    return decide_condition(range_to_condition(constraint.range, constraint.value), assumptions) !=
           NO;
}

bool check_constraint(Constraint constraint, const Assumptions *assumptions) {
    if (is_satisfiable(constraint, assumptions))
        return true;
    if (!ex_is_valid(constraint.value))
        return set_error("%p is undefined here.", constraint.description);
    if (ex_is_infinite(constraint.value)) {
        set_error("%p must be finite, and here it is $%m$.", constraint.description,
                  constraint.value);
        return set_error_hint("A prior that is constant on an unbounded range is written `prior "
                              "flat`, or `prior theta propto 1 on (0, inf)`.");
    }
    return set_error(ex_is_closed(constraint.value) ? "%p must be %p, and here it is $%m$."
                                                    : "%p must be %p, and $%m$ never is.",
                     constraint.description, range_format_as_words(constraint.range),
                     constraint.value);
}

bool check_constraints(Constraints constraints, const Assumptions *assumptions) {
    for (int k = 0; k < constraints.count; k++)
        if (!check_constraint(constraints.items[k], assumptions))
            return false;
    return true;
}

// Replaces the lower or upper bound of `*range` by `bound` if that is tighter. Returns false if the
// two cannot be ordered.
static bool tighten_bound(Range *range, bool lower, Expr bound, bool inclusive,
                          const Assumptions *assumptions) {
    Expr *current = lower ? &range->lo : &range->hi;
    bool *is_closed = lower ? &range->includes_lo : &range->includes_hi;
    if (ex_is_infinite(bound))
        return true;
    if (range->is_integer && ex_is_closed(bound)) {
        Expr sign = ex_int(lower ? -1 : 1);
        Expr rounded = ex_mul(sign, ex_call1(FN_FLOOR, ex_mul(sign, bound)));
        bound = rounded == bound && !inclusive ? ex_sub(rounded, sign) : rounded;
        inclusive = true;
    }
    if (*current == bound) {
        *is_closed = *is_closed && inclusive;
        return true;
    }
    Expr difference = ex_is_infinite(*current) ? ex_int(1)
                      : lower                  ? ex_sub(bound, *current)
                                               : ex_sub(*current, bound);
    if (!is_nonnegative(difference, assumptions))
        return is_nonpositive(difference, assumptions);
    *current = bound;
    *is_closed = inclusive;
    return true;
}

Range range_intersect(Range a, Range b, const Assumptions *assumptions) {
    Range result = make_real_range();
    result.is_integer = a.is_integer || b.is_integer;
    tighten_bound(&result, true, a.lo, a.includes_lo, assumptions);
    tighten_bound(&result, false, a.hi, a.includes_hi, assumptions);
    if (!tighten_bound(&result, true, b.lo, b.includes_lo, assumptions))
        result.lo = ex_call2(FN_MAX, result.lo, b.lo);
    if (!tighten_bound(&result, false, b.hi, b.includes_hi, assumptions))
        result.hi = ex_call2(FN_MIN, result.hi, b.hi);
    return result;
}

typedef struct {
    const Assumptions *initial, *assumptions;
    ExprList unknowns;
} RangeInference;

static void assume_positive(RangeInference *inference, Expr e, bool allow_zero);

static bool is_provably_positive(const RangeInference *inference, Expr e, bool allow_zero) {
    return (allow_zero ? is_nonnegative : is_positive)(e, inference->assumptions);
}

static bool assume_bound(RangeInference *inference, Expr symbol, bool lower, Expr bound,
                         bool inclusive) {
    Range range = assumptions_get_range(inference->assumptions, symbol);
    if (!tighten_bound(&range, lower, bound, inclusive, inference->assumptions))
        return false;
    inference->assumptions = assumptions_set_range(inference->assumptions, symbol, range);
    Expr width = ex_sub(range.hi, range.lo);
    if (ex_is_valid(width) && !(width->flags & CONTAINS_INFINITY))
        assume_positive(inference, width, inclusive || range.is_integer);
    return true;
}

// Assumes that each of `factors` of the form p or 1 − p is positive, unless the initial assumptions
// already constrain p.
static void assume_symbols_positive(RangeInference *inference, ExprList factors, bool allow_zero) {
    for (int k = 0; k < factors.count; k++) {
        Expr base = ex_get_base(factors.items[k]), exponent = ex_get_exponent(factors.items[k]);
        Expr symbol = ex_is_kind(base, EX_SYMBOL) ? base : ex_one_minus(base);
        if (!ex_is_kind(symbol, EX_SYMBOL) || assumptions_has_symbol(inference->initial, symbol) ||
            (ex_is_even(exponent) && (ex_is_indexed(symbol) || symbol != base)))
            continue;
        assume_bound(inference, symbol, symbol == base, ex_int(symbol != base),
                     allow_zero && !ex_has_minus_sign(exponent));
    }
}

// Like assume_symbols_positive, for one `term` of a sum. A covariate in it may be 0, as an
// indicator is, since the other terms can keep the sum positive.
static void assume_term_nonnegative(RangeInference *inference, Expr term, bool allow_zero) {
    ExprList factors = ex_get_factors(term);
    for (int k = 0; k < factors.count; k++)
        assume_symbols_positive(inference, exprs_create_single(factors.items[k]),
                                allow_zero ||
                                    ((factors.items[k]->flags & CONTAINS_INDEXED) &&
                                     !ex_contains_any(factors.items[k], inference->unknowns)));
}

// Assumes that `product` is positive. If exactly one factor has unknown sign, the other factors
// determine it.
static void assume_factors_positive(RangeInference *inference, Expr product, bool allow_zero) {
    ExprList factors = ex_get_factors(product), undecided = {0};
    assume_symbols_positive(inference, factors, allow_zero);
    long sign = 1;
    for (int k = 0; k < factors.count; k++) {
        if (is_nonnegative(factors.items[k], inference->assumptions))
            continue;
        if (is_nonpositive(factors.items[k], inference->assumptions))
            sign = -sign;
        else
            exprs_add(&undecided, factors.items[k]);
    }
    if (undecided.count == 1 && ex_get_base(undecided.items[0]) != product)
        assume_positive(inference, ex_mul(ex_int(sign), ex_get_base(undecided.items[0])),
                        allow_zero && !ex_has_minus_sign(ex_get_exponent(undecided.items[0])));
}

static Expr find_last_unknown(const RangeInference *inference, ExprList symbols) {
    for (int k = inference->unknowns.count - 1; k >= 0; k--)
        if (exprs_has(symbols, inference->unknowns.items[k]))
            return inference->unknowns.items[k];
    return NULL;
}

// If `e` is 1 − pq for unknowns p and q, bounds each above by 1 and returns true.
static bool try_assume_probabilities(RangeInference *inference, Expr e, bool allow_zero) {
    Expr product = ex_one_minus(e);
    if (!ex_is_kind(product, EX_MUL))
        return false;
    for (int k = 0; k < product->count; k++)
        if (!exprs_has(inference->unknowns, ex_get_base(product->args[k])) ||
            ex_has_minus_sign(ex_get_exponent(product->args[k])))
            return false;
    for (int k = 0; k < product->count; k++)
        assume_bound(inference, ex_get_base(product->args[k]), false, ex_int(1), allow_zero);
    return true;
}

static bool solve_for_bound(RangeInference *inference, Expr symbol, Expr e, bool allow_zero,
                            bool is_only_symbol) {
    const Assumptions *assumptions = inference->assumptions;
    Expr slope = NULL, intercept = NULL;
    // If `symbol` has coefficient ±1, as a simplex proportion does, `rest` needs no simplification.
    Expr symbol_terms, rest = ex_split_terms(e, exprs_create_single(symbol), &symbol_terms);
    if (symbol_terms == symbol || symbol_terms == ex_neg(symbol))
        return assume_bound(inference, symbol, symbol_terms == symbol,
                            ex_expand(symbol_terms == symbol ? ex_neg(rest) : rest), allow_zero);
    if (match_linear(e, symbol, assumptions, &slope, &intercept)) {
        bool increasing = is_positive(slope, assumptions);
        return (increasing || is_negative(slope, assumptions)) &&
               assume_bound(inference, symbol, increasing,
                            ex_expand(ex_div(ex_neg(intercept), slope)), allow_zero);
    }
    Expr condition = (allow_zero ? ex_less_equal : ex_less)(ex_int(0), e);
    Variable x = {symbol, assumptions_get_range(assumptions, symbol)};
    Region region;
    if (!is_only_symbol || !solve_condition(condition, x, assumptions, &region) ||
        region.count != 1)
        return false;
    inference->assumptions = assumptions_set_range(assumptions, symbol, region.ranges[0]);
    return true;
}

// Returns the factors of `term` that are negative even powers of symbols.
static ExprList select_even_divisors(Expr term) {
    ExprList factors = ex_get_factors(term), divisors = {0};
    for (int k = 0; k < factors.count; k++) {
        Expr base = ex_get_base(factors.items[k]), exponent = ex_get_exponent(factors.items[k]);
        if (ex_has_minus_sign(exponent) && ex_is_even(exponent) && base->kind == EX_SYMBOL)
            exprs_add(&divisors, factors.items[k]);
    }
    return divisors;
}

static void infer_positive_ranges(RangeInference *inference, Expr e, bool allow_zero) {
    ExprList symbols = ex_find_symbols(e), terms = ex_get_terms(e);
    Expr negative;
    split_terms_by_sign(e, &negative);
    if (ex_is_zero(negative) && terms.count == 1)
        assume_factors_positive(inference, e, allow_zero);
    else if (ex_is_zero(negative) && symbols.count > 1)
        for (int k = 0; k < terms.count; k++)
            assume_term_nonnegative(inference, terms.items[k], allow_zero);
    if (is_provably_positive(inference, e, allow_zero || !ex_is_kind(e, EX_SYMBOL)) &&
        terms.count == 1)
        return;
    if (is_provably_positive(inference, e, allow_zero) ||
        try_assume_probabilities(inference, e, allow_zero))
        return;
    Expr unknown = find_last_unknown(inference, symbols);
    bool is_only_symbol = symbols.count == 1;
    if ((is_only_symbol || (unknown && !(e->flags & CONTAINS_INDEXED))) &&
        solve_for_bound(inference, is_only_symbol ? symbols.items[0] : unknown, e, allow_zero,
                        is_only_symbol))
        return;
    if (!unknown)
        inference->assumptions = assumptions_add(
            inference->assumptions, (allow_zero ? ex_less_equal : ex_less)(ex_int(0), e));
}

static void assume_positive(RangeInference *inference, Expr e, bool allow_zero) {
    if (!ex_is_valid(e) || !ex_find_symbols(e).count)
        return;
    // 1/τ² is positive wherever it is defined, but τ is a scale and gets the range that σ has in
    // σ².
    ExprList terms = ex_get_terms(e);
    bool is_proved_positive = is_positive(e, inference->assumptions);
    bool has_scales = is_proved_positive && (terms.count == 1 || ex_find_symbols(e).count > 1);
    for (int k = 0; k < terms.count && has_scales; k++)
        assume_symbols_positive(inference, select_even_divisors(terms.items[k]), false);
    if (is_proved_positive || !budget_enter_recursion())
        return;
    infer_positive_ranges(inference, e, allow_zero);
    budget_leave_recursion();
}

// Assumes that the argument of a log or root `e` is positive, and that of a logit is in (0, 1).
static Expr assume_function_domain(Expr e, void *context) {
    bool is_root = e->kind == EX_POW && e->args[1]->kind == EX_NUMBER && !ex_is_integer(e->args[1]);
    if (is_root || ex_is_call(e, FN_LOG) || ex_is_call(e, FN_LOGIT))
        assume_positive(context, e->args[0], false);
    if (ex_is_call(e, FN_LOGIT))
        assume_positive(context, ex_one_minus(e->args[0]), false);
    return e;
}

static void assume_constraint(RangeInference *inference, Constraint constraint, BoundaryMode mode) {
    Range range = constraint.range;
    ex_rewrite(constraint.value, assume_function_domain, inference);
    if (range.is_integer && ex_is_kind(constraint.value, EX_SYMBOL)) {
        Range integers = make_integer_range(ex_minus_inf(), ex_inf());
        integers = range_intersect(assumptions_get_range(inference->assumptions, constraint.value),
                                   integers, inference->assumptions);
        inference->assumptions =
            assumptions_set_range(inference->assumptions, constraint.value, integers);
    }
    // For integer ranges, the only degenerate boundary is a trial count of 0.
    bool inclusive = mode == BOUNDARY_INCLUDED ||
                     (range.is_integer && !(ex_is_zero(range.lo) && ex_is_infinite(range.hi)));
    if (!ex_is_infinite(range.lo))
        assume_positive(inference, ex_sub(constraint.value, range.lo),
                        inclusive && range.includes_lo);
    if (!ex_is_infinite(range.hi))
        assume_positive(inference, ex_sub(range.hi, constraint.value),
                        inclusive && range.includes_hi);
}

bool infer_constrained_ranges(Constraints constraints, ExprList unknowns, BoundaryMode mode,
                              const Assumptions **assumptions) {
    RangeInference inference = {*assumptions, *assumptions, unknowns};
    for (int k = 0; k < constraints.count; k++) {
        if (!check_constraint(constraints.items[k], inference.assumptions))
            return false;
        assume_constraint(&inference, constraints.items[k], mode);
    }
    *assumptions = inference.assumptions;
    return !has_error();
}
