// Maximises by coordinate ascent over the full range of each variable, refined by Newton's method
// where the objective is smooth and by Nelder–Mead where it has kinks.
#include "numeric/optimize/local_maximum.h"

#include "eval/gsl.h"
#include "eval/program.h"
#include "eval/rearrange.h"
#include "expr/lists.h"
#include "numeric/optimize/critical_points.h"
#include "numeric/optimize/mode_search.h"
#include "numeric/optimize/quadratic_bound.h"
#include "numeric/optimize/scalar_minimum.h"
#include "numeric/optimize/smooth_integral.h"
#include "numeric/optimize/subsample.h"
#include "runtime/budget.h"
#include "runtime/heap.h"

#include <gsl/gsl_multimin.h>
#include <math.h>

enum { MAX_VARIABLES = MAX_SEARCH_VARIABLES, SUBSAMPLE_ROWS = 1000 };
static const double ACCURACY = 1e-10;        // absolute, of the objective
static const double RELATIVE_NOISE = 1e-14;  // the rounding error of a large objective
static const double MIN_TIE_DISTANCE = 1e-6; // relative; nearer maxima are one, found twice
static const double MAX_REGION_DROP = 5;     // refinement cannot raise a mode's log by more
static const double MAX_TRANSFORMED = 40;    // bound on |w| of a VariableTransform
static const double MAX_DENSE_COST = 5e4;    // of an objective that is scanned on a dense grid

typedef struct {
    double x[MAX_VARIABLES];
} ParameterVector;

typedef struct {
    Program *lo, *hi;
    CriticalPointFinder *finder;
    bool integer;
    double newton_scale;       // 0 if the maximum is not smooth, as at a bound or a kink
    double width;              // of the mode, smooth or not
    bool has_kink, is_plateau; // a plateau is a constant interval between kinks
    int boundary_side;         // −1 or 1 if the maximum is at a bound, else 0
} SearchAxis;

struct Optimizer {
    int count, current_axis;
    Expr formula;
    Program *function;
    Program *approximation;       // from a subsample, if there is one variable and a large sample
    const BoundedFactor *factors; // if the only axis is searched with a certificate; else NULL
    SearchAxis axes[MAX_VARIABLES];
    ParameterVector point;
    double log_offset; // subtracted from the objective, to preserve small differences
    bool is_tied;
};

static double approximate_objective(const Optimizer *optimizer, const ParameterVector *parameters,
                                    double log_offset, double accuracy) {
    const double *x = parameters->x;
    for (int k = 0; k < optimizer->count; k++)
        if (!(program_run(optimizer->axes[k].lo, x) <= x[k] &&
              x[k] <= program_run(optimizer->axes[k].hi, x)))
            return -INFINITY;

    double value =
        budget_consume(2) ? program_run_log(optimizer->function, x, log_offset, accuracy) : NAN;
    return isnan(value) ? -INFINITY : value;
}

static double evaluate_objective(const Optimizer *optimizer, const ParameterVector *parameters,
                                 double log_offset) {
    return approximate_objective(optimizer, parameters, log_offset, ACCURACY);
}

static LogValue evaluate_on_axis(void *context, double x, double log_offset, double accuracy) {
    const Optimizer *optimizer = context;
    ParameterVector moved = optimizer->point;
    int k = optimizer->current_axis;
    moved.x[k] = optimizer->axes[k].integer ? round(x) : x;
    // Only an integral is much faster at a lower accuracy.
    bool has_integral = optimizer->formula->flags & CONTAINS_INTEGRAL;
    double value = approximate_objective(optimizer, &moved, log_offset,
                                         has_integral ? fmax(accuracy, ACCURACY) : ACCURACY);
    return (LogValue){value, 1, accuracy};
}

static LogValue evaluate_approximation(void *program, double x, double log_offset,
                                       double accuracy) {
    return program_run_signed_log(program, &x, log_offset, accuracy);
}

static double evaluate_axis_loss(double x, void *context) {
    return -evaluate_on_axis(context, x, ((Optimizer *)context)->log_offset, 0).log;
}

double estimate_objective_noise(double value) {
    return ACCURACY + RELATIVE_NOISE * fabs(value);
}

