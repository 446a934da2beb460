// What each factor of a graph contributes to the analysis of tail_orders.h.
#pragma once

#include "inference/mcmc/tail_orders.h"

// The order of a variable that is known to be integrable and no more.
#define MIN_TAIL_ORDER 1e-9

// A site widens like t^power as `slot` tends to `end`. Unless it is used to integrate out a
// location, it adds `gain` to the order there. The sites of one multivariate row share their
// effects.
typedef struct {
    int slot;
    RangeEnd end;
    double power, gain;
} ScaleEffect;

typedef struct {
    Site site;
    double order; // of the moments of its linear form, given its scales
    int scale_count;
    ScaleEffect *scales;
} ScaledSite;

// Sites that are used together: those with the same first scale, or of the same kind if they have
// none.
typedef struct {
    int key, count;
    ScaledSite **sites;
} SiteClass;

// The keys of the classes with no scale; any other key is the index of a variable.
enum { CLASS_CONFINING = -1, CLASS_ONE_SIDED = -2, CLASS_HEAVY = -3 };

typedef struct {
    const ModelGraph *graph;
    TailBound (*bounds)[END_COUNT]; // by slot, if no site is used to integrate out a location
    int class_count;
    SiteClass *classes;
    const double *magnitudes; // for each slot, its largest coefficient
    SitePartition log_scales;
    bool has_other_factors; // some factor that contains a location is not among the sites
    int fitted_slot; // a scale whose order an exact fit to most rows has made negative, or −1
    int tied_slot;   // a scale whose order ties in the data have reduced, or −1
} TailEvidence;

// Appends `site` to the class `key`.
void add_site(TailEvidence *evidence, int key, ScaledSite site);
// Adds the decay of `log_density` in the rows of `factor`. Its only unknown, `symbol`, is not a
// location. Sets an error and returns false if it is an improper prior whose decay is not found.
bool add_univariate_factor(TailEvidence *evidence, const GraphFactor *factor, Expr log_density,
                           Expr symbol);
// Collects the evidence of all factors. Sets an error and returns false if one cannot be bounded.
bool collect_tail_evidence(TailEvidence *evidence, const Predictor *predictors);
