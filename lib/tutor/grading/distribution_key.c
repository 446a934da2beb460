// Answer keys that are distributions.
#include "tutor/grading/answer_key.h"

#include "algebra/simplify.h"
#include "distribution/domain.h"
#include "distribution/transform.h"
#include "distribution/transformed_parameter.h"
#include "inference/exact/conditionals.h"
#include "inference/exact/posterior.h"
#include "interp/evaluate.h"
#include "model/prior_rules.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"

// Evaluates the items of `clause`, which may be NULL, into `quantities`. A vector contributes its
// free components.
static bool evaluate_quantities(Context *context, const AstNode *clause, const AnswerKey *key,
                                ExprList *quantities) {
    for (int k = 0; clause && k < clause->count; k++) {
        Expr quantity = evaluate_node(context, clause->children[k]);
        if (!quantity || !check_known_names(key, clause->children[k], quantity))
            return false;
        ExprList symbols = ex_find_symbols(quantity);
        bool is_vector = ex_is_call(quantity, FN_LIST) && symbols.count;
        exprs_add_missing(quantities, is_vector ? symbols : exprs_create_single(quantity));
    }
    return true;
}

// Returns the symbols in `quantities`, so that conditioning on σ is conditioning on σ².
static ExprList collect_symbols(ExprList quantities) {
    return ex_find_symbols(exprs_to_expr(quantities));
}

// Returns the distribution of `targets` conditional on `given`, marginalising the other variables
// of `joint`.
static const Distribution *condition_joint_dist(const Distribution *joint, ExprList targets,
                                                ExprList given) {
    ExprList symbols = dist_get_symbols(joint);
    ExprList others = exprs_subtract(exprs_subtract(symbols, targets), given);
    ExprList kept = exprs_subtract(symbols, others);
    const Distribution *dist = others.count ? dist_marginalize(joint, kept, NULL) : joint;
    if (!dist || kept.count == targets.count)
        return dist;
    if (!dist->kernel)
        return set_unable_error("priori cannot condition a distribution that has point masses.");
    Variable *variables = NEW_ARRAY(Variable, targets.count);
    for (int k = 0; k < targets.count; k++)
        variables[k] = dist->variables[exprs_find_index(dist_get_symbols(dist), targets.items[k])];
    return dist_normalize_kernel(dist->kernel, targets.count, variables, dist->assumptions, NULL);
}

// Returns the full conditional of `symbol` if `given` contains all other parameters, otherwise
// NULL. Needed for hierarchical models, whose per-group parameters condition_joint_dist cannot
// separate.
static const Distribution *find_full_conditional(const AnswerKey *key, Expr symbol,
                                                 ExprList given) {
    if (!given.count || key->kind != KEY_POSTERIOR || key->model->prior_count < 2)
        return NULL;
    for (int k = 0; k < key->model->parameter_count; k++) {
        Expr other = key->model->parameters[k].symbol;
        if (other != symbol && model_find_prior(key->model, other) && !exprs_has(given, other))
            return NULL;
    }
    Derivation derivation = {0};
    ConditionalList conditionals = derive_full_conditionals(key->model, &derivation);
    for (int k = 0; k < conditionals.count && k < derivation.count; k++) {
        if (conditionals.items[k].dist->variables[0].symbol != symbol)
            continue;
        if (key->steps)
            *key->steps = (Derivation){0};
        derivation_append(key->steps, &(Derivation){1, derivation.steps + k});
        return conditionals.items[k].dist;
    }
    return NULL;
}

// Records that the declared parameter is the new `symbol` raised to `exponent`.
static void add_power_jacobian(AnswerKey *key, Expr symbol, Expr exponent) {
    key->jacobian =
        ex_mul(key->jacobian ? key->jacobian : ex_int(1), ex_pow(symbol, ex_add_int(exponent, -1)));
}

// Transforms `key->dist` to `power`, another power of one of its variables, such as σ for σ².
static void transform_key_to_power(AnswerKey *key, Expr power) {
    Expr variable = ex_get_base(power), base = parameter_get_base(variable);
    Expr exponent =
        ex_mul(ex_get_exponent(power), ex_get_exponent(parameter_get_definition(variable)));
    Expr image = parameter_create_symbol(ex_pow(base, exponent));
    key->variables = binding_create(base->name, parameter_invert_power(image),
                                    binding_create("", image, key->variables));
    key->prior = NULL;
    add_power_jacobian(key, image, ex_powi(ex_get_exponent(power), -1));
    int index = exprs_find_index(dist_get_symbols(key->dist), variable);
    key->dist = key->dist->dimension == 1 ? dist_transform(key->dist, power, image, key->steps)
                                          : dist_reparameterize(key->dist, index, power, image);
}

