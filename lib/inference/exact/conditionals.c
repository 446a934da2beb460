// Derives each full conditional as a Bayesian update in which every factor that contains the
// parameter, except its own prior, acts as the likelihood.
#include "inference/exact/conditionals.h"

#include "algebra/simplify.h"
#include "distribution/multivariate.h"
#include "distribution/truncation.h"
#include "inference/exact/conditional_formula.h"
#include "inference/exact/posterior.h"
#include "inference/exact/row_sums.h"
#include "inference/exact/update.h"
#include "inference/exact/wishart_update.h"
#include "model/plates.h"
#include "runtime/error.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"

// The factors of the joint density that contain the targets.
typedef struct {
    const Model *model;
    const Distribution *prior; // of the targets; for a vector over groups, of its element j
    RowFactorList factors;
    int data_factor_count; // the first factors, which are from likelihoods
    Expr support;
    RowSums sums;
    const Message *note;
} MarkovBlanket;

static bool has_indexed_prior(const Model *model) {
    for (int k = 0; k < model->prior_count; k++)
        if (ex_is_indexed(model->priors[k].dist->variables[0].symbol))
            return true;
    return model_has_plates(model);
}

// Adds the rows of `factor`, whose distribution is `dist`, that contain the variables of `prior`.
static void add_factor(MarkovBlanket *blanket, RowFactor factor, const Distribution *dist,
                       const Distribution *prior, bool has_known_support) {
    RowFactorList parts =
        factor.density ? select_factor_rows(blanket->model, factor, prior) : (RowFactorList){0};
    ExprList symbols = dist_find_free_symbols(dist), uses = {0};
    for (int k = 0; k < symbols.count; k++)
        if (dist_find_variable(prior, get_vector_symbol(symbols.items[k])) >= 0)
            exprs_add(&uses, symbols.items[k]);
    Expr support = has_known_support ? ex_bool(true) : dist_get_support_condition(dist, uses);
    bool is_one_row = ex_is_one(factor.size) || (uses.count == 1 && ex_is_indexed(uses.items[0]) &&
                                                 !ex_get_subscript(uses.items[0]));
    if (support != ex_bool(true) && !is_one_row)
        set_unable_error(
            "Cannot derive the full conditional of %p, because it determines the support of %p.",
            dist_format_variables(prior, NULL), dist_format_variables(dist, NULL));
    blanket->support = ex_and(blanket->support, support);
    for (int k = 0; k < parts.count; k++)
        APPEND(blanket->factors.items, blanket->factors.count, parts.items[k]);
}

static void collect_factors(MarkovBlanket *blanket, const Prior *own, const Distribution *prior) {
    const Model *model = blanket->model;
    for (int k = 0; k < model->likelihood_count && !has_error(); k++)
        if (is_likelihood_active(model, &model->likelihoods[k]) || has_indexed_prior(model))
            add_factor(blanket, build_likelihood_factor(model, &model->likelihoods[k]),
                       model->likelihoods[k].dist, prior, !has_indexed_prior(model));
    blanket->data_factor_count = blanket->factors.count;
    for (int k = 0; k < model->prior_count && !has_error(); k++) {
        const Distribution *dist = model->priors[k].dist;
        dist =
            model_bind_dist(has_indexed_prior(model) ? model_truncate_data(model, 0) : model, dist);
        ExprList symbols = dist_find_symbols_and_indices(dist);
        bool is_child = false;
        for (int j = 0; j < symbols.count; j++)
            is_child |= dist_find_variable(prior, get_vector_symbol(symbols.items[j])) >= 0 ||
                        dist_find_variable(prior, model_find_vector(model, symbols.items[j])) >= 0;
        if (is_child && &model->priors[k] != own)
            add_factor(blanket, build_prior_factor(model, dist), dist, prior, false);
    }
}

static const Message *format_selection(const RowFactor *factor) {
    Expr left = factor->selection->args[0], right = ex_get_last_argument(factor->selection);
    const Message *rows =
        ex_get_subscript(factor->variable)
            ? format_message("elements of $%m$", ex_symbol(factor->variable->name))
            : format_message("rows");
    if (!ex_is_call(factor->selection, FN_EQUAL))
        return format_message("$%m$ %p with $%m$", factor->size, rows, factor->selection);
    Expr index = ex_is_indexed(left) ? left : right, value = index == left ? right : left;
    return format_message("$%m$ %p with $%m = %m$", factor->size, rows, index, value);
}

