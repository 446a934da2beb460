// Evaluates the model comparison queries marginal(y) and bayes_factor(EVENT).
#include "interp/query_target.h"

#include "algebra/collect.h"

#include "expr/evaluate.h"
#include "inference/exact/posterior.h"
#include "inference/quadrature/measure.h"
#include "interp/sampled_queries.h"
#include "model/plates.h"
#include "query/current_distribution.h"
#include "query/query.h"

const Model *select_named_likelihoods(const Model *model, const AstNode *call) {
    ExprList samples = {0};
    for (int i = 0; i < call->count; i++)
        exprs_add(&samples, model_find_likelihood(model, call->children[i]->text)->variable);
    return samples.count > 0 ? model_select_samples(model, samples) : model;
}

Expr evaluate_marginal_call(Context *context, const AstNode *call) {
    const Model *model = context->state.model;
    for (int i = 0; i < call->count; i++) {
        const AstNode *name = call->children[i];
        if (name->kind != AST_NAME || !model_find_likelihood(model, name->text)) {
            set_error_at(name->start, "`marginal` needs the name of the data in a likelihood.");
            return set_error_hint("For the marginal of a parameter, write `posterior %s`.",
                                  ast_get_source(name));
        }
    }
    const Model *selected = select_named_likelihoods(model, call);
    bool has_all_data = call->count == 0 || model->likelihood_count == 1;
    if (has_all_data && is_sampling_enabled(context) && model_is_sampled(model))
        return sample_marginal_likelihood(context);
    Expr exact = selected ? compute_marginal_likelihood(selected, NULL) : NULL;
    if (exact && exact->flags & CONTAINS_REAL)
        record_quadrature_use();
    return canonicalize_result(exact, model->assumptions);
}

static Expr compute_odds(const Distribution *dist, Expr event) {
    Expr probability = dist ? dist_compute_probability(dist, event) : NULL;
    Expr complement = probability ? dist_compute_probability(dist, ex_not(event)) : NULL;
    if (!complement)
        return NULL;
    bool is_certain = ex_evaluate_sign(complement) == 0;
    return is_certain ? ex_inf() : ex_div(probability, complement);
}

// Returns the prior and stores the event of `query`, with the data substituted, in `event`.
static const Distribution *bind_hypothesis(const Context *context, const Query *query,
                                           Expr *event) {
    *event = query_bind_values(context, query, query->quantity);
    const Model *model = context->state.model;
    return model_compute_prior_of(model, model_has_plates(model) ? *event : NULL);
}

bool is_density_ratio(const Context *context, const Query *query) {
    Expr event;
    const Distribution *prior = bind_hypothesis(context, query, &event);
    return prior && (ex_is_call(event, FN_EQUAL) || ex_is_call(event, FN_NOT_EQUAL)) &&
           ex_is_zero(dist_compute_probability(prior, ex_equal(event->args[0], event->args[1])));
}

Expr split_point_hypothesis(const Distribution *dist, Expr event, Expr *point) {
    Expr quantity, rest = ex_split_terms(ex_sub(event->args[0], event->args[1]),
                                         dist_get_symbols(dist), &quantity);
    bool is_negated = ex_has_minus_sign(quantity);
    *point = is_negated ? rest : ex_neg(rest);
    return is_negated ? ex_neg(quantity) : quantity;
}

// Returns a posterior that determines `*e`, which may be rewritten in its variables.
static const Distribution *compute_posterior_for(const Model *model, Expr *e) {
    if (!model_is_large_regression(model))
        return model_compute_posterior(model, NULL);
    *e = model_abbreviate_coefficients(*e, model);
    return model_compute_posterior_of(model, *e);
}

