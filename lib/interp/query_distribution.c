// Builds the distribution on which a parsed query is evaluated.
#include "interp/query_target.h"

#include "algebra/sample.h"
#include "algebra/sign.h"
#include "inference/exact/collapsed_plate.h"
#include "inference/exact/posterior.h"
#include "model/plates.h"
#include "model/summaries.h"
#include "model/validate.h"
#include "query/current_distribution.h"
#include "query/quantity_draws.h"
#include "query/query.h"
#include "query/sampling.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"

Expr query_bind_values(const Context *context, const Query *query, Expr e) {
    const Model *model = context->state.model;
    e = ex_substitute_list(e, query->symbols, query->values);
    return query->sampling ? bind_constants(model, e)
                           : evaluate_reductions(bind_observations(model, e));
}

// Once there are data, expands a `quantity` in θ[i] to the list of its values for all groups.
static Expr expand_over_groups(const Model *model, Expr quantity) {
    if (model_has_plates(model) && model_has_data(model) &&
        quantity->flags & (CONTAINS_INDEXED | CONTAINS_REDUCTION)) {
        const ModelGraph *graph = build_model_graph(model);
        return error_recover() && graph ? expand_vectors(graph, quantity) : quantity;
    }
    GroupedSample sample = find_group_prior(model) ? get_row_sample(model) : (GroupedSample){0};
    if (sample.count == 0 || sample.count > MAX_GROUPS ||
        !ex_contains(quantity, sample.prior->variables[0].symbol))
        return quantity;
    ExprList rows = {0};
    for (size_t row = 0; row < sample.count; row++)
        exprs_add(&rows, instantiate_group_formula(&sample, quantity, row));
    return exprs_to_expr(rows);
}

static bool require_random_quantity(const Model *model, const Query *query,
                                    const Distribution *dist) {
    Expr quantity = query->quantity;
    if (ex_contains_any(quantity, dist_get_symbols(dist)))
        return true;
    if (has_random_parameter(model, quantity) && quantity->flags & CONTAINS_INDEXED)
        return set_error("Specify one group, as in `theta[1]`.");
    // The values after the bar, and the observations that it names, are constants.
    ExprList symbols = exprs_subtract(ex_find_symbols(quantity), query->fixed);
    symbols = exprs_subtract(symbols, ex_find_symbols(exprs_to_expr(query->observed_values)));
    symbols = exprs_subtract(symbols, ex_find_symbols(exprs_to_expr(query->values)));
    symbols = exprs_subtract(symbols, find_sample_elements(model, quantity));
    const char **names = NULL;
    int count = 0;
    for (int i = 0; i < model->parameter_count; i++)
        APPEND(names, count, model->parameters[i].symbol->name);
    for (int i = 0; i < symbols.count; i++) {
        Expr symbol = symbols.items[i];
        if (model_find_parameter(model, symbol) && !model_find_prior(model, symbol)) {
            set_error("$%m$ has no prior, so it has no distribution to query.", symbol);
            return set_error_hint("Give it one, as in `prior flat` or `prior jeffreys`.");
        }
        if (!model_resolve_name(model, symbol->name) && !query->replicate_count) {
            set_error("$%m$ is not a parameter of the model.", symbol);
            const char *nearest = string_find_nearest(symbol->name, names, count);
            return nearest ? set_error_hint("Did you mean `%s`?", nearest)
                           : set_error_hint("Declare it first, as in `prior %s ~ Normal(0, 1)`.",
                                            symbol->name);
        }
    }
    return true;
}

// Each conjunct of `event` must be constant or contain a variable of `dist`.
static bool require_random_event(const Distribution *dist, Expr event) {
    ExprList conjuncts = ex_get_conjuncts(event), symbols = dist_get_symbols(dist);
    for (int i = 0; i < conjuncts.count; i++) {
        Expr conjunct = conjuncts.items[i];

        if (!ex_is_closed(conjunct) && !ex_contains_any(conjunct, symbols))
            return set_error(
                "Nothing in $%m$ has a distribution, so it is not an event to condition on.",
                conjunct);
    }
    return true;
}

