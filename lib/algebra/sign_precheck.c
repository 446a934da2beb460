// Quick tests of the sign of a sum, which spare the search for a proof.
#include "algebra/bounds.h"

#include "expr/evaluate.h"

#include <math.h>

enum { POINT_COUNT = 10, MAX_DEPTH = 40, CACHE_SIZE = 64 };
// A sum smaller than this fraction of its terms' magnitudes may be rounding error.
static const double CANCELLATION_TOLERANCE = 1e-6;

typedef struct {
    const Assumptions *assumptions;
    uint64_t point_index;
    // The values at this point. A range may contain all the earlier symbols, as on a
    // simplex, so recomputing them would take exponential time.
    Expr symbols[CACHE_SIZE];
    double values[CACHE_SIZE];
    int symbol_count;
} PrecheckContext;

static double approximate_node(Expr e, PrecheckContext *context, int depth);

// The value within the range is derived from the hash of `symbol`.
static double sample_symbol_value(Expr symbol, PrecheckContext *context, int depth) {
    Range range = assumptions_get_range(context->assumptions, symbol);
    double lo = approximate_node(range.lo, context, depth + 8),
           hi = approximate_node(range.hi, context, depth + 8);
    uint64_t bits =
        (symbol->hash + context->point_index) * (2 * context->point_index + 0x9E3779B97F4A7C15U);
    double t = exp(5 * ((double)(bits >> 44) / (1 << 20) - 0.5)), value;
    if (isinf(lo) && isinf(hi))
        value = bits >> 43 & 1 ? t : -t;
    else if (isinf(lo) || isinf(hi))
        value = isinf(lo) ? hi - t : lo + t;
    else
        value = (lo + hi * t) / (1 + t);
    return range.is_integer ? round(value) : value;
}

static double get_symbol_value(Expr symbol, PrecheckContext *context, int depth) {
    for (int k = 0; k < context->symbol_count; k++)
        if (context->symbols[k] == symbol)
            return context->values[k];
    double value = sample_symbol_value(symbol, context, depth);
    if (context->symbol_count < CACHE_SIZE) {
        context->symbols[context->symbol_count] = symbol;
        context->values[context->symbol_count++] = value;
    }
    return value;
}

static double approximate_node(Expr e, PrecheckContext *context, int depth) {
    // e, π and inf are handled directly, to avoid multiprecision evaluation.
    if (e == ex_e() || e == ex_pi())
        return e == ex_e() ? M_E : M_PI;
    if (!e->count && e->kind != EX_SYMBOL)
        return e == ex_inf() ? INFINITY : ex_evaluate(e);
    bool is_real = e->kind != EX_CALL || ex_has_trait(e, TRAITS_REAL_FUNCTION);
    if (depth > MAX_DEPTH || !is_real || ex_is_tail_area(e))
        return NAN;
    if (e->kind == EX_SYMBOL)
        return get_symbol_value(e, context, depth);
    double args[3] = {0}, total = e->kind == EX_MUL;
    for (int k = 0; k < e->count; k++) {
        args[k % 3] = approximate_node(e->args[k], context, depth + 1);
        total = e->kind == EX_MUL ? total * args[k % 3] : total + args[k % 3];
    }
    if (e->kind == EX_CALL)
        return function_evaluate(e->function, args);
    return e->kind == EX_POW ? pow(args[0], args[1]) : total;
}

// Returns the strict signs that `sum` has, beyond rounding error, at the first `point_count` test
// points.
static unsigned sample_signs(Expr sum, const Assumptions *assumptions, unsigned point_count) {
    // Test points satisfy only the ranges, so skip the check if a condition constrains a symbol of
    // `sum`.
    for (const Assumptions *entry = assumptions; entry; entry = entry->next)
        if (entry->condition && (entry->condition->symbol_mask & sum->symbol_mask) &&
            !(entry->condition->flags & CONTAINS_REDUCTION))
            return 0;
    unsigned signs = 0;
    PrecheckContext context;
    context.assumptions = assumptions;
    for (context.point_index = 0; context.point_index < point_count; context.point_index++) {
        context.symbol_count = 0;
        double total = 0, abs_total = 0;
        for (int k = 0; k < sum->count; k++) {
            double term = approximate_node(sum->args[k], &context, 0);
            total += term;
            abs_total += fabs(term);
        }
        if (fabs(total) > CANCELLATION_TOLERANCE * abs_total)
            signs |= total > 0 ? MAY_BE_POSITIVE : MAY_BE_NEGATIVE;
        if (isnan(total) || signs == NONZERO)
            break;
    }
    return signs;
}

bool detect_sign_change(Expr sum, const Assumptions *assumptions) {
    return sample_signs(sum, assumptions, POINT_COUNT) == NONZERO;
}

bool detect_negative_value(Expr e, const Assumptions *assumptions) {
    enum { MIN_TERMS = 4 }; // the search is quick for a shorter sum
    return ex_is_kind(e, EX_ADD) && e->count >= MIN_TERMS &&
           sample_signs(e, assumptions, 1) == MAY_BE_NEGATIVE;
}

static bool is_negated_symbol(Expr e) {
    return e->kind == EX_MUL && e->count == 2 && ex_is_int(e->args[0], -1) &&
           e->args[1]->kind == EX_SYMBOL;
}

bool is_long_remainder(Expr sum) {
    enum { MAX_SEARCHED_SYMBOLS = 10 };
    int count = 0;
    for (int k = 0; k < sum->count; k++)
        count += is_negated_symbol(sum->args[k]) || sum->args[k]->kind == EX_SYMBOL;
    return count > MAX_SEARCHED_SYMBOLS && count + 1 >= sum->count;
}

unsigned infer_slack_signs(Expr sum, const Assumptions *assumptions) {
    for (int k = sum->count - 1; k >= 0; k--) {
        Expr term = sum->args[k];
        if (!is_negated_symbol(term))
            continue;
        Range range = assumptions_get_range(assumptions, term->args[1]);
        if (range.hi->kind == EX_ADD && range.hi->count == sum->count - 1 &&
            ex_add(range.hi, term) == sum)
            return range.includes_hi ? NONNEGATIVE : MAY_BE_POSITIVE;
    }
    return ANY_SIGN;
}
