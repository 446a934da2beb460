// The unit information prior and Zellner's g-prior.
#include "model/prior_rules.h"

#include "algebra/matrix.h"
#include "algebra/sample.h"
#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "distribution/family.h"
#include "distribution/terms.h"
#include "model/mle.h"
#include "model/observations.h"
#include "runtime/error.h"
#include "runtime/heap.h"

enum { MAX_SYMBOLIC_COEFFICIENTS = 2 };

static bool has_single_value(const Likelihood *likelihood, Expr constant) {
    const Observations *newest = likelihood->observations;
    for (const Observations *current = newest; current; current = current->next) {
        Expr value = batch_substitute(&current->batch, constant);
        if (value->flags & CONTAINS_COLUMN || value != batch_substitute(&newest->batch, constant))
            return false;
    }
    return true;
}

// Returns true if the data cannot be substituted into a formula for one sample: they are replicates
// of an unindexed observation, have different constants, or are censored. The g-prior uses only the
// design, so censoring does not affect it.
static bool needs_observed_values(const Model *model, PriorRule rule) {
    bool irregular = false, censored = false;
    for (int k = 0; k < model->likelihood_count; k++) {
        const Likelihood *likelihood = &model->likelihoods[k];
        for (const Observations *node = likelihood->observations; node; node = node->next) {
            censored |= node->batch.kind == BATCH_CENSORED;
            irregular |= node->rows > 1 && !ex_is_indexed(likelihood->variable);
        }
        for (int j = 0; j < likelihood->constants.count; j++)
            irregular |= !has_single_value(likelihood, likelihood->constants.items[j]);
    }
    return censored ? rule == RULE_UNIT_INFORMATION : irregular;
}

bool is_data_dependent_rule(const Model *model, Prior prior) {
    return (prior.rule == RULE_UNIT_INFORMATION || prior.rule == RULE_G_PRIOR) &&
           (prior.dist->dimension > MAX_SYMBOLIC_COEFFICIENTS ||
            needs_observed_values(model, prior.rule));
}

// The inputs from which a unit information prior or g-prior is derived.
typedef struct {
    const Model *model;
    bool uses_observed; // false if `log_likelihood` is symbolic and the data are substituted later
    Expr log_likelihood;
} UnitPriorSource;

// Returns the number of observations of `likelihood`. A count out of n trials is n observations.
static Expr count_likelihood_trials(const Likelihood *likelihood, bool uses_observed) {
    Range support = likelihood->dist->variables[0].range;
    bool is_count = !ex_is_indexed(likelihood->variable) && support.is_integer &&
                    ex_is_zero(support.lo) && !ex_is_infinite(support.hi);
    if (!uses_observed)
        return is_count ? support.hi : likelihood->size;
    Expr total = ex_int(0);
    for (const Observations *current = likelihood->observations; current; current = current->next) {
        Expr trials = is_count ? batch_substitute(&current->batch, support.hi) : ex_int(1);
        total = ex_add(total, build_sample_sum(trials, ex_int((long)current->batch.rows), NULL));
    }
    return evaluate_reductions(total);
}

static Expr count_total_trials(UnitPriorSource source, ExprList parameters) {
    const Model *model = source.model;
    Expr total = ex_int(0);
    for (int k = 0; k < model->likelihood_count; k++)
        if (ex_contains_any(model->likelihoods[k].dist->density, parameters))
            total = ex_add(total,
                           count_likelihood_trials(&model->likelihoods[k], source.uses_observed));
    return total;
}

// Returns the information about the coefficients `symbols` in all the data. Sets an error and
// returns NULL on failure.
static Expr compute_precision_matrix(UnitPriorSource source, ExprList symbols, Derivation *steps) {
    if (source.uses_observed)
        return compute_negative_hessian(source.log_likelihood, symbols, source.model->assumptions);
    FisherInformation information;
    bool found = compute_sample_information(source.model, symbols, &information, steps);
    return found ? information.matrix : NULL;
}