// Returns the most extreme point that `transform` resolves on `side`, times `side`.
static double get_extreme_point(const VariableTransform *transform, int side) {
    double limit = fmin(transform_get_limit(transform, side, BOUND_MARGIN), MAX_TRANSFORMED);
    return side * transform_to_x(transform, side * limit);
}

// Returns whether an objective that contains an integral has fallen far below the peak of `region`
// where its certificate ends on `side`. Further out the integral is slow, and follows its
// asymptotic law.
static bool has_negligible_tail(Optimizer *optimizer, const ModeRegion *region, int side) {
    const double certified_w = 7, min_drop = 1000;
    double x = transform_to_x(&region->transform, side * certified_w);
    return optimizer->formula->flags & CONTAINS_INTEGRAL &&
           evaluate_on_axis(optimizer, x, region->log_peak, SEARCH_ACCURACY).log < -min_drop;
}

// Returns a local minimum of `loss` on the integers near `x`. To find_minimum such a function is a
// staircase, on which it may stop a step or two short.
static double descend_over_integers(RealFunction loss, double x) {
    enum { MAX_STEPS = 16 };
    for (int side = -1; side <= 1; side += 2)
        for (int k = 0; k < MAX_STEPS && evaluate_real(loss, x + side) < evaluate_real(loss, x);
             k++)
            x += side;
    return x;
}

// Returns the maximiser in `region` (a smooth mode, a kink or a bound), and describes it in `axis`.
static double refine_maximum(Optimizer *optimizer, const ModeRegion *region, Points kinks,
                             SearchAxis *axis) {
    const VariableTransform *transform = &region->transform;
    RealFunction loss = {evaluate_axis_loss, optimizer};
    double lo = transform_to_x(transform, -2 * region->width);
    double hi = transform_to_x(transform, 2 * region->width);
    double noise = estimate_objective_noise(region->log_peak), x = transform->centre;
    // A guess avoids a grid search, which a smooth mode of a large sample does not need.
    double guess = optimizer->approximation && !axis->integer && !kinks.count ? x : NAN;
    optimizer->log_offset = region->log_peak;
    if (axis->integer || !(fabs(evaluate_real(loss, lo)) + fabs(evaluate_real(loss, hi)) < noise))
        x = find_minimum(loss, (MinimumSearch){lo - axis->integer, hi + axis->integer, guess, 0});
    x = axis->integer ? descend_over_integers(loss, round(x)) : x;
    axis->width = region->width * transform_get_jacobian(transform, x);
    axis->newton_scale = axis->integer ? 0 : axis->width;
    axis->boundary_side = 0;
    Points near_kinks = points_restrict(kinks, lo, hi);
    axis->has_kink = near_kinks.count > 0;
    for (int k = 0; k < near_kinks.count; k++)
        if (evaluate_real(loss, near_kinks.items[k]) < evaluate_real(loss, x) - ACCURACY) {
            x = near_kinks.items[k];
            axis->newton_scale = 0;
        }
    axis->is_plateau = kinks.count && !axis->integer &&
                       is_plateau(loss, x, evaluate_real(loss, x), axis->width / 100, ACCURACY);
    VariableTransform standard = transform_create(transform->lo, transform->hi);
    for (int side = -1; side <= 1 && !axis->boundary_side; side += 2) {
        double limit = fmax(get_extreme_point(transform, side), get_extreme_point(&standard, side));
        double extreme = side * fmax(limit, side * x);
        bool touches_bound = side < 0 ? region->lo == transform->lo : region->hi == transform->hi;
        if (touches_bound && !has_negligible_tail(optimizer, region, side) &&
            evaluate_real(loss, extreme) <= evaluate_real(loss, x) + noise) {
            axis->newton_scale = 0;
            axis->boundary_side = side;
            x = extreme;
        }
    }
    return axis->integer ? round(x) : x;
}

static CriticalPoints find_axis_critical_points(const Optimizer *optimizer, int k, double lo,
                                                double hi) {
    ParameterVector others = optimizer->point;
    for (int j = k + 1; j < optimizer->count; j++)
        others.x[j - 1] = optimizer->point.x[j];
    return finder_find_points(optimizer->axes[k].finder, others.x, lo, hi, (Points){0});
}

