// Builds the factor graph. The likelihoods are processed first and the priors from the last to the
// first, so that the length of a vector is known before its own prior is.
#include "model/graph_internal.h"

#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "distribution/censoring.h"
#include "expr/evaluate.h"
#include "expr/lists.h"
#include "model/model_resolve.h"
#include "model/plates.h"
#include "model/summaries.h"
#include "runtime/error.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"

#include <assert.h>
#include <math.h>

// The analysis of tails and the tapes of `gibbs` take up to 2 kB for each row. A model with one
// parameter takes a quarter of that.
enum { MAX_STATES = 20000, MAX_ROWS = 250000, MAX_ONE_PARAMETER_ROWS = 1000000 };

static int *create_sequence(int count) {
    int *sequence = NEW_INTS(count);
    for (int k = 0; k < count; k++)
        sequence[k] = k;
    return sequence;
}

// Rewrites m[z[i]], for a discrete unknown z[i], as a choice among m[1], m[2], ...
static Expr expand_latent_index(const GraphBuilder *builder, Expr symbol) {
    Expr subscript = ex_get_subscript(symbol), chain = NULL;
    int index = graph_find_variable(builder->graph, get_vector_symbol(subscript));
    const GraphVariable *latent = index == NO_VARIABLE ? NULL : &builder->graph->variables[index];
    const Column *column = find_group_column(builder->model, symbol);
    for (int k = latent ? latent->state_count - 1 : -1; k >= 0; k--) {
        long state = lround(latent->states[k]);
        Expr element = column && state >= 1 && (size_t)state <= column->count
                           ? column_get_value(column, (size_t)state - 1)
                           : ex_symbol(string_format("%s[%ld]", symbol->name, state));
        chain = chain ? ex_if(ex_equal(subscript, ex_int(state)), element, chain) : element;
    }
    return chain ? chain : symbol;
}

typedef struct {
    const GraphBuilder *builder;
    const Likelihood *likelihood; // whose constants may differ between batches; may be NULL
} FormulaScope;

static bool is_uniform_constant(const Likelihood *likelihood, Expr symbol, Expr value) {
    for (const Observations *node = likelihood ? likelihood->observations : NULL; node;
         node = node->next)
        if (likelihood_uses_symbol(likelihood, symbol) &&
            batch_get_constant(&node->batch, symbol) != value)
            return false;
    return true;
}

// Substitutes the statistics of the data and the constants that are the same in all rows, and
// expands latent indices.
static Expr prepare_formula(Expr e, const void *context) {
    const FormulaScope *scope = context;
    const Model *model = scope->builder->model;
    e = substitute_sample_sizes(model, e);
    ExprList from = find_sample_statistics(e), to = {0};
    for (int k = 0; k < from.count; k++)
        exprs_add(&to, model_bind_data(model, from.items[k]));
    e = ex_substitute_list(e, from, to);
    from = ex_find_symbols(e);
    to = (ExprList){0};
    for (int k = 0; k < from.count; k++) {
        Expr symbol = from.items[k], value = symbol;
        if (ex_get_subscript(symbol))
            value = expand_latent_index(scope->builder, symbol);
        else if (model_is_sample_size(model, symbol))
            value = model_bind_data(model, symbol);
        else if (is_uniform_constant(scope->likelihood, symbol,
                                     model_substitute_known(model, symbol)))
            value = model_substitute_known(model, symbol);
        exprs_add(&to, value);
    }
    return ex_substitute_list(e, from, to);
}

// Returns the part of `constraints` that the ranges of the symbols do not imply.
static Expr build_argument_support(Constraints constraints, const Assumptions *assumptions) {
    Expr support = ex_bool(true);
    for (int k = 0; k < constraints.count; k++) {
        Constraint constraint = constraints.items[k];
        Expr condition = range_to_condition(
            make_closed_range(constraint.range.lo, constraint.range.hi), constraint.value);
        if (!is_proved(condition, assumptions))
            support = ex_and(support, condition);
    }
    return support;
}

// Prepares the formulas of `factor`, binds the symbols that it has not bound, and stores it at
// `index`.
static bool finish_factor(GraphBuilder *builder, GraphFactor factor, RowSet rows, int index) {
    FormulaScope scope = {builder, rows.likelihood};
    factor.dist = dist_map_exprs(factor.dist, prepare_formula, &scope);
    factor.log_density = prepare_formula(factor.log_density, &scope);
    factor.support = prepare_formula(factor.support, &scope);
    factor.row_count = rows.count;
    Expr formulas = ex_list(
        3, (Expr[]){factor.log_density, factor.support, dist_collect_formulas(factor.dist)});
    if (!ex_is_valid(factor.log_density) || factor.log_density->flags & CONTAINS_INTEGRAL ||
        factor.log_density->flags & CONTAINS_REDUCTION)
        return set_unable_error("The density of %p has no closed form, which sampling needs.",
                                dist_format_variables(factor.dist, NULL));
    ExprList symbols = dist_get_symbols(factor.dist);
    exprs_add_missing(&symbols, ex_find_symbols(formulas));
    // Labels are interned before an element is selected by its label.
    for (int pass = 0; pass < 2; pass++)
        for (int k = 0; k < symbols.count; k++)
            if ((pass || ex_is_indexed(symbols.items[k])) &&
                !factor_find_binding(&factor, symbols.items[k]) &&
                !graph_bind_symbol(builder, &factor, rows, symbols.items[k]))
                return false;
    builder->graph->factors[index] = factor;
    return true;
}

