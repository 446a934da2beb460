#include "render/display_order.h"

#include "expr/rational.h"
#include "render/characters.h"
#include "runtime/heap.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_EXPONENT_BITS = 30 };

static bool is_small_fraction(Expr e, long *numerator, long *denominator) {
    return e->kind == EX_NUMBER && ex_count_height_bits(e) <= MAX_EXPONENT_BITS &&
           ex_match_small_fraction(e, numerator, denominator);
}

// Splits `e` into base and exponent. A numeric power of the transformed parameter σ² becomes a
// power of σ.
static DisplayFactor split_power(Expr e) {
    DisplayFactor factor = {.base = e, .numerator = 1, .denominator = 1};
    if (e->kind == EX_POW) {
        factor.base = e->args[0];
        if (!is_small_fraction(e->args[1], &factor.numerator, &factor.denominator))
            factor.exponent = e->args[1];
    }
    Expr definition = factor.base->kind == EX_SYMBOL ? factor.base->definition : NULL;
    long numerator = 1, denominator = 1;
    if (factor.exponent || !definition || definition->kind != EX_POW ||
        !is_small_fraction(definition->args[1], &numerator, &denominator))
        return factor;
    numerator *= factor.numerator;
    denominator *= factor.denominator;
    long common = compute_gcd(numerator, denominator);
    return (DisplayFactor){definition->args[0], NULL, numerator / common, denominator / common, 0};
}

bool has_exponent(DisplayFactor factor, long numerator, long denominator) {
    return !factor.exponent && factor.numerator == numerator && factor.denominator == denominator;
}

static const char *get_display_name(Expr e) {
    if (e->kind == EX_COLUMN)
        return e->column->name;
    if (e->kind != EX_SYMBOL)
        return NULL;
    return e->definition ? get_display_name(split_power(e->definition).base) : e->name;
}

static int compare_names(Expr a, Expr b) {
    const char *first = get_display_name(a), *second = get_display_name(b);
    int order = first && second ? strcmp(first, second) : 0;
    return order ? order : ex_compare(a, b);
}

static bool is_constant(Expr e) {
    return !(e->flags & (CONTAINS_SYMBOL | CONTAINS_COLUMN));
}

typedef enum {
    RANK_CONSTANT,
    RANK_SIZE,
    RANK_LATIN,
    RANK_GREEK,
    RANK_DATUM,
    RANK_SUM,
    RANK_CALL,
    RANK_POWER,
    RANK_SUM_POWER,
    RANK_EXP,
    RANK_REDUCTION,
    RANK_LOG,
    RANK_INTEGRAL,
    RANK_INDICATOR,
} FactorRank;

static FactorRank get_name_rank(const char *name) {
    size_t letters = strcspn(name, "0123456789_[");
    if (find_greek_letter(name, letters))
        return RANK_GREEK;
    if (letters == 1 && name[0] == 'n')
        return RANK_SIZE;
    return letters == 1 && strchr("xyzXYZ", name[0]) ? RANK_DATUM : RANK_LATIN;
}

static FactorRank get_call_rank(Expr call) {
    Function function = call->function;
    if (ex_has_trait(call, TRAIT_PERIODIC) || function == FN_LOG || function == FN_LGAMMA)
        return RANK_LOG;
    if (ex_is_binder(call) || function == FN_DERIVATIVE)
        return RANK_INTEGRAL;
    if (function == FN_COUNT || function == FN_SUM)
        return function == FN_COUNT ? RANK_SIZE : RANK_REDUCTION;
    return function == FN_IF ? RANK_INDICATOR : RANK_CALL;
}

// `power_mask` has the symbols that occur in a base with a symbolic exponent: θ^a precedes (1 −
// θ)².
static FactorRank get_factor_rank(DisplayFactor factor, uint64_t power_mask) {
    Expr base = factor.base;
    if (ex_is_call(base, FN_HOLD) && base->args[0]->kind != EX_MUL)
        return get_factor_rank(split_power(base->args[0]), power_mask);
    if (ex_is_exp(base))
        return RANK_EXP;
    if (factor.exponent)
        return base->kind == EX_ADD ? RANK_SUM_POWER : RANK_POWER;
    if (base->kind == EX_CALL)
        return get_call_rank(base);
    if (base->kind != EX_ADD && is_constant(base))
        return RANK_CONSTANT;
    // The sample variance is an internal symbol, and follows its degrees of freedom: (n − 1)s².
    if (base->kind == EX_SYMBOL && base->serial && strcmp(base->name, "s") == 0)
        return RANK_CALL;
    if (get_display_name(base))
        return get_name_rank(get_display_name(base));
    return base->symbol_mask & power_mask ? RANK_SUM_POWER : RANK_SUM;
}

static int compare_factors(const void *left, const void *right) {
    const DisplayFactor *a = left, *b = right;
    if (a->rank != b->rank)
        return a->rank - b->rank;
    if (a->base->size != b->base->size)
        return a->base->size < b->base->size ? -1 : 1;
    return compare_names(a->base, b->base);
}