// Moves to the maximum along axis `k`, and stores in `bounds` the bound on the side of a boundary
// maximum. Returns false if the objective is −inf along the axis.
static bool search_axis(Optimizer *optimizer, int k, ParameterVector *bounds) {
    SearchAxis *axis = &optimizer->axes[k];
    double *x = optimizer->point.x, margin = axis->integer ? INTEGER_MARGIN : 0;
    double lo = program_run(axis->lo, x) - margin, hi = program_run(axis->hi, x) + margin;
    CriticalPoints critical = find_axis_critical_points(optimizer, k, lo, hi);
    critical.seeds = points_merge(critical.seeds, (Points){1, &x[k]}, lo, hi);
    optimizer->current_axis = k;
    // Without a certificate this search only gives a start, so an expensive one can be sparse.
    // So can one whose certificate samples only an information, which has no narrow peak.
    bool is_expensive = optimizer->count == 1 &&
                        program_get_cost(optimizer->function) > MAX_DENSE_COST &&
                        (!optimizer->factors || ((optimizer->formula->flags & CONTAINS_INTEGRAL) &&
                                                 has_only_smooth_integrals(optimizer->formula)));
    LogIntegrand function = {evaluate_on_axis, optimizer, .is_nested = optimizer->count > 1,
                             .is_expensive = is_expensive, .factors = optimizer->factors};
    LogIntegrand approximation = {evaluate_approximation, optimizer->approximation,
                                  .is_expensive = is_expensive};
    // A subsample does not show which of several peaks is the highest.
    if (optimizer->approximation && !optimizer->factors && !axis->integer &&
        find_modes(&approximation, &critical, lo, hi, MODES_OF_VALUE).count == 1)
        function.approximation = &approximation;
    ModePartition partition = find_modes(&function, &critical, lo, hi, MODES_OF_VALUE);
    if (function.factors && !partition.is_undefined && !partition.is_unbounded)
        certify_modes(&partition, &critical, lo, hi,
                      axis->integer ? MODES_ON_INTEGERS : MODES_OF_VALUE, FULL_TOLERANCE);
    if (partition.certificate.is_incomplete)
        return false;
    double best = -INFINITY, max_log_peak = -INFINITY;
    for (int j = 0; j < partition.count; j++)
        max_log_peak = fmax(max_log_peak, partition.regions[j].log_peak);
    for (int index = 0; index < partition.count; index++) {
        const ModeRegion *region = &partition.regions[index];
        if (region->log_peak < max_log_peak - MAX_REGION_DROP)
            continue;
        SearchAxis found = *axis;
        double argmax = refine_maximum(optimizer, region, partition.kinks, &found);
        double value = optimizer->log_offset - evaluate_axis_loss(argmax, optimizer);
        bool is_tie = fabs(value - best) <= estimate_objective_noise(value);
        if (is_tie && fabs(argmax - x[k]) > MIN_TIE_DISTANCE * (found.newton_scale + fabs(argmax)))
            optimizer->is_tied = true;
        if (is_tie || value < best)
            continue;
        best = value;
        *axis = found;
        x[k] = argmax;
        bounds->x[k] = found.boundary_side < 0 ? region->transform.lo : region->transform.hi;
    }
    optimizer->log_offset = best;
    optimizer->is_tied |= axis->is_plateau && !axis->boundary_side;
    return best > -INFINITY;
}

// Returns the central difference of the objective along axis `i`, at an `offset` along axis `j`.
// Distances are in units of `newton_scale`.
static double compute_difference(const Optimizer *optimizer, int i, double step, int j,
                                 double offset) {
    double difference = 0;
    for (int side = 1; side >= -1; side -= 2) {
        ParameterVector moved = optimizer->point;
        moved.x[i] += side * step * optimizer->axes[i].newton_scale;
        moved.x[j] += offset * optimizer->axes[j].newton_scale;
        difference += side * evaluate_objective(optimizer, &moved, optimizer->log_offset);
    }
    return difference;
}

