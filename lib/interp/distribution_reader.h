// The state shared by the files that evaluate a distribution. Each function that returns a
// distribution sets an error and returns NULL if its input is invalid.
#pragma once

#include "interp/context.h"

typedef struct {
    Context *context;
    const NameBinding *variables;
    const Assumptions *assumptions; // those of the model
    Expr symbol;
    ExprList symbols;         // the elements of a Dirichlet, if the left side lists them
    const Model *outer_model; // may already define the length of a vector parameter
    bool is_likelihood;
    const AstNode *declaration; // the statement, for its side conditions; may be NULL
    Constraints constraints;
    const Definition *definitions; // names inferred to be vectors, or their last elements
    const char *unsized_vector;
} DistributionReader;

// Returns a reader for a distribution of `symbol`, with `variables` in scope.
DistributionReader dist_reader_create(Context *context, Expr symbol, const NameBinding *variables);
// Records `constraints`, and stores in `assumptions` the ranges that they imply. Sets an error and
// returns false if they cannot hold.
bool dist_reader_constrain(DistributionReader *reader, Constraints constraints,
                           const Assumptions **assumptions);
// Evaluates a `distribution` clause.
const Distribution *dist_reader_evaluate(DistributionReader *reader, const AstNode *clause);
// Evaluates the density or mass function `formula` over `range`, and checks that it is one.
const Distribution *evaluate_density(DistributionReader *reader, Expr formula, Range range);
// Returns `base` truncated to `range`.
const Distribution *truncate_to_range(DistributionReader *reader, const Distribution *base,
                                      Range range);
// Evaluates a call to `family` with positional or named arguments.
const Distribution *evaluate_family_call(DistributionReader *reader, const Family *family,
                                         const AstNode *node);
// Evaluate Discrete(VALUES, WEIGHTS) and Point(VALUE) respectively.
const Distribution *evaluate_discrete_call(DistributionReader *reader, const AstNode *call);
const Distribution *evaluate_point_call(DistributionReader *reader, const AstNode *call);
// Evaluates a call to Dirichlet or Multinomial.
const Distribution *evaluate_vector_call(DistributionReader *reader, const Family *family,
                                         const AstNode *call);
// Assigns the arguments of `call` to the NULL-terminated parameter names `slots`. Unassigned
// elements of `arguments` stay NULL. Sets an error and returns false if one has no slot.
bool match_arguments(const AstNode *call, const char *const *slots, const AstNode **arguments);
// Returns the name of `argument` if it has the form NAME = VALUE, otherwise NULL.
const char *get_argument_name(const AstNode *argument);

// Returns whether `node` is a call to a family, or a weighted sum of such calls.
bool is_distribution_node(const Context *context, const AstNode *node);
// Returns the distribution of `symbol` that `node` denotes: a `distribution` clause, a family call
// or a mixture. Sets an error and returns NULL if it is invalid.
const Distribution *evaluate_distribution(Context *context, const AstNode *node, Expr symbol,
                                          const NameBinding *variables);
// If the weights of `components` are w[1], ..., w[k], defines w as a probability vector and
// replaces w[k] by 1 minus the others.
void complete_mixture_weights(DistributionReader *reader, ComponentList components);
