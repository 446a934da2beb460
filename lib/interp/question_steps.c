#include "interp/question_steps.h"

#include "algebra/simplify.h"
#include "distribution/claims.h"
#include "distribution/domain.h"
#include "distribution/textbook_form.h"
#include "inference/exact/conditionals.h"
#include "inference/exact/posterior.h"
#include "interp/evaluate.h"
#include "interp/expression_statement.h"
#include "interp/queries.h"
#include "interp/query_target.h"
#include "interp/solve_steps.h"
#include "interp/textbook_style.h"
#include "model/plates.h"
#include "query/answer_steps.h"
#include "query/current_distribution.h"
#include "query/integral_steps.h"
#include "query/query.h"
#include "report/describe.h"
#include "runtime/budget.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"

// More factors of a joint distribution, or more items of a list, are not shown.
enum { MAX_SHOWN_FACTORS = 8, MAX_SHOWN_ITEMS = 4 };
// Below the limit of a statement, so that steps that cost too much leave the answer intact.
enum { STEPS_BUDGET = 9000000 };

typedef struct {
    Context *context;
    ExprList shown; // identifies the distributions and the means that have been derived
} QuestionDerivation;

bool report_posterior_steps(Report *report, const Model *model) {
    const BayesUpdate *update = model_compute_update(model);
    if (update)
        report_update_steps(report, update, model_format_data_names(model));
    return update;
}

bool is_conditional_on_groups(const Model *model, ExprList requested, ExprList given) {
    if (!find_group_prior(model) || requested.count != 1 || ex_is_indexed(requested.items[0]) ||
        !model_find_prior(model, requested.items[0]))
        return false;
    for (int k = 0; k < model->parameter_count; k++) {
        Expr other = model->parameters[k].symbol;
        if (model_find_prior(model, other) &&
            exprs_has(given, other) == (other == requested.items[0]))
            return false;
    }
    return true;
}

bool report_full_conditional(Report *report, const Model *model, Expr symbol) {
    Derivation steps = {0};
    ConditionalList conditionals = derive_full_conditionals(model, &steps);
    for (int k = 0; k < conditionals.count && k < steps.count; k++) {
        Conditional conditional = conditionals.items[k];
        if (dist_find_variable(conditional.dist, symbol) < 0)
            continue;
        derivation_append(report_add_steps(report), &steps.steps[k]->details);
        describe_distribution(report, dist_format_variables(conditional.dist, conditional.given),
                              conditional.dist);
        return true;
    }
    return set_unable_error("Cannot derive the full conditional of $%m$.", symbol);
}

// Records that `dist` is shown, and returns whether it had been before.
static bool mark_shown(QuestionDerivation *derivation, const Distribution *dist) {
    int count = derivation->shown.count;
    exprs_add_unique(
        &derivation->shown,
        ex_list(2, (Expr[]){dist_collect_formulas(dist), exprs_to_expr(dist_get_symbols(dist))}));
    return derivation->shown.count == count;
}

static void show_update(QuestionDerivation *derivation, const BayesUpdate *update,
                        const Message *data) {
    if (!update || mark_shown(derivation, update->groups ? update->joint : update->posterior))
        return;
    Factorization joint =
        update->posterior ? dist_split_product(update->posterior) : (Factorization){0};
    for (int k = 0; k < joint.count; k++)
        mark_shown(derivation, joint.factors[k]);
    report_update_steps(derivation->context->report, update, data);
}

static void show_posterior(QuestionDerivation *derivation, const Model *model) {
    show_update(derivation, model_compute_update(model), model_format_data_names(model));
}

// Returns whether `dist` is the posterior of `update` or is derived from it.
static bool starts_with_posterior(const Distribution *dist, const BayesUpdate *update) {
    return update && dist_collect_formulas(dist_split_product(update->joint).factors[0]) ==
                         dist_collect_formulas(dist_split_product(dist).factors[0]);
}

// Like dist_format_named, with the range of a variable that has no family to imply it.
static const Message *format_with_support(const Distribution *dist, const Message *given) {
    Variable x = dist->variables[0];
    if (dist->kind != DIST_KERNEL || dist->dimension > 1)
        return dist_format_named(dist, given);
    const Message *statement =
        dist->density && dist->density == dist->kernel && !is_undisplayable(dist->density)
            ? format_message("$p(%p) = %m$", dist_format_variables(dist, given), dist->density)
            : dist_format_named(dist, given);
    return format_message("%p,  %p", statement, range_format_condition(x.range, x.symbol));
}

