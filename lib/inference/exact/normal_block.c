// The precision matrix is A + u·B, where u is inversely proportional to the scale. In the basis
// that makes A + B the identity and B diagonal, with entries λ, it is diagonal for every u. In a
// ridge regression it is t·A + u·B, and a prior of known variance is then treated as an observation
// of its coefficient.
#include "inference/exact/normal_block.h"

#include "algebra/collect.h"
#include "algebra/simplify.h"
#include "distribution/family.h"
#include "expr/evaluate.h"
#include "model/plates.h"
#include "numeric/symmetric_eigen.h"
#include "runtime/error.h"
#include "runtime/heap.h"

#include <gsl/gsl_blas.h>
#include <math.h>

enum {
    MAX_DEPENDENT_FORMS = 3, // whose covariance matrix is factorised in symbols
    MAX_UNSHRUNK_ROWS = 1,   // with more, interval arithmetic does not bound the means
    SCALE_PASSES = 2
};
// The smallest ratio of eigenvalues, or of sums of squares, that leaves nine correct digits.
static const double MIN_RATIO = 1e-7;
// A λ within this distance of 0 or 1 is that value, up to rounding.
static const double EIGENVALUE_TOLERANCE = 1e-12;

// The quadratic form of all rows, with weight `weight` on the scaled ones, at its minimum.
typedef struct {
    int size;
    double weight;
    double *gram[2], *center, *basis; // index 0 is for the fixed rows, 1 for the scaled rows
    double squares[2], *gradient; // the residual sums of squares, and Σ residual·slopes of [0]
    double log_determinant;       // of `basis`
} QuadraticForm;

// Returns aᵀ·b if `is_transposed`, and otherwise a·b, for square matrices.
static double *multiply_matrices(int size, const double *a, bool is_transposed, const double *b) {
    double *product = NEW_DOUBLES(size * size);
    size_t count = (size_t)size;
    gsl_matrix_const_view left = gsl_matrix_const_view_array(a, count, count),
                          right = gsl_matrix_const_view_array(b, count, count);
    gsl_matrix_view result = gsl_matrix_view_array(product, count, count);
    gsl_blas_dgemm(is_transposed ? CblasTrans : CblasNoTrans, CblasNoTrans, 1, &left.matrix,
                   &right.matrix, 0, &result.matrix);
    return product;
}

// Returns `matrix`ᵀ·`vector`.
static double *project_vector(int size, const double *matrix, const double *vector) {
    double *product = NEW_DOUBLES(size);
    size_t count = (size_t)size;
    gsl_matrix_const_view left = gsl_matrix_const_view_array(matrix, count, count);
    gsl_vector_const_view right = gsl_vector_const_view_array(vector, count);
    gsl_vector_view result = gsl_vector_view_array(product, count);
    gsl_blas_dgemv(CblasTrans, 1, &left.matrix, &right.vector, 0, &result.vector);
    return product;
}

static double *compute_gram_matrix(const ResidualRows *rows, int size) {
    double *gram = NEW_DOUBLES(size * size);
    for (int row = 0; row < rows->row_count; row++) {
        const double *slopes = rows->slopes + (size_t)row * (size_t)size;
        for (int i = 0; i < size; i++)
            for (int j = 0; slopes[i] != 0 && j <= i; j++)
                gram[i * size + j] += slopes[i] * slopes[j];
    }
    for (int i = 0; i < size; i++)
        for (int j = 0; j < i; j++)
            gram[j * size + i] = gram[i * size + j];
    return gram;
}

// Returns the sum of the squared residuals at `point`, and adds `weight`·Σ residual·slopes to
// `gradient`.
static double sum_residuals(const ResidualRows *rows, int size, const double *point, double weight,
                            double *gradient) {
    double total = 0;
    for (int row = 0; row < rows->row_count; row++) {
        const double *slopes = rows->slopes + (size_t)row * (size_t)size;
        double residual = rows->offsets[row];
        for (int k = 0; k < size; k++)
            residual += slopes[k] * point[k];
        for (int k = 0; k < size; k++)
            gradient[k] += weight * residual * slopes[k];
        total += residual * residual;
    }
    return total;
}

