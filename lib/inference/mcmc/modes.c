#include "inference/mcmc/modes.h"

#include "runtime/budget.h"
#include "runtime/error.h"
#include "runtime/heap.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_ITERATIONS = 200,
    MAX_DAMPINGS = 40,
    MAX_STARTS = 120,
    // The searches that must end at a mode. Of two equal modes, one is missed with probability
    // 2^−11; of six, with probability below 0.001.
    REGULAR_HITS = 2,
    SINGLE_MODE_HITS = 12,
    MULTIPLE_MODE_HITS = 6,
    MAX_RIDGE_STEPS = 16,
};
// A search ends when a Newton step would gain less than this in log density.
static const double GAIN_TOLERANCE = 1e-4, STALLED_GAIN = 1e-7;
// The steps for the Hessian, in conditional sds: one that is accurate for a smooth density, and one
// that averages over kinks and over the noise of a numerical gradient.
static const double SMOOTH_STEP = 1e-6, WIDE_STEP = 0.3;
static const double MIN_CURVATURE = 1e-8, MIN_DAMPING = 1e-6, DAMPING_FACTOR = 8;
// A mode is kept if it could change a variance by this fraction, and is major if it has this
// fraction of the mass of the first.
static const double MIN_INFLUENCE = 1e-3, MIN_MAJOR_MASS = 0.01;
// Two maxima are one mode unless the log density between them falls by this much.
static const double MIN_DIP = 0.1;
// The log densities at two copies of a mode agree to the accuracy of the search.
static const double TIE_TOLERANCE = 1e-3;
// At most this fraction of further searches may be expected to find a new maximum.
static const double MAX_DISCOVERY_RATE = 0.05;
// Further starts stop after about a second.
static const double MAX_SEARCH_WORK = 5e8;
// A ridge is followed from 3 sds in steps of this ratio, until the log density has fallen so far
// that even a prior's whole range would add no variance.
static const double FIRST_RIDGE_STEP = 3, RIDGE_STEP_RATIO = 1.4, MAX_RIDGE_DROP = 45;

typedef struct {
    Target *target;
    int size;
    const bool *is_fixed; // for each coordinate
    double value, damping;
    double *point, *gradient, *scales, *trial, *trial_gradient, *step;
    double *hessian, *matrix;      // of the negative log density, and a copy to factorise
    Lanes *shifted, *gradients[2]; // points near `point`, and the gradients below and above it
    Cholesky *cholesky;
} Newton;

static Newton create_newton(Target *target, double *point, const bool *is_fixed) {
    int size = target->dimension;
    Newton newton = {target, size, is_fixed, .value = -INFINITY};
    newton.point = point;
    double **vectors[] = {&newton.gradient, &newton.scales, &newton.trial, &newton.trial_gradient,
                          &newton.step};
    for (int k = 0; k < LENGTH(vectors); k++)
        *vectors[k] = NEW_DOUBLES(size + 1);
    newton.hessian = NEW_DOUBLES(size * size + 1);
    newton.matrix = NEW_DOUBLES(size * size + 1);
    newton.shifted = NEW_LANES(size);
    for (int side = 0; side < 2; side++)
        newton.gradients[side] = NEW_LANES(size);
    for (int k = 0; k < size; k++)
        newton.scales[k] = 1;
    return newton;
}

// Stores a row of the Hessian for each lane, from row `first` on, by a central difference if
// `is_wide` and a forward one otherwise.
static void compute_hessian_rows(Newton *newton, int first, bool is_wide) {
    int size = newton->size, count = size - first < LANE_COUNT ? size - first : LANE_COUNT;
    Lanes values[2] = {BROADCAST(-HUGE_VAL)}, steps = {0};
    for (int side = is_wide ? 0 : 1; side < 2; side++) {
        for (int k = 0; k < size; k++)
            newton->shifted[k] = BROADCAST(newton->point[k]);
        for (int lane = 0, k = first; lane < count; lane++, k++) {
            steps[lane] = fmax((is_wide ? WIDE_STEP : SMOOTH_STEP) * newton->scales[k],
                               1e-10 * fabs(newton->point[k]));
            newton->shifted[k][lane] += side ? steps[lane] : -steps[lane];
        }
        target_evaluate_lanes(newton->target, newton->shifted, &values[side],
                              newton->gradients[side]);
    }
    for (int lane = 0, k = first; lane < count; lane++, k++) {
        double *row = newton->hessian + (size_t)k * (size_t)size;
        bool has_below = isfinite(values[0][lane]), has_above = isfinite(values[1][lane]);
        double width = has_below && has_above ? 2 * steps[lane] : steps[lane];
        for (int j = 0; j < size; j++)
            row[j] = ((has_below ? newton->gradients[0][j][lane] : newton->gradient[j]) -
                      (has_above ? newton->gradients[1][j][lane] : newton->gradient[j])) /
                     width;
        newton->scales[k] =
            fmin(1 / sqrt(fmax(fabs(row[k]), MIN_CURVATURE)), 1 + fabs(newton->point[k]));
    }
}

