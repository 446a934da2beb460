#include "inference/mcmc/conditioned_graph.h"

#include "expr/lists.h"
#include "inference/mcmc/predictor.h"
#include "runtime/heap.h"

static bool is_conditioned(const ModelGraph *graph, const GraphVariable *variable) {
    bool is_used = false;
    for (int k = graph->model->prior_count; k < graph->factor_count; k++)
        is_used |= factor_find_binding(&graph->factors[k], variable->symbol) != NULL;
    return is_used && variable->states && !ex_is_indexed(variable->symbol);
}

double count_joint_states(const ModelGraph *graph) {
    double count = 1;
    for (int k = 0; k < graph->variable_count; k++)
        if (is_conditioned(graph, &graph->variables[k]))
            count *= graph->variables[k].is_truncated ? 0 : graph->variables[k].state_count;
    return count;
}

static Expr substitute_pair(Expr e, const void *pair) {
    return ex_substitute(e, ((const Expr *)pair)[0], ((const Expr *)pair)[1]);
}

// Returns the rows of `factor` in which `selector`, whose values are `truths`, is nonzero if
// `truth` and zero if not. It is a condition, or a column of 0 and 1.
static GraphFactor select_rows(GraphFactor factor, Expr selector, const TapeNode *truths,
                               bool truth) {
    int *rows = NEW_INTS(factor.row_count), count = 0;
    for (int row = 0; row < factor.row_count; row++)
        if ((tape_get_value(truths, row) != 0) == truth)
            rows[count++] = row;
    factor.row_count = count;
    factor.bindings = COPY_ARRAY(factor.bindings, factor.binding_count, 0);
    for (SymbolBinding *binding = factor.bindings; binding < factor.bindings + factor.binding_count;
         binding++) {
        double *values = binding->values ? NEW_DOUBLES(count + 1) : NULL;
        int *elements = binding->values ? NULL : NEW_INTS(count + 1);
        for (int k = 0; k < count; k++)
            if (values)
                values[k] = binding->values[rows[k]];
            else
                elements[k] = binding->elements[rows[k]];
        *binding = (SymbolBinding){binding->symbol, values, binding->variable, elements};
    }
    Expr pair[] = {selector, ex_is_condition(selector) ? ex_bool(truth) : ex_int(truth)};
    factor.dist = dist_map_exprs(factor.dist, substitute_pair, pair);
    factor.log_density = substitute_pair(factor.log_density, pair);
    factor.support = substitute_pair(factor.support, pair);
    return factor;
}

// Returns whether `binding` of `factor` is a column of 0 and 1 that switches a scale on or off, as
// d does in d·s1² + (1 − d)·s2².
static bool is_scale_switch(const ModelGraph *graph, const GraphFactor *factor,
                            const SymbolBinding *binding) {
    if (!binding->values || dist_find_variable(factor->dist, binding->symbol) >= 0)
        return false;
    for (int row = 0; row < factor->row_count; row++)
        if (binding->values[row] != 0 && binding->values[row] != 1)
            return false;
    Expr formulas = dist_collect_formulas(factor->dist);
    ExprList switched = exprs_subtract(
        factor_find_unknowns(factor, formulas),
        factor_find_unknowns(factor, ex_substitute(formulas, binding->symbol, ex_int(0))));
    for (int k = 0; k < switched.count; k++)
        if (!is_location_variable(
                &graph->variables[factor_find_binding(factor, switched.items[k])->variable]))
            return true;
    return false;
}

// Returns a function of the data alone that chooses between formulas in the unknowns of `factor`,
// or NULL.
static Expr find_selector(const ModelGraph *graph, const GraphFactor *factor) {
    ExprList choices = ex_find_calls(
        ex_list(2, (Expr[]){dist_collect_formulas(factor->dist), factor->log_density}), FN_IF);
    for (int k = 0; k < choices.count; k++)
        if (factor_find_unknowns(factor, choices.items[k]).count > 0 &&
            factor_find_unknowns(factor, choices.items[k]->args[0]).count == 0)
            return choices.items[k]->args[0];
    for (int k = 0; k < factor->binding_count; k++)
        if (is_scale_switch(graph, factor, &factor->bindings[k]))
            return factor->bindings[k].symbol;
    return NULL;
}

// Appends `factor` to `graph`, in parts that have no such choice.
static void add_split_factor(ModelGraph *graph, GraphFactor factor) {
    if (factor.row_count == 0)
        return;
    Expr selector = find_selector(graph, &factor);
    const TapeNode *truths =
        selector ? factor_emit_expr(&(Tape){0}, &factor, selector, (ExprList){0}, NULL) : NULL;
    if (!truths) {
        APPEND(graph->factors, graph->factor_count, factor);
        return;
    }
    add_split_factor(graph, select_rows(factor, selector, truths, true));
    add_split_factor(graph, select_rows(factor, selector, truths, false));
}

// Makes the scalar `symbol` of `factor`, if it has that, data with this `value`.
static void bind_value(GraphFactor *factor, Expr symbol, double value) {
    const SymbolBinding *binding = factor_find_binding(factor, symbol);
    if (!binding)
        return;
    double *values = NEW_DOUBLES(factor->row_count);
    for (int row = 0; row < factor->row_count; row++)
        values[row] = value;
    SymbolBinding *bindings = COPY_ARRAY(factor->bindings, factor->binding_count, 0);
    bindings[binding - factor->bindings] = (SymbolBinding){symbol, values, NO_VARIABLE, NULL};
    factor->bindings = bindings;
}

const ModelGraph *condition_graph(const ModelGraph *graph, int state) {
    GraphFactor *factors = COPY_ARRAY(graph->factors, graph->factor_count, 0);
    int prior_count = graph->model->prior_count;
    for (int index = 0; index < graph->variable_count; index++) {
        const GraphVariable *variable = &graph->variables[index];
        if (!is_conditioned(graph, variable))
            continue;
        for (int k = prior_count; k < graph->factor_count; k++)
            bind_value(&factors[k], variable->symbol,
                       variable->states[state % variable->state_count]);
        state /= variable->state_count;
    }
    ModelGraph *conditioned = COPY(graph);
    conditioned->factors = NULL;
    conditioned->factor_count = 0;
    for (int k = 0; k < graph->factor_count; k++)
        if (k < prior_count)
            APPEND(conditioned->factors, conditioned->factor_count, factors[k]);
        else
            add_split_factor(conditioned, factors[k]);
    return conditioned;
}
