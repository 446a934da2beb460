// Full conditionals: the distribution of each parameter given all the others and the data.
#pragma once

#include "model/model.h"

typedef struct {
    const Distribution *dist;
    const Distribution *untruncated; // the family of which `dist` is a truncation; may be NULL
    const Message *given;            // the conditioning variables
    const Message *note; // defines its counts and its sums over selected rows; may be NULL
    ExprList weights;    // for an indexed parameter with a few values: their unnormalised masses
    // `dist` in matrix notation or in sums, to be shown in its place; may be NULL.
    const Message *statement;
    bool has_data; // `dist` has the values of those sums, so it is shown too
} Conditional;

typedef struct {
    int count;
    Conditional *items;
    const Message *definitions; // of the symbols that several may use, such as J; may be NULL
} ConditionalList;

// Returns one conditional per parameter that has a prior, and adds one step for each to `steps`.
// The components of a Dirichlet share one, as do those of a conjugate vector or matrix.
// Models with indexed parameters use symbolic data. Sets
// an error and returns an empty list on failure.
ConditionalList derive_full_conditionals(const Model *model, Derivation *steps);
