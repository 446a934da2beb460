// Derivation steps for means and probabilities.
#include "query/answer_steps.h"

#include "algebra/collect.h"
#include "algebra/sign.h"
#include "algebra/simplify.h"

#include "distribution/family.h"
#include "inference/exact/closed_expectation.h"
#include "query/integral_steps.h"
#include "query/query.h"
#include "runtime/error.h"

#include "distribution/claims.h"
#include "query/univariate_steps.h"

// A sum or a mixture with more terms is not taken term by term.
enum { MAX_LINEAR_TERMS = 4 };

Expr accept_intermediate(Expr value) {
    return error_recover_from(ERRORS_REJECTED) && ex_is_valid(value) ? value : NULL;
}

const Message *format_given(AnswerContext context, Expr e) {
    return dist_format_label(exprs_create_single(e), context.given);
}

AnswerContext add_conditions(AnswerContext context, ExprList symbols) {
    if (symbols.count > 0)
        context.given = context.given ? format_message("%p, %p", dist_format_label(symbols, NULL),
                                                       context.given)
                                      : dist_format_label(symbols, NULL);
    return context;
}

const Message *format_mean_label(AnswerContext context, Expr quantity) {
    return format_message(ex_is_condition(quantity) ? "$P(%p)$" : "$E[%p]$",
                          format_given(context, quantity));
}

Expr derive_mean(AnswerContext context, Expr quantity) {
    Expr value = accept_intermediate(dist_compute_mean(context.dist, quantity));
    Expr factors = dist_collect_formulas(context.dist);
    Factorization joint = factorization_prune(dist_factorize(context.dist), quantity);
    if (joint.count > 0)
        factors = dist_collect_formulas(factorization_to_dist(joint));
    Expr key = ex_list(2, (Expr[]){quantity, factors});
    if (value && !exprs_has(*context.shown, key)) {
        exprs_add(context.shown, key);
        show_mean_steps(context, quantity, value);
    }
    return value;
}

void show_family_formula(const Distribution *dist, const char *property, Expr formula, Expr value,
                         Derivation *steps) {
    const Family *family = dist->family;
    ExprList names = {0}, held = {0};
    for (int k = 0; k < family->parameter_count; k++) {
        Expr argument = round_for_display(dist->arguments[k]);
        exprs_add(&names, family->parameters[k].symbol);
        exprs_add(&held, argument->kind == EX_SYMBOL ? argument : ex_hold(argument));
    }
    formula = has_finiteness_condition(formula) ? formula->args[1] : formula;
    const Message *text = format_message("The %s of %s(%p) is $%m$", property, family->name,
                                         dist_format_label(names, NULL), formula);
    Expr exact = family_instantiate(dist, formula);
    bool is_argument = formula->kind == EX_SYMBOL;
    if (is_argument)
        text = format_message("Read off the %s", property);
    Step *step = step_add(
        steps, "family-formula", text,
        format_message("$= %m$", is_argument ? value : ex_substitute_list(formula, names, held)));
    step_explain(step, "This is a standard result; `help %s` lists the family's formulas.",
                 family->name);
    step_claim_equal(step, exact, value, dist->assumptions);
    add_value_step(steps, "Simplify", exact, value, dist->assumptions);
}

// Adds the steps for E[`g`] under each component of the mixture `context.dist` that has a density,
// if there are only a few.
static void show_component_means(AnswerContext context, Expr g) {
    const Distribution *dist = context.dist;
    for (int k = 0; k < dist->component_count && dist->component_count <= MAX_LINEAR_TERMS; k++) {
        const Distribution *component = dist->components[k].dist;
        Expr mean = component->kernel ? accept_intermediate(dist_compute_mean(component, g)) : NULL;
        if (!mean || (ex_is_zero(mean) && ex_is_condition(g)))
            continue;
        const Message *name = format_message("component %d", k + 1);
        AnswerContext part = {component,
                              context.given ? format_message("%p, %p", context.given, name) : name,
                              NULL, context.shown};
        Step *step = step_add(
            context.steps, "component-mean", format_message("Under %p", dist_format(component)),
            format_message("$%p$ %p $%m$", format_mean_label(part, g),
                           format_relation(round_for_display(mean)), round_for_display(mean)));
        step_claim_mean(step, component, g, mean);
        part.steps = step_get_details(step);
        show_mean_steps(part, g, mean);
    }
}

