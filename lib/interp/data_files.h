// Loads the files that `observe ... from` names.
#pragma once

#include "interp/data_items.h"

typedef struct {
    Expr target;
    const AstNode *item;     // its `file` clause
    const AstNode *selector; // the header or position of its column; may be NULL
} FileColumn;

typedef struct {
    int count;
    FileColumn *items;
} FileColumnList;

// Appends to `items` the values of `columns`, and of the covariates and constants that their
// likelihoods use and that `items` lacks. Sets an error and returns false if a file cannot be read.
bool load_data_files(Context *context, FileColumnList columns, DataItemList *items);