// Returns the likelihood of the hypothetical summaries of `query`, or sets an error.
static const Likelihood *find_summarized_likelihood(const Model *model, const Query *query) {
    const Likelihood *likelihood = find_summary_likelihood(model, query->summaries.items[0]);
    for (int i = 0; i < query->summaries.count; i++) {
        if (find_summary_likelihood(model, query->summaries.items[i]) != likelihood)
            return set_unable_error("The summaries after the bar must be of one sample.");
        if (!ex_is_closed(query->totals.items[i]))
            return set_error("A summary after the bar needs a number. For a formula, write `| %s`.",
                             likelihood->variable->name);
    }
    if (query->given_prior)
        return set_error("A query uses the prior or the posterior, not both.");
    ExprList others = exprs_subtract(query_find_named_data(model, query), query->summaries);
    exprs_add(&others, query->event);
    if (query_uses_sample(model, query, likelihood) ||
        exprs_has(ex_find_all_symbols(exprs_to_expr(others)), likelihood->variable) ||
        find_sample_elements(model, exprs_to_expr(exprs_copy_and_add(others, query->quantity)))
            .count)
        return set_error("A query is conditional on all of the data, or on an event about them, "
                         "but not both.");
    return likelihood;
}

// Returns `selected`, a copy of `model` with some data removed, after observing the hypothetical
// summaries of `query`. Their count is the observed one by default.
static const Model *observe_summaries(const Model *model, const Model *selected,
                                      const Query *query) {
    const Likelihood *likelihood = find_summarized_likelihood(model, query);
    if (!likelihood)
        return NULL;
    ExprList formulas = {0}, totals = {0};
    for (int i = 0; i < query->summaries.count; i++) {
        exprs_add(&formulas, query->summaries.items[i]);
        exprs_add(&totals, query->totals.items[i]);
    }
    for (int i = 0; selected && i < query->symbols.count; i++) {
        Expr symbol = query->symbols.items[i], value = query->values.items[i];
        if (symbol == likelihood->size ||
            symbol == ex_call1(FN_COUNT, ex_indexed_symbol(likelihood->variable->name))) {
            exprs_add(&formulas, symbol);
            exprs_add(&totals, value);
        } else if (exprs_has(likelihood->constants, symbol) && ex_is_closed(value)) {
            selected = model_set_constant(selected, symbol, value);
        }
    }
    if (likelihood->observations && formulas.count == query->summaries.count &&
        ex_is_indexed(likelihood->variable)) {
        exprs_add(&formulas, likelihood->size);
        exprs_add(&totals, ex_int((long)likelihood->observations->rows));
    }
    int index = (int)(likelihood - model->likelihoods);
    Batch batch;
    if (!selected || !build_summary_batch(&selected->likelihoods[index], formulas, totals, &batch))
        return NULL;
    selected = model_add_batch(selected, index, batch);
    selected = selected ? model_refresh_data_priors(selected) : NULL;
    return selected && check_data_possible(selected) ? selected : NULL;
}

// Returns `model` with only the data that `query` is conditional on, or NULL on error.
static const Model *select_data(const Model *model, const Query *query) {
    ExprList used = {0};
    for (int k = 0; k < model->likelihood_count; k++)
        if (query_uses_sample(model, query, &model->likelihoods[k]))
            exprs_add(&used, model->likelihoods[k].variable);
    if (query->summaries.count > 0)
        return observe_summaries(model, model_keep_data(model, used), query);
    return used.count > 0 ? model_select_samples(model, used) : model_keep_data(model, used);
}

// Returns whether the posterior of `selected`, a result of select_data, is conditional on the whole
// sample `y`.
static bool is_selected(const Model *model, const Model *selected, const Query *query, Expr y) {
    const Likelihood *likelihood = model_find_likelihood(selected, y->name);
    return likelihood && (likelihood->observations ||
                          query_uses_sample(model, query, model_find_likelihood(model, y->name)));
}

