// A random one-parameter problem, as priori source text and as independent C functions.
#pragma once

#include <stdbool.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))

// The values that a likelihood allows its parameter t. WINDOW is a drawn interval.
typedef enum { DOMAIN_UNIT, DOMAIN_POSITIVE, DOMAIN_REAL, DOMAIN_WINDOW } Domain;

// The distribution of y given t, a covariate x and a constant c.
typedef struct {
    const char *text; // in t and x[i], with # for c
    Domain domain;
    double constants[3]; // the values from which c is drawn
    // Returns the log density, up to a term that does not depend on t.
    double (*log_density)(double y, double x, double c, double t);
    double (*draw)(double x, double c, double t);
} Likelihood;

typedef struct {
    const char *name;
    double (*density)(double t, double a, double b);
} PriorFamily;

// A point mass at `a` if `family` is NULL.
typedef struct {
    const PriorFamily *family;
    double weight, a, b;
} PriorComponent;

enum { MAX_ROWS = 60, MAX_COMPONENTS = 4 };

typedef struct {
    const Likelihood *likelihood;
    double constant;
    int row_count;
    double x[MAX_ROWS], y[MAX_ROWS];
    int component_count;
    PriorComponent components[MAX_COMPONENTS];
    double lo, hi; // the range of t
    bool is_truncated;
    double centre; // the value of t that generated the data
} Problem;

// Restarts the random stream of the functions below.
void seed_random(unsigned long seed);
// Returns a uniform draw from (lo, hi).
double draw_between(double lo, double hi);
// Returns a uniform draw from 0 to `count` − 1.
int draw_index(int count);
#define DRAW_FROM(...)                                                                             \
    ((const double[]){__VA_ARGS__})[draw_index(COUNT_OF(((const double[]){__VA_ARGS__})))]
// Returns `value` rounded to `digit_count` significant digits.
double round_significant(double value, int digit_count);

// Returns the table of likelihoods, and stores its length in `count`.
const Likelihood *list_likelihoods(int *count);
// Returns a random problem.
Problem draw_random_problem(void);
// Returns the declarations of `problem`. If `is_symbolic`, the constant and the arguments of the
// first prior component are the symbols c, a and b.
const char *format_model(const Problem *problem, bool is_symbolic);
// Returns the `observe` statement for the data.
const char *format_observations(const Problem *problem);
// Returns `let` statements that give each symbol of the symbolic model its value.
const char *format_bindings(const Problem *problem);

// Returns the log-likelihood at `t`, up to a constant; −inf where the data are impossible.
double compute_log_likelihood(const Problem *problem, double t);
// Returns the weighted density of the continuous prior components at `t`.
double compute_prior_density(const Problem *problem, double t);
