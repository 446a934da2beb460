// Expansion of products and integer powers of sums.
#include "algebra/simplify.h"

#include "expr/traversal.h"
#include "runtime/budget.h"
#include "runtime/error.h"

enum { MAX_POWER = 64, MAX_REQUESTED_POWER = 200, MAX_PRODUCTS = 20000 };

typedef struct {
    const ExprList *symbols; // NULL to expand everything
    long max_power;
} ExpandOptions;

static bool should_expand(Expr e, const ExpandOptions *options) {
    return !options->symbols || ex_contains_any(e, *options->symbols);
}

// Returns the exponent of `factor` if it is a power of a sum that should be expanded, otherwise 0.
static long get_expandable_power(Expr factor, const ExpandOptions *options) {
    long power;
    bool is_expandable = ex_is_kind(ex_get_base(factor), EX_ADD) &&
                         ex_to_long(ex_get_exponent(factor), &power) && power > 0 &&
                         power <= options->max_power && should_expand(factor, options);
    return is_expandable ? power : 0;
}

// Returns the terms of `sum`, with those that contain none of the selected symbols grouped as one.
static ExprList get_expansion_terms(Expr sum, const ExpandOptions *options) {
    if (!options->symbols || !ex_is_kind(sum, EX_ADD))
        return ex_get_terms(sum);
    Expr dependent, constant = ex_split_terms(sum, *options->symbols, &dependent);
    ExprList terms = ex_get_terms(dependent);
    if (!ex_is_zero(constant))
        exprs_add(&terms, constant);
    return terms;
}

static Expr expand_node(Expr e, void *context);

// Returns the expansion of a·b, or NULL if it would have more than MAX_PRODUCTS terms.
static Expr multiply_sums(Expr a, Expr b, ExpandOptions *options) {
    ExprList left = get_expansion_terms(a, options), right = get_expansion_terms(b, options),
             products = {0};
    if ((long)left.count * right.count > MAX_PRODUCTS || !budget_consume(left.count))
        return NULL;
    for (int i = 0; i < left.count; i++)
        for (int j = 0; j < right.count; j++)
            // A product of terms can be a sum, as in √s·√s, so it is expanded again.
            exprs_add(&products, expand_node(ex_mul(left.items[i], right.items[j]), options));
    return ex_add_list(products);
}

static Expr expand_product(Expr e, ExpandOptions *options) {
    const Expr *factors = e->kind == EX_MUL ? e->args : &e;
    int count = e->kind == EX_MUL ? e->count : 1;
    Expr product = NULL;
    for (int k = 0; k < count; k++) {
        long power = get_expandable_power(factors[k], options);
        Expr sum = power ? expand_node(ex_get_base(factors[k]), options) : NULL;
        for (; power > 0; power--) {
            product = product ? multiply_sums(product, sum, options) : sum;
            if (!product)
                return e;
        }
    }
    if (!product)
        return e;
    ExprList unexpanded = {0};
    for (int k = 0; k < count; k++)
        if (!get_expandable_power(factors[k], options))
            exprs_add(&unexpanded, factors[k]);
    ExprList terms = get_expansion_terms(product, options);
    Expr rest = ex_mul_list(unexpanded);
    for (int k = 0; k < terms.count; k++) {
        Expr term = ex_mul(rest, terms.items[k]);
        terms.items[k] = terms.count > 1 ? expand_node(term, options) : term;
    }
    return ex_add_list(terms);
}

static Expr expand_node(Expr e, void *context) {
    if (!ex_is_valid(e) || !e->count || e->kind == EX_CALL || !should_expand(e, context) ||
        !budget_enter_recursion())
        return e;
    Expr result =
        e->kind == EX_ADD ? ex_map_args(e, expand_node, context) : expand_product(e, context);
    budget_leave_recursion();
    return result;
}

Expr ex_expand(Expr e) {
    return expand_node(e, &(ExpandOptions){NULL, MAX_POWER});
}

static bool can_expand(Expr e) {
    for (int k = 0; (e->kind == EX_ADD || e->kind == EX_MUL) && k < e->count; k++)
        if ((e->kind == EX_MUL && e->args[k]->kind == EX_ADD) || can_expand(e->args[k]))
            return true;
    return e->kind == EX_POW && e->args[0]->kind == EX_ADD && ex_is_integer(e->args[1]) &&
           ex_get_number_sign(e->args[1]) > 0;
}

Expr ex_expand_fully(Expr e) {
    Expr result = expand_node(e, &(ExpandOptions){NULL, MAX_REQUESTED_POWER});
    if (ex_is_valid(result) && can_expand(result))
        return set_limit_error("This expansion exceeds the limit: a power of %d, or %d terms.",
                               MAX_REQUESTED_POWER, MAX_PRODUCTS);
    return result;
}

Expr expand_in_symbols(Expr e, ExprList symbols) {
    return expand_node(e, &(ExpandOptions){&symbols, MAX_POWER});
}

Expr distribute_in_symbols(Expr e, ExprList symbols) {
    return expand_node(e, &(ExpandOptions){&symbols, 1});
}