// Adds the steps for E[`g`] under the mixture `context.dist`. Returns false if the mean under a
// component cannot be computed.
static bool show_mixture_mean(AnswerContext context, Expr g, Expr value) {
    const Distribution *dist = context.dist;
    ExprList weights = {0}, means = {0};
    for (int k = 0; k < dist->component_count; k++) {
        Expr mean = accept_intermediate(dist_compute_mean(dist->components[k].dist, g));
        if (!mean)
            return false;
        if (ex_is_zero(mean) && ex_is_condition(g))
            continue;
        exprs_add(&weights, dist->components[k].weight);
        exprs_add(&means, mean);
    }
    show_component_means(context, g);
    const Message *label = format_mean_label(context, g);
    Expr x = dist->variables[0].symbol;
    Step *step;
    if (!dist_is_discrete(dist))
        step = step_write(context.steps, "definition", "Average over the components of the mixture",
                          ex_is_condition(g) ? "$%p = Σ$ weight $×$ probability in that component"
                                             : "$%p = Σ$ weight $×$ mean in that component",
                          label);
    else if (ex_is_condition(g))
        step = step_write(context.steps, "definition", "By definition", "$%p = Σ p(%p)$ over $%m$",
                          label, format_given(context, x), g);
    else
        step = step_write(context.steps, "definition", "By definition", "$%p = Σ %p p(%p)$", label,
                          format_operand(g), format_given(context, x));
    step_claim_mean(step, dist, g, value);
    show_weighted_sum_steps("Substitute", weights, means, value, dist->assumptions, context.steps);
    return true;
}

// Returns whether the mean of the nonlinear `g` is shorter as one integral than term by term: it is
// a product of factors of the kernel, such as θ²(1 − θ) under a Beta, or the density is constant.
static bool is_direct_integral(const Distribution *dist, Expr g) {
    Variable x = dist->variables[0];
    if (dist->dimension > 1 || !dist->density || bound_degree(g, x.symbol) == 1)
        return false;
    if (!ex_contains(dist->density, x.symbol))
        return bound_degree(g, x.symbol) != NOT_POLYNOMIAL;
    ExprList factors = ex_get_factors(g);
    for (int k = 0; k < factors.count; k++) {
        Expr base = ex_get_base(factors.items[k]);
        if (base != x.symbol && !(ex_contains(base, x.symbol) && ex_contains(dist->density, base)))
            return false;
    }
    return factors.count > 1;
}

// Adds the steps for the mean of a sum, or of a multiple. Returns false if `g` is neither, or if
// the mean of a term is not finite.
static bool show_linearity(AnswerContext context, Expr g, Expr value) {
    LinearCombination sum =
        collect_coefficients(g, dist_get_symbols(context.dist), context.dist->assumptions);
    bool is_single_integral =
        (sum.parts.count == 1 && ex_is_zero(sum.constant) && sum.parts.items[0] == g) ||
        is_direct_integral(context.dist, g);
    // Splitting a product or a quotient helps only if its parts are moments.
    bool is_polynomial = true;
    ExprList used = exprs_select_used(dist_get_symbols(context.dist), g);
    for (int k = 0; k < used.count; k++)
        is_polynomial &= bound_degree(g, used.items[k]) != NOT_POLYNOMIAL;
    if (sum.parts.count == 0 || sum.parts.count > MAX_LINEAR_TERMS || is_single_integral ||
        !(is_polynomial || sum.parts.count == 1 ||
          (g->kind == EX_ADD && !(value->flags & CONTAINS_REAL))))
        return false;
    for (int k = 0; k < sum.parts.count; k++) {
        Expr mean = sum.parts.items[k] == g
                        ? NULL
                        : accept_intermediate(dist_compute_mean(context.dist, sum.parts.items[k]));
        if (!mean || mean->flags & CONTAINS_INFINITY)
            return false;
    }
    const Message *formula = ex_is_zero(sum.constant) ? NULL : format_message("$%m$", sum.constant);
    Expr total = sum.constant;
    for (int k = 0; k < sum.parts.count; k++) {
        Expr part = sum.parts.items[k], weight = sum.coefficients.items[k];
        total = ex_add(total, ex_mul(weight, derive_mean(context, part)));
        bool is_subtracted = ex_has_minus_sign(weight);
        weight = is_subtracted ? ex_neg(weight) : weight;
        const Message *term = format_mean_label(context, part);
        term = format_message("$%p%p$", format_prefix(weight), term);
        if (is_subtracted && !formula)
            term = format_message("$−%p$", term);
        formula = message_join(formula, is_subtracted ? "$ − $" : "$ + $", term);
    }

    Step *step = step_write(context.steps, "linearity", "Expectation is linear", "$%p = %p$",
                            format_mean_label(context, g), formula);
    step_explain(step, "The mean of a sum is the sum of the means, whether or not the terms are "
                       "independent.");
    step_claim_equal(step, g, combination_to_expr(sum), context.dist->assumptions);
    add_value_step(context.steps, "Substitute", total, value, context.dist->assumptions);
    return true;
}

