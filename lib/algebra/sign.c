// Sign inference. In a sum, each atom with a known range is reparameterised by a positive variable,
// as θ = t/(1 + t) for 0 < θ < 1, until the coefficients determine the sign.
#include "algebra/sign.h"

#include "algebra/bounds.h"
#include "algebra/derivative.h"
#include "algebra/nesting.h"
#include "algebra/polynomial.h"
#include "algebra/simplify.h"
#include "expr/evaluate.h"
#include "expr/formula.h"
#include "expr/memo.h"
#include "expr/traversal.h"
#include "runtime/budget.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"

#include <math.h>

enum {
    SEARCH_BUDGET = 6000,
    MAX_DEPTH = 60,
    MAX_FACTORED_TERMS = 12,
    MAX_ANALYZED_SIZE = 600,
    MAX_DIFFERENTIATED_SIZE = 60,
    MAX_DERIVATIVE_DEPTH = 2
};

// The state of the current search. A result truncated by a depth or budget limit is sound but may
// be weak, so it is cached only at the top level.
static struct {
    int depth, derivative_depth, substitution_depth;
    long budget_limit, cutoff_count;
} search;

// Counts a search that a limit truncated, and returns its result.
static unsigned record_cutoff(void) {
    search.cutoff_count++;
    return ANY_SIGN;
}

static bool is_single_sign(unsigned signs) {
    return !(signs & (signs - 1));
}

static bool is_one_sided(unsigned signs) {
    return !(signs & MAY_BE_NEGATIVE) || !(signs & MAY_BE_POSITIVE);
}

// Returns ANY_SIGN for NaN, which fails every comparison.
static unsigned compute_sign_bits(double value) {
    return (value >= 0 ? 0 : MAY_BE_NEGATIVE) | (fabs(value) > 0 ? 0 : MAY_BE_ZERO) |
           (value <= 0 ? 0 : MAY_BE_POSITIVE);
}

static unsigned infer_power_signs(Expr base, Expr exponent, const Assumptions *assumptions) {
    unsigned signs = infer_signs(base, assumptions);
    if (signs == MAY_BE_POSITIVE)
        return signs;
    unsigned zero = infer_signs(exponent, assumptions) & MAY_BE_POSITIVE ? signs & MAY_BE_ZERO : 0;
    if (ex_is_integer(exponent) && !ex_is_even(exponent))
        return (signs & ~MAY_BE_ZERO) | zero;
    bool may_be_negative = (signs & MAY_BE_NEGATIVE) && exponent->kind != EX_NUMBER;
    return MAY_BE_POSITIVE | zero | (may_be_negative ? MAY_BE_NEGATIVE : 0);
}

static unsigned infer_termwise_signs(Expr sum, const Assumptions *assumptions) {
    if (sum->kind != EX_ADD)
        return infer_signs(sum, assumptions);
    unsigned signs = MAY_BE_ZERO;
    for (int k = 0; k < sum->count && signs != ANY_SIGN; k++)
        signs = signs_add(signs, infer_signs(sum->args[k], assumptions));
    return signs;
}

// Groups terms that differ only in a constant factor, which proves πt − 3t positive for t > 0.
static unsigned infer_like_term_signs(Expr flat, const Assumptions *assumptions) {
    ExprList terms = ex_get_terms(flat), symbols = ex_find_all_symbols(flat), parts = {0},
             sums = {0};
    for (int k = 0; k < terms.count; k++) {
        Expr part, coefficient = ex_split_factors(terms.items[k], symbols, &part);
        exprs_add_to_group(&parts, &sums, part, coefficient);
    }
    if (parts.count == 1 || parts.count == terms.count)
        return infer_termwise_signs(flat, assumptions);
    unsigned signs = MAY_BE_ZERO;
    for (int k = 0; k < parts.count && signs != ANY_SIGN; k++)
        signs = signs_add(signs, signs_multiply(infer_signs(sums.items[k], assumptions),
                                                infer_signs(parts.items[k], assumptions)));
    return signs;
}

