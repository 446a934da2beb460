// A diagonal block of a Wishart or inverse Wishart matrix is in the same family, and Bartlett's
// decomposition writes it in independent gamma and conditionally normal variables.
#include "inference/exact/wishart_marginal.h"

#include "algebra/matrix.h"
#include "algebra/simplify.h"
#include "distribution/factorization.h"
#include "distribution/multivariate.h"
#include "expr/lists.h"
#include "runtime/error.h"
#include "runtime/heap.h"

// Appends a diagonal entry `symbol` of `matrix`, given `rank` earlier rows. `scale` is the same
// function of the scale matrix.
static Expr append_pivot(Factorization *joint, const Distribution *matrix, int rank, Expr scale,
                         Expr symbol) {
    Expr df = matrix->arguments[0], two = ex_int(2);
    if (matrix->family == get_wishart_family())
        return factorization_append_family(joint, "Gamma", ex_div(ex_add_int(df, -rank), two),
                                           ex_powi(ex_mul(two, scale), -1), symbol);
    return factorization_append_family(
        joint, "InvGamma", ex_div(ex_add_int(df, 1 + rank - matrix->arguments[1]->count), two),
        ex_div(scale, two), symbol);
}

// A symmetric matrix as L·D·Lᵀ, where L is lower triangular with ones on its diagonal.
typedef struct {
    int size;
    Expr *lower, *diagonal;
} LdlFactors;

// Decomposes the block of `matrix` in its `size` `rows`.
static LdlFactors decompose_block(Expr matrix, const int *rows, int size) {
    LdlFactors parts = {size, NEW_ARRAY(Expr, size * size), NEW_ARRAY(Expr, size)};
    for (int j = 0; j < size; j++)
        for (int i = j; i < size; i++) {
            Expr rest = matrix_get_entry(matrix, rows[i], rows[j]);
            for (int k = 0; k < j; k++)
                rest = ex_sub(rest,
                              ex_mul(ex_mul(parts.lower[i * size + k], parts.lower[j * size + k]),
                                     parts.diagonal[k]));
            parts.diagonal[j] = i == j ? rest : parts.diagonal[j];
            parts.lower[i * size + j] = ex_div(rest, parts.diagonal[j]);
        }
    return parts;
}

// Appends the variables of the decomposition of a block of `matrix`, whose scale has the
// decomposition `scale`, and returns it. `first_pivot` is the matrix entry that is its first pivot.
static LdlFactors append_ldl_factors(Factorization *joint, const Distribution *matrix,
                                     LdlFactors scale, Expr first_pivot) {
    int size = scale.size;
    bool is_precision = matrix->family == get_wishart_family();
    LdlFactors parts = {size, COPY_ARRAY(scale.lower, size * size, 0), NEW_ARRAY(Expr, size)};
    for (int k = 0; k < size; k++)
        parts.diagonal[k] = append_pivot(joint, matrix, k, scale.diagonal[k],
                                         k ? ex_dummy_symbol("pivot") : first_pivot);
    // Each column of L is normal around that of the scale, in the basis of the later columns.
    const Expr *basis = is_precision ? scale.lower : parts.lower;
    for (int j = size - 2; j >= 0; j--)
        for (int k = j + 1; k < size; k++) {
            Expr variance = is_precision ? ex_div(scale.diagonal[k], parts.diagonal[j])
                                         : ex_div(parts.diagonal[k], scale.diagonal[j]);
            Expr noise = factorization_append_family(joint, "Normal", ex_int(0), variance,
                                                     ex_dummy_symbol("e"));
            for (int i = k; i < size; i++)
                parts.lower[i * size + j] =
                    ex_add(parts.lower[i * size + j], ex_mul(basis[i * size + k], noise));
        }
    return parts;
}