// Returns E[`g`] over `factor`, or NULL unless it is a short formula. Stores the claim in `step`.
static Expr compute_inner_mean(const Distribution *factor, Expr g, const Assumptions *assumptions,
                               Step *step) {
    Expr mean = accept_intermediate(
        expect_over_factor(factor, ex_is_condition(g) ? create_indicator(g) : g, assumptions));
    if (!mean || has_finiteness_condition(mean) || is_undisplayable(mean))
        return NULL;
    mean = ex_simplify(mean, assumptions);
    step_claim_equal(step, build_expectation(factor, g), mean, assumptions);
    return mean;
}

// Adds the steps for E[`g`] = E[E[`g` | earlier factors]]. The inner mean is over the last factor
// of `joint`, and over those before it that are independent of it given their parents. Returns
// false if it has no closed form.
static bool show_total_expectation(AnswerContext context, Factorization joint, Expr g, Expr value) {
    Step inner_step = {0};
    Factorization rest = joint;
    ExprList averaged = {0}, given = {0};
    Expr inner = g;
    for (int k = joint.count - 1; k > 0 && factorization_is_leaf(joint, k); k--) {
        const Distribution *factor = joint.factors[k];
        Expr mean = compute_inner_mean(factor, inner, joint.assumptions, &inner_step);
        if (!mean)
            break;
        inner = mean;
        exprs_add_missing(&averaged, dist_get_symbols(factor));
        exprs_add_missing(&given,
                          dist_select_dependencies(factor, factorization_get_symbols(joint)));
        rest = factorization_replace(rest, k, NULL);
    }
    if (averaged.count == 0)
        return false;
    exprs_sort(averaged);
    exprs_add_missing(&given, factorization_find_symbols(joint, inner));
    AnswerContext conditional = add_conditions(context, given), outer = context;
    const Message *inner_label = format_mean_label(conditional, g);
    Step *step =
        step_add(context.steps, "inner-mean",
                 format_message(rest.count < joint.count - 1
                                    ? "Average over %p, which are conditionally independent"
                                    : "Average over %p",
                                dist_format_label(averaged, NULL)),
                 format_message("$%p = %m$", inner_label, inner));
    step->claims = inner_step.claims;
    step->claim_count = inner_step.claim_count;
    step_explain(step, "With the other variables held fixed, %p.",
                 dist_format_named(joint.factors[joint.count - 1], conditional.given));
    outer.dist = factorization_to_dist(rest);
    Expr mean = derive_mean(outer, inner);
    step = step_write(context.steps, "total-expectation", "By the law of total expectation",
                      "$%p = E[%p%p] %p %m$", format_mean_label(context, g), inner_label,
                      context.given ? format_message("$ | %p$", context.given) : NULL,
                      format_relation(value), value);
    step_explain(step, "A mean is the mean of the conditional means.");
    step_claim_equal(step, mean ? mean : build_expectation(outer.dist, inner), value,
                     joint.assumptions);
    return true;
}

