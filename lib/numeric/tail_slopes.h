// Numerical analysis of a tail from the slopes of its log, in a coordinate w that is about log x,
// so that a power of x has a constant slope. These are estimates from a few points, not proofs.
#pragma once

#include "runtime/truth.h"

enum { MAX_TAIL_SAMPLES = 7 };
// A smaller slope could be due to a power of log x, or to the error of the samples.
#define MIN_DECISIVE_SLOPE 0.04

// The log of a function at intervals of `step` in w. Each analysis needs at least four samples.
typedef struct {
    double step;
    int count;
    double logs[MAX_TAIL_SAMPLES];
} TailSamples;

// Bounds on an exponent; either may be infinite.
typedef struct {
    double min, max;
} SlopeInterval;

// A tail like x^power·(log x)^log_power. `log_power` is bounded only if `power` is at most 0.
typedef struct {
    SlopeInterval power, log_power;
} TailExponents;

// Returns bounds on the exponents of `tail`, whose last sample is at `last_w`. Those of `power` are
// equal if it is a simple fraction, and infinite if the slopes are too few or irregular.
TailExponents tail_estimate_exponents(const TailSamples *tail, double last_w);
// Returns whether a tail with `exponents` has a finite integral over w; UNKNOWN if their bounds
// allow both.
Truth are_exponents_integrable(TailExponents exponents);

// A model for extrapolation. At distance d in w it is e^(−rate·d)·(1 + d/origin)^power: a power of
// x times a power of log x.
typedef struct {
    double rate, power, origin;
} TailDecay;

// Returns the decay that matches `logs` at three `distances`, up to an additive constant.
TailDecay decay_fit(const double *distances, const double *logs, double origin);
// Returns the log of `decay` at `distance`.
double decay_evaluate_log(TailDecay decay, double distance);
// Returns the integral of `decay` from `distance` to infinity; inf if it diverges.
double decay_integrate_tail(TailDecay decay, double distance);