static Expr scale_square_matrix(Expr matrix, Expr scale, const Assumptions *assumptions) {
    int size = matrix->count;
    Expr *entries = NEW_ARRAY(Expr, size * size);
    for (int k = 0; k < size * size; k++)
        entries[k] =
            ex_simplify(ex_mul(scale, matrix_get_entry(matrix, k / size, k % size)), assumptions);
    return matrix_create(size, size, entries);
}

// Claims that the square `matrix` divided by `divisor` equals `quotient`.
static void claim_scaled_matrix(Step *step, Expr matrix, Expr divisor, Expr quotient,
                                const Assumptions *assumptions) {
    int size = matrix->count;
    for (int k = 0; step && k < size * size; k++)
        step_claim_equal(step, ex_div(matrix_get_entry(matrix, k / size, k % size), divisor),
                         matrix_get_entry(quotient, k / size, k % size), assumptions);
}

// The kernel exp(h·β − β·Pβ/2), where P is `precision` and h is `linear_term`, P times the mean.
typedef struct {
    ExprList symbols;
    Expr precision, linear_term;
} GaussianKernel;

static Convergence create_normal_propriety(void) {
    return (Convergence){
        YES, .reason = format_message("it is normal, if the covariates are not collinear")};
}

// Factorises `form` so that each coefficient is normal given the earlier ones; integrating out the
// last leaves the Schur complement. Returns NULL, with no error, if the precision is singular.
static const Distribution *factorize_gaussian(GaussianKernel form, const Assumptions *assumptions) {
    int size = form.symbols.count;
    const Distribution **factors = NEW_ARRAY(const Distribution *, size);
    Expr *schur = NEW_ARRAY(Expr, size * size),
         *linear_term = COPY_ARRAY(form.linear_term->args, size, 0);
    for (int k = 0; k < size * size; k++)
        schur[k] = matrix_get_entry(form.precision, k / size, k % size);
    for (int last = size - 1; last >= 0; last--) {
        Expr pivot = schur[last * size + last],
             mean = ex_simplify(ex_div(linear_term[last], pivot), assumptions);
        if (!ex_is_valid(mean))
            return NULL;
        for (int row = 0; row < last; row++) {
            Expr multiplier = ex_simplify(ex_div(schur[row * size + last], pivot), assumptions);
            mean = ex_sub(mean, ex_mul(multiplier, form.symbols.items[row]));
            linear_term[row] = ex_factor(
                ex_sub(linear_term[row], ex_mul(multiplier, linear_term[last])), assumptions);
            for (int column = 0; column < last; column++) {
                Expr *entry = &schur[row * size + column];
                *entry = ex_factor(ex_sub(*entry, ex_mul(multiplier, schur[last * size + column])),
                                   assumptions);
            }
        }
        Expr arguments[] = {ex_simplify(mean, assumptions),
                            ex_simplify(ex_powi(pivot, -1), assumptions)};
        factors[last] = family_create_dist(family_find("Normal"), arguments,
                                           form.symbols.items[last], assumptions);
        if (!factors[last])
            return NULL;
    }
    const Distribution *dist = dist_create_product(size, factors, assumptions);
    return size == 1 ? dist : dist_replace_propriety(dist, create_normal_propriety());
}

static const Distribution *build_gaussian_kernel_dist(GaussianKernel form,
                                                      const Assumptions *assumptions) {
    int size = form.symbols.count;
    Variable *variables = NEW_ARRAY(Variable, size);
    Expr exponent = ex_int(0);
    for (int row = 0; row < size; row++) {
        Expr beta = form.symbols.items[row];
        variables[row] = (Variable){beta, make_real_range()};
        exponent = ex_add(exponent, ex_mul(form.linear_term->args[row], beta));
        for (int column = 0; column < size; column++) {
            Expr half = ex_div(matrix_get_entry(form.precision, row, column), ex_int(2));
            exponent = ex_sub(exponent, ex_mul(half, ex_mul(beta, form.symbols.items[column])));
        }
    }
    Distribution *dist = dist_create(size, variables, assumptions);
    dist->kernel = ex_exp(exponent);
    dist->propriety = create_normal_propriety();
    return dist;
}

