// The `posterior` command: derives the joint, marginal or conditional posterior.

#include "inference/exact/posterior.h"
#include "algebra/sign.h"
#include "commands/commands.h"
#include "commands/given_data.h"
#include "commands/sampled_output.h"
#include "distribution/factorization.h"
#include "distribution/recognition.h"
#include "interp/evaluate.h"
#include "interp/query_target.h"
#include "interp/question_steps.h"
#include "query/answer_steps.h"
#include "query/current_distribution.h"
#include "report/describe.h"
#include "report/describe_model.h"
#include "runtime/string_buffer.h"

enum { MAX_MARGINALS = 16 };

// Returns whether `dist` is proper, has no free constants and has dependent variables, so that its
// marginals summarise it better than its conditional factors.
static bool can_list_marginals(const Distribution *dist) {
    return dist->propriety.finite == YES && dist->density && !has_independent_factors(dist) &&
           ex_find_symbols(dist->kernel).count <= dist->dimension &&
           dist->dimension <= MAX_MARGINALS;
}

static void show_factorization(Report *report, const Distribution *dist, const Message *data) {
    bool has_marginals = can_list_marginals(dist);
    const Distribution *marginals[MAX_MARGINALS];
    for (int k = 0; has_marginals && k < dist->dimension; k++) {
        marginals[k] = dist_marginalize(dist, exprs_create_single(dist->variables[k].symbol), NULL);
        has_marginals = dist_is_kind(marginals[k], DIST_FAMILY | DIST_REPARAMETERIZED);
        error_recover_from(ERRORS_REJECTED);
    }
    report_add_text(report,
                    has_marginals ? "The marginals are" : "So the posterior is the product of");
    for (int k = 0; k < (has_marginals ? dist->dimension : 1); k++)
        describe_factors(report, has_marginals ? marginals[k] : dist, data);
}

static void add_numerical_note(Report *report, const Distribution *dist) {
    const Distribution *first = dist->kind == DIST_PRODUCT ? dist->factors[0] : dist;
    if (dist->propriety.finite == YES && first->kernel && !first->density)
        report_add_note(report,
                        "The kernel in %p belongs to no named family, so questions about it "
                        "are answered by numerical integration.",
                        dist_format_variables(first, NULL));
}

// Describes `dist` as conditional on the data and on `given`, which may be NULL.
static void describe_posterior(Context *context, const Distribution *dist, const Message *given) {
    given = message_join(given, ", ", model_format_data_names(context->state.model));
    describe_distribution(context->report, dist_format_variables(dist, given), dist);
}

static bool show_joint(Context *context) {
    const Model *model = context->state.model;
    Report *report = context->report;
    if (!report_posterior_steps(report, model))
        return false;
    const BayesUpdate *update = model_compute_update(model);
    const Distribution *dist =
        apply_almost_sure_propriety(model, update->posterior ? update->posterior : update->joint);

    if (!update->posterior && update->coefficients) {
        report_add_text(report, "Proper: it is a multivariate normal distribution.");
        report_set_truth(report, "proper", YES);
    } else if (!update->posterior || update->hypothesis_count > 0) {
        describe_propriety(report, dist);
    } else if (dist->kind == DIST_PRODUCT) {
        show_factorization(report, dist, model_format_data_names(model));
        describe_propriety(report, dist);
    } else {
        describe_posterior(context, dist, NULL);
    }
    add_numerical_note(report, dist);
    if (update->groups)
        tabulate_groups(report, update);
    if (update->coefficients)
        report_add_note(report, "`summary` gives each coefficient's mean, sd and interval.");
    return true;
}

// Returns whether model_compute_posterior_of omits the parameters that are not asked about.
static bool has_partial_joint(const Model *model) {
    const BayesUpdate *update = model_compute_update(model);
    return model_has_data(model) && (update->groups || update->coefficients);
}

