// The constructors of sums, products and powers.
#include "expr/evaluate.h"
#include "expr/lists.h"
#include "expr/node.h"
#include "expr/traversal.h"
#include "runtime/budget.h"
#include "runtime/heap.h"

#include <math.h>
#include <stdlib.h>

// A term amount × key, or a factor key ^ amount. `node` is the original expression, reused if the
// operand is not merged with another.
typedef struct {
    Expr key, amount, node;
} Operand;

enum { INLINE_CAPACITY = 16 };

// Up to INLINE_CAPACITY operands are stored inline, which avoids allocation for most sums and
// products.
typedef struct {
    int count, capacity;
    Operand *items;
    Operand inline_items[INLINE_CAPACITY];
    Expr number;
} OperandList;

static void operands_init(OperandList *operands, Expr number) {
    operands->count = 0;
    operands->capacity = INLINE_CAPACITY;
    operands->items = operands->inline_items;
    operands->number = number;
}

static void operands_append(OperandList *operands, Operand operand) {
    if (operands->count == operands->capacity) {
        operands->items = COPY_ARRAY(operands->items, operands->count, operands->count);
        operands->capacity *= 2;
    }
    operands->items[operands->count++] = operand;
}

static int compare_keys(const void *a, const void *b) {
    return ex_compare(((const Operand *)a)->key, ((const Operand *)b)->key);
}

// Insertion sort is linear when one operand is appended to a long sum or product, which is sorted.
static void operands_sort(OperandList *operands) {
    int sorted_count = 1;
    while (sorted_count < operands->count &&
           compare_keys(&operands->items[sorted_count - 1], &operands->items[sorted_count]) <= 0)
        sorted_count++;
    if (operands->count - sorted_count >= INLINE_CAPACITY) {
        qsort(operands->items, (size_t)operands->count, sizeof(Operand), compare_keys);
        return;
    }
    for (int k = sorted_count; k < operands->count; k++) {
        Operand current = operands->items[k];
        int index = k;
        for (; index > 0 && compare_keys(&operands->items[index - 1], &current) > 0; index--)
            operands->items[index] = operands->items[index - 1];
        operands->items[index] = current;
    }
}

// Returns the one operand that replaces the `count` `items`, which have equal keys.
static Operand merge_equal_keys(int count, const Operand *items) {
    if (count == 1)
        return items[0];
    Expr amount = items[0].amount;
    ExprList amounts = {0};
    // One addition for each amount would copy a growing sum, as in a product of exponentials.
    for (int k = 1; k < count; k++)
        if (amount->count < INLINE_CAPACITY)
            amount = ex_add(amount, items[k].amount);
        else
            exprs_add(&amounts, items[k].amount);
    return (Operand){items[0].key, amounts.count ? ex_add(amount, ex_add_list(amounts)) : amount,
                     NULL};
}

// Adds the amounts of operands with equal keys, and removes those whose amount is zero.
static void operands_merge(OperandList *operands) {
    if (operands->count > INLINE_CAPACITY)
        budget_consume(operands->count);
    operands_sort(operands);
    int kept = 0;
    Operand *items = operands->items;
    for (int start = 0, end = 0; start < operands->count; start = end) {
        while (end < operands->count && items[end].key == items[start].key)
            end++;
        Operand operand = merge_equal_keys(end - start, items + start);
        if (!ex_is_zero(operand.amount))
            items[kept++] = operand;
    }
    operands->count = kept;
}

static Expr operands_build_node(const OperandList *operands, ExprKind kind, bool keep_number) {
    Expr inline_args[INLINE_CAPACITY + 1];
    Expr *args =
        operands->count <= INLINE_CAPACITY ? inline_args : NEW_ARRAY(Expr, operands->count + 1);
    int count = 0;
    if (keep_number || !operands->count)
        args[count++] = operands->number;
    for (int k = 0; k < operands->count; k++)
        args[count++] = operands->items[k].node;
    Expr undefined = node_find_undefined(count, args);
    if (undefined)
        return undefined;
    return count == 1 ? args[0] : node_intern_compound(kind, 0, count, args);
}

