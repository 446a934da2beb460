// Fits the normal approximations to the likelihood by which a Target standardises its variables.
#include "inference/mcmc/target.h"

#include "runtime/heap.h"

#include <math.h>
#include <string.h>

// The steps, in conditional sds, that give the curvature of a smooth density and span several
// kinks.
static const double SMOOTH_STEP = 1e-4, KINK_STEP = 1;

// Returns the derivative of the log-likelihood in `element` of `nodes`, after an evaluation.
static double get_likelihood_slope(const TargetVariable *nodes, int element) {
    double deviation =
        nodes->unconstrained->values[element] - tape_get_value(nodes->prior_mean, element);
    return nodes->input->adjoints[element] / nodes->sd->values[element] +
           tape_get_value(nodes->prior_precision, element) * deviation;
}

// Stores the precisions and then the shifts of the likelihood of `nodes` at `point` in `fit`.
static void fit_likelihood(Target *target, const TargetVariable *nodes, const double *point,
                           double *fit) {
    int size = nodes->input->length;
    // The curvature of a density with kinks is averaged over its conditional spread.
    double step = target->has_kinks ? KINK_STEP : SMOOTH_STEP;
    double *moved = COPY_ARRAY(point, target->dimension, 0);
    double *gradient = NEW_DOUBLES(target->dimension);
    for (int side = 0; side < 2; side++) {
        for (int k = 0; k < size; k++)
            moved[nodes->offset + k] = point[nodes->offset + k] + (side ? step : -step);
        target_evaluate(target, moved, gradient);
        for (int k = 0; k < size; k++)
            fit[side * size + k] = get_likelihood_slope(nodes, k);
    }
    target_evaluate(target, point, NULL);
    for (int k = 0; k < size; k++) {
        double slope = (fit[k] + fit[size + k]) / 2;
        double precision = (fit[k] - fit[size + k]) / (2 * step * nodes->sd->values[k]);
        bool is_concave = precision > 0 && isfinite(precision);
        fit[k] = is_concave ? precision : 0;
        fit[size + k] = is_concave ? precision * nodes->unconstrained->values[k] + slope : 0;
    }
}

bool target_fit_standardization(Target *target, double *point) {
    bool has_changed = false;
    for (int v = target->graph->variable_count - 1; v >= 0; v--) {
        const TargetVariable *nodes = &target->variables[v];
        if (!nodes->sd)
            continue;
        int size = nodes->input->length;
        double *fit = NEW_DOUBLES(2 * size);
        fit_likelihood(target, nodes, point, fit);
        const double *values = COPY_ARRAY(nodes->unconstrained->values, size, 0);
        memcpy(nodes->data_precision->values, fit, sizeof(double) * (size_t)size);
        memcpy(nodes->data_shift->values, fit + size, sizeof(double) * (size_t)size);
        target_evaluate(target, point, NULL);
        for (int k = 0; k < size; k++)
            point[nodes->offset + k] +=
                (values[k] - nodes->unconstrained->values[k]) / nodes->sd->values[k];
        has_changed = true;
    }
    target->has_lanes = false;
    return has_changed;
}
