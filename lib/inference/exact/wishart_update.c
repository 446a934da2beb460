#include "inference/exact/wishart_update.h"

#include "algebra/matrix.h"
#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "distribution/recognition_matrix.h"
#include "inference/exact/matrix_notation.h"
#include "inference/exact/posterior.h"
#include "model/plates.h"
#include "runtime/error.h"
#include "runtime/heap.h"

// Returns the family of `prior` with `df`, and with `scatter` in the trace of its exponent.
static const Distribution *create_wishart_dist(const Distribution *prior, Expr df, Expr scatter) {
    Expr scale = prior->family == get_wishart_family() ? matrix_invert(scatter, NULL) : scatter;
    return scale ? dist_create_multivariate(prior->family, (Expr[]){df, scale},
                                            multivariate_get_value(prior), prior->assumptions)
                 : NULL;
}

static const char *describe_prior_scatter(const Distribution *prior) {
    return prior->family == get_wishart_family() ? "the inverse of the prior's scale"
                                                 : "the prior's scale";
}

// The unknown means of a model, which are normal given its matrix.
typedef struct {
    ExprList symbols;
    Expr center, size; // their mean, and κ
} MeanBlock;

// Finds the center and size of `mean`. Returns false unless `log_kernel` is quadratic in it, with a
// center that does not depend on the matrix of `prior`, and κ times that precision.
static bool match_mean_block(Expr log_kernel, const Distribution *prior, MeanBlock *mean) {
    int size = mean->symbols.count;
    for (int seed = 0; seed < TEST_PRECISION_COUNT; seed++) {
        Expr precision = create_test_precision(size, seed);
        NormalExponent exponent;
        if (size != prior->arguments[1]->count ||
            !match_normal_exponent(substitute_precision(log_kernel, prior, precision),
                                   mean->symbols, prior->assumptions, &exponent))
            return false;
        if (seed == 0) {
            mean->size = matrix_get_entry(exponent.precision, 0, 0);
            mean->center = ex_simplify(scale_array(exponent.linear, ex_powi(mean->size, -1)),
                                       prior->assumptions);
        }
        if (!is_positive(mean->size, prior->assumptions))
            return false;
        Expr expected = scale_array(precision, mean->size);
        Expr linear = matrix_multiply_vector(expected, mean->center, prior->assumptions);
        for (int i = 0; i < size; i++)
            for (int j = -1; j <= i; j++)
                if (!is_identically_zero(j < 0 ? ex_sub(linear->args[i], exponent.linear->args[i])
                                               : ex_sub(matrix_get_entry(expected, i, j),
                                                        matrix_get_entry(exponent.precision, i, j)),
                                         prior->assumptions))
                    return false;
    }
    return true;
}

// Returns the distribution of `mean` given the matrix of `prior`. Writing it in the precision
// matrix avoids the inverse of an inverse.
static const Distribution *create_mean_dist(const Distribution *prior, MeanBlock mean) {
    Expr matrix = multivariate_get_value(prior), inverse = matrix_invert(matrix, NULL);
    bool is_precision = prior->family == get_wishart_family();
    int size = mean.symbols.count;
    Variable *variables = NEW_ARRAY(Variable, size);
    Expr *squares = NEW_ARRAY(Expr, size * size);
    for (int i = 0; i < size; i++) {
        variables[i] = (Variable){mean.symbols.items[i], make_real_range()};
        for (int j = 0; j < size; j++)
            squares[i * size + j] = ex_mul(ex_sub(mean.symbols.items[i], mean.center->args[i]),
                                           ex_sub(mean.symbols.items[j], mean.center->args[j]));
    }
    Expr covariance = scale_array(is_precision ? inverse : matrix, ex_powi(mean.size, -1));
    Distribution *dist =
        dist_create_family(get_multivariate_normal_family(), (Expr[]){mean.center, covariance},
                           size, variables, prior->assumptions);
    Expr form =
        compute_product_trace(is_precision ? matrix : inverse, matrix_create(size, size, squares));
    dist->kernel = ex_exp(ex_mul(ex_div(mean.size, ex_int(-2)), form));
    dist->density =
        ex_mul(ex_mul(ex_pow(ex_div(mean.size, ex_mul(ex_int(2), ex_pi())), ex_fraction(size, 2)),
                      ex_pow(matrix_compute_determinant(matrix, NULL),
                             ex_fraction(is_precision ? 1 : -1, 2))),
               dist->kernel);
    return dist;
}