// Returns the log probability of the censoring regions of `factor`, whose finite bounds become
// bindings with the values `bounds`.
static Expr bind_censoring(GraphFactor *factor, Range region, double *const *bounds) {
    Expr *ends[] = {&region.lo, &region.hi}, overlaps = NULL;
    for (int end = 0; end < 2; end++) {
        if (ex_is_infinite(*ends[end]))
            continue;
        *ends[end] = ex_dummy_symbol("limit");
        APPEND(factor->bindings, factor->binding_count,
               (SymbolBinding){*ends[end], bounds[end], NO_VARIABLE, NULL});
    }
    Expr probability = compute_interval_probability(factor->dist, region, &overlaps);
    factor->support = ex_and(factor->support, overlaps);
    return build_expanded_log(probability, assumptions_add(factor->dist->assumptions, overlaps));
}

// Adds the factor for the rows of `likelihood` in the batches that have the form of `form`.
static bool add_data_factor(GraphBuilder *builder, const Likelihood *likelihood,
                            const Batch *form) {
    const Distribution *dist = likelihood->dist;
    const Observations **batches = NULL;
    int batch_count = list_batches(likelihood->observations, &batches), count = 0;
    int *positions = NEW_INTS((int)likelihood->observations->rows);
    double *bounds[] = {NEW_DOUBLES(batch_count), NEW_DOUBLES(batch_count)};
    for (int k = 0; k < batch_count; k++) {
        const Batch *batch = &batches[k]->batch;
        if (!batches_have_same_form(batch, form))
            continue;
        if (batch->kind == BATCH_SUMMARY || (batch->kind == BATCH_CENSORED && batch->rows > 1))
            return set_unable_error("Sampling needs the values of `%s`, not their summaries.",
                                    likelihood->variable->name);
        if (batch->kind == BATCH_CENSORED) {
            Range region = batch_substitute_range(batch, batch->region);
            bounds[0][count] = ex_evaluate(region.lo);
            bounds[1][count] = ex_evaluate(region.hi);
        }
        for (size_t row = 0; row < batch->rows; row++)
            positions[count++] = (int)(batches[k]->rows - batch->rows + row);
    }
    GraphFactor factor = {form->kind == BATCH_CENSORED ? FACTOR_CENSORED : FACTOR_OBSERVED, dist,
                          .support =
                              build_argument_support(likelihood->constraints, dist->assumptions)};
    factor.log_density = factor.kind == FACTOR_CENSORED
                             ? bind_censoring(&factor, form->region, bounds)
                             : build_expanded_log(dist->density, dist->assumptions);
    for (int k = 0; factor.kind == FACTOR_OBSERVED && k < dist->dimension; k++) {
        Variable y = dist->variables[k];
        factor.support =
            ex_and(factor.support,
                   range_to_condition(make_closed_range(y.range.lo, y.range.hi), y.symbol));
    }
    int index = builder->graph->factor_count++;
    builder->graph->factors = COPY_ARRAY(builder->graph->factors, index, 1);
    return finish_factor(builder, factor, (RowSet){likelihood, count, positions, NO_VARIABLE},
                         index);
}

static bool add_data_factors(GraphBuilder *builder, const Likelihood *likelihood) {
    const Observations **batches = NULL;
    int count = list_batches(likelihood->observations, &batches), form_count = 0;
    const Batch **forms = NULL;
    bool is_scalar = builder->graph->variable_count == 1 && builder->graph->variables->size == 1;
    int max_rows = is_scalar ? MAX_ONE_PARAMETER_ROWS : MAX_ROWS;
    if (count && likelihood->observations->rows > (size_t)max_rows)
        return set_unable_error("Sampling this model is limited to %d observations.", max_rows);
    for (int k = 0; k < count; k++) {
        int form = 0;
        while (form < form_count && !batches_have_same_form(forms[form], &batches[k]->batch))
            form++;
        if (form < form_count)
            continue;
        APPEND(forms, form_count, &batches[k]->batch);
        if (!add_data_factor(builder, likelihood, forms[form]))
            return false;
    }
    return true;
}