// Sets `form->basis` to a matrix W for which Wᵀ(A + weight·B)W is the identity. Returns false if
// that sum is too nearly singular.
static bool whiten_form(QuadraticForm *form) {
    int size = form->size;
    double *total = NEW_DOUBLES(size * size), *values = NEW_DOUBLES(size),
           *norms = NEW_DOUBLES(size);
    for (int k = 0; k < size * size; k++)
        total[k] = form->gram[0][k] + form->weight * form->gram[1][k];
    for (int k = 0; k < size; k++)
        norms[k] = sqrt(total[k * size + k]);
    for (int k = 0; k < size * size; k++)
        total[k] /= norms[k / size] * norms[k % size];
    if (!decompose_symmetric(size, total, values, form->basis) ||
        !(values[0] > MIN_RATIO * values[size - 1]))
        return false;
    for (int k = 0; k < size * size; k++)
        form->basis[k] /= norms[k / size] * sqrt(values[k % size]);
    form->log_determinant = 0;
    for (int k = 0; k < size; k++)
        form->log_determinant -= log(norms[k] * sqrt(values[k]));
    return true;
}

// Moves `form->center` to the minimum by two Newton steps; the second removes rounding error.
static void minimize_form(QuadraticForm *form, const NormalRows *rows) {
    int size = form->size;
    for (int iteration = 0; iteration < 2; iteration++) {
        double *gradient = NEW_DOUBLES(size);
        sum_residuals(&rows->fixed, size, form->center, 1, gradient);
        sum_residuals(&rows->scaled, size, form->center, form->weight, gradient);
        const double *step = project_vector(size, form->basis, gradient);
        for (int k = 0; k < size * size; k++)
            form->center[k / size] -= form->basis[k] * step[k % size];
    }
    form->gradient = NEW_DOUBLES(size);
    form->squares[0] = sum_residuals(&rows->fixed, size, form->center, 1, form->gradient);
    form->squares[1] = sum_residuals(&rows->scaled, size, form->center, 0, form->gradient);
}

// Minimises the form at a weight near the reciprocal of the estimated scale, so that the terms of
// the log-likelihood do not cancel where it has mass. Returns false if it is too nearly singular.
static bool fit_form(const NormalRows *rows, QuadraticForm *form) {
    int size = rows->coefficients.count;
    *form = (QuadraticForm){
        size,
        1,
        {compute_gram_matrix(&rows->fixed, size), compute_gram_matrix(&rows->scaled, size)},
        NEW_DOUBLES(size),
        .basis = NEW_DOUBLES(size * size)};
    form->squares[1] = sum_residuals(&rows->scaled, size, form->center, 0, NEW_DOUBLES(size));
    double initial_squares = form->squares[1];
    for (int pass = 0; pass < (rows->scale ? SCALE_PASSES : 1); pass++) {
        form->weight = rows->scale ? rows->scaled.row_count / form->squares[1] : 1;
        if (!whiten_form(form))
            return false;
        minimize_form(form, rows);
    }
    // Smaller residuals are mostly rounding error.
    return form->squares[1] >= MIN_RATIO * MIN_RATIO * initial_squares;
}

static Expr create_real_column(const char *name, int count, const double *values) {
    // Bytecode identifies a column by the address of its values, whatever its length.
    Column *column = COPY(column_from_doubles(name, (size_t)count, COPY_ARRAY(values, count, 0)));
    column->is_internal = true;
    return ex_column(column);
}

