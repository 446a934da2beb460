#include "expr/column.h"

#include "expr/evaluate.h"
#include "expr/node.h"
#include "runtime/checksum.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"

#include <math.h>
#include <string.h>

enum { MAX_DECIMALS = 15 };

static bool is_integer_when_scaled(double value, double scale) {
    double scaled = value * scale;
    return fabs(scaled) < MAX_EXACT_INTEGER &&
           (double)(long)(scaled + copysign(0.5, scaled)) / scale == value;
}

const Column *column_from_doubles(const char *name, size_t count, const double *values) {
    static unsigned long last_serial;
    Column *column = NEW(Column);
    double min = INFINITY, max = -INFINITY, scale = 1;
    int decimals = 0;
    for (size_t row = 0; row < count; row++) {
        double value = values[row];
        min = value < min ? value : min;
        max = value > max ? value : max;
        if (fabs(value) < MAX_EXACT_INTEGER && (double)(long)value == value)
            continue;
        for (; decimals <= MAX_DECIMALS && !is_integer_when_scaled(value, scale); decimals++)
            scale *= 10;
    }
    if (decimals > MAX_DECIMALS || (count && fmax(-min, max) * scale >= MAX_EXACT_INTEGER))
        decimals = -1;
    *column = (Column){string_copy(name, strlen(name)),
                       count,
                       values,
                       NULL,
                       min,
                       max,
                       decimals,
                       ++last_serial,
                       NULL,
                       false};
    return column;
}

const Column *column_from_exprs(const char *name, size_t count, const Expr *values) {
    double *doubles = NEW_DOUBLES(count);
    for (size_t row = 0; row < count; row++)
        doubles[row] = ex_evaluate(values[row]);
    Column *column = COPY(column_from_doubles(name, count, doubles));
    for (size_t row = 0; row < count && !column->exact; row++) {
        if (column_get_value(column, row) != values[row]) {
            column->exact = COPY_ARRAY(values, count, 0);
            column->decimals = -1;
        }
    }
    return column;
}

const Column *column_from_labels(const char *name, size_t count, const char *const *texts) {
    const char **labels = NULL;
    int label_count = 0;
    double *values = NEW_DOUBLES(count);
    // A hash table of 1-based label numbers, with linear probing.
    size_t slot_count = 2 * count + 1;
    int *numbers = heap_alloc_bytes(slot_count * sizeof(int));
    for (size_t row = 0; row < count; row++) {
        size_t slot = compute_checksum(texts[row], strlen(texts[row])) % slot_count;
        while (numbers[slot] && !string_equals(labels[numbers[slot] - 1], texts[row]))
            slot = (slot + 1) % slot_count;
        if (!numbers[slot]) {
            APPEND(labels, label_count, texts[row]);
            numbers[slot] = label_count;
        }
        values[row] = numbers[slot];
    }
    Column *column = COPY(column_from_doubles(name, count, values));
    column->labels = labels;
    return column;
}

const char *column_format_label(const Column *column, size_t row) {
    return column->labels ? column->labels[(size_t)column->values[row] - 1]
                          : string_format("%.15g", column->values[row]);
}

const Column *column_concatenate(const Column *first, const Column *second) {
    size_t count = first->count + second->count;
    if (first->labels || second->labels) {
        const char **texts = NEW_ARRAY(const char *, count);
        for (size_t row = 0; row < count; row++)
            texts[row] = row < first->count ? column_format_label(first, row)
                                            : column_format_label(second, row - first->count);
        return column_from_labels(first->name, count, texts);
    }
    double *values = NEW_DOUBLES(count);
    memcpy(values, first->values, first->count * sizeof(double));
    memcpy(values + first->count, second->values, second->count * sizeof(double));
    Column *column = COPY(column_from_doubles(first->name, count, values));
    if (first->exact || second->exact) {
        Expr *exact = NEW_ARRAY(Expr, count);
        for (size_t row = 0; row < count; row++)
            exact[row] = row < first->count ? column_get_value(first, row)
                                            : column_get_value(second, row - first->count);
        column->exact = exact;
        column->decimals = -1;
    }
    return column;
}

Expr column_get_value(const Column *column, size_t row) {
    if (column->exact)
        return column->exact[row];
    if (column->decimals < 0)
        return ex_shortest_decimal(column->values[row]);
    double scale = pow(10, column->decimals);
    return ex_fraction(lround(column->values[row] * scale), lround(scale));
}
