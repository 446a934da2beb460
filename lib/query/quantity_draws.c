#include "query/quantity_draws.h"

#include "algebra/collect.h"
#include "algebra/matrix.h"
#include "algebra/sample.h"
#include "algebra/simplify.h"
#include "distribution/family.h"
#include "distribution/multivariate.h"
#include "expr/lists.h"
#include "model/plates.h"
#include "query/sampler.h"
#include "runtime/budget.h"
#include "runtime/error.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"

#include <math.h>

typedef struct {
    const ModelGraph *graph;
    const char *suffix; // which makes the names of new elements distinct between observations
    ExprList names, values, used_names;
    PredictiveList list;
} NewRow;

static Expr find_named_value(NewRow *row, Expr symbol) {
    for (int k = 0; symbol && k < row->names.count; k++)
        if (string_equals(row->names.items[k]->name, symbol->name)) {
            exprs_add_unique(&row->used_names, row->names.items[k]);
            return row->values.items[k];
        }
    return NULL;
}

static void add_new_row(NewRow *row, const GraphFactor *factor, Expr variable, Expr symbol);

static Expr bind_new_row_symbol(NewRow *row, const SymbolBinding *binding) {
    Expr symbol = binding->symbol;
    if (binding->values) {
        Expr value = find_named_value(row, symbol);
        value = value ? value : model_substitute_known(row->graph->model, symbol);
        if (value != symbol)
            return value;
        set_error("A new observation needs a value of `%s`.", symbol->name);
        return set_error_hint("Give it as in `new(y, %s = 1)`.", symbol->name);
    }
    if (!ex_is_indexed(symbol))
        return symbol;
    long group = 0;
    Expr index = find_named_value(row, ex_get_subscript(symbol));
    if (index && !ex_to_long(index, &group))
        return set_error("The group `%s` must be an integer, not $%m$.", symbol->subscript->name,
                         index);
    if (index)
        return ex_symbol(string_format("%s[%ld]", symbol->name, group));
    Expr element = ex_symbol(string_format("%s for %s", symbol->name, row->suffix));
    for (int k = 0; k < row->list.count; k++)
        if (row->list.items[k]->variables[0].symbol == element)
            return element;
    add_new_row(row, &row->graph->factors[row->graph->variables[binding->variable].prior],
                get_vector_symbol(symbol), element);
    return element;
}

// Adds the distribution of `symbol`, which is the `variable` of `factor` in a new row.
static void add_new_row(NewRow *row, const GraphFactor *factor, Expr variable, Expr symbol) {
    const Distribution *dist = normal_condition_on_earlier(factor->dist, variable);
    if (!dist)
        return;
    ExprList from = {0}, to = {0}, used = dist_find_free_symbols(dist);
    exprs_add(&from, variable);
    exprs_add(&to, symbol);
    for (int k = 0; k < used.count && !has_error(); k++) {
        exprs_add(&from, used.items[k]);
        exprs_add(&to, bind_new_row_symbol(row, factor_find_binding(factor, used.items[k])));
    }
    if (!has_error())
        APPEND(row->list.items, row->list.count,
               dist_substitute(dist, from.count, from.items, to.items));
}

PredictiveList build_new_row_dists(const ModelGraph *graph, const Likelihood *likelihood,
                                   Expr symbol, ExprList names, ExprList values) {
    NewRow row = {graph, symbol->name, names, .values = values};
    int index = graph->model->prior_count;
    while (index < graph->factor_count &&
           graph->factors[index].dist->variables[0].symbol != likelihood->variable)
        index++;
    if (index == graph->factor_count || likelihood->dist->dimension > 1)
        set_unable_error("priori cannot sample a new value of `%s` in this model.",
                         likelihood->variable->name);
    else
        add_new_row(&row, &graph->factors[index], likelihood->variable, symbol);
    ExprList unused = exprs_subtract(names, row.used_names);
    if (unused.count > 0)
        set_error("$%m$ is not a covariate of this new observation, so it cannot be changed.",
                  unused.items[0]);
    return has_error() ? (PredictiveList){0} : row.list;
}

