// Evaluates the clauses that several commands share. Each function sets an error when it returns
// false or NULL.
#pragma once

#include "commands/commands.h"
#include "interp/query_target.h"
#include "plot/series.h"

// Applies [FAMILY] [for PARAMS], storing the parameters in `selected`. Fails if the model then has
// no likelihood.
bool evaluate_selection(Context *context, ExprList *selected);
// Evaluates the statement's NAME = EXPR, ... into `new_symbols` and `formulas`. Fails if a name is
// already in use.
bool evaluate_transformations(Context *context, ExprList *new_symbols, ExprList *formulas);
// Stores the query for the quantity `node` in `query`, and returns its distribution.
const Distribution *evaluate_query_dist(Context *context, const AstNode *node, Query **query);

typedef struct {
    const Likelihood *likelihood;
    Expr symbol; // the new observation
    const Distribution *parameter_dist;
    const Distribution *sampling_dist; // of `symbol`, given the parameters
} Prediction;

// Fills `prediction` from the clauses `variable` and `at` of `node`. `use_prior` ignores the data.
bool evaluate_prediction(Context *context, const AstNode *node, bool use_prior,
                         Prediction *prediction);

// Checks that each `to "FILE"` clause of `statement` names a supported image format.
bool check_plot_paths(const AstNode *statement);
// Fits the axes of `plot` and saves it to the file in the statement's last `to` clause, or adds it
// to the report if there is none. `plot` may be NULL if an error is set.
bool output_plot(Context *context, Plot *plot);
// Outputs `count` `series` as one plot. `title` may be NULL.
bool output_series(Context *context, PlotSeries *const *series, int count, const Message *title);