static void compute_hessian(Newton *newton, bool is_wide) {
    size_t size = (size_t)newton->size;
    for (int k = 0; k < newton->size && !is_interrupt_pending(); k += LANE_COUNT)
        compute_hessian_rows(newton, k, is_wide);
    for (size_t i = 0; i < size; i++)
        for (size_t j = 0; j <= i; j++) {
            bool is_fixed = newton->is_fixed[i] || newton->is_fixed[j];
            double mean = (newton->hessian[i * size + j] + newton->hessian[j * size + i]) / 2;
            newton->hessian[i * size + j] = newton->hessian[j * size + i] =
                is_fixed ? i == j : mean;
        }
    enum { MAX_DENSE_SIZE = 12 };
    if (!newton->cholesky || size > MAX_DENSE_SIZE)
        newton->cholesky =
            cholesky_create(newton->size, size > MAX_DENSE_SIZE ? newton->hessian : NULL);
}

static bool factorize_damped(Newton *newton, double damping) {
    size_t size = (size_t)newton->size;
    memcpy(newton->matrix, newton->hessian, sizeof(double) * size * size);
    for (size_t k = 0; k < size; k++)
        newton->matrix[k * (size + 1)] += damping / (newton->scales[k] * newton->scales[k]);
    return cholesky_factorize(newton->cholesky, newton->matrix);
}

// Doubles an accepted step while that gains, since Newton steps are short where the log density is
// exponential.
static void extend_step(Newton *newton) {
    for (double length = 1;; length *= 2) {
        for (int k = 0; k < newton->size; k++)
            newton->trial[k] = newton->point[k] + length * newton->step[k];
        double value = target_evaluate(newton->target, newton->trial, newton->trial_gradient);
        if (!(value > newton->value))
            return;
        newton->value = value;
        memcpy(newton->point, newton->trial, sizeof(double) * (size_t)newton->size);
        memcpy(newton->gradient, newton->trial_gradient, sizeof(double) * (size_t)newton->size);
    }
}

// Takes one Levenberg–Marquardt step. Returns false if the search has converged or stalled.
static bool take_newton_step(Newton *newton) {
    double previous = newton->value;
    for (int attempt = 0; attempt < MAX_DAMPINGS; attempt++) {
        if (factorize_damped(newton, newton->damping)) {
            for (int k = 0; k < newton->size; k++)
                newton->step[k] = newton->is_fixed[k] ? 0 : newton->gradient[k];
            cholesky_solve_lower(newton->cholesky, newton->step);
            double gain = compute_dot_product(newton->size, newton->step, newton->step) / 2;
            if (gain < (newton->damping == 0 ? GAIN_TOLERANCE : STALLED_GAIN))
                return false;
            cholesky_solve_upper(newton->cholesky, newton->step);
            extend_step(newton);
            if (newton->value > previous) {
                newton->damping =
                    newton->damping > MIN_DAMPING ? newton->damping / DAMPING_FACTOR : 0;
                return newton->value - previous > STALLED_GAIN;
            }
        }
        newton->damping = fmax(newton->damping * DAMPING_FACTOR, sqrt(MIN_DAMPING));
    }
    return false;
}

// The `hit_count` of the result is 0 if the search was still moving.
PosteriorMode find_conditional_mode(Target *target, double *point, const bool *is_fixed) {
    Newton newton = create_newton(target, point, is_fixed);
    newton.value = target_evaluate(target, point, newton.gradient);
    PosteriorMode mode = {point, .log_density = newton.value};
    bool is_rough = target->has_kinks || target->gaussian;
    for (int k = 0; k < MAX_ITERATIONS && isfinite(newton.value) && !mode.hit_count; k++) {
        if (!budget_poll_interrupt("Searching for modes", -1))
            return mode;
        compute_hessian(&newton, is_rough);
        mode.hit_count = !take_newton_step(&newton);
    }
    if (!isfinite(newton.value))
        return mode;
    if (is_rough)
        compute_hessian(&newton, true);
    double damping = 0;
    for (int k = 0; k < MAX_DAMPINGS && !mode.precision; k++) {
        mode.precision = factorize_damped(&newton, damping) ? newton.cholesky : NULL;
        damping = fmax(damping * DAMPING_FACTOR, MIN_DAMPING);
    }
    mode.log_density = newton.value;
    mode.log_mass = newton.value - newton.cholesky->log_determinant / 2;
    return mode;
}

