// Proves that a posterior is proper, and bounds the tails of its variables, before any sampling:
// draws from an improper posterior can pass every diagnostic.
//
// Each factor is either bounded by its maximum density or used to integrate out one location. What
// remains is a product of powers of the other variables, whose exponents are the orders below. A
// proper prior gives a proper posterior for almost all data; of the exceptions, exact linear fits
// to all or most rows, and ties in a mixture, are detected.
#pragma once

#include "inference/mcmc/sites.h"

// The posterior has E[t^k] < inf for k < `order`, and E[exp(k·t)] < inf for k < `rate`, where t is
// |x| at an infinite end of the range and the reciprocal of the distance to a finite one.
typedef struct {
    double order, rate;
} TailBound;

// Disjoint lists of sites, of which at least one, but it is not known which, bounds the posterior.
typedef struct {
    int count;
    SiteList *parts;
} SitePartition;

// The analyses given each joint state of the discrete variables; see conditioned_graph.h.
typedef struct {
    bool is_attempted;
    int count; // 0 unless every state gives a proper posterior
    const struct TailAnalysis **items;
} StateAnalyses;

typedef struct TailAnalysis {
    const ModelGraph *graph;
    TailBound (*bounds)[END_COUNT];     // by slot
    SiteList confining, one_sided;      // the sites with exponential tails and no unknown scale
    SitePartition log_scales;           // of a regression whose log scale is linear
    const struct TailAnalysis *centred; // that of centre_graph, or NULL
    StateAnalyses *states;              // see get_state_analyses; may be NULL
} TailAnalysis;

// The order that a finite variance proves: it includes 2, and says nothing of higher moments.
#define MAX_ORDER_FROM_VARIANCE 2.001

// Returns the analysis of `graph`. Returns NULL and sets an error that names the cause unless the
// posterior is proved proper: ERROR_UNDEFINED if it is improper, and ERROR_UNABLE if undecided.
const TailAnalysis *analyze_tails(const ModelGraph *graph, const Predictor *predictors);
// Returns an analysis that bounds no tail, for a posterior that is proved proper by other means.
TailAnalysis create_empty_analysis(const ModelGraph *graph);
// Returns the analyses of the states of `analysis`, which are made on first use. There are none if
// the states are too many.
StateAnalyses get_state_analyses(const TailAnalysis *analysis);
// Further random variables, such as new observations, with the orders of their moments.
typedef struct {
    ExprList symbols;
    const double *orders;
} KnownOrders;

// Returns an order k such that E|quantity|^j is finite for all j < k; 0 if nothing can be proved.
// `quantity` is in the symbols of the slots.
double bound_moment_order(const TailAnalysis *analysis, Expr quantity);
// Like bound_moment_order, for a `quantity` that may also contain the symbols of `known`.
double bound_extended_order(const TailAnalysis *analysis, Expr quantity, KnownOrders known);