// Adds the steps that give `dist`, the distribution of a query: the update if it starts with the
// model's posterior, and one step for each other factor. `original` is the quantity before its
// statistics were named.
static void show_query_dist(QuestionDerivation *derivation, const Query *query,
                            const Distribution *dist, Expr original) {
    const Model *model = derivation->context->state.model, *selected = query->selected_model;
    Factorization joint = dist_split_product(dist);
    if (query->condition_label && selected && selected->cache->update &&
        (starts_with_posterior(dist, selected->cache->update) ||
         (query->evidence_update && model_has_data(selected))))
        show_posterior(derivation, selected);
    else if (query->condition_label && starts_with_posterior(dist, model->cache->update))
        show_posterior(derivation, model);
    if (query->condition_label)
        show_update(derivation, query->evidence_update, query->condition_label);
    Derivation *steps = report_add_steps(derivation->context->report);
    joint = factorization_prune(joint, ex_list(2, (Expr[]){query->quantity, query->event}));
    for (int k = 0; k < joint.count && k < MAX_SHOWN_FACTORS; k++) {
        const Distribution *factor = joint.factors[k];
        if (mark_shown(derivation, factor))
            continue;
        const Message *given = format_conditioning_list(factor, dist_get_symbols(dist), NULL);
        const Prior *group_prior = find_group_prior(model);
        Expr symbol = factor->variables[0].symbol;
        bool is_parameter =
            model_find_prior(model, symbol) ||
            (group_prior && get_element_index(symbol, group_prior->dist->variables[0].symbol));
        if (query->condition_label && !query->given_prior && (is_parameter || !given))
            given = message_join(given, ", ", query->condition_label);
        show_statistic_name(factor, original, steps);
        step_mark_definition(
            step_add(steps, "distribution",
                     format_message("The distribution of %p", dist_format_variables(factor, NULL)),
                     format_with_support(factor, given)));
    }
}

void report_query_dist_steps(Context *context, const Query *query, const Distribution *dist) {
    Query labelled = *query;
    labelled.condition_label = format_conditioning_data(context->state.model, true);
    show_query_dist(&(QuestionDerivation){.context = context}, &labelled, dist, query->quantity);
}

static void show_median_steps(AnswerContext context, Expr quantity, Expr value) {
    show_quantile_steps(context, quantity, ex_fraction(1, 2), value);
}

static void show_cdf_steps(AnswerContext context, Expr quantity, Expr x, Expr value) {
    show_mean_steps(context, ex_less_equal(quantity, x), value);
}

static void show_survival_steps(AnswerContext context, Expr quantity, Expr x, Expr value) {
    show_mean_steps(context, ex_less(x, quantity), value);
}

typedef struct {
    const char *names;
    void (*unary)(AnswerContext context, Expr quantity, Expr value);
    void (*binary)(AnswerContext context, Expr quantity, Expr argument, Expr value);
} StepWriter;

static const StepWriter step_writers[] = {
    {"mean E P Pr", show_mean_steps, NULL},
    {"var Var", show_variance_steps, NULL},
    {"sd", show_sd_steps, NULL},
    {"mode", show_mode_steps, NULL},
    {"median", show_median_steps, NULL},
    {"quantile", NULL, show_quantile_steps},
    {"interval", NULL, show_interval_steps},
    {"hpd", NULL, show_hpd_steps},
    {"pdf pmf", NULL, show_pdf_steps},
    {"cdf", NULL, show_cdf_steps},
    {"sf", NULL, show_survival_steps},
    {"cov", NULL, show_covariance_steps},
    {"cor", NULL, show_correlation_steps},
};

// Calls `writer`, item by item if `quantity` or `argument` is a list.
static void write_answer_steps(const StepWriter *writer, AnswerContext context, Expr quantity,
                               Expr argument, Expr value) {
    Expr list = ex_is_call(quantity, FN_LIST) ? quantity : argument;
    if (ex_is_call(list, FN_LIST)) {
        if (!ex_is_call(value, FN_LIST) || value->count != list->count)
            return;
        for (int k = 0; writer->unary != show_mode_steps && k < list->count && k < MAX_SHOWN_ITEMS;
             k++)
            write_answer_steps(writer, context, list == quantity ? list->args[k] : quantity,
                               list == quantity ? argument : list->args[k], value->args[k]);
        return;
    }
    bool is_interval = writer->binary == show_interval_steps || writer->binary == show_hpd_steps;
    if (is_interval && !ex_is_call(value, FN_LIST))
        return;
    if (ex_is_condition(quantity) && writer->unary != show_mean_steps)
        quantity = create_indicator(quantity);
    if (writer->unary)
        writer->unary(context, quantity, value);
    // In cdf(θ, θ) the second θ is not the random variable, so no event describes it.
    else if (argument != quantity)
        writer->binary(context, quantity, argument, value);
}

