// A factor is the list [kind, is_transposed, operand], so that equal products are equal pointers.
// The operand is a symbol, or for an inverse the list [products, coefficients].
#include "algebra/matrix_sum.h"

#include "algebra/matrix.h"
#include "algebra/simplify.h"
#include "expr/lists.h"
#include "runtime/budget.h"
#include "runtime/string_buffer.h"

static Expr create_factor(MatrixKind kind, bool is_transposed, Expr operand) {
    return ex_list(3, (Expr[]){ex_int(kind), ex_int(is_transposed), operand});
}

static MatrixKind get_kind(Expr factor) {
    return (MatrixKind)ex_to_double(factor->args[0]);
}

static ExprList get_items(Expr list) {
    ExprList items = {0};
    for (int k = 0; k < list->count; k++)
        exprs_add(&items, list->args[k]);
    return items;
}

static MatrixSum get_inverted_sum(Expr factor) {
    Expr products = factor->args[2]->args[0], coefficients = factor->args[2]->args[1];
    return (MatrixSum){{products->count, (Expr *)products->args},
                       {products->count, (Expr *)coefficients->args}};
}

static MatrixSum create_term(Expr coefficient, Expr product) {
    return ex_is_zero(coefficient)
               ? (MatrixSum){0}
               : (MatrixSum){exprs_create_single(product), exprs_create_single(coefficient)};
}

MatrixSum matrix_sum_create_symbol(const char *name, MatrixKind kind) {
    return create_term(ex_int(1),
                       ex_list(1, (Expr[]){create_factor(kind, false, ex_symbol(name))}));
}

MatrixSum matrix_sum_create_scalar(Expr coefficient) {
    return create_term(coefficient, exprs_to_expr((ExprList){0}));
}

MatrixSum matrix_sum_add(MatrixSum a, MatrixSum b) {
    MatrixSum all = {0}, sum = {0};
    for (int side = 0; side < 2; side++, a = b)
        for (int k = 0; k < a.products.count; k++)
            exprs_add_to_group(&all.products, &all.coefficients, a.products.items[k],
                               a.coefficients.items[k]);
    for (int k = 0; k < all.products.count; k++) {
        Expr coefficient = ex_simplify(all.coefficients.items[k], NULL);
        if (ex_is_zero(coefficient))
            continue;
        exprs_add(&sum.products, all.products.items[k]);
        exprs_add(&sum.coefficients, coefficient);
    }
    return sum;
}

MatrixSum matrix_sum_scale(MatrixSum a, Expr factor) {
    return matrix_sum_multiply(matrix_sum_create_scalar(factor), a);
}

MatrixSum matrix_sum_subtract(MatrixSum a, MatrixSum b) {
    return matrix_sum_add(a, matrix_sum_scale(b, ex_int(-1)));
}

// Returns `factors` without each inverse that is adjacent to the product that it inverts.
static ExprList cancel_inverses(ExprList factors) {
    for (int k = 0; k < factors.count; k++) {
        if (get_kind(factors.items[k]) != MATRIX_INVERSE)
            continue;
        ExprList products = get_inverted_sum(factors.items[k]).products;
        int length = products.items[0]->count;
        for (int side = 0; products.count == 1 && side < 2; side++) {
            int start = side ? k + 1 : k - length, first = side ? k : start;
            if (start < 0 || start + length > factors.count ||
                ex_list(length, factors.items + start) != products.items[0])
                continue;
            ExprList rest = {0};
            for (int j = 0; j < factors.count; j++)
                if (j < first || j > first + length)
                    exprs_add(&rest, factors.items[j]);
            return cancel_inverses(rest);
        }
    }
    return factors;
}

MatrixSum matrix_sum_multiply(MatrixSum a, MatrixSum b) {
    MatrixSum sum = {0};
    for (int i = 0; i < a.products.count; i++)
        for (int j = 0; j < b.products.count && budget_consume(sum.products.count + 1); j++) {
            ExprList factors = get_items(a.products.items[i]);
            for (int k = 0; k < b.products.items[j]->count; k++)
                exprs_add(&factors, b.products.items[j]->args[k]);
            sum = matrix_sum_add(
                sum, create_term(ex_mul(a.coefficients.items[i], b.coefficients.items[j]),
                                 exprs_to_expr(cancel_inverses(factors))));
        }
    return sum;
}

