// Generates the derivation steps of an update of a finite or mixture prior.
#include "inference/exact/update.h"

#include "algebra/simplify.h"
#include "distribution/claims.h"
#include "distribution/factorization.h"
#include "expr/lists.h"
#include "runtime/error.h"

#include <math.h>

// The most values of the parameters that are listed: with symbolic data, and with numbers.
enum { MAX_SYMBOLIC_VALUES = 4, MAX_LISTED_VALUES = 25 };

const BayesUpdate *enumerate_hypotheses(const BayesUpdate *update) {
    const Distribution *prior = update->prior;
    if (!prior || update->hypothesis_count > 0 || !has_independent_factors(prior))
        return update;
    Factorization joint = dist_split_product(prior);
    bool is_numeric =
        exprs_subtract(ex_find_all_symbols(ex_list(2, (Expr[]){update->loglik.log_likelihood,
                                                               dist_collect_formulas(prior)})),
                       dist_get_symbols(prior))
            .count == 0;
    int max_count = is_numeric ? MAX_LISTED_VALUES : MAX_SYMBOLIC_VALUES;
    for (int k = 0; k < joint.count; k++) {
        const Distribution *factor = joint.factors[k];
        bool is_enumerable =
            factor->dimension == 1 && factor->density && factor->variables[0].range.is_integer;
        ComponentList points = is_enumerable
                                   ? dist_enumerate_points(factor, factor->density, max_count)
                                   : (ComponentList){0};
        if (points.count < 2)
            return update;
        max_count /= points.count;
        joint.factors[k] = dist_create_mixture(points.count, points.items, factor->assumptions);
        if (!error_recover_from(ERRORS_REJECTED) || !joint.factors[k])
            return update;
    }
    BayesUpdate *listed = compute_bayes_update(factorization_to_dist(joint), update->loglik,
                                               update->is_bounded, update->assumptions);
    if (!error_recover_from(ERRORS_REJECTED) || !listed)
        return update;
    listed->groups = update->groups;
    return listed;
}

// Returns the likelihood of `update`, with the indicator of its support.
static Expr build_likelihood(const BayesUpdate *update) {
    return ex_if(update->loglik.support,
                 build_factored_exp(update->loglik.log_likelihood, update->posterior->assumptions),
                 ex_int(0));
}

// Adds the update of the component `row` of a mixture prior, if it has a density.
static void show_component_update(const BayesUpdate *update, const Hypothesis *row,
                                  const Message *data, Derivation *steps) {
    if (!row->prior->kernel || !row->posterior || !row->log_marginal)
        return;
    Expr marginal = ex_simplify(build_factored_exp(row->log_marginal, update->assumptions),
                                update->assumptions);
    Expr shown = marginal->flags & CONTAINS_INTEGRAL && ex_is_closed(marginal)
                     ? ex_real(exp(evaluate_log_mass(row->log_marginal)))
                     : round_for_display(marginal);
    if (!ex_is_valid(shown) || is_undisplayable(shown))
        return;
    const Message *label = dist_format_variables(row->prior, NULL);
    Step *step = step_add(
        steps, "component-update", format_message("Under %p", dist_format(row->prior)),
        format_message(shown->flags & CONTAINS_REAL ? "$∫ p(%p | %p) p(%p) d%p ≈ %m$,  %p"
                                                    : "$∫ p(%p | %p) p(%p) d%p = %m$,  %p",
                       data, label, label, label, shown, dist_format_named(row->posterior, data)));
    step_explain(step, "Each component is updated as if it were the whole prior. The integral is "
                       "its marginal likelihood.");
    step_claim_mean(step, row->prior, build_likelihood(update), marginal);
    BayesUpdate part = *update;
    part.prior = row->prior;
    part.posterior = row->posterior;
    show_kernel_update_steps(&part, data, step_get_details(step));
}

// Claims that the posterior weights of `update` are proportional to prior × likelihood.
static void claim_posterior_weights(Step *step, const BayesUpdate *update) {
    ExprList products = {0};
    for (int k = 0; k < update->hypothesis_count; k++) {
        const Hypothesis *row = &update->hypotheses[k];
        exprs_add(&products, row->log_marginal
                                 ? ex_mul(row->prior_weight, ex_exp(row->log_marginal))
                                 : ex_int(0));
    }
    // A sample of the rows keeps the cost of checking linear in their number.
    int stride = 1 + products.count / MAX_SYMBOLIC_VALUES;
    for (int k = 0; k < products.count; k += stride)
        step_claim_equal(step, ex_div(products.items[k], ex_add_list(products)),
                         update->hypotheses[k].posterior_weight, update->assumptions);
}

void show_hypothesis_steps(const BayesUpdate *update, const Message *data, Derivation *steps) {
    const Message *label = dist_format_variables(update->prior, NULL);
    Expr likelihood = build_likelihood(update);
    Step *step = step_write(steps, "likelihood", "The likelihood",
                            update->loglik.is_complete ? "$p(%p | %p) = %m$" : "$p(%p | %p) ∝ %m$",
                            data, label, likelihood);
    step_explain(step, "How probable the data are at each value of the parameter.");
    step_claim_equal(
        step, ex_if(update->loglik.support, ex_exp(update->loglik.log_likelihood), ex_int(0)),
        likelihood, update->posterior->assumptions);
    if (update->hypothesis_count == 0)
        return;
    for (int k = 0; k < update->hypothesis_count && update->hypothesis_count <= MAX_SYMBOLIC_VALUES;
         k++)
        show_component_update(update, &update->hypotheses[k], data, steps);
    if (has_only_point_masses(update))
        step = step_write(steps, "reweigh", "Prior × likelihood, over its total",
                          "$p(%p) = p(%p) p(%p | %p)/p(%p)$",
                          dist_format_variables(update->prior, data), label, data, label, data);
    else
        step = step_write(steps, "reweigh", "Update the weights",
                          "new weight $∝$ prior weight $×$ that component's $p(%p)$", data);
    step_explain(step,
                 "Bayes' rule over the parts of the prior: each gains weight in proportion "
                 "to how well it predicted the data. The total of the products is $p(%p)$.",
                 data);
    claim_posterior_weights(step, update);
}

bool has_only_point_masses(const BayesUpdate *update) {
    for (int k = 0; k < update->hypothesis_count; k++) {
        Factorization joint = dist_split_product(update->hypotheses[k].prior);
        for (int j = 0; j < joint.count; j++)
            if (joint.factors[j]->kind != DIST_POINT)
                return false;
    }
    return true;
}
