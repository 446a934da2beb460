#include "inference/exact/linear_model.h"

#include "algebra/simplify.h"
#include "distribution/family.h"
#include "distribution/predictive.h"
#include "distribution/recognition.h"
#include "distribution/transformed_parameter.h"
#include "expr/lists.h"
#include "expr/traversal.h"
#include "inference/exact/update.h"
#include "runtime/error.h"

static MatrixSum expand_exponent(MatrixNormal dist) {
    MatrixSum residual = matrix_sum_subtract(dist.value, dist.mean);
    return matrix_sum_multiply(
        matrix_sum_multiply(matrix_sum_transpose(residual), matrix_sum_invert(dist.covariance)),
        residual);
}

static const Message *format_exponent(MatrixNormal dist) {
    const Message *residual = matrix_sum_format(matrix_sum_subtract(dist.value, dist.mean));
    if (dist.mean.products.count)
        residual = format_message("$(%p)$", residual);
    MatrixSum precision = matrix_sum_invert(dist.covariance);
    if (!matrix_sum_subtract(precision, matrix_sum_create_scalar(ex_int(1))).products.count)
        return format_message("$%pᵀ %p$", residual, residual);
    return format_message("$%pᵀ [%p] %p$", residual, matrix_sum_format(precision), residual);
}

// Returns the instance of the scalar `form`, or NULL.
static Expr instantiate_form(MatrixSum form) {
    Expr instance = matrix_sum_instantiate(form, 1);
    return instance ? instance->args[0]->args[0] : NULL;
}

// Claims that the scalars `before` and `after` are equal, except for terms without the vector
// `unknown` unless `has_constant`.
static void claim_equal_forms(Step *step, MatrixSum before, MatrixSum after, MatrixSum unknown,
                              bool has_constant) {
    if (!step)
        return;
    Expr forms[] = {instantiate_form(before), instantiate_form(after)};
    Expr elements = matrix_sum_instantiate(unknown, 1)->args[0];
    if (!forms[0] || !forms[1])
        return;
    const Assumptions *assumptions = NULL;
    ExprList scalars = exprs_subtract(ex_find_symbols(forms[0]), ex_find_symbols(elements));
    for (int k = 0; k < scalars.count; k++)
        assumptions = assumptions_set_range(assumptions, scalars.items[k], make_positive_range());
    for (int side = 0; side < 2 && !has_constant; side++) {
        Expr constant = forms[side];
        for (int k = 0; k < elements->count; k++)
            constant = ex_substitute(constant, elements->args[k], ex_int(0));
        forms[side] = ex_sub(forms[side], constant);
    }
    step_claim_equal(step, forms[0], forms[1], assumptions);
}

// Returns the mean of `dist`. A posterior's is left as an inverse times a sum.
static const Message *format_mean(MatrixNormal dist) {
    if (dist.linear.products.count < 2 || dist.covariance.products.count > 1)
        return matrix_sum_format(dist.mean);
    Expr factor = dist.covariance.coefficients.items[0];
    return format_message("$%p (%p)$",
                          matrix_sum_format(matrix_sum_scale(dist.covariance, ex_powi(factor, -1))),
                          matrix_sum_format(matrix_sum_scale(dist.linear, factor)));
}

const Message *format_matrix_normal(MatrixNormal dist) {
    return format_message("MultivariateNormal(mean = %p, cov = %p)", format_mean(dist),
                          matrix_sum_format(dist.covariance));
}

MatrixNormal derive_linear_posterior(MatrixNormal likelihood, MatrixNormal prior,
                                     Derivation *steps) {
    MatrixSum unknown = prior.value, form = expand_exponent(likelihood);
    const Message *name = matrix_sum_format(unknown), *exponent = format_exponent(likelihood);
    if (prior.covariance.products.count) {
        form = matrix_sum_add(form, expand_exponent(prior));
        exponent = format_message("$%p + %p$", exponent, format_exponent(prior));
    }
    MatrixSum precision = matrix_sum_collect(form, unknown, true);
    MatrixSum linear = matrix_sum_scale(matrix_sum_collect(form, unknown, false), ex_int(-1));
    MatrixSum covariance = matrix_sum_invert(precision);
    if (!matrix_sum_instantiate(covariance, INSTANCE_COLUMNS)) {
        set_unable_error("The likelihood does not determine %p.", name);
        return (MatrixNormal){0};
    }
    MatrixNormal posterior = {unknown, matrix_sum_multiply(covariance, linear), covariance, linear};
    step_mark_definition(step_write(steps, "bayes", "Likelihood × prior",
                                    "$p(%p | %p) ∝ exp(−Q/2)$,  $Q = %p$", name,
                                    matrix_sum_format(likelihood.value), exponent));
    Step *step = step_write(steps, "collect", "Expand, and collect the terms",
                            "$Q = %pᵀ A %p − 2 %pᵀ h$ + constant", name, name, name);
    step_explain(step, "A scalar equals its transpose, so the two linear terms are equal.");
    MatrixSum gradient = matrix_sum_subtract(matrix_sum_multiply(precision, unknown),
                                             matrix_sum_scale(linear, ex_int(2)));
    claim_equal_forms(step, form, matrix_sum_multiply(matrix_sum_transpose(unknown), gradient),
                      unknown, false);
    step_mark_definition(step_write(steps, "define", "where", "$A = %p$,  $h = %p$",
                                    matrix_sum_format(precision), matrix_sum_format(linear)));
    step = step_write(steps, "complete-square", "Complete the square",
                      "$Q = (%p − A⁻¹h)ᵀ A (%p − A⁻¹h)$ + constant", name, name);
    step_explain(step, "This is the exponent of a normal with mean $A⁻¹h$ and covariance $A⁻¹$.");
    claim_equal_forms(step, form, expand_exponent(posterior), unknown, false);
    return posterior;
}

