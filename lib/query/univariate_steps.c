#include "query/univariate_steps.h"

#include "calculus/solve.h"
#include "distribution/claims.h"
#include "distribution/family.h"
#include "query/integral_steps.h"
#include "query/query.h"
#include "runtime/heap.h"

#include <string.h>

// An integer range with more values is not summed term by term.
enum { MAX_ENUMERATED_VALUES = 30 };
// A larger kernel is named instead of being repeated in a ratio of integrals.
enum { MAX_REPEATED_SIZE = 30 };

void show_defining_integral(AnswerContext context, const Message *label, Expr g, Variable x,
                            Expr value) {
    const Message *factor = format_prefix(g);
    const Message *density = format_message("$%pp(%p)$", factor, format_given(context, x.symbol));
    const Message *range = range_format_condition(x.range, x.symbol);
    Step *step = x.range.is_integer ? step_write(context.steps, "definition", "By definition",
                                                 "$%p = Σ %p$ over %p", label, density, range)
                                    : step_write(context.steps, "definition", "By definition",
                                                 x.symbol->definition || strchr(x.symbol->name, '(')
                                                     ? "$%p = ∫ %p d(%m)$ over %p"
                                                     : "$%p = ∫ %p d%m$ over %p",
                                                 label, density, x.symbol, range);
    step_explain(step, ex_is_one(g) ? "A probability is the total of the density over the event."
                                    : "A mean weights each value by its density.");
    step_claim_equal(step, build_integral(ex_mul(g, dist_get_density(context.dist)), 1, &x), value,
                     context.dist->assumptions);
}

void show_density_integral(AnswerContext context, Expr g, Variable x, Expr value) {
    const Distribution *dist = context.dist;
    if (dist->density && !(dist->density->flags & CONTAINS_INTEGRAL)) {
        show_integral_steps(dist, ex_mul(g, dist->density), x, value, dist->assumptions,
                            context.steps);
        return;
    }
    Expr numerator = build_integral(ex_mul(g, dist->kernel), 1, &x);
    Expr denominator = build_integral(dist->kernel, 1, dist->variables);
    Step *step = step_write(context.steps, "normalise", "Divide the kernel by its total",
                            "$= (%m)/(%m)$", numerator, denominator);
    if (dist->kernel->size > MAX_REPEATED_SIZE) {
        Expr name = ex_create_fresh_symbol("k", ex_list(2, (Expr[]){numerator, x.symbol}));
        const Message *kernel = format_message("$%m(%m) d%m$", name, x.symbol, x.symbol);
        step->math =
            format_message("$= (∫ %p%p)/(∫ %p)$,  where $%m$ is the kernel of $p(%p)$",
                           format_prefix(g), kernel, kernel, name, format_given(context, x.symbol));
        if (!range_has_same_bounds(x.range, dist->variables[0].range))
            step->math = format_message("%p, and the first integral is over %p", step->math,
                                        range_format_condition(x.range, x.symbol));
    }
    step_explain(step, "The density is the kernel divided by its integral.");
    step_claim_equal(step, ex_div(numerator, denominator), value, dist->assumptions);
    add_value_step(context.steps,
                   value->flags & CONTAINS_REAL ? "Evaluate numerically" : "Evaluate",
                   ex_div(numerator, denominator), value, dist->assumptions);
}

// Returns the cdf of the family of `dist` at `x`. A constant that would print as a long fraction is
// left as an unevaluated formula.
static Expr build_shown_cdf(const Distribution *dist, Expr x) {
    Expr value = family_instantiate_at(dist, dist->family->cdf, x);
    if (round_for_display(value) == value || ex_contains_tail_area(dist->family->cdf))
        return round_for_display(value);
    Distribution *held = COPY(dist);
    Expr *arguments = NEW_ARRAY(Expr, dist->family->parameter_count);
    for (int k = 0; k < dist->family->parameter_count; k++)
        arguments[k] =
            ex_is_one(dist->arguments[k]) ? dist->arguments[k] : ex_hold(dist->arguments[k]);
    held->arguments = arguments;
    return family_instantiate_at(held, dist->family->cdf, ex_hold(x));
}