// Sets an error and returns false if `query` gives a constant a value that it cannot have.
static bool check_constant_values(const Model *model, const Query *query) {
    for (int i = 0; i < query->symbols.count; i++) {
        Expr name = query->symbols.items[i], value = query->values.items[i];
        Expr bound = model_bind_data(model, name);
        bool is_symbolic_sample = query->given_data || query->samples.count > 0;
        if ((ex_is_indexed(name) && is_symbolic_sample) || (bound != name && bound != value)) {
            set_error("$%m = %m$ is not what has been observed.", name, value);
            return set_error_hint("Give data with `observe`; `undo` removes them.");
        }
    }
    return true;
}

static bool check_argument_values(const Model *model, const Query *query) {
    for (int k = 0; query->symbols.count > 0 && k < model->likelihood_count; k++)
        if (!check_constraints(constraints_substitute(model->likelihoods[k].constraints,
                                                      query->symbols, query->values),
                               model->allowed))
            return false;
    return true;
}

static const Distribution *substitute_query_values(const Distribution *dist, const Query *query) {
    return dist ? dist_substitute(dist, query->symbols.count, query->symbols.items,
                                  query->values.items)
                : NULL;
}

// Returns the distribution of `observation` given the parameters and the values of `query`.
static const Distribution *build_observation_dist(const Model *model, const Query *query,
                                                  const Observation *observation) {
    const Likelihood *likelihood = observation->likelihood;
    const Distribution *dist = substitute_query_values(likelihood->dist, query);

    return substitute_query_values(instantiate_row_dist(model, likelihood, dist, observation->row),
                                   query);
}

// The state of build_joint.
typedef struct {
    const Model *model, *selected; // with all the data, and with those after the bar
    Query *query;
    Expr targets;                  // the list of the quantity and the event
    const Distribution **evidence; // the distributions of the single observations after the bar
    ExprList evidence_values;
} JointBuilder;

// Like build_observation_dist, but integrates out the parameter of the observation's group if the
// query does not name it and that has a closed form.
static const Distribution *build_evidence_dist(const JointBuilder *builder,
                                               Observation observation) {
    const Model *model = builder->model;
    const Distribution *dist = build_observation_dist(model, builder->query, &observation);
    if (observation.likelihood != find_group_likelihood(model))
        return dist;
    Expr theta = find_group_prior(model)->dist->variables[0].symbol;
    ExprList named =
        ex_find_symbols(exprs_to_expr(exprs_copy_and_add(builder->query->fixed, builder->targets)));
    for (int i = 0; i < named.count; i++)
        if (get_element_index(named.items[i], theta) == observation.row + 1)
            return dist;
    const CollapsedPlate *groups = collapse_plate(model);
    if (!error_recover() || !groups)
        return dist;
    Likelihood collapsed = *observation.likelihood;
    collapsed.dist = groups->marginal;
    observation.likelihood = &collapsed;
    return build_observation_dist(model, builder->query, &observation);
}

// Moves the single observations after the bar into `builder->evidence`.
static bool collect_evidence(JointBuilder *builder) {
    const Query *query = builder->query;
    int count = 0;
    for (int i = 0; i < query->observed.count; i++) {
        Expr symbol = query->observed.items[i], value = query->observed_values.items[i];
        value = ex_substitute_list(value, query->symbols, query->values);
        builder->targets = ex_substitute(builder->targets, symbol, value);
        const Distribution *dist =
            substitute_query_values(query_find_predictive(query, symbol), query);
        Observation observation;
        if (!dist && match_observation(builder->model, symbol, &observation)) {
            Expr y = observation.likelihood->variable;
            bool is_known = is_selected(builder->model, builder->selected, query, y) &&
                            (observation.batch || !observation.likelihood->observations);
            if (is_known && value != (observation.value ? observation.value : symbol))
                return set_error("$%m = %m$ is not what has been observed.", symbol, value);
            if (is_known)
                continue;
            dist = build_evidence_dist(builder, observation);
        }
        APPEND(builder->evidence, count, dist);
        exprs_add(&builder->evidence_values, value);
    }
    return true;
}

