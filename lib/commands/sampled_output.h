// What the commands show of a posterior that is sampled. Each function sets an error when it
// returns false or NULL.
#pragma once

#include "interp/sampled_queries.h"
#include "plot/scene.h"

// Returns the name in JSON and CSV of a parameter, which may be a transformed one such as s^2.
const char *format_symbol_key(Expr symbol);
// Returns format_symbol_key(`quantity`), or for a formula "row" followed by `row_number`.
const char *format_quantity_key(Expr quantity, int row_number);
// Tabulates the quantities in `clause` or, if that is NULL, the scalar parameters.
bool report_sampled_summary(Context *context, const AstNode *clause);
// Says whether the posterior is proper, and tabulates it as report_sampled_summary does.
bool report_sampled_posterior(Context *context, const AstNode *clause);
// Returns the query for a new observation, from the clauses `variable` and `at` of `node`.
Query *build_prediction_query(Context *context, const AstNode *node);
// Tabulates the quantity of `query`, which may be NULL if an error is set.
bool report_sampled_query(Context *context, const Query *query);
// Returns `count` draws of each scalar in the quantity of `query`. Stores those scalars in the
// empty `quantities`, and their diagnostics in the zeroed `worst`.
double **simulate_sampled_query(Context *context, const Query *query, int count,
                                ExprList *quantities, SampledEstimate *worst);
// Returns the `statistic` of the posterior of `quantity`, with no digit beyond its Monte Carlo
// error, and updates `worst`. `probability` is that of a quantile.
Expr estimate_table_entry(const Context *context, Expr quantity, Statistic statistic,
                          double probability, SampledEstimate *worst);
// Returns the list of the scalar parameters, with all of a probability vector, or of the vectors if
// there are none.
Expr list_scalar_parameters(const Model *model);
// Adds the estimated density of the quantity of `query`, which may be NULL if an error is set.
bool add_sampled_series(const Context *context, const Query *query, const char *role, Scene *scene);
// Shades a credible region of `series` as shade_credible_region does, by sampling if necessary.
bool shade_posterior_region(const Context *context, PlotSeries *series, bool is_hpd, Expr level);
// Returns the query for the posterior of `quantity`, which may be NULL if an error is set.
Query *create_posterior_query(Expr quantity);
