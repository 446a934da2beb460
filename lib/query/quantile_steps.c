// Derivation steps for quantiles, intervals, modes and densities, which all start from the
// distribution of one quantity.
#include "query/answer_steps.h"

#include "algebra/derivative.h"
#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "calculus/integrate.h"
#include "distribution/claims.h"
#include "distribution/family.h"
#include "distribution/predictive.h"
#include "distribution/transform.h"
#include "expr/evaluate.h"
#include "query/current_distribution.h"
#include "query/integral_steps.h"
#include "query/query.h"
#include "runtime/budget.h"
#include "runtime/error.h"
#include "runtime/string_buffer.h"

// Returns the marginal distribution of the variable `x`, or NULL, and adds its derivation.
static const Distribution *derive_marginal(AnswerContext context, Factorization joint, Expr x) {
    const Distribution *last = joint.factors[joint.count - 1];
    if (joint.count == 1 || last->dimension > 1)
        return dist_marginalize(context.dist, exprs_create_single(x), context.steps);
    const Distribution *mixing =
        factorization_to_dist(factorization_replace(joint, joint.count - 1, NULL));
    return dist_derive_predictive(last, mixing, context.given, context.steps);
}

// Returns the distribution of `quantity`, or NULL. If it is a function of one variable of `joint`,
// adds the change of variable to `steps`.
static const Distribution *derive_function_dist(AnswerContext context, Factorization joint,
                                                Expr quantity) {
    const Distribution *dist = derive_quantity_dist(context.dist, quantity);
    if (!dist || joint.count > 1 || joint.factors[0]->dimension > 1)
        return dist;
    Expr name = ex_create_fresh_symbol(
        "u", ex_list(2, (Expr[]){dist_collect_formulas(context.dist), quantity}));
    Derivation change = {0};
    step_mark_definition(
        step_write(&change, "abbreviate", "Name the quantity", "$%m = %m$", name, quantity));
    if (dist_transform(joint.factors[0], rewrite_quantity_scale(context.dist, quantity), name,
                       &change))
        derivation_append(context.steps, &change);
    error_recover_from(ERRORS_REJECTED);
    return dist;
}

void show_statistic_name(const Distribution *dist, Expr original, Derivation *steps) {
    Expr name = dist->variables[0].symbol;
    ExprList statistics = {0}, reductions = ex_find_reductions(original);
    for (int k = 0; k < reductions.count; k++)
        if (!ex_is_call(reductions.items[k], FN_COUNT))
            exprs_add(&statistics, reductions.items[k]);
    if (statistics.count != 1 || name == ex_symbol(name->name) || !string_equals(name->name, "T"))
        return;
    Expr statistic = statistics.items[0];
    bool is_negated =
        ex_is_call(statistic, FN_SUM) && is_nonpositive(statistic->args[0], dist->assumptions);
    Step *step = step_write(steps, "abbreviate", "Name the statistic", "$%m = %m$", name,
                            is_negated ? ex_neg(statistic) : statistic);
    step_explain(step_mark_definition(step),
                 ex_is_call(statistic, FN_SUM)
                     ? "The terms are independent, and their family is closed under sums."
                 : ex_is_call(statistic, FN_SAMPLE_MAX)
                     ? "The maximum is at most $t$ if every value is, so its distribution function "
                       "is $F(t)^n$."
                     : "The minimum exceeds $t$ if every value does, so its distribution function "
                       "is $1 − (1 − F(t))^n$.");
}

