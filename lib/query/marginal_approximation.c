// Fast approximations of a NumericMarginal, to plotting accuracy.
#include "numeric/optimize/roots.h"
#include "query/marginal_internal.h"
#include "runtime/error.h"
#include "runtime/heap.h"

#include <math.h>

// Relative accuracy of a quantile that only starts a search or bounds a plot.
static const double APPROXIMATE_QUANTILE_TOLERANCE = 1e-6;
// The probability that a plot omits in each tail.
static const double PLOT_TAIL = 0.001;
// A relative error in a plotted density that is barely visible. Two rules that differ by less than
// AGREEMENT_FRACTION of it make a third unnecessary.
static const double PLOT_TOLERANCE = 0.02, AGREEMENT_FRACTION = 0.15;

// A mixture over two variables, evaluated by Gauss rules. A density value is accepted if rules of
// two sizes agree.
typedef struct MixtureApproximation {
    JointDensity *joint;
    Expr conditional;
    Program *cdf, *pdfs[APPROXIMATE_RULE_COUNT]; // each pdf is compiled on first use
    double absolute_tolerance;                   // the smallest density that is visible in a plot
} MixtureApproximation;

static Program *compile_mean(const NumericMarginal *marginal, JointDensity *joint, Expr e,
                             int size) {
    Expr sum = joint ? joint_approximate_expectation(joint, e, size) : NULL;
    return sum ? program_compile(sum, 1, &marginal->x) : NULL;
}

// Returns the cached mixture, or NULL unless `marginal` is a mixture over two variables.
static MixtureApproximation *get_approximation(NumericMarginal *marginal) {
    if (!marginal->approximation && marginal->dimension > 2) {
        MixtureApproximation mixture = {0};
        mixture.joint = marginal_match_mixture(marginal, &mixture.conditional);
        const MarginalFunction *tail = marginal_get_tail(marginal, false);
        mixture.cdf = compile_mean(marginal, find_joint_density(tail->remaining), tail->formula, 1);
        marginal->approximation = has_error() ? NULL : COPY(&mixture);
    }
    MixtureApproximation *mixture = marginal->approximation;
    return mixture && mixture->cdf ? mixture : NULL;
}

// Returns the kernel or tabulated density, or NULL if pointwise evaluation is faster.
static Density *get_full_density(NumericMarginal *marginal) {
    if (marginal->kernel_density || marginal->atom_count || marginal->dimension > 2)
        return marginal->kernel_density;
    return marginal_get_table(marginal);
}

double marginal_approximate_quantile(NumericMarginal *marginal, double p) {
    const MixtureApproximation *mixture = get_approximation(marginal);
    RootSearch search = {
        marginal->support.lo, marginal->support.hi, marginal->is_integer, .guess = NAN,
        .relative_tolerance = marginal->is_integer ? 0 : APPROXIMATE_QUANTILE_TOLERANCE};
    if (!mixture)
        return NAN;
    return invert_increasing((RealFunction){program_evaluate_at, mixture->cdf}, p, search);
}

static double find_quantile(NumericMarginal *marginal, double p) {
    double x = marginal_approximate_quantile(marginal, p);
    return isfinite(x) ? x : marginal_compute_quantile(marginal, p, false);
}

Interval marginal_find_plot_range(NumericMarginal *marginal) {
    if (!marginal_has_density(marginal))
        return (Interval){marginal->atoms[0].x, marginal->atoms[marginal->atom_count - 1].x};
    if (get_full_density(marginal))
        return density_find_plot_range(get_full_density(marginal));
    Interval bulk = {find_quantile(marginal, PLOT_TAIL), find_quantile(marginal, 1 - PLOT_TAIL)};
    // Limit the range to 5 interquartile ranges beyond the quartiles, so that heavy tails do not
    // dominate it.
    double first = find_quantile(marginal, 0.25), third = find_quantile(marginal, 0.75);
    double extent = 5 * (third - first) + 5 * marginal->is_integer;
    if (extent > 0)
        bulk = (Interval){fmax(bulk.lo, first - extent), fmin(bulk.hi, third + extent)};
    double margin = (bulk.hi - bulk.lo) / 5;
    return (Interval){bulk.lo - marginal->support.lo <= margin ? marginal->support.lo : bulk.lo,
                      marginal->support.hi - bulk.hi <= margin ? marginal->support.hi : bulk.hi};
}

static double evaluate_gauss_pdf(const NumericMarginal *marginal, MixtureApproximation *mixture,
                                 int size, double x) {
    Program **pdf = &mixture->pdfs[size];
    if (!*pdf)
        *pdf = compile_mean(marginal, mixture->joint, mixture->conditional, size);
    return *pdf ? program_run(*pdf, &x) : NAN;
}

// Returns the density at `x`, or NaN if no two rules agree. If the first two differ, takes the
// median of three, since one rule's error would be visible as oscillation.
static double approximate_mixture_pdf(NumericMarginal *marginal, double x) {
    MixtureApproximation *mixture = get_approximation(marginal);
    if (!mixture)
        return NAN;
    if (mixture->absolute_tolerance == 0) {
        double spread = find_quantile(marginal, 0.75) - find_quantile(marginal, 0.25);
        mixture->absolute_tolerance = PLOT_TOLERANCE / (2 * spread + marginal->is_integer);
    }
    double first = evaluate_gauss_pdf(marginal, mixture, 0, x),
           second = evaluate_gauss_pdf(marginal, mixture, 1, x);
    double tolerance = fmax(PLOT_TOLERANCE * second, mixture->absolute_tolerance);
    if (fabs(second - first) < AGREEMENT_FRACTION * tolerance)
        return second;
    double third = evaluate_gauss_pdf(marginal, mixture, 2, x);
    double median = fmax(fmin(first, second), fmin(fmax(first, second), third));
    double difference = fmin(fabs(second - first), fmin(fabs(third - second), fabs(third - first)));
    return difference < tolerance ? median : NAN;
}

double marginal_approximate_pdf(NumericMarginal *marginal, double x) {
    Density *density = get_full_density(marginal);
    bool has_formula = marginal->pdf.program && !marginal->is_discrete &&
                       marginal->support.lo < x && x < marginal->support.hi;
    double value = density       ? density_estimate_pdf(density, x)
                   : has_formula ? program_run(marginal->pdf.program, &x)
                                 : approximate_mixture_pdf(marginal, x);
    const RealFunction *uncertified =
        isnan(value) ? marginal_get_uncertified(marginal, &marginal->pdf) : NULL;
    value = uncertified ? evaluate_real(*uncertified, x) : value;
    return isnan(value) ? marginal_compute_pdf(marginal, x) : value;
}