// Stores in `step` the Newton step, in units of each axis's `newton_scale`. Returns false unless
// the Hessian is negative definite.
static bool compute_newton_step(const Optimizer *optimizer, double *step) {
    const double h = 1.0 / 64;
    int count = optimizer->count;
    double negative_hessian[MAX_VARIABLES * MAX_VARIABLES];
    for (int i = 0; i < count; i++) {
        double inner = compute_difference(optimizer, i, h, i, 0);
        step[i] = (8 * inner - compute_difference(optimizer, i, 2 * h, i, 0)) / (12 * h);
        for (int j = 0; j <= i; j++) {
            double entry = i == j;
            if (optimizer->axes[i].newton_scale != 0 && optimizer->axes[j].newton_scale != 0)
                entry = (compute_difference(optimizer, i, h, j, -h) -
                         compute_difference(optimizer, i, h, j, h)) /
                        (4 * h * h);
            negative_hessian[i * count + j] = negative_hessian[j * count + i] = entry;
        }
    }
    return solve_positive_definite(count, negative_hessian, step, step);
}

// Runs Newton's method with step halving from `optimizer->point`, and returns whether it converged.
static bool run_newton(Optimizer *optimizer) {
    enum { MAX_STEPS = 12, MAX_HALVINGS = 20 };
    const double step_tolerance = 1e-5; // in mode widths; the remaining error is about its square
    double step[MAX_VARIABLES];
    for (int i = 0; i < MAX_STEPS && compute_newton_step(optimizer, step); i++) {
        double step_norm = 0, value = -INFINITY,
               min_gain = -estimate_objective_noise(optimizer->log_offset);
        for (int k = 0; k < optimizer->count; k++)
            step_norm += fabs(step[k]);
        ParameterVector next = optimizer->point;
        for (int halving = 0; halving < MAX_HALVINGS && value < min_gain; halving++) {
            for (int k = 0; k < optimizer->count; k++)
                next.x[k] = optimizer->point.x[k] +
                            ldexp(step[k], -halving) * optimizer->axes[k].newton_scale;
            value = evaluate_objective(optimizer, &next, optimizer->log_offset);
        }
        if (value < min_gain)
            return false;
        optimizer->point = next;
        optimizer->log_offset += value;
        if (step_norm < step_tolerance)
            return true;
    }
    return false;
}

// Returns the point at `offset` from the current one, in mode widths. Integer variables and those
// at a bound do not move.
static ParameterVector get_simplex_point(const Optimizer *optimizer, const gsl_vector *offset) {
    ParameterVector point = optimizer->point;
    for (int k = 0; k < optimizer->count; k++)
        if (!optimizer->axes[k].integer && !optimizer->axes[k].boundary_side)
            point.x[k] += optimizer->axes[k].width * gsl_vector_get(offset, (size_t)k);
    return point;
}

static double evaluate_simplex_loss(const gsl_vector *offset, void *context) {
    const double max_loss = 1e300; // GSL stops at a value that is not finite
    const Optimizer *optimizer = context;
    ParameterVector point = get_simplex_point(optimizer, offset);
    return fmin(-evaluate_objective(optimizer, &point, optimizer->log_offset), max_loss);
}

// Coordinate ascent stalls where the objective is not differentiable, so run Nelder–Mead from
// `optimizer->point`. Returns false if no axis has a kink.
static bool run_nelder_mead(Optimizer *optimizer) {
    enum { STEPS_PER_VARIABLE = 250 };
    const double size_tolerance = 1e-13; // in mode widths; the error at a kink is linear
    size_t count = (size_t)optimizer->count;
    bool has_kink = false;
    for (const SearchAxis *axis = optimizer->axes; axis < optimizer->axes + count; axis++)
        has_kink |= axis->has_kink && !axis->integer && !axis->boundary_side && axis->width > 0;
    if (!has_kink)
        return false;
    gsl_multimin_function function = {evaluate_simplex_loss, count, optimizer};
    gsl_vector_view origin = gsl_vector_view_array(NEW_DOUBLES(count), count);
    gsl_vector_view ones = gsl_vector_view_array(NEW_DOUBLES(count), count);
    gsl_vector_set_all(&ones.vector, 1);
    disable_gsl_error_handler();
    gsl_multimin_fminimizer *solver =
        gsl_multimin_fminimizer_alloc(gsl_multimin_fminimizer_nmsimplex2, count);
    int status = gsl_multimin_fminimizer_set(solver, &function, &origin.vector, &ones.vector);
    for (size_t step = 0; !status && step < STEPS_PER_VARIABLE * count && budget_consume(1); step++)
        status = gsl_multimin_fminimizer_iterate(solver) || solver->size < size_tolerance;
    ParameterVector next = get_simplex_point(optimizer, solver->x);
    gsl_multimin_fminimizer_free(solver);
    double gain = evaluate_objective(optimizer, &next, optimizer->log_offset);
    if (gain > 0) {
        optimizer->point = next;
        optimizer->log_offset += gain;
    }
    return true;
}

