// Builds the conjugate prior of a likelihood by replacing the statistics in its kernel with free
// hyperparameters.
#include "inference/exact/conjugate.h"

#include "algebra/collect.h"
#include "algebra/derivative.h"
#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "distribution/domain.h"
#include "distribution/factorization.h"
#include "distribution/recognition.h"
#include "distribution/vector_families.h"
#include "model/model_resolve.h"
#include "runtime/error.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"

// State for creating hyperparameters whose names do not occur in `used`.
typedef struct {
    Expr used;
    const Assumptions *assumptions;
} HyperparameterScope;

static Expr create_hyperparameter(HyperparameterScope *scope, const char *name, Range range) {
    Expr symbol = ex_create_fresh_symbol(name, scope->used);
    scope->used = ex_list(2, (Expr[]){scope->used, symbol});
    scope->assumptions = assumptions_set_range(scope->assumptions, symbol, range);
    return symbol;
}

// Returns a new hyperparameter, or its negation, with the known sign of `reference`.
static Expr create_signed_hyperparameter(HyperparameterScope *scope, const char *name,
                                         Expr reference) {
    bool is_negated = is_nonpositive(reference, scope->assumptions);
    bool has_sign = is_negated || is_nonnegative(reference, scope->assumptions);
    Expr h =
        create_hyperparameter(scope, name, has_sign ? make_positive_range() : make_real_range());
    return is_negated ? ex_neg(h) : h;
}

static bool is_data_term(Expr e, void *data) {
    return ex_is_reduction(e) ? !ex_is_call(e, FN_COUNT)
                              : !ex_is_indexed(e) && exprs_has(*(ExprList *)data, e);
}

static ExprList find_data_terms(Expr e, const Likelihood *likelihood) {
    ExprList data = dist_get_symbols(likelihood->dist);
    return ex_find_all(e, is_data_term, &data);
}

// Collects `e` in `parameters`. Statistics are replaced by placeholders during collection, because
// the simplifier would try and fail to infer their signs.
static LinearCombination collect_parameter_terms(Expr e, ExprList parameters,
                                                 const Likelihood *likelihood,
                                                 const Assumptions *assumptions) {
    ExprList statistics = find_data_terms(e, likelihood);
    ExprList placeholders = exprs_create_dummies(statistics.count, "t");
    e = ex_substitute_list(e, statistics, placeholders);
    LinearCombination form = collect_coefficients(e, parameters, assumptions);
    Expr *parts = form.parts.items, *coefficients = form.coefficients.items;
    for (int k = 0; k < form.parts.count; k++) {
        parts[k] = ex_substitute_list(parts[k], placeholders, statistics);
        coefficients[k] = ex_substitute_list(coefficients[k], placeholders, statistics);
    }
    form.constant = ex_int(0);
    return form;
}

// Returns the likelihood's kernel and support with each statistic replaced by a hyperparameter.
static const Distribution *build_natural_prior(LinearCombination form, Expr support,
                                               const Likelihood *likelihood,
                                               const Distribution *space, HyperparameterScope scope,
                                               const Convergence *known) {
    Expr log_kernel = ex_int(0);
    for (int k = 0; k < form.parts.count; k++) {
        const char *name = k < 4 ? string_format("%c", 'a' + k) : "h";
        Expr weight = create_signed_hyperparameter(&scope, name, form.coefficients.items[k]);
        log_kernel = ex_add(log_kernel, ex_mul(weight, form.parts.items[k]));
    }
    ExprList bounds = find_data_terms(support, likelihood);
    for (int k = 0; k < bounds.count; k++)
        support = ex_substitute(support, bounds.items[k],
                                create_signed_hyperparameter(&scope, "m", bounds.items[k]));
    Domain domain = domain_restrict(space, support, scope.assumptions);
    Expr kernel = ex_mul(build_factored_exp(log_kernel, scope.assumptions), domain.indicator);
    return dist_create_from_kernel(kernel, domain.count, domain.variables, scope.assumptions,
                                   known);
}

// Returns the family of `named` with new hyperparameters as arguments, keeping their dependence on
// `parameters`. Returns NULL if an argument cannot be generalised.
static const Distribution *generalize_family(const Distribution *named, ExprList parameters,
                                             HyperparameterScope *scope) {
    const Family *family = named->family;
    Expr *arguments = NEW_ARRAY(Expr, family->parameter_count);
    for (int k = 0; k < family->parameter_count; k++) {
        Expr varying;
        ex_split_factors(named->arguments[k], parameters, &varying);
        Range range = family->parameters[k].range;
        bool positive = ex_is_zero(range.lo) && ex_is_infinite(range.hi);
        if (ex_contains_call(varying, FN_SUM) || (!ex_is_one(varying) && !positive) ||
            !ex_is_closed(range.lo) || !ex_is_closed(range.hi))
            return NULL;
        const char *name = ex_is_infinite(range.lo) ? "m" : k == 0 ? "a" : "b";
        name = positive && ex_is_infinite(named->variables[0].range.lo) ? "v" : name;
        arguments[k] =
            ex_mul(create_hyperparameter(scope, ex_is_one(varying) ? name : "c", range), varying);
    }
    return family_create_dist(family, arguments, named->variables[0].symbol, scope->assumptions);
}