// Returns the log of the joint density, and stores its `factors` and the unknowns other than the
// matrix of `prior`. Returns NULL unless those are unbounded.
static Expr build_log_joint(const Model *model, const Distribution *prior, RowFactorList *factors,
                            ExprList *others) {
    for (int k = 0; k < model->likelihood_count; k++)
        if (is_likelihood_active(model, &model->likelihoods[k]))
            APPEND(factors->items, factors->count,
                   build_likelihood_factor(model, &model->likelihoods[k]));
    Expr total = ex_int(0);
    for (int k = model->prior_count - 1; k >= 0; k--) {
        const Distribution *dist = model_bind_dist(model, model->priors[k].dist);
        bool is_matrix = dist->variables[0].symbol == prior->variables[0].symbol;
        for (int d = 0; !is_matrix && d < dist->dimension; d++)
            if (!dist->kernel || !is_location(dist->variables[d]) ||
                ex_is_indexed(dist->variables[d].symbol))
                return NULL;
        if (!is_matrix)
            exprs_add_missing(others, dist_get_symbols(dist));
        RowFactor factor = build_prior_factor(model, dist);
        if (!ex_is_closed(factor.density))
            APPEND(factors->items, factors->count, factor);
        total = ex_add(total, build_expanded_log(factor.density, dist->assumptions));
    }
    exprs_sort(*others);
    LogLikelihood loglik = model_compute_loglik(model);
    return loglik.log_likelihood && loglik.support == ex_bool(true)
               ? ex_add(total, loglik.log_likelihood)
               : NULL;
}

const Message *format_mean_posterior(const Model *model, WishartPosterior posterior) {
    Expr size = posterior.mean_size;
    return format_message(
        "$%p | %p, %p ∼$ MultivariateNormal(mean = $%m$, cov = $%p/%p$)",
        format_array_name(posterior.mean), format_array_name(posterior.matrix),
        model_format_data_names(model), round_for_display(posterior.mean->arguments[0]),
        format_covariance_name(posterior.matrix),
        format_message(ex_is_integer(size) || size->kind == EX_SYMBOL ? "$%m$" : "$(%m)$", size));
}

static void show_posterior_steps(const Model *model, WishartPosterior posterior,
                                 RowFactorList factors, Expr log_joint, Derivation *steps) {
    const Distribution *matrix = posterior.matrix, *mean = posterior.mean;
    const Message *name = format_array_name(matrix), *data = model_format_data_names(model);
    Step *step = step_write(steps, "bayes-rule", "Likelihood × prior", "$p(%p | %p) ∝ %p$",
                            mean ? message_join(format_array_name(mean), ", ", name) : name, data,
                            format_matrix_factors(model, factors, true));
    step_explain(step_mark_definition(step), "$S₀$ is %s, and $μ₀$ is any prior mean.",
                 describe_prior_scatter(matrix));
    if (mean) {
        step = step_write(steps, "complete-square", "Complete the square", "%p",
                          format_mean_posterior(model, posterior));
        step_explain(step,
                     "Integrating it out sets it to this mean, and removes one factor of "
                     "$det(%p)^(1/2)$.",
                     format_precision_name(matrix));
        step_claim_proportional(step, ex_exp(log_joint), mean->kernel, dist_get_symbols(mean),
                                matrix->assumptions);
    }
    bool is_precision = matrix->family == get_wishart_family();
    Expr scale = matrix->arguments[1], df = matrix->arguments[0];
    step =
        step_write(steps, "collect", "Collect the powers and the traces",
                   "$p(%p | %p) ∝ det(%p)^(%m) exp(−tr(Sₙ %p)/2)$", name, data, name,
                   ex_div(ex_add_int(is_precision ? df : ex_neg(df), -scale->count - 1), ex_int(2)),
                   format_precision_name(matrix));
    step_explain(step, "A quadratic form is a trace: $uᵀ P u = tr(u uᵀ P)$.");
    step_claim_proportional(step, ex_exp(log_joint),
                            mean ? ex_mul(matrix->kernel, mean->density) : matrix->kernel,
                            dist_get_symbols(matrix), matrix->assumptions);
    const Message *sum = format_scatter_sum(model, factors);
    if (sum && mean)
        sum = format_message("$%p$ at $%p = %m$", sum, format_array_name(mean),
                             round_for_display(mean->arguments[0]));
    if (sum)
        step_mark_definition(step_write(steps, "define", "where", "$Sₙ = %p$", sum));
}