PosteriorMode find_local_mode(Target *target, double *point) {
    return find_conditional_mode(target, point, NEW_ARRAY(bool, target->dimension + 1));
}

static bool is_same_mode(Target *target, const PosteriorMode *a, const PosteriorMode *b) {
    enum { SEGMENT_COUNT = 4 };
    double *between = NEW_DOUBLES(target->dimension + 1);
    for (int segment = 1; segment < SEGMENT_COUNT; segment++) {
        for (int k = 0; k < target->dimension; k++)
            between[k] = a->point[k] + (b->point[k] - a->point[k]) * segment / SEGMENT_COUNT;
        if (target_evaluate(target, between, NULL) < fmin(a->log_density, b->log_density) - MIN_DIP)
            return false;
    }
    return true;
}

static int compare_masses(const void *a, const void *b) {
    const PosteriorMode *first = a, *second = b;
    if (!first->hit_count != !second->hit_count)
        return first->hit_count ? -1 : 1;
    return (first->log_mass < second->log_mass) - (first->log_mass > second->log_mass);
}

static void record_mode(Target *target, PosteriorModes *modes, PosteriorMode mode) {
    int index = 0;
    while (index < modes->count && !is_same_mode(target, &modes->items[index], &mode))
        index++;
    if (index == modes->count) {
        APPEND(modes->items, modes->count, mode);
    } else {
        mode.hit_count += modes->items[index].hit_count;
        modes->items[index].hit_count = mode.hit_count;
        if (mode.log_density > modes->items[index].log_density)
            modes->items[index] = mode;
    }
    qsort(modes->items, (size_t)modes->count, sizeof(PosteriorMode), compare_masses);
}

static bool is_search_complete(const Target *target, const PosteriorModes *modes) {
    int major_count = 0, min_hits = MAX_STARTS;
    for (int k = 0; k < modes->count; k++) {
        const PosteriorMode *mode = &modes->items[k];
        if (k > 0 &&
            (!mode->hit_count || mode->log_mass < modes->items[0].log_mass + log(MIN_MAJOR_MASS)))
            continue;
        major_count++;
        min_hits = mode->hit_count < min_hits ? mode->hit_count : min_hits;
    }
    return major_count > 0 && min_hits >= (major_count > 1      ? MULTIPLE_MODE_HITS
                                           : target->is_regular ? REGULAR_HITS
                                                                : SINGLE_MODE_HITS);
}

bool has_symmetric_modes(PosteriorModes modes) {
    return modes.count > 1 &&
           fabs(modes.items[0].log_density - modes.items[1].log_density) < TIE_TOLERANCE;
}

// Sets an error and returns false if an unfinished search is still finding new maxima, so that the
// highest may be missing. Their rate is the fraction found only once (Good 1953).
static bool check_search_coverage(PosteriorModes modes) {
    int search_count = 0, singleton_count = 0;
    for (int k = 0; k < modes.count; k++) {
        search_count += modes.items[k].hit_count;
        singleton_count += modes.items[k].hit_count == 1;
    }
    if (modes.is_complete || has_symmetric_modes(modes) ||
        singleton_count <= fmax(2, MAX_DISCOVERY_RATE * search_count))
        return true;
    set_unable_error(
        "The posterior has many local modes: %d searches found %d, so the highest may have "
        "been missed.",
        search_count, modes.count);
    return set_error_hint("Narrow the prior of a frequency, a period or a threshold.");
}

// A conflict between the data and the prior of a location can give a regular model a second mode,
// at which a variance is large enough to explain it. Searches with all scalar scales far above the
// first mode, and far below it in case they are precisions.
static void search_distant_scales(Target *target, PosteriorModes *modes) {
    enum { LOG_DISTANCE = 10 };
    const double *centre = modes->items[0].point;
    for (int sign = -1; sign <= 1 && !has_error(); sign += 2) {
        double *point = COPY_ARRAY(centre, target->dimension, 1);
        bool has_scale = false;
        for (int v = 0; v < target->graph->variable_count; v++) {
            const TargetVariable *nodes = &target->variables[v];
            if (!nodes->input || nodes->sd || target->graph->variables[v].size > 1 ||
                is_location_variable(&target->graph->variables[v]))
                continue;
            point[nodes->offset] += sign * LOG_DISTANCE;
            has_scale = true;
        }
        PosteriorMode mode = has_scale ? find_local_mode(target, point) : (PosteriorMode){0};
        if (mode.precision && mode.hit_count)
            record_mode(target, modes, mode);
    }
}