const Distribution *show_quantity_dist(AnswerContext context, Expr quantity) {
    Factorization joint = factorization_prune(dist_factorize(context.dist), quantity);
    if (joint.count == 0)
        return NULL;
    bool is_variable = exprs_has(factorization_get_symbols(joint), quantity);
    if (is_variable && joint.count == 1 && joint.factors[0]->dimension == 1)
        return joint.factors[0];
    Derivation substeps = {0};
    AnswerContext inner = {context.dist, context.given, &substeps, context.shown};
    // A distribution that takes longer to derive has a formula that is too long to show.
    enum { DERIVATION_BUDGET = 200000 };
    long outer_limit = budget_begin_attempt(DERIVATION_BUDGET);
    const Distribution *dist = is_variable ? derive_marginal(inner, joint, quantity)
                                           : derive_function_dist(inner, joint, quantity);
    dist = budget_end_attempt(outer_limit) ? dist : NULL;
    if (!error_recover_from(ERRORS_REJECTED) || !dist || dist->dimension != 1 ||
        (dist->kernel && dist->kernel->flags & CONTAINS_INTEGRAL))
        return NULL;
    derivation_append(context.steps, &substeps);
    if (substeps.count == 0 || !is_variable ||
        !string_starts_with(substeps.steps[substeps.count - 1]->rule, "name-"))
        step_mark_definition(step_add(
            context.steps, "distribution", format_message("The distribution of $%m$", quantity),
            dist_format_statement(format_given(context, quantity), dist)));
    return dist;
}

static const Message *format_probability(Expr probability) {
    return ex_is_numeric(probability) ? format_message("$%g$", ex_evaluate(probability))
                                      : format_message("$%m$", probability);
}

// Returns P(x ≤ `point`) for the symbol `point`, or NULL unless `dist` is continuous with a known
// density.
static Expr build_lower_probability(const Distribution *dist, Expr point) {
    if (!dist || !dist->density || dist->variables[0].range.is_integer ||
        dist->density->flags & CONTAINS_INTEGRAL)
        return NULL;
    if (get_family_cdf(dist))
        return family_instantiate_at(dist, dist->family->cdf, point);
    Variable x = dist->variables[0];
    const Assumptions *inside =
        assumptions_set_range(dist->assumptions, point, range_to_open(x.range));
    Expr closed = accept_intermediate(integrate_symbolically(
        dist->density, (Variable){x.symbol, make_open_range(x.range.lo, point)}, inside, NULL,
        NULL));
    return closed ? closed : ex_integral(dist->density, x.symbol, x.range.lo, point);
}

// Adds the step "`name` = `value`" for the quantile at `probability`. `dist` is the distribution of
// `quantity`, or NULL if it is unknown.
static void show_quantile_value(AnswerContext context, const Distribution *dist, Expr quantity,
                                Expr name, Expr probability, Expr value) {
    Step *step = step_write(context.steps, "quantile",
                            value->flags & CONTAINS_REAL ? "Solve numerically" : "Solve",
                            "$%m %p %m$", name, format_relation(value), value);
    step_claim_quantile(step, dist ? dist : context.dist,
                        dist ? dist->variables[0].symbol : quantity, probability, value);
}

// Adds the steps that solve P(`quantity` ≤ `name`) = `probability`. `dist` is the distribution of
// `quantity`, or NULL if it is unknown.
static void show_quantile_equation(AnswerContext context, const Distribution *dist, Expr quantity,
                                   const char *name, Expr probability, Expr value) {
    Expr q = ex_create_fresh_symbol(
        name, ex_list(3, (Expr[]){dist_collect_formulas(context.dist), quantity, probability}));
    const Message *lower = format_message("$%m ≤ %m$", quantity, q);
    if (context.given)
        lower = format_message("$%p | %p$", lower, context.given);
    Expr cdf = build_lower_probability(dist, q);
    bool is_discrete = !cdf && (!dist || !dist->kernel || dist->variables[0].range.is_integer);
    const Message *middle =
        cdf && !is_undisplayable(cdf) ? format_message("$ = %m$", round_for_display(cdf)) : NULL;
    Step *step =
        step_add(context.steps, "quantile-equation",
                 format_message(is_discrete ? "Find the smallest $%m$ with" : "Find $%m$ with", q),
                 format_message(is_discrete ? "$P(%p)%p ≥ %p$" : "$P(%p)%p = %p$", lower, middle,
                                format_probability(probability)));
    step_explain(step, "A quantile inverts the distribution function.");
    if (middle)
        step_claim_equal(step, ex_substitute(cdf, q, value), probability, dist->assumptions);
    else
        step_mark_definition(step);
    show_quantile_value(context, dist, quantity, q, probability, value);
}