// Adds the steps for E[x²] = var(x) + E[x]². Returns false unless `g` is the square of the variable
// of a family with a finite variance.
static bool show_second_moment(AnswerContext context, Expr g, Expr value) {
    const Distribution *dist = context.dist;
    const Family *family = dist_get_family(dist);
    Expr x = dist->variables[0].symbol;
    if (!family || g != ex_powi(x, 2) || !ex_contains(dist->density, x) ||
        dist->variables[0].range.hi == ex_int(1))
        return false;
    Expr mean = evaluate_family_property(dist, family->mean, dist->assumptions);
    Expr variance = evaluate_family_property(dist, family->variance, dist->assumptions);
    if (!mean || !variance || has_finiteness_condition(mean) || has_finiteness_condition(variance))
        return false;
    Expr total = ex_add(variance, ex_powi(mean, 2));
    Expr shown =
        ex_add(ex_hold(round_for_display(variance)), ex_powi(ex_hold(round_for_display(mean)), 2));
    Step *step = step_add(context.steps, "second-moment",
                          format_message("From the %s mean and variance", family->name),
                          format_message("$%p = var(%p) + %p² %p %m$",
                                         format_mean_label(context, g), format_given(context, x),
                                         format_mean_label(context, x), format_relation(shown),
                                         ex_is_zero(mean) ? round_for_display(variance) : shown));
    step_explain(step, "A variance is the mean of the square minus the square of the mean.");
    step_claim_mean(step, dist, g, total);
    add_value_step(context.steps, "Simplify", total, value, dist->assumptions);
    return true;
}

// Adds the steps for the mean of `g` = if(event, a, b), with constant a and b. Returns false for
// any other `g`.
static bool show_two_valued_mean(AnswerContext context, Expr g, Expr value) {
    if (!ex_is_call(g, FN_IF) ||
        ex_contains_any(ex_list(2, g->args + 1), dist_get_symbols(context.dist)))
        return false;
    bool is_first = !ex_is_zero(g->args[1]);
    Expr event = is_first ? g->args[0] : ex_not(g->args[0]);
    Expr inside = g->args[is_first ? 1 : 2], outside = g->args[is_first ? 2 : 1];
    Expr probability = derive_mean(context, event);
    if (!probability)
        return false;
    const Message *label = format_mean_label(context, event);
    const Message *sum =
        ex_is_one(inside) ? label : format_message("$%p · %p$", format_operand(inside), label);
    if (!ex_is_zero(outside))
        sum = format_message("$%p + %p · (1 − %p)$", sum, format_operand(outside), label);
    Step *step = step_write(context.steps, "two-values", "Weight each value by its probability",
                            "$%p = %p %p %m$", format_mean_label(context, g), sum,
                            format_relation(value), value);
    step_claim_equal(
        step, ex_add(ex_mul(inside, probability), ex_mul(outside, ex_one_minus(probability))),
        value, context.dist->assumptions);
    return true;
}

static bool show_univariate_mean(AnswerContext context, Expr g, Expr value) {
    const Distribution *dist = context.dist;
    Variable x = dist->variables[0];
    if (dist->kind == DIST_MIXTURE)
        return show_mixture_mean(context, g, value);
    if (!dist->kernel)
        return false;
    if (ex_is_condition(g))
        return show_region_probability(context, g, value);
    if (show_second_moment(context, g, value))
        return true;
    const Family *family = dist_get_family(dist);
    show_defining_integral(context, format_mean_label(context, g), g, x, value);
    if (g == x.symbol && family && evaluate_family_property(dist, family->mean, dist->assumptions))
        show_family_formula(dist, "mean", family->mean, value, context.steps);
    else if (!show_enumerated_sum(context, g, x, value))
        show_density_integral(context, g, x, value);
    return true;
}

