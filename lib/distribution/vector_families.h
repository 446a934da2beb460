// The Dirichlet and multinomial families. A vector of k elements with a fixed total is represented
// by its first k − 1 elements p[1], p[2], ...; the last is the total minus their sum.
#pragma once

#include "distribution/family.h"

enum { MAX_CATEGORIES = 50 };

// Returns a family with `count` `parameters` and no univariate density.
Family *create_vector_family(const char *name, const char *alias, const char *description,
                             int count, const Variable *parameters);
// Each returns the singleton family, with the parameters shown.
const Family *get_dirichlet_family(void);   // (alpha), a list
const Family *get_multinomial_family(void); // (n, p), where p is a list

// Returns the symbols `name`[1], ..., `name`[`length` − 1].
ExprList vector_create_symbols(const char *name, int length);
// Returns the list of `symbols` followed by `total` minus their sum.
Expr vector_append_remainder(ExprList symbols, Expr total);

// Each returns the distribution of `symbols`, which has one element fewer than the list argument.
// Sets an error and returns NULL if an argument is out of range or `probabilities` do not sum to 1.
const Distribution *dist_create_dirichlet(Expr alpha, ExprList symbols,
                                          const Assumptions *assumptions);
const Distribution *dist_create_multinomial(Expr trials, Expr probabilities, ExprList symbols,
                                            const Assumptions *assumptions);
// Returns the distribution of a category number, starting at 1, with a single mass function. Sets
// an error and returns NULL unless at least two of `probabilities` are nonzero.
const Distribution *dist_create_categorical(Expr probabilities, Expr symbol,
                                            const Assumptions *assumptions);
// Like dist_create_categorical, but returns a mixture of point masses, as a prior is.
const Distribution *dist_create_allocation(Expr probabilities, Expr symbol,
                                           const Assumptions *assumptions);
// Returns the range constraints on the `arguments` of the Dirichlet or multinomial `family`.
Constraints vector_get_constraints(const Family *family, const Expr *arguments);
// Returns the list of the means of the variables of `dist`, in order, or NULL if they may not
// exist.
Expr vector_compute_mean(const Distribution *dist);
