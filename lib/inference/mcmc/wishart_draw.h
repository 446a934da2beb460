// Draws from the Wishart distribution.
#pragma once

#include "distribution/multivariate.h"
#include "eval/lanes.h"
#include "inference/mcmc/diagnostics.h"
#include "numeric/random.h"

typedef Lanes SmallMatrix[MAX_SYMBOLIC_MATRIX_SIZE][MAX_SYMBOLIC_MATRIX_SIZE];

typedef struct {
    SmallMatrix scatter;               // the inverse of the scale; only its lower triangle is read
    SmallMatrix precision, covariance; // the draw, and its inverse
    Lanes determinant; // of the draw; not positive and finite if `scatter` is singular
} WishartDraw;

// Fills the first `lane_count` lanes of `draw` from its `scatter`, whose side is `size`. `df` must
// exceed `size` − 1.
void draw_wishart(int size, double df, int lane_count, RandomGenerator *random, WishartDraw *draw);
