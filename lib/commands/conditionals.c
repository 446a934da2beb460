// The `conditionals` command: derives each parameter's full conditional distribution, as used by a
// Gibbs sampler.
#include "inference/exact/conditionals.h"

#include "commands/commands.h"
#include "distribution/family.h"
#include "distribution/multivariate.h"
#include "distribution/truncation.h"
#include "inference/exact/row_factors.h"
#include "report/describe.h"
#include "runtime/string_buffer.h"

static void describe_masses(Report *report, Conditional conditional) {
    for (int k = 0; k < conditional.weights.count; k++)
        report_add_result(report, "$P(%m = %m | %p) ∝ %m$", conditional.dist->variables[0].symbol,
                          conditional.dist->components[k].dist->point, conditional.given,
                          conditional.weights.items[k]);
}

static void describe_statement(Report *report, Conditional conditional) {
    report_add_result(report, "%p", conditional.statement);
    const Distribution *named =
        dist_unwrap(conditional.untruncated ? conditional.untruncated : conditional.dist);
    bool is_shown = conditional.has_data && dist_get_family(named);
    for (int k = 0; is_shown && k < named->family->parameter_count; k++)
        is_shown = !is_undisplayable(named->arguments[k]);
    if (is_shown)
        report_add_text(report, "With the data, this is %p%s.", dist_format(named),
                        conditional.untruncated ? ", truncated" : "");
}

// Describes `conditional`, or returns false if it is a continuous distribution with no family.
static bool describe_conditional(Report *report, Conditional conditional) {
    const Distribution *dist = conditional.dist;
    const Message *label = dist_format_variables(dist, NULL);
    bool is_unnamed = dist->kernel && dist_is_kind(dist, DIST_KERNEL | DIST_PRODUCT);
    Range range = dist->variables[0].range;
    if (dist->propriety.finite == NO)
        report_add_text(report, "The conditional of %p is improper, and so is the posterior.",
                        label);
    else if (conditional.statement)
        describe_statement(report, conditional);
    else if (conditional.untruncated)
        report_add_result(
            report, "%p",
            dist_format_truncated(conditional.untruncated, dist->variables[0], conditional.given));
    else if (conditional.weights.count == dist_count_components(dist) && conditional.weights.count)
        describe_masses(report, conditional);
    else if (is_unnamed && range.is_integer && range_is_bounded(range))
        report_add_text(report, "The conditional of %p is its kernel, divided by the sum over %p.",
                        label, range_format_condition(range, dist->variables[0].symbol));
    else if (is_unnamed)
        return false;
    else if (dist->kind == DIST_PRODUCT)
        describe_factors(report, dist, conditional.given);
    else
        report_add_result(report, "%p", dist_format_named(dist, conditional.given));
    return true;
}

static bool describe_conditionals(Report *report, const Model *model, Derivation *steps) {
    ConditionalList conditionals = derive_full_conditionals(model, steps);
    ExprList unnamed = {0};
    bool any_improper = false;
    for (int k = 0; k < conditionals.count; k++) {
        Conditional conditional = conditionals.items[k];
        const Distribution *dist = conditional.dist;
        Expr name = is_multivariate_family(dist_get_family(dist)) ? multivariate_get_name(dist)
                                                                  : dist->variables[0].symbol;
        add_distribution_fields(report, string_format("conditionals.%s.", name->name), dist);
        if (conditional.untruncated)
            add_distribution_fields(report,
                                    string_format("conditionals.%s.untruncated.", name->name),
                                    conditional.untruncated);
        any_improper |= dist->propriety.finite == NO;
        if (!describe_conditional(report, conditional))
            exprs_add_missing(&unnamed, dist_get_symbols(dist));
        else if (conditional.note)
            report_add_note(report, "%p", conditional.note);
    }
    if (unnamed.count > 0)
        report_add_text(report,
                        unnamed.count == 1 ? "The conditional of %p belongs to no named family."
                                           : "The conditionals of %p belong to no named family.",
                        dist_format_label(unnamed, NULL));
    if (conditionals.definitions)
        report_add_note(report, "%p", conditionals.definitions);
    if (conditionals.count > 1 && !any_improper)
        report_add_note(
            report, "Proper conditionals do not make a proper posterior: `posterior` checks that.");
    return conditionals.count > 0;
}

static bool run_conditionals(Context *context) {
    Report *report = context->report;
    const Message *allocations = NULL;
    const Model *model = model_add_allocations(context->state.model, &allocations);
    if (allocations)
        report_add_text(report, "%p", allocations);
    return describe_conditionals(report, model, report_add_steps(report));
}

const Command conditionals_command = {
    .name = "conditionals",
    .group = "Derive",
    .usage = "conditionals",
    .summary = "Derive and name each parameter's full conditional",
    .details = "Keeps the factors of the joint density that hold one parameter, and names the "
               "result where it can. These are the steps of a Gibbs sampler. A hierarchy is worked "
               "in symbols, and a mixture gets a latent allocation for each observation.",
    .example = "likelihood y[i] | mu, v ~ Normal(mu, v)\nprior mu ~ Normal(m, t)\n"
               "prior v ~ InvGamma(a, b)\nconditionals",
    .run = run_conditionals,
};