// Adds each y[k] in the targets whose value is not given to the random variables of the query.
static bool add_random_elements(JointBuilder *builder) {
    Query *query = builder->query;
    ExprList elements =
        exprs_subtract(find_sample_elements(builder->model, builder->targets), query->observed);
    for (int i = 0; i < elements.count; i++) {
        Observation observation;
        match_observation(builder->model, elements.items[i], &observation);
        bool is_given =
            is_selected(builder->model, builder->selected, query, observation.likelihood->variable);
        if (is_given && !observation.likelihood->observations)
            continue;
        const Distribution *dist = build_observation_dist(builder->model, query, &observation);
        if (is_given && observation.batch && observation.batch->kind != BATCH_CENSORED)
            return set_unable_error(
                "Cannot find the distribution of $%m$ given a summary of its sample.",
                observation.symbol);
        query_add_predictive(query, is_given && observation.batch
                                        ? truncate_to_censoring(dist, &observation)
                                        : dist);
    }
    return true;
}

// Sets an error and returns false if the targets contain a statistic of the random sample of
// `likelihood`, and the query also names one of its elements, which is dependent on it.
static bool check_no_elements(const JointBuilder *builder, const Likelihood *likelihood) {
    Expr y = likelihood->variable;
    Expr named = exprs_to_expr(exprs_copy_and_add(builder->query->observed, builder->targets));
    ExprList elements = find_sample_elements(builder->model, named);
    for (int i = 0; i < elements.count; i++)
        if (get_element_index(elements.items[i], y) &&
            exprs_has(ex_find_all_symbols(builder->targets), y)) {
            set_unable_error(
                "Cannot find the joint distribution of $%m$ and the whole sample `%s`.",
                elements.items[i], y->name);
            return set_error_hint("Name each observation, as in `(%s[1] + %s[2])/2`.", y->name,
                                  y->name);
        }
    return true;
}

// Returns a model whose likelihoods are the samples that are random in the query, including its
// replicates. Returns NULL on error.
static const Model *select_random_samples(const JointBuilder *builder) {
    const Query *query = builder->query;
    Likelihood *samples = NULL;
    Model *result = COPY(builder->model);
    result->likelihood_count = 0;
    for (int k = 0; k < builder->model->likelihood_count; k++) {
        const Likelihood *likelihood = &builder->model->likelihoods[k];
        if (is_selected(builder->model, builder->selected, query, likelihood->variable) ||
            exprs_has(query->observed, likelihood->variable))
            continue;
        if (!check_no_elements(builder, likelihood))
            return NULL;
        APPEND(samples, result->likelihood_count, *likelihood);
    }
    for (int k = 0; k < query->replicate_count; k++) {
        Variable y = query->replicates[k].dist->variables[0];
        APPEND(samples, result->likelihood_count, query->replicates[k]);
        result->assumptions = assumptions_set_range(result->assumptions, y.symbol, y.range);
    }
    result->likelihoods = samples;
    return result;
}

// Adds the statistics of random samples in the targets to the random variables of the query.
static bool add_random_statistics(JointBuilder *builder) {
    Query *query = builder->query;
    const Model *samples = select_random_samples(builder);
    if (!samples || !find_sampled_likelihood(samples, builder->targets))
        return samples;
    Expr quantity = builder->targets->args[0], event = builder->targets->args[1];
    Expr mean = query->is_mean && event == ex_bool(true)
                    ? compute_polynomial_mean(samples, quantity)
                    : NULL;
    if (mean && !(mean->flags & CONTAINS_INFINITY)) {
        builder->targets =
            ex_list(2, (Expr[]){ex_substitute_list(mean, query->symbols, query->values), event});
        return true;
    }
    return query_add_predictive(
        query, derive_sampling_dist(samples, &builder->targets, query->symbols, query->values));
}

