// The prior rules that need only the Fisher information. Those that also need an estimate are in
// unit_information.c.
#include "model/prior_rules.h"

#include "algebra/matrix.h"
#include "algebra/simplify.h"
#include "numeric/optimize/smooth_integral.h"
#include "runtime/error.h"
#include "runtime/heap.h"

const char *get_prior_rule_name(PriorRule rule) {
    static const char *const names[] = {
        [RULE_NONE] = "stated",
        [RULE_FLAT] = "flat",
        [RULE_JEFFREYS] = "jeffreys",
        [RULE_JEFFREYS_INDEPENDENT] = "jeffreys independent",
        [RULE_REFERENCE] = "reference",
        [RULE_INVERSE_VARIANCE] = "inverse-variance",
        [RULE_UNIT_INFORMATION] = "unit-information",
        [RULE_G_PRIOR] = "g-prior",
    };
    return names[rule];
}

typedef struct {
    const Model *model;
    ExprList parameters;
    Expr matrix; // the Fisher information matrix
    Derivation *steps;
} PriorRuleContext;

static bool set_rule_information(PriorRuleContext *context, FisherInformation information) {
    context->matrix = information.matrix;
    if (!ex_contains_any(information.condition, context->parameters))
        return true;
    set_undefined_error("The information is finite only when $%m$, so it gives no prior elsewhere.",
                        information.condition);
    return set_error_hint("Narrow the range with `assume`.");
}

// Uses the information in one observation if the information in the sample is a multiple of it.
static bool compute_rule_information(PriorRuleContext *context) {
    const Model *model = context->model;
    bool is_iid = model->likelihood_count == 1 && !model->likelihoods[0].covariates.count;
    FisherInformation information;
    return (is_iid ? compute_unit_information : compute_sample_information)(
               model, context->parameters, &information, context->steps) &&
           set_rule_information(context, information);
}

// Cofactor expansion has factorial cost, so a larger determinant has no claim.
enum { MAX_EXPANDED_SIZE = 6 };

// Returns the determinant of the square `matrix` by cofactor expansion, without simplification.
static Expr expand_determinant(Expr matrix) {
    int size = matrix->count;
    if (size == 1)
        return matrix_get_entry(matrix, 0, 0);
    ExprList terms = {0};
    for (int column = 0; column < size; column++) {
        Expr entry = matrix_get_entry(matrix, 0, column);
        if (ex_is_zero(entry))
            continue;
        ExprList rest = {0};
        for (int k = size; k < size * size; k++)
            if (k % size != column)
                exprs_add(&rest, matrix_get_entry(matrix, k / size, k % size));
        exprs_add(&terms,
                  ex_mul(column % 2 ? ex_neg(entry) : entry,
                         expand_determinant(matrix_create(size - 1, size - 1, rest.items))));
    }
    return ex_add_list(terms);
}

static Expr compute_rule_determinant(const PriorRuleContext *context) {
    Expr matrix = context->matrix;
    Expr value = matrix->count > 1 ? matrix_compute_determinant(matrix, context->model->assumptions)
                                   : unwrap_scalar_matrix(matrix);
    if (ex_is_zero(value)) {
        set_undefined_error("The information has determinant 0: some values of %p are not "
                            "identifiable from the data.",
                            dist_format_label(context->parameters, NULL));
        return set_error_hint("Rewrite the model with fewer parameters, or state a prior.");
    }
    Step *step = step_write(matrix->count > 1 ? context->steps : NULL, "determinant",
                            "Take the determinant", "$det I = %m$", value);
    step_explain(step, "With several parameters, the determinant measures the information in all "
                       "of them together.");
    if (step && matrix->count <= MAX_EXPANDED_SIZE)
        step_claim_equal(step, expand_determinant(matrix), value, context->model->assumptions);
    return value;
}

// Returns the kernel of √`e` as a function of `symbols`.
static Expr build_sqrt_kernel(const PriorRuleContext *context, Expr e, ExprList symbols) {
    const Assumptions *assumptions = context->model->assumptions;
    if (e->flags & CONTAINS_INTEGRAL) {
        ex_split_factors(e, symbols, &e);
        return extract_kernel(ex_sqrt(e), symbols, assumptions);
    }
    Expr unfactored =
        extract_kernel(ex_sqrt(extract_kernel(e, symbols, assumptions)), symbols, assumptions);
    if (e->kind != EX_ADD)
        return unfactored;
    e = extract_kernel(ex_factor(e, assumptions), symbols, assumptions);
    Expr factored = extract_kernel(ex_sqrt(e), symbols, assumptions);
    // Prefer the factored form even if slightly larger, because it lets a joint prior factorise.
    enum { MAX_EXTRA_NODES = 4 };
    return symbols.count > 1 || factored->size <= unfactored->size + MAX_EXTRA_NODES ? factored
                                                                                     : unfactored;
}