static bool show_marginal(Context *context, ExprList requested) {
    const Model *model = context->state.model;
    if (requested.count == 1 && model_is_large_regression(model))
        requested = exprs_create_single(model_abbreviate_coefficients(requested.items[0], model));
    const Distribution *joint = model_compute_posterior_of(model, exprs_to_expr(requested));
    if (!joint)
        return false;
    ExprList all_symbols = dist_get_symbols(joint), kept = {0};
    for (int k = 0; k < requested.count; k++) {
        if (exprs_has(all_symbols, requested.items[k])) {
            exprs_add_unique(&kept, requested.items[k]);
        } else if (requested.count > 1 || !ex_contains_any(requested.items[k], all_symbols)) {
            set_error("$%m$ is not a parameter with a prior, so it has no posterior.",
                      requested.items[k]);
            return set_error_hint("The posterior is of %p.", dist_format_label(all_symbols, NULL));
        }
    }
    if (kept.count == all_symbols.count && !has_partial_joint(model))
        return show_joint(context);
    if (!report_posterior_steps(context->report, model))
        return false;
    Derivation *steps = report_add_steps(context->report);
    if (kept.count == 0)
        show_quantity_dist(
            (AnswerContext){joint, model_format_data_names(model), steps, &(ExprList){0}},
            requested.items[0]);
    const Distribution *dist = kept.count > 0 ? dist_marginalize(joint, kept, steps)
                                              : derive_quantity_dist(joint, requested.items[0]);
    if (!dist)
        return false;
    describe_posterior(context, apply_almost_sure_propriety(model, dist), NULL);
    return true;
}

// The parameters after `|` in `posterior mu | sigma, y`, and the values assigned to any of them.
typedef struct {
    ExprList symbols, names, values;
    ExprList samples; // the observed variables named
} ConditioningClause;

// Adds the item NAME [= VALUE] after `|` to `conditioning`.
static bool evaluate_conditioning(Context *context, const AstNode *item,
                                  ConditioningClause *conditioning) {
    const Model *model = context->state.model;
    const AstNode *node = item->children[0], *assigned = ast_find_clause(item, "=");
    Expr given = evaluate_node(context, node);
    if (!given)
        return false;
    ExprList symbols = ex_find_symbols(given), *values = &conditioning->values;
    Expr symbol = symbols.count == 1 ? symbols.items[0] : NULL;
    bool has_prior = symbol && has_random_parameter(model, given);
    if (!symbol ||
        !(has_prior || string_equals(symbol->name, "data") || model_find_parameter(model, symbol) ||
          model_resolve_name(model, symbol->name)))
        return set_error_at(node->start, "Expected names of parameters or data after `|`.");
    const Likelihood *likelihood = find_likelihood_by_variable(model, symbol->name);
    if (given != symbol && !has_prior && !model_find_parameter(model, symbol))
        return set_error_at(node->start, "Expected names of parameters or data after `|`.");
    if (likelihood)
        exprs_add(&conditioning->samples, likelihood->variable);
    if (!has_prior)
        return !assigned ||
               set_error_at(assigned->start, "Only a parameter with a prior takes a value here.");
    exprs_add_unique(&conditioning->symbols, symbol);
    if (!assigned)
        return true;
    Expr value = evaluate_scalar(context, assigned->children[0], NULL);
    if (!value || !assign_value(node, given, value, &conditioning->names, values))
        return false;
    Range range = assumptions_get_range(model->assumptions, symbol);
    Expr in_range = range_to_condition(range, values->items[values->count - 1]);
    return decide_condition(in_range, model->assumptions) != NO ||
           set_error_at(node->start, "The model requires %p.",
                        range_format_condition(range, symbol));
}

// Adds the steps that read the conditional distribution `dist` from `joint_kernel`, which may be
// NULL.
static void show_conditional_kernel(const Distribution *dist, Expr joint_kernel,
                                    const Message *given, Derivation *steps) {
    ExprList symbols = dist_get_symbols(dist);
    if (!ex_is_valid(joint_kernel) || !dist->kernel || !dist_get_family(dist_unwrap(dist)))
        return;
    Expr kernel;
    ex_split_factors(joint_kernel, symbols, &kernel);
    if (is_undisplayable(kernel))
        return;
    Step *step =
        step_add(steps, "conditional",
                 format_message("Keep the factors with %p", dist_format_label(symbols, NULL)),
                 format_message("$p(%p) ∝ %m$", dist_format_label(symbols, given), kernel));
    step_explain(step, "A conditional density is proportional to the joint density, with the "
                       "conditions held fixed.");
    step_claim_proportional(step, joint_kernel, kernel, symbols, dist->assumptions);
    add_recognition_step(dist, kernel, given, steps);
}

