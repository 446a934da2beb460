// Whatever its mean, a normal row has density at most det(Σ)^(−1/2) times a constant. So given n
// rows, the posterior of Σ is bounded by an inverse Wishart with df + n degrees of freedom, whose
// diagonal entries are inverse gamma with shape (df + n − p + 1)/2.
#include "inference/mcmc/matrix_tails.h"

#include "algebra/derivative.h"
#include "algebra/matrix.h"
#include "algebra/simplify.h"
#include "distribution/multivariate.h"
#include "expr/evaluate.h"
#include "expr/lists.h"
#include "inference/mcmc/gaussian_form.h"
#include "numeric/symmetric_eigen.h"
#include "runtime/heap.h"

#include <math.h>

static bool is_matrix_prior(const GraphFactor *factor) {
    return factor->kind == FACTOR_PRIOR && is_wishart_family(dist_get_family(factor->dist)) &&
           ex_is_closed(ex_list(2, factor->dist->arguments));
}

// Returns whether `factor` is a multivariate normal whose covariance is a constant multiple of the
// inverse Wishart matrix of `prior`, or of the inverse of its Wishart matrix.
static bool is_scaled_by(const GraphFactor *factor, const GraphFactor *prior) {
    return ex_is_closed(find_covariance_multiple(factor->dist, prior->dist));
}

static const GraphFactor *find_covariance_prior(const ModelGraph *graph,
                                                const GraphFactor *factor) {
    for (int k = 0; k < graph->factor_count; k++)
        if (is_matrix_prior(&graph->factors[k]) && is_scaled_by(factor, &graph->factors[k]))
            return &graph->factors[k];
    return NULL;
}

// Returns the end of the range of its diagonal entries at which the matrix of `prior` gives large
// variances.
static RangeEnd get_heavy_end(const GraphFactor *prior) {
    return prior->dist->family == get_wishart_family() ? LOWER_END : UPPER_END;
}

// Returns whether a constant and the columns of data in `factor` are linearly independent.
static bool has_independent_columns(const GraphFactor *factor) {
    int size = 1, rank = 0;
    for (int k = 0; k < factor->binding_count; k++)
        size += factor->bindings[k].values != NULL;
    int *columns = NEW_INTS(size);
    double *ones = NEW_DOUBLES(size), *values = NEW_DOUBLES(size);
    for (int k = 0; k < size; k++) {
        columns[k] = k;
        ones[k] = values[k] = 1;
    }
    Span *span = span_create(size, ones);
    for (int row = 0; row < factor->row_count && rank < size; row++) {
        for (int k = 0, column = 1; k < factor->binding_count; k++)
            if (factor->bindings[k].values)
                values[column++] = factor->bindings[k].values[row];
        rank += span_add(span, &(Site){size, columns, .coefficients = values}, NULL);
    }
    return rank == size;
}

// Returns whether the matrix of `prior` has no mass near singular matrices. With a scale of 0, that
// needs observed residuals whose scatter matrix is definite.
static bool has_definite_scatter(const ModelGraph *graph, const GraphFactor *prior) {
    bool is_definite = prior->dist->propriety.finite == YES;
    for (int k = 0; k < graph->factor_count && !is_definite; k++) {
        const GraphFactor *factor = &graph->factors[k];
        if (factor->kind != FACTOR_OBSERVED || !is_scaled_by(factor, prior))
            continue;
        ExprList means = factor_find_unknowns(factor, factor->dist->arguments[0]);
        is_definite = !(exprs_to_expr(means)->flags & CONTAINS_INDEXED) &&
                      factor->row_count >= means.count + factor->dist->dimension &&
                      has_independent_columns(factor);
    }
    return is_definite;
}

bool add_matrix_prior(TailEvidence *evidence, const GraphFactor *factor) {
    if (!is_matrix_prior(factor) || !has_definite_scatter(evidence->graph, factor))
        return false;
    const Distribution *dist = factor->dist;
    double order = (ex_evaluate(dist->arguments[0]) - dist->arguments[1]->count + 1) / 2;
    RangeEnd heavy_end = get_heavy_end(factor);
    for (int k = 0; k < dist->dimension; k++) {
        TailBound *bounds =
            evidence->bounds[graph_find_slot(evidence->graph, dist->variables[k].symbol)];
        bool is_diagonal = k < dist->arguments[1]->count;
        for (RangeEnd end = LOWER_END; end < END_COUNT; end++)
            bounds[end].order += !is_diagonal       ? MIN_TAIL_ORDER
                                 : end == heavy_end ? order
                                                    : INFINITY;
    }
    return true;
}