// Returns whether a mean has a fixed prior that is not flat. Its conditional precision is then no
// multiple of that of the matrix of `prior`.
static bool has_fixed_mean_prior(const Model *model, const Distribution *prior) {
    for (int k = 0; k < model->prior_count; k++) {
        const Distribution *dist = model->priors[k].dist;
        if (dist->variables[0].symbol != prior->variables[0].symbol && dist->kernel &&
            !ex_is_closed(dist->kernel) && dist_find_free_symbols(dist).count == 0)
            return true;
    }
    return false;
}

static WishartPosterior derive_posterior(const Model *model, const Distribution *prior,
                                         Derivation *steps) {
    RowFactorList factors = {0};
    MeanBlock mean = {0};
    Expr log_joint = build_log_joint(model, prior, &factors, &mean.symbols), df, scatter;
    if (!log_joint || (mean.symbols.count && !match_mean_block(log_joint, prior, &mean)))
        return (WishartPosterior){0};
    Expr at_center = mean.center ? ex_substitute_all(log_joint, mean.symbols.count,
                                                     mean.symbols.items, mean.center->args)
                                 : log_joint;
    if (!match_wishart_kernel(at_center, prior, prior->assumptions, &df, &scatter))
        return (WishartPosterior){0};
    // The integral over the mean is proportional to det(P)^(−1/2).
    WishartPosterior posterior = {
        create_wishart_dist(prior, ex_add_int(df, mean.center ? -1 : 0), scatter),
        .mean_size = mean.size};
    posterior.mean = mean.center ? create_mean_dist(prior, mean) : NULL;
    if (posterior.matrix && steps && !has_error())
        show_posterior_steps(model, posterior, factors, log_joint, steps);
    return posterior;
}

WishartPosterior derive_wishart_posterior(const Model *model, Derivation *steps) {
    const Distribution *prior = find_matrix_prior(model, NULL);
    if (!prior || !model_has_data(model) || model_has_plates(model) || has_error() ||
        has_fixed_mean_prior(model, prior))
        return (WishartPosterior){0};
    WishartPosterior posterior = derive_posterior(model, model_bind_dist(model, prior), steps);
    bool has_failed = has_error();
    error_recover_from(ERRORS_REJECTED);
    return has_failed ? (WishartPosterior){0} : posterior;
}

// Returns the family of `prior` with `arguments`, which may name matrices of the derivation.
static const Distribution *create_named_conditional(const Distribution *prior, Expr first,
                                                    Expr second, Expr log_kernel) {
    Distribution *dist = dist_create_family(prior->family, (Expr[]){first, second},
                                            prior->dimension, prior->variables, prior->assumptions);
    dist->kernel = ex_exp(ex_select_terms(log_kernel, dist_get_symbols(prior)));
    return dist;
}