PosteriorModes find_posterior_modes(Target *target, StartGenerator *starts) {
    PosteriorModes modes = {0};
    double work_limit = target->work + MAX_SEARCH_WORK;
    for (int k = 0; k < MAX_STARTS && !modes.is_complete && target->work < work_limit; k++) {
        double *point = NEW_DOUBLES(target->dimension + 1);
        PosteriorMode mode =
            draw_start_point(starts, point) ? find_local_mode(target, point) : (PosteriorMode){0};
        if (has_error())
            return (PosteriorModes){0};
        if (mode.precision)
            record_mode(target, &modes, mode);
        modes.is_complete = is_search_complete(target, &modes);
    }
    if (target->is_regular && modes.is_complete && target->work < work_limit)
        search_distant_scales(target, &modes);
    if (has_error() || !check_search_coverage(modes))
        return (PosteriorModes){0};
    int kept_count = modes.count > 0;
    for (int k = 1; k < modes.count; k++) {
        const PosteriorMode *first = modes.items, *mode = &modes.items[k];
        double distance = cholesky_compute_distance(first->precision, mode->point, first->point);
        if (mode->hit_count &&
            exp(mode->log_mass - first->log_mass) * (1 + distance) > MIN_INFLUENCE)
            modes.items[kept_count++] = *mode;
    }
    modes.count = kept_count;
    return modes;
}

// Returns whether a log or logit coordinate of `point` is so far from `centre` that the differences
// in the density have lost half of their digits.
static bool is_beyond_precision(const Target *target, const double *centre, const double *point) {
    enum { MAX_LOG_CHANGE = 18 };
    for (int v = 0; v < target->graph->variable_count; v++) {
        const TargetVariable *nodes = &target->variables[v];
        if (!nodes->input || is_location_variable(&target->graph->variables[v]))
            continue;
        for (int k = nodes->offset; k < nodes->offset + nodes->input->length; k++)
            if (fabs(point[k] - centre[k]) > MAX_LOG_CHANGE)
                return true;
    }
    return false;
}

// Follows `coordinate` from `mode` in the direction of `sign`. `slopes` has the change in each
// coordinate for one marginal sd of that one.
static void follow_ridge(Target *target, const PosteriorMode *mode, int coordinate,
                         const double *slopes, double sign, RidgePoints *ridge) {
    int size = target->dimension;
    const double *previous = mode->point;
    double *direction = COPY_ARRAY(slopes, size, 0), position = 0;
    bool *is_fixed = NEW_ARRAY(bool, size);
    is_fixed[coordinate] = true;
    for (int k = 0; k < MAX_RIDGE_STEPS; k++) {
        double next = sign * FIRST_RIDGE_STEP * pow(RIDGE_STEP_RATIO, k), width = next - position;
        double *point = NEW_DOUBLES(size);
        for (int j = 0; j < size; j++)
            point[j] = previous[j] + width * direction[j];
        PosteriorMode maximum = find_conditional_mode(target, point, is_fixed);
        if (is_beyond_precision(target, mode->point, point))
            return;
        if (!maximum.precision || maximum.log_density < mode->log_density - MAX_RIDGE_DROP)
            return;
        // A cell extends about as far beyond its point as before it, so its width is that of a
        // step.
        RidgePoint found = {target_compute_typical_slots(target, point),
                            exp(maximum.log_mass - mode->log_mass) *
                                fabs(next * log(RIDGE_STEP_RATIO) * slopes[coordinate]) /
                                sqrt(2 * M_PI),
                            coordinate};
        APPEND(ridge->items, ridge->count, found);
        for (int j = 0; j < size; j++)
            direction[j] = (point[j] - previous[j]) / width;
        previous = point;
        position = next;
    }
}

RidgePoints follow_ridges(Target *target, const PosteriorMode *mode) {
    RidgePoints ridge = {0};
    double *slopes = NEW_DOUBLES(target->dimension + 1);
    for (int k = 0; k < target->dimension; k++) {
        cholesky_invert_column(mode->precision, k, slopes);
        double sd = sqrt(slopes[k]);
        for (int j = 0; j < target->dimension; j++)
            slopes[j] /= sd;
        follow_ridge(target, mode, k, slopes, -1, &ridge);
        follow_ridge(target, mode, k, slopes, 1, &ridge);
    }
    return ridge;
}
