// Compiles integrands and integrates them at given values of their outer variables.
#include "numeric/quadrature/integrand.h"

#include "eval/phase_sums.h"
#include "eval/program.h"
#include "eval/rearrange.h"
#include "eval/row_blocks.h"
#include "expr/traversal.h"
#include "numeric/optimize/concavity.h"
#include "numeric/optimize/smooth_integral.h"
#include "numeric/optimize/subsample.h"
#include "numeric/quadrature/panels.h"
#include "numeric/quadrature/quadrature.h"
#include "numeric/quadrature/step_factor.h"
#include "numeric/quadrature/trapezoid.h"
#include "runtime/heap.h"

#include <assert.h>
#include <math.h>
#include <string.h>

enum { SUBSAMPLE_ROWS = 200, NESTED_SUBSAMPLE_ROWS = 50, EXPENSIVE_COST = 1000 };

struct Integrand {
    Program *program, *approximation;
    const BoundedFactor *factors; // NULL if it is not certified
    CriticalPointFinder *finder;
    Expr body, variable;
    int outer_count;
    bool integer;
    // The last result is cached, because its log and its sign are separate instructions.
    double last_arguments[MAX_OUTER_VARIABLES + 3];
    LogSum last_total;
    SmoothIntegral *interpolant; // may be NULL
};

typedef struct {
    LogIntegrand function;
    Program *program;
    int input_index;
    double inputs[MAX_OUTER_VARIABLES + 1];
} IntegrandBinding;

static Integrand *compile_integrand(Expr body, Expr variable, bool integer, ExprList outer,
                                    bool is_marginal) {
    if (outer.count > MAX_OUTER_VARIABLES)
        return NULL;
    ExprList inputs = exprs_copy_and_add(outer, variable);
    SmoothIntegral *interpolant = find_smooth_integral(body, variable, outer);
    body = stabilize_kernel(body, inputs);
    body = outer.count && ex_is_valid(body) ? merge_row_sums(body) : body;
    Expr separated = outer.count && ex_is_valid(body) ? separate_phase(body, variable) : body;
    Program *program = program_compile_log(separated, inputs.count, inputs.items);
    if (!program)
        return NULL;
    bool has_integral = body->flags & CONTAINS_INTEGRAL;
    bool examines_integrals = has_integral && !is_marginal && !outer.count;
    Expr searched = examines_integrals ? list_with_sections(body, variable) : body;
    Integrand integrand = {program,
                           .finder = finder_create(searched, variable, outer),
                           .body = body,
                           .variable = variable,
                           .outer_count = outer.count,
                           .integer = integer,
                           .interpolant = interpolant};
    bool is_periodic = finder_is_periodic(integrand.finder);
    if (has_integral ? examines_integrals : !outer.count || is_periodic)
        integrand.factors = factors_compile(
            get_max_row_count(body) <= MAX_EXACT_ROWS ? separated : body, inputs, is_periodic);
    // The certificate of a slice, or the cover that replaces it, finds the modes at less cost.
    if (outer.count && integrand.factors)
        finder_remove_scanned_seeds(integrand.finder);
    size_t rows = outer.count || has_integral ? NESTED_SUBSAMPLE_ROWS : SUBSAMPLE_ROWS;
    if (separated == body && program_get_cost(program) > EXPENSIVE_COST && !integer)
        integrand.approximation = program_compile_subsampled(body, rows, inputs);
    return COPY(&integrand);
}

Integrand *integrand_compile(Expr body, Expr variable, bool integer, ExprList outer) {
    return compile_integrand(body, variable, integer, outer, false);
}

Integrand *integrand_compile_marginal(Expr body, Expr variable, bool integer) {
    return compile_integrand(body, variable, integer, (ExprList){0}, true);
}

static LogValue evaluate_binding(void *context, double x, double log_offset, double accuracy) {
    IntegrandBinding *binding = context;
    binding->inputs[binding->input_index] = x;
    return program_run_signed_log(binding->program, binding->inputs, log_offset, accuracy);
}

static IntegrandBinding *create_binding(const Integrand *integrand, Program *program,
                                        const double *outer) {
    IntegrandBinding *binding = NEW(IntegrandBinding);
    binding->function =
        (LogIntegrand){evaluate_binding, binding, program_get_cost(program) > EXPENSIVE_COST,
                       .is_nested = integrand->outer_count > 0};
    binding->program = program;
    binding->input_index = integrand->outer_count;
    for (int k = 0; k < integrand->outer_count; k++)
        binding->inputs[k] = outer[k];
    return binding;
}

