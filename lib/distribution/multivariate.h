// The multivariate normal, Wishart and inverse Wishart families. A vector is represented by its
// elements theta[1], theta[2], ..., and a symmetric matrix by its entries Sigma[i,j] with i ≤ j.
#pragma once

#include "distribution/family.h"

// The inverse of a matrix of symbols has about size! terms in each entry.
enum { MAX_VECTOR_LENGTH = 12, MAX_SYMBOLIC_MATRIX_SIZE = 4 };

// Each returns the singleton family, with the parameters shown.
const Family *get_multivariate_normal_family(void); // (mean, cov)
const Family *get_wishart_family(void);             // (df, scale)
const Family *get_inverse_wishart_family(void);     // (df, scale)
// Returns the one of those three that has the name or alias `name`, or NULL.
const Family *find_multivariate_family(const char *name);
// Return whether `family`, which may be NULL, is one of the three, or one of the last two.
bool is_multivariate_family(const Family *family);
bool is_wishart_family(const Family *family);

// Return the list of `name`[1], ..., `name`[`size`], or the symmetric matrix of `name`[i,j].
Expr create_symbol_vector(const char *name, int size);
Expr create_symbol_matrix(const char *name, int size);
// Returns the variables of the multivariate `dist` as a list or a symmetric matrix.
Expr multivariate_get_value(const Distribution *dist);
// Returns the name of that vector or matrix as a symbol, or NULL if its elements are named
// separately.
Expr multivariate_get_name(const Distribution *dist);
// Returns the vector or the matrix `array` times the scalar `factor`.
Expr scale_array(Expr array, Expr factor);
// Returns the list `array` as theta, Sigma/k or Omega^-1 if it is a whole vector of symbols, or a
// multiple or the inverse of a whole matrix of them. Returns any other expression unchanged.
Expr abbreviate_array(Expr array);
// Returns `symbols` with the name of each matrix of which they have all the entries in their place.
ExprList abbreviate_matrix_entries(ExprList symbols);
// Returns the distinct entries of the symmetric `matrix`, diagonal first, each with the range that
// keeps it positive definite given the earlier ones. Stores their number in `count`.
Variable *list_matrix_variables(Expr matrix, int *count);

// Returns the constraints on the `arguments` of `family`, whose matrix must be positive definite.
Constraints multivariate_get_constraints(const Family *family, const Expr *arguments);
// Returns the distribution of `value`, a list or symmetric matrix of symbols of the size of
// `arguments`. Sets an error and returns NULL if an argument is out of range.
const Distribution *dist_create_multivariate(const Family *family, const Expr *arguments,
                                             Expr value, const Assumptions *assumptions);
// Returns the list of the means of the variables of `dist`, or NULL unless they are known to exist.
Expr multivariate_compute_mean(const Distribution *dist);
// Returns the distribution of the variable `symbol` of `dist` given the earlier ones, if `dist` is
// a multivariate normal; otherwise `dist`.
const Distribution *normal_condition_on_earlier(const Distribution *dist, Expr symbol);
// Returns `dist` as the product of those conditionals, if it is a multivariate normal with more
// variables than quadrature covers; otherwise NULL.
const Distribution *factorize_normal(const Distribution *dist);
// Returns the improper InvWishart(`df`, 0) of the matrix of symbols `matrix`, whose kernel is a
// power of its determinant.
const Distribution *dist_create_improper_wishart(Expr df, Expr matrix,
                                                 const Assumptions *assumptions);
// Returns c if `normal` is a multivariate normal whose covariance is c times the matrix of the
// inverse Wishart `prior`, or c times the inverse of that of the Wishart `prior`; otherwise NULL.
Expr find_covariance_multiple(const Distribution *normal, const Distribution *prior);
// Returns the trace of the product of the symmetric matrices `a` and `b`.
Expr compute_product_trace(Expr a, Expr b);