static bool is_symbol_power(Expr quantity) {
    return ex_is_kind(ex_get_base(quantity), EX_SYMBOL) &&
           ex_is_kind(ex_get_exponent(quantity), EX_NUMBER);
}

// Transforms `key->dist` to `quantity`, any function of the parameters. The new variable is
// anonymous, so only a ~ answer can follow.
static bool transform_key_by_function(AnswerKey *key, Expr quantity) {
    const Distribution *used =
        dist_marginalize_to_used(key->dist, exprs_create_single(quantity), NULL);
    key->prior = NULL;
    key->dist = used ? dist_transform(used, quantity, ex_dummy_symbol("u"), key->steps) : NULL;
    return key->dist;
}

static bool check_key_parameters(const Distribution *dist, ExprList quantities) {
    for (int k = 0; k < quantities.count; k++) {
        Expr quantity = quantities.items[k];
        if (!ex_contains_any(quantity, dist_get_symbols(dist)))
            return set_error("$%m$ is not a parameter with a prior.", quantity);
        if (!is_symbol_power(quantity))
            return set_error("To check the distribution of $%m$, use `check transform`.", quantity);
    }
    return collect_symbols(quantities).count == quantities.count ||
           set_error("A parameter is named twice.");
}

// Replaces `key->dist` with the marginal or conditional that the clauses `for` and `|` select.
static bool select_marginal(Context *context, const AstNode *node, AnswerKey *key) {
    ExprList targets = {0}, given = {0};
    if (!evaluate_quantities(context, ast_find_clause(node, "for"), key, &targets) ||
        !evaluate_quantities(context, ast_find_clause(node, "|"), key, &given))
        return false;
    if (!targets.count)
        return true;
    if (targets.count == 1 && !given.count && !is_symbol_power(targets.items[0]) &&
        ast_find_clause(node, "~"))
        return transform_key_by_function(key, targets.items[0]);
    const Distribution *joint = key->dist;
    given = collect_symbols(given);
    key->dist = targets.count == 1 ? find_full_conditional(key, targets.items[0], given) : NULL;
    if (!key->dist && error_recover_from(ERRORS_REJECTED) && check_key_parameters(joint, targets))
        key->dist = condition_joint_dist(joint, collect_symbols(targets), given);
    if (key->dist != joint)
        key->prior = NULL;
    for (int k = 0; k < targets.count && key->dist; k++)
        if (!ex_is_kind(targets.items[k], EX_SYMBOL))
            transform_key_to_power(key, targets.items[k]);
    return key->dist;
}

static bool compute_prior_key(Context *context, const AstNode *node, AnswerKey *key) {
    key->kind = KEY_PRIOR;
    key->dist = model_compute_prior(key->model);
    if (!key->dist)
        return false;
    Prior prior = key->model->priors[0];
    if (key->steps && key->model->prior_count == 1 && prior.rule != RULE_NONE)
        derive_rule_prior(key->model, prior, dist_get_symbols(prior.dist), key->steps);
    return error_recover_from(ERRORS_REJECTED) && select_marginal(context, node, key);
}

static bool compute_posterior_key(Context *context, const AstNode *node, AnswerKey *key) {
    key->kind = KEY_POSTERIOR;
    Expr y = string_equals(node->text, "label") ? key->model->likelihoods[0].variable : NULL;
    if (y && !find_name_node(node, y->name))
        return set_error_at(node->start, "A label of the posterior must condition on $%m$.", y);
    key->dist = model_compute_posterior(key->model, key->steps);
    key->prior = key->dist ? model_compute_prior(key->model) : NULL;
    return key->prior && select_marginal(context, node, key);
}