MatrixSum matrix_sum_transpose(MatrixSum a) {
    MatrixSum transposed = {0};
    for (int i = 0; i < a.products.count; i++) {
        ExprList factors = {0};
        for (int k = a.products.items[i]->count - 1; k >= 0; k--) {
            Expr factor = a.products.items[i]->args[k];
            MatrixKind kind = get_kind(factor);
            bool is_symmetric = kind == MATRIX_SYMMETRIC || kind == MATRIX_INVERSE;
            exprs_add(&factors, create_factor(kind, !is_symmetric && ex_is_zero(factor->args[1]),
                                              factor->args[2]));
        }
        exprs_add(&transposed.products, exprs_to_expr(factors));
        exprs_add(&transposed.coefficients, a.coefficients.items[i]);
    }
    return transposed;
}

bool matrix_sum_is_symmetric(MatrixSum a) {
    return a.products.count && !matrix_sum_subtract(a, matrix_sum_transpose(a)).products.count;
}

MatrixSum matrix_sum_invert(MatrixSum a) {
    if (!a.products.count)
        return a;
    Expr reciprocal = ex_powi(a.coefficients.items[0], -1), first = a.products.items[0];
    if (a.products.count == 1 && first->count == 0)
        return matrix_sum_create_scalar(reciprocal);
    if (a.products.count == 1 && first->count == 1 && get_kind(first->args[0]) == MATRIX_INVERSE)
        return matrix_sum_scale(get_inverted_sum(first->args[0]), reciprocal);
    a = matrix_sum_scale(a, reciprocal);
    Expr operand = ex_list(2, (Expr[]){exprs_to_expr(a.products), exprs_to_expr(a.coefficients)});
    return create_term(reciprocal,
                       ex_list(1, (Expr[]){create_factor(MATRIX_INVERSE, false, operand)}));
}

MatrixSum matrix_sum_collect(MatrixSum form, MatrixSum unknown, bool is_quadratic) {
    Expr last = unknown.products.items[0]->args[0];
    Expr first = create_factor(get_kind(last), true, last->args[2]);
    MatrixSum sum = {0};
    for (int k = 0; k < form.products.count; k++) {
        Expr product = form.products.items[k];
        if (product->count > 1 && product->args[0] == first &&
            (ex_get_last_argument(product) == last) == is_quadratic)
            sum = matrix_sum_add(
                sum, create_term(form.coefficients.items[k],
                                 ex_list(product->count - 1 - is_quadratic, product->args + 1)));
    }
    return sum;
}

static const Message *format_factor(Expr factor) {
    if (get_kind(factor) != MATRIX_INVERSE)
        return format_message(ex_is_zero(factor->args[1]) ? "$%m$" : "$%mᵀ$", factor->args[2]);
    MatrixSum inverted = get_inverted_sum(factor);
    bool is_single = inverted.products.count == 1 && inverted.products.items[0]->count == 1;
    return format_message(is_single ? "$%p⁻¹$" : "$(%p)⁻¹$", matrix_sum_format(inverted));
}

const Message *matrix_sum_format(MatrixSum a) {
    const Message *sum = NULL;
    for (int i = 0; i < a.products.count; i++) {
        Expr coefficient = a.coefficients.items[i], product = a.products.items[i];
        bool is_subtracted = sum && ex_has_minus_sign(coefficient);
        coefficient = is_subtracted ? ex_neg(coefficient) : coefficient;
        bool is_simple = !ex_is_kind(coefficient, EX_ADD) && !ex_is_kind(coefficient, EX_MUL) &&
                         !ex_has_minus_sign(ex_get_exponent(coefficient)) &&
                         (!ex_is_numeric(coefficient) || ex_is_integer(coefficient));
        const Message *term = ex_is_one(coefficient)
                                  ? NULL
                                  : format_message(is_simple ? "$%m$" : "$(%m)$", coefficient);
        for (int k = 0; k < product->count; k++)
            term = message_join(term, "$ $", format_factor(product->args[k]));
        if (!product->count)
            term = message_join(term, "$ $", format_message("$I$"));
        sum = message_join(sum, is_subtracted ? "$ − $" : "$ + $", term);
    }
    return sum ? sum : format_message("$0$");
}

