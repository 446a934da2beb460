// Bartlett's decomposition: with the scatter matrix L·Lᵀ, the draw is L⁻ᵀB·BᵀL⁻¹, where B is lower
// triangular with χ variates on its diagonal and normal ones below.
#include "inference/mcmc/wishart_draw.h"

#include <assert.h>

typedef struct {
    SmallMatrix entries;
    Lanes inverse_diagonal[MAX_SYMBOLIC_MATRIX_SIZE];
} LowerTriangle;

// Sets the diagonal entry `j` of `triangle`, which holds its square, and clears those above it.
static void finish_column(LowerTriangle *triangle, int j) {
    triangle->inverse_diagonal[j] = 1 / compute_lane_sqrt(triangle->entries[j][j]);
    triangle->entries[j][j] *= triangle->inverse_diagonal[j];
    for (int i = 0; i < j; i++)
        triangle->entries[i][j] = (Lanes){0};
}

static void factorize_scatter(int size, const WishartDraw *draw, LowerTriangle *root) {
    for (int j = 0; j < size; j++)
        for (int i = j; i < size; i++) {
            root->entries[i][j] = draw->scatter[i][j];
            for (int k = 0; k < j; k++)
                root->entries[i][j] -= root->entries[i][k] * root->entries[j][k];
            if (i == j)
                finish_column(root, j);
            else
                root->entries[i][j] *= root->inverse_diagonal[j];
        }
}

static void draw_bartlett_factor(int size, double df, int lane_count, RandomGenerator *random,
                                 LowerTriangle *factor) {
    for (int j = 0; j < size; j++) {
        factor->entries[j][j] = BROADCAST(1.0);
        random_fill_gamma(random, (df - j) / 2, lane_count, (double *)&factor->entries[j][j]);
        factor->entries[j][j] *= 2;
        for (int i = j + 1; i < size; i++)
            for (int lane = 0; lane < CHAIN_COUNT; lane++)
                factor->entries[i][j][lane] = lane < lane_count ? random_draw_normal(random) : 1;
        finish_column(factor, j);
    }
}

// Stores `a`·`a`ᵀ in `product`.
static void multiply_by_transpose(int size, SmallMatrix a, SmallMatrix product) {
    for (int i = 0; i < size; i++)
        for (int j = 0; j <= i; j++) {
            product[i][j] = a[i][0] * a[j][0];
            for (int k = 1; k < size; k++)
                product[i][j] += a[i][k] * a[j][k];
            product[j][i] = product[i][j];
        }
}

WIDE_VECTORS void draw_wishart(int size, double df, int lane_count, RandomGenerator *random,
                               WishartDraw *draw) {
    assert(size > 0 && size <= MAX_SYMBOLIC_MATRIX_SIZE);
    LowerTriangle root, factor;
    SmallMatrix solution;
    factorize_scatter(size, draw, &root);
    draw_bartlett_factor(size, df, lane_count, random, &factor);
    // L⁻ᵀB, by back substitution in each column.
    for (int i = size - 1; i >= 0; i--)
        for (int j = 0; j < size; j++) {
            solution[i][j] = factor.entries[i][j];
            for (int k = i + 1; k < size; k++)
                solution[i][j] -= root.entries[k][i] * solution[k][j];
            solution[i][j] *= root.inverse_diagonal[i];
        }
    multiply_by_transpose(size, solution, draw->precision);
    // L·B⁻ᵀ, by forward substitution in each row.
    draw->determinant = (Lanes){0} + 1;
    for (int j = 0; j < size; j++) {
        draw->determinant *= factor.entries[j][j] * root.inverse_diagonal[j];
        for (int i = 0; i < size; i++) {
            solution[i][j] = root.entries[i][j];
            for (int k = 0; k < j; k++)
                solution[i][j] -= factor.entries[j][k] * solution[i][k];
            solution[i][j] *= factor.inverse_diagonal[j];
        }
    }
    multiply_by_transpose(size, solution, draw->covariance);
    draw->determinant *= draw->determinant;
}
