// Draws of a quantity: any expression in the unknowns of a sampled model and in new observations.
#pragma once

#include "inference/mcmc/posterior_sample.h"
#include "query/statistic_draws.h"

// New observations and new group parameters, each given the unknowns and the earlier ones, and a
// replicate of the data.
typedef struct {
    int count;
    const Distribution **items;
    Replicate replicate;
} PredictiveList;

// Returns the distributions of one new observation `symbol` of `likelihood`, last, and of the new
// elements that it needs. Each of `names` is a covariate or an index with that element of `values`;
// an index that is not named denotes a new group. Sets an error and returns an empty list if a
// covariate has no value or a name is not in the model.
PredictiveList build_new_row_dists(const ModelGraph *graph, const Likelihood *likelihood,
                                   Expr symbol, ExprList names, ExprList values);
// Returns `e` with each reduction over a vector, such as max(theta), written out. If a vector
// remains, returns the list of the values for each of its elements.
Expr expand_vectors(const ModelGraph *graph, Expr e);
// Sets an error and returns false unless each symbol of `e` is a slot or one of `predictives`.
bool require_sampled_symbols(const ModelGraph *graph, PredictiveList predictives, Expr e);
// Fills `table` for the first `length` draws of `chains`, which are extended if necessary, and
// returns `e` in the symbols of its columns. Sets an error and returns NULL on failure.
Expr draw_inputs(const PosteriorSample *sample, Chains *chains, PredictiveList predictives, Expr e,
                 int length, DrawTable *table);
// Stores in `draws` the values of each of `quantities` in the first `length` draws of `chains`.
// Sets an error and returns false if one is not a finite number. If `has_event`, the first quantity
// is a condition, and where that is false such a value is stored as 0.
bool draw_quantities(const PosteriorSample *sample, Chains *chains, PredictiveList predictives,
                     ExprList quantities, bool has_event, int length, ChainValues *draws);
// Returns the value of `quantity` at the values `slots`, or NaN if it has none.
double evaluate_at_slots(const ModelGraph *graph, Expr quantity, const double *slots);
// Returns the order below which the moments of `quantity` are proved finite.
double bound_quantity_order(const PosteriorSample *sample, PredictiveList predictives,
                            Expr quantity);
