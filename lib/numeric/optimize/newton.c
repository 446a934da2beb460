// Newton's method with exact derivatives. It converges in value also where the supremum is at
// infinity, as under separation, and tells the two cases apart afterwards.
#include "eval/gsl.h"
#include "eval/program.h"
#include "numeric/optimize/local_maximum.h"
#include "numeric/optimize/quadratic_bound.h"
#include "runtime/budget.h"
#include "runtime/heap.h"

#include <gsl/gsl_linalg.h>

enum { MAX_ITERATIONS = 200, MAX_HALVINGS = 40 };
// Iteration stops when the squared step, in standard errors, is below this.
static const double DECREMENT_TOLERANCE = 1e-9;
static const double ACCURACY = 1e-12; // absolute, of the objective
// Limits on a log or logit coordinate: its change in one step, and its size before overflow.
static const double MAX_LOG_STEP = 3, MAX_LOG_COORDINATE = 200;

typedef struct {
    BoxSearch *search;
    Program *function;
    double *point, value;
    double *step, *factor; // the Newton step, and the Cholesky factor of the negated Hessian
    double decrement;
    bool is_damped; // the Hessian was not negative definite
} NewtonState;

// Returns the objective relative to `state->value` at `state->point` + `scale`·`direction`, which
// it stores in `moved`; −inf where it is undefined.
static double evaluate_gain(const NewtonState *state, const double *direction, double scale,
                            double *moved) {
    for (int k = 0; k < state->search->count; k++) {
        const BoxAxis *axis = &state->search->axes[k];
        moved[k] = state->point[k] + scale * direction[k];
        double x = axis_to_x(axis, moved[k]);
        if (!(axis->range.lo < x && x < axis->range.hi) ||
            (axis->is_transformed && fabs(moved[k]) > MAX_LOG_COORDINATE))
            return -INFINITY;
    }
    return fmax(program_run_log(state->function, moved, state->value, ACCURACY), -INFINITY);
}

// Returns the largest multiple of `direction`, up to 1, that respects MAX_LOG_STEP.
static double limit_step(const BoxSearch *search, const double *direction) {
    double scale = 1;
    for (int k = 0; k < search->count; k++)
        if (search->axes[k].is_transformed)
            scale = fmin(scale, MAX_LOG_STEP / fabs(direction[k]));
    return scale;
}

// Solves for the step with `damping` times the size of each row added to the diagonal.
static bool solve_step(NewtonState *state, Enclosure at, double damping) {
    int count = state->search->count;
    for (int i = 0; i < count; i++) {
        for (int j = 0; j < count; j++)
            state->factor[i * count + j] = -at.hessian[get_hessian_index(i, j)].hi;
        state->step[i] = at.gradient[i].lo / 2 + at.gradient[i].hi / 2;
        double *diagonal = &state->factor[i * count + i];
        *diagonal += damping * (fabs(*diagonal) + state->step[i] * state->step[i]);
    }
    if (!solve_positive_definite(count, state->factor, state->step, state->step))
        return false;
    state->decrement = 0;
    for (int i = 0; i < count; i++)
        state->decrement += state->step[i] * (at.gradient[i].lo / 2 + at.gradient[i].hi / 2);
    return isfinite(state->decrement);
}

static bool compute_step(NewtonState *state) {
    enum { MIN_DAMPING_DIGITS = -6, MAX_DAMPING_DIGITS = 4 };
    Interval box[MAX_SEARCH_VARIABLES];
    for (int k = 0; k < state->search->count; k++)
        box[k] = interval_from_point(state->point[k]);
    IntervalProgram *program = state->search->program;
    // Only a program that has run knows whether its blocks of rows are exact.
    compute_enclosure(program, box, 0);
    while (interval_program_refine(program, box, 1))
        continue;
    Enclosure at = compute_enclosure(program, box, 2);
    state->is_damped = !at.flags && !solve_step(state, at, 0);
    bool is_solved = !at.flags && !state->is_damped;
    for (int digits = MIN_DAMPING_DIGITS;
         state->is_damped && !is_solved && digits <= MAX_DAMPING_DIGITS; digits++)
        is_solved = solve_step(state, at, pow(10, digits));
    return is_solved;
}