static bool compute_predictive_key(const AstNode *node, AnswerKey *key) {
    const Model *model = key->model;
    bool is_prior = ast_find_clause(node, "prior");
    key->kind = KEY_PREDICTIVE;
    if (!check_model_ready(model))
        return false;
    const char *name = model->likelihoods[0].variable->name;
    Expr symbol = ex_symbol(string_format("%s_new", name));
    const Distribution *parameter_dist =
        is_prior ? model_compute_prior(model) : model_compute_posterior(model, NULL);
    if (!parameter_dist)
        return false;
    const Distribution *sampling_dist =
        build_new_observation_dist(model, model->likelihoods, symbol, (ExprList){0}, (ExprList){0});
    key->variables = binding_create(symbol->name, symbol, NULL);
    if (is_prior)
        key->variables = binding_create(name, symbol, key->variables);
    key->dist =
        sampling_dist ? dist_create_compound(sampling_dist, parameter_dist, key->steps) : NULL;
    return key->dist;
}

static bool compute_transform_key(Context *context, const AstNode *node, AnswerKey *key) {
    const AstNode *name = ast_find_item(node, "name");
    Expr symbol = ex_symbol(name->text);
    key->kind = KEY_TRANSFORM;
    if (resolve_name(context, name->text))
        return set_error_at(name->start,
                            "Expected a new name, as in `check transform phi = log(theta)`.");
    key->map = evaluate_node(context, ast_find_item(node, "map"));
    if (!key->map)
        return false;
    const Distribution *dist = ast_find_clause(node, "posterior")
                                   ? model_compute_posterior(key->model, NULL)
                                   : model_compute_prior(key->model);
    key->prior = dist ? dist_marginalize_to_used(dist, exprs_create_single(key->map), NULL) : NULL;
    key->variables = binding_create(name->text, symbol, NULL);
    key->dist = key->prior ? dist_transform(key->prior, key->map, symbol, key->steps) : NULL;
    return key->dist;
}

// Jeffreys' prior, regardless of the model's prior.
static bool compute_jeffreys_key(Context *context, const AstNode *node, AnswerKey *key) {
    const Model *declared = key->model;
    key->kind = KEY_PRIOR;
    if (!select_key_parameters(context, node, key))
        return false;
    for (int k = 0; k < key->parameters.count; k++) {
        Expr symbol = key->parameters.items[k];
        const Variable *old = model_find_base_parameter(declared, symbol);
        if (old && old->symbol != symbol)
            add_power_jacobian(key, symbol,
                               ex_div(ex_get_exponent(parameter_get_definition(old->symbol)),
                                      ex_get_exponent(parameter_get_definition(symbol))));
    }
    key->dist =
        derive_rule_prior(key->model, (Prior){.rule = RULE_JEFFREYS}, key->parameters, key->steps);
    return key->dist;
}

// The likelihood is stored as a kernel in the parameters, so that its support is compared too.
static bool compute_likelihood_key(Context *context, const AstNode *node, AnswerKey *key) {
    key->kind = KEY_LIKELIHOOD;
    if (!select_key_parameters(context, node, key))
        return false;
    LogLikelihood loglik = model_compute_loglik(key->model);
    if (!loglik.log_likelihood || !key->parameters.count)
        return set_error("The likelihood has no parameter.");
    int count = key->parameters.count;
    key->prior =
        dist_create(count, model_get_variables(key->model, key->parameters), key->assumptions);
    Domain domain = domain_restrict(key->prior, loglik.support, key->prior->assumptions);
    Distribution *dist = dist_create(count, domain.variables, key->assumptions);
    dist->kernel = key->formula =
        ex_mul(build_factored_exp(loglik.log_likelihood, dist->assumptions), domain.indicator);
    key->dist = dist;
    step_mark_definition(step_write(key->steps, "likelihood",
                                    "Multiply the densities of the observations", "$L(%p) = %m$",
                                    dist_format_label(key->parameters, NULL), key->formula));
    return true;
}

bool compute_dist_key(Context *context, const AstNode *node, AnswerKey *key) {
    if (string_equals(node->text, "likelihood"))
        return compute_likelihood_key(context, node, key);
    if (string_is_one_of(node->text, "posterior label"))
        return compute_posterior_key(context, node, key);
    if (string_is_one_of(node->text, "predict predictive"))
        return compute_predictive_key(node, key);
    if (string_equals(node->text, "transform"))
        return compute_transform_key(context, node, key);
    if (string_equals(node->text, "prior"))
        return compute_prior_key(context, node, key);
    return compute_jeffreys_key(context, node, key);
}
