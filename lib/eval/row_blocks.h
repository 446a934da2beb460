// A partition of the rows of some columns into blocks of similar rows, each with its bounding box.
#pragma once

#include "eval/estimate.h"

#include <stddef.h>

enum { INITIAL_DEPTH = 6, MAX_EXACT_ROWS = 1 << INITIAL_DEPTH };

typedef struct RowBlock {
    size_t first, row_count;
    Interval *bounds; // of each column
    bool is_exact;    // all its rows are equal
    double error;     // set by the caller, to select the blocks that row_blocks_split divides
    struct RowBlock *halves; // NULL until row_blocks_get_halves creates them
    struct FlatTerms *flat;  // for the caller; NULL in a new block
} RowBlock;

typedef struct {
    int column_count;
    double **columns; // copies, reordered so that the rows of each block are adjacent
    Interval *ranges; // of each whole column
    int count;
    RowBlock *items;
} RowBlocks;

// Returns at most MAX_EXACT_ROWS blocks of the `row_count` rows of `columns`; a sample with no more
// rows than that has only exact blocks.
RowBlocks row_blocks_create(const double *const *columns, int column_count, size_t row_count);
// Returns the two halves of the inexact `block`, without changing the partition `blocks`.
RowBlock *row_blocks_get_halves(const RowBlocks *blocks, RowBlock *block);
// Returns false, with an error set, if `block` takes long to divide and Ctrl-C was pressed.
bool row_block_poll_interrupt(const RowBlock *block);
// Divides in two each inexact block of `blocks` whose error is at least `min_error`.
void row_blocks_split(RowBlocks *blocks, double min_error);