// With more than MAX_SYMBOLIC_COEFFICIENTS coefficients, factorisation is deferred until there are
// data.
static const Distribution *build_gaussian_prior(const Model *model, GaussianKernel form) {
    if (form.symbols.count > MAX_SYMBOLIC_COEFFICIENTS) {
        if (!model_has_data(model))
            return build_gaussian_kernel_dist(form, model->assumptions);
        form.precision = ex_simplify(model_bind_data(model, form.precision), model->assumptions);
        form.linear_term =
            ex_simplify(model_bind_data(model, form.linear_term), model->assumptions);
    }
    const Distribution *dist = factorize_gaussian(form, model->assumptions);
    return dist ? dist
                : set_undefined_error("Some values of %p are not identifiable from the data.",
                                      dist_format_label(form.symbols, NULL));
}

// With several coefficients, the step shows `summary` instead of the full mean and covariance.
static const Distribution *add_normal_step(const Distribution *dist, ExprList symbols,
                                           const char *text, const Message *summary,
                                           const char *reason, Derivation *steps) {
    if (!dist)
        return NULL;
    const Message *label = dist_format_label(symbols, NULL);
    bool is_scalar = symbols.count == 1;
    Step *step = step_add(steps, is_scalar ? "name-family" : "normal-prior", format_message(text),
                          is_scalar ? dist_format_statement(label, dist)
                                    : format_message("$%p ∼$ Normal(%p)", label, summary));
    step_explain(step, reason);
    return dist;
}

static const Distribution *derive_g_prior(UnitPriorSource source, Expr g, ExprList symbols,
                                          Derivation *steps) {
    const Model *model = source.model;
    Expr information = compute_precision_matrix(source, symbols, steps);
    if (!information)
        return NULL;
    if (is_nonpositive(g, model->assumptions))
        return set_error("Zellner's $g$ must be positive, but it is $%m$.", g);
    Model *constrained = COPY(model);
    constrained->assumptions = assumptions_add(model->assumptions, ex_less(ex_int(0), g));
    Expr precision = scale_square_matrix(information, ex_powi(g, -1), constrained->assumptions);
    Step *step = step_add(steps, "g-prior", format_message("Divide by $g = %m$", g),
                          format_message("precision $= %m$", unwrap_scalar_matrix(precision)));
    claim_scaled_matrix(step, information, g, precision, constrained->assumptions);
    ExprList zeros = {0};
    while (zeros.count < symbols.count)
        exprs_add(&zeros, ex_int(0));
    const Distribution *dist = build_gaussian_prior(
        constrained, (GaussianKernel){symbols, precision, exprs_to_expr(zeros)});
    return add_normal_step(dist, symbols, "Centre a normal on 0",
                           format_message("mean = 0, covariance = $%m · Iₙ⁻¹$", ex_hold(g)),
                           "Zellner's prior has the shape of the likelihood, and $1/g$ of its "
                           "information. With $g = n$ it holds that of one observation.",
                           steps);
}

static const Distribution *derive_normal_unit_prior(UnitPriorSource source, ExprList symbols,
                                                    Derivation *steps) {
    const Model *model = source.model;
    Variable *variables = model_get_variables(model, symbols);
    Expr information = compute_precision_matrix(source, symbols, steps);
    if (!information)
        return NULL;
    if (steps && symbols.count <= MAX_SYMBOLIC_COEFFICIENTS)
        solve_mle(source.log_likelihood, symbols.count, variables, model->assumptions, steps);
    Expr size = count_total_trials(source, symbols);
    // The information times the estimate is the score at 0.
    Expr scores = compute_scores_at_zero(source.log_likelihood, symbols);
    if (!ex_is_call(scores, FN_LIST))
        return set_unable_error("Cannot compute the score of the likelihood.");
    ExprList linear_term = {0};
    for (int k = 0; k < symbols.count; k++)
        exprs_add(&linear_term, ex_simplify(ex_div(scores->args[k], size), model->assumptions));
    Expr precision = scale_square_matrix(information, ex_powi(size, -1), model->assumptions);
    Step *step =
        step_write(steps, "unit-information", "Keep one observation's share", "$Iₙ/%m = %m$",
                   size->kind == EX_ADD ? ex_hold(size) : size, unwrap_scalar_matrix(precision));
    step_explain(step, "The prior's precision, one over its variance, is the average information "
                       "in one observation.");
    claim_scaled_matrix(step, information, size, precision, model->assumptions);
    GaussianKernel form = {symbols, precision, exprs_to_expr(linear_term)};
    return add_normal_step(
        build_gaussian_prior(model, form), symbols, "Centre a normal on the estimate",
        format_message("mean = the estimates, covariance = $%m · Iₙ⁻¹$", ex_hold(size)),
        "This prior depends on the data, but it adds only as much as one more typical observation "
        "would.",
        steps);
}