// Returns the values of `e` for each element of its vectors, or an empty list unless it has vectors
// of one length and no other indexed symbol.
static ExprList list_elements(const ModelGraph *graph, Expr e) {
    ExprList symbols = ex_find_symbols(e), vectors = {0}, rows = {0};
    const GraphVariable **variables = NEW_ARRAY(const GraphVariable *, symbols.count + 1);
    for (int k = 0; k < symbols.count; k++) {
        if (!ex_is_indexed(symbols.items[k]))
            continue;
        int index = graph_find_variable(graph, symbols.items[k]);
        if (index == NO_VARIABLE ||
            (vectors.count && graph->variables[index].size != variables[0]->size))
            return rows;
        variables[vectors.count] = &graph->variables[index];
        exprs_add(&vectors, symbols.items[k]);
    }
    for (int element = 0; vectors.count && element < variables[0]->size; element++) {
        ExprList elements = {0};
        for (int k = 0; k < vectors.count; k++)
            exprs_add(&elements, graph_get_slot_symbol(graph, variables[k]->offset + element));
        exprs_add(&rows, ex_substitute_list(e, vectors, elements));
    }
    return rows;
}

static Expr expand_reduction(Expr e, void *graph) {
    ExprList rows = ex_is_reduction(e) ? list_elements(graph, e->args[0]) : (ExprList){0};
    if (rows.count == 0)
        return e;
    return reduce_rows(e->function, rows);
}

Expr expand_vectors(const ModelGraph *graph, Expr e) {
    e = ex_rewrite(e, expand_reduction, (void *)graph);
    ExprList rows = list_elements(graph, e);
    return rows.count > 0 ? exprs_to_expr(rows) : e;
}

static const Distribution *find_predictive(PredictiveList predictives, Expr symbol) {
    for (int k = 0; k < predictives.count; k++)
        if (dist_find_variable(predictives.items[k], symbol) >= 0)
            return predictives.items[k];
    return NULL;
}

bool require_sampled_symbols(const ModelGraph *graph, PredictiveList predictives, Expr e) {
    ExprList symbols = {0};
    exprs_add_missing(&symbols, ex_find_all_symbols(e));
    for (int k = 0; k < predictives.count; k++)
        exprs_add_missing(&symbols, dist_find_free_symbols(predictives.items[k]));
    for (int k = 0; k < symbols.count; k++) {
        Expr symbol = symbols.items[k];
        if (graph_find_slot(graph, symbol) >= 0 || find_predictive(predictives, symbol) ||
            (ex_is_indexed(symbol) && !exprs_has(ex_find_symbols(e), symbol)))
            continue;
        int vector = graph_find_variable(graph, model_find_vector(graph->model, symbol));
        if (vector != NO_VARIABLE)
            return set_error("There is no $%m$: the data have %d groups, from $%m$ on.", symbol,
                             graph->variables[vector].size,
                             graph_get_slot_symbol(graph, graph->variables[vector].offset));
        if (ex_is_indexed(symbol))
            return set_error("Specify one element of $%m$, as in `%s[1]`.", symbol, symbol->name);
        return set_error("This posterior is sampled, so $%m$ needs a prior or a value.", symbol);
    }
    return true;
}

static bool add_predictive_columns(DrawTable *table, const Distribution *dist,
                                   RandomGenerator *random) {
    enum { POLL_INTERVAL = 256 };
    ExprList given = dist_find_free_symbols(dist);
    Sampler *sampler = sampler_create(dist, given);
    const double **inputs = NEW_ARRAY(const double *, given.count + 1);
    for (int k = 0; k < given.count; k++)
        inputs[k] = draw_table_get_column(table, given.items[k]);
    double *values = NEW_DOUBLES(given.count + dist->dimension);
    double *outputs = NEW_DOUBLES((size_t)table->count * (size_t)dist->dimension);
    for (int row = 0; sampler && row < table->count; row++) {
        for (int k = 0; k < given.count; k++)
            values[k] = inputs[k][row];
        if (!sampler_draw(sampler, random, values) ||
            (row % POLL_INTERVAL == 0 &&
             !budget_poll_interrupt("Predicting", (double)row / table->count)))
            return false;
        for (int d = 0; d < dist->dimension; d++)
            outputs[d * table->count + row] = values[given.count + d];
    }
    for (int d = 0; d < dist->dimension; d++)
        draw_table_add_column(table, dist->variables[d].symbol,
                              outputs + (size_t)d * (size_t)table->count);
    return sampler != NULL;
}