// Returns whether `e` is, or is a sum with, an exact constant whose coefficient is so large that
// rounding it to a double could show in a result that cancels.
static bool has_large_constant(Expr e) {
    const double min_magnitude = 1e4;
    for (int k = 0; e->kind == EX_ADD && k < e->count; k++)
        if (has_large_constant(e->args[k]))
            return true;
    return !(e->flags & (CONTAINS_REAL | CONTAINS_SYMBOL | CONTAINS_INFINITY)) &&
           e->kind != EX_ADD &&
           (fabs(ex_to_double(ex_is_numeric(e) ? e : ex_get_coefficient(e))) > min_magnitude ||
            (ex_strip_coefficient(e)->kind == EX_ADD &&
             has_large_constant(ex_strip_coefficient(e))));
}

// Returns the exact `sum` with its constant terms replaced by their total as a double, if they are
// large. In 10¹⁵π − 3141592653589793, neither coefficient may be rounded by itself.
static Expr round_large_constants(Expr sum) {
    ExprList constants = {0}, others = {0};
    if (!ex_is_kind(sum, EX_ADD) || sum->flags & CONTAINS_REAL || !has_large_constant(sum))
        return sum;
    for (int k = 0; k < sum->count; k++)
        exprs_add(ex_is_closed(sum->args[k]) ? &constants : &others, sum->args[k]);
    double total = constants.count > 1 ? ex_evaluate(ex_add_list(constants)) : NAN;
    return isnormal(total) ? ex_add(ex_real(total), ex_add_list(others)) : sum;
}

// Adds the terms of multiple × `e`. A numeric multiple of a sum is distributed only here, inside
// another sum.
static void collect_terms(OperandList *operands, Expr e, Expr multiple) {
    if (ex_is_numeric(e)) {
        operands->number = number_add(operands->number, number_mul(multiple, e));
    } else if (e->kind == EX_ADD) {
        for (int k = 0; k < e->count; k++)
            collect_terms(operands, e->args[k], multiple);
    } else {
        Expr key = ex_strip_coefficient(e), amount = number_mul(multiple, ex_get_coefficient(e));
        if (key->kind == EX_ADD)
            collect_terms(operands,
                          amount->flags & CONTAINS_REAL ? round_large_constants(key) : key, amount);
        else
            operands_append(operands, (Operand){key, amount, ex_is_one(multiple) ? e : NULL});
    }
}

// Returns the infinite term, which absorbs finite terms (symbols are finite), or NULL if there is
// none.
static Expr fold_infinite_sum(int count, const Expr *terms) {
    Expr found = NULL;
    for (int k = 0; k < count; k++) {
        if (!ex_is_infinite(terms[k]))
            continue;
        if (found && found != terms[k])
            return ex_undefined("infinity minus infinity is indeterminate");
        found = terms[k];
    }
    for (int k = 0; found && k < count; k++)
        if (terms[k] && terms[k] != found && (terms[k]->flags & CONTAINS_INFINITY) &&
            !(terms[k]->flags & CONTAINS_INTEGRAL))
            return ex_undefined("a sum of infinite terms of unknown sign is indeterminate");
    return found;
}

// Returns `terms`. If they mix inexact numbers with large exact constants, the exact terms are
// first added and rounded.
static ExprList prepare_inexact_sum(ExprList terms) {
    bool has_real = false, has_large = false;
    for (int k = 0; k < terms.count; k++)
        has_real |= (terms.items[k]->flags & CONTAINS_REAL) != 0;
    for (int k = 0; has_real && !has_large && k < terms.count; k++)
        has_large = !(terms.items[k]->flags & CONTAINS_REAL) && has_large_constant(terms.items[k]);
    if (!has_large)
        return terms;
    ExprList exact = {0}, inexact = {0};
    for (int k = 0; k < terms.count; k++)
        exprs_add(terms.items[k]->flags & CONTAINS_REAL ? &inexact : &exact, terms.items[k]);
    exprs_add(&inexact, round_large_constants(ex_add_list(exact)));
    return inexact;
}

Expr ex_add_all(int count, const Expr *terms) {
    Expr folded = node_find_undefined(count, terms);
    folded = folded ? folded : fold_infinite_sum(count, terms);
    if (folded)
        return folded;
    ExprList prepared = prepare_inexact_sum((ExprList){count, (Expr *)terms});
    OperandList operands;
    operands_init(&operands, ex_int(0));
    for (int k = 0; k < prepared.count; k++) {
        if (k >= INLINE_CAPACITY && !budget_consume(0))
            return ex_aborted();
        collect_terms(&operands, prepared.items[k], ex_int(1));
    }
    operands_merge(&operands);
    for (int k = 0; k < operands.count; k++)
        if (!operands.items[k].node)
            operands.items[k].node = ex_mul(operands.items[k].amount, operands.items[k].key);
    return operands_build_node(&operands, EX_ADD, !ex_is_zero(operands.number));
}