// Returns the sum of the logs of the factors from index `first`, and adds their definitions to the
// note.
static Expr sum_log_factors(MarkovBlanket *blanket, int first) {
    Expr total = ex_int(0);
    for (int k = first; k < blanket->factors.count; k++) {
        const RowFactor *factor = &blanket->factors.items[k];
        blanket->sums.note = NULL;
        Expr term = sum_log_factor(&blanket->sums, factor);
        total = ex_add(total, term);
        if (blanket->sums.note)
            blanket->note = message_join(
                blanket->note, " ",
                format_message("Over the %p, %p.", format_selection(factor), blanket->sums.note));
    }
    return total;
}

// Returns the log-likelihood of the targets. Observed data are substituted if they reduce to
// sufficient statistics.
static LogLikelihood compute_blanket_loglik(MarkovBlanket *blanket) {
    const Model *model = blanket->model;
    LogLikelihood loglik = {ex_int(0), ex_bool(true), .is_complete = true, .is_symbolic = true};
    loglik =
        has_indexed_prior(model) || !model->likelihood_count ? loglik : model_compute_loglik(model);
    if (!loglik.log_likelihood)
        return loglik;
    Expr observed = ex_select_terms(loglik.log_likelihood, blanket->sums.targets);
    bool is_reduced = !loglik.is_symbolic && !(observed->flags & CONTAINS_REDUCTION);
    loglik.log_likelihood =
        ex_add(is_reduced ? observed : ex_int(0),
               sum_log_factors(blanket, is_reduced ? blanket->data_factor_count : 0));
    loglik.support = ex_and(loglik.support, blanket->support);
    loglik.is_symbolic |= !is_reduced;
    return loglik;
}

// Returns the name of the vector or the matrix that has `symbol` and no target, or else `symbol`.
static Expr get_array_name(const MarkovBlanket *blanket, Expr symbol) {
    const Prior *prior = model_find_prior(blanket->model, symbol);
    bool is_array = prior && is_multivariate_family(dist_get_family(prior->dist)) &&
                    dist_find_variable(prior->dist, blanket->sums.targets.items[0]) < 0;
    return is_array && multivariate_get_name(prior->dist) ? multivariate_get_name(prior->dist)
                                                          : symbol;
}

// Returns the name of the vector of `element`, or a[-j] for the others if the target is a[j].
static Expr get_given_vector_name(const MarkovBlanket *blanket, Expr element) {
    bool has_target =
        exprs_has(blanket->sums.targets, ex_symbol(string_format("%s[j]", element->name)));
    return ex_symbol(has_target ? string_format("%s[-j]", element->name) : element->name);
}

// Returns the other parameters in the factors, a vector by its name, and then the data.
static const Message *format_given(const MarkovBlanket *blanket) {
    const Model *model = blanket->model;
    ExprList formulas = exprs_create_single(dist_collect_formulas(blanket->prior));
    exprs_add(&formulas, blanket->support);
    for (int k = 0; k < blanket->factors.count; k++) {
        exprs_add(&formulas, blanket->factors.items[k].density);
        if (blanket->factors.items[k].selection)
            exprs_add(&formulas, blanket->factors.items[k].selection);
    }
    ExprList used = exprs_subtract(ex_find_all_symbols(exprs_to_expr(formulas)),
                                   blanket->sums.targets),
             given = {0};
    for (int k = 0; k < used.count; k++)
        if (ex_is_indexed(ex_get_subscript(used.items[k])))
            exprs_add_unique(&used, ex_get_subscript(used.items[k]));
    used = exprs_subtract(used, blanket->sums.targets);
    bool is_one_row = ex_is_indexed(blanket->sums.targets.items[0]);
    for (int k = 0; k < model->parameter_count; k++)
        for (int j = 0; j < used.count; j++) {
            Expr parameter = model->parameters[k].symbol, symbol = used.items[j];
            if (model_find_vector(model, symbol) == parameter ||
                (symbol == parameter && (is_one_row || !ex_is_indexed(symbol))))
                exprs_add_unique(&given, get_array_name(blanket, symbol));
            else if (get_vector_symbol(symbol) == parameter)
                exprs_add_unique(&given, get_given_vector_name(blanket, symbol));
        }
    return message_join(given.count ? dist_format_label(given, NULL) : NULL, ", ",
                        model_format_data_names(model));
}

