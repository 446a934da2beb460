// Completes the square in sums over a symbolic sample.
#include "distribution/sum_of_squares.h"

#include "algebra/collect.h"
#include "algebra/derivative.h"
#include "algebra/sample.h"
#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "expr/lists.h"

enum { MAX_FOLD_SIZE = 300, MAX_CENTRE_SIZE = 100, MAX_SUMS_IN_QUOTIENT = 3 };

static bool is_power_of_sums(Expr e) {
    return ex_is_kind(e, EX_POW) && ex_contains_call(e->args[0], FN_SUM);
}

// Matches `e` = `*slope`·`part` + `*rest`, where `part` is any subexpression. Returns false if `e`
// is not linear in `part`.
static bool match_linear_in(Expr e, Expr part, const Assumptions *assumptions, Expr *slope,
                            Expr *rest) {
    Expr placeholder = ex_dummy_symbol("t");
    Expr substituted = ex_substitute(e, part, placeholder);
    *slope = ex_differentiate(substituted, placeholder);
    *rest = ex_substitute(substituted, placeholder, ex_int(0));
    if (!ex_is_valid(*slope) || !ex_is_valid(*rest) || ex_contains(*slope, placeholder))
        return false;
    *slope = ex_simplify(*slope, assumptions);
    return true;
}

// Returns the centre c for Σ(y − c)²: the one implied by the terms Σxy of `e`, or else the
// least-squares fit of `y` on one covariate. Returns NULL if there is neither.
static Expr find_square_centre(Expr e, Expr y, Expr weight, Expr size,
                               const Assumptions *assumptions) {
    ExprList sums = ex_find_calls(e, FN_SUM);
    Expr implied = ex_int(0), fitted = NULL;
    int count = 0;
    for (int k = 0; k < sums.count; k++) {
        Expr x = ex_div(sums.items[k]->args[0], y);
        if (ex_contains(x, y))
            continue;
        Expr slope, rest;
        bool linear = match_linear_in(e, sums.items[k], assumptions, &slope, &rest) &&
                      !ex_contains_call(slope, FN_SUM);
        if (linear && implied)
            slope = ex_simplify(ex_div(slope, ex_mul(ex_int(2), weight)), assumptions);
        implied = linear && implied ? ex_sub(implied, ex_mul(x, slope)) : NULL;
        fitted =
            ex_div(ex_mul(x, sums.items[k]), build_sample_sum(ex_powi(x, 2), size, assumptions));
        count++;
    }
    if (count > 0 && implied)
        return implied;
    return count == 1 ? fitted : NULL;
}

// If `e` is quadratic in its only sample sum Σy, returns it as c(Σy/n − m)² + r, and otherwise
// NULL.
static Expr complete_square_in_mean(Expr e, const Assumptions *assumptions) {
    ExprList sums = ex_find_calls(e, FN_SUM), coefficients;
    if (sums.count != 1 || !ex_is_indexed(sums.items[0]->args[0]))
        return NULL;
    Expr total = sums.items[0], mean = ex_dummy_symbol("m");
    Expr size = get_sample_size(assumptions, total->args[0]);
    if (!match_polynomial(ex_substitute(e, total, ex_mul(size, mean)), mean, assumptions,
                          &coefficients) ||
        coefficients.count != 3)
        return NULL;
    Expr weight = ex_factor(coefficients.items[2], assumptions);
    if (!is_positive(weight, assumptions))
        return NULL;
    Expr centre =
        ex_simplify(ex_div(coefficients.items[1], ex_mul(ex_int(-2), weight)), assumptions);
    Expr rest =
        ex_simplify(ex_sub(coefficients.items[0], ex_mul(weight, ex_powi(centre, 2))), assumptions);
    return ex_add(ex_mul(weight, ex_powi(ex_sub(ex_div(total, size), centre), 2)), rest);
}

// Separates the terms of `e` that are numeric multiples of a symbol, such as a prior's scale, and
// factors the remainder.
static Expr factor_remainder(Expr e, const Assumptions *assumptions) {
    e = ex_factor(e, assumptions);
    Expr terms = ex_int(0);
    ExprList symbols = ex_find_symbols(e);
    for (int k = 0; k < symbols.count; k++) {
        Expr slope, rest;
        if (match_linear_in(e, symbols.items[k], assumptions, &slope, &rest) &&
            ex_is_numeric(slope)) {
            terms = ex_add(terms, ex_mul(slope, symbols.items[k]));
            e = rest;
        }
    }
    Expr factored = ex_factor(e, assumptions), square = complete_square_in_mean(e, assumptions);
    if (ex_is_valid(square) && square->size <= 2 * factored->size)
        return ex_add(terms, square);
    if (!is_nonnegative(factored, assumptions)) {
        Expr constant = ex_split_terms(ex_expand(factored), symbols, &e);
        Expr rest = ex_factor(e, assumptions);
        factored = is_nonnegative(rest, assumptions) ? ex_add(constant, rest) : factored;
    }
    return ex_add(terms, factored);
}

