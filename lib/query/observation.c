#include "query/observation.h"

#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "distribution/censoring.h"
#include "distribution/factorization.h"
#include "distribution/family.h"
#include "expr/lists.h"
#include "inference/exact/update.h"
#include "model/summaries.h"
#include "runtime/error.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"

#include <stdlib.h>
#include <string.h>

size_t get_element_index(Expr symbol, Expr y) {
    if (!ex_is_indexed(y) || !string_starts_with(symbol->name, y->name))
        return 0;
    const char *suffix = symbol->name + strlen(y->name);
    return *suffix == '[' ? strtoul(suffix + 1, NULL, 10) : 0;
}

// Returns the batch that contains `*row`, and makes `*row` relative to it. Returns NULL if there is
// none.
static const Batch *find_batch(const Likelihood *likelihood, size_t *row) {
    for (const Observations *node = likelihood->observations; node; node = node->next)
        if (*row < node->rows && *row >= node->rows - node->batch.rows) {
            *row -= node->rows - node->batch.rows;
            return &node->batch;
        }
    return NULL;
}

static Expr find_cell(ExprList names, ExprList columns, Expr name, size_t row) {
    int index = exprs_find_index(names, name);
    const Column *column = index < 0 ? NULL : columns.items[index]->column;
    return column && row < column->count ? column_get_value(column, row) : NULL;
}

Expr find_row_value(const Likelihood *likelihood, Expr name, size_t row) {
    const Batch *batch = find_batch(likelihood, &row);
    if (!batch && !likelihood->observations)
        return find_cell(likelihood->design, likelihood->design_columns, name, row);
    Expr value = batch ? find_cell(batch->names, batch->columns, name, row) : NULL;
    return value || !batch ? value : batch_get_constant(batch, name);
}

bool match_observation(const Model *model, Expr symbol, Observation *observation) {
    for (int k = 0; ex_is_kind(symbol, EX_SYMBOL) && k < model->likelihood_count; k++) {
        const Likelihood *likelihood = &model->likelihoods[k];
        Expr y = likelihood->variable;
        bool is_single =
            y == symbol && !ex_is_indexed(y) && !dist_find_variable(likelihood->dist, y);
        size_t index = is_single ? 1 : get_element_index(symbol, y), offset = index - 1;
        if (index == 0)
            continue;
        *observation = (Observation){symbol, likelihood, index - 1, find_batch(likelihood, &offset),
                                     find_row_value(likelihood, y, index - 1)};
        return true;
    }
    return false;
}

ExprList find_sample_elements(const Model *model, Expr e) {
    ExprList symbols = ex_find_symbols(e), elements = {0};
    for (int i = 0; i < symbols.count; i++)
        for (int k = 0; k < model->likelihood_count; k++)
            if (get_element_index(symbols.items[i], model->likelihoods[k].variable))
                exprs_add(&elements, symbols.items[i]);
    return elements;
}

Expr bind_elements(const Model *model, Expr e) {
    ExprList elements = find_sample_elements(model, e);
    Observation observation;
    for (int i = 0; i < elements.count; i++)
        if (match_observation(model, elements.items[i], &observation) && observation.value)
            e = ex_substitute(e, observation.symbol, observation.value);
    return e;
}

Expr bind_observations(const Model *model, Expr e) {
    return model_bind_data(model, bind_elements(model, e));
}

typedef struct {
    const Model *model;
    const Likelihood *likelihood;
    size_t row;
} RowSubstitution;

static Expr substitute_row(Expr e, const void *context) {
    const RowSubstitution *substitution = context;
    const Model *model = substitution->model;
    const Likelihood *likelihood = substitution->likelihood;
    // A statistic of a covariate, such as the mean(x) that centres it, is over all rows.
    e = substitute_sample_sizes(model, e);
    ExprList statistics = find_sample_statistics(e);
    for (int k = 0; k < statistics.count; k++)
        e = ex_substitute(e, statistics.items[k], model_bind_data(model, statistics.items[k]));
    ExprList symbols = ex_find_symbols(e), values = {0};
    for (int k = 0; k < symbols.count; k++) {
        Expr symbol = symbols.items[k], y = likelihood->variable;
        Expr value = symbol == y ? NULL : find_row_value(likelihood, symbol, substitution->row);
        if (!value && ex_is_indexed(symbol))
            value = ex_symbol(string_format("%s[%zu]", symbol->name, substitution->row + 1));
        exprs_add(&values, value ? value : symbol == y ? y : model_bind_data(model, symbol));
    }
    return ex_substitute_list(e, symbols, values);
}

const Distribution *instantiate_row_dist(const Model *model, const Likelihood *likelihood,
                                         const Distribution *dist, size_t row) {
    return dist_map_exprs(dist, substitute_row, &(RowSubstitution){model, likelihood, row});
}

