#include "inference/exact/element_priors.h"

#include "distribution/multivariate.h"
#include "expr/lists.h"
#include "inference/exact/posterior.h"
#include "model/graph.h"
#include "model/plates.h"
#include "runtime/error.h"
#include "runtime/heap.h"

#include <string.h>

typedef struct {
    const Model *model;
    const ModelGraph
        *graph;      // NULL unless there are data and every parameter has a prior or a value
    ExprList listed; // the elements that `factors` have
    int factor_count;
    const Distribution **factors;
} ElementPriors;

// Returns the prior of the element at `slot`, with the covariates and the parents of its group.
static const Distribution *instantiate_slot_prior(const ModelGraph *graph, int slot) {
    const GraphVariable *vector = graph_get_slot_variable(graph, slot);
    const GraphFactor *factor = &graph->factors[vector->prior];
    ExprList symbols = {0};
    for (int k = 0; k < factor->binding_count; k++)
        exprs_add(&symbols, factor->bindings[k].symbol);
    Expr values = factor_bind_row(graph, factor, exprs_to_expr(symbols), slot - vector->offset);
    const Distribution *dist = normal_condition_on_earlier(factor->dist, vector->symbol);
    return dist ? dist_substitute(dist, symbols.count, symbols.items, values->args) : NULL;
}

// Returns the prior of `element` of `vector`, if that is the same for every group.
static const Distribution *instantiate_common_prior(const ElementPriors *priors, Expr vector,
                                                    Expr element) {
    const Distribution *dist = model_find_prior(priors->model, vector)->dist;
    // Without the graph, it is not known which label has which number.
    for (int k = 0; k < priors->listed.count; k++)
        if (!strchr(priors->listed.items[k]->name, '"') != !strchr(element->name, '"') &&
            model_find_vector(priors->model, priors->listed.items[k]) == vector)
            return set_error("Name $%m$ and $%m$ both by label or both by number.",
                             priors->listed.items[k], element);
    if (dist->dimension == 1 &&
        !(exprs_to_expr(dist_find_free_symbols(dist))->flags & CONTAINS_INDEXED))
        return model_bind_dist(priors->model, dist_substitute(dist, 1, &vector, &element));
    set_unable_error("The prior of $%m$ depends on the data of its group.", element);
    return set_error_hint("Observe the data, and give every other parameter a prior or a value.");
}

static bool add_element_priors(ElementPriors *priors, ExprList symbols);

static bool add_element_prior(ElementPriors *priors, Expr vector, Expr element) {
    const ModelGraph *graph = priors->graph;
    int slot = graph ? graph_find_slot(graph, element) : 0;
    if (slot < 0)
        return set_error("There is no group $%m$.", element);
    // A group with a label can also be named by its number.
    Expr name = graph ? graph_get_slot_symbol(graph, slot) : element;
    const Distribution *dist = name != element
                                   ? dist_create_point(element, name, priors->model->assumptions)
                               : graph ? instantiate_slot_prior(graph, slot)
                                       : instantiate_common_prior(priors, vector, element);
    exprs_add(&priors->listed, element);
    if (!dist || !add_element_priors(priors, dist_find_free_symbols(dist)))
        return false;
    APPEND(priors->factors, priors->factor_count, dist);
    return true;
}

static bool add_element_priors(ElementPriors *priors, ExprList symbols) {
    for (int k = 0; k < symbols.count; k++) {
        Expr element = symbols.items[k], vector = model_find_vector(priors->model, element);
        if (vector && model_find_prior(priors->model, vector) &&
            !exprs_has(priors->listed, element) && !add_element_prior(priors, vector, element))
            return false;
    }
    return true;
}

// Sets an error and returns false if `used` has a whole vector that has a prior.
static bool check_no_vectors(const Model *model, Expr used) {
    ExprList symbols = ex_find_all_symbols(used);
    for (int k = 0; k < symbols.count; k++)
        if (ex_is_indexed(symbols.items[k]) && model_find_prior(model, symbols.items[k])) {
            set_unable_error(
                "The prior of the whole vector $%m$ needs data, and a prior or a value "
                "for every other parameter.",
                symbols.items[k]);
            return set_error_hint("Ask about one group, as in `%s[1]`.", symbols.items[k]->name);
        }
    return true;
}

const Distribution *append_element_priors(const Model *model, const Distribution *hyperprior,
                                          Expr used) {
    ElementPriors priors = {model,
                            .graph = model_has_data(model) ? build_model_graph(model) : NULL};
    if (hyperprior)
        APPEND(priors.factors, priors.factor_count, hyperprior);
    if (!error_recover() || !check_no_vectors(model, used) ||
        !add_element_priors(&priors, ex_find_symbols(used)) || priors.factor_count == 0)
        return NULL;
    return priors.listed.count == 0 ? hyperprior
                                    : dist_create_product(priors.factor_count, priors.factors,
                                                          model_bind_assumptions(model));
}