static Conditional derive_matrix_conditional(const Model *model, RowFactorList factors,
                                             Expr log_kernel, const Message *label) {
    const Distribution *prior = factors.items[0].dist;
    bool is_precision = prior->family == get_wishart_family();
    Expr df, scatter;
    if (!match_wishart_kernel(log_kernel, prior, prior->assumptions, &df, &scatter))
        return (Conditional){0};
    Conditional conditional = {0};
    const Message *sum = format_scatter_sum(model, factors);
    if (ex_is_closed(scatter) || !sum) {
        conditional.dist = create_wishart_dist(prior, df, scatter);
        conditional.statement =
            conditional.dist ? dist_format_statement(label, conditional.dist) : NULL;
    } else {
        conditional.dist = create_named_conditional(
            prior, df, is_precision ? ex_symbol("S_n^-1") : scatter, log_kernel);
        conditional.statement =
            format_message("$%p ∼$ %s(df = $%m$, scale = $%p$)", label, prior->family->name, df,
                           format_message(is_precision ? "$Sₙ⁻¹$" : "$Sₙ$"));
        conditional.note =
            format_message("Here $Sₙ = %p$, and $S₀$ is %s.", sum, describe_prior_scatter(prior));
    }
    return conditional;
}

static Conditional derive_vector_conditional(const Model *model, RowFactorList factors,
                                             Expr log_kernel, const Message *label) {
    const Distribution *prior = factors.items[0].dist;
    NormalExponent exponent;
    if (!match_normal_exponent(log_kernel, dist_get_symbols(prior), prior->assumptions, &exponent))
        return (Conditional){0};
    Conditional conditional = {0};
    if (ex_is_closed(exponent.precision)) {
        Expr covariance = matrix_invert(exponent.precision, NULL);
        conditional.dist = dist_create_multivariate(
            prior->family,
            (Expr[]){matrix_multiply_vector(covariance, exponent.linear, prior->assumptions),
                     covariance},
            multivariate_get_value(prior), prior->assumptions);
        conditional.statement =
            conditional.dist ? dist_format_statement(label, conditional.dist) : NULL;
        return conditional;
    }
    const Message *sums = format_quadratic_sum(model, factors);
    conditional.dist =
        create_named_conditional(prior, ex_symbol("A^-1 b"), ex_symbol("A^-1"), log_kernel);
    conditional.statement =
        format_message("$%p ∼$ MultivariateNormal(mean = $A⁻¹b$, cov = $A⁻¹$)", label);
    conditional.note = format_message(
        "Here %p.",
        sums ? sums : format_message("$A = %m$ and $b = %m$", exponent.precision, exponent.linear));
    return conditional;
}

Conditional derive_array_conditional(const Model *model, RowFactorList factors, Expr log_kernel,
                                     const Message *given, Derivation *steps) {
    const Distribution *prior = factors.items[0].dist;
    bool is_matrix = is_wishart_family(prior->family);
    const Message *name = format_array_name(prior),
                  *label = format_message("$%p | %p$", name, given);
    Conditional conditional = (is_matrix ? derive_matrix_conditional : derive_vector_conditional)(
        model, factors, log_kernel, label);
    if (!conditional.dist)
        return conditional;
    conditional.given = given;
    Step *step = step_add(
        steps, "conditional", format_message("Keep the factors with %p", name),
        format_message("$p(%p) ∝ %p$", label, format_matrix_factors(model, factors, is_matrix)));
    step_explain(
        step, is_matrix ? "A quadratic form is a trace, $uᵀ P u = tr(u uᵀ P)$, so the matrices "
                          "in the traces add, as do the powers of the determinant."
                        : "The exponent is $−xᵀ A x/2 + bᵀ x$ in this vector $x$. Completing the "
                          "square gives the mean $A⁻¹b$ and the covariance $A⁻¹$.");
    step_claim_proportional(step, ex_exp(log_kernel), conditional.dist->kernel,
                            dist_get_symbols(prior), prior->assumptions);
    return conditional;
}