static Expr build_prior_log_density(const Distribution *dist) {
    if (!dist_is_discrete(dist))
        return build_expanded_log(dist_get_weight(dist), dist->assumptions);
    Expr log_mass = NULL;
    for (int k = dist->component_count - 1; k >= 0; k--) {
        MixtureComponent point = dist->components[k];
        Expr is_point = ex_equal(dist->variables[0].symbol, point.dist->point);
        log_mass =
            log_mass ? ex_if(is_point, ex_log(point.weight), log_mass) : ex_log(point.weight);
    }
    return log_mass;
}

static bool add_prior_factor(GraphBuilder *builder, int index) {
    const Prior *prior = &builder->model->priors[index];
    const Distribution *dist = prior->dist;
    Expr symbol = dist->variables[0].symbol;
    int first = graph_find_variable(builder->graph, symbol);
    assert(first != NO_VARIABLE && builder->graph->variables);
    int size = builder->graph->variables[first].size;
    if (size == 0)
        return set_unable_error("No observation determines the length of $%m$.", symbol);
    RowSet rows = {NULL, size, create_sequence(size), NO_VARIABLE};
    if (ex_get_subscript(symbol))
        rows.vector = first;
    else if (ex_is_indexed(symbol))
        rows.likelihood = builder->row_maps[first].likelihood;
    GraphFactor factor = {FACTOR_PRIOR, dist, build_prior_log_density(dist),
                          .support = build_argument_support(prior->constraints, dist->assumptions)};
    // The states of a discrete variable cover its range for every value of the earlier ones.
    Range range = dist->variables[0].range;
    if (builder->graph->variables[first].states &&
        !(ex_is_closed(range.lo) && ex_is_closed(range.hi)))
        factor.support = ex_and(factor.support,
                                range_to_condition(make_closed_range(range.lo, range.hi), symbol));
    if (!finish_factor(builder, factor, rows, index))
        return false;
    const GraphFactor *added = &builder->graph->factors[index];
    bool is_conditional =
        factor_find_unknowns(added, dist_collect_formulas(added->dist)).count > dist->dimension;
    if (is_conditional && dist->kernel && !dist->density && dist->propriety.finite != NO)
        return set_unable_error("The normalising constant of the prior of $%m$ depends on other "
                                "parameters and has no closed form.",
                                symbol);
    for (int k = 0; k < dist->dimension; k++)
        builder->graph->variables[first + k].range = added->dist->variables[k].range;
    return true;
}

// Returns a number of values for a latent count, of which the largest observation may be a tenth.
static double count_values_from_data(const Model *model) {
    enum { MIN_COUNT = 50, OBSERVATION_MULTIPLE = 10 };
    double largest = 0;
    for (int k = 0; k < model->likelihood_count; k++) {
        const Likelihood *likelihood = &model->likelihoods[k];
        const Column *column =
            likelihood->observations
                ? find_likelihood_column(likelihood, likelihood->dist->variables[0].symbol)
                : NULL;
        if (column)
            largest = fmax(largest, ceil(fmax(-column->min, column->max)));
    }
    return MIN_COUNT + OBSERVATION_MULTIPLE * largest;
}

// Returns the number of values from `lo` on that hold all but a negligible part of the prior
// `dist`, or NaN if there are too many. If it depends on other parameters, the data decide.
static double count_probable_values(const Model *model, const Distribution *dist, double lo) {
    enum { MAX_PROBABLE_VALUES = 2000 };
    static const double NEGLIGIBLE_MASS = 1e-10;
    Expr mass = model_substitute_known(model, dist->density), symbol = dist->variables[0].symbol;
    if (mass && ex_find_symbols(mass).count > 1)
        return count_values_from_data(model);
    double remaining = mass ? 1 : NAN;
    int count = 0;
    for (; count < MAX_PROBABLE_VALUES && remaining > NEGLIGIBLE_MASS; count++)
        remaining -= ex_evaluate_at(mass, 1, &symbol, &(double){lo + count});
    return remaining <= NEGLIGIBLE_MASS ? (double)count : NAN;
}

// Returns the `extremum` of `bound` over the states of the discrete variable of `graph` that it
// may contain; NaN if it has any other unknown.
static double find_extreme_bound(const ModelGraph *graph, Expr bound,
                                 double (*extremum)(double, double)) {
    ExprList symbols = ex_find_symbols(bound);
    int index = symbols.count == 1 ? graph_find_variable(graph, symbols.items[0]) : NO_VARIABLE;
    if (index == NO_VARIABLE)
        return ex_evaluate(bound);
    assert(graph->variables);
    const GraphVariable *variable = &graph->variables[index];
    double extreme = NAN;
    for (int k = 0; k < variable->state_count; k++)
        extreme = extremum(extreme, ex_evaluate_at(bound, 1, symbols.items, &variable->states[k]));
    return extreme;
}

