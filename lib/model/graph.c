// Lookups in a factor graph.
#include "model/graph_internal.h"

#include "expr/lists.h"
#include "expr/traversal.h"
#include "model/plates.h"
#include "runtime/string_buffer.h"

#include <stdlib.h>
#include <string.h>

int graph_find_variable(const ModelGraph *graph, Expr symbol) {
    for (int k = 0; k < graph->variable_count; k++)
        if (graph->variables[k].symbol == symbol)
            return k;
    return NO_VARIABLE;
}

int variable_find_label(const GraphVariable *vector, const char *label) {
    for (int k = 0; vector->labels && k < vector->size; k++)
        if (string_equals(vector->labels[k], label))
            return k;
    return -1;
}

int variable_parse_element(const GraphVariable *vector, Expr symbol) {
    const char *index = symbol->name + strlen(vector->symbol->name) + 1;
    if (*index == '"')
        return variable_find_label(vector, string_copy(index + 1, strlen(index) - strlen("\"\"]")));
    long position = strtol(index, NULL, 10);
    return position <= MAX_SLOTS ? (int)position - 1 : -1;
}

int graph_find_slot(const ModelGraph *graph, Expr symbol) {
    int index = graph_find_variable(graph, symbol);
    if (index != NO_VARIABLE)
        return ex_is_indexed(symbol) ? -1 : graph->variables[index].offset;
    index = graph_find_variable(graph, model_find_vector(graph->model, symbol));
    int element =
        index == NO_VARIABLE ? -1 : variable_parse_element(&graph->variables[index], symbol);
    return element < 0 || element >= graph->variables[index].size
               ? -1
               : graph->variables[index].offset + element;
}

const GraphVariable *graph_get_slot_variable(const ModelGraph *graph, int slot) {
    const GraphVariable *variable = graph->variables;
    while (slot >= variable->offset + variable->size)
        variable++;
    return variable;
}

Expr graph_get_slot_symbol(const ModelGraph *graph, int slot) {
    const GraphVariable *variable = graph_get_slot_variable(graph, slot);
    const char *name = variable->symbol->name;
    int element = slot - variable->offset;
    if (!ex_is_indexed(variable->symbol))
        return variable->symbol;
    return ex_symbol(variable->labels ? string_format("%s[\"%s\"]", name, variable->labels[element])
                                      : string_format("%s[%d]", name, element + 1));
}

const SymbolBinding *factor_find_binding(const GraphFactor *factor, Expr symbol) {
    for (int k = 0; k < factor->binding_count; k++)
        if (factor->bindings[k].symbol == symbol)
            return &factor->bindings[k];
    return NULL;
}

ExprList factor_find_unknowns(const GraphFactor *factor, Expr e) {
    ExprList unknowns = {0};
    for (int k = 0; k < factor->binding_count; k++)
        if (!factor->bindings[k].values && ex_contains(e, factor->bindings[k].symbol))
            exprs_add(&unknowns, factor->bindings[k].symbol);
    return unknowns;
}

bool graph_omits_probable_states(const ModelGraph *graph, const GraphVariable *variable) {
    const GraphFactor *prior = &graph->factors[variable->prior];
    return variable->is_truncated && factor_find_unknowns(prior, prior->log_density).count > 1;
}

int binding_get_slot(const ModelGraph *graph, const SymbolBinding *binding, int row) {
    return graph->variables[binding->variable].offset + binding->elements[row];
}

Expr factor_bind_row(const ModelGraph *graph, const GraphFactor *factor, Expr e, int row) {
    ExprList from = {0}, to = {0};
    for (int k = 0; k < factor->binding_count; k++) {
        const SymbolBinding *binding = &factor->bindings[k];
        exprs_add(&from, binding->symbol);
        exprs_add(&to, binding->values
                           ? ex_shortest_decimal(binding->values[row])
                           : graph_get_slot_symbol(graph, binding_get_slot(graph, binding, row)));
    }
    return ex_substitute_list(e, from, to);
}