static const Message *format_step_text(const MarkovBlanket *blanket, const Distribution *shown) {
    const Message *rows = NULL;
    for (int k = 0; k < blanket->factors.count; k++)
        if (blanket->factors.items[k].selection)
            rows = message_join(rows, " and the ", format_selection(&blanket->factors.items[k]));
    return format_message(rows ? "Keep the factors with %p, from the %p"
                               : "Keep the factors with %p",
                          dist_format_variables(shown, NULL), rows);
}

// Adds the step that multiplies the factors, in the parameter in which the prior has its family.
static Step *show_factors(MarkovBlanket *blanket, const BayesUpdate *update, const Message *given,
                          Derivation *steps) {
    const Distribution *prior = blanket->prior, *dist = update->posterior;
    bool is_transformed =
        prior->kind == DIST_REPARAMETERIZED && dist->kind == DIST_REPARAMETERIZED &&
        prior->reparameterized->variables[0].symbol == dist->reparameterized->variables[0].symbol;
    const Distribution *shown = is_transformed ? prior->reparameterized : prior;
    RowSums sums = {dist_get_symbols(shown), .assumptions = assumptions_merge(
                                                 blanket->sums.assumptions, shown->assumptions)};
    Expr prior_kernel = shown->kernel ? build_declared_kernel(shown, sums.assumptions) : NULL;
    const Message *formula =
        prior_kernel && !ex_is_one(prior_kernel) ? format_message("$%m$", prior_kernel) : NULL;
    for (int k = 0; prior_kernel && k < blanket->factors.count; k++) {
        RowFactor factor = blanket->factors.items[k];
        if (is_transformed)
            factor.density =
                ex_substitute(factor.density, prior->variables[0].symbol, prior->inverse_map);
        Expr kernel = build_factor_kernel(&sums, &factor);
        if (!ex_is_one(kernel))
            formula = message_join(formula, "$ · $", format_message("$%m$", kernel));
    }
    const Message *label = dist_format_variables(shown, given);
    Step *step = step_add(steps, "conditional", format_step_text(blanket, shown),
                          prior_kernel ? format_message("$p(%p) ∝ %p$", label,
                                                        formula ? formula : format_message("1"))
                                       : dist_format_statement(label, dist));
    step_explain(step, "A full conditional is proportional to the joint density, with everything "
                       "else held fixed.");
    for (int k = 0; prior_kernel && k < blanket->factors.count; k++)
        claim_factor_kernel(step, &blanket->sums, &blanket->factors.items[k]);
    return step;
}

// Return `dist` or `update` with the sums written out, and with the data if `observed` is not NULL.
static const Distribution *expand_distribution(const Distribution *dist, const RowSums *sums,
                                               const Model *observed) {
    dist = expand_row_sums(sums, dist);
    return observed ? model_bind_dist(observed, dist) : dist;
}

static BayesUpdate *expand_update(const BayesUpdate *update, const RowSums *sums,
                                  const Model *observed) {
    BayesUpdate *expanded = COPY(update);
    Expr loglik = ex_substitute_list(update->loglik.log_likelihood, sums->symbols, sums->shown);
    expanded->loglik.log_likelihood = observed ? model_bind_data(observed, loglik) : loglik;
    expanded->posterior = expanded->joint = expand_distribution(update->posterior, sums, observed);
    expanded->assumptions = expanded->posterior->assumptions;
    return expanded;
}