// Returns the scalar factor of `a` that contains the parameter of `prior`, as a formula in its
// variable, and removes it from `a`. Returns NULL if the rest of `a` contains that parameter too.
static Expr extract_scale(MatrixSum *a, const Distribution *prior) {
    Expr symbol = prior->variables[0].symbol, base = parameter_get_base(symbol), scale = ex_int(1);
    if (a->products.count)
        ex_split_factors(a->coefficients.items[0], exprs_create_single(base), &scale);
    *a = matrix_sum_scale(*a, ex_powi(scale, -1));
    if (ex_contains(exprs_to_expr(a->products), base) ||
        ex_contains(exprs_to_expr(a->coefficients), base))
        return NULL;
    return base == symbol ? scale
                          : ex_simplify(ex_substitute(scale, base, parameter_invert_power(symbol)),
                                        prior->assumptions);
}

// The likelihood of a variance parameter, as a sum of terms.
typedef struct {
    const Distribution *prior;
    const Assumptions *assumptions;
    Expr log_likelihood; // NULL once a matrix does not have the parameter as a scalar factor
    const Message *definition;
} VarianceLikelihood;

// Returns `name`, or a numbered variant of it that the prior does not use.
static Expr create_size_symbol(const VarianceLikelihood *likelihood, const char *name) {
    return ex_create_fresh_symbol(name, dist_collect_formulas(likelihood->prior));
}

static VarianceLikelihood create_variance_likelihood(const Distribution *prior) {
    VarianceLikelihood likelihood = {prior, .log_likelihood = ex_int(0)};
    Expr rows = ex_symbol("n"), columns = create_size_symbol(&likelihood, "p");
    likelihood.assumptions = assumptions_set_range(
        assumptions_set_range(prior->assumptions, columns, make_integer_range(ex_int(1), ex_inf())),
        rows, make_integer_range(ex_add_int(columns, 1), ex_inf()));
    return likelihood;
}

// Multiplies `likelihood` by det(`matrix`)^(`sign`/2). It has n rows if `is_likelihood`, and
// otherwise p.
static void add_determinant(VarianceLikelihood *likelihood, MatrixSum matrix, int sign,
                            bool is_likelihood) {
    Expr scale = extract_scale(&matrix, likelihood->prior);
    Expr size = is_likelihood ? ex_symbol("n") : create_size_symbol(likelihood, "p");
    likelihood->log_likelihood =
        scale && likelihood->log_likelihood
            ? ex_add(likelihood->log_likelihood,
                     ex_mul(ex_mul(ex_fraction(sign, 2), size),
                            build_expanded_log(scale, likelihood->assumptions)))
            : NULL;
}

// Multiplies `likelihood` by exp(−`scale`·S/2), where the symbol S has `name` and `definition`.
static void add_squares(VarianceLikelihood *likelihood, Expr scale, const char *name,
                        const Message *definition) {
    Expr symbol = create_size_symbol(likelihood, name);
    likelihood->assumptions =
        assumptions_set_range(likelihood->assumptions, symbol, make_positive_range());
    likelihood->log_likelihood =
        ex_add(likelihood->log_likelihood, ex_div(ex_mul(scale, symbol), ex_int(-2)));
    likelihood->definition = message_join(likelihood->definition, " and ",
                                          format_message("$%m = %p$", symbol, definition));
}

// Applies Bayes' rule, and adds the steps. `text` says where the likelihood comes from.
static VariancePosterior update_variance(const VarianceLikelihood *likelihood, const Message *given,
                                         const Message *text, Derivation *steps) {
    const Distribution *prior = likelihood->prior;
    LogLikelihood loglik = {likelihood->log_likelihood, ex_bool(true), true, true};
    const BayesUpdate *update = compute_bayes_update(prior, loglik, false, likelihood->assumptions);
    if (!update)
        return (VariancePosterior){0};
    const Distribution *dist = update->posterior;
    Expr factor = build_factored_exp(loglik.log_likelihood, likelihood->assumptions);
    if (prior->kernel && dist->kernel) {
        Step *step =
            step_add(steps, "variance", text,
                     format_message("$p(%p) ∝ %m · %m$", dist_format_variables(prior, given),
                                    prior->kernel, factor));
        step_explain(step,
                     "Multiplying a matrix with $k$ rows by $c$ multiplies its determinant by "
                     "$c^k$.");
        step_claim_proportional(step, ex_mul(prior->kernel, factor), dist->kernel,
                                dist_get_symbols(dist), dist->assumptions);
    }
    return (VariancePosterior){dist, likelihood->definition};
}

