#include "inference/exact/normal_states.h"

#include "distribution/factorization.h"
#include "model/plates.h"
#include "runtime/error.h"
#include "runtime/heap.h"

#include <math.h>

typedef struct NormalStates {
    ExprList symbols; // the discrete parameters
    ExprList values;  // a list of their values for each state
    const NormalBlock **blocks;
} NormalStates;

// Returns whether `variable` is a scalar with finitely many integer values and a prior of its own.
static bool is_enumerable(const ModelGraph *graph, const GraphVariable *variable) {
    const GraphFactor *prior = &graph->factors[variable->prior];
    bool is_simple = !variable->is_truncated && !ex_is_indexed(variable->symbol) &&
                     prior->dist->dimension == 1 && dist_find_free_symbols(prior->dist).count == 0;
    for (int k = 0; k < variable->state_count; k++)
        is_simple &= variable->states[k] == round(variable->states[k]);
    return is_simple;
}

// Replaces each of the lists `states` by one for each value of `variable`.
static ExprList extend_states(ExprList states, const GraphVariable *variable) {
    ExprList extended = {0};
    for (int i = 0; i < states.count; i++)
        for (int k = 0; k < variable->state_count; k++) {
            ExprList values = {states.items[i]->count, (Expr *)states.items[i]->args};
            Expr value = ex_shortest_decimal(variable->states[k]);
            exprs_add(&extended, exprs_to_expr(exprs_copy_and_add(values, value)));
        }
    return extended;
}

// Returns the graph of the continuous variables of `graph`, with `symbols` set to the list `state`.
// Returns NULL if they occur in the prior of a scale.
static const ModelGraph *condition_graph(const ModelGraph *graph, ExprList symbols, Expr state) {
    ExprList values = {state->count, (Expr *)state->args};
    ModelGraph result = {graph->model, .factor_count = graph->factor_count,
                         .factors = COPY_ARRAY(graph->factors, graph->factor_count, 0)};
    for (int k = 0; k < graph->variable_count; k++) {
        const GraphVariable *variable = &graph->variables[k];
        GraphFactor *prior = &result.factors[variable->prior];
        if (variable->states) {
            prior->log_density = ex_int(0);
            prior->support = ex_bool(true);
        } else if (!is_location((Variable){variable->symbol, variable->range}) &&
                   ex_contains_any(prior->log_density, symbols)) {
            return NULL;
        } else {
            APPEND(result.variables, result.variable_count, *variable);
        }
    }
    for (int k = 0; k < graph->factor_count; k++) {
        GraphFactor *factor = &result.factors[k];
        if (!ex_contains_any(factor->log_density, symbols))
            continue;
        factor->dist = dist_substitute(factor->dist, symbols.count, symbols.items, values.items);
        factor->log_density = ex_substitute_list(factor->log_density, symbols, values);
        if (!factor->dist || !ex_is_valid(factor->log_density))
            return NULL;
    }
    return COPY(&result);
}

// Returns the block of `graph` with one block for each of `states`, whose `priors` it multiplies.
static const NormalBlock *eliminate_in_each_state(const ModelGraph *graph, NormalStates states,
                                                  Factorization priors) {
    ExprList terms = {0};
    states.blocks = NEW_ARRAY(const NormalBlock *, states.values.count);
    for (int i = 0; i < states.values.count; i++) {
        Expr state = states.values.items[i], condition = ex_bool(true);
        const ModelGraph *conditioned = condition_graph(graph, states.symbols, state);
        if (!conditioned || !(states.blocks[i] = create_normal_block(conditioned, 1)) ||
            !states.blocks[i]->scale_prior)
            return NULL;
        for (int k = 0; k < state->count; k++)
            condition = ex_and(condition, ex_equal(states.symbols.items[k], state->args[k]));
        exprs_add(&terms, ex_if(condition, states.blocks[i]->loglik.log_likelihood, ex_int(0)));
    }
    NormalBlock *block = COPY(states.blocks[0]);
    APPEND(priors.factors, priors.count, block->scale_prior);
    block->scale_prior = factorization_to_dist(priors);
    block->loglik.log_likelihood = ex_add_list(terms);
    block->states = COPY(&states);
    return block;
}

const NormalBlock *eliminate_normal_block(const Model *model) {
    int size = count_normal_coefficients(model);
    const ModelGraph *graph = size < 2 || model_has_plates(model) || find_group_prior(model)
                                  ? NULL
                                  : build_model_graph(model);
    if (!graph)
        return NULL;
    // Many states, or a large ridge regression, are sampled: that answers for all coefficients.
    bool is_sampled = model_requires_sampling(model) || size > MAX_EXACT_COEFFICIENTS;
    NormalStates states = {.values = exprs_create_single(exprs_to_expr((ExprList){0}))};
    Factorization priors = {.assumptions = model->assumptions};
    for (int k = 0; k < graph->variable_count; k++) {
        const GraphVariable *variable = &graph->variables[k];
        if (!variable->states)
            continue;
        if (is_sampled || !is_enumerable(graph, variable))
            return NULL;
        exprs_add(&states.symbols, variable->symbol);
        states.values = extend_states(states.values, variable);
        APPEND(priors.factors, priors.count, graph->factors[variable->prior].dist);
    }
    return priors.count ? eliminate_in_each_state(graph, states, priors)
                        : create_normal_block(graph, is_sampled ? 1 : 2);
}

// Returns the block of the state in which `dist` has its point masses.
static const NormalBlock *find_state_block(const NormalStates *states, const Distribution *dist) {
    Expr state = exprs_to_expr(states->symbols);
    Factorization joint = dist_factorize(dist);
    for (int k = 0; k < joint.count; k++)
        if (joint.factors[k]->kind == DIST_POINT)
            state = ex_substitute(state, joint.factors[k]->variables[0].symbol,
                                  joint.factors[k]->point);
    int index = exprs_find_index(states->values, state);
    return index < 0 ? set_unable_error("The discrete parameters have no value in $%m$.", state)
                     : states->blocks[index];
}

const Distribution *append_coefficients_by_state(const NormalBlock *block,
                                                 const Distribution *posterior, Expr used) {
    if (!block->states || posterior->kind != DIST_MIXTURE) {
        block = block->states ? find_state_block(block->states, posterior) : block;
        return block ? append_coefficient_dists(block, posterior, used) : NULL;
    }
    ComponentList parts = {0};
    for (int k = 0; k < posterior->component_count; k++) {
        MixtureComponent part = posterior->components[k];
        const Distribution *joint = append_coefficients_by_state(block, part.dist, used);
        if (!joint)
            return NULL;
        components_add(&parts, part.weight, joint);
    }
    return dist_create_mixture(parts.count, parts.items, posterior->assumptions);
}
