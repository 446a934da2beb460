// The posterior of a problem on a dense, fixed Gauss–Legendre grid. It shares no code with the
// library, and searches for nothing.
#pragma once

#include "problem.h"

// A function of the parameter `t`, which is smooth except at t = `c`.
typedef double (*Quantity)(double t, double c);

// A grid node or a point mass.
typedef struct {
    double t, probability;
    double log_density; // of the posterior, up to a constant; NaN for a point mass
    double log_likelihood;
} Node;

// Tabulates the posterior of `problem`, which must outlive the calls below. Returns false if the
// data are impossible, or if two rules of different order disagree on the total mass.
bool tabulate_posterior(const Problem *problem);
// Returns the nodes, and stores their number in `count`.
const Node *list_nodes(int *count);
// Returns the posterior mean of `quantity`. Returns NaN if the two rules disagree, or if the ends
// of the grid contribute, as they do when the mean is infinite.
double compute_mean(Quantity quantity, double c);
// Returns P(t ≤ `c`), or NaN as compute_mean does.
double compute_cdf(double c);
// Returns a point near the quantile at `level`.
double estimate_quantile(double level);
