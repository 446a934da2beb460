// Sums over the rows of a tape node. A sum is pushed through linear operations down to nonlinear
// nodes, each of which is then multiplied by a sparse matrix of weights.
#include "eval/tape.h"

#include "runtime/heap.h"

#include <stdlib.h>
#include <string.h>

// Evaluating only the distinct rows of a node gives up sharing its operands with other sums, which
// pays if at most this fraction of the rows remains.
static const double MAX_DISTINCT_FRACTION = 0.8;

static uint64_t mix_bits(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * 0x9E3779B97F4A7C15U;
    hash = (hash ^ (hash >> 32U)) * 0xD6E8FEB86659FD93U;
    return hash ^ (hash >> 32U);
}

// Mixes into each of `hashes` everything on which that row of `node` depends.
static void hash_rows(const TapeNode *node, uint64_t *hashes) {
    bool is_elementwise = node->op >= TAPE_LINEAR && node->op < TAPE_GATHER;
    if (node->length == 1)
        return;
    for (int row = 0; !is_elementwise && row < node->length; row++) {
        uint64_t key = (uint64_t)(node->op == TAPE_GATHER ? node->indices[row] : row);
        if (node->op == TAPE_CONSTANT)
            memcpy(&key, &node->values[row], sizeof key);
        hashes[row] = mix_bits(hashes[row] + 1, key);
    }
    for (int k = 0; is_elementwise && k < node->arg_count; k++)
        hash_rows(node->args[k], hashes);
    for (int k = 0; k < node->term_count; k++) {
        hash_rows(node->terms[k].coefficients, hashes);
        hash_rows(node->terms[k].node, hashes);
    }
}

TapeNode *tape_emit_distinct_rows(Tape *tape, TapeNode *a, int row_count, const double *weights,
                                  int *classes) {
    size_t capacity = 2 * (size_t)row_count + 1;
    uint64_t *hashes = heap_alloc_bytes(sizeof(uint64_t) * (size_t)row_count);
    int *table = NEW_INTS(capacity), *first_rows = NEW_INTS((size_t)row_count), count = 0;
    hash_rows(a, hashes);
    for (int row = 0; row < row_count; row++) {
        classes[row] = -1;
        if (weights && weights[row] == 0)
            continue;
        size_t slot = hashes[row] % capacity;
        while (table[slot] && hashes[first_rows[table[slot] - 1]] != hashes[row])
            slot = (slot + 1) % capacity;
        if (!table[slot]) {
            first_rows[count++] = row;
            table[slot] = count;
        }
        classes[row] = table[slot] - 1;
    }
    return count ? tape_emit_gather(tape, a, count, first_rows) : tape_emit_scalar(0);
}

// `scale` times the weighted rows of `node`.
typedef struct {
    TapeNode *scale, *node; // `scale` has length 1, or is NULL for 1
    double *weights;
} SumTerm;

typedef struct {
    Tape *tape;
    SumLayout layout;
    int term_count;
    SumTerm *terms;
} SumBuilder;

// Returns `weights` times the rows of `factor`, or of 1 − `factor` if `is_complement`.
static double *scale_weights(const SumBuilder *builder, const double *weights,
                             const TapeNode *factor, bool is_complement) {
    double *scaled = NEW_DOUBLES(builder->layout.row_count);
    for (int row = 0; row < builder->layout.row_count; row++) {
        double value = tape_get_value(factor, row), weight = weights ? weights[row] : 1;
        scaled[row] = weight == 0 ? 0 : weight * (is_complement ? 1 - value : value);
    }
    return scaled;
}

static void collect_terms(SumBuilder *builder, SumTerm term) {
    TapeNode *node = term.node, *a = node->args[0], *b = node->args[1];
    if (node->op == TAPE_LINEAR && node->length > 1) {
        collect_terms(builder, (SumTerm){term.scale, a, term.weights});
        for (int k = 0; k < node->term_count; k++)
            collect_terms(builder, (SumTerm){term.scale, node->terms[k].node,
                                             scale_weights(builder, term.weights,
                                                           node->terms[k].coefficients, false)});
        return;
    }
    if (node->op == TAPE_MULTIPLY && (a->length == 1) != (b->length == 1)) {
        TapeNode *scale = a->length == 1 ? a : b;
        scale = term.scale ? tape_emit_multiply(builder->tape, term.scale, scale) : scale;
        collect_terms(builder, (SumTerm){scale, a->length == 1 ? b : a, term.weights});
        return;
    }
    if (node->op == TAPE_SELECT && a->op == TAPE_CONSTANT) {
        for (int k = 1; k <= 2; k++)
            collect_terms(builder, (SumTerm){term.scale, node->args[k],
                                             scale_weights(builder, term.weights, a, k == 2)});
        return;
    }
    for (int k = 0; k < builder->term_count; k++) {
        SumTerm *same = &builder->terms[k];
        if (same->scale != term.scale || same->node != node)
            continue;
        for (int row = 0; row < builder->layout.row_count; row++)
            same->weights[row] += term.weights[row];
        return;
    }
    term.weights = scale_weights(builder, term.weights, tape_emit_scalar(1), false);
    APPEND(builder->terms, builder->term_count, term);
}