// Shows the posterior of `requested` given `clause`: the joint marginal of both sets of parameters,
// as a function of `requested` only.
static bool show_conditional(Context *context, ExprList requested, ConditioningClause clause) {
    ExprList conditioning = clause.symbols, names = clause.names, values = clause.values;
    const Model *model = context->state.model;
    if (names.count == 0 && requested.count == 1 &&
        is_conditional_on_groups(model, requested, conditioning))
        return report_full_conditional(context->report, model, requested.items[0]);
    ExprList joint_symbols = {0};
    exprs_add_missing(&joint_symbols, requested);
    exprs_add_missing(&joint_symbols, conditioning);
    const Distribution *dist = model_compute_posterior_of(model, exprs_to_expr(joint_symbols));
    if (!dist)
        return false;
    ExprList all_symbols = dist_get_symbols(dist);
    if (joint_symbols.count < requested.count + conditioning.count ||
        exprs_subtract(joint_symbols, all_symbols).count > 0)
        return set_error("The two sides of `|` must name distinct parameters from %p.",
                         dist_format_variables(dist, NULL));
    Derivation *steps = report_add_steps(context->report);
    if (joint_symbols.count < all_symbols.count)
        dist = dist_marginalize(dist, joint_symbols, steps);
    Expr joint_kernel = dist ? ex_substitute_list(dist->kernel, names, values) : NULL;
    for (int k = 0; dist && k < conditioning.count; k++)
        dist = dist_condition_on(dist, conditioning.items[k]);
    if (dist && names.count > 0)
        dist = dist_substitute(dist, names.count, names.items, values.items);
    if (!dist)
        return false;
    const Message *given = NULL;
    for (int k = 0; k < conditioning.count; k++) {
        int index = exprs_find_index(names, conditioning.items[k]);
        Expr value = index < 0 ? NULL : values.items[index];
        given = message_join(
            given, ", ",
            format_message(value ? "$%m = %m$" : "$%m$", conditioning.items[k], value));
    }
    show_conditional_kernel(dist, joint_kernel,
                            message_join(given, ", ", model_format_data_names(model)), steps);
    describe_posterior(context, apply_almost_sure_propriety(model, dist), given);
    return true;
}

static bool run_posterior(Context *context) {
    ExprList requested = {0};
    ConditioningClause conditioning = {0};
    if (ast_find_clause(context->statement, "predictive"))
        return predict_command.run(context);
    context = apply_given_data(context);
    if (!context)
        return false;
    const AstNode *clause = ast_find_clause(context->statement, "quantities");
    if (!ast_find_clause(context->statement, "|") && !(clause && clause->count) &&
        describe_wishart_posterior(context->report, context->state.model, true))
        return true;
    if (!ast_find_clause(context->statement, "|") && model_is_sampled(context->state.model))
        return report_sampled_posterior(context, clause && clause->count ? clause : NULL);
    for (int k = 0; clause && k < clause->count; k++) {
        exprs_add(&requested, evaluate_node(context, clause->children[k]));
        if (!requested.items[k])
            return false;
    }
    clause = ast_find_clause(context->statement, "|");
    for (int k = 0; clause && k < clause->count; k++)
        if (!evaluate_conditioning(context, clause->children[k], &conditioning))
            return false;
    Context selected = *context;
    if (conditioning.samples.count > 0 &&
        !(selected.state.model = model_select_samples(context->state.model, conditioning.samples)))
        return false;
    selected.state.model = model_select_symbolic(selected.state.model);
    bool succeeded = conditioning.symbols.count > 0
                         ? show_conditional(&selected, requested, conditioning)
                     : requested.count > 0 ? show_marginal(&selected, requested)
                                           : show_joint(&selected);
    if (succeeded)
        describe_missing_priors(context->report, context->state.model);
    return succeeded;
}

const Command posterior_command = {
    .name = "posterior",
    .group = "Derive",
    .usage = "posterior\nposterior PARAM\nposterior PARAM | OTHERS",
    .summary = "Derive the posterior, or one parameter's marginal",
    .details =
        "Multiplies the likelihood by the prior, collects terms and names the family if there "
        "is one. Before any data it works in symbols. A discrete or mixed prior is updated "
        "in a table. With several parameters the posterior is written as a chain of "
        "conditionals, and `posterior PARAM` integrates the others out.",
    .example = "likelihood y[i] | theta ~ Poisson(theta)\nprior theta ~ Gamma(a, b)\nposterior",
    .run = run_posterior,
};
