// Simulation-based calibration of a sampler, on hierarchical and multivariate models.
#pragma once

#include "inference/mcmc/diagnostics.h"
#include "model/model.h"

// Stores the draws of each of `symbols` from the posterior of `model`. Returns false if `sampler`
// does not apply to these data.
typedef bool (*CalibratedSampler)(const Model *model, int sampler, int seed, ExprList symbols,
                                  ChainValues *draws);

typedef enum {
    CALIBRATION_HIERARCHY,
    CALIBRATION_CONJUGATE,
    CALIBRATION_MATRIX,
    CALIBRATION_SHAPE
} CalibrationModel;

// Runs `statements` in a new session, and returns its model.
const Model *build_model(const char *statements);
// Fails the test unless the posterior quantiles of parameters drawn from the prior are uniform.
void assert_calibrated_on(CalibrationModel kind, CalibratedSampler draw, int sampler);
// The same for CALIBRATION_HIERARCHY, one of whose full conditionals has no name.
void assert_calibrated(CalibratedSampler draw, int sampler);