// Adds the steps for the mean of `event`, a formula or a condition, from the distribution of its
// only variable, or of the difference of the sides of a comparison. Returns false if that
// distribution cannot be found.
static bool show_marginal_mean(AnswerContext context, Expr event, Expr value) {
    ExprList used = exprs_select_used(dist_get_symbols(context.dist), event);
    Expr quantity = used.count == 1 ? used.items[0] : NULL, bound = NULL;
    if (!quantity && ex_is_inequality(event))
        bound = ex_split_terms(ex_sub(event->args[1], event->args[0]), used, &quantity);
    AnswerContext trial = context;
    trial.steps = &(Derivation){0};
    const Distribution *dist = quantity ? show_quantity_dist(trial, quantity) : NULL;
    // The density of a difference that has no family says less than conditioning on one side.
    if (!dist || (bound && dist->kind == DIST_KERNEL))
        return false;
    derivation_append(context.steps, trial.steps);
    if (bound)
        event = ex_call2(event->function, ex_neg(bound), dist->variables[0].symbol);
    context.dist = dist;
    return show_univariate_mean(context, event, value);
}

void show_mean_steps(AnswerContext context, Expr quantity, Expr value) {
    Factorization joint = factorization_prune(dist_factorize(context.dist), quantity);
    bool is_univariate = joint.count == 1 && joint.factors[0]->dimension == 1;
    bool is_event = ex_is_condition(quantity);
    if (is_univariate)
        context.dist = joint.factors[0];
    if (joint.count > 0 && !is_event && !dist_is_discrete(context.dist) &&
        (show_two_valued_mean(context, quantity, value) ||
         show_linearity(context, quantity, value)))
        return;
    if (is_univariate
            ? show_univariate_mean(context, quantity, value)
            : (is_event || joint.count == 1) && show_marginal_mean(context, quantity, value))
        return;
    if (joint.count > 1 && show_total_expectation(context, joint, quantity, value))
        return;
    if (context.dist->kind == DIST_MIXTURE && !is_univariate &&
        show_mixture_mean(context, quantity, value))
        return;
    ExprList symbols = factorization_get_symbols(joint);
    Expr g = is_event ? create_indicator(quantity) : quantity;
    const Message *label = format_mean_label(context, quantity);
    if (symbols.count == 0) {
        step_claim_equal(step_write(context.steps, "constant", "Nothing in this is random",
                                    "$%p = %m$", label, value),
                         g, value, context.dist->assumptions);
        return;
    }
    bool has_sum = false;
    for (int k = 0; k < symbols.count; k++)
        has_sum |= assumptions_get_range(joint.assumptions, symbols.items[k]).is_integer;
    step_mark_definition(
        step_write(context.steps, "definition", "By definition",
                   has_sum ? "$%p =$ the total of $%p p(%p)$ over %p" : "$%p = ∫ %p p(%p) d(%p)$",
                   label, format_operand(g), dist_format_label(symbols, context.given),
                   dist_format_label(symbols, NULL)));
    add_value_step(context.steps,
                   value->flags & CONTAINS_REAL ? "Evaluate numerically" : "Evaluate",
                   build_expectation(factorization_to_dist(joint), g), value, joint.assumptions);
}

void show_conditional_mean_steps(AnswerContext context, Expr quantity, Expr event, Expr value) {
    Expr restricted = ex_is_condition(quantity) ? ex_and(quantity, event)
                                                : ex_mul(quantity, create_indicator(event));
    Expr numerator = derive_mean(context, restricted), denominator = derive_mean(context, event);
    Step *step =
        step_write(context.steps, "conditional", "Divide by the probability of the condition",
                   ex_is_condition(quantity) ? "$P(%m | %m%p) = %p/%p$" : "$E[%m | %m%p] = %p/%p$",
                   quantity, event, context.given ? format_message("$, %p$", context.given) : NULL,
                   format_mean_label(context, restricted), format_mean_label(context, event));
    step_mark_definition(step);
    if (!numerator || !denominator)
        return;
    Expr ratio = ex_div(numerator, denominator);
    add_value_step(context.steps, "Substitute", ratio, value, context.dist->assumptions);
}
