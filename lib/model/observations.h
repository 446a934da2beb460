// The data of a likelihood, stored in batches, and the values assigned to constants.
#pragma once

#include "model/model.h"

typedef enum { BATCH_VALUES, BATCH_SUMMARY, BATCH_CENSORED } BatchKind;

typedef struct {
    BatchKind kind;
    size_t rows;
    ExprList constants, values;  // constants with a single value for all rows, and those values
    ExprList names, columns;     // the per-row variables, and their EX_COLUMN nodes
    ExprList statistics, totals; // for a summary: sample reductions and their values
    Range region;                // the interval that contains a censored observation
} Batch;

// A linked list of batches, newest first. Adjacent compatible batches of similar size are merged,
// which keeps the list short.
typedef struct Observations {
    Batch batch;
    size_t rows; // in this batch and all older ones
    const struct Observations *next;
    struct LogLikelihoodCache *cache;
} Observations;

// The log-likelihood of a batch and all older ones; valid while `dist` is the likelihood's
// distribution.
typedef struct LogLikelihoodCache {
    const Distribution *dist;
    LogLikelihood loglik;
} LogLikelihoodCache;

// Assigns `value` to the constant `symbol` for later batches and for earlier ones that had no
// value. Sets an error and returns NULL if `value` is invalid.
const Model *model_set_constant(const Model *model, Expr symbol, Expr value);
// Add one `batch`, or `count` `batches`, to the likelihood at `index`. Set an error and return NULL
// if the data are impossible under the model.
const Model *model_add_batch(const Model *model, int index, Batch batch);
const Model *model_add_batches(const Model *model, int index, int count, const Batch *batches);
// Returns `model` with `column` stored as the values of `covariate` for later observations.
const Model *model_set_design_column(const Model *model, int index, Expr covariate, Expr column);
// Removes the values of `symbols`, constants that have become parameters, from `draft` and its
// batches.
void remove_known_values(Model *draft, ExprList symbols);

// Sets `batches` to an array of the batches, oldest first, and returns their count.
int list_batches(const Observations *newest, const Observations ***batches);
// Returns `e` with each constant replaced by its value in the zero-based `row`.
Expr substitute_row_constants(const Likelihood *likelihood, Expr e, size_t row);
// Returns the value of `constant` in `batch`, or NULL if it has none or varies by row.
Expr batch_get_constant(const Batch *batch, Expr constant);
// Returns whether `a` and `b` are of one kind and, if censored, have limits on the same sides.
bool batches_have_same_form(const Batch *a, const Batch *b);
// Returns whether `a` and `b` are censored rows that differ only in numeric limits and covariates,
// or short batches of values with the same constants.
bool can_stack_batches(const Batch *a, const Batch *b);
// Returns `count` such `batches` as one. Each finite limit of a censoring region is then a column.
Batch stack_batches(int count, const Batch *const *batches);
// Returns `count` rows of a BATCH_VALUES batch, starting at row `first`.
Batch batch_slice_rows(const Batch *batch, size_t first, size_t count);
// Returns `e` with the constants and columns of `batch` substituted. A one-row column is
// substituted as a scalar.
Expr batch_substitute(const Batch *batch, Expr e);
// Returns `range` with batch_substitute applied to its bounds.
Range batch_substitute_range(const Batch *batch, Range range);
// Returns `e` with each statistic of the summary `batch` replaced by its value.
Expr summary_substitute(const Batch *batch, Expr e);
