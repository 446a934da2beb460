#include "inference/expected_value.h"

#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "expr/evaluate.h"
#include "inference/exact/closed_expectation.h"
#include "runtime/error.h"

typedef struct {
    Expr name;               // of a mean that may not exist; NULL for a probability
    bool resolves_underflow; // a probability below the range of a double is not rounded to 0
} Goal;

static Expr expect_iteratively(Factorization joint, Expr g, Goal goal);

static Expr dispatch_expectation(Factorization joint, Expr g, Goal goal) {
    return goal.name ? compute_expected_value(joint, g, goal.name)
                     : expect_iteratively(joint, g, goal);
}

static Expr expect_over_point_mass(Factorization joint, int index, Expr g, Goal goal) {
    const Distribution *factor = joint.factors[index];
    Expr symbol = factor->variables[0].symbol;
    joint = factorization_replace(joint, index, NULL);
    for (int i = index; i < joint.count; i++)
        joint.factors[i] = dist_substitute(joint.factors[i], 1, &symbol, &factor->point);
    g = ex_substitute(g, symbol, factor->point);
    if (!ex_is_valid(g))
        return set_undefined_error(
            "The expression is undefined at $%m = %m$, which has positive probability.", symbol,
            factor->point);
    return dispatch_expectation(joint, g, goal);
}

static Expr expect_over_components(Factorization joint, int index, Expr g, Goal goal) {
    const Distribution *factor = joint.factors[index];
    ExprList symbols = factorization_get_symbols(joint);
    Expr total = ex_int(0);
    for (int i = 0; i < factor->component_count; i++) {
        MixtureComponent component = factor->components[i];
        if (ex_is_zero(component.weight))
            continue;
        bool is_random = ex_contains_any(component.weight, symbols);
        Expr value = dispatch_expectation(factorization_replace(joint, index, component.dist),
                                          is_random ? ex_mul(component.weight, g) : g, goal);
        if (!value)
            return NULL;
        total = ex_add(total, is_random || ex_is_infinite(value)
                                  ? value
                                  : apply_weight(component.weight, value));
    }
    return ex_is_valid(total) ? total : report_undefined_mean(goal.name ? goal.name : g);
}

static Expr expect_over_remaining(Factorization joint, Expr g, Goal goal) {
    if (has_error())
        return NULL;
    if (joint.count == 0)
        return g;
    for (int i = 0; i < joint.count; i++) {
        if (joint.factors[i]->kind == DIST_POINT)
            return expect_over_point_mass(joint, i, g, goal);
        if (joint.factors[i]->kind == DIST_MIXTURE)
            return expect_over_components(joint, i, g, goal);
    }
    Expr name = goal.name;
    Expr varying, constant = ex_split_factors(g, factorization_get_symbols(joint), &varying);
    if (name && !ex_is_closed(constant) && !is_positive(constant, joint.assumptions))
        return integrate_mean(joint, g, name);
    Expr value =
        name ? integrate_mean(joint, varying, name) : integrate_probability(joint, varying);
    if (goal.resolves_underflow && value && ex_evaluate(value) < MIN_DOUBLE_PROBABILITY)
        value = integrate_tiny_probability(joint, varying);
    if (ex_is_infinite(value))
        return is_negative(constant, joint.assumptions) ? ex_neg(value) : value;
    return value ? ex_mul(constant, value) : NULL;
}

Expr compute_probability_numeric(Factorization joint, Expr g) {
    return expect_over_remaining(factorization_prune(joint, g), g, (Goal){0});
}

Expr compute_expected_value_numeric(Factorization joint, Expr g, Expr name) {
    if (joint.count == 1 && joint.factors[0]->kernel)
        return integrate_mean(joint, g, name);
    return expect_over_remaining(joint, g, (Goal){.name = name});
}

// Returns E[g], by the exact method for each factor that allows it and by quadrature for the rest.
static Expr expect_iteratively(Factorization joint, Expr g, Goal goal) {
    joint = integrate_out_factors(joint, &g);
    return expect_over_remaining(joint, g, goal);
}

Expr compute_probability(Factorization joint, Expr g) {
    return expect_iteratively(joint, g, (Goal){.resolves_underflow = true});
}

static bool has_constant_sign(Expr g, const Assumptions *assumptions) {
    return is_nonnegative(g, assumptions) || is_nonpositive(g, assumptions);
}

// Sets an error and returns false if the conditional sd of `g` has an infinite mean. Iterated
// expectation of a signed `g` can hide this: E[μ | v] is constant however heavy the tails of v are.
static bool check_conditional_sd_mean(Factorization joint, Expr g, Expr name) {
    Factorization conditional = {joint.count - 1, joint.factors + 1, joint.assumptions};
    Expr mean = g, square = ex_powi(g, 2);
    if (integrate_out_factors(conditional, &mean).count > 0 ||
        integrate_out_factors(conditional, &square).count > 0)
        return true;
    // A formula with sums over rows is slow to simplify, and may be seen to be bounded as it is.
    if (square->flags & CONTAINS_COLUMN && is_kernel_mean_finite(joint, square))
        return true;
    Expr variance = ex_simplify(ex_sub(square, ex_powi(mean, 2)), joint.assumptions);
    if (factorization_find_symbols(joint, variance).count == 0)
        return true;
    Expr sd = split_powers(ex_sqrt(variance), joint.assumptions);
    if (is_kernel_mean_finite(joint, sd))
        return true;
    Expr mean_sd = compute_expected_value(joint, sd, name);
    if (!mean_sd)
        return error_recover_from(ERRORS_NO_RESULT);
    return !ex_is_infinite(mean_sd) || report_undefined_mean(name);
}

static Expr compute_product_mean(Factorization joint, Expr a, Expr b, Expr name) {
    Expr mean_a = compute_expected_value(joint, a, name),
         mean_b = mean_a ? compute_expected_value(joint, b, name) : NULL;
    if (!mean_b)
        return NULL;
    if ((ex_is_infinite(mean_a) && !has_constant_sign(b, joint.assumptions)) ||
        (ex_is_infinite(mean_b) && !has_constant_sign(a, joint.assumptions)))
        return report_undefined_mean(name);
    return ex_mul(mean_a, mean_b);
}

Expr compute_expected_value(Factorization joint, Expr g, Expr name) {
    joint = factorization_prune(joint, g);
    ExprList *groups;
    if (find_independent_groups(joint, &groups) < 2) {
        bool may_cancel = joint.count > 1 && !has_constant_sign(g, joint.assumptions);
        if (may_cancel && !check_conditional_sd_mean(joint, g, name))
            return NULL;
        return expect_iteratively(joint, g, (Goal){.name = name});
    }
    Expr dependent, others = ex_split_factors(g, groups[0], &dependent);
    if (!ex_is_one(others) && factorization_is_independent(joint, dependent, others))
        return compute_product_mean(joint, dependent, others, name);
    others = ex_split_terms(g, groups[0], &dependent);
    if (ex_is_zero(others))
        return expect_iteratively(joint, g, (Goal){.name = name});
    Expr first = compute_expected_value(joint, dependent, name),
         rest = first ? compute_expected_value(joint, others, name) : NULL;
    if (!rest)
        return NULL;
    return ex_is_valid(ex_add(first, rest)) ? ex_add(first, rest) : report_undefined_mean(name);
}