static void show_distribution_query(QuestionDerivation *derivation, const StepWriter *writer,
                                    Query *query, Expr argument, Expr value) {
    Context *context = derivation->context;
    Expr original = query->quantity;
    const Distribution *dist = query_build_distribution(context, query);
    if (!dist)
        return;
    Expr quantity = query->quantity, event = query->event;
    const Model *model = context->state.model;
    bool is_conditional = event != ex_bool(true);
    bool names_sample = query->given_data || query->samples.count > 0;
    Query labelled = *query;
    // The label of a conditional query includes the event, on which `dist` is not conditional.
    if (is_conditional &&
        (query->sampling ||
         query->fixed.count + query->symbols.count + query->observed.count +
                 query->summaries.count >
             0 ||
         (query->names_data && query->samples.count > 0 && model->likelihood_count > 1)))
        return;
    if (is_conditional)
        labelled.condition_label = query->given_prior || (query->names_data && !names_sample)
                                       ? NULL
                                       : format_conditioning_data(model, names_sample);
    show_query_dist(derivation, &labelled, dist, original);
    AnswerContext answer = {dist, query->given_prior ? NULL : labelled.condition_label,
                            report_add_steps(context->report), &derivation->shown};
    if (is_conditional) {
        answer.dist = ex_is_condition(quantity) ? NULL : truncate_to_event(dist, event, quantity);
        if (!answer.dist) {
            answer.dist = dist;
            if (writer->unary == show_mean_steps && !ex_is_call(quantity, FN_LIST))
                show_conditional_mean_steps(answer, quantity, event, value);
            return;
        }
        answer.given = query->condition_label;
        step_mark_definition(step_write(answer.steps, "truncate",
                                        "Restrict the density to the event", "%p on $%m$",
                                        dist_format_named(answer.dist, answer.given), event));
    }
    if (writer->binary && !argument)
        write_answer_steps(writer, answer, quantity->args[0], quantity->args[1], value);
    else
        write_answer_steps(writer, answer, quantity, argument, value);
    // The update of a location parameter has shown its weighted average.
    const BayesUpdate *update = model->cache->update;
    if (writer->unary == show_mean_steps && update && update->prior && answer.given &&
        quantity == update->joint->variables[0].symbol &&
        !is_location(update->joint->variables[0]) &&
        dist_collect_formulas(update->joint) == dist_collect_formulas(answer.dist))
        show_weighted_average(update->prior, update->joint,
                              format_message("$E[%p]$", format_given(answer, quantity)),
                              answer.steps);
}