// Returns the only unknown in the variance of component `index` of `factor`, if that is a
// continuous scalar and no location; otherwise NULL.
static const GraphVariable *find_variance_scale(const ModelGraph *graph, const GraphFactor *factor,
                                                int index) {
    Expr variance = matrix_get_entry(factor->dist->arguments[1], index, index);
    ExprList unknowns = factor_find_unknowns(factor, variance);
    if (unknowns.count != 1 || variance->flags & CONTAINS_INDEXED)
        return NULL;
    const GraphVariable *variable =
        &graph->variables[factor_find_binding(factor, unknowns.items[0])->variable];
    return variable->symbol == unknowns.items[0] && !variable->states &&
                   !is_location_variable(variable)
               ? variable
               : NULL;
}

// With independent columns the residuals' scatter matrix is definite, so the likelihood is at most
// a constant times that of any one component. It is therefore bounded by their geometric mean.
bool add_covariance_decay(TailEvidence *evidence, const GraphFactor *factor) {
    const Distribution *dist = factor->dist;
    if (dist_get_family(dist) != get_multivariate_normal_family() ||
        factor_find_unknowns(factor, dist->arguments[1]).count == 0 ||
        find_covariance_prior(evidence->graph, factor))
        return true;
    if ((ex_list(2, dist->arguments)->flags & CONTAINS_INDEXED) || !has_independent_columns(factor))
        return false;
    for (int k = 0; k < dist->dimension; k++) {
        const GraphVariable *scale = find_variance_scale(evidence->graph, factor, k);
        // The fourth root stands for exp(−c/variance) without claiming a rate of decay.
        Expr penalty = ex_pow(matrix_get_entry(dist->arguments[1], k, k), ex_fraction(-1, 4));
        if (scale)
            add_univariate_factor(evidence, factor, ex_neg(penalty), scale->symbol);
    }
    return true;
}

// Appends to `row` the effects of the unknowns in the variance of component `index` of `factor`.
// Returns false if they are not found. A correlation can be near 1, so a row gains only the
// geometric mean of the decays of its components.
static bool add_variance_effects(const ModelGraph *graph, const GraphFactor *factor, int index,
                                 ScaledSite *row) {
    Expr variance = matrix_get_entry(factor->dist->arguments[1], index, index);
    const GraphVariable *scale = find_variance_scale(graph, factor, index);
    if (!scale)
        return factor_find_unknowns(factor, variance).count == 0;
    RowFunction log_maximum = {factor, ex_div(ex_log(variance), ex_int(-2)),
                               .symbol = scale->symbol};
    for (RangeEnd end = LOWER_END; end < END_COUNT; end++) {
        double power = measure_decay(log_maximum, scale->range, end)->power;
        if (!isfinite(power))
            return false;
        if (power > 0)
            APPEND(row->scales, row->scale_count,
                   (ScaleEffect){scale->offset, end, power, power / factor->dist->dimension});
    }
    return true;
}

// Stores in `row` the effects of the unknowns in the covariance matrix of `factor`. Returns false
// if some are missing.
static bool find_covariance_effects(const ModelGraph *graph, const GraphFactor *factor,
                                    ScaledSite *row) {
    const GraphFactor *prior = find_covariance_prior(graph, factor);
    bool is_complete = true;
    for (int k = 0; k < factor->dist->dimension; k++)
        if (prior)
            APPEND(row->scales, row->scale_count,
                   (ScaleEffect){graph_find_slot(graph, prior->dist->variables[k].symbol),
                                 get_heavy_end(prior), 0.5, 0.5});
        else
            is_complete &= add_variance_effects(graph, factor, k, row);
    return is_complete;
}

