// Builds blocks of rows as the leaves of a k-d tree.
#include "eval/row_blocks.h"

#include "eval/interval.h"
#include "runtime/budget.h"
#include "runtime/heap.h"
#include "runtime/sort.h"

#include <string.h>

static RowBlock create_block(const RowBlocks *blocks, size_t first, size_t row_count) {
    RowBlock block = {first, row_count, (Interval *)NEW_DOUBLES(2 * blocks->column_count),
                      .is_exact = true};
    for (int k = 0; k < blocks->column_count; k++) {
        const double *values = blocks->columns[k] + first;
        Interval bounds = {INFINITY, -INFINITY};
        for (size_t row = 0; row < row_count; row++)
            bounds = interval_join((Interval){values[row], values[row]}, bounds);
        block.bounds[k] = bounds;
        block.is_exact &= !(bounds.lo < bounds.hi);
    }
    return block;
}

// Returns the column in which `block` covers the largest fraction of the sample's range.
static int choose_column(const RowBlocks *blocks, const RowBlock *block) {
    int best = 0;
    double best_fraction = -1;
    for (int k = 0; k < blocks->column_count; k++) {
        double fraction =
            interval_get_width(block->bounds[k]) / interval_get_width(blocks->ranges[k]);
        if (block->bounds[k].lo < block->bounds[k].hi && !(fraction <= best_fraction)) {
            best = k;
            best_fraction = fraction;
        }
    }
    return best;
}

// Returns a value above the minimum of `column` in `block`, and at most its maximum. The mean of
// some rows gives narrow blocks in a heavy tail, and balanced ones elsewhere.
static double choose_pivot(const RowBlocks *blocks, const RowBlock *block, int column) {
    enum { SAMPLE_SIZE = 64 };
    size_t stride = 1 + block->row_count / SAMPLE_SIZE;
    double sum = 0, count = 0;
    for (size_t row = 0; row < block->row_count; row += stride, count++)
        sum += blocks->columns[column][block->first + row];
    Interval bounds = block->bounds[column];
    return bounds.lo < sum / count && sum / count <= bounds.hi ? sum / count : bounds.hi;
}

// Moves to the front the `row_count` `values` whose `keys` are below `pivot`, and returns their
// number. `keys` may be `values`. It has no branch, which would be mispredicted.
static size_t partition_rows(double *values, const double *keys, size_t row_count, double pivot) {
    size_t below_count = 0;
    for (size_t row = 0; row < row_count; row++) {
        bool is_below = keys[row] < pivot;
        double value = values[row];
        values[row] = values[below_count];
        values[below_count] = value;
        below_count += is_below;
    }
    return below_count;
}

static RowBlock *divide_block(const RowBlocks *blocks, RowBlock *block) {
    int column = choose_column(blocks, block);
    double pivot = choose_pivot(blocks, block, column),
           *keys = blocks->columns[column] + block->first;
    for (int k = 0; k < blocks->column_count; k++)
        if (k != column)
            partition_rows(blocks->columns[k] + block->first, keys, block->row_count, pivot);
    size_t below_count = partition_rows(keys, keys, block->row_count, pivot);
    block->halves = NEW_ARRAY(RowBlock, 2);
    block->halves[0] = create_block(blocks, block->first, below_count);
    block->halves[1] =
        create_block(blocks, block->first + below_count, block->row_count - below_count);
    return block->halves;
}

RowBlock *row_blocks_get_halves(const RowBlocks *blocks, RowBlock *block) {
    if (block->halves)
        return block->halves;
    // The whole sample is undivided only if Ctrl-C stopped row_blocks_create from copying it.
    for (int k = 0; block->bounds == blocks->ranges && k < blocks->column_count; k++)
        blocks->columns[k] = memcpy(NEW_DOUBLES(block->row_count), blocks->columns[k],
                                    sizeof(double) * block->row_count);
    return divide_block(blocks, block);
}

bool row_block_poll_interrupt(const RowBlock *block) {
    enum { MIN_POLLED_ROWS = 4096 };
    return block->row_count < MIN_POLLED_ROWS || budget_poll_interrupt("Sorting the data", -1);
}

static void split_block(RowBlocks *blocks, int index) {
    const RowBlock *halves = row_blocks_get_halves(blocks, &blocks->items[index]);
    blocks->items[index] = halves[0];
    APPEND(blocks->items, blocks->count, halves[1]);
}

void row_blocks_split(RowBlocks *blocks, double min_error) {
    for (int k = blocks->count - 1; k >= 0; k--) {
        const RowBlock *block = &blocks->items[k];
        if (!block->is_exact && !(block->error < min_error) && row_block_poll_interrupt(block))
            split_block(blocks, k);
    }
}

RowBlocks row_blocks_create(const double *const *columns, int column_count, size_t row_count) {
    RowBlocks blocks = {column_count, .columns = NEW_ARRAY(double *, column_count)};
    for (int k = 0; k < column_count; k++) {
        double *copy = copy_doubles(columns[k], row_count);
        blocks.columns[k] = copy ? copy : (double *)columns[k];
    }
    RowBlock whole = create_block(&blocks, 0, row_count);
    blocks.ranges = whole.bounds;
    if (!is_interrupt_pending() && !whole.is_exact)
        divide_block(&blocks, &whole);
    APPEND(blocks.items, blocks.count, whole);
    bool is_small = row_count <= MAX_EXACT_ROWS;
    for (int depth = 0; depth < (is_small ? (int)row_count : INITIAL_DEPTH); depth++)
        row_blocks_split(&blocks, 0);
    return blocks;
}
