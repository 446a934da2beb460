// Derivation steps for variances, covariances and correlations.
#include "query/answer_steps.h"

#include "algebra/collect.h"
#include "distribution/claims.h"
#include "distribution/family.h"
#include "inference/exact/closed_expectation.h"
#include "query/integral_steps.h"
#include "query/query.h"

// A sum with more terms is not taken term by term.
enum { MAX_INDEPENDENT_TERMS = 4 };

static Expr derive_variance(AnswerContext context, Expr quantity);

static const Message *format_variance_label(AnswerContext context, Expr quantity) {
    return format_message("$var(%p)$", format_given(context, quantity));
}

// Adds the steps for E[ab] − E[a]E[b], which `label` names.
static void show_product_moment(AnswerContext context, const Message *label, Expr a, Expr b,
                                Expr value) {
    const Assumptions *assumptions = context.dist->assumptions;
    Expr first = derive_mean(context, a), second = a == b ? first : derive_mean(context, b);
    if (first && second && value->flags & CONTAINS_REAL) {
        // The difference of rounded moments could lose most of its digits.
        Expr centred = ex_mul(ex_sub(a, first), ex_sub(b, second));
        Step *step =
            step_write(context.steps, "centred-moment", "Integrate numerically about the mean",
                       "$%p = %p ≈ %m$", label, format_mean_label(context, centred), value);
        step_claim_mean(
            step, factorization_to_dist(factorization_prune(dist_factorize(context.dist), centred)),
            centred, value);
        return;
    }
    Expr product = derive_mean(context, ex_mul(a, b));
    const Message *means = a == b ? format_message("$%p²$", format_mean_label(context, a))
                                  : format_message("$%p %p$", format_mean_label(context, a),
                                                   format_mean_label(context, b));
    Step *step =
        step_write(context.steps, "product-moment", "Combine the moments", "$%p = %p − %p$", label,
                   format_mean_label(context, ex_mul(a, b)), means);
    step_explain(step, "Multiply out the deviations from the means, and use linearity.");
    step_mark_definition(step);
    if (!first || !second || !product)
        return;
    Expr difference = ex_sub(product, ex_mul(first, second));
    if (!(product->flags & CONTAINS_INFINITY)) {
        means = a == b
                    ? format_message(ex_is_integer(first) && !ex_has_minus_sign(first) ? "$%m²$"
                                                                                       : "$(%m)²$",
                                     first)
                    : format_message("$%p · %p$", format_operand(first), format_operand(second));
        step = step_write(context.steps, "substitute", "Substitute", "$%p %m − %p$",
                          format_relation(difference), product, means);
        step_claim_equal(step, difference, value, assumptions);
    }
    add_value_step(context.steps, "Simplify", difference, value, assumptions);
}

// Adds the steps for the variance of a linear combination of independent terms. Returns false if
// `quantity` is not one, or the variance of a term is not finite.
static bool show_independent_sum(AnswerContext context, Factorization joint, Expr quantity,
                                 Expr value) {
    LinearCombination sum =
        collect_coefficients(quantity, factorization_get_symbols(joint), joint.assumptions);
    if (sum.parts.count == 0 || sum.parts.count > MAX_INDEPENDENT_TERMS ||
        sum.parts.items[0] == quantity)
        return false;
    for (int k = 0; k < sum.parts.count; k++) {
        for (int j = 0; j < k; j++)
            if (!factorization_is_independent(joint, sum.parts.items[j], sum.parts.items[k]))
                return false;
        Expr variance =
            accept_intermediate(dist_compute_variance(context.dist, sum.parts.items[k]));
        if (!variance || variance->flags & CONTAINS_INFINITY)
            return false;
    }
    const Message *formula = NULL;
    Expr total = ex_int(0);
    for (int k = 0; k < sum.parts.count; k++) {
        Expr weight = ex_powi(sum.coefficients.items[k], 2);
        const Message *term = format_variance_label(context, sum.parts.items[k]);
        total = ex_add(total, ex_mul(weight, derive_variance(context, sum.parts.items[k])));
        formula = message_join(
            formula, "$ + $",
            ex_is_one(weight) ? term : format_message("$%p · %p$", format_operand(weight), term));
    }
    Step *step = step_write(context.steps, "linear-variance",
                            sum.parts.count > 1 ? "Independent terms add their variances"
                                                : "Square the coefficient",
                            "$%p = %p$", format_variance_label(context, quantity), formula);
    step_explain(step,
                 "An added constant does not change a variance, and a constant factor is squared.");
    step_claim_equal(step, quantity, combination_to_expr(sum), joint.assumptions);
    add_value_step(context.steps, "Substitute", total, value, joint.assumptions);
    return true;
}