// Adds the steps for a continuous P(`x`) = F(hi) − F(lo), or its analogue on the integers. Returns
// false if the family has no cdf.
static bool show_cdf_difference(AnswerContext context, Variable x, Expr value) {
    const Distribution *dist = context.dist;
    if (!get_family_cdf(dist))
        return false;
    Range support = dist->variables[0].range;
    Expr lo = x.range.is_integer ? ex_add_int(x.range.lo, -1) : x.range.lo;
    bool has_lo = x.range.lo != support.lo, has_hi = x.range.hi != support.hi;
    Expr upper = has_hi ? family_instantiate_at(dist, dist->family->cdf, x.range.hi) : ex_int(1);
    Expr lower = has_lo ? family_instantiate_at(dist, dist->family->cdf, lo) : ex_int(0);
    if (!ex_is_valid(upper) || !ex_is_valid(lower) || (!has_lo && !has_hi))
        return false;
    const Message *names = has_hi ? format_message("$F(%m)$", x.range.hi) : format_message("$1$");
    Expr shown = has_hi ? build_shown_cdf(dist, x.range.hi) : upper;
    const Message *values = format_message("$%m$", shown);
    if (has_lo) {
        names = format_message("$%p − F(%m)$", names, lo);
        Expr subtracted = build_shown_cdf(dist, lo);
        values = format_message("$%p − %m$", values, ex_hold(subtracted));
        shown = ex_sub(shown, subtracted);
    }
    Step *step =
        step_add(context.steps, "cdf",
                 format_message("Use the %s distribution function $F$", dist->family->name),
                 format_message("$= %p %p %p$", names, format_relation(shown), values));
    step_explain(step, "$F(%m) = %m$ is the probability of a value up to $%m$.", x.symbol,
                 get_family_cdf(dist), x.symbol);
    step_claim_equal(step, ex_sub(upper, lower), value, dist->assumptions);
    add_value_step(context.steps, "Evaluate", ex_sub(upper, lower), value, dist->assumptions);
    return true;
}

bool show_enumerated_sum(AnswerContext context, Expr g, Variable x, Expr value) {
    long lo, hi;
    if (!context.dist->density || !is_short_range(x.range, MAX_ENUMERATED_VALUES, &lo, &hi))
        return false;
    ExprList masses = {0}, terms = {0};
    for (long k = lo; k <= hi; k++) {
        Expr mass = accept_intermediate(dist_compute_pdf(context.dist, x.symbol, ex_int(k)));
        Expr term = ex_substitute(g, x.symbol, ex_int(k));
        if (!mass || !ex_is_valid(term))
            return false;
        exprs_add(&masses, mass);
        exprs_add(&terms, term);
    }
    if (lo == hi && ex_is_one(g) && !is_undisplayable(context.dist->density))
        step_claim_equal(step_write(context.steps, "mass", "Use the mass function",
                                    "$= %m$ at $%m = %m$", context.dist->density, x.symbol,
                                    x.range.lo),
                         ex_substitute(context.dist->density, x.symbol, x.range.lo), value,
                         context.dist->assumptions);
    show_weighted_sum_steps("Substitute each value", masses, terms, value,
                            context.dist->assumptions, context.steps);
    return true;
}

bool show_region_probability(AnswerContext context, Expr event, Expr value) {
    const Distribution *dist = context.dist;
    Variable x = dist->variables[0];
    const Assumptions *assumptions = assumptions_remove_symbol(dist->assumptions, x.symbol);
    Region region;
    if (!solve_condition(event, x, assumptions, &region) || region.count == 0)
        return false;
    const Message *label = format_mean_label(context, event);
    if (region.count > 1) {
        ExprList parts = {0}, ones = {0};
        const Message *sum = NULL;
        for (int k = 0; k < region.count; k++) {
            Expr part = range_to_condition(region.ranges[k], x.symbol);
            sum = message_join(sum, "$ + $", format_mean_label(context, part));
            exprs_add(&parts, derive_mean(context, part));
            exprs_add(&ones, ex_int(1));
            if (!parts.items[k])
                return false;
        }
        step_claim_mean(step_write(context.steps, "disjoint",
                                   "The event is the union of these disjoint parts", "$%p = %p$",
                                   label, sum),
                        dist, event, ex_add_list(parts));
        show_weighted_sum_steps("Substitute", parts, ones, value, assumptions, context.steps);
        return true;
    }
    x.range = region.ranges[0];
    // A bound such as min(c, 1) is valid only where the region is not empty.
    if (ex_contains_node(ex_list(2, (Expr[]){x.range.lo, x.range.hi}), ex_is_nonsmooth) ||
        ex_contains_call(value, FN_IF))
        return false;
    show_defining_integral(context, label, ex_int(1), x, value);
    if (!show_enumerated_sum(context, ex_int(1), x, value) &&
        !show_cdf_difference(context, x, value))
        show_density_integral(context, ex_int(1), x, value);
    return true;
}
