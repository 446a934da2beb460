// Statements about a linear model in matrix symbols, which `assume X matrix` introduces.
#pragma once

#include "inference/exact/linear_model.h"
#include "interp/context.h"

typedef struct MatrixModel {
    ExprList matrices;          // the symbols that are assumed to be matrices
    const char *data, *unknown; // the names of the two vectors; NULL if there is no likelihood
    const char *design;         // the one matrix that is not symmetric; may be NULL
    MatrixNormal likelihood, prior;
    bool has_prior;
} MatrixModel;

// Records that `name` is a matrix. Sets an error and returns false if it is in use as a scalar.
bool assume_matrix(Context *context, const char *name);
// Returns whether `context->statement` contains a matrix symbol, or is about a model in them.
bool is_matrix_statement(const Context *context);
// Runs such a statement. Sets an error and returns false if it is invalid or unsupported.
bool run_matrix_statement(Context *context);