// Adds the steps for var(x) = E[var(x | θ)] + var(E[x | θ]). Returns false unless `x` is the
// variable of the last factor of `joint`, whose family has a finite mean and variance.
static bool show_total_variance(AnswerContext context, Factorization joint, Expr x, Expr value) {
    const Distribution *last = joint.factors[joint.count - 1];
    if (!dist_get_family(last) || last->dimension > 1 || last->variables[0].symbol != x)
        return false;
    Expr mean = evaluate_family_property(last, last->family->mean, joint.assumptions);
    Expr variance = evaluate_family_property(last, last->family->variance, joint.assumptions);
    if (!mean || !variance || has_finiteness_condition(mean) ||
        has_finiteness_condition(variance) || value->flags & CONTAINS_INFINITY)
        return false;
    AnswerContext outer = context,
                  inner = add_conditions(
                      context, dist_select_dependencies(last, factorization_get_symbols(joint)));
    outer.dist = factorization_to_dist(factorization_replace(joint, joint.count - 1, NULL));
    Step *step = step_add(context.steps, "conditional-moments",
                          format_message("The %s mean and variance", last->family->name),
                          format_message("$%p = %m$,  $%p = %m$", format_mean_label(inner, x), mean,
                                         format_variance_label(inner, x), variance));
    step_claim_equal(step, build_expectation(last, x), mean, joint.assumptions);
    step_claim_equal(step, build_expectation(last, ex_powi(ex_sub(x, mean), 2)), variance,
                     joint.assumptions);
    ExprList symbols = dist_get_symbols(outer.dist);
    Expr within = ex_contains_any(variance, symbols) ? derive_mean(outer, variance) : variance;
    Expr between = ex_contains_any(mean, symbols) ? derive_variance(outer, mean) : ex_int(0);
    if (!within || !between)
        return false;
    step = step_write(context.steps, "total-variance", "By the law of total variance",
                      "$%p = %p + %p$", format_variance_label(context, x),
                      format_mean_label(context, variance), format_variance_label(context, mean));
    step_explain(step, "A variance is the mean of the conditional variance plus the variance of "
                       "the conditional mean.");
    step_claim_equal(step, ex_add(within, between), value, joint.assumptions);
    show_weighted_sum_steps("Substitute", (ExprList){2, (Expr[]){within, between}},
                            (ExprList){2, (Expr[]){ex_int(1), ex_int(1)}}, value, joint.assumptions,
                            context.steps);
    return true;
}

void show_variance_steps(AnswerContext context, Expr quantity, Expr value) {
    quantity = ex_is_condition(quantity) ? create_indicator(quantity) : quantity;
    Factorization joint = factorization_prune(dist_factorize(context.dist), quantity);
    const Distribution *dist = joint.count == 1 ? joint.factors[0] : NULL;
    const Message *label = format_variance_label(context, quantity);
    if (joint.count > 0 &&
        (show_independent_sum(context, joint, quantity, value) ||
         (joint.count > 1 && show_total_variance(context, joint, quantity, value))))
        return;
    if (!dist_get_family(dist) || dist->dimension > 1 || dist->variables[0].symbol != quantity ||
        !evaluate_family_property(dist, dist->family->variance, dist->assumptions)) {
        show_product_moment(context, label, quantity, quantity, value);
        return;
    }
    Step *step = step_write(context.steps, "definition", "By definition", "$%p = %p − %p²$", label,
                            format_mean_label(context, ex_powi(quantity, 2)),
                            format_mean_label(context, quantity));
    step_claim_mean(step, dist,
                    ex_powi(ex_sub(quantity, family_instantiate(dist, dist->family->mean)), 2),
                    value);
    show_family_formula(dist, "variance", dist->family->variance, value, context.steps);
}

// Adds the steps for the variance of `quantity` and returns it, or NULL if it cannot be computed.
static Expr derive_variance(AnswerContext context, Expr quantity) {
    Expr variance = accept_intermediate(dist_compute_variance(context.dist, quantity));
    if (variance)
        show_variance_steps(context, quantity, variance);
    return variance;
}

void show_sd_steps(AnswerContext context, Expr quantity, Expr value) {
    Expr variance = derive_variance(context, quantity);
    if (!variance)
        return;
    Step *step = step_write(context.steps, "square-root", "Take the square root",
                            value->flags & CONTAINS_REAL ? "$sd(%p) ≈ %m$" : "$sd(%p) = %m$",
                            format_given(context, quantity), value);
    step_claim_equal(step, ex_sqrt(variance), value, context.dist->assumptions);
}

void show_covariance_steps(AnswerContext context, Expr a, Expr b, Expr value) {
    show_product_moment(context, format_message("$cov(%m, %p)$", a, format_given(context, b)), a, b,
                        value);
}

void show_correlation_steps(AnswerContext context, Expr a, Expr b, Expr value) {
    Expr first = derive_variance(context, a), second = derive_variance(context, b);
    Expr covariance = accept_intermediate(dist_compute_covariance(context.dist, a, b));
    if (!first || !second || !covariance)
        return;
    show_covariance_steps(context, a, b, covariance);
    const Assumptions *assumptions = context.dist->assumptions;
    Expr ratio = ex_div(covariance, ex_sqrt(ex_mul(first, second)));
    Step *step =
        step_write(context.steps, "correlation", "Divide by the standard deviations",
                   "$cor(%m, %p) = %p/√(%p · %p)$", a, format_given(context, b),
                   format_operand(covariance), format_operand(first), format_operand(second));
    step_claim_equal(step, ratio, value, assumptions);
    add_value_step(context.steps, "Simplify", ratio, value, assumptions);
}
