// The factor graph of a model with data: its unknowns, laid out in one vector of slots, and the
// factors of their joint density, each over a plate of rows.
//
// A vector-valued or matrix-valued parameter is a set of scalar variables under one joint prior, as
// the Dirichlet's p[1], p[2] are. The range of a variable may depend on earlier variables.
#pragma once

#include "model/model.h"

// One unknown: a scalar, or a vector over rows (theta[i]) or over groups (theta[j]).
typedef struct {
    Expr symbol;
    Range range;
    int offset, size;          // its slots
    const char *const *labels; // of its elements; NULL if they are only numbered
    int prior;                 // the index of the factor that is its prior
    int state_count;           // 0 if it is continuous
    const double *states;      // the values of a discrete variable
    bool is_truncated;         // `states` omits an infinite tail, which draws must not approach
    Expr multiplier; // if not NULL, the slots stand for the variable times this power of a scalar
} GraphVariable;

// What one symbol of a factor denotes in each row.
typedef struct {
    Expr symbol;
    const double *values; // the data; NULL for an unknown
    int variable;         // the index of the unknown, or NO_VARIABLE for data
    const int *elements;  // the zero-based element of the unknown
} SymbolBinding;

enum { NO_VARIABLE = -1 };

typedef enum { FACTOR_PRIOR, FACTOR_OBSERVED, FACTOR_CENSORED } GraphFactorKind;

// The product over `row_count` rows of exp(`log_density`), or 0 where `support` is false.
typedef struct {
    GraphFactorKind kind;
    const Distribution *dist; // of one row, with the known constants substituted
    Expr log_density, support;
    int row_count, binding_count;
    SymbolBinding *bindings; // for every symbol of `dist`, `log_density` and `support`
} GraphFactor;

typedef struct {
    const Model *model; // with each joint formula for indexed parameters split
    int variable_count, slot_count, factor_count;
    GraphVariable *variables; // in dependency order
    GraphFactor *factors;     // the priors, then the data
} ModelGraph;

// Returns the graph of `model`, which must have data. Sets an error and returns NULL if a symbol
// has neither a prior nor a value, if the index columns are inconsistent, or if a prior or a batch
// of data is of an unsupported kind.
const ModelGraph *build_model_graph(const Model *model);
// Returns the index of the variable `symbol` (theta[j] or sigma), or NO_VARIABLE.
int graph_find_variable(const ModelGraph *graph, Expr symbol);
// Returns the slot of a scalar variable or of an element such as theta[2] or theta["A"], or −1.
int graph_find_slot(const ModelGraph *graph, Expr symbol);
// Returns the variable that contains `slot`, and the symbol for which graph_find_slot gives `slot`.
const GraphVariable *graph_get_slot_variable(const ModelGraph *graph, int slot);
Expr graph_get_slot_symbol(const ModelGraph *graph, int slot);
// Returns whether the values that the states of `variable` omit can be probable under its prior,
// which has other unknowns.
bool graph_omits_probable_states(const ModelGraph *graph, const GraphVariable *variable);
// Returns the binding of `symbol` in `factor`, or NULL.
const SymbolBinding *factor_find_binding(const GraphFactor *factor, Expr symbol);
// Returns the symbols of `factor` that denote unknowns and occur in `e`.
ExprList factor_find_unknowns(const GraphFactor *factor, Expr e);
// Returns `e` with the data of `row` of `factor`, and the symbols of its slots, substituted.
Expr factor_bind_row(const ModelGraph *graph, const GraphFactor *factor, Expr e, int row);
// Returns the slot that the unknown `binding` denotes in `row`.
int binding_get_slot(const ModelGraph *graph, const SymbolBinding *binding, int row);