const Distribution *truncate_to_censoring(const Distribution *dist,
                                          const Observation *observation) {
    Range region = batch_substitute_range(observation->batch, observation->batch->region);
    Expr overlaps = NULL, probability = compute_interval_probability(dist, region, &overlaps);
    Variable x = {observation->symbol, intersect_support(dist, region, dist->assumptions)};
    return dist_create_from_density(ex_div(dist->density, probability), COPY(&x),
                                    dist->assumptions);
}

// Returns the condition that `value` is in the support of `factor` and its arguments are valid.
static Expr build_support_condition(const Distribution *factor, Expr value) {
    Range range = factor->variables[0].range;
    if (range.is_integer && ex_is_closed(value) && !is_integer_valued(value, NULL))
        return ex_bool(false);
    Expr condition = range_to_condition(range, value);
    Constraints constraints = {0};
    if (factor->kind == DIST_FAMILY)
        constraints = family_get_constraints(factor->family, factor->arguments);
    for (int k = 0; k < constraints.count; k++) {
        Constraint constraint = constraints.items[k];
        Expr valid = range_to_condition(make_closed_range(constraint.range.lo, constraint.range.hi),
                                        constraint.value);
        condition = is_proved(valid, factor->assumptions) ? condition : ex_and(condition, valid);
    }
    return condition;
}

// Multiplies `loglik` by the density of `factor` at `value`. Conditions that contain none of
// `parameters` are added to `assumptions`. Sets an error and returns false if `value` is
// impossible.
static bool add_observed_value(const Distribution *factor, Expr value, ExprList parameters,
                               LogLikelihood *loglik, const Assumptions **assumptions) {
    Variable y = factor->variables[0];
    Expr support = build_support_condition(factor, value);
    Expr density = ex_substitute(dist_get_density(factor), y.symbol, value);
    if (decide_condition(support, *assumptions) == NO || !ex_is_valid(density) ||
        ex_is_zero(density))
        return set_undefined_error("The condition $%m = %m$ is impossible under the model.",
                                   y.symbol, value);
    *assumptions = assumptions_merge(factor->assumptions, *assumptions);
    if (value->kind == EX_SYMBOL && !assumptions_has_symbol(*assumptions, value) &&
        !range_depends_on_any(y.range, parameters))
        *assumptions = assumptions_set_range(*assumptions, value, y.range);
    ExprList conjuncts = ex_get_conjuncts(support);
    for (int k = 0; k < conjuncts.count; k++) {
        if (ex_contains_any(conjuncts.items[k], parameters))
            loglik->support = ex_and(loglik->support, conjuncts.items[k]);
        else if (!is_proved(conjuncts.items[k], *assumptions))
            *assumptions = assumptions_add(*assumptions, conjuncts.items[k]);
    }
    loglik->log_likelihood =
        ex_add(loglik->log_likelihood,
               build_expanded_log(density, assumptions_add(*assumptions, support)));
    loglik->is_symbolic |= !ex_is_closed(value);
    return true;
}

const Distribution *dist_observe_values(const Distribution *prior,
                                        const Distribution *const *factors, ExprList values,
                                        const BayesUpdate **result) {
    if (values.count == 0)
        return prior;
    LogLikelihood loglik = {ex_int(0), ex_bool(true), .is_complete = true};
    const Assumptions *assumptions = prior ? prior->assumptions : NULL;
    ExprList parameters = prior ? dist_get_symbols(prior) : (ExprList){0};
    bool is_bounded = true;
    for (int k = 0; k < values.count; k++) {
        if (!add_observed_value(factors[k], values.items[k], parameters, &loglik, &assumptions))
            return NULL;
        is_bounded &= factors[k]->variables[0].range.is_integer;
    }
    // Only the factors that the likelihood depends on change, together with their ancestors.
    Factorization joint = prior ? dist_factorize(prior) : (Factorization){0};
    Factorization changed =
        factorization_prune(joint, ex_list(2, (Expr[]){loglik.log_likelihood, loglik.support}));
    if (changed.count == 0)
        return prior;
    const BayesUpdate *update = *result =
        compute_bayes_update(factorization_to_dist(changed), loglik, is_bounded, assumptions);
    if (!update)
        return NULL;
    Factorization updated = {.assumptions = update->posterior->assumptions};
    APPEND(updated.factors, updated.count, update->posterior);
    for (int k = 0; k < joint.count; k++)
        if (dist_find_variable(update->posterior, joint.factors[k]->variables[0].symbol) < 0)
            APPEND(updated.factors, updated.count, joint.factors[k]);
    return factorization_to_dist(updated);
}