// A quadratic with no real root has the sign of its leading coefficient.
static unsigned infer_quadratic_signs(Expr flat, const Assumptions *assumptions) {
    ExprList atoms = find_atoms(flat), terms = ex_get_terms(flat);
    for (int j = 0; j < atoms.count; j++) {
        Expr x = atoms.items[j], by_degree[3] = {ex_int(0), ex_int(0), ex_int(0)};
        bool is_quadratic = ex_contains(flat, ex_powi(x, 2));
        for (int k = 0; k < terms.count && is_quadratic; k++) {
            Expr power, rest = ex_split_factors(terms.items[k], exprs_create_single(x), &power);
            int degree = ex_is_one(power) ? 0 : 1 + (power != x);
            is_quadratic = power == ex_powi(x, degree);
            by_degree[degree] = ex_add(by_degree[degree], rest);
        }
        unsigned leading = is_quadratic ? infer_signs(by_degree[2], assumptions) : ANY_SIGN;
        if (!is_single_sign(leading) || leading == MAY_BE_ZERO)
            continue;
        unsigned slack_signs = infer_signs(ex_formula("4*(z*x) - y^2", by_degree), assumptions);
        return slack_signs & MAY_BE_NEGATIVE ? ANY_SIGN : leading | (slack_signs & MAY_BE_ZERO);
    }
    return ANY_SIGN;
}

static Expr combine_fractions(Expr e, void *unused) {
    if (e->kind == EX_POW && ex_is_integer(e->args[1]))
        return ex_pow(combine_fractions(e->args[0], unused), e->args[1]);
    if (e->kind != EX_ADD && e->kind != EX_MUL)
        return e;
    Expr common, parts = ex_map_args(e, combine_fractions, unused);
    Expr flat = e->kind == EX_ADD ? flatten_sum(parts, &common) : NULL;
    return flat ? ex_mul(common, flat) : parts;
}

static unsigned infer_signs_by_factoring(Expr sum, const Assumptions *assumptions) {
    Expr combined = combine_fractions(sum, NULL);
    if (combined != sum && !ex_is_kind(combined, EX_ADD))
        return infer_signs(combined, assumptions);
    unsigned signs = infer_like_term_signs(combined, assumptions);
    if (is_one_sided(signs) || search.substitution_depth || combined->count > MAX_FACTORED_TERMS)
        return signs;
    Expr factored = factor_flat_sum(combined);
    if (!ex_is_kind(ex_strip_coefficient(factored), EX_ADD))
        return infer_signs(factored, assumptions);
    return infer_quadratic_signs(combined, assumptions);
}

static bool has_trivial_bounds(Range range) {
    return (ex_is_infinite(range.lo) && (ex_is_infinite(range.hi) || ex_is_zero(range.hi))) ||
           (ex_is_zero(range.lo) && ex_is_infinite(range.hi));
}

static unsigned infer_signs_over_range(Expr e, Expr atom, Range range,
                                       const Assumptions *assumptions) {
    // Each depth has one symbol, which no input can name, so that similar searches share results.
    Expr t = ex_symbol(string_format("#%d", search.substitution_depth));
    Expr value = range_map_from_positive(range, t);
    Range positive = make_positive_range();
    positive.includes_lo = ex_is_infinite(range.lo) ? range.includes_hi : range.includes_lo;
    search.substitution_depth++;
    unsigned signs =
        infer_signs(ex_substitute(e, atom, value), assumptions_set_range(assumptions, t, positive));
    search.substitution_depth--;
    if (range_is_bounded(range) && range.includes_hi && signs != ANY_SIGN) {
        Expr at_upper = ex_substitute(e, atom, range.hi);
        signs |= ex_is_valid(at_upper) ? infer_signs(at_upper, assumptions) : 0;
    }
    return signs;
}

// Matches abs, max, min or `if` as `first` where `condition` is true and `second` elsewhere.
// Returns false for any other `atom`.
static bool match_cases(Expr atom, Expr *condition, Expr *first, Expr *second) {
    if (ex_is_call(atom, FN_IF)) {
        *condition = atom->args[0], *first = atom->args[1], *second = atom->args[2];
    } else if (ex_is_call(atom, FN_ABS)) {
        *first = atom->args[0], *second = ex_neg(*first);
        *condition = ex_less_equal(ex_int(0), *first);
    } else if (ex_has_trait(atom, TRAIT_EXTREMUM)) {
        *first = atom->args[0], *second = ex_call(atom->function, atom->count - 1, atom->args + 1);
        *condition = atom->function == FN_MAX ? ex_less_equal(*second, *first)
                                              : ex_less_equal(*first, *second);
    } else {
        return false;
    }
    return true;
}