void show_quantile_solution(AnswerContext context, Expr quantity, Expr name, Expr probability,
                            Expr value) {
    const Distribution *dist = show_quantity_dist(context, quantity);
    Expr cdf = build_lower_probability(dist, name);
    if (cdf && !is_undisplayable(cdf))
        step_claim_equal(step_write(context.steps, "quantile-equation",
                                    "Use the distribution function", "$%m = %m$",
                                    round_for_display(cdf), probability),
                         ex_substitute(cdf, name, value), probability, dist->assumptions);
    show_quantile_value(context, dist, quantity, name, probability, value);
}

void show_quantile_steps(AnswerContext context, Expr quantity, Expr probability, Expr value) {
    show_quantile_equation(context, show_quantity_dist(context, quantity), quantity, "q",
                           probability, value);
}

// If `dist` is a Normal or Student t distribution, adds the step that writes the interval `value`
// as centre ± critical value × scale.
static void show_symmetric_interval(const Distribution *dist, Expr value, Derivation *steps) {
    if (!dist_get_family(dist) || !is_normal_or_t(dist, dist->variables[0].symbol))
        return;
    bool is_normal = dist->family->parameter_count == 2;
    Expr centre = dist->arguments[!is_normal];
    Expr scale = is_normal ? ex_sqrt(dist->arguments[1]) : dist->arguments[2];
    Expr critical = ex_simplify(ex_div(ex_sub(value->args[1], centre), scale), dist->assumptions);
    if (!ex_is_closed(critical))
        return;
    Step *step = step_write(steps, "symmetric-interval",
                            is_normal ? "That is, mean ± z × standard deviation"
                                      : "That is, location ± t × scale",
                            "$%m ± %m · %p$", round_for_display(centre),
                            ex_real(ex_evaluate(critical)), format_operand(scale));
    step_claim_equal(step, ex_sub(centre, ex_mul(critical, scale)), value->args[0],
                     dist->assumptions);
}

void show_interval_steps(AnswerContext context, Expr quantity, Expr level, Expr value) {
    const Distribution *dist = show_quantity_dist(context, quantity);
    Expr tail = ex_div(ex_one_minus(level), ex_int(2));
    Step *step = step_write(
        context.steps, "tails", "Leave the same probability in each tail", "$(1 − %p)/2 = %p$",
        ex_is_numeric(level) ? format_probability(level) : format_operand(level),
        format_probability(tail));
    step_claim_equal(step, ex_add(level, ex_mul(ex_int(2), tail)), ex_int(1),
                     context.dist->assumptions);
    show_quantile_equation(context, dist, quantity, "L", tail, value->args[0]);
    show_quantile_equation(context, dist, quantity, "U", ex_one_minus(tail), value->args[1]);
    show_symmetric_interval(dist, value, context.steps);
}