// If `dist` has one factor for an arbitrary group, appends a copy for each group in `used`.
static const Distribution *add_named_groups(const Model *model, const Distribution *dist,
                                            Expr used) {
    const Likelihood *likelihood = find_group_likelihood(model);
    const Prior *prior = find_group_prior(model);
    if (!dist || !likelihood)
        return dist;
    Factorization joint = dist_split_product(dist), result = {.assumptions = dist->assumptions};
    const Distribution *last = joint.factors[joint.count - 1];
    Expr theta = prior->dist->variables[0].symbol;
    for (int k = 0; k < joint.count; k++)
        APPEND(result.factors, result.count, joint.factors[k]);
    ExprList symbols = exprs_subtract(ex_find_symbols(used), dist_get_symbols(dist));
    for (int k = 0; k < symbols.count; k++) {
        size_t index = get_element_index(symbols.items[k], theta);
        if (index == 0)
            continue;
        const Distribution *group = last->variables[0].symbol == theta ? last : prior->dist;
        group = instantiate_row_dist(model, likelihood, group, index - 1);
        APPEND(result.factors, result.count, group);
        result.assumptions = assumptions_merge(group->assumptions, result.assumptions);
    }
    return result.count == joint.count ? dist : factorization_to_dist(result);
}

// Returns `dist` given the parameter `symbol`, or NULL if no variable remains or on error.
static const Distribution *fix_parameter(const Distribution *dist, const Query *query,
                                         Expr symbol) {
    int index = dist_find_variable(dist, symbol);
    Expr value = ex_substitute_list(symbol, query->symbols, query->values);
    if (index >= 0 && value != symbol) {
        Range range = range_substitute(dist->variables[index].range, query->symbols.count,
                                       query->symbols.items, query->values.items);
        Expr inside = range_to_condition(make_closed_range(range.lo, range.hi), value);
        if (decide_condition(inside, dist->assumptions) == NO)
            return set_undefined_error("The condition $%m = %m$ is impossible: %p.", symbol, value,
                                       range_format_condition(range, symbol));
    }
    return dist_condition_on(dist, symbol);
}

// Returns a list of every formula in which the query may use a parameter.
static Expr collect_used_formulas(const JointBuilder *builder) {
    const Query *query = builder->query;
    ExprList formulas = exprs_copy_and_add(query->fixed, builder->targets);
    for (int i = 0; i < query->predictive_count; i++)
        exprs_add(&formulas, dist_collect_formulas(query->predictives[i]));
    for (int i = 0; i < builder->evidence_values.count; i++)
        exprs_add(&formulas, dist_collect_formulas(builder->evidence[i]));
    return exprs_to_expr(formulas);
}

// Replaces each sum of the coefficients of a large regression by one variable.
static void abbreviate_coefficients(JointBuilder *builder) {
    Query *query = builder->query;
    const Model *model = builder->selected;
    if (query->sampling || query->observed.count > 0 || !model_is_large_regression(model))
        return;
    builder->targets = model_abbreviate_coefficients(builder->targets, model);
    query->predictives = COPY_ARRAY(query->predictives, query->predictive_count, 1);
    for (int i = 0; i < query->predictive_count; i++)
        query->predictives[i] =
            dist_map_exprs(query->predictives[i], model_abbreviate_coefficients, model);
}

// Returns the distribution of the parameters given everything but the event. Returns NULL if no
// parameter is random, or on error.
static const Distribution *build_parameter_dist(const JointBuilder *builder) {
    const Model *model = builder->model, *selected = builder->selected;
    const Query *query = builder->query;
    Expr used = collect_used_formulas(builder);
    const Distribution *dist = NULL;
    if (!query->sampling && model->prior_count > 0 &&
        (query->predictive_count > 0 || find_group_prior(model) ||
         (model_has_plates(model) && used->flags & CONTAINS_REDUCTION) ||
         has_random_parameter(model, used))) {
        if (!check_constant_values(query->summaries.count > 0 ? selected : model, query))
            return NULL;
        bool is_symbolic = !query->given_prior && (query->given_data || query->samples.count > 0);
        dist = model_has_data(selected) || is_symbolic ? get_current_dist_of(selected, true, used)
               : query->given_prior || query->names_data || query->observed.count > 0
                   ? model_compute_prior_of(model, used)
                   : get_current_dist_of(model, false, used);
    }
    dist = add_named_groups(model, dist, used);

    for (int i = 0; dist && i < query->fixed.count; i++)
        dist = fix_parameter(dist, query, query->fixed.items[i]);
    return has_error()
               ? NULL
               : dist_observe_values(substitute_query_values(dist, query), builder->evidence,
                                     builder->evidence_values, &builder->query->evidence_update);
}