BoundIntegrand integrand_bind(const Integrand *integrand, const double *outer, double lo,
                              double hi) {
    IntegrandBinding *binding = create_binding(integrand, integrand->program, outer);
    if (integrand->approximation)
        binding->function.approximation =
            &create_binding(integrand, integrand->approximation, outer)->function;
    binding->function.factors = factors_bind(integrand->factors, binding->inputs);
    const LogIntegrand *function = &binding->function;
    CriticalPoints critical =
        finder_find_points(integrand->finder, binding->inputs, lo, hi, (Points){0});
    if (function->is_expensive && !function->is_nested) {
        if (finder_is_exact(integrand->finder) && !integrand->integer)
            function = cache_step_factor(function, integrand->body, integrand->variable,
                                         points_merge(critical.breaks, critical.kinks, lo, hi));
        function = memoize_log_integrand(function);
    }
    return (BoundIntegrand){function, critical, lo, hi, integrand->integer};
}

double choose_tolerance(Expr body) {
    return body->flags & CONTAINS_INTEGRAL ? NESTED_TOLERANCE : FULL_TOLERANCE;
}

// Returns the arguments of the mode search of `bound`.
static BoundIntegrand get_search_range(const BoundIntegrand *bound) {
    BoundIntegrand range = *bound;
    if (!bound->integer)
        return range;
    // A sum needs no subdivision at a break, but a term there may be a mode.
    range.critical.seeds =
        points_merge(bound->critical.seeds, bound->critical.breaks, bound->lo, bound->hi);
    range.critical.breaks = (Points){0};
    range.lo -= INTEGER_MARGIN;
    range.hi += INTEGER_MARGIN;
    return range;
}

ModePartition search_integrand(const BoundIntegrand *bound) {
    BoundIntegrand range = get_search_range(bound);
    return find_modes(bound->function, &range.critical, range.lo, range.hi,
                      bound->integer ? MODES_ON_INTEGERS : MODES_OF_MASS);
}

ModePartition complete_partition(ModePartition partition, const BoundIntegrand *bound,
                                 double tolerance) {
    BoundIntegrand range = get_search_range(bound);
    if (bound->function->factors && !partition.is_undefined && !partition.is_unbounded)
        certify_modes(&partition, &range.critical, range.lo, range.hi,
                      bound->integer ? MODES_ON_INTEGERS : MODES_OF_MASS, tolerance);
    if (bound->function->approximation)
        interpolate_modes(&partition, tolerance);
    return partition;
}

ModePartition partition_integrand(const BoundIntegrand *bound, double tolerance) {
    return complete_partition(search_integrand(bound), bound, tolerance);
}

LogSum integrate_bound_integrand(const BoundIntegrand *bound, double tolerance) {
    if (bound->integer)
        return sum_series_numeric(bound, fmin(tolerance, JOINT_TOLERANCE));
    ModePartition partition = partition_integrand(bound, tolerance);
    // A density in two variables needs hundreds of inner integrals, each to a modest tolerance.
    bool is_slice = bound->function->is_nested && tolerance >= JOINT_TOLERANCE / 10;
    LogSum total = is_slice ? integrate_by_trapezoids(&partition, tolerance) : (LogSum){0};
    if (!total.converged)
        total = panels_integrate(&partition, NULL, tolerance, NULL);
    return log_sum_scale(total, partition.log_offset);
}

LogSum integrand_integrate(Integrand *integrand, const double *outer, double lo, double hi,
                           double tolerance) {
    assert(outer || integrand->outer_count == 0);
    double arguments[MAX_OUTER_VARIABLES + 3] = {tolerance, lo, hi};
    for (int k = 0; k < integrand->outer_count; k++)
        arguments[k + 3] = outer[k];
    bool is_cached = integrand->last_total.converged;
    for (int k = 0; k < LENGTH(arguments); k++)
        is_cached &= arguments[k] == integrand->last_arguments[k];
    if (is_cached)
        return integrand->last_total;
    if (isnan(lo) || isnan(hi))
        return log_sum_create(NAN, 1);
    double log = interpolate_log_integral(integrand->interpolant, arguments[3], (Interval){lo, hi},
                                          tolerance);
    if (!isnan(log))
        return log_sum_create(log, 1);
    bool is_reversed = hi < lo && !integrand->integer;
    BoundIntegrand bound =
        integrand_bind(integrand, outer, is_reversed ? hi : lo, is_reversed ? lo : hi);
    LogSum total = integrate_bound_integrand(&bound, tolerance);
    total.sign *= is_reversed ? -1 : 1;
    memcpy(integrand->last_arguments, arguments, sizeof arguments);
    return integrand->last_total = total;
}

static LogSum compute_total(Expr body, Variable variable) {
    Integrand *integrand =
        integrand_compile(body, variable.symbol, variable.range.is_integer, (ExprList){0});
    if (!integrand)
        return log_sum_create(NAN, 1);
    return integrand_integrate(integrand, NULL, evaluate_numeric(variable.range.lo),
                               evaluate_numeric(variable.range.hi), choose_tolerance(body));
}

Estimate integrate_numeric(Expr body, Variable variable) {
    return log_sum_to_estimate(compute_total(body, variable), 0);
}

Estimate integrate_numeric_log(Expr body, Variable variable) {
    LogSum total = compute_total(body, variable);
    return (Estimate){total.log, total.converged && total.sign > 0, total.relative_error,
                      total.tolerance};
}
