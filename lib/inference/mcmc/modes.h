// Finds the modes of a target by Newton's method from many starting points, and follows its ridges.
#pragma once

#include "inference/mcmc/cholesky.h"
#include "inference/mcmc/start_points.h"

// A local maximum, with its Laplace approximation.
typedef struct {
    double *point;
    double log_density, log_mass;
    Cholesky *precision;
    int hit_count; // of the searches that ended here
} PosteriorMode;

typedef struct {
    int count;
    PosteriorMode *items; // those that could affect a variance, in decreasing order of mass
    bool is_complete;     // every major mode was found so often that another is unlikely
} PosteriorModes;

// A point on a ridge, which stands for the fraction `mass` of the posterior.
typedef struct {
    const double *slots;
    double mass;
    int coordinate; // along which it was found; the points of each one cover the whole posterior
} RidgePoint;

typedef struct {
    int count;
    RidgePoint *items;
} RidgePoints;

// Moves `point` to a local maximum, and returns it; `precision` is NULL on failure.
PosteriorMode find_local_mode(Target *target, double *point);
// Like find_local_mode, but a coordinate does not move if its element of `is_fixed` is true. The
// precision is the identity in those coordinates.
PosteriorMode find_conditional_mode(Target *target, double *point, const bool *is_fixed);
// Returns the modes of `target`. The list is empty on failure, when an error may be set.
PosteriorModes find_posterior_modes(Target *target, StartGenerator *starts);
// Returns whether the first two modes are equally high, as when labels can be switched.
bool has_symmetric_modes(PosteriorModes modes);
// Returns the conditional maxima of `target` as each coordinate in turn moves away from `mode`.
RidgePoints follow_ridges(Target *target, const PosteriorMode *mode);