bool add_multivariate_sites(TailEvidence *evidence, const GraphFactor *factor) {
    const ModelGraph *graph = evidence->graph;
    const Distribution *dist = factor->dist;
    if (dist_get_family(dist) != get_multivariate_normal_family() ||
        factor->kind == FACTOR_CENSORED)
        return false;
    ScaledSite common = {.order = INFINITY};
    const Residual *const *residuals = find_covariance_effects(graph, factor, &common)
                                           ? build_component_residuals(graph, factor)
                                           : NULL;
    // A prior with no sites is needed to integrate out its variables, so it gains nothing.
    for (int k = 0; k < common.scale_count && (residuals || factor->kind == FACTOR_OBSERVED); k++)
        evidence->bounds[common.scales[k].slot][common.scales[k].end].order +=
            factor->row_count * common.scales[k].gain;
    bool is_known = factor_find_unknowns(factor, dist->arguments[1]).count == 0;
    int key = is_known ? CLASS_CONFINING : CLASS_HEAVY;
    if (common.scale_count > 0)
        key = (int)(graph_get_slot_variable(graph, common.scales[0].slot) - graph->variables);
    Decay decay = {is_known ? INFINITY : 0, INFINITY};
    for (int row = 0; residuals && row < factor->row_count; row++) {
        ScaledSite site = common;
        site.scales = COPY_ARRAY(common.scales, common.scale_count, 0);
        for (int k = 0; k < dist->dimension; k++) {
            Residual form = residuals[k][row];
            site.site =
                (Site){form.count, form.slots, form.coefficients, form.offset, {decay, decay}};
            add_site(evidence, key, site);
        }
    }
    return residuals != NULL;
}

// Returns the matrix with a Wishart or inverse Wishart prior of which `symbol` is an entry, or
// NULL.
static Expr find_entry_matrix(const ModelGraph *graph, Expr symbol) {
    int slot = graph_find_slot(graph, symbol);
    const GraphFactor *prior =
        slot < 0 ? NULL : &graph->factors[graph_get_slot_variable(graph, slot)->prior];
    return prior && is_matrix_prior(prior) ? multivariate_get_value(prior->dist) : NULL;
}

// Returns the least order at `end` of the diagonal entries of `matrix`. It is also that of the
// extreme eigenvalue, which the trace of the matrix or of its inverse bounds.
static double get_eigenvalue_order(const TailAnalysis *analysis, Expr matrix, RangeEnd end) {
    double order = INFINITY;
    for (int k = 0; k < matrix->count; k++) {
        int slot = graph_find_slot(analysis->graph, matrix_get_entry(matrix, k, k));
        order = fmin(order, analysis->bounds[slot][end].order);
    }
    return order;
}

double bound_entry_order(const TailAnalysis *analysis, Expr symbol) {
    Expr matrix = find_entry_matrix(analysis->graph, symbol);
    return matrix ? get_eigenvalue_order(analysis, matrix, UPPER_END) : 0;
}

// Returns whether `e` is the trace of `matrix` times a constant, positive semidefinite matrix.
static bool is_variance_form(Expr e, Expr matrix) {
    // A negative eigenvalue of this relative size is the rounding error of a zero.
    static const double EIGENVALUE_TOLERANCE = 1e-12;
    int size = matrix->count;
    double *weights = NEW_DOUBLES(size * size), *values = NEW_DOUBLES(size);
    Expr rest = e;
    for (int k = 0; k < size * size; k++) {
        Expr entry = matrix_get_entry(matrix, k / size, k % size),
             slope = ex_differentiate(e, entry);
        if (!ex_is_closed(slope))
            return false;
        weights[k] = ex_evaluate(slope) / (k / size == k % size ? 1 : 2);
        rest = ex_substitute(rest, entry, ex_int(0));
    }
    return ex_is_zero(rest) &&
           decompose_symmetric(size, weights, values, NEW_DOUBLES(size * size)) &&
           values[0] > -EIGENVALUE_TOLERANCE * values[size - 1];
}

double bound_definite_reciprocal(const TailAnalysis *analysis, Expr e) {
    ExprList symbols = ex_find_symbols(e);
    Expr matrix = symbols.count > 0 ? find_entry_matrix(analysis->graph, symbols.items[0]) : NULL;
    if (!matrix)
        return 0;
    double order = get_eigenvalue_order(analysis, matrix, LOWER_END);
    if (is_variance_form(e, matrix))
        return order;
    return ex_is_zero(ex_expand(ex_sub(e, matrix_compute_determinant(matrix, NULL))))
               ? order / matrix->count
               : 0;
}
