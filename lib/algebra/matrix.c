#include "algebra/matrix.h"

#include "algebra/normal_form.h"
#include "algebra/simplify.h"
#include "runtime/budget.h"
#include "runtime/heap.h"

Expr matrix_create(int rows, int columns, const Expr *entries) {
    ExprList lists = {0};
    for (int row = 0; row < rows; row++)
        exprs_add(&lists, ex_list(columns, entries + (size_t)row * columns));
    return ex_list(lists.count, lists.items);
}

Expr matrix_get_entry(Expr matrix, int row, int column) {
    return ex_is_valid(matrix) ? matrix->args[row]->args[column] : ex_neg(matrix);
}

// Returns the rows of [matrix | I], with the entries in normal form.
static Expr **augment_with_identity(Expr matrix, const Assumptions *assumptions) {
    int size = matrix->count;
    Expr **rows = NEW_ARRAY(Expr *, size);
    for (int i = 0; i < size; i++) {
        rows[i] = NEW_ARRAY(Expr, 2 * size);
        for (int j = 0; j < size; j++) {
            rows[i][j] = compute_normal_form(matrix_get_entry(matrix, i, j), assumptions);
            rows[i][size + j] = ex_int(i == j);
        }
    }
    return rows;
}

// Gauss–Jordan elimination on the first `width` columns. Returns the determinant.
static Expr run_gauss_jordan(Expr **rows, int size, int width, const Assumptions *assumptions) {
    Expr determinant = ex_int(1);
    for (int k = 0; k < size && budget_consume(size); k++) {
        int pivot = k;
        while (pivot < size && ex_is_zero(rows[pivot][k]))
            pivot++;
        if (pivot == size)
            return ex_int(0);
        Expr *row = rows[pivot], leading = row[k];
        rows[pivot] = rows[k];
        rows[k] = row;
        determinant = ex_mul(determinant, pivot == k ? leading : ex_neg(leading));
        for (int j = k; j < width; j++)
            row[j] = ex_div(row[j], leading);
        for (int i = width > size ? 0 : k + 1; i < size; i++) {
            Expr multiple = rows[i][k];
            for (int j = k; j < width && i != k && !ex_is_zero(multiple); j++)
                rows[i][j] =
                    compute_normal_form(ex_sub(rows[i][j], ex_mul(multiple, row[j])), assumptions);
        }
    }
    return determinant;
}

// Returns whether each entry of the small `matrix` is a multiple of a symbol. Nothing then cancels
// in its cofactors, which are much quicker than elimination.
static bool is_generic_matrix(Expr matrix) {
    enum { MIN_SIZE = 3, MAX_SIZE = 4 };
    int size = matrix->count;
    ExprList symbols = {0};
    for (int k = 0; size >= MIN_SIZE && size <= MAX_SIZE && k < size * size; k++) {
        Expr entry = ex_strip_coefficient(matrix_get_entry(matrix, k / size, k % size));
        if (entry->kind != EX_SYMBOL)
            return false;
        exprs_add_unique(&symbols, entry);
    }
    return 2 * symbols.count >= size * (size + 1);
}

// Returns the expanded determinant of `matrix` without the rows and columns in two bit sets.
static Expr expand_minor(Expr matrix, unsigned removed_rows, unsigned removed_columns) {
    int row = 0, sign = 1;
    while (removed_rows >> row & 1)
        row++;
    if (row == matrix->count)
        return ex_int(1);
    Expr total = ex_int(0);
    for (int column = 0; column < matrix->count; column++) {
        if (removed_columns >> column & 1)
            continue;
        Expr minor = expand_minor(matrix, removed_rows | 1U << row, removed_columns | 1U << column);
        total = ex_add(total,
                       ex_mul(ex_mul(ex_int(sign), matrix_get_entry(matrix, row, column)), minor));
        sign = -sign;
    }
    return ex_expand(total);
}

static Expr invert_by_cofactors(Expr matrix) {
    int size = matrix->count;
    Expr determinant = expand_minor(matrix, 0, 0), *entries = NEW_ARRAY(Expr, size * size);
    for (int i = 0; i < size; i++)
        for (int j = 0; j < size; j++)
            entries[i * size + j] =
                ex_div(ex_mul(ex_int((i + j) % 2 ? -1 : 1), expand_minor(matrix, 1U << j, 1U << i)),
                       determinant);
    return ex_is_zero(determinant) ? NULL : matrix_create(size, size, entries);
}

Expr matrix_compute_determinant(Expr matrix, const Assumptions *assumptions) {
    if (!ex_is_valid(matrix))
        return ex_neg(matrix);
    int size = matrix->count;
    if (size == 1)
        return matrix_get_entry(matrix, 0, 0);
    // The explicit 2×2 formula preserves the form of the entries when nothing cancels.
    if (size == 2) {
        const Expr *a = matrix->args[0]->args, *b = matrix->args[1]->args;
        return ex_simplify(ex_sub(ex_mul(a[0], b[1]), ex_mul(a[1], b[0])), assumptions);
    }
    if (is_generic_matrix(matrix))
        return expand_minor(matrix, 0, 0);
    Expr **rows = augment_with_identity(matrix, assumptions);
    return ex_simplify(run_gauss_jordan(rows, size, size, assumptions), assumptions);
}

Expr matrix_invert(Expr matrix, const Assumptions *assumptions) {
    if (!ex_is_valid(matrix))
        return NULL;
    if (is_generic_matrix(matrix))
        return invert_by_cofactors(matrix);
    int size = matrix->count;
    Expr **rows = augment_with_identity(matrix, assumptions);
    Expr determinant = run_gauss_jordan(rows, size, 2 * size, assumptions);
    if (!ex_is_valid(determinant) || ex_is_zero(determinant))
        return NULL;
    Expr *entries = NEW_ARRAY(Expr, size * size);
    for (int k = 0; k < size * size; k++)
        entries[k] = ex_simplify(rows[k / size][size + k % size], assumptions);
    return matrix_create(size, size, entries);
}

Expr matrix_multiply_vector(Expr matrix, Expr vector, const Assumptions *assumptions) {
    if (!ex_is_valid(matrix) || !ex_is_valid(vector))
        return ex_add(matrix, vector);
    ExprList entries = {0};
    for (int i = 0; i < matrix->count; i++) {
        Expr total = ex_int(0);
        for (int j = 0; j < vector->count; j++)
            total = ex_add(total, ex_mul(matrix_get_entry(matrix, i, j), vector->args[j]));
        exprs_add(&entries, ex_simplify(total, assumptions));
    }
    return ex_list(entries.count, entries.items);
}