static void collect_factors(OperandList *operands, Expr e) {
    if (ex_is_numeric(e))
        operands->number = number_mul(operands->number, e);
    else if (e->kind == EX_MUL)
        for (int k = 0; k < e->count; k++)
            collect_factors(operands, e->args[k]);
    else
        operands_append(operands, (Operand){ex_get_base(e), ex_get_exponent(e), e});
}

static bool is_surd(Operand operand) {
    return ex_is_integer(operand.key) && ex_is_kind(operand.amount, EX_NUMBER) &&
           !ex_is_integer(operand.amount);
}

// Builds the merged powers and multiplies integer roots with equal exponents: √2·√3 = √6. Returns
// false if a result is no longer a power of its key, so the factors must be collected again.
static bool build_powers(OperandList *operands) {
    bool is_canonical = true;
    for (int k = 0; k < operands->count; k++) {
        Operand *operand = &operands->items[k];
        for (int j = k + 1; j < operands->count && is_surd(*operand); j++) {
            Operand *other = &operands->items[j];
            if (is_surd(*other) && other->amount == operand->amount) {
                *operand = (Operand){number_mul(operand->key, other->key), operand->amount, NULL};
                *other = (Operand){ex_int(1), ex_int(1), ex_int(1)};
                is_canonical = false;
            }
        }
        if (!operand->node)
            operand->node = ex_pow(operand->key, operand->amount);
        is_canonical &= ex_get_base(operand->node) == operand->key &&
                        !ex_is_numeric(operand->node) && operand->node->kind != EX_MUL;
    }
    return is_canonical;
}

// Folds the factors with a known numeric value into the sign of an infinite product. Returns NULL
// if no factor is infinite.
static Expr fold_infinite_product(int count, const Expr *factors) {
    bool infinite = false;
    for (int k = 0; k < count; k++)
        infinite |= ex_is_infinite(factors[k]);
    if (!infinite)
        return NULL;
    OperandList operands;
    operands_init(&operands, ex_int(1));
    for (int k = 0; k < count; k++)
        collect_factors(&operands, factors[k]);
    int sign = ex_get_number_sign(operands.number), kept = 0;
    for (int k = 0; k < operands.count; k++) {
        double value = ex_evaluate_sign(operands.items[k].node);
        if (isnan(value))
            operands.items[kept++] = operands.items[k];
        else
            sign *= (int)value;
    }
    if (!sign)
        return ex_undefined("zero times infinity is indeterminate");
    operands.count = kept;
    operands.number = ex_int(sign);
    operands_append(&operands, (Operand){ex_inf(), ex_int(1), ex_inf()});
    operands_sort(&operands);
    return operands_build_node(&operands, EX_MUL, sign < 0);
}

Expr ex_mul_all(int count, const Expr *factors) {
    Expr folded = node_find_undefined(count, factors);
    folded = folded ? folded : fold_infinite_product(count, factors);
    if (folded)
        return folded;
    OperandList operands;
    operands_init(&operands, ex_int(1));
    for (int k = 0; k < count; k++) {
        if (k >= INLINE_CAPACITY && !budget_consume(0))
            return ex_aborted();
        collect_factors(&operands, factors[k]);
    }
    if (ex_is_zero(operands.number))
        return operands.number;
    operands_merge(&operands);
    if (build_powers(&operands))
        return operands_build_node(&operands, EX_MUL, !ex_is_one(operands.number));
    ExprList rebuilt = exprs_create_single(operands.number);
    for (int k = 0; k < operands.count; k++)
        exprs_add(&rebuilt, operands.items[k].node);
    return ex_mul_list(rebuilt);
}

static bool is_positive_constant(Expr e) {
    return e == ex_e() || e == ex_pi() || ex_get_number_sign(e) > 0;
}

// Rewrites e^(a·log x) as x^a. Returns NULL unless exactly one factor of `exponent` is a log.
static Expr fold_exp_of_log(Expr exponent) {
    if (ex_is_call(exponent, FN_LOG))
        return exponent->args[0];
    Expr found = NULL;
    for (int k = 0; exponent->kind == EX_MUL && k < exponent->count; k++) {
        if (!ex_is_call(exponent->args[k], FN_LOG))
            continue;
        if (found)
            return NULL;
        found = exponent->args[k];
    }
    return found ? ex_pow(found->args[0], ex_div(exponent, found)) : NULL;
}