// Rotates `form->basis` so that B is diagonal, moves `form->center` to the minimum of the scaled
// rows, and sets the formulas of `block` in `t` and `u`. Returns the
// part of the log-likelihood that depends on λ, or NULL if rounding could change its tails.
static Expr diagonalize_form(QuadraticForm *form, int flat_count, Expr t, Expr u,
                             NormalBlock *block) {
    int size = form->size;
    double *lambda = NEW_DOUBLES(size), *rotation = NEW_DOUBLES(size * size);
    double *scaled = multiply_matrices(size, form->basis, true,
                                       multiply_matrices(size, form->gram[1], false, form->basis));
    if (!decompose_symmetric(size, scaled, lambda, rotation))
        return NULL;
    form->basis = multiply_matrices(size, form->basis, false, rotation);
    double *gradient = project_vector(size, form->basis, form->gradient), *rest = NEW_DOUBLES(size);
    double *estimates = NEW_DOUBLES(size); // of z, from the scaled rows alone
    // An unknown `t` can be large enough to amplify the rounding error of 1 − λ.
    double min_eigenvalue = ex_is_one(t) ? EIGENVALUE_TOLERANCE : MIN_RATIO;
    double squares = form->weight * form->squares[1], least_squares = squares;
    for (int k = 0; k < size; k++) {
        bool is_flat = k >= size - flat_count;
        lambda[k] = is_flat ? 1 : lambda[k] * form->weight;
        // The data say nothing about a coefficient that an indicator excludes.
        if (fabs(lambda[k]) < EIGENVALUE_TOLERANCE && fabs(gradient[k]) < EIGENVALUE_TOLERANCE &&
            ex_is_one(t)) {
            lambda[k] = 0;
            rest[k] = 1;
            continue;
        }
        if (lambda[k] < min_eigenvalue || (!is_flat && 1 - lambda[k] < min_eigenvalue))
            return NULL;
        rest[k] = 1 - lambda[k];
        gradient[k] = is_flat ? 0 : gradient[k];
        estimates[k] = gradient[k] / lambda[k];
        least_squares -= gradient[k] * estimates[k];
    }
    if (!(least_squares > MIN_RATIO * squares))
        return NULL;
    // Each sum of squares is split into its own minimum and the rest, so no terms cancel. That of
    // the fixed rows is 0, since each has a coefficient of its own.
    double *penalties = NEW_DOUBLES(size);
    for (int k = 0; k < size - flat_count; k++)
        penalties[k] = gradient[k] * estimates[k] / rest[k];
    for (int k = 0; k < size * size; k++)
        form->center[k / size] += form->basis[k] * estimates[k % size];
    // Each formula has each scale in one place, so that its interval bounds are tight.
    Expr ratio = ex_div(u, t), rests = create_real_column("q1", size, rest),
         lambdas = create_real_column("q2", size, lambda);
    Expr precision = ex_add(rests, ex_mul(ratio, lambdas));
    block->mean = ex_neg(ex_div(create_real_column("q4", size, estimates), precision));
    block->variance = ex_powi(ex_is_one(t) ? precision : ex_add(ex_div(rests, ratio), lambdas), -1);
    block->variance_unit = ex_is_one(t) ? t : block->variance_unit;
    int count = size - flat_count;
    Expr spread = ex_add(ex_div(create_real_column("q1", count, rest), u),
                         ex_div(create_real_column("q2", count, lambda), t));
    Expr misfit = ex_sum(ex_div(create_real_column("q3", count, penalties), spread));
    return ex_add(ex_add(ex_sum(ex_log(spread)), misfit), ex_mul(u, ex_real(least_squares)));
}

static bool is_coefficient_term(const NormalBlock *block, Expr term, Expr *weight, Expr *symbol) {
    *weight = ex_split_factors(term, block->coefficients, symbol);
    return exprs_has(block->coefficients, *symbol) && ex_is_closed(*weight);
}