DisplayFactor *sort_display_factors(Expr e, int *count) {
    assert(e);
    const Expr *items = e->kind == EX_MUL ? e->args : &e;
    *count = e->kind == EX_MUL ? e->count : 1;
    if (ex_is_numeric(items[0])) {
        items++;
        --*count;
    }
    uint64_t power_mask = 0;
    DisplayFactor *factors = NEW_ARRAY(DisplayFactor, *count + 1);
    for (int i = 0; i < *count; i++) {
        factors[i] = split_power(items[i]);
        if (factors[i].exponent)
            power_mask |= factors[i].base->symbol_mask;
    }
    for (int i = 0; *count > 1 && i < *count; i++)
        factors[i].rank = (int)get_factor_rank(factors[i], power_mask);
    qsort(factors, (size_t)*count, sizeof *factors, compare_factors);
    return factors;
}

typedef struct {
    Expr term;
    bool negative;
    int count;
    DisplayFactor *factors;
    long degree; // −1 unless it is a monomial
    long size;   // without its coefficient
} DisplayTerm;

static DisplayTerm create_display_term(Expr e) {
    Expr displayed = ex_is_call(e, FN_HOLD) && e->args[0]->kind != EX_ADD ? e->args[0] : e;
    DisplayTerm term = {.term = e, .negative = ex_has_minus_sign(displayed)};
    term.factors = sort_display_factors(displayed, &term.count);
    for (int i = 0; i < term.count; i++) {
        DisplayFactor factor = term.factors[i];
        bool is_integer_power = !factor.exponent && factor.denominator == 1 && factor.numerator > 0;
        bool monomial = term.degree >= 0 && is_integer_power && get_display_name(factor.base);
        term.degree = monomial ? term.degree + factor.numerator : -1;
        term.size += factor.base->size + (factor.exponent ? factor.exponent->size : 0);
    }
    return term;
}

// a² before ab before b².
static int compare_by_factors(const DisplayTerm *a, const DisplayTerm *b) {
    for (int i = 0; i < a->count && i < b->count; i++) {
        DisplayFactor first = a->factors[i], second = b->factors[i];
        if (first.base != second.base)
            return compare_names(first.base, second.base);
        long order = second.numerator * first.denominator - first.numerator * second.denominator;
        if (order != 0)
            return order > 0 ? 1 : -1;
    }
    return ex_compare(a->term, b->term);
}

static int compare_by_degree(const void *left, const void *right) {
    const DisplayTerm *a = left, *b = right;
    if (a->degree != b->degree)
        return a->degree > b->degree ? -1 : 1;
    return compare_by_factors(a, b);
}

// Returns 0 for a positive term, 1 for a negative term, 2 and 3 for such constants, and 4 for a
// number.
static int get_term_rank(const DisplayTerm *term) {
    return ex_is_numeric(term->term) ? 4 : 2 * is_constant(term->term) + term->negative;
}

static int compare_by_sign(const void *left, const void *right) {
    const DisplayTerm *a = left, *b = right;
    if (get_term_rank(a) != get_term_rank(b))
        return get_term_rank(a) - get_term_rank(b);
    if (a->size != b->size)
        return a->size < b->size ? -1 : 1;
    return compare_by_factors(a, b);
}

static bool is_polynomial_with_powers(const DisplayTerm *terms, int count) {
    bool has_power = false;
    for (int i = 0; i < count; i++) {
        if (terms[i].degree < 0)
            return false;
        has_power |= terms[i].degree > terms[i].count;
    }
    return has_power;
}

// Whether a two-term sum is written with its 1 first: 1 + e^θ and 1 + y², but n + 1.
static bool should_start_with_one(const DisplayTerm *terms, int count) {
    return count == 2 && ex_is_one(terms[1].term) && terms[0].degree != 1 &&
           !(terms[0].count == 1 && terms[0].factors[0].base->kind == EX_CALL);
}

Expr *sort_display_terms(Expr e) {
    int count = e->count;
    DisplayTerm *terms = NEW_ARRAY(DisplayTerm, count);
    for (int i = 0; i < count; i++)
        terms[i] = create_display_term(e->args[i]);
    bool by_degree = is_polynomial_with_powers(terms, count);
    qsort(terms, (size_t)count, sizeof *terms, by_degree ? compare_by_degree : compare_by_sign);
    bool reversed = should_start_with_one(terms, count) ||
                    (by_degree && terms[0].negative && !terms[count - 1].negative);
    int first_positive = 0;
    while (!reversed && first_positive < count && terms[first_positive].negative)
        first_positive++;
    first_positive %= count;
    Expr *ordered = NEW_ARRAY(Expr, count);
    for (int i = 0; i < count; i++) {
        int from = i == 0 ? first_positive : i - (i <= first_positive);
        ordered[i] = terms[reversed ? count - 1 - i : from].term;
    }
    return ordered;
}