// Derives the conditional of one element of an indexed parameter with a few values.
static Conditional derive_allocation(const MarkovBlanket *blanket, Derivation *steps) {
    const Distribution *prior = blanket->prior;
    Expr latent = prior->variables[0].symbol;
    Conditional conditional = {.given = format_given(blanket)};
    ComponentList points = {0};
    const Message *formula = format_message("$p(%m)$", latent);
    for (int c = 0; c < prior->component_count; c++) {
        Expr weight = prior->components[c].weight;
        for (int k = 0; k < blanket->factors.count; k++)
            weight =
                ex_mul(weight, substitute_latent_state(blanket->factors.items[k].density, latent,
                                                       prior->components[c].dist->point));
        exprs_add(&conditional.weights, weight);
        components_add(&points, weight, prior->components[c].dist);
    }
    for (int k = 0; k < blanket->factors.count; k++)
        formula = format_message("$%p · p(%m | %m)$", formula, blanket->factors.items[k].variable,
                                 latent);
    conditional.dist = dist_create_mixture(points.count, points.items, blanket->sums.assumptions);
    Step *step = step_add(
        steps, "conditional", format_step_text(blanket, prior),
        format_message("$p(%p) ∝ %p$", dist_format_variables(prior, conditional.given), formula));
    step_explain(step_mark_definition(step), "This is Bayes' rule over the values of $%m$.",
                 latent);
    return conditional;
}

// Derives the conditional of a whole vector or matrix, if it is conjugate.
static Conditional derive_array(const MarkovBlanket *blanket, LogLikelihood loglik,
                                Derivation *steps) {
    const Distribution *prior = blanket->prior;
    RowFactorList factors = {0};
    APPEND(factors.items, factors.count, build_prior_factor(blanket->model, prior));
    for (int k = 0; k < blanket->factors.count; k++)
        APPEND(factors.items, factors.count, blanket->factors.items[k]);
    Expr log_kernel = ex_add(
        ex_substitute_list(loglik.log_likelihood, blanket->sums.symbols, blanket->sums.shown),
        build_expanded_log(prior->kernel, prior->assumptions));
    return blanket->note || ex_contains_any(loglik.support, blanket->sums.targets)
               ? (Conditional){0}
               : derive_array_conditional(blanket->model, factors, log_kernel,
                                          format_given(blanket), steps);
}

// Sets the statement of `conditional` in sums. If the data `are_substituted` in its distribution,
// that is shown as well.
static void add_formula(Conditional *conditional, const MarkovBlanket *blanket,
                        bool are_substituted) {
    const Assumptions *assumptions = blanket->sums.assumptions;
    if (!conditional->untruncated && !dist_get_family(dist_unwrap(conditional->dist)))
        return;
    const Message *formula =
        conditional->untruncated
            ? NULL
            : format_precision_form(blanket->model, blanket->prior, blanket->factors, assumptions,
                                    conditional->given);
    if (!formula && are_substituted && blanket->data_factor_count > 0)
        formula = format_symbolic_conditional(blanket->prior, blanket->factors, assumptions,
                                              conditional->given);
    conditional->statement = formula;
    conditional->has_data = formula && are_substituted && blanket->data_factor_count > 0;
}

// Returns the joint `prior` as a function of its variable at `index`.
static const Distribution *slice_joint_prior(const Distribution *prior, int index, Expr *support) {
    Distribution *dist = dist_create(1, &prior->variables[index], prior->assumptions);
    dist->kernel = prior->kernel;
    *support = dist_get_support_condition(prior, dist_get_symbols(dist));
    return dist;
}