static Expr abbreviate_sum(Expr e, void *context) {
    ExprList linear = {0}, others = {0};
    Expr leading = NULL, weight, symbol;
    for (int k = 0; e->kind == EX_ADD && k < e->count; k++) {
        if (!is_coefficient_term(context, e->args[k], &weight, &symbol)) {
            exprs_add(&others, e->args[k]);
            continue;
        }
        leading = leading ? leading : weight;
        exprs_add(&linear, ex_div(e->args[k], leading));
    }
    if (linear.count < 2)
        return e;
    exprs_add(&others, ex_mul(leading, ex_transformed_symbol(ex_add_list(linear))));
    return ex_add_list(others);
}

Expr abbreviate_linear_forms(const NormalBlock *block, Expr e) {
    Expr abbreviated = ex_rewrite(e, abbreviate_sum, (void *)block);
    // More forms than coefficients would be linearly dependent.
    return ex_find_symbols(abbreviated).count > ex_find_symbols(e).count ? e : abbreviated;
}

// Returns the weight of each coefficient in `symbol`, or NULL unless it is a coefficient or an
// abbreviation.
static const double *get_form_weights(const NormalBlock *block, Expr symbol) {
    ExprList terms = ex_get_terms(symbol->definition ? symbol->definition : symbol);
    double *weights = NEW_DOUBLES(block->coefficients.count);
    for (int k = 0; k < terms.count; k++) {
        Expr weight, coefficient;
        if (!is_coefficient_term(block, terms.items[k], &weight, &coefficient))
            return NULL;
        weights[exprs_find_index(block->coefficients, coefficient)] += ex_evaluate(weight);
    }
    return weights;
}

// Linear forms in the coefficients, with their conditional means and covariances given the scales.
// The residuals of the unshrunk rows come first.
typedef struct {
    ExprList values;           // 0 for such a residual, and otherwise the symbol of the form
    const double **loadings;   // on z
    Expr *means, *covariances; // the lower triangle, in the block's `variance_unit`
} FormMoments;

// Returns the sum over z of `weights` times `e`, a formula for one z.
static Expr sum_over_components(const NormalBlock *block, const double *weights, Expr e) {
    int size = block->coefficients.count;
    if (e->flags & CONTAINS_COLUMN) {
        Expr varying, scalar = ex_split_factors(e, ex_find_columns(e), &varying);
        return ex_mul(scalar, ex_sum(ex_mul(create_real_column("q5", size, weights), varying)));
    }
    double total = 0;
    for (int k = 0; k < size; k++)
        total += weights[k];
    return ex_is_zero(e) ? e : ex_mul(ex_real(total), e);
}

static void compute_form_moments(const NormalBlock *block, ExprList symbols, FormMoments *moments) {
    const ResidualRows *unshrunk = &block->unshrunk;
    int count = unshrunk->row_count + symbols.count, size = block->coefficients.count;
    moments->means = NEW_ARRAY(Expr, count + 1);
    moments->covariances = NEW_ARRAY(Expr, count * count + 1);
    moments->loadings = NEW_ARRAY(const double *, count + 1);
    for (int i = 0; i < count; i++) {
        bool is_residual = i < unshrunk->row_count;
        exprs_add(&moments->values,
                  is_residual ? ex_int(0) : symbols.items[i - unshrunk->row_count]);
        const double *weights = is_residual ? unshrunk->slopes + (ptrdiff_t)i * size
                                            : get_form_weights(block, moments->values.items[i]);
        double center = is_residual ? unshrunk->offsets[i] : 0;
        for (int k = 0; k < size; k++)
            center += weights[k] * block->center[k];
        moments->loadings[i] = project_vector(size, block->basis, weights);
        moments->means[i] =
            ex_add(ex_real(center), sum_over_components(block, moments->loadings[i], block->mean));
        for (int j = 0; j <= i; j++) {
            double *products = NEW_DOUBLES(size);
            for (int k = 0; k < size; k++)
                products[k] = moments->loadings[i][k] * moments->loadings[j][k];
            moments->covariances[i * count + j] =
                sum_over_components(block, products, block->variance);
        }
        if (is_residual)
            moments->covariances[i * count + i] =
                ex_add(moments->covariances[i * count + i], ex_powi(block->variance_unit, -1));
    }
}