// A multivariate normal is drawn by its conditionals, which are compiled once for all the rows.
static bool add_predictive(DrawTable *table, const Distribution *dist, RandomGenerator *random) {
    bool is_normal = dist_get_family(dist) == get_multivariate_normal_family();
    for (int k = 0; k < (is_normal ? dist->dimension : 1); k++) {
        const Distribution *factor = normal_condition_on_earlier(dist, dist->variables[k].symbol);
        if (!factor || !add_predictive_columns(table, factor, random))
            return false;
    }
    return true;
}

Expr draw_inputs(const PosteriorSample *sample, Chains *chains, PredictiveList predictives, Expr e,
                 int length, DrawTable *table) {
    *table = (DrawTable){chains, .count = CHAIN_COUNT * length};
    if (!chains_extend(chains, length))
        return NULL;
    RandomGenerator *random =
        predictives.count || predictives.replicate.symbol ? random_create(~sample->seed) : NULL;
    for (int k = 0; k < predictives.count; k++)
        if (!add_predictive(table, predictives.items[k], random))
            return NULL;
    return draw_statistics(table, predictives.replicate, random, e);
}

bool draw_quantities(const PosteriorSample *sample, Chains *chains, PredictiveList predictives,
                     ExprList quantities, bool has_event, int length, ChainValues *draws) {
    DrawTable table;
    Expr formulas =
        draw_inputs(sample, chains, predictives, exprs_to_expr(quantities), length, &table);
    if (!formulas)
        return false;
    for (int k = 0; k < quantities.count; k++) {
        int earlier = exprs_find_index(quantities, quantities.items[k]);
        if (earlier < k) {
            draws[k] = draws[earlier];
            continue;
        }
        const TapeNode *node =
            tape_emit_expr(&(Tape){0}, formulas->args[k], NULL, resolve_draw_column, &table);
        if (!node)
            return set_unable_error("priori cannot evaluate $%m$ at the draws.",
                                    quantities.items[k]);
        double *values = node->length > 1 ? node->values : NEW_DOUBLES(table.count);
        for (int row = 0; row < table.count; row++) {
            if (isfinite(values[row] = tape_get_value(node, row)))
                continue;
            if (!has_event || k == 0 || draws[0].values[row] != 0)
                return set_undefined_error(
                    "$%m$ is not a finite real number at some draws from the posterior.",
                    quantities.items[k]);
            values[row] = 0;
        }
        draws[k] = (ChainValues){length, values};
    }
    return true;
}

double evaluate_at_slots(const ModelGraph *graph, Expr quantity, const double *slots) {
    DrawTable table = {.count = 1};
    ExprList symbols = ex_find_symbols(quantity);
    for (int k = 0; k < symbols.count; k++)
        if (graph_find_slot(graph, symbols.items[k]) >= 0)
            draw_table_add_column(&table, symbols.items[k],
                                  &slots[graph_find_slot(graph, symbols.items[k])]);
    const TapeNode *node = tape_emit_expr(&(Tape){0}, quantity, NULL, resolve_draw_column, &table);
    return node ? node->values[0] : NAN;
}

// Returns expressions, one of which bounds the root mean square of the univariate `dist` up to a
// constant. One of them is undefined if there are none.
static ExprList list_size_bounds(const Distribution *dist) {
    ExprList sizes = {0};
    for (int k = 0; k < dist_count_components(dist); k++)
        exprs_add_missing(&sizes, list_size_bounds(dist->components[k].dist));
    if (dist_is_kind(dist, DIST_MIXTURE | DIST_POINT))
        return dist->kind == DIST_POINT ? exprs_create_single(dist->point) : sizes;
    Range range = dist->variables[0].range;
    const Family *family = dist->dimension == 1 ? dist_get_family(dist) : NULL;
    bool has_moments = !range_is_bounded(range) && family && family->mean && family->variance;
    exprs_add(&sizes, has_moments ? family_instantiate(dist, family->mean) : range.lo);
    exprs_add(&sizes, has_moments ? ex_sqrt(family_instantiate(dist, family->variance)) : range.hi);
    return sizes;
}

