// Determines the arguments of a family from moments or quantiles, as in Beta(mean = 0.6, sd = 0.3).
#pragma once

#include "distribution/family.h"

typedef enum { TARGET_MEAN, TARGET_VARIANCE, TARGET_MODE, TARGET_QUANTILE } FitTargetKind;

typedef struct {
    FitTargetKind kind;
    Expr value;
    Expr probability; // of a quantile
} FitTarget;

// Solves for the `count` NULL elements of `arguments`, symbolically if possible and otherwise
// numerically. Sets an error and returns false if no member of `family` satisfies `targets`.
bool family_fit_arguments(const Family *family, Expr *arguments, int count,
                          const FitTarget *targets, const Assumptions *assumptions);
