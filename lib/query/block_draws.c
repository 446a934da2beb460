#include "query/block_draws.h"

#include "distribution/multivariate.h"
#include "expr/lists.h"
#include "inference/mcmc/cholesky.h"
#include "inference/mcmc/wishart_draw.h"
#include "runtime/heap.h"

#include <math.h>

// A smaller Dirichlet weight could make the last one, which is 1 minus the others, round to 0.
static const double MIN_WEIGHT = 1e-14;

struct BlockWorkspace {
    const CompiledConditional *conditional;
    int size; // of the vector, or of a side of the matrix
    Cholesky *cholesky;
    double *vector, *matrix, *factor;
};

BlockWorkspace *block_workspace_create(const CompiledConditional *conditional) {
    int size = conditional->kind == CONDITIONAL_WISHART
                   ? conditional->dist->arguments[1]->count
                   : conditional->slot_count + (conditional->kind == CONDITIONAL_DIRICHLET);
    BlockWorkspace workspace = {conditional,
                                size,
                                cholesky_create(size, NULL),
                                NEW_DOUBLES(size),
                                NEW_DOUBLES(size * size),
                                NEW_DOUBLES(size * size)};
    return COPY(&workspace);
}

static double get_output(const BlockWorkspace *workspace, int index) {
    return workspace->conditional->tape->outputs[index]->values[0];
}

static double *get_row(const BlockWorkspace *workspace, double *matrix, int row) {
    return matrix + (size_t)row * (size_t)workspace->size;
}

// Stores in `workspace->matrix` the outputs from index `first` on.
static void load_matrix(BlockWorkspace *workspace, int first) {
    for (int k = 0; k < workspace->size * workspace->size; k++)
        workspace->matrix[k] = get_output(workspace, first + k);
}

// Stores in `workspace->matrix` the inverse of the matrix that was factorised last.
static void load_inverse(BlockWorkspace *workspace) {
    for (int k = 0; k < workspace->size; k++)
        cholesky_invert_column(workspace->cholesky, k, get_row(workspace, workspace->matrix, k));
}

static Expr convert_vector(int size, const double *values) {
    ExprList items = {0};
    for (int k = 0; k < size; k++)
        exprs_add(&items, ex_real(values[k]));
    return exprs_to_expr(items);
}

static Expr convert_matrix(const BlockWorkspace *workspace) {
    ExprList rows = {0};
    for (int k = 0; k < workspace->size; k++)
        exprs_add(&rows, convert_vector(workspace->size, get_row(workspace, workspace->matrix, k)));
    return exprs_to_expr(rows);
}

static bool draw_normal_block(BlockWorkspace *workspace, RandomGenerator *random, double *values,
                              Expr *arguments) {
    int size = workspace->size;
    double *mean = workspace->vector;
    load_matrix(workspace, size);
    if (!cholesky_factorize(workspace->cholesky, workspace->matrix))
        return false;
    for (int k = 0; k < size; k++)
        mean[k] = get_output(workspace, k);
    cholesky_solve_lower(workspace->cholesky, mean);
    for (int k = 0; k < size; k++)
        values[k] = mean[k] + random_draw_normal(random);
    cholesky_solve_upper(workspace->cholesky, values);
    if (arguments) {
        cholesky_solve_upper(workspace->cholesky, mean);
        load_inverse(workspace);
        *arguments = ex_list(2, (Expr[]){convert_vector(size, mean), convert_matrix(workspace)});
    }
    return true;
}

static bool draw_wishart_block(BlockWorkspace *workspace, RandomGenerator *random, double *values,
                               Expr *arguments) {
    int size = workspace->size;
    bool is_inverse = workspace->conditional->dist->family == get_inverse_wishart_family();
    double df = get_output(workspace, 0);
    load_matrix(workspace, 1);
    if (!(df > size - 1) || !cholesky_factorize(workspace->cholesky, workspace->matrix))
        return false;
    if (arguments) {
        if (is_inverse)
            load_matrix(workspace, 1);
        else
            load_inverse(workspace);
        *arguments = ex_list(2, (Expr[]){ex_real(df), convert_matrix(workspace)});
    }
    WishartDraw draw;
    for (int k = 0; k < size * size; k++)
        draw.scatter[k / size][k % size] = (Lanes){0} + get_output(workspace, 1 + k);
    draw_wishart(size, df, 1, random, &draw);
    if (!(draw.determinant[0] > 0 && isfinite(draw.determinant[0])))
        return false;
    // The order of list_matrix_variables.
    for (int i = 0, next = size; i < size; i++)
        for (int j = i; j < size; j++)
            values[i == j ? i : next++] = (is_inverse ? draw.covariance : draw.precision)[i][j][0];
    return true;
}

static bool draw_dirichlet_block(BlockWorkspace *workspace, RandomGenerator *random, double *values,
                                 Expr *arguments) {
    int size = workspace->size;
    double *alpha = workspace->vector, *weights = workspace->factor, max = -INFINITY, total = 0;
    for (int k = 0; k < size; k++) {
        alpha[k] = get_output(workspace, k);
        if (!(alpha[k] > 0 && isfinite(alpha[k])))
            return false;
        weights[k] = random_draw_log_gamma(random, alpha[k]);
        max = fmax(max, weights[k]);
    }
    for (int k = 0; k < size; k++)
        total += weights[k] = fmax(exp(weights[k] - max), MIN_WEIGHT);
    for (int k = 0; k + 1 < size; k++)
        values[k] = weights[k] / total;
    if (arguments)
        *arguments = ex_list(1, (Expr[]){convert_vector(size, alpha)});
    return true;
}

bool draw_block(BlockWorkspace *workspace, RandomGenerator *random, double *values,
                Expr *arguments) {
    switch (workspace->conditional->kind) {
    case CONDITIONAL_NORMAL:
        return draw_normal_block(workspace, random, values, arguments);
    case CONDITIONAL_WISHART:
        return draw_wishart_block(workspace, random, values, arguments);
    default:
        return draw_dirichlet_block(workspace, random, values, arguments);
    }
}