Optimizer *optimizer_create(Expr log_function, int count, const Variable *variables) {
    if (count < 1 || count > MAX_VARIABLES)
        return NULL;
    Optimizer *optimizer = NEW(Optimizer);
    optimizer->count = count;
    Expr symbols[MAX_VARIABLES];
    for (int k = 0; k < count; k++)
        symbols[k] = variables[k].symbol;
    Expr function = stabilize_kernel(ex_exp(log_function), (ExprList){count, symbols});
    optimizer->formula = function;
    optimizer->function = program_compile_log(function, count, symbols);
    if (count == 1 && optimizer->function && program_get_cost(optimizer->function) > MAX_DENSE_COST)
        optimizer->approximation =
            program_compile_subsampled(function, SUBSAMPLE_ROWS, (ExprList){count, symbols});
    for (int k = 0; k < count && optimizer->function; k++) {
        Range range = variables[k].range;
        ExprList others = exprs_subtract((ExprList){count, symbols}, (ExprList){1, &symbols[k]});
        SearchAxis *axis = &optimizer->axes[k];
        *axis = (SearchAxis){
            program_compile(range.lo, count, symbols), program_compile(range.hi, count, symbols),
            finder_create(function, symbols[k], others), .integer = range.is_integer};
        if (!axis->lo || !axis->hi)
            return NULL;
    }
    return optimizer->function ? optimizer : NULL;
}

LocalMaximum run_certified_scan(Optimizer *optimizer, Expr symbol, const double *start) {
    SearchAxis *axis = &optimizer->axes[0];
    axis->finder =
        finder_create(list_with_sections(optimizer->formula, symbol), symbol, (ExprList){0});
    optimizer->factors = factors_compile(optimizer->formula, exprs_create_single(symbol),
                                         finder_is_periodic(axis->finder));
    LocalMaximum maximum = run_coordinate_ascent(optimizer, start, 1);
    if (!optimizer->factors || maximum.maximum.kind == MAXIMUM_NOT_FOUND)
        maximum.maximum.kind = MAXIMUM_UNCERTIFIED;
    return maximum;
}

double *optimizer_choose_start(const Optimizer *optimizer) {
    double *x = NEW_DOUBLES(optimizer->count);
    for (int k = 0; k < optimizer->count; k++) {
        const SearchAxis *axis = &optimizer->axes[k];
        VariableTransform transform =
            transform_create(program_run(axis->lo, x), program_run(axis->hi, x));
        // Give the variables different values, to break symmetry between exchangeable ones.
        x[k] = axis->integer ? round(transform.centre) : transform_to_x(&transform, k / 8.0);
    }
    return x;
}

static void set_point(Optimizer *optimizer, const double *x) {
    for (int k = 0; k < optimizer->count; k++)
        optimizer->point.x[k] = optimizer->axes[k].integer ? round(x[k]) : x[k];
}

static LocalMaximum build_maximum(const Optimizer *optimizer, const ParameterVector *bounds) {
    double *point = NEW_DOUBLES(optimizer->count);
    MaximumKind kind = MAXIMUM_INTERIOR;
    for (int k = 0; k < optimizer->count; k++) {
        const SearchAxis *axis = &optimizer->axes[k];
        bool is_bound = axis->boundary_side && (!axis->integer || isinf(bounds->x[k]));
        point[k] = is_bound ? bounds->x[k] : optimizer->point.x[k];
        kind = axis->boundary_side ? MAXIMUM_AT_BOUNDARY : kind;
    }
    return (LocalMaximum){{kind, point, optimizer->log_offset, .is_tied = optimizer->is_tied},
                          .x = COPY_ARRAY(optimizer->point.x, optimizer->count, 0)};
}