// Derives the conditional of the variable `index` of `own`, or of all of them if it is negative.
static Conditional derive_conditional(const Model *model, const Prior *own, int index,
                                      const Assumptions *assumptions, Derivation *steps) {
    const Model *constants = has_indexed_prior(model) ? model_truncate_data(model, 0) : model;
    const Distribution *prior = model_bind_dist(constants, own->dist);
    MarkovBlanket blanket = {model, .support = ex_bool(true)};
    prior = index < 0 ? prior : slice_joint_prior(prior, index, &blanket.support);
    blanket.prior =
        ex_get_subscript(prior->variables[0].symbol) ? restrict_to_element(prior) : prior;
    blanket.sums =
        (RowSums){dist_get_symbols(blanket.prior),
                  .assumptions = assumptions_merge(assumptions, blanket.prior->assumptions)};
    collect_factors(&blanket, own, prior);
    if (has_error())
        return (Conditional){0};
    if (dist_is_discrete(prior) && ex_is_indexed(blanket.prior->variables[0].symbol))
        return derive_allocation(&blanket, steps);
    LogLikelihood loglik = compute_blanket_loglik(&blanket);
    if (!has_error() && is_multivariate_family(dist_get_family(prior)))
        return derive_array(&blanket, loglik, steps);
    const BayesUpdate *update =
        has_error() ? NULL
                    : compute_bayes_update(blanket.prior, loglik, false, blanket.sums.assumptions);
    if (!update)
        return (Conditional){0};
    bool has_new_symbols = false;
    for (int k = 0; k < blanket.factors.count; k++)
        has_new_symbols |= blanket.factors.items[k].note || blanket.factors.items[k].selection;
    bool is_bound = constants == model && model_has_data(model) && !has_new_symbols;
    const Model *observed = is_bound ? model : NULL;
    const Distribution *untruncated = dist_find_untruncated(update->posterior);
    update = expand_update(update, &blanket.sums, observed);
    const Distribution *dist = update->posterior;
    const Message *given = format_given(&blanket);
    Step *step = show_factors(&blanket, update, given, steps);
    if (dist->kernel && update->prior->kernel)
        step_claim_proportional(
            step, ex_mul(ex_exp(update->loglik.log_likelihood), update->prior->kernel),
            dist->kernel, blanket.sums.targets, dist->assumptions);
    show_update_steps(update, given, step_get_details(step));
    Conditional conditional = {
        dist, untruncated ? expand_distribution(untruncated, &blanket.sums, observed) : NULL, given,
        .note = blanket.note};
    add_formula(&conditional, &blanket, !loglik.is_symbolic && loglik.support == ex_bool(true));
    return conditional;
}

static const Message *format_definitions(const Model *model) {
    const Message *definitions = NULL;
    for (int k = 0; k < model->likelihood_count + model->prior_count; k++) {
        const Distribution *prior =
            k < model->likelihood_count ? NULL : model->priors[k - model->likelihood_count].dist;
        if (prior &&
            (!ex_get_subscript(prior->variables[0].symbol) || !dist_find_free_symbols(prior).count))
            continue;
        RowFactor factor = prior ? build_prior_factor(model, prior)
                                 : build_likelihood_factor(model, &model->likelihoods[k]);
        definitions = factor.note ? message_join(definitions, " ", factor.note) : definitions;
    }
    return definitions;
}

ConditionalList derive_full_conditionals(const Model *model, Derivation *steps) {
    ConditionalList result = {0};
    if ((model->likelihood_count > 0 || model->prior_count == 0) && !check_model_ready(model))
        return result;
    const Model *constants = has_indexed_prior(model) ? model_truncate_data(model, 0) : model;
    const Assumptions *assumptions = model_bind_assumptions(constants);
    for (int k = 0; k < model->prior_count; k++) {
        const Distribution *dist = model_bind_dist(constants, model->priors[k].dist);
        assumptions = assume_variable_ranges(assumptions, dist->dimension, dist->variables);
    }
    for (int k = 0; k < model->prior_count; k++) {
        const Distribution *prior = model_bind_dist(constants, model->priors[k].dist);
        bool is_array =
            is_multivariate_family(dist_get_family(prior)) && multivariate_get_name(prior);
        Conditional whole =
            is_array ? derive_conditional(model, &model->priors[k], -1, assumptions, steps)
                     : (Conditional){0};
        if (whole.dist) {
            APPEND(result.items, result.count, whole);
            continue;
        }
        bool is_block = prior->dimension == 1 || !prior->kernel ||
                        is_simplex(prior->dimension, prior->variables);
        for (int d = 0; d < (is_block ? 1 : prior->dimension); d++) {
            Conditional conditional =
                derive_conditional(model, &model->priors[k], is_block ? -1 : d, assumptions, steps);
            if (!conditional.dist)
                return (ConditionalList){0};
            APPEND(result.items, result.count, conditional);
        }
    }
    result.definitions = format_definitions(model);
    return result;
}