static void show_marginal_likelihood(Report *report, const Model *model, Expr value) {
    const BayesUpdate *update = model_compute_update(model);
    if (!update || !update->prior)
        return;
    const Distribution *prior = update->prior;
    const Assumptions *assumptions = update->assumptions;
    const Message *data = model_format_data_names(model),
                  *names = dist_format_variables(prior, NULL);
    Derivation *steps = report_add_steps(report);
    Expr likelihood = build_factored_exp(update->loglik.log_likelihood, assumptions);
    if (!is_undisplayable(likelihood))
        step_claim_equal(step_write(steps, "likelihood", "The likelihood, with its constant",
                                    "$p(%p | %p) = %m$", data, names, likelihood),
                         ex_exp(update->loglik.log_likelihood), likelihood, assumptions);
    if (prior->density && !is_undisplayable(prior->density))
        step_mark_definition(step_write(steps, "prior", "The prior, with its constant",
                                        "$p(%p) = %m$", names, prior->density));
    bool is_sum = dist_is_discrete(prior) || prior->variables[0].range.is_integer;
    const Message *product = format_message("$p(%p | %p) p(%p)$", data, names, names);
    Step *step = step_write(steps, "definition", "Average the likelihood over the prior",
                            is_sum                  ? "$p(%p) = Σ %p$ over %p"
                            : prior->dimension == 1 ? "$p(%p) = ∫ %p d%p$"
                                                    : "$p(%p) = ∫ %p d(%p)$",
                            data, product, names);
    step_explain(step, "The marginal likelihood is the constant in Bayes' rule.");
    step_mark_definition(step);
    ExprList weights = {0}, marginals = {0};
    for (int k = 0; k < update->hypothesis_count; k++) {
        Expr log_marginal = update->hypotheses[k].log_marginal;
        exprs_add(&weights, update->hypotheses[k].prior_weight);
        exprs_add(&marginals,
                  log_marginal
                      ? ex_simplify(build_factored_exp(log_marginal, assumptions), assumptions)
                      : ex_int(0));
    }
    if (weights.count > 0) {
        show_weighted_sum_steps("Prior weight × likelihood, for each part", weights, marginals,
                                value, assumptions, steps);
        return;
    }
    Domain domain =
        prior->density ? domain_restrict(prior, update->loglik.support, assumptions) : (Domain){0};
    Expr integrand =
        domain.count ? ex_mul(ex_mul(likelihood, prior->density), domain.indicator) : NULL;
    if (domain.count == 1) {
        show_integral_steps(prior, integrand, domain.variables[0], value, assumptions, steps);
        return;
    }
    Expr log_total =
        integrand
            ? domain_compute_log_integral(
                  domain,
                  build_expanded_log(integrand, assume_variable_ranges(assumptions, domain.count,
                                                                       domain.variables)),
                  assumptions, steps)
            : NULL;
    step = step_write(steps, "marginal-likelihood", "Evaluate", "$p(%p) %p %m$", data,
                      format_relation(value), value);
    step_claim_equal(
        step,
        log_total ? ex_exp(log_total)
                  : build_expectation(prior, ex_if(update->loglik.support, likelihood, ex_int(0))),
        value, assumptions);
}

// Adds the steps for the prior or posterior odds of `event` and returns them, or NULL.
static Expr derive_odds(AnswerContext context, const char *text, Expr event) {
    Expr probability = accept_intermediate(dist_compute_probability(context.dist, event));
    Expr complement = accept_intermediate(dist_compute_probability(context.dist, ex_not(event)));
    if (!probability || !complement)
        return NULL;
    show_mean_steps(context, event, probability);
    Expr ratio = ex_div(probability, complement);
    Expr odds = accept_intermediate(canonicalize_result(ratio, context.dist->assumptions));
    if (odds)
        step_claim_equal(
            step_write(context.steps, "odds", text,
                       odds->flags & CONTAINS_REAL ? "$P(%p)/P(%p) ≈ %m$" : "$P(%p)/P(%p) = %m$",
                       format_given(context, event), format_given(context, ex_not(event)), odds),
            ex_div(probability, ex_one_minus(probability)), odds, context.dist->assumptions);
    return odds;
}

// Adds the steps for the density at the point that the equation `event` names and returns it, or
// NULL.
static Expr derive_point_density(AnswerContext context, Expr event) {
    Expr point, quantity = split_point_hypothesis(context.dist, event, &point);
    Expr density = accept_intermediate(dist_compute_pdf(context.dist, quantity, point));
    if (density)
        show_pdf_steps(context, quantity, point, density);
    return density;
}

static void show_bayes_factor(QuestionDerivation *derivation, const Model *model,
                              const Query *query, Expr value) {
    Context *context = derivation->context;
    Expr event = query_bind_values(context, query, query->quantity);
    bool is_point = is_density_ratio(context, query);
    AnswerContext answer = {model_compute_prior(model), NULL, report_add_steps(context->report),
                            &derivation->shown};
    if (!answer.dist)
        return;
    step_mark_definition(step_add(answer.steps, "distribution", format_message("The prior"),
                                  dist_format_named(answer.dist, NULL)));
    Expr before = is_point ? derive_point_density(answer, event)
                           : derive_odds(answer, "The prior odds", event);
    show_posterior(derivation, model);
    answer = (AnswerContext){model_compute_posterior(model, NULL), model_format_data_names(model),
                             report_add_steps(context->report), &derivation->shown};
    if (!answer.dist)
        return;
    Expr after = is_point ? derive_point_density(answer, event)
                          : derive_odds(answer, "The posterior odds", event);
    if (!before || !after)
        return;
    bool is_inverted = is_point && ex_is_call(event, FN_NOT_EQUAL);
    Expr numerator = is_inverted ? before : after, denominator = is_inverted ? after : before;
    Step *step = step_write(answer.steps, "bayes-factor",
                            is_inverted ? "Savage–Dickey: prior density over posterior density"
                            : is_point  ? "Savage–Dickey: posterior density over prior density"
                                        : "Posterior odds over prior odds",
                            "$BF = %p$", format_ratio(numerator, denominator));
    step_explain(step, is_point
                           ? "If the prior under the point hypothesis is the full prior given "
                             "that point, the ratio of the two marginal likelihoods equals "
                             "the ratio of these densities."
                           : "The Bayes factor is the factor by which the data multiply the odds.");
    step_claim_equal(step, ex_div(numerator, denominator), value, answer.dist->assumptions);
    add_value_step(answer.steps, "Simplify", ex_div(numerator, denominator), value,
                   answer.dist->assumptions);
}

