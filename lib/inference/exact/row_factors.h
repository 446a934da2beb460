// The factors of a model's joint density in symbols, each a product over a set of rows, and their
// restriction to the rows that contain given parameters.
#pragma once

#include "model/model.h"

// The product of `density` over `size` rows.
typedef struct {
    Expr variable; // the first variable of the factor's distribution
    Expr density, size;
    Expr selection; // the condition that selects its rows, such as g[i] = j; NULL for all rows
    const char *subscript; // names the selected rows, as the j of n[j] does
    const Assumptions *assumptions;
    const Message *note;      // defines the symbols that the factor introduces; may be NULL
    const Distribution *dist; // of one row, before any selection or censoring
} RowFactor;

typedef struct {
    int count;
    RowFactor *items;
} RowFactorList;

// Returns the factor of `likelihood`, in which an indicator weights any censored rows. Sets an
// error and returns a NULL `density` if their probability has no closed form.
RowFactor build_likelihood_factor(const Model *model, const Likelihood *likelihood);
// Returns the factor of `prior`, with one row for each element of an indexed parameter. Sets an
// error and returns a NULL `density` if it has point masses that are not integers.
RowFactor build_prior_factor(const Model *model, const Distribution *prior);
// Returns `dist`, the prior of a vector over groups, for the element j alone.
const Distribution *restrict_to_element(const Distribution *dist);
// Returns the parts of `factor` that contain the variables of `prior`. For the prior of an indexed
// parameter they are those of one element. Sets an error if a row has a particular element, such as
// a[1], or too many.
RowFactorList select_factor_rows(const Model *model, RowFactor factor, const Distribution *prior);
// Returns `e` where the indexed discrete parameter `latent` has the integer value `state`, so that
// m[z[i]] becomes m[`state`].
Expr substitute_latent_state(Expr e, Expr latent, Expr state);
// Returns `model` with a latent allocation for each sample from a mixture, or `model` itself if it
// has no such sample. Appends the definitions of the allocations to `*note`.
const Model *model_add_allocations(const Model *model, const Message **note);
