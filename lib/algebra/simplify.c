// Simplification: selects the least complex of several equivalent forms at each node.
#include "algebra/simplify.h"

#include "algebra/nesting.h"
#include "algebra/normal_form.h"
#include "expr/evaluate.h"
#include "expr/memo.h"
#include "expr/traversal.h"
#include "runtime/budget.h"

// Each level of an expression costs several sign searches, so deeper levels are left as they are.
enum { MAX_SIMPLIFIED_DEPTH = 24 };
enum { MAX_NORMALIZED_SIZE = 4000, MAX_DISTRIBUTED_TERMS = 12, FACTORED_MARGIN = 12 };

// Returns true if `e` is a product of integer powers of leaves, which needs no simplification.
static bool is_monomial(Expr e) {
    if (e->kind == EX_POW)
        return !e->args[0]->count && ex_is_integer(e->args[1]);
    for (int k = 0; e->kind == EX_MUL && k < e->count; k++)
        if (!is_monomial(e->args[k]))
            return false;
    return e->kind == EX_MUL || !e->count;
}

// Distributes `product` over its largest sum: (αψ′(α) − 1)/α becomes ψ′(α) − 1/α.
static Expr distribute_largest_sum(Expr product, const Assumptions *assumptions) {
    Expr largest = NULL;
    for (int k = 0; product->kind == EX_MUL && k < product->count; k++)
        if (product->args[k]->kind == EX_ADD &&
            (!largest || product->args[k]->size > largest->size))
            largest = product->args[k];
    if (!largest || largest->count > MAX_DISTRIBUTED_TERMS)
        return product;
    ExprList terms = ex_get_terms(largest);
    Expr rest = ex_div(product, largest);
    for (int k = 0; k < terms.count; k++)
        terms.items[k] = regroup_expr(ex_mul(rest, terms.items[k]), assumptions);
    return ex_add_list(terms);
}

static Expr get_transcendental_part(Expr term) {
    ExprList factors = ex_get_factors(term), kept = {0};
    for (int k = 0; k < factors.count; k++)
        if (ex_get_base(factors.items[k])->kind == EX_CALL ||
            !ex_is_numeric(ex_get_exponent(factors.items[k])))
            exprs_add(&kept, factors.items[k]);
    return ex_mul_list(kept);
}

// Groups the terms of `sum` by their transcendental factors and simplifies each group separately.
static Expr simplify_term_groups(Expr sum, const Assumptions *assumptions) {
    ExprList parts = {0}, groups = {0};
    for (int k = 0; k < sum->count; k++)
        exprs_add_to_group(&parts, &groups, get_transcendental_part(sum->args[k]), sum->args[k]);
    if (groups.count == 1 || groups.count == sum->count)
        return sum;
    for (int k = 0; k < groups.count; k++)
        groups.items[k] = ex_simplify(groups.items[k], assumptions);
    return ex_add_list(groups);
}

// Applies ex_approximate if it is a constant that already contains an inexact number.
static Expr fold_inexact_constant(Expr e) {
    if (!e->count || !(e->flags & CONTAINS_REAL) || (e->flags & CONTAINS_COLUMN) ||
        ex_is_call(e, FN_LIST) || ex_is_condition(e))
        return e;
    Expr value = ex_approximate(e);
    return value && !ex_is_zero(value) ? value : e;
}

// Moves a coefficient of −1 into a difference or into the branches of an `if`.
static Expr distribute_negation(Expr e, const Assumptions *assumptions) {
    if (!ex_is_int(ex_get_coefficient(e), -1))
        return e;
    Expr rest = ex_strip_coefficient(e);
    if (ex_is_call(rest, FN_IF))
        return ex_if(rest->args[0], ex_simplify(ex_neg(rest->args[1]), assumptions),
                     ex_simplify(ex_neg(rest->args[2]), assumptions));
    for (int k = 0; ex_is_kind(rest, EX_ADD) && k < rest->count; k++)
        if (ex_has_minus_sign(rest->args[k]))
            return ex_sub(ex_int(0), rest);
    return e;
}

static bool should_normalize(Expr e) {
    if (e->size > MAX_NORMALIZED_SIZE || is_monomial(e))
        return false;
    return e->kind != EX_CALL || e->function == FN_LOG || e->function == FN_ABS ||
           e->function == FN_CHOOSE || e->function == FN_BETA;
}

static Expr find_simplest_form(Expr e, const Assumptions *assumptions) {
    Expr mapped = map_with_assumptions(e, ex_simplify, assumptions);
    if (ex_is_valid(mapped) && (mapped->depth > MAX_SIMPLIFIED_DEPTH || is_too_nested(mapped)) &&
        !ex_is_condition(mapped))
        return mapped;
    Expr refined = fold_inexact_constant(refine_call(mapped, assumptions));
    if (!ex_is_valid(refined) || !should_normalize(refined))
        return refined;
    Expr normal = compute_normal_form(refined, assumptions);
    if (!ex_is_valid(normal))
        return refined;
    // Prefer the factored form unless it is more complex by more than 10% plus FACTORED_MARGIN.
    Expr regrouped = regroup_expr(normal, assumptions);
    int max_cost = compute_complexity(refined) + compute_complexity(refined) / 10 + FACTORED_MARGIN;
    Expr best = compute_complexity(regrouped) <= max_cost ? regrouped : refined;
    if (refined->kind == EX_ADD && best->size > 8)
        best = choose_simpler(choose_simpler(best, simplify_term_groups(refined, assumptions)),
                              apply_pythagorean_identity(refined));
    Expr distributed =
        ex_is_valid(regrouped) ? distribute_largest_sum(regrouped, assumptions) : best;
    bool is_simpler = compute_complexity(distributed) + FACTORED_MARGIN < compute_complexity(best);
    return is_simpler ? distributed : best;
}

Expr ex_simplify(Expr e, const Assumptions *assumptions) {
    static const char operation;
    if (!ex_is_valid(e) || is_monomial(e))
        return e && e->kind == EX_MUL ? fold_inexact_constant(e) : e;
    Expr result = cache_get(&operation, e, assumptions);
    if (result || !budget_enter_recursion())
        return result ? result : e;
    // regroup_expr simplifies arguments and may recurse to `e`; this placeholder ends the
    // recursion.
    cache_put(&operation, e, assumptions, e);
    result = distribute_negation(find_simplest_form(e, assumptions), assumptions);
    if (result->flags & CONTAINS_REAL)
        result = ex_rewrite_nodes(result, fold_inexact_constant);
    budget_leave_recursion();
    if (ex_is_valid(result))
        cache_put(&operation, result, assumptions, result);
    return cache_put(&operation, e, assumptions, result);
}