// Returns the Savage–Dickey ratio for `event`, an equation or its negation: the posterior density
// at the hypothesis over the prior density there.
static Expr compute_density_ratio(const Distribution *prior, const Model *model, Expr event) {
    ExprList symbols = exprs_select_used(dist_get_symbols(prior), event);
    Expr point, quantity = split_point_hypothesis(prior, event, &point);
    // Given a nonlinear equation in several parameters, the prior depends on how it is written.
    if (symbols.count > 1 &&
        exprs_subtract(collect_coefficients(quantity, symbols, prior->assumptions).parts, symbols)
                .count > 0)
        return set_undefined_error(
            "A point hypothesis about several parameters must be linear in them, and $%m$ is not.",
            event);
    Expr before = dist_compute_pdf(prior, quantity, point);
    if (!before)
        return NULL;
    if (ex_is_infinite(before) || (ex_evaluate_sign(before) == 0))
        return set_undefined_error(
            "The prior density of $%m$ at $%m$ is $%m$, so the Savage–Dickey ratio is undefined.",
            quantity, point, before);
    if (model_is_sampled(model)) {
        set_unable_error(
            "This posterior is sampled, and draws give no density at $%m$ with a known error.",
            event);
        return set_error_hint(
            "Divide `marginal` for the model that assumes it by `marginal` for this one.");
    }
    const Distribution *posterior = compute_posterior_for(model, &quantity);
    Expr after = posterior ? dist_compute_pdf(posterior, quantity, point) : NULL;
    if (!after || ex_is_call(event, FN_EQUAL))
        return after ? canonicalize_result(ex_div(after, before), posterior->assumptions) : NULL;
    return ex_is_zero(after) ? ex_inf()
                             : canonicalize_result(ex_div(before, after), posterior->assumptions);
}

static Expr compute_posterior_odds(const Context *context, const Query *query, const Model *model,
                                   Expr event) {
    if (!is_sampling_enabled(context) || model != context->state.model ||
        !model_is_sampled(model)) {
        const Distribution *posterior = compute_posterior_for(model, &event);
        return compute_odds(posterior, event);
    }
    Expr probability = answer_by_sampling(context, query, "P", event, NULL);
    if (probability &&
        !(ex_evaluate(probability) * (1 - ex_evaluate(probability)) * TARGET_ESS >= MIN_TAIL_DRAWS))
        return set_unable_error(
            "Nearly all the draws agree on whether $%m$, so they do not determine its odds.",
            event);
    return probability ? ex_div(probability, ex_one_minus(probability)) : NULL;
}

Expr evaluate_bayes_factor(Context *context, const Query *query) {
    const Model *model = context->state.model;
    if (query->predictive_count > 0 || query->replicate_count > 0 || query->sampling ||
        query->given_prior ||
        query->fixed.count + query->symbols.count + query->summaries.count + query->observed.count >
            0 ||
        query->event != ex_bool(true))
        return set_error("A Bayes factor is for an event about the parameters, with nothing after "
                         "a bar but the names of data.");
    if (query->samples.count > 0 && !query->given_data &&
        !(model = model_select_samples(model, query->samples)))
        return NULL;
    Expr event;
    const Distribution *prior = bind_hypothesis(context, query, &event);
    if (prior && prior->propriety.finite == NO)
        return set_undefined_error(
            "The prior is improper, so the prior odds and the Bayes factor are undefined.");
    if (prior && !ex_is_closed(event) && !ex_contains_any(event, dist_get_symbols(prior)))
        return has_random_parameter(model, event)
                   ? set_unable_error("priori cannot compute the prior odds of $%m$.", event)
                   : set_error("Nothing in $%m$ has a prior, so it has no odds.", event);
    if (prior && is_density_ratio(context, query))
        return compute_density_ratio(prior, model, event);
    Expr prior_odds = compute_odds(prior, event);
    if (!prior_odds)
        return NULL;
    if (ex_is_infinite(prior_odds) || (ex_evaluate_sign(prior_odds) == 0))
        return set_undefined_error("The prior gives $%m$ probability %d, which no data can change.",
                                   event, ex_is_infinite(prior_odds));
    Expr odds = compute_posterior_odds(context, query, model, event);
    return odds ? canonicalize_result(ex_div(odds, prior_odds), model->assumptions) : NULL;
}

const Message *format_marginal_label(const Context *context, const AstNode *call) {
    return format_message(
        "$p($%p$)$",
        format_conditioning_data(select_named_likelihoods(context->state.model, call), true));
}