// Appends the entries of `matrix` that are in `used`, all of which are in its `size` `rows`.
static void append_matrix_block(Factorization *joint, const Distribution *matrix, const int *rows,
                                int size, Expr used) {
    Expr entries = multivariate_get_value(matrix);
    LdlFactors parts =
        append_ldl_factors(joint, matrix, decompose_block(matrix->arguments[1], rows, size),
                           matrix_get_entry(entries, rows[0], rows[0]));
    for (int i = 1; i < size; i++)
        for (int j = 0; j <= i; j++) {
            Expr entry = matrix_get_entry(entries, rows[i], rows[j]), value = ex_int(0);
            for (int k = 0; k <= j; k++)
                value = ex_add(value,
                               ex_mul(ex_mul(parts.lower[i * size + k], parts.lower[j * size + k]),
                                      parts.diagonal[k]));
            if (ex_contains(used, entry))
                APPEND(joint->factors, joint->count,
                       dist_create_point(entry, value, joint->assumptions));
        }
}

// Appends the elements of the mean that are in `used`. Every linear combination w of them has the
// variance wᵀΣw/κ, which is distributed as u·wᵀSw/κ for one inverse gamma u.
static void append_mean_elements(Factorization *joint, WishartPosterior posterior, Expr used) {
    const Distribution *matrix = posterior.matrix;
    Expr scatter = matrix->arguments[1];
    scatter = matrix->family == get_wishart_family() ? matrix_invert(scatter, NULL) : scatter;
    Expr u = factorization_append_family(
        joint, "InvGamma", ex_div(ex_add_int(matrix->arguments[0], 1 - scatter->count), ex_int(2)),
        ex_powi(ex_mul(ex_int(2), posterior.mean_size), -1), ex_dummy_symbol("u"));
    int *rows = NULL, size = 0;
    for (int i = 0; i < scatter->count; i++)
        if (ex_contains(used, posterior.mean->variables[i].symbol))
            APPEND(rows, size, i);
    LdlFactors parts = decompose_block(scatter, rows, size);
    ExprList deviations = {0};
    for (int i = 0; i < size; i++) {
        Expr symbol = posterior.mean->variables[rows[i]].symbol;
        Expr mean = posterior.mean->arguments[0]->args[rows[i]];
        for (int k = 0; k < i; k++)
            mean = ex_add(mean, ex_mul(parts.lower[i * size + k], deviations.items[k]));
        factorization_append_family(joint, "Normal", ex_expand(mean), ex_mul(u, parts.diagonal[i]),
                                    symbol);
        exprs_add(&deviations, ex_sub(symbol, mean));
    }
}

const Distribution *find_used_matrix_prior(const Model *model, Expr used) {
    ExprList symbols = used ? ex_find_all_symbols(used) : (ExprList){0};
    const Prior *prior = symbols.count > 0 ? model_find_prior(model, symbols.items[0]) : NULL;
    return prior && is_wishart_family(dist_get_family(prior->dist)) &&
                   prior->dist->propriety.finite == YES &&
                   dist_find_free_symbols(prior->dist).count == 0 &&
                   exprs_subtract(symbols, dist_get_symbols(prior->dist)).count == 0
               ? prior->dist
               : NULL;
}

const Distribution *build_wishart_marginal(WishartPosterior posterior, Expr used) {
    Expr entries = multivariate_get_value(posterior.matrix);
    int *rows = NULL, row_count = 0;
    for (int i = 0; i < entries->count; i++)
        if (ex_contains_any(used, ex_find_symbols(entries->args[i])))
            APPEND(rows, row_count, i);
    bool has_mean = posterior.mean && ex_contains_any(used, dist_get_symbols(posterior.mean));
    if (has_mean ? row_count > 0 : row_count == 0)
        return set_unable_error("This function of the mean and the matrix has no closed form.");
    Factorization joint = {.assumptions = posterior.matrix->assumptions};
    for (int k = 0; k < posterior.matrix->dimension; k++)
        joint.assumptions =
            assumptions_remove_symbol(joint.assumptions, posterior.matrix->variables[k].symbol);
    if (has_mean)
        append_mean_elements(&joint, posterior, used);
    else
        append_matrix_block(&joint, posterior.matrix, rows, row_count, used);
    return has_error() ? NULL : factorization_to_dist(joint);
}