LocalMaximum run_coordinate_ascent(Optimizer *optimizer, const double *start, int max_iterations) {
    int count = optimizer->count;
    ParameterVector bounds = {{0}};
    double previous_value = -INFINITY;
    set_point(optimizer, start);
    for (int i = 0; i < max_iterations && budget_consume(1); i++) {
        bool found = false;
        optimizer->is_tied = false;
        for (int k = 0; k < count; k++)
            found = search_axis(optimizer, k, &bounds);
        if (!found)
            break;
        bool converged = count == 1 || run_nelder_mead(optimizer) || run_newton(optimizer);
        double value = optimizer->log_offset;
        if (count == 1 || (converged && value - previous_value <= estimate_objective_noise(value)))
            return build_maximum(optimizer, &bounds);
        previous_value = value;
    }
    LocalMaximum last = build_maximum(optimizer, &bounds);
    last.maximum.kind = MAXIMUM_NOT_FOUND;
    return last;
}

// Returns whether the objective grows like the log of the distance, or faster, as variable `k` of
// `point` approaches `bound` from the sign of `scale`.
static bool has_pole_at_bound(const Optimizer *optimizer, ParameterVector point, int k,
                              double bound, double scale) {
    // Distances are 1e-8, 1e-10 and 1e-12 of `scale`. A pole d^(−0.01) gains `min_gain` in each
    // step.
    const double first_distance = 1e-8, ratio = 1e-2, min_gain = 0.045, min_gain_ratio = 0.98;
    double values[3];
    for (int step = 0; step < LENGTH(values); step++) {
        point.x[k] = bound + scale * first_distance * pow(ratio, step);
        values[step] = evaluate_objective(optimizer, &point, 0);
        if (step > 0 && !(values[step] - values[step - 1] > min_gain))
            return false;
    }
    return values[2] - values[1] > min_gain_ratio * (values[1] - values[0]);
}

// Returns whether some value of variable `other` that the data suggest, or one nearer to its lower
// bound, gives a pole at `bound` of variable `k`.
static bool has_pole_along_axis(const Optimizer *optimizer, int other, int k, double bound,
                                double scale) {
    ParameterVector point = optimizer->point;
    const SearchAxis *axis = &optimizer->axes[other];
    double lo = program_run(axis->lo, point.x), hi = program_run(axis->hi, point.x);
    Points candidates = {0};
    points_add(&candidates, point.x[other]);
    for (int digits = 1; digits <= 2 && isfinite(lo); digits++)
        points_add(&candidates, lo + (point.x[other] - lo) * pow(10, -digits));
    candidates =
        points_merge(candidates, find_axis_critical_points(optimizer, other, lo, hi).seeds, lo, hi);
    for (int j = 0; j < candidates.count; j++) {
        point.x[other] = axis->integer ? round(candidates.items[j]) : candidates.items[j];
        if (has_pole_at_bound(optimizer, point, k, bound, scale))
            return true;
    }
    return false;
}

bool optimizer_find_pole(Optimizer *optimizer, bool varies_others, LocalMaximum *local) {
    set_point(optimizer, local->x);
    for (int index = 0; index < 2 * optimizer->count; index++) {
        int k = index / 2, side = index % 2 ? 1 : -1;
        const SearchAxis *axis = &optimizer->axes[k];
        double bound = program_run(side < 0 ? axis->lo : axis->hi, local->x);
        if (axis->integer || !isfinite(bound))
            continue;
        bool is_inside = local->maximum.kind == MAXIMUM_INTERIOR;
        double scale = -side * (bound != 0 ? fabs(bound) : is_inside ? fabs(local->x[k]) : 1);
        bool has_pole = has_pole_at_bound(optimizer, optimizer->point, k, bound, scale);
        for (int other = 0; varies_others && !has_pole && other < optimizer->count; other++)
            has_pole = other != k && has_pole_along_axis(optimizer, other, k, bound, scale);
        if (has_pole) {
            double *point = COPY_ARRAY(local->x, optimizer->count, 0);
            point[k] = bound;
            local->maximum = (Maximum){MAXIMUM_UNBOUNDED, point, INFINITY, .pole_axis = k};
            return true;
        }
    }
    return false;
}

Maximum find_unimodal_maximum(Expr log_function, int count, const Variable *variables) {
    // Newton's method converges in 2 or 3 iterations; a search that takes more is diverging.
    enum { MAX_ITERATIONS = 6 };
    Optimizer *optimizer = optimizer_create(log_function, count, variables);
    return optimizer
               ? run_coordinate_ascent(optimizer, optimizer_choose_start(optimizer), MAX_ITERATIONS)
                     .maximum
               : (Maximum){0};
}