// Returns whether the forms from `first` are far enough from linear dependence, by Gram–Schmidt.
static bool are_forms_independent(const FormMoments *moments, int first, int size) {
    double **units = NEW_ARRAY(double *, moments->values.count + 1);
    for (int i = first; i < moments->values.count; i++) {
        double *rest = units[i] = COPY_ARRAY(moments->loadings[i], size, 0), norms[2] = {0, 0};
        for (int j = first; j < i; j++) {
            double projection = 0;
            for (int k = 0; k < size; k++)
                projection += rest[k] * units[j][k];
            for (int k = 0; k < size; k++)
                rest[k] -= projection * units[j][k];
        }
        for (int k = 0; k < size; k++) {
            norms[0] += moments->loadings[i][k] * moments->loadings[i][k];
            norms[1] += rest[k] * rest[k];
        }
        if (!(norms[1] > MIN_RATIO * norms[0]))
            return false;
        for (int k = 0; k < size; k++)
            rest[k] /= sqrt(norms[1]);
    }
    return true;
}

// Conditions the moments of the forms after `index` on that form.
static void condition_later_forms(FormMoments *moments, int index) {
    int count = moments->values.count;
    Expr *covariances = moments->covariances;
    ExprList deviation = ex_get_terms(moments->means[index]);
    for (int i = index + 1; i < count; i++) {
        Expr slope = ex_div(covariances[i * count + index], covariances[index * count + index]);
        ExprList terms = ex_get_terms(moments->means[i]);
        exprs_add(&terms, ex_mul(slope, moments->values.items[index]));
        for (int k = 0; k < deviation.count; k++)
            exprs_add(&terms, ex_mul(ex_neg(slope), deviation.items[k]));
        moments->means[i] = ex_add_list(terms);
        for (int j = index + 1; j <= i; j++)
            covariances[i * count + j] =
                ex_sub(covariances[i * count + j], ex_mul(slope, covariances[j * count + index]));
    }
}

const Distribution *append_coefficient_dists(const NormalBlock *block,
                                             const Distribution *scale_dist, Expr used) {
    ExprList symbols = used ? ex_find_symbols(used) : block->coefficients, forms = {0};
    for (int k = 0; k < symbols.count; k++)
        if (get_form_weights(block, symbols.items[k]))
            exprs_add(&forms, symbols.items[k]);
    if (!scale_dist && forms.count == 0)
        exprs_add(&forms, block->coefficients.items[0]);
    FormMoments moments = {0};
    int first = block->unshrunk.row_count, count = first + forms.count, factor_count = 0;
    bool is_small =
        forms.count <= MAX_DEPENDENT_FORMS || !(block->variance->flags & CONTAINS_COLUMN);
    if (is_small)
        compute_form_moments(block, forms, &moments);
    if (!is_small || !are_forms_independent(&moments, first, block->coefficients.count))
        return set_unable_error("The joint posterior of %d combinations of the coefficients has no "
                                "usable formula.",
                                forms.count);
    const Distribution **factors = NULL;
    const Assumptions *assumptions = scale_dist ? scale_dist->assumptions : NULL;
    if (scale_dist)
        APPEND(factors, factor_count, scale_dist);
    for (int k = 0; k < first; k++)
        condition_later_forms(&moments, k);
    for (int k = first; k < count && !has_error(); k++) {
        Expr variance = ex_mul(moments.covariances[k * count + k], block->variance_unit);
        const Assumptions *valid = variance->flags & CONTAINS_COLUMN
                                       ? assumptions_add(assumptions, ex_less(ex_int(0), variance))
                                       : assumptions;
        APPEND(factors, factor_count,
               family_create_dist(family_find("Normal"), (Expr[]){moments.means[k], variance},
                                  moments.values.items[k], valid));
        assumptions = valid;
        condition_later_forms(&moments, k);
    }
    return has_error() ? NULL : dist_create_product(factor_count, factors, assumptions);
}