static unsigned infer_signs_by_ranges(Expr e, const Assumptions *assumptions) {
    ExprList atoms = find_atoms(e);
    exprs_sort(atoms);
    Range *ranges = NEW_ARRAY(Range, atoms.count);
    for (int k = 0; k < atoms.count; k++) {
        Expr atom = atoms.items[k], condition, first, second;
        if (match_cases(atom, &condition, &first, &second))
            return infer_signs(ex_substitute(e, atom, first),
                               assumptions_add(assumptions, condition)) |
                   infer_signs(ex_substitute(e, atom, second),
                               assumptions_add(assumptions, ex_not(condition)));
        ranges[k] = ex_is_closed(atom) ? make_real_range() : infer_bounds(atom, e, assumptions);
    }
    // Substitute an atom before the atoms that its range contains, and calls before symbols.
    int chosen = -1;
    for (int k = atoms.count - 1; k >= 0; k--)
        if (ex_is_valid(ranges[k].lo) && ex_is_valid(ranges[k].hi) &&
            !has_trivial_bounds(ranges[k]) &&
            (chosen < 0 || range_depends_on(ranges[k], atoms.items[chosen])))
            chosen = k;
    return chosen < 0 ? ANY_SIGN
                      : infer_signs_over_range(e, atoms.items[chosen], ranges[chosen], assumptions);
}

// Infers the signs of `e` given that `difference` has the signs `known`, by solving for an atom of
// `e`.
static unsigned infer_signs_from_difference(Expr e, Expr difference, unsigned known,
                                            const Assumptions *rest) {
    ExprList atoms = find_atoms(difference);
    unsigned signs = ANY_SIGN;
    for (int k = 0; k < atoms.count && !is_single_sign(signs); k++) {
        Expr atom = atoms.items[k], part;
        if (!ex_contains(e, atom) || ex_is_closed(atom))
            continue;
        Expr others = ex_split_terms(ex_expand(difference), exprs_create_single(atom), &part),
             slope = ex_div(part, atom);
        if (ex_is_numeric(slope) && !ex_is_zero(slope)) {
            Expr boundary = ex_div(ex_neg(others), slope);
            bool is_closed = known != MAY_BE_POSITIVE, is_lower = ex_get_number_sign(slope) > 0;
            Range range = {is_lower ? boundary : ex_minus_inf(), is_lower ? ex_inf() : boundary,
                           is_closed, is_closed, false};
            signs &= known == MAY_BE_ZERO ? infer_signs(ex_substitute(e, atom, boundary), rest)
                                          : infer_signs_over_range(e, atom, range, rest);
            continue;
        }
        unsigned opposite = signs_multiply(MAY_BE_NEGATIVE, known);
        signs &= signs_add(known, infer_termwise_signs(ex_expand(ex_sub(e, difference)), rest)) &
                 signs_add(opposite, infer_termwise_signs(ex_expand(ex_add(e, difference)), rest));
    }
    return signs;
}

static unsigned infer_signs_by_conditions(Expr e, const Assumptions *assumptions) {
    unsigned signs = ANY_SIGN;
    for (const Assumptions *entry = assumptions; entry && !is_single_sign(signs);
         entry = entry->next) {
        Expr condition = entry->condition;
        if (!ex_is_comparison(condition) || !(condition->symbol_mask & e->symbol_mask))
            continue;
        Expr difference = ex_sub(condition->args[1], condition->args[0]);
        if (condition->function == FN_NOT_EQUAL) {
            signs &= difference == e || ex_is_zero(ex_add(difference, e)) ? ~MAY_BE_ZERO : ANY_SIGN;
            continue;
        }
        // The assumption n = count(y) does not constrain n.
        if (ex_contains_call(difference, FN_COUNT) && condition->function == FN_EQUAL &&
            !ex_contains_call(e, FN_COUNT))
            continue;
        unsigned known = condition->function == FN_EQUAL ? MAY_BE_ZERO : NONNEGATIVE;
        if (condition->function == FN_LESS && is_integer_valued(difference, assumptions))
            difference = ex_add_int(difference, -1);
        else if (condition->function == FN_LESS)
            known = MAY_BE_POSITIVE;
        signs &= infer_signs_from_difference(e, difference, known,
                                             assumptions_remove_entry(assumptions, entry));
    }
    return signs;
}

static bool may_be_discontinuous(Expr e, void *context) {
    const Assumptions *assumptions = *(const Assumptions **)context;
    if (!(e->flags & CONTAINS_SYMBOL))
        return false;
    if (e->kind == EX_POW)
        return !(ex_is_integer(e->args[1]) && ex_get_number_sign(e->args[1]) > 0) &&
               !is_positive(e->args[0], assumptions) &&
               !(ex_is_integer(e->args[1]) && is_negative(e->args[0], assumptions));
    if (ex_is_call(e, FN_POLYGAMMA) || ex_is_call(e, FN_LGAMMA))
        return !is_positive(ex_get_last_argument(e), assumptions);
    if (e->kind != EX_CALL || !get_function_info(e->function)->domain)
        return e->kind == EX_CALL && !ex_has_trait(e, TRAIT_SMOOTH);
    Range interior = range_to_open(function_get_domain(e->function));
    return !is_proved(range_to_condition(interior, e->args[0]), assumptions);
}

