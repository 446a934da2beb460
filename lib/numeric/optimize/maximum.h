// Numerical maximisation of a function of several variables.
#pragma once

#include "expr/assumptions.h"

typedef enum {
    MAXIMUM_NOT_FOUND,
    MAXIMUM_INTERIOR,
    MAXIMUM_AT_BOUNDARY, // the function increases up to a bound, which may be infinite
    MAXIMUM_UNBOUNDED,   // the function tends to infinity at a finite bound
    MAXIMUM_UNCERTIFIED, // a higher value than that at `point` could not be excluded
} MaximumKind;

typedef struct {
    MaximumKind kind;
    const double *point; // one value for each variable
    double value;
    bool is_tied;  // another point has the same value
    bool is_local; // the proof does not cover the whole range
    int pole_axis; // for MAXIMUM_UNBOUNDED, the variable that is at its bound
} Maximum;

// Maximises `log_function` over `count` `variables`, and proves by concavity or by branch and bound
// that no value is higher, or sets `is_local`. A range may depend on earlier variables. The kind is
// MAXIMUM_NOT_FOUND if the search does not converge.
Maximum find_global_maximum(Expr log_function, int count, const Variable *variables);
// Maximises a unimodal `log_function` from one start. The kind is MAXIMUM_NOT_FOUND if the search
// does not converge.
Maximum find_unimodal_maximum(Expr log_function, int count, const Variable *variables);