static Step *add_kernel_step(const PriorRuleContext *context, const char *rule, const char *text,
                             Expr kernel, const char *reason) {
    const Message *label = dist_format_label(context->parameters, NULL);
    Step *step = step_write(context->steps, rule, text, "$p(%p) ∝ %m$", label, kernel);
    step_explain(step, reason);
    return step;
}

// Returns the kernel of √det I for Jeffreys' rule, or of det I for RULE_INVERSE_VARIANCE.
static Expr derive_determinant_kernel(const PriorRuleContext *context, PriorRule rule) {
    const Assumptions *assumptions = context->model->assumptions;
    Expr target = compute_rule_determinant(context), kernel;
    if (!target)
        return NULL;
    Step *step;
    if (rule == RULE_INVERSE_VARIANCE) {
        kernel = extract_kernel(target, context->parameters, assumptions);
        step = add_kernel_step(context, "inverse-variance",
                               "One over the estimate's variance is $I$", kernel,
                               "In large samples the estimate has variance $1/(nI)$. Without "
                               "Jeffreys' square root, the rule is not invariant.");
    } else {
        kernel = build_sqrt_kernel(context, target, context->parameters);
        target = ex_sqrt(target);
        step = add_kernel_step(context, "jeffreys", "Take the square root", kernel,
                               "Jeffreys' prior is proportional to $√I$, so constant factors are "
                               "dropped. The root makes it the same prior on every scale.");
    }
    step_claim_proportional(step, target, kernel, context->parameters, assumptions);
    return kernel;
}

static Expr derive_jeffreys_factor(const PriorRuleContext *context, Expr information, Expr theta,
                                   const Message *text) {
    Expr kernel = build_sqrt_kernel(context, information, exprs_create_single(theta));
    Step *step =
        step_add(context->steps, "jeffreys", text, format_message("$p(%m) ∝ %m$", theta, kernel));
    step_explain(step, "Take the square root, and keep the factors that hold $%m$.", theta);
    step_claim_proportional(step, ex_sqrt(information), kernel, exprs_create_single(theta),
                            context->model->assumptions);
    return kernel;
}

static Expr derive_independent_kernel(const PriorRuleContext *context) {
    Expr kernel = ex_int(1);
    for (int k = 0; k < context->parameters.count; k++) {
        Expr theta = context->parameters.items[k];
        Expr information = matrix_get_entry(context->matrix, k, k);
        const Message *text = format_message("Jeffreys' prior for $%m$ alone", theta);
        kernel = ex_mul(kernel, derive_jeffreys_factor(context, information, theta, text));
    }
    const Assumptions *assumptions = context->model->assumptions;
    Expr product = kernel;
    kernel = extract_kernel(product, context->parameters, assumptions);
    Step *step = add_kernel_step(
        context, "independent", "Multiply them", kernel,
        "Each parameter gets the prior that it would have if the others were known.");
    step_claim_proportional(step, product, kernel, context->parameters, assumptions);
    Expr determinant = matrix_compute_determinant(context->matrix, assumptions);
    if (ex_is_zero(determinant))
        return kernel;
    Expr joint = build_sqrt_kernel(context, determinant, context->parameters);
    bool same = ex_is_one(extract_kernel(ex_div(joint, kernel), context->parameters, assumptions));
    const char *format = same ? "Here the joint rule, $√det I$, gives the same prior."
                              : "The joint rule, $√det I$, gives $%m$ instead: it also counts how "
                                "each parameter changes the information about the others.";
    step_add(context->steps, "compare", format_message(format, joint), NULL);
    return kernel;
}

