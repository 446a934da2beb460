#include "model/simplex_maximum.h"

#include "algebra/collect.h"
#include "algebra/matrix.h"
#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "distribution/variables.h"
#include "expr/lists.h"
#include "runtime/heap.h"

SimplexMaximum find_simplex_maximum(Expr log_function, int count, const Variable *variables,
                                    const Assumptions *assumptions) {
    if (!is_simplex(count, variables))
        return (SimplexMaximum){0};
    ExprList symbols = get_variable_symbols(count, variables), weights = {0}, maximiser = {0};
    LinearCombination terms = collect_coefficients(log_function, symbols, assumptions);
    int matched_count = 0;
    for (int k = 0; k <= count; k++) {
        Expr proportion = k < count ? symbols.items[k] : ex_one_minus(ex_add_list(symbols));
        int index = exprs_find_index(terms.parts, ex_log(proportion));
        exprs_add(&weights, index < 0 ? ex_int(0) : terms.coefficients.items[index]);
        matched_count += index >= 0;
        if (!is_nonnegative(weights.items[k], assumptions))
            return (SimplexMaximum){0};
    }
    if (matched_count == 0 || matched_count < terms.parts.count)
        return (SimplexMaximum){0};
    Expr total = ex_simplify(ex_add_list(weights), assumptions);
    for (int k = 0; k < count; k++)
        exprs_add(&maximiser, ex_simplify(ex_div(weights.items[k], total), assumptions));
    Expr list = exprs_to_expr(maximiser);
    return (SimplexMaximum){ex_is_valid(list) ? list : NULL, total, matched_count <= count};
}

Expr compute_simplex_covariance(SimplexMaximum maximum) {
    int size = maximum.maximiser->count;
    const Expr *proportions = maximum.maximiser->args;
    Expr *entries = NEW_ARRAY(Expr, size * size);
    for (int k = 0; k < size * size; k++) {
        int row = k / size, column = k % size;
        Expr difference = ex_sub(ex_int(row == column), proportions[column]);
        entries[k] = ex_div(ex_mul(proportions[row], difference), maximum.total_weight);
    }
    return matrix_create(size, size, entries);
}