static const Distribution *generalize_factor(const Distribution *factor, ExprList parameters,
                                             HyperparameterScope *scope) {
    if (!dist_is_kind(factor, DIST_FAMILY | DIST_REPARAMETERIZED))
        return NULL;
    const Distribution *member = generalize_family(dist_unwrap(factor), parameters, scope);
    if (!member || factor->kind == DIST_FAMILY)
        return member;
    Expr u = member->variables[0].symbol;
    Expr slope = ex_differentiate(u->definition, factor->variables[0].symbol);
    Expr kernel = ex_mul(ex_substitute(member->kernel, u, u->definition),
                         refine_expr(ex_call1(FN_ABS, slope), factor->assumptions));
    return dist_normalize_kernel(kernel, 1, factor->variables, scope->assumptions, NULL);
}

// Returns `natural` in its family's standard parameterisation, or NULL if it has no named family.
static const Distribution *build_standard_prior(const Distribution *natural,
                                                HyperparameterScope scope) {
    ExprList parameters = dist_get_symbols(natural);
    if (dist_get_family(natural) == get_dirichlet_family()) {
        ExprList weights = {0};
        for (int k = 0; k <= natural->dimension; k++)
            exprs_add(&weights, create_hyperparameter(&scope, string_format("a%d", k + 1),
                                                      make_positive_range()));
        return dist_create_dirichlet(exprs_to_expr(weights), parameters, scope.assumptions);
    }
    Factorization joint = dist_split_product(natural);
    for (int k = 0; k < joint.count; k++)
        if (!(joint.factors[k] = generalize_factor(joint.factors[k], parameters, &scope)))
            return NULL;
    return dist_create_product(joint.count, joint.factors, scope.assumptions);
}

// Returns a model with only `likelihood` and no data, in which only `parameters` are unknown.
static const Model *isolate_likelihood(const Model *model, const Likelihood *likelihood,
                                       ExprList parameters) {
    Likelihood *unobserved = COPY(likelihood);
    unobserved->parameters = parameters;
    unobserved->observations = NULL;
    Model *isolated = model_create_draft(model);
    isolated->likelihood_count = 1;
    isolated->likelihoods = unobserved;
    isolated->prior_count = 0;
    return isolated;
}

static void show_conjugate_steps(const ConjugatePrior *result, LinearCombination form,
                                 Derivation *steps) {
    const Message *label = dist_format_variables(result->prior, NULL);
    Expr likelihood = build_factored_exp(combination_to_expr(form), result->prior->assumptions);
    Step *step = step_write(steps, "likelihood-kernel", "The likelihood's kernel", "$L(%p) ∝ %m$",
                            label, likelihood);
    step_explain(step, "Factors without %p are left out.", label);
    step_claim_proportional(step, ex_exp(combination_to_expr(form)), likelihood,
                            dist_get_symbols(result->prior), result->prior->assumptions);
    step = step_add(steps, "sufficient", format_message("The data enter only through"),
                    dist_format_label(result->statistics, NULL));
    step_explain(step, "By the factorisation theorem these statistics are sufficient.");
    step = step_write(steps, "same-form", "Give the prior the same form", "$p(%p) ∝ %m$", label,
                      extract_kernel(result->prior->kernel, dist_get_symbols(result->prior),
                                     result->prior->assumptions));
    step_explain(step, "Multiplying it by the likelihood then changes only its numbers.");
    step_mark_definition(step);
    add_recognition_step(result->prior, result->prior->kernel, NULL, steps);
}

static bool is_parametric_reduction(Expr e, void *parameters) {
    return ex_is_reduction(e) && ex_contains_any(e, *(ExprList *)parameters);
}

// Returns true if a binomial coefficient contains both the observation and one of `parameters`, so
// that taking the log does not separate them.
static bool has_inseparable_binomial(const Distribution *dist, ExprList parameters) {
    ExprList calls = ex_find_calls(dist->density, FN_CHOOSE);
    for (int k = 0; k < calls.count; k++)
        if (ex_contains_any(calls.items[k], parameters) &&
            ex_contains_any(calls.items[k], dist_get_symbols(dist)))
            return true;
    return false;
}

const ConjugatePrior *derive_conjugate_prior(const Model *model, const Likelihood *likelihood,
                                             ExprList parameters, Derivation *steps) {
    if (has_inseparable_binomial(likelihood->dist, parameters))
        return NULL;
    LogLikelihood loglik = model_compute_loglik(isolate_likelihood(model, likelihood, parameters));
    if (!loglik.log_likelihood ||
        ex_find_all(loglik.log_likelihood, is_parametric_reduction, &parameters).count > 0)
        return NULL;
    const Distribution *space =
        dist_create(parameters.count, model_get_variables(model, parameters), model->assumptions);
    Expr varying = ex_select_terms(loglik.log_likelihood, parameters);
    LinearCombination form =
        collect_parameter_terms(varying, parameters, likelihood, space->assumptions);
    if (form.parts.count == 0 || find_data_terms(exprs_to_expr(form.parts), likelihood).count > 0)
        return NULL;
    Expr given = exprs_to_expr(model->known);
    HyperparameterScope scope = {ex_list(3, (Expr[]){loglik.log_likelihood, loglik.support, given}),
                                 space->assumptions};
    Convergence untested = {0};
    const Distribution *natural = build_natural_prior(form, loglik.support, likelihood, space,
                                                      scope, steps ? NULL : &untested);
    if (!natural) {
        error_recover_from(ERROR_UNDEFINED);
        return NULL;
    }
    const Distribution *standard = build_standard_prior(natural, scope);
    Expr data_terms = ex_list(2, (Expr[]){exprs_to_expr(form.coefficients), loglik.support});
    ConjugatePrior result = {standard ? standard : natural, loglik,
                             find_data_terms(data_terms, likelihood)};
    if (steps)
        show_conjugate_steps(&result, form, steps);
    return COPY(&result);
}