static Expr scale_terms(Expr e, Expr factor) {
    ExprList terms = ex_get_terms(e);
    for (int k = 0; k < terms.count; k++)
        terms.items[k] = ex_mul(terms.items[k], factor);
    return ex_add_list(terms);
}

// Returns −2 times the log density of the unshrunk row of `block`, if any, apart from constants.
static Expr compute_unshrunk_deviance(const NormalBlock *block) {
    if (block->unshrunk.row_count == 0)
        return ex_int(0);
    FormMoments moments = {0};
    compute_form_moments(block, (ExprList){0}, &moments);
    Expr variance = scale_terms(moments.covariances[0], block->variance_unit);
    return ex_add(ex_log(variance), ex_div(ex_powi(moments.means[0], 2), variance));
}

// Returns whether `rows` are left to algebra, which gives a small model exact answers if it may be
// conjugate, or if its scale has finitely many values.
static bool prefers_algebra(const NormalRows *rows) {
    int size = rows->coefficients.count;
    if (!rows->scale || rows->fixed.row_count == 0)
        return size <= MAX_EXACT_COEFFICIENTS;
    if (rows->prior_scale && rows->unshrunk.row_count == 0 &&
        ex_contains_any(rows->prior_scale, ex_find_symbols(rows->scale)))
        return true;
    bool is_continuous = rows->scale_prior->kernel;
    for (int k = 0; k < rows->scale_prior->dimension; k++)
        is_continuous &= !rows->scale_prior->variables[k].range.is_integer;
    return size < 2 || rows->unshrunk.row_count > MAX_UNSHRUNK_ROWS ||
           (size <= MAX_SYMBOLIC_SEMICONJUGATE && !is_continuous);
}

const NormalBlock *create_normal_block(const ModelGraph *graph, int max_scale_count) {
    NormalRows rows;
    QuadraticForm form;
    if (!extract_normal_rows(graph, max_scale_count, &rows) || prefers_algebra(&rows) ||
        !fit_form(&rows, &form))
        return NULL;
    int size = rows.coefficients.count;
    Expr u = rows.scale ? ex_div(ex_real(1 / form.weight), rows.scale) : ex_int(1);
    Expr t = rows.prior_scale ? ex_powi(rows.prior_scale, -1) : ex_int(1);
    NormalBlock block = {rows.coefficients,
                         form.center,
                         NULL,
                         ex_int(0),
                         ex_int(1),
                         ex_powi(u, -1),
                         rows.scale_prior,
                         .unshrunk = rows.unshrunk,
                         .has_two_scales = rows.prior_scale};
    Expr deviance =
        ex_add(ex_real(form.squares[0]), ex_mul(u, ex_real(form.weight * form.squares[1])));
    if (rows.scale && rows.fixed.row_count > 0 &&
        !(deviance = diagonalize_form(&form, rows.flat_count, t, u, &block)))
        return NULL;
    block.basis = form.basis;
    int residual_count =
        rows.fixed.row_count + rows.scaled.row_count + rows.unshrunk.row_count - size;
    deviance = ex_add(deviance, ex_real(rows.log_variance_total - 2 * form.log_determinant -
                                        size * log(form.weight) + residual_count * log(2 * M_PI)));
    if (rows.scale)
        deviance =
            ex_add(deviance, ex_mul(ex_int(rows.scaled.row_count - size),
                                    build_expanded_log(rows.scale, graph->model->assumptions)));
    deviance = ex_add(deviance, compute_unshrunk_deviance(&block));
    block.loglik = (LogLikelihood){scale_terms(deviance, ex_fraction(-1, 2)), ex_bool(true),
                                   .is_complete = true};
    return COPY(&block);
}