// Returns the terms of `form` that do not contain the vector `unknown`.
static MatrixSum select_constant_terms(MatrixSum form, MatrixSum unknown) {
    Expr name = ex_get_last_argument(unknown.products.items[0]->args[0]);
    MatrixSum constant = {0};
    for (int k = 0; k < form.products.count; k++)
        if (!ex_contains(form.products.items[k], name)) {
            exprs_add(&constant.products, form.products.items[k]);
            exprs_add(&constant.coefficients, form.coefficients.items[k]);
        }
    return constant;
}

VariancePosterior derive_variance_marginal(MatrixNormal likelihood, MatrixNormal prior,
                                           const Distribution *variance_prior, Derivation *steps) {
    MatrixNormal posterior = derive_linear_posterior(likelihood, prior, NULL);
    VarianceLikelihood marginal = create_variance_likelihood(variance_prior);
    MatrixSum form = expand_exponent(likelihood);
    if (prior.covariance.products.count)
        form = matrix_sum_add(form, expand_exponent(prior));
    add_determinant(&marginal, likelihood.covariance, -1, true);
    add_determinant(&marginal, prior.covariance, -1, false);
    add_determinant(&marginal, posterior.covariance, 1, false);
    MatrixSum constant = select_constant_terms(form, prior.value);
    MatrixSum minimum = matrix_sum_subtract(
        constant, matrix_sum_multiply(matrix_sum_transpose(posterior.linear), posterior.mean));
    MatrixSum squares = minimum;
    Expr scale = extract_scale(&squares, variance_prior);
    if (!scale || !marginal.log_likelihood || has_error())
        return (VariancePosterior){0};
    const Message *definition = matrix_sum_format(squares);
    if (posterior.linear.products.count > 1) {
        MatrixNormal unscaled = posterior;
        extract_scale(&constant, variance_prior);
        extract_scale(&unscaled.linear, variance_prior);
        definition = format_message("$%p − (%p)ᵀ %p$", matrix_sum_format(constant),
                                    matrix_sum_format(unscaled.linear), format_mean(posterior));
    }
    add_squares(&marginal, scale, "S", definition);
    const Message *name = matrix_sum_format(prior.value);
    Step *step = step_write(steps, "minimum", "The constant is the minimum of $Q$", "$min Q = %m$",
                            ex_mul(scale, create_size_symbol(&marginal, "S")));
    step_explain(step, "It is the value of $Q$ at $%p = A⁻¹h$, where %p.", name,
                 marginal.definition);
    claim_equal_forms(step, form, matrix_sum_add(minimum, expand_exponent(posterior)), prior.value,
                      true);
    return update_variance(&marginal, matrix_sum_format(likelihood.value),
                           format_message("Integrate out %p", name), steps);
}

VariancePosterior derive_variance_conditional(MatrixNormal likelihood, MatrixNormal prior,
                                              const Distribution *variance_prior,
                                              Derivation *steps) {
    VarianceLikelihood conditional = create_variance_likelihood(variance_prior);
    for (int is_likelihood = 1; is_likelihood >= 0; is_likelihood--) {
        MatrixNormal factor = is_likelihood ? likelihood : prior;
        add_determinant(&conditional, factor.covariance, -1, is_likelihood);
        Expr scale = extract_scale(&factor.covariance, variance_prior);
        if (!scale || !conditional.log_likelihood)
            return (VariancePosterior){0};
        if (!ex_is_one(scale))
            add_squares(&conditional, ex_powi(scale, -1), is_likelihood ? "SSR" : "R",
                        format_exponent(factor));
    }
    const Message *given = format_message("$%p, %p$", matrix_sum_format(prior.value),
                                          matrix_sum_format(likelihood.value));
    return update_variance(
        &conditional, given,
        format_message("Keep the factors with %p", dist_format_variables(variance_prior, NULL)),
        steps);
}

// A mixture of normal distributions over their common scale has the same form in each direction.
const Message *format_coefficient_marginal(MatrixNormal conditional, const Distribution *variance,
                                           Expr *df) {
    MatrixSum shape = conditional.covariance;
    Expr scale = extract_scale(&shape, variance);
    const Distribution *direction =
        scale && variance->propriety.finite == YES
            ? family_create_dist(family_find("Normal"), (Expr[]){ex_int(0), scale},
                                 ex_dummy_symbol("z"), variance->assumptions)
            : NULL;
    direction = direction ? dist_create_compound(direction, variance, NULL) : NULL;
    error_recover_from(ERRORS_REJECTED);
    if (!direction || dist_get_family(direction) != family_find("StudentT"))
        return NULL;
    *df = direction->arguments[0];
    Expr factor = ex_factor(ex_powi(direction->arguments[2], 2), variance->assumptions);
    return format_message("MultivariateT(df = $%m$, location = %p, scale = %p)", *df,
                          format_mean(conditional),
                          matrix_sum_format(matrix_sum_scale(shape, factor)));
}
