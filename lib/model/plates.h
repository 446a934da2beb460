// Plates: parameters with one element per group, such as theta[j], and the index symbols that
// select an element, such as the g[i] of theta[g[i]].
#pragma once

#include "model/model.h"

enum { MAX_NUMERICAL_DIMENSIONS = 2 }; // of quadrature
// The likelihood of a normal linear model with more is not expanded into its sums of products.
enum { MAX_EXACT_COEFFICIENTS = 12 };

// Returns j, the subscript of an arbitrary element of a vector over groups.
Expr get_group_subscript(void);
// Returns theta[j] if `symbol` is theta with any subscript, otherwise `symbol`.
Expr get_vector_symbol(Expr symbol);
// Returns the free symbols of `dist`, followed by the index symbols in their subscripts.
ExprList dist_find_symbols_and_indices(const Distribution *dist);
// Returns whether a likelihood or a prior of `model` contains a subscripted symbol.
bool model_has_plates(const Model *model);
// Returns the prior of a parameter with one element for each row, such as theta[i], or NULL if
// `model` has none or has subscripted symbols.
const Prior *find_group_prior(const Model *model);
// Returns the first likelihood that contains that parameter, or NULL.
const Likelihood *find_group_likelihood(const Model *model);
// Returns whether the values of `symbol` select the elements of a vector of `model`.
bool model_is_index(const Model *model, Expr symbol);
// Returns `constraints` extended with those that plates imply: an index is a positive integer, and
// a constraint on theta[g[i]] also applies to theta[j].
Constraints add_plate_constraints(const Model *model, Constraints constraints);
// Returns `prior` with each index i replaced by j if `model` uses its variable as a vector over
// groups. Sheets write either letter, so only that use tells groups from observations.
Prior convert_prior_to_groups(const Model *model, Prior prior);
// Sets `draft->subscripted`, and applies convert_prior_to_groups to the priors of `draft`.
void resolve_plates(Model *draft);
// Returns the indexed parameter of which `symbol` is one element, as theta[2] and theta["A"] are,
// or NULL.
Expr model_find_vector(const Model *model, Expr symbol);
// Returns the parameters `name`[1], `name`[2], ... that the likelihoods of `model` name one by one.
ExprList model_find_numbered_parameters(const Model *model, const char *name);
// Returns `model` with the EX_COLUMN `column` appended to the data of the vector `symbol`.
const Model *model_add_group_column(const Model *model, Expr symbol, Expr column);
// Returns the number of continuous parameters for which the data have no sufficient statistics.
int count_irreducible_parameters(const Model *model);
// Returns the number of unbounded parameters if every likelihood is normal, else 0.
int count_normal_coefficients(const Model *model);
// Returns whether that number exceeds MAX_EXACT_COEFFICIENTS.
bool has_many_coefficients(const Model *model);
// Returns whether `model` is known to be beyond closed forms and quadrature without an attempt: it
// has plates, or more than two of its parameters have no sufficient statistics or need a
// separate update for each of very many discrete values, or it shrinks many regression
// coefficients.
bool model_requires_sampling(const Model *model);
