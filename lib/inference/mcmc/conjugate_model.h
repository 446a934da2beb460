// Recognises a posterior in which every full conditional is normal, gamma or Wishart.
//
// Each positive variable v has one power p, and the state of its slot is u = v^p. The state of an
// entry of a matrix is that entry of the precision matrix. With respect to the logs of the states,
// the log density must be
//     Σ shape·log(u) + Σ df·log(det(precision))/2 − Σ u[first]·u[second]·(rate + Q/2),
// where the last sum is over terms, and Q is quadratic in the location variables. One scalar,
// such as the degrees of freedom of a prior on variances, may enter the shapes and the rates.
#pragma once

#include "inference/mcmc/gaussian_form.h"

// Its index is also that of its class in the GaussianBlock.
typedef struct {
    int first, second; // slots of different variables; the slot `slot_count` stands for 1
    double rate;
} ConjugateTerm;

typedef struct {
    double power; // 0 unless the slot is that of a positive variable
    double shape;
    double initial_state;
    int matrix;             // 1 plus the index of the matrix that contains the slot, or 0
    int term_count, *terms; // those that contain the slot
} ConjugateSlot;

typedef struct {
    const Distribution *prior;
    int size;
    int *slots; // row by row
    double df;
} ConjugateMatrix;

// Adds `multiple` times a function of the shape variable to the rate of a term, or the shape of a
// slot.
typedef struct {
    int function, index;
    bool is_rate;
    double multiple;
} ShapeEffect;

// The positive scalar that is an argument of a gamma function. Its state is its value.
typedef struct {
    Expr symbol; // NULL if there is none
    int slot;
    ExprList functions;
    Tape tape;
    TapeNode *input, **outputs; // `outputs` are the `functions`; all are run in lanes
    int effect_count;
    ShapeEffect *effects;
} ShapeVariable;

typedef struct {
    const ModelGraph *graph;
    ConjugateSlot *slots; // `slot_count` + 1 of them
    int term_count, matrix_count;
    ConjugateTerm *terms;
    ConjugateMatrix *matrices;
    GaussianBlock *block;
    ShapeVariable shape;
} ConjugateModel;

// Returns the posterior of `graph` in that form, or NULL if it has another.
ConjugateModel *match_conjugate_model(const ModelGraph *graph, const Predictor *predictors);
