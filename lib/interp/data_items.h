// Evaluates the arguments of `observe` into a list of data items.
#pragma once

#include "interp/context.h"

typedef enum {
    ITEM_VALUES,  // `target` is a model symbol, and `value` a column
    ITEM_SUMMARY, // `target` is an expression in reductions or the sample size
    ITEM_CENSORED
} DataItemKind;

typedef struct {
    DataItemKind kind;
    Expr target, value;
    Range region;
    int position;
} DataItem;

typedef struct {
    int count;
    DataItem *items;
} DataItemList;

// Evaluates `context->statement` into `items`, and loads any files. Sets an error and returns
// false if an item is invalid.
bool evaluate_data_items(Context *context, DataItemList *items);
// Appends an ITEM_VALUES item to `items`. Returns false, with an error at `position`, if `value` is
// NULL or not numeric, or `target` is repeated.
bool add_data_values(DataItemList *items, Expr target, Expr value, int position);
// Returns `value` as an EX_COLUMN called `name`. Sets an error and returns NULL unless `value` is a
// finite number or a non-empty list of them.
Expr convert_to_column(const char *name, Expr value);

// Returns the symbols that may be given with an observation: the other symbols of its distribution,
// and the covariates of a group-level prior.
ExprList collect_associated_symbols(const Likelihood *likelihood);
