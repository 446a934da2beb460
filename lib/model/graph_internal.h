// What the files that build a factor graph share.
#pragma once

#include "model/graph.h"

enum { MAX_SLOTS = 5000 };

// The rows of one factor: their positions in a likelihood, or the elements of a vector over groups.
typedef struct {
    const Likelihood *likelihood; // NULL for groups and for a scalar prior
    int count;
    const int *positions;
    int vector; // the variable whose groups the rows are, or NO_VARIABLE
} RowSet;

// The rows of the first likelihood that uses a variable, and its element in each of them.
typedef struct {
    const Likelihood *likelihood;
    int *elements; // −1 where it is not known
} RowMap;

typedef struct {
    ModelGraph *graph;
    const Model *model;
    RowMap *row_maps; // by variable
} GraphBuilder;

// Return the zero-based element of `vector` that has this `label`, or that the name of `symbol`
// selects; −1 if there is none.
int variable_find_label(const GraphVariable *vector, const char *label);
int variable_parse_element(const GraphVariable *vector, Expr symbol);
// Returns the values of `symbol` in all the rows of `likelihood`, which has data, or NULL.
const Column *find_likelihood_column(const Likelihood *likelihood, Expr symbol);
// Returns the data of the vector `symbol` over groups, or NULL.
const Column *find_group_column(const Model *model, Expr symbol);
// Appends to `factor` the binding of `symbol` in `rows`, and extends a vector to the elements that
// they select. Sets an error and returns false if `symbol` has no valid data.
bool graph_bind_symbol(GraphBuilder *builder, GraphFactor *factor, RowSet rows, Expr symbol);