static bool is_observed_column(const Model *model, Expr quantity) {
    Expr bound = model_bind_data(model, quantity);
    return bound->flags & CONTAINS_INDEXED && bound->flags & CONTAINS_COLUMN &&
           !has_random_parameter(model, quantity);
}

static void show_query(QuestionDerivation *derivation, const AstNode *call) {
    Context *context = derivation->context;
    const Model *model = context->state.model;
    Expr value = evaluate_query(context, call), argument = NULL;
    if (value && string_equals(call->text, "marginal")) {
        show_marginal_likelihood(context->report, select_named_likelihoods(model, call), value);
        return;
    }
    Query *query = value ? parse_query_call(context, call, &argument) : NULL;
    // A sample quantile or a sample covariance, of a list or of observed data, has no distribution.
    if (!query || (ex_is_call(query->quantity, FN_LIST) && ex_is_closed(query->quantity)) ||
        (call->children[0]->kind != AST_GIVEN && !string_is_one_of(call->text, "E P Pr") &&
         is_observed_column(model, query->quantity)))
        return;
    if (string_equals(call->text, "bayes_factor")) {
        if (query->samples.count > 0 && !query->given_data)
            model = model_select_samples(model, query->samples);
        show_bayes_factor(derivation, model, query, value);
    }
    for (int k = 0; k < LENGTH(step_writers); k++)
        if (string_is_one_of(call->text, step_writers[k].names))
            show_distribution_query(derivation, &step_writers[k], query, argument, value);
}

static void show_solve_call(Context *context, const AstNode *call) {
    const Assumptions *assumptions = context->state.model->assumptions;
    Expr condition = evaluate_node(context, call->children[0]);
    Expr x = condition ? evaluate_node(context, call->children[1]) : NULL;
    if (ex_is_kind(x, EX_SYMBOL) && ex_contains_trait(condition, TRAIT_PIECEWISE))
        show_solve_steps(condition, (Variable){x, assumptions_get_range(assumptions, x)},
                         assumptions, report_add_steps(context->report));
}

// Adds the steps of each outermost query in `node`.
static void show_queries(QuestionDerivation *derivation, const AstNode *node) {
    if (is_query(derivation->context, node))
        show_query(derivation, node);
    else if (ast_matches(node, AST_CALL, "solve") && node->count == 2)
        show_solve_call(derivation->context, node);
    else
        for (int k = 0; k < node->count && !has_error(); k++)
            show_queries(derivation, node->children[k]);
    error_recover_from(ERRORS_REJECTED);
}

bool derive_question(Context *context) {
    // The answer comes first, so that an invalid question gives its usual error.
    Context answer = *context;
    answer.report = NEW(Report);
    if (!run_expression_statement(&answer))
        return false;
    Report *report = context->report;
    int block_count = report->block_count;
    // The steps recompute the answer, so they have a budget of their own.
    budget_reset();
    long outer_limit = budget_begin_attempt(STEPS_BUDGET);
    Context symbolic = *context;
    symbolic.state.model = model_select_symbolic(context->state.model);
    show_queries(&(QuestionDerivation){.context = &symbolic}, context->statement);
    if (!budget_end_attempt(outer_limit))
        report->block_count = block_count;
    report_add_blocks(report, answer.report);
    for (int k = 0; k < answer.report->field_count; k++)
        APPEND(report->fields, report->field_count, answer.report->fields[k]);
    apply_textbook_style(report, context->state.model);
    if (!report_has_steps(report))
        report_add_note(report, "priori has no steps to show for this answer.");
    return !has_error();
}
