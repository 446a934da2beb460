// Linear algebra on sites: the rows of factors that depend on the location variables β only through
// one linear form aᵀβ + c. Which directions of β the sites confine decides whether β integrates
// out.
#pragma once

#include "inference/mcmc/decay.h"

typedef struct {
    int count;
    const int *slots;
    const double *coefficients;
    double offset;
    Decay decays[END_COUNT]; // as the linear form tends to −inf and to inf
} Site;

typedef struct {
    int count;
    const Site **items;
} SiteList;

// Returns the form of the linear `predictor` in `row`, with no decays.
Site create_site(const ModelGraph *graph, const Predictor *predictor, int row);
// Returns the largest coefficient of each slot in the linear `predictors`, or 1 if it has none.
const double *measure_magnitudes(const ModelGraph *graph, const Predictor *predictors);

// The span of linear forms, in row echelon form.
typedef struct Span Span;

// Returns an empty span over `slot_count` slots. `magnitudes` has a typical coefficient of each.
Span *span_create(int slot_count, const double *magnitudes);
// Adds the form of `site` to `span`. Returns false if it was in the span already; then sets
// `is_contradicted`, unless it is NULL, if the forms cannot all be 0.
bool span_add(Span *span, const Site *site, bool *is_contradicted);
// Returns the slot s if the form of `site` is, modulo `span`, a nonzero multiple of β[s], and
// stores the sign of that multiple; otherwise returns −1.
int span_find_sole_slot(Span *span, const Site *site, int *sign);
// Returns whether `span` contains the form β[`slot`].
bool span_has_slot(Span *span, int slot);
// Returns the greatest number of `sites` whose forms are found to be 0 at one point, by a seeded
// random search. It reliably finds such a set if that has half of the sites or more.
int count_consistent_sites(SiteList sites, int slot_count, const double *magnitudes);
// Returns whether there are weights λ with Σ λ·a = `tilt` over `sites`, each strictly between minus
// the site's lower rate and its upper rate. Then the sites times exp(tiltᵀβ) still decay in every
// direction that they span. `tilt` has a value for each slot, or is NULL for 0.
bool can_absorb_tilt(SiteList sites, int slot_count, const double *tilt);