// Returns the entry of the instance of the symbol in `factor`. A symmetric one is diagonally
// dominant, and a design matrix has full rank.
static Expr instantiate_entry(Expr factor, int row, int column) {
    enum { DIAGONAL = 9, MODULUS = 4 };
    const char *name = factor->args[2]->name;
    int offset = 0;
    for (const char *cursor = name; *cursor; cursor++)
        offset = (offset + (unsigned char)*cursor) % MODULUS;
    if (get_kind(factor) == MATRIX_UNKNOWN_VECTOR)
        return ex_symbol(string_format("%s[%d]", name, row + 1));
    if (get_kind(factor) == MATRIX_SYMMETRIC)
        return ex_int(row == column ? DIAGONAL + row : (row + column + offset) % MODULUS);
    return ex_int(get_kind(factor) == MATRIX_DESIGN ? 1 + column * (row * row + offset)
                                                    : 2 * row + offset - 1);
}

static Expr apply_factor(Expr factor, Expr vector) {
    MatrixKind kind = get_kind(factor);
    if (kind == MATRIX_INVERSE) {
        Expr matrix = matrix_sum_instantiate(get_inverted_sum(factor), vector->count);
        bool is_square = matrix && matrix->args[0]->count == matrix->count;
        Expr inverse = is_square ? matrix_invert(matrix, NULL) : NULL;
        return inverse ? matrix_multiply_vector(inverse, vector, NULL) : NULL;
    }
    bool is_transposed = !ex_is_zero(factor->args[1]);
    int rows = kind == MATRIX_SYMMETRIC                              ? vector->count
               : kind == MATRIX_DESIGN || kind == MATRIX_DATA_VECTOR ? INSTANCE_ROWS
                                                                     : INSTANCE_COLUMNS;
    int columns = kind == MATRIX_SYMMETRIC ? rows : kind == MATRIX_DESIGN ? INSTANCE_COLUMNS : 1;
    if (vector->count != (is_transposed ? rows : columns))
        return NULL;
    ExprList result = {0};
    for (int i = 0; i < (is_transposed ? columns : rows); i++) {
        Expr total = ex_int(0);
        for (int j = 0; j < vector->count; j++)
            total = ex_add(total, ex_mul(is_transposed ? instantiate_entry(factor, j, i)
                                                       : instantiate_entry(factor, i, j),
                                         vector->args[j]));
        exprs_add(&result, total);
    }
    return exprs_to_expr(result);
}

Expr matrix_sum_apply(MatrixSum a, Expr vector) {
    ExprList total = {0};
    for (int i = 0; i < a.products.count; i++) {
        Expr term = vector;
        for (int k = a.products.items[i]->count - 1; ex_is_valid(term) && k >= 0; k--)
            term = apply_factor(a.products.items[i]->args[k], term);
        if (!ex_is_valid(term) || (i > 0 && term->count != total.count))
            return NULL;
        ExprList sums = {0};
        for (int k = 0; k < term->count; k++)
            exprs_add(&sums, ex_add(k < total.count ? total.items[k] : ex_int(0),
                                    ex_mul(a.coefficients.items[i], term->args[k])));
        total = sums;
    }
    return total.count ? exprs_to_expr(total) : NULL;
}

Expr matrix_sum_instantiate(MatrixSum a, int columns) {
    ExprList results = {0};
    for (int j = 0; j < columns; j++) {
        ExprList unit = {0};
        for (int k = 0; k < columns; k++)
            exprs_add(&unit, ex_int(k == j));
        Expr column = matrix_sum_apply(a, exprs_to_expr(unit));
        if (!ex_is_valid(column))
            return NULL;
        exprs_add(&results, column);
    }
    return exprs_to_expr(results);
}