void show_hpd_steps(AnswerContext context, Expr quantity, Expr level, Expr value) {
    const Distribution *dist = show_quantity_dist(context, quantity);
    Step *step =
        step_write(context.steps, "density-threshold", "Keep the values of highest density",
                   "$p(%p) ≥ k$, for the largest $k$ that leaves probability $%m$",
                   format_given(context, quantity), level);
    step_explain(step, "No other region with this probability is shorter. At an end inside the "
                       "support, a continuous density equals $k$.");
    ExprList intervals = ex_is_call(value->args[0], FN_LIST)
                             ? (ExprList){value->count, (Expr *)value->args}
                             : exprs_create_single(value);
    for (int k = 0; k < intervals.count; k++) {
        Expr lo = intervals.items[k]->args[0], hi = intervals.items[k]->args[1];
        Expr probability = accept_intermediate(dist_compute_probability(
            context.dist, ex_and(ex_less_equal(lo, quantity), ex_less_equal(quantity, hi))));
        step = step_write(
            context.steps, "region", value->flags & CONTAINS_REAL ? "Solve numerically" : "Solve",
            "$%m ≤ %m ≤ %m$, with probability $%m$", lo, quantity, hi,
            ex_is_closed(probability) || (probability && intervals.count > 1) ? probability
                                                                              : level);
        step_claim_mean(step, dist ? dist : context.dist,
                        range_to_condition(make_closed_range(lo, hi),
                                           dist ? dist->variables[0].symbol : quantity),
                        probability ? probability : level);
    }
    if (intervals.count == 1)
        show_symmetric_interval(dist, value, context.steps);
}

void show_mode_steps(AnswerContext context, Expr quantity, Expr value) {
    const Distribution *dist = show_quantity_dist(context, quantity);
    const Message *label = format_given(context, quantity);
    const char *text = "Compare the values of the density";
    Expr slope = NULL;
    if (dist && dist->kernel && !dist->variables[0].range.is_integer &&
        !is_undisplayable(dist->kernel) && !ex_is_call(value, FN_LIST)) {
        Expr x = dist->variables[0].symbol;
        Expr log_kernel = build_expanded_log(dist->kernel, dist->assumptions);
        Step *step = step_write(context.steps, "log-density", "Take logs",
                                "$log p(%p) = %m +$ constant", label, log_kernel);
        step_explain(step, "The log is increasing, so it has its maximum at the same point.");
        step_claim_equal(step, ex_log(dist->kernel), log_kernel, dist->assumptions);
        slope = ex_differentiate(log_kernel, x);
        step = step_write(context.steps, "differentiate", "Differentiate", "$d/d%m log p(%p) = %m$",
                          x, label, slope);
        step_claim_equal(step, ex_div(ex_differentiate(dist->kernel, x), dist->kernel), slope,
                         dist->assumptions);
        slope = ex_substitute(slope, x, ex_is_call(value, FN_IF) ? value->args[1] : value);
        slope = ex_is_valid(slope) && is_identically_zero(slope, dist->assumptions) ? slope : NULL;
        text = slope ? "Set this to 0, and compare with the ends of the support"
               : value->flags & CONTAINS_REAL
                   ? "Maximise numerically"
                   : "Compare the stationary points and the ends of the support";
    }
    if (!dist || ex_is_call(value, FN_LIST) || !dist->kernel) {
        step_add(context.steps, "mode", format_message("%s, and take the highest", text), NULL);
        return;
    }
    Step *step = step_write(context.steps, "mode", text, "$mode(%p) %p %m$", label,
                            format_relation(value), value);
    step_claim_maximum(step, dist->kernel, dist->variables, exprs_create_single(value),
                       dist->assumptions);
}

void show_pdf_steps(AnswerContext context, Expr quantity, Expr x, Expr value) {
    const Distribution *dist = show_quantity_dist(context, quantity);
    if (!dist)
        return;
    if (dist->density && !is_undisplayable(dist->density)) {
        Step *step = step_write(context.steps, "density", "With its normalising constant",
                                "$p(%p) = %m$", format_given(context, quantity), dist->density);
        step_claim_equal(step, build_integral(dist->density, 1, dist->variables), ex_int(1),
                         dist->assumptions);
    }
    const Message *point = format_message("$%m = %m$", quantity, x);
    Step *step = step_write(
        context.steps, "density-value", ex_is_zero(value) ? "The density is 0 here" : "Evaluate",
        value->flags & CONTAINS_REAL ? "$p(%p) ≈ %m$" : "$p(%p) = %m$",
        context.given ? format_message("$%p | %p$", point, context.given) : point, value);
    step_claim_equal(step, build_density_value(dist, x), value, dist->assumptions);
}
