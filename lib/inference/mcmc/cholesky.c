#include "inference/mcmc/cholesky.h"

#include "runtime/heap.h"

#include <math.h>
#include <string.h>

// Eliminates the variables with the fewest neighbours first: groups before hyperparameters.
static void order_by_degree(Cholesky *cholesky, const bool *linked) {
    int size = cholesky->size, *degrees = NEW_INTS(size + 1), count = 0;
    for (size_t k = 0; k < (size_t)size * (size_t)size; k++)
        degrees[k / (size_t)size] += linked[k];
    for (int degree = 0; count < size; degree++)
        for (int k = 0; k < size; k++)
            if (degrees[k] == degree) {
                cholesky->ranks[k] = count;
                cholesky->order[count++] = k;
            }
}

Cholesky *cholesky_create(int size, const double *pattern) {
    size_t n = (size_t)size;
    Cholesky *cholesky = NEW(Cholesky);
    *cholesky = (Cholesky){size,
                           NEW_INTS(size + 1),
                           NEW_INTS(size + 1),
                           NEW_INTS(size + 1),
                           .inverse_diagonal = NEW_DOUBLES(size + 1),
                           .is_dense = !pattern};
    bool *linked = heap_alloc_bytes(n * n + 1);
    for (size_t k = 0; k < n * n; k++)
        linked[k] = !pattern || pattern[k] != 0;
    order_by_degree(cholesky, linked);
    int count = 0;
    for (int k = 0; k < size; k++) {
        int first = count;
        for (int later = k + 1; later < size; later++)
            if (linked[(size_t)cholesky->order[k] * n + (size_t)cholesky->order[later]])
                APPEND(cholesky->rows, count, cholesky->order[later]);
        // The fill of this column passes to the first variable in it, and from there on.
        for (int j = first + 1; j < count; j++)
            linked[(size_t)cholesky->rows[first] * n + (size_t)cholesky->rows[j]] = true;
        cholesky->starts[k + 1] = count;
    }
    cholesky->values = NEW_DOUBLES(count + 1);
    return cholesky;
}

size_t cholesky_get_position(const Cholesky *cholesky, int i, int j) {
    bool is_ordered = cholesky->ranks[i] <= cholesky->ranks[j];
    return (size_t)(is_ordered ? i : j) * (size_t)cholesky->size + (size_t)(is_ordered ? j : i);
}

bool cholesky_factorize(Cholesky *cholesky, double *matrix) {
    size_t n = (size_t)cholesky->size;
    const int *rows = cholesky->rows;
    double *values = cholesky->values, product = 1;
    bool is_definite = true;
    for (size_t k = 0; k < n; k++)
        cholesky->inverse_diagonal[k] = matrix[(size_t)cholesky->order[k] * (n + 1)];
    cholesky->log_determinant = 0;
    for (size_t k = 0; k < n; k++) {
        double *row = matrix + (size_t)cholesky->order[k] * n, pivot = row[cholesky->order[k]];
        is_definite &= pivot > MIN_RELATIVE_PIVOT * fabs(cholesky->inverse_diagonal[k]);
        double inverse = cholesky->inverse_diagonal[k] = 1 / sqrt(pivot);
        int first = cholesky->starts[k], end = cholesky->starts[k + 1];
        row[cholesky->order[k]] = 0;
        for (int i = first; i < end; i++) {
            values[i] = row[rows[i]] * inverse;
            row[rows[i]] = 0;
        }
        for (int i = first; i < end; i++) {
            double *updated = matrix + (size_t)rows[i] * n;
            for (int j = i; j < end; j++)
                updated[rows[j]] -= values[i] * values[j];
        }
        product *= pivot;
        if (k + 1 == n || !(product < MAX_PIVOT_PRODUCT && product > 1 / MAX_PIVOT_PRODUCT)) {
            cholesky->log_determinant += log(product);
            product = 1;
        }
    }
    return is_definite && isfinite(cholesky->log_determinant);
}

void cholesky_solve_lower(const Cholesky *cholesky, double *x) {
    for (int k = 0; k < cholesky->size; k++) {
        double value = x[cholesky->order[k]] *= cholesky->inverse_diagonal[k];
        for (int i = cholesky->starts[k]; i < cholesky->starts[k + 1]; i++)
            x[cholesky->rows[i]] -= cholesky->values[i] * value;
    }
}

void cholesky_solve_upper(const Cholesky *cholesky, double *x) {
    for (int k = cholesky->size - 1; k >= 0 && cholesky->is_dense; k--)
        x[k] = (x[k] - compute_dot_product(cholesky->size - 1 - k,
                                           cholesky->values + cholesky->starts[k], x + k + 1)) *
               cholesky->inverse_diagonal[k];
    for (int k = cholesky->size - 1; k >= 0 && !cholesky->is_dense; k--) {
        double value = x[cholesky->order[k]];
        for (int i = cholesky->starts[k + 1] - 1; i >= cholesky->starts[k]; i--)
            value -= cholesky->values[i] * x[cholesky->rows[i]];
        x[cholesky->order[k]] = value * cholesky->inverse_diagonal[k];
    }
}