// Returns the product of `parameter_dist`, which may be NULL, and the random variables of `query`.
static const Distribution *append_predictives(const Model *model, const Query *query,
                                              const Distribution *parameter_dist) {
    Factorization joint = {.assumptions = model->assumptions};
    if (parameter_dist) {
        APPEND(joint.factors, joint.count, parameter_dist);
        joint.assumptions = parameter_dist->assumptions;
    }
    for (int i = 0; i < query->predictive_count; i++) {
        if (exprs_has(query->observed, query->predictives[i]->variables[0].symbol))
            continue;
        const Distribution *factor = substitute_query_values(query->predictives[i], query);
        APPEND(joint.factors, joint.count, factor);
        joint.assumptions = assumptions_merge(factor->assumptions, joint.assumptions);
    }
    return joint.count ? factorization_to_dist(joint)
                       : dist_create_point(ex_dummy_symbol("X"), ex_int(0), model->assumptions);
}

// Sets an error and returns false if the event, such as y > 1, is about every row of an observed
// sample.
static bool check_event_has_no_rows(const Model *model, const Query *query) {
    ExprList conjuncts = query->sampling ? (ExprList){0} : ex_get_conjuncts(query->event);
    for (int i = 0; !query->given_prior && i < conjuncts.count; i++) {
        Expr bound = model_bind_data(model, conjuncts.items[i]);
        if (bound->flags & CONTAINS_INDEXED && bound->flags & CONTAINS_COLUMN)
            return set_error(
                "The data have been observed, so $%m$ is not an event to condition on.",
                conjuncts.items[i]);
    }
    return true;
}

const Distribution *query_build_distribution(const Context *context, Query *query) {
    const Model *model = context->state.model;
    if (query->distribution)
        return query->distribution;
    JointBuilder builder = {model, select_data(model, query), .query = query};
    if (!builder.selected || !check_argument_values(model, query) ||
        !check_event_has_no_rows(model, query))
        return NULL;
    // An answer that is conditional on a parameter can be a formula.
    if (!query->sampling && query->fixed.count + query->symbols.count > 0)
        builder.selected = model_select_symbolic(builder.selected);
    query->selected_model = builder.selected;
    Expr quantity = query->sampling ? query->quantity : expand_over_groups(model, query->quantity);
    builder.targets = ex_list(2, (Expr[]){quantity, query->event});
    if (!collect_evidence(&builder))
        return NULL;
    if (!query->sampling)
        builder.targets = bind_observations(
            builder.selected, ex_substitute_list(builder.targets, query->symbols, query->values));
    if (!ex_is_valid(builder.targets))
        return set_undefined_error("The result is undefined: %s.", builder.targets->name);
    if (!add_random_elements(&builder) || !add_random_statistics(&builder))
        return NULL;
    abbreviate_coefficients(&builder);
    const Distribution *dist = build_parameter_dist(&builder);
    if (has_error() || (dist && !require_proper(dist)))
        return NULL;
    Expr targets =
        bind_constants(model, ex_substitute_list(builder.targets, query->symbols, query->values));
    if (!ex_is_valid(targets))
        return set_undefined_error("The result is undefined: %s.", targets->name);
    query->quantity = targets->args[0];
    query->event = targets->args[1];
    dist = append_predictives(model, query, dist);
    return query->sampling || (require_random_quantity(model, query, dist) &&
                               require_random_event(dist, query->event))
               ? dist
               : NULL;
}