// Uses monotonicity and the value at a bound: e^θ − 1 − θ is 0 at θ = 0 and increasing, so it is
// positive for θ > 0.
static unsigned infer_signs_by_derivative(Expr e, const Assumptions *assumptions) {
    ExprList symbols = ex_find_symbols(e), atoms = find_atoms(e);
    bool rational = true;
    for (int k = 0; k < atoms.count; k++)
        rational &= !atoms.items[k]->count || ex_is_closed(atoms.items[k]);
    if (rational || symbols.count != 1 || e->size > MAX_DIFFERENTIATED_SIZE)
        return ANY_SIGN;
    if (search.derivative_depth >= MAX_DERIVATIVE_DEPTH)
        return record_cutoff();
    Expr x = symbols.items[0];
    Range range = assumptions_get_range(assumptions, x);
    const Assumptions *interior = assumptions_set_range(NULL, x, range_to_open(range));
    if (!ex_is_closed(range.lo) || !ex_is_closed(range.hi) ||
        ex_find_all(e, may_be_discontinuous, &interior).count)
        return ANY_SIGN;
    search.derivative_depth++;
    unsigned derivative_signs = infer_signs(ex_differentiate(e, x), interior), signs = ANY_SIGN;
    search.derivative_depth--;
    for (int is_upper = 0; is_upper < 2 && is_one_sided(derivative_signs); is_upper++) {
        Expr at_bound = ex_substitute(e, x, is_upper ? range.hi : range.lo);
        unsigned start =
            ex_is_valid(at_bound) ? compute_sign_bits(ex_evaluate_sign(at_bound)) : ANY_SIGN;
        unsigned change =
            is_upper ? signs_multiply(MAY_BE_NEGATIVE, derivative_signs) : derivative_signs;
        signs &= signs_add(start, change) | (range.includes_lo || range.includes_hi ? start : 0);
    }
    return signs;
}

// Returns 1 if `call` is increasing in its last argument, −1 if decreasing, or 0 if unknown.
static int get_monotonicity(Expr call, const Assumptions *assumptions) {
    long order;
    if (ex_is_call(call, FN_POLYGAMMA) && ex_to_long(call->args[0], &order))
        return is_positive(call->args[1], assumptions) * (order % 2 ? -1 : 1);
    return ex_has_trait(call, TRAIT_INCREASING) - ex_has_trait(call, TRAIT_DECREASING);
}

// If `sum` is c·(f(u) − f(v)) for a monotone f, returns ±c·(u − v), which has the same sign.
// Returns NULL otherwise.
static Expr match_monotone_difference(Expr sum, const Assumptions *assumptions) {
    Expr first = ex_strip_coefficient(sum->args[0]), second = ex_strip_coefficient(sum->args[1]);
    Expr multiple = ex_get_coefficient(sum->args[0]);
    int direction = sum->count == 2 ? get_monotonicity(first, assumptions) : 0,
        last = first->count - 1;
    if (!direction || multiple != ex_neg(ex_get_coefficient(sum->args[1])) ||
        !ex_is_call(second, first->function) ||
        get_monotonicity(second, assumptions) != direction ||
        (last && first->args[0] != second->args[0]))
        return NULL;
    return ex_mul(ex_mul(multiple, ex_int(direction)),
                  ex_sub(first->args[last], second->args[last]));
}

// Bounds relate statistics only in pairs, so searching a sum of many would only exhaust
// SEARCH_BUDGET.
static bool has_many_statistics(Expr sum) {
    enum { MAX_RELATED = 3 };
    return (sum->flags & CONTAINS_REDUCTION) && sum->count > MAX_RELATED &&
           ex_find_reductions(sum).count > MAX_RELATED;
}

static unsigned infer_sum_signs(Expr sum, const Assumptions *assumptions) {
    unsigned signs = infer_slack_signs(sum, assumptions);
    if (signs == ANY_SIGN)
        signs = infer_termwise_signs(sum, assumptions);
    if (is_single_sign(signs) || sum->size > MAX_ANALYZED_SIZE || is_too_nested(sum) ||
        is_long_remainder(sum))
        return signs;
    Expr difference = match_monotone_difference(sum, assumptions);
    if (difference)
        return infer_signs(difference, assumptions);
    if (!is_one_sided(signs) && detect_sign_change(sum, assumptions))
        return signs;
    if (!is_one_sided(signs))
        signs = infer_signs_by_factoring(sum, assumptions);
    if (!is_single_sign(signs) && !has_many_statistics(sum))
        signs &= infer_signs_by_ranges(sum, assumptions);
    return is_one_sided(signs) ? signs : infer_signs_by_derivative(sum, assumptions);
}