// If √I₂₂ and √(det I/I₂₂) each factorise over the two parameters, the reference prior does not
// depend on the sequence of compact subsets, and is the product of `inner` and `outer`.
static Expr derive_reference_kernel(const PriorRuleContext *context) {
    Expr first = context->parameters.items[0], second = context->parameters.items[1];
    Expr determinant = compute_rule_determinant(context),
         nuisance = matrix_get_entry(context->matrix, 1, 1);
    if (!determinant)
        return NULL;
    const Assumptions *assumptions = context->model->assumptions;
    Expr inner =
        derive_jeffreys_factor(context, nuisance, second,
                               format_message("For $%m$ given $%m$, take $√I₂₂$", second, first));
    Expr outer =
        derive_jeffreys_factor(context, ex_factor(ex_div(determinant, nuisance), assumptions),
                               first, format_message("For $%m$, take $√(det I/I₂₂)$", first));
    const Variable *variables = model_get_variables(context->model, context->parameters);
    if (ex_contains(inner, first) || ex_contains(outer, second) ||
        range_depends_on_any(variables[0].range, context->parameters) ||
        range_depends_on_any(variables[1].range, context->parameters)) {
        set_unable_error(
            "The reference prior can be derived only where the information and the ranges separate "
            "into a factor for $%m$ and a factor for $%m$. Here they do not.",
            first, second);
        return set_error_hint("`prior jeffreys` needs no such separation.");
    }
    Expr kernel = extract_kernel(ex_mul(inner, outer), context->parameters, assumptions);
    Step *step =
        add_kernel_step(context, "reference", "Multiply them", kernel,
                        "The first parameter named is the one of interest, and the second is a "
                        "nuisance. The other order may give another prior.");
    step_claim_proportional(step, ex_mul(inner, outer), kernel, context->parameters, assumptions);
    return kernel;
}

static Expr derive_rule_kernel(PriorRuleContext *context, PriorRule rule) {
    int count = context->parameters.count;
    if (rule == RULE_FLAT) {
        step_mark_definition(
            add_kernel_step(context, "flat", "Give every value the same density", ex_int(1),
                            "The posterior is then proportional to the likelihood. The rule is not "
                            "invariant: what is flat on one scale is not flat on another."));
        return ex_int(1);
    }
    if (rule == RULE_REFERENCE && count > 2) {
        set_unable_error(
            "The reference prior can be derived for one parameter or two, but not for %d.", count);
        return set_error_hint("Name two after `for`, or use `prior jeffreys independent`.");
    }
    if (!compute_rule_information(context))
        return NULL;
    if (rule == RULE_INVERSE_VARIANCE || rule == RULE_JEFFREYS || count == 1)
        return derive_determinant_kernel(context, rule);
    return rule == RULE_REFERENCE ? derive_reference_kernel(context)
                                  : derive_independent_kernel(context);
}

// Returns the variables for `parameters` in the model's order, because a range may depend on
// earlier parameters.
static Variable *get_rule_variables(const Model *model, ExprList parameters) {
    Variable *variables = NULL;
    int count = 0;
    for (int k = 0; k < model->parameter_count; k++)
        if (exprs_has(parameters, model->parameters[k].symbol))
            APPEND(variables, count, model->parameters[k]);
    if (count && count == parameters.count)
        return variables;
    set_error("A rule needs the parameters of a model.");
    return set_error_hint("Declare a likelihood first, as in `likelihood poisson`.");
}

const Distribution *derive_jeffreys_prior(const Model *model, ExprList parameters,
                                          FisherInformation information) {
    PriorRuleContext context = {.model = model, .parameters = parameters};
    Variable *variables = get_rule_variables(model, parameters);
    bool is_valid = variables && set_rule_information(&context, information);
    Expr kernel = is_valid ? derive_determinant_kernel(&context, RULE_JEFFREYS) : NULL;
    return kernel ? dist_normalize_kernel(kernel, parameters.count, variables, model->assumptions,
                                          NULL)
                  : NULL;
}

const Distribution *derive_rule_prior(const Model *model, Prior prior, ExprList parameters,
                                      Derivation *steps) {
    Variable *variables = get_rule_variables(model, parameters);
    if (!variables)
        return NULL;
    if (prior.rule == RULE_UNIT_INFORMATION || prior.rule == RULE_G_PRIOR)
        return derive_unit_or_g_prior(model, prior, parameters.count, variables, steps);
    Expr kernel =
        derive_rule_kernel(&(PriorRuleContext){model, parameters, NULL, steps}, prior.rule);
    if (kernel && parameters.count == 1)
        register_smooth_integrals(kernel, *variables);
    return kernel ? dist_normalize_kernel(kernel, parameters.count, variables, model->assumptions,
                                          steps)
                  : NULL;
}