// The rows of a sum ordered by segment: those of segment s are from starts[s] to starts[s + 1].
typedef struct {
    int *starts, *rows;
} SegmentIndex;

static SegmentIndex index_segments(SumLayout layout) {
    SegmentIndex index = {NEW_INTS((size_t)layout.segment_count + 2),
                          NEW_INTS((size_t)layout.row_count)};
    for (int row = 0; row < layout.row_count; row++)
        index.starts[(layout.segments ? layout.segments[row] : 0) + 2]++;
    for (int k = 2; k < layout.segment_count + 2; k++)
        index.starts[k] += index.starts[k - 1];
    for (int row = 0; row < layout.row_count; row++)
        index.rows[index.starts[(layout.segments ? layout.segments[row] : 0) + 1]++] = row;
    return index;
}

// Returns the head of the TAPE_SPARSE node that sums weights[r]·source[columns[r]] by segment.
static TapeNode build_sparse_head(SumLayout layout, SegmentIndex index, TapeNode *source,
                                  const int *columns, const double *weights, bool is_cumulative) {
    size_t capacity = (size_t)layout.row_count * (is_cumulative ? 2 : 1);
    int *starts = NEW_INTS((size_t)layout.segment_count + 1), *indices = NEW_INTS(capacity);
    double *entries = NEW_DOUBLES(capacity), *totals = NEW_DOUBLES(source->length);
    int count = 0;
    for (int segment = 0; segment < layout.segment_count; segment++) {
        int own = index.starts[segment], end = index.starts[segment + 1];
        int first = is_cumulative && segment > 0 ? index.starts[segment - 1] : own;
        for (int k = first; k < end; k++)
            if (weights[index.rows[k]] != 0)
                totals[columns[index.rows[k]]] += (k < own ? -1 : 1) * weights[index.rows[k]];
        for (int k = first; k < end; k++) {
            int column = columns[index.rows[k]];
            if (weights[index.rows[k]] == 0 || totals[column] == 0)
                continue;
            indices[count] = column;
            entries[count++] = totals[column];
            totals[column] = 0;
        }
        starts[segment + 1] = count;
    }
    return (TapeNode){TAPE_SPARSE,        layout.segment_count,
                      .arg_count = 1,     .args = {source},
                      .indices = indices, .starts = starts,
                      .weights = entries, .is_cumulative = is_cumulative};
}

static TapeNode *emit_term(SumBuilder *builder, SegmentIndex index, SumTerm term) {
    SumLayout layout = builder->layout;
    TapeNode *source = term.node;
    int *columns = NEW_INTS((size_t)layout.row_count);
    if (source->op == TAPE_GATHER && source->length > 1) {
        memcpy(columns, source->indices, sizeof(int) * (size_t)layout.row_count);
        source = source->args[0];
    } else if (source->length > 1) {
        TapeNode *distinct = source->op == TAPE_CONSTANT || source->op == TAPE_INPUT
                                 ? source
                                 : tape_emit_distinct_rows(builder->tape, source, layout.row_count,
                                                           term.weights, columns);
        bool is_reduced = distinct->length <= MAX_DISTINCT_FRACTION * source->length;
        for (int row = 0; row < layout.row_count && (!is_reduced || distinct->length == 1); row++)
            columns[row] = is_reduced ? 0 : row;
        source = is_reduced ? distinct : source;
    }
    TapeNode head = build_sparse_head(layout, index, source, columns, term.weights, false);
    int entry_count = head.starts[head.length];
    if (entry_count == 0)
        return tape_emit_scalar(0);
    if (source->length == 1 && head.length == 1)
        return tape_emit_multiply(builder->tape, tape_emit_scalar(head.weights[0]), source);
    bool is_sum_of_logs =
        source->op == TAPE_LOG && head.length == 1 && entry_count == source->length;
    for (int k = 1; is_sum_of_logs && k < entry_count; k++)
        is_sum_of_logs = head.weights[k] == head.weights[0];
    if (is_sum_of_logs)
        return tape_emit_multiply(
            builder->tape, tape_emit_scalar(head.weights[0]),
            tape_emit_node(builder->tape, (TapeNode){TAPE_SUM_OF_LOGS, 1, .arg_count = 1,
                                                     .args = {source->args[0]}}));
    // Consecutive values of a change point differ in few rows.
    if (head.length > 1 && source->op != TAPE_CONSTANT && !layout.may_be_infinite) {
        TapeNode differences =
            build_sparse_head(layout, index, source, columns, term.weights, true);
        head = 2 * differences.starts[head.length] < entry_count ? differences : head;
    }
    return tape_emit_node(builder->tape, head);
}

TapeNode *tape_emit_sum(Tape *tape, TapeNode *a, SumLayout layout) {
    SumBuilder builder = {tape, layout, 0, NULL};
    collect_terms(
        &builder,
        (SumTerm){NULL, a, scale_weights(&builder, layout.weights, tape_emit_scalar(1), false)});
    SegmentIndex index = index_segments(layout);
    TapeNode *total = tape_emit_scalar(0);
    for (int k = 0; k < builder.term_count; k++) {
        SumTerm term = builder.terms[k];
        TapeNode *sum = emit_term(&builder, index, term);
        total = tape_emit_add(tape, total,
                              term.scale ? tape_emit_multiply(tape, term.scale, sum) : sum);
    }
    return total;
}