static bool take_step(NewtonState *state) {
    double moved[MAX_SEARCH_VARIABLES] = {0}, scale = limit_step(state->search, state->step);
    for (int halving = 0; halving < MAX_HALVINGS; halving++) {
        double gain = evaluate_gain(state, state->step, ldexp(scale, -halving), moved);
        if (gain > (halving ? 0 : -estimate_objective_noise(state->value)) && isfinite(gain)) {
            for (int k = 0; k < state->search->count; k++)
                state->point[k] = moved[k];
            state->value += gain;
            return true;
        }
    }
    return false;
}

// At a maximum the objective falls in every direction. Tests the Newton step and the direction in
// which each variable is least determined, and if it does not fall, moves the variables that vary
// along it to their bounds in `limits`. Returns the kind of the point.
static MaximumKind classify_point(NewtonState *state, double *limits) {
    const double offset = 0.02; // in standard errors; far above the distance to the maximum
    const double min_correlation = 0.1;
    int count = state->search->count;
    gsl_matrix_view matrix = gsl_matrix_view_array(state->factor, (size_t)count, (size_t)count);
    gsl_linalg_cholesky_invert(&matrix.matrix);
    const double *covariance = state->factor;
    double direction[MAX_SEARCH_VARIABLES] = {0}, moved[MAX_SEARCH_VARIABLES] = {0};
    for (int trial = state->decrement > 0 ? -1 : 0; trial < 2 * count; trial++) {
        int i = trial / 2;
        for (int k = 0; k < count; k++)
            direction[k] = trial < 0 ? offset * state->step[k] / sqrt(state->decrement)
                                     : (trial % 2 ? -offset : offset) * covariance[i * count + k] /
                                           sqrt(covariance[i * count + i]);
        double scale = limit_step(state->search, direction);
        double gain = evaluate_gain(state, direction, scale, moved);
        // Far along a flat direction, a probability may underflow.
        for (int k = 1; k <= 2 && isinf(gain); k++)
            gain = evaluate_gain(state, direction, scale / pow(8, k), moved);
        if (gain < -estimate_objective_noise(state->value))
            continue;
        bool is_infinite = false;
        for (int k = 0; k < count; k++) {
            Interval range = state->search->axes[k].range;
            if (fabs(direction[k]) > min_correlation * offset * sqrt(covariance[k * count + k]))
                limits[k] = direction[k] > 0 ? range.hi : range.lo;
            is_infinite |= isinf(limits[k]) != 0;
        }
        return is_infinite ? MAXIMUM_AT_BOUNDARY : MAXIMUM_NOT_FOUND;
    }
    return MAXIMUM_INTERIOR;
}

LocalMaximum run_newton_search(BoxSearch *search, const double *start) {
    int count = search->count;
    NewtonState state = {
        search, program_compile_log(search->kernel, count, search->coordinates.items),
        NEW_DOUBLES(count), .step = NEW_DOUBLES(count), .factor = NEW_DOUBLES(count * count)};
    for (int k = 0; k < count; k++)
        state.point[k] = axis_to_w(&search->axes[k], start[k]);
    state.value = evaluate_gain(&state, state.step, 0, NEW_DOUBLES(count));
    if (!isfinite(state.value))
        return (LocalMaximum){{.value = -INFINITY}, .x = start};
    bool is_converged = false;
    for (int i = 0; i < MAX_ITERATIONS && !is_converged && budget_consume(1); i++) {
        if (!compute_step(&state))
            break;
        is_converged = state.decrement < DECREMENT_TOLERANCE;
        if (!take_step(&state))
            break;
    }
    double *x = NEW_DOUBLES(count);
    for (int k = 0; k < count; k++)
        x[k] = axis_to_x(&search->axes[k], state.point[k]);
    double *limits = COPY_ARRAY(x, count, 0);
    MaximumKind kind =
        is_converged && !state.is_damped ? classify_point(&state, limits) : MAXIMUM_NOT_FOUND;
    return (LocalMaximum){{kind, limits, .value = state.value}, x, kind == MAXIMUM_INTERIOR};
}