static Expr fold_infinite_power(Expr base, Expr exponent) {
    // Only signs matter, and they are exact where a double would round to 0 or 1.
    double base_sign = ex_evaluate_sign(base), exponent_sign = ex_evaluate_sign(exponent);
    double log_sign = ex_evaluate_sign(ex_add_int(base_sign < 0 ? ex_neg(base) : base, -1));
    if (isnan(base_sign + exponent_sign + log_sign))
        return NULL;
    if (base_sign < 0 && !ex_is_integer(exponent))
        return ex_undefined("this power has no limit");
    if (log_sign * exponent_sign <= 0)
        return ex_int(log_sign * exponent_sign == 0);
    return base_sign < 0 && !ex_is_even(exponent) ? ex_minus_inf() : ex_inf();
}

static Expr raise_factor(Expr factor, void *exponent) {
    return ex_pow(factor, *(Expr *)exponent);
}

static Expr rewrite_power(Expr base, Expr exponent) {
    if (ex_is_infinite(base) || ex_is_infinite(exponent))
        return fold_infinite_power(base, exponent);
    if (base == ex_e() && exponent->kind == EX_REAL)
        return isnormal(exp(exponent->real)) ? ex_real(exp(exponent->real)) : NULL;
    if (base == ex_e())
        return fold_exp_of_log(exponent);
    // The rules for roots assume a nonnegative base, which x^2.0 does not need.
    if (exponent->kind == EX_REAL && fabs(exponent->real) < MAX_EXACT_INTEGER &&
        exponent->real == floor(exponent->real) && !ex_is_closed(base))
        return ex_powi(base, (long)exponent->real);
    if (base->kind == EX_POW) {
        // (x^a)^b = x^(ab) can fail if a is even and x is negative: √(x²) is not x.
        Expr inner = base->args[1];
        if (ex_is_integer(exponent) || is_positive_constant(base->args[0]) ||
            (inner->kind == EX_NUMBER && !ex_is_even(inner)))
            return ex_pow(base->args[0], ex_mul(inner, exponent));
    }
    if (base->kind == EX_MUL && ex_is_integer(exponent))
        return ex_map_args(base, raise_factor, &exponent);
    if (ex_is_call(base, FN_ABS) && ex_is_even(exponent))
        return ex_pow(base->args[0], exponent);
    return NULL;
}

Expr ex_pow(Expr base, Expr exponent) {
    Expr args[] = {base, exponent};
    Expr result = node_find_undefined(2, args);
    if (result)
        return result;
    if (ex_is_zero(exponent) || ex_is_one(base))
        return ex_int(1);
    if (ex_is_one(exponent))
        return base;
    if (ex_is_numeric(base) && ex_is_numeric(exponent))
        return number_pow(base, exponent);
    result = rewrite_power(base, exponent);
    return result ? result : node_intern_compound(EX_POW, 0, 2, args);
}

Expr ex_add(Expr a, Expr b) {
    if (ex_is_numeric(a) && ex_is_numeric(b))
        return number_add(a, b);
    return ex_add_all(2, (Expr[]){a, b});
}

Expr ex_mul(Expr a, Expr b) {
    if (ex_is_numeric(a) && ex_is_numeric(b))
        return number_mul(a, b);
    if (a && b && (ex_is_one(a) || ex_is_one(b)))
        return ex_is_one(a) ? b : a;
    return ex_mul_all(2, (Expr[]){a, b});
}

Expr ex_neg(Expr a) {
    return ex_mul(ex_int(-1), a);
}

Expr ex_sub(Expr a, Expr b) {
    return ex_add(a, ex_neg(b));
}

Expr ex_div(Expr a, Expr b) {
    return ex_mul(a, ex_powi(b, -1));
}

Expr ex_powi(Expr base, long exponent) {
    return ex_pow(base, ex_int(exponent));
}

Expr ex_sqrt(Expr a) {
    return ex_pow(a, ex_fraction(1, 2));
}

Expr ex_exp(Expr a) {
    return ex_pow(ex_e(), a);
}

Expr ex_add_list(ExprList terms) {
    return ex_add_all(terms.count, terms.items);
}

Expr ex_mul_list(ExprList factors) {
    return ex_mul_all(factors.count, factors.items);
}

Expr ex_add_int(Expr a, long addend) {
    return ex_add(a, ex_int(addend));
}

Expr ex_one_minus(Expr a) {
    return ex_sub(ex_int(1), a);
}