static Expr complete_square(Expr e, Expr y, const Assumptions *assumptions) {
    Expr weight, rest;
    if (!match_linear_in(e, ex_sum(ex_powi(y, 2)), assumptions, &weight, &rest) ||
        ex_is_zero(weight))
        return NULL;
    Expr size = get_sample_size(assumptions, y);
    Expr centre = find_square_centre(rest, y, weight, size, assumptions);
    if (!centre)
        return NULL;
    // Sums inside the square are constant over the sample, so placeholders replace them during
    // expansion.
    ExprList inner = ex_find_calls(centre, FN_SUM);
    ExprList placeholders = exprs_create_dummies(inner.count, "t");
    Expr square = ex_powi(ex_sub(y, centre), 2);
    Expr expanded =
        build_sample_sum(ex_substitute_list(square, inner, placeholders), size, assumptions);
    expanded = ex_substitute_list(expanded, placeholders, inner);
    if (ex_is_numeric(weight))
        return ex_add(ex_mul(weight, ex_sum(square)),
                      factor_remainder(ex_sub(e, ex_mul(weight, expanded)), assumptions));
    Expr remainder = factor_remainder(ex_sub(ex_div(e, weight), expanded), assumptions);
    return ex_mul(weight, ex_add(ex_sum(square), remainder));
}

Expr centre_sample_sums(Expr e, const Assumptions *assumptions) {
    ExprList sums = ex_find_calls(e, FN_SUM), products = {0}, expanded = {0}, first_order = {0};
    ExprList placeholders = {0}, centred = {0};
    for (int k = 0; k < sums.count && !(e->flags & CONTAINS_COLUMN); k++)
        for (int j = 0; j <= k; j++) {
            Expr first = sums.items[j], second = sums.items[k];
            Expr product = ex_sum(ex_mul(first->args[0], second->args[0]));
            if (!exprs_has(sums, product) || exprs_has(products, product))
                continue;
            Expr size = get_sample_size(assumptions, ex_find_first_indexed(first->args[0]));
            Expr placeholder = ex_dummy_symbol("s");
            exprs_add(&products, product);
            exprs_add(&placeholders, placeholder);
            exprs_add(&expanded, ex_add(placeholder, ex_div(ex_mul(first, second), size)));
            exprs_add(&centred, ex_sum(ex_mul(ex_sub(first->args[0], ex_div(first, size)),
                                              ex_sub(second->args[0], ex_div(second, size)))));
            exprs_add_unique(&first_order, first);
            exprs_add_unique(&first_order, second);
        }
    // If x and x² are both covariates, Σx² is both a first-order sum and a sum of squares.
    if (products.count == 0 || ex_contains_any(exprs_to_expr(first_order), products))
        return e;
    Expr result = ex_factor(ex_substitute_list(e, products, expanded), assumptions);
    bool is_centred = ex_is_valid(result) && !ex_contains_any(result, first_order);
    return is_centred ? ex_substitute_list(result, placeholders, centred) : e;
}

// Returns whether `e` is a quotient of many `sums`, as with several covariates; folding does not
// shorten those.
static bool is_quotient_of_many_sums(Expr e, ExprList sums) {
    return sums.count > MAX_SUMS_IN_QUOTIENT && ex_contains_node(e, is_power_of_sums);
}

static Expr fold_factor_squares(Expr e, void *assumptions) {
    return fold_sum_squares(e, assumptions);
}

Expr fold_sum_squares(Expr e, const Assumptions *assumptions) {
    if (!ex_is_valid(e) || !(e->flags & CONTAINS_REDUCTION) || (e->flags & CONTAINS_COLUMN) ||
        e->size > MAX_FOLD_SIZE)
        return e;
    if (ex_is_kind(e, EX_POW) && !ex_is_exp(e))
        return ex_pow(fold_sum_squares(e->args[0], assumptions), e->args[1]);
    Expr centred = e->size > MAX_CENTRE_SIZE ? e : centre_sample_sums(e, assumptions), best = NULL;
    if (centred != e)
        return centred;
    ExprList sums = ex_find_calls(e, FN_SUM);
    for (int k = 0; k < sums.count && !is_quotient_of_many_sums(e, sums); k++) {
        Expr body = sums.items[k]->args[0], y = ex_get_base(body);
        bool is_square = ex_is_indexed(y) && ex_is_int(ex_get_exponent(body), 2);
        Expr folded = is_square ? complete_square(e, y, assumptions) : NULL;
        if (ex_is_valid(folded) && (!best || folded->size < best->size))
            best = folded;
    }
    if (best && best->size <= 2 * e->size)
        return best;
    return ex_is_kind(e, EX_MUL) ? ex_map_args(e, fold_factor_squares, (void *)assumptions) : e;
}