// Returns variance/mean if `dist` is a natural exponential family on (0, inf) in its unknowns, such
// as the Poisson; otherwise NULL. Each cumulant is about that ratio times the one before.
static Expr find_cumulant_growth(const Distribution *dist) {
    const Family *family = dist->dimension == 1 ? dist_get_family(dist) : NULL;
    if (!family || !family->mean || !family->variance || !dist->density ||
        !ex_is_zero(dist->variables[0].range.lo) || dist->variables[0].range.hi != ex_inf())
        return NULL;
    Expr terms = ex_select_terms(build_expanded_log(dist->density, dist->assumptions),
                                 dist_find_free_symbols(dist));
    return bound_degree(terms, dist->variables[0].symbol) == 1
               ? family_instantiate(dist, ex_div(family->variance, family->mean))
               : NULL;
}

// Returns the order of the moments of a draw from `dist`, given the unknowns and those of `known`.
static double bound_predictive_order(const TailAnalysis *tails, const Distribution *dist,
                                     KnownOrders known) {
    Expr residual = ex_dummy_symbol("residual"), location = NULL;
    Expr log_density = build_residual_log_density(dist, residual, &location);
    ExprList sizes = list_size_bounds(dist);
    // Only for a bounded or a normal variable do the mean and the variance bound higher moments.
    bool is_light = range_is_bounded(dist->variables[0].range) ||
                    (log_density && bound_degree(log_density, residual) == 2);
    Expr growth = is_light ? NULL : find_cumulant_growth(dist);
    if (growth)
        exprs_add(&sizes, growth);
    double order = is_light || growth ? INFINITY : MAX_ORDER_FROM_VARIANCE;
    for (int k = 0; k < sizes.count; k++)
        order = fmin(order, bound_extended_order(tails, sizes.items[k], known));
    return order;
}

// Like bound_predictive_order, for the variable at `index` of a `dist` that has several.
static double bound_component_order(const TailAnalysis *tails, const Distribution *dist, int index,
                                    KnownOrders known) {
    if (dist_get_family(dist) != get_multivariate_normal_family())
        return index == 0 ? bound_predictive_order(tails, dist, known) : 0;
    Expr sd = ex_sqrt(matrix_get_entry(dist->arguments[1], index, index));
    return fmin(bound_extended_order(tails, dist->arguments[0]->args[index], known),
                bound_extended_order(tails, sd, known));
}

static void add_known_order(KnownOrders *known, Expr symbol, double order) {
    double *orders = COPY_ARRAY(known->orders, known->symbols.count, 1);
    orders[known->symbols.count] = order;
    *known = (KnownOrders){exprs_copy_and_add(known->symbols, symbol), orders};
}

// Returns the least order of a row of the replicate, whose factor is `factor`.
static double bound_replicate_order(const PosteriorSample *sample, const GraphFactor *factor) {
    ExprList given = dist_find_free_symbols(factor->dist), seen = {0};
    double order = INFINITY;
    for (int row = 0; row < factor->row_count && order > 0 && !has_error(); row++) {
        Expr values = factor_bind_row(sample->graph, factor, exprs_to_expr(given), row);
        const Distribution *dist =
            exprs_has(seen, values)
                ? NULL
                : dist_substitute(factor->dist, given.count, given.items, values->args);
        exprs_add_unique(&seen, values);
        if (dist)
            order = fmin(order, bound_predictive_order(sample->tails, dist, (KnownOrders){0}));
    }
    return has_error() ? 0 : order;
}

double bound_quantity_order(const PosteriorSample *sample, PredictiveList predictives,
                            Expr quantity) {
    KnownOrders known = {0};
    if (ex_is_condition(quantity))
        return INFINITY;
    for (int k = 0; k < predictives.count; k++)
        for (int index = 0; index < predictives.items[k]->dimension; index++) {
            const Distribution *dist = predictives.items[k];
            add_known_order(&known, dist->variables[index].symbol,
                            dist->dimension == 1
                                ? bound_predictive_order(sample->tails, dist, known)
                                : bound_component_order(sample->tails, dist, index, known));
        }
    const GraphFactor *factor = find_replicated_factor(sample->graph, predictives.replicate);
    if (factor)
        add_known_order(&known, predictives.replicate.symbol,
                        bound_replicate_order(sample, factor));
    return bound_extended_order(sample->tails, quantity, known);
}