// The nth root of the likelihood has its mode at the estimate, with 1/n of the curvature, and
// unlike a normal its support is within the parameter ranges.
static const Distribution *derive_likelihood_root_prior(UnitPriorSource source, int count,
                                                        const Variable *parameters,
                                                        Derivation *steps) {
    const Model *model = source.model;
    ExprList symbols = get_variable_symbols(count, parameters);
    for (int k = 0; k < model->likelihood_count; k++)
        if (!check_regularity(prepare_likelihood_dist(model, &model->likelihoods[k]), symbols))
            return NULL;
    Expr size = count_total_trials(source, symbols);
    Expr dependent = ex_select_terms(source.log_likelihood, symbols);
    step_claim_proportional(
        step_write(steps, "log-likelihood", "Log-likelihood of the data",
                   "$ℓₙ(%p) = %m$ + constant", dist_format_label(symbols, NULL), dependent),
        ex_exp(source.log_likelihood), ex_exp(dependent), symbols, model->assumptions);
    solve_mle(dependent, count, parameters, model->assumptions, steps);
    Expr mean_loglik = multiply_termwise(dependent, ex_powi(size, -1));
    Expr kernel = extract_kernel(build_factored_exp(mean_loglik, model->assumptions), symbols,
                                 model->assumptions);
    Step *step = step_add(steps, "unit-information",
                          format_message("Keep one observation's share, $ℓₙ/%m$", size),
                          format_message("$p(%p) ∝ %m$", dist_format_label(symbols, NULL), kernel));
    step_explain(step, "This root of the likelihood peaks at the estimate, with the curvature of "
                       "one observation, and stays inside the range.");
    step_claim_proportional(step, ex_exp(ex_div(dependent, size)), kernel, symbols,
                            model->assumptions);
    return dist_normalize_kernel(kernel, count, parameters, model->assumptions, steps);
}

const Distribution *derive_unit_or_g_prior(const Model *model, Prior prior, int count,
                                           const Variable *parameters, Derivation *steps) {
    if (!check_has_likelihood(model))
        return NULL;
    bool uses_observed = needs_observed_values(model, prior.rule);
    UnitPriorSource source = {
        model, uses_observed,
        model_compute_loglik(uses_observed ? model : model_truncate_data(model, 0)).log_likelihood};
    if (!source.log_likelihood)
        return NULL;
    for (int k = 0; k < count && uses_observed; k++)
        if (!ex_contains(source.log_likelihood, parameters[k].symbol))
            return set_undefined_error("This prior is derived from the data, and so far they "
                                       "contain no information about $%m$.",
                                       parameters[k].symbol);
    ExprList coefficients =
        find_quadratic_parameters(source.log_likelihood, count, parameters, model->assumptions);
    if (prior.rule == RULE_UNIT_INFORMATION)
        return coefficients.count ? derive_normal_unit_prior(source, coefficients, steps)
                                  : derive_likelihood_root_prior(source, count, parameters, steps);
    if (!coefficients.count) {
        set_error("Zellner's g-prior is for the coefficients of a normal linear model.");
        return set_error_hint("For other likelihoods, try `prior unit-information`.");
    }
    Expr g = prior.rule_argument ? prior.rule_argument : count_total_trials(source, coefficients);
    return derive_g_prior(source, g, coefficients, steps);
}