WIDE_VECTORS static void substitute_forward(const Cholesky *cholesky, Lanes *restrict x) {
    const int *rows = cholesky->rows;
    const double *values = cholesky->values;
    for (int k = 0; k < cholesky->size; k++) {
        Lanes value = x[cholesky->order[k]] *= cholesky->inverse_diagonal[k];
        for (int i = cholesky->starts[k], end = cholesky->starts[k + 1]; i < end; i++)
            x[rows[i]] -= values[i] * value;
    }
}

WIDE_VECTORS static void substitute_backward(const Cholesky *cholesky, Lanes *restrict x) {
    for (int k = cholesky->size - 1; k >= 0; k--) {
        Lanes value = x[cholesky->order[k]];
        for (int i = cholesky->starts[k + 1] - 1; i >= cholesky->starts[k]; i--)
            value -= cholesky->values[i] * x[cholesky->rows[i]];
        x[cholesky->order[k]] = value * cholesky->inverse_diagonal[k];
    }
}

// Calls `solve` once for each distinct element of `factors`.
WIDE_VECTORS static void solve_lanes(void (*solve)(const Cholesky *, Lanes *),
                                     const Cholesky *const *factors, Lanes *x, Lanes *scratch) {
    int size = factors[0]->size;
    LaneBits is_pending = ~(LaneBits){0};
    for (int lane = 0; lane < LANE_COUNT; lane++) {
        if (!is_pending[lane])
            continue;
        const Cholesky *factor = factors[lane];
        LaneBits has_factor = -(LaneBits){factors[0] == factor, factors[1] == factor,
                                          factors[2] == factor, factors[3] == factor};
        is_pending &= ~has_factor;
        if (!has_set_lane(~has_factor)) {
            solve(factor, x);
            return;
        }
        solve(factor, memcpy(scratch, x, sizeof(Lanes) * (size_t)size));
        for (int k = 0; k < size; k++)
            x[k] = select_lanes(has_factor, scratch[k], x[k]);
    }
}

void cholesky_solve_lower_lanes(const Cholesky *const *factors, Lanes *x, Lanes *scratch) {
    solve_lanes(substitute_forward, factors, x, scratch);
}

void cholesky_solve_upper_lanes(const Cholesky *const *factors, Lanes *x, Lanes *scratch) {
    solve_lanes(substitute_backward, factors, x, scratch);
}

WIDE_VECTORS void cholesky_compute_lane_distances(const Cholesky *cholesky, const Lanes *x,
                                                  const double *centre, Lanes *scratch,
                                                  Lanes *distances) {
    Lanes total = {0};
    for (int k = 0; k < cholesky->size; k++)
        scratch[k] = x[k] - centre[k];
    for (int k = 0; k < cholesky->size; k++) {
        Lanes value = scratch[cholesky->order[k]] * (1 / cholesky->inverse_diagonal[k]);
        for (int i = cholesky->starts[k]; i < cholesky->starts[k + 1]; i++)
            value += cholesky->values[i] * scratch[cholesky->rows[i]];
        total += value * value;
    }
    *distances = total;
}

double cholesky_compute_distance(const Cholesky *cholesky, const double *x, const double *centre) {
    Lanes *point = broadcast_vector(cholesky->size, x), distances;
    cholesky_compute_lane_distances(cholesky, point, centre, point, &distances);
    return distances[0];
}

void cholesky_invert_column(const Cholesky *cholesky, int index, double *column) {
    memset(column, 0, sizeof(double) * (size_t)cholesky->size);
    column[index] = 1;
    cholesky_solve_lower(cholesky, column);
    cholesky_solve_upper(cholesky, column);
}

WIDE_VECTORS double compute_dot_product(int size, const double *a, const double *b) {
    Lanes sums = {0};
    int k = 0;
    for (; k + LANE_COUNT <= size; k += LANE_COUNT) {
        Lanes x, y;
        memcpy(&x, a + k, sizeof x);
        memcpy(&y, b + k, sizeof y);
        sums += x * y;
    }
    double total = (sums[0] + sums[2]) + (sums[1] + sums[3]);
    for (; k < size; k++)
        total += a[k] * b[k];
    return total;
}

double *cholesky_invert(const Cholesky *cholesky) {
    double *inverse = NEW_DOUBLES(cholesky->size * cholesky->size + 1);
    for (int k = 0; k < cholesky->size; k++)
        cholesky_invert_column(cholesky, k, inverse + (size_t)k * (size_t)cholesky->size);
    return inverse;
}