static unsigned infer_signs_by_structure(Expr e, const Assumptions *assumptions) {
    unsigned signs = MAY_BE_POSITIVE;
    switch (e->kind) {
    case EX_SYMBOL:
        return infer_range_signs(assumptions_get_range(assumptions, e), assumptions);
    case EX_COLUMN:
        return infer_range_signs(
            make_closed_range(ex_real(e->column->min), ex_real(e->column->max)), NULL);
    case EX_POW:
        return infer_power_signs(e->args[0], e->args[1], assumptions);
    case EX_MUL:
        for (int k = 0; k < e->count; k++)
            signs = signs_multiply(signs, infer_signs(e->args[k], assumptions));
        return signs;
    case EX_ADD:
        return infer_sum_signs(e, assumptions);
    case EX_CALL:
        return infer_call_signs(e, assumptions);
    default:
        return ANY_SIGN;
    }
}

static unsigned infer_signs_uncached(Expr e, const Assumptions *assumptions) {
    if (!(e->flags & (CONTAINS_SYMBOL | CONTAINS_COLUMN)) && e->kind != EX_MUL) {
        double sign = ex_evaluate_sign(e);
        // A power of a positive number is positive even if it is too large to evaluate.
        bool is_positive_power = isnan(sign) && e->kind == EX_POW &&
                                 is_positive(e->args[0], NULL) && !(e->flags & CONTAINS_INFINITY);
        return is_positive_power ? MAY_BE_POSITIVE : compute_sign_bits(sign);
    }
    unsigned signs = infer_signs_by_structure(e, assumptions);
    if (!is_single_sign(signs) && !(e->flags & (CONTAINS_SYMBOL | CONTAINS_INDEXED)))
        return compute_sign_bits(ex_evaluate_sign(e));
    if (!is_single_sign(signs) && e->size <= MAX_ANALYZED_SIZE)
        signs &= infer_signs_by_conditions(e, assumptions);
    // An empty set means that the assumptions are contradictory; return ANY_SIGN in that case.
    return signs ? signs : ANY_SIGN;
}

unsigned infer_signs(Expr e, const Assumptions *assumptions) {
    static const char operation;
    long cached;
    if (!ex_is_valid(e))
        return ANY_SIGN;
    if (ex_is_numeric(e))
        return compute_sign_bits(ex_get_number_sign(e));
    if (e->kind == EX_CONSTANT)
        return e == ex_bool(false) ? MAY_BE_ZERO : MAY_BE_POSITIVE;
    if (ex_to_long(cache_get(&operation, e, assumptions), &cached))
        return (unsigned)cached;
    if (!search.depth)
        search.budget_limit = budget_get_consumed() + SEARCH_BUDGET + 4L * e->size;
    if (search.depth >= MAX_DEPTH || budget_get_consumed() > search.budget_limit ||
        !budget_consume(1))
        return record_cutoff();
    long cutoff_count = search.cutoff_count;
    search.depth++;
    unsigned signs = infer_signs_uncached(e, assumptions);
    search.depth--;
    if (cutoff_count == search.cutoff_count || !search.depth || is_single_sign(signs))
        cache_put(&operation, e, assumptions, ex_int(signs));
    return signs;
}

int infer_strict_sign(Expr e, const Assumptions *assumptions) {
    unsigned signs = infer_signs(e, assumptions);
    return (signs == MAY_BE_POSITIVE) - (signs == MAY_BE_NEGATIVE);
}

bool is_positive(Expr e, const Assumptions *assumptions) {
    return !detect_negative_value(e, assumptions) && infer_signs(e, assumptions) == MAY_BE_POSITIVE;
}

bool is_negative(Expr e, const Assumptions *assumptions) {
    return infer_signs(e, assumptions) == MAY_BE_NEGATIVE;
}

bool is_nonnegative(Expr e, const Assumptions *assumptions) {
    // Even powers are tested first, to skip the expensive test of whether the base can be 0.
    return (ex_is_kind(e, EX_POW) && ex_is_even(e->args[1])) ||
           (!detect_negative_value(e, assumptions) &&
            !(infer_signs(e, assumptions) & MAY_BE_NEGATIVE));
}

bool is_nonpositive(Expr e, const Assumptions *assumptions) {
    return !(infer_signs(e, assumptions) & MAY_BE_POSITIVE);
}

bool is_nonzero(Expr e, const Assumptions *assumptions) {
    return !(infer_signs(e, assumptions) & MAY_BE_ZERO);
}