// Lists the values of `variable` if its prior `dist` is discrete.
static bool list_states(const ModelGraph *graph, const Distribution *dist,
                        GraphVariable *variable) {
    const Model *model = graph->model;
    bool is_listed = dist_is_discrete(dist) && dist->dimension == 1;
    if (!is_listed && !dist->kernel)
        return set_unable_error("priori cannot sample $%m$, whose prior has a point mass.",
                                variable->symbol);
    if (!is_listed && !variable->range.is_integer)
        return true;
    double lo =
        is_listed ? 0 : find_extreme_bound(graph, model_bind_data(model, variable->range.lo), fmin);
    double count =
        is_listed
            ? dist->component_count
            : find_extreme_bound(graph, model_bind_data(model, variable->range.hi), fmax) - lo + 1;
    variable->is_truncated = !is_listed && variable->range.hi == ex_inf() && isfinite(lo);
    count = variable->is_truncated ? count_probable_values(model, dist, lo) : count;
    if (!(count <= MAX_STATES)) {
        set_unable_error("An integer parameter is summed out, so $%m$ needs a fixed range of at "
                         "most %d values.",
                         variable->symbol, MAX_STATES);
        return set_error_hint("Truncate its prior, as in `on 1..1000`.");
    }
    double *states = NEW_DOUBLES(count);
    for (int k = 0; k < count; k++)
        if (isnan(states[k] = is_listed ? ex_evaluate(model_bind_data(
                                              model, dist->components[k].dist->point))
                                        : lo + k))
            return set_unable_error("The values of $%m$ must be numbers.", variable->symbol);
    variable->states = states;
    variable->state_count = (int)count;
    return true;
}

// Returns `model` with each joint formula for indexed parameters, such as a flat prior, split into
// its factors. Sets an error and returns NULL if one does not factorise.
static const Model *split_indexed_priors(const Model *model) {
    Model *split = model_create_draft(model);
    Prior *priors = NULL;
    split->prior_count = 0;
    for (int k = 0; k < model->prior_count; k++) {
        const Distribution *dist = model->priors[k].dist;
        ExprList symbols = dist_get_symbols(dist);
        bool is_split = symbols.count > 1 && exprs_to_expr(symbols)->flags & CONTAINS_INDEXED &&
                        !dist_get_family(dist);
        if (!is_split)
            APPEND(priors, split->prior_count, model->priors[k]);
        for (int d = 0; is_split && d < symbols.count; d++) {
            Distribution *part = dist_create(1, &dist->variables[d], dist->assumptions);
            part->kernel = dist->kernel
                               ? extract_kernel(dist->kernel, exprs_create_single(symbols.items[d]),
                                                dist->assumptions)
                               : NULL;
            part->propriety = dist->propriety;
            if (!part->kernel ||
                dist_find_free_symbols(dist).count + dist_find_free_symbols(part).count > 0)
                return set_unable_error(
                    "To be sampled, each indexed parameter of %p needs a prior of its own.",
                    dist_format_variables(dist, NULL));
            APPEND(priors, split->prior_count, (Prior){.dist = part});
        }
    }
    split->priors = priors;
    return split;
}

const ModelGraph *build_model_graph(const Model *model) {
    if (!(model = split_indexed_priors(model)))
        return NULL;
    ModelGraph *graph = NEW(ModelGraph);
    *graph = (ModelGraph){model, .factor_count = model->prior_count,
                          .factors = NEW_ARRAY(GraphFactor, model->prior_count)};
    for (int k = 0; k < model->prior_count; k++) {
        const Distribution *dist = model->priors[k].dist;
        for (int d = 0; d < dist->dimension; d++) {
            Variable x = dist->variables[d];
            GraphVariable variable = {x.symbol, x.range, .size = !ex_is_indexed(x.symbol),
                                      .prior = k};
            if (!list_states(graph, dist, &variable))
                return NULL;
            APPEND(graph->variables, graph->variable_count, variable);
        }
    }
    GraphBuilder builder = {graph, model, NEW_ARRAY(RowMap, graph->variable_count)};
    for (int k = 0; k < model->likelihood_count; k++)
        if (!add_data_factors(&builder, &model->likelihoods[k]))
            return NULL;
    for (int k = model->prior_count - 1; k >= 0; k--)
        if (!add_prior_factor(&builder, k))
            return NULL;
    for (int k = 0; k < graph->variable_count; k++) {
        graph->variables[k].offset = graph->slot_count;
        graph->slot_count += graph->variables[k].size;
    }
    return graph->slot_count <= MAX_SLOTS
               ? graph
               : set_unable_error("The model has %d unknowns, and sampling is limited to %d.",
                                  graph->slot_count, MAX_SLOTS);
}
