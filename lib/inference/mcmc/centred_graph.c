#include "inference/mcmc/centred_graph.h"

#include "distribution/family.h"
#include "distribution/transform.h"
#include "expr/evaluate.h"
#include "expr/lists.h"
#include "inference/mcmc/predictor.h"
#include "runtime/error.h"
#include "runtime/heap.h"

static bool is_product_with(Expr e, void *symbol) {
    return e->kind == EX_MUL && exprs_has(ex_get_factors(e), symbol);
}

// Returns the variable of which `scale` is a power, if that is a continuous
// positive scalar; otherwise NULL.
static const GraphVariable *find_scale_variable(const ModelGraph *graph, Expr scale) {
    int index = graph_find_variable(graph, ex_get_base(scale));
    const GraphVariable *variable = index == NO_VARIABLE ? NULL : &graph->variables[index];
    return variable && ex_is_closed(ex_get_exponent(scale)) && !ex_is_indexed(variable->symbol) &&
                   !variable->states && ex_is_zero(variable->range.lo)
               ? variable
               : NULL;
}

// Returns the first scale that multiplies the vector at `index` in a factor, or NULL.
static Expr find_multiplier(const ModelGraph *graph, int index) {
    for (int k = 0; k < graph->factor_count; k++) {
        const GraphFactor *factor = &graph->factors[k];
        for (int b = 0; b < factor->binding_count && k != graph->variables[index].prior; b++) {
            if (factor->bindings[b].variable != index)
                continue;
            ExprList products = ex_find_all(dist_collect_formulas(factor->dist), is_product_with,
                                            (void *)factor->bindings[b].symbol);
            for (int p = 0; p < products.count; p++)
                for (int j = 0; j < products.items[p]->count; j++)
                    if (find_scale_variable(graph, products.items[p]->args[j]))
                        return products.items[p]->args[j];
        }
    }
    return NULL;
}

// Replaces the variable at `index` by itself over `scale` in `factor`, which then binds `scale`.
// Returns false if that leaves `scale` in the arguments of a factor other than its prior.
static bool divide_variable(const ModelGraph *graph, GraphFactor *factor, int index, Expr scale) {
    ExprList from = {0}, to = {0};
    for (int k = 0; k < factor->binding_count; k++)
        if (factor->bindings[k].variable == index) {
            exprs_add(&from, factor->bindings[k].symbol);
            exprs_add(&to, ex_div(factor->bindings[k].symbol, scale));
        }
    if (from.count == 0)
        return true;
    factor->log_density = ex_substitute_list(factor->log_density, from, to);
    factor->support = ex_substitute_list(factor->support, from, to);
    const GraphVariable *variable = find_scale_variable(graph, scale);
    if (!factor_find_binding(factor, variable->symbol)) {
        factor->bindings = COPY_ARRAY(factor->bindings, factor->binding_count, 1);
        factor->bindings[factor->binding_count++] =
            (SymbolBinding){variable->symbol, NULL, (int)(variable - graph->variables),
                            NEW_INTS(factor->row_count)};
    }
    if (dist_find_variable(factor->dist, from.items[0]) >= 0)
        return true;
    factor->dist = dist_substitute(factor->dist, from.count, from.items, to.items);
    return factor->dist && !dist_depends_on(factor->dist, variable->symbol);
}

// Returns the distribution of `scale` times the variable of `prior`, under the name of that
// variable, or NULL unless it has a family.
static const Distribution *scale_prior(const ModelGraph *graph, const Distribution *prior,
                                       Expr scale) {
    const GraphVariable *variable = find_scale_variable(graph, scale);
    Expr symbol = prior->variables[0].symbol, standard = ex_dummy_symbol("z"),
         effect = ex_dummy_symbol("effect");
    prior = dist_substitute(prior, 1, &symbol, &standard);
    prior = dist_replace_assumptions(
        prior, assumptions_set_range(prior->assumptions, variable->symbol, make_positive_range()));
    const Distribution *scaled = dist_transform(prior, ex_mul(scale, standard), effect, NULL);
    error_recover_from(ERRORS_REJECTED);
    return scaled && dist_get_family(scaled) ? dist_substitute(scaled, 1, &effect, &symbol) : NULL;
}

// Returns `graph` with the variable at `index` centred, or NULL if it is not standardised.
static const ModelGraph *centre_variable(const ModelGraph *graph, int index) {
    const GraphVariable *variable = &graph->variables[index];
    const GraphFactor *prior = &graph->factors[variable->prior];
    bool is_standardized = ex_is_indexed(variable->symbol) && is_location_variable(variable) &&
                           prior->binding_count == 1 && dist_get_family(prior->dist);
    Expr scale = is_standardized ? find_multiplier(graph, index) : NULL;
    const Distribution *scaled = scale ? scale_prior(graph, prior->dist, scale) : NULL;
    if (!scaled)
        return NULL;
    ModelGraph *centred = COPY(graph);
    centred->factors = COPY_ARRAY(graph->factors, graph->factor_count, 0);
    for (int k = 0; k < graph->factor_count; k++)
        if (!divide_variable(graph, &centred->factors[k], index, scale))
            return NULL;
    GraphFactor *own = &centred->factors[variable->prior];
    own->dist = scaled;
    own->log_density = ex_sub(own->log_density, ex_log(scale));
    centred->variables = COPY_ARRAY(graph->variables, graph->variable_count, 0);
    centred->variables[index].multiplier = scale;
    return centred;
}

const ModelGraph *centre_graph(const ModelGraph *graph) {
    const ModelGraph *centred = NULL;
    for (int index = 0; index < graph->variable_count; index++) {
        const ModelGraph *next = centre_variable(centred ? centred : graph, index);
        centred = next ? next : centred;
    }
    return centred;
}

Expr centre_quantity(const ModelGraph *centred, Expr quantity) {
    ExprList symbols = ex_find_all_symbols(quantity), values = {0};
    for (int k = 0; k < symbols.count; k++) {
        Expr symbol = symbols.items[k];
        int slot = graph_find_slot(centred, symbol), index = graph_find_variable(centred, symbol);
        Expr scale = slot >= 0              ? graph_get_slot_variable(centred, slot)->multiplier
                     : index != NO_VARIABLE ? centred->variables[index].multiplier
                                            : NULL;
        exprs_add(&values, scale ? ex_div(symbol, scale) : symbol);
    }
    return ex_substitute_list(quantity, symbols, values);
}

int find_multiplier_slot(const ModelGraph *graph, int slot, double *exponent) {
    Expr scale = graph_get_slot_variable(graph, slot)->multiplier;
    *exponent = scale ? ex_evaluate(ex_get_exponent(scale)) : 0;
    return scale ? find_scale_variable(graph, scale)->offset : -1;
}
