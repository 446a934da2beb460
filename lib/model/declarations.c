// Modifies the declarations of a model: its priors, likelihoods and assumptions.
#include "model/declarations.h"

#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "distribution/transform.h"
#include "distribution/transformed_parameter.h"
#include "distribution/vector_families.h"
#include "model/matrix_prior.h"
#include "model/model_resolve.h"
#include "model/plates.h"
#include "model/prior_rules.h"
#include "model/validate.h"
#include "runtime/error.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"

// Returns the model parameter that corresponds to `symbol`, on which a prior was declared.
static Expr get_target_parameter(const Model *model, Expr symbol) {
    const Variable *parameter = model_find_base_parameter(model, symbol);
    if (parameter && parameter_is_in_likelihood(model, parameter->symbol))
        return parameter->symbol;
    return parameter_is_power(symbol) && !ex_is_indexed(parameter_get_base(symbol))
               ? symbol
               : parameter_get_base(symbol);
}

// Transforms `dist` from the transformed parameters on which it was declared to the model's
// parameters.
static const Distribution *transform_to_parameters(const Model *model, const Distribution *dist) {
    for (int k = 0; dist && k < dist->dimension; k++) {
        Expr symbol = dist->variables[k].symbol, image = get_target_parameter(model, symbol);
        if (image == symbol)
            continue;
        Range range;
        Expr base = parameter_invert(symbol, model_get_base_range(model, symbol),
                                     model->assumptions, &range);
        if (!base)
            return NULL;
        Expr map = ex_substitute(parameter_get_definition(image), parameter_get_base(symbol), base);
        dist = dist->dimension == 1 ? dist_transform(dist, map, image, NULL)
                                    : dist_reparameterize(dist, k, map, image);
    }
    return dist;
}

// Removes the parameters `removed` from a joint `prior`. Returns false if none remains or the prior
// does not factorise.
static bool remove_prior_parameters(Prior *prior, ExprList removed) {
    const Distribution *dist = prior->dist;
    ExprList symbols = dist_get_symbols(dist);
    ExprList kept_symbols = parameter_filter_by_base(symbols, removed, false);
    ExprList removed_symbols = exprs_subtract(symbols, kept_symbols);
    if (!removed_symbols.count || !kept_symbols.count || !dist->kernel)
        return !removed_symbols.count;
    Expr kernel = extract_kernel(dist->kernel, kept_symbols, dist->assumptions);
    Variable *kept = NULL;
    int count = 0;
    for (int k = 0; k < dist->dimension; k++) {
        if (range_depends_on_any(dist->variables[k].range, symbols))
            return false;
        if (exprs_has(kept_symbols, symbols.items[k]))
            APPEND(kept, count, dist->variables[k]);
    }
    if (ex_contains_any(kernel, removed_symbols))
        return false;
    bool stays_flat = prior->rule == RULE_FLAT && ex_is_one(kernel);
    *prior = (Prior){.dist = dist_normalize_kernel(kernel, count, kept, dist->assumptions, NULL),
                     .rule = stays_flat ? RULE_FLAT : RULE_NONE,
                     .rule_parameters = kept_symbols};
    return prior->dist != NULL;
}

// Removes `symbols` from every prior of `draft`, and drops the priors for which that fails.
static void remove_priors(Model *draft, ExprList symbols) {
    Prior *priors = (Prior *)draft->priors;
    int count = 0;
    for (int k = 0; k < draft->prior_count; k++)
        if (remove_prior_parameters(&priors[k], symbols))
            priors[count++] = priors[k];
    draft->prior_count = count;
}

static bool check_not_observed(const Model *model, ExprList symbols) {
    for (int k = 0; k < symbols.count; k++) {
        Expr base = parameter_get_base(symbols.items[k]);
        if (model_is_sample_size(model, base))
            return set_error("$%m$ is the sample size, which is counted from the data.", base);
        const Likelihood *likelihood = model_find_likelihood(model, base->name);
        if (likelihood && string_equals(likelihood->variable->name, base->name)) {
            set_error("$%m$ is the observation, and a prior is for a parameter.", base);
            return set_error_hint("To change its distribution, use `likelihood`.");
        }
    }
    return true;
}

// Removes the priors of hyperparameters that nothing depends on any more; an improper one would
// make the posterior improper.
static void remove_unused_hyperpriors(Model *draft, const Model *old, ExprList covered) {
    ExprList unused = {0};
    for (int k = 0; k < old->parameter_count && old->likelihood_count; k++) {
        Expr symbol = old->parameters[k].symbol;
        if (!parameter_is_in_likelihood(draft, symbol) && parameter_is_used(old, symbol) &&
            !parameter_is_used(draft, symbol) && !parameter_has_same_base(symbol, covered))
            exprs_add(&unused, symbol);
    }
    remove_priors(draft, unused);
}

static bool report_prior_out_of_range(const Distribution *dist, Variable variable, Range allowed) {
    if (dist->kind == DIST_POINT)
        return set_error("The prior has mass at $%m = %m$, but in this model $%m$ must be %p.",
                         variable.symbol, dist->point, variable.symbol,
                         range_format_as_words(allowed));
    set_error("The prior has mass on all of $%p$, but in this model $%m$ must be %p.",
              range_format_source(variable.range), variable.symbol, range_format_as_words(allowed));
    return set_error_hint("Choose another prior, or truncate this one by ending it with `on %p`.",
                          range_format_source(allowed));
}

// Returns false if `low` ≤ `high` is impossible. If it is undecided, adds it to `constraints`.
static bool constrain_order(Expr low, Expr high, const Assumptions *assumptions,
                            Constraints *constraints) {
    if (low == ex_minus_inf() || high == ex_inf() || low == high)
        return true;
    if (low == ex_inf() || high == ex_minus_inf())
        return false;
    Truth ordered = decide_condition(ex_less_equal(low, high), assumptions);
    if (ordered == UNKNOWN)
        constraints_add(
            constraints, ex_sub(high, low), make_closed_range(ex_int(0), ex_inf()),
            format_message(
                "The distance between the prior's support and the bound of the parameter's range"));
    return ordered != NO;
}

// Sets an error and returns false if `dist` has mass outside the ranges that `model` allows. If
// that depends on other symbols, adds the required conditions to `constraints`.
static bool check_dist_range(const Model *model, const Distribution *dist,
                             Constraints *constraints) {
    for (int k = 0; k < dist_count_components(dist); k++)
        if (!check_dist_range(model, dist->components[k].dist, constraints))
            return false;
    const Assumptions *assumptions = assumptions_merge(model->assumptions, dist->assumptions);
    for (int k = 0; k < dist->dimension && dist->kind != DIST_MIXTURE; k++) {
        Variable variable = dist->variables[k];
        Range allowed = assumptions_get_range(model->allowed, variable.symbol);
        Range support = variable.range;
        bool is_inside;
        if (dist->kind == DIST_POINT) {
            Constraint constraint = {dist->point, allowed, format_message("The point")};
            is_inside = check_constraint(constraint, model->assumptions) ||
                        !error_recover_from(ERROR_INVALID);
            if (!ex_is_closed(dist->point))
                constraints_add(constraints, dist->point, allowed, constraint.description);
        } else {
            is_inside = (support.is_integer || !allowed.is_integer) &&
                        constrain_order(allowed.lo, support.lo, assumptions, constraints) &&
                        constrain_order(support.hi, allowed.hi, assumptions, constraints) &&
                        !(support.is_integer && !allowed.includes_lo && support.includes_lo &&
                          support.lo == allowed.lo);
        }
        if (!is_inside)
            return report_prior_out_of_range(dist, variable, allowed);
    }
    return !has_error();
}

static const Model *insert_priors(const Model *model, int count, const Prior *declared) {
    Prior *priors = NEW_ARRAY(Prior, count);
    ExprList covered = {0};
    for (int k = 0; k < count; k++) {
        priors[k] = convert_prior_to_groups(model, declared[k]);
        bool is_parameter = check_not_observed(model, dist_get_symbols(priors[k].dist));
        priors[k].dist = is_parameter ? transform_to_parameters(model, priors[k].dist) : NULL;
        if (!priors[k].dist)
            return NULL;
        exprs_add_missing(&covered, dist_get_symbols(priors[k].dist));
    }
    Model *draft = model_create_draft(model);
    remove_priors(draft, covered);
    remove_known_values(draft, covered);
    draft->priors = COPY_ARRAY(draft->priors, draft->prior_count, count);
    for (int k = 0; k < count; k++)
        ((Prior *)draft->priors)[draft->prior_count++] = priors[k];
    remove_unused_hyperpriors(draft, model, covered);
    if (!model_resolve_draft(draft))
        return NULL;
    bool has_new_constraints = false;
    for (int k = 0; k < count; k++) {
        Prior *inserted = (Prior *)model_find_prior(draft, priors[k].dist->variables[0].symbol);
        Constraints implied = {0};
        if (!check_dist_range(draft, inserted->dist, &implied))
            return NULL;
        inserted->constraints = constraints_concat(inserted->constraints, implied);
        has_new_constraints |= implied.count > 0;
    }
    if (has_new_constraints && !model_resolve_draft(draft))
        return NULL;
    // A new prior may constrain a hyperparameter to a range that its existing prior exceeds.
    for (int k = 0; k < draft->prior_count; k++)
        if (!check_dist_range(draft, draft->priors[k].dist, &(Constraints){0}))
            return NULL;
    return draft;
}

static bool is_missing_prior(const Model *model, Expr symbol) {
    const Variable *parameter = model_find_base_parameter(model, symbol);
    return parameter ? !model_find_prior(model, parameter->symbol)
                     : parameter_is_used(model, symbol);
}

static const Model *restore_prior(const Model *model, Prior prior);

// Restores the priors declared before any likelihood that `model` now uses. Returns NULL if `model`
// is NULL; sets an error and returns NULL if a prior is incompatible.
static const Model *restore_pending_priors(const Model *model) {
    const Model *pending = model ? model->pending_model : NULL;
    for (int k = pending ? pending->prior_count - 1 : -1; model && k >= 0; k--)
        if (is_missing_prior(model, pending->priors[k].dist->variables[0].symbol))
            model = restore_prior(model, pending->priors[k]);
    return model;
}

const Model *model_replace_priors(const Model *model, int count, const Prior *priors) {
    Prior *parts = NULL;
    int part_count = 0;
    for (int k = 0; k < count; k++)
        if (!append_split_prior(model, priors[k], &parts, &part_count))
            return NULL;
    model = restore_pending_priors(insert_priors(model, part_count, parts));
    return model && check_data_possible(model) ? model : NULL;
}

const Model *model_replace_prior(const Model *model, Prior prior) {
    return model_replace_priors(model, 1, &prior);
}

const Model *model_reparameterize(const Model *model, ExprList symbols) {
    ExprList changed =
        exprs_subtract(symbols, get_variable_symbols(model->parameter_count, model->parameters));
    if (!changed.count)
        return model;
    Model *draft = model_create_draft(model_truncate_data(model, 0));
    remove_priors(draft, changed);
    for (int k = 0; k < draft->likelihood_count; k++) {
        Likelihood *likelihood = get_draft_likelihood(draft, k);
        ExprList referenced = dist_find_free_symbols(likelihood->dist);
        likelihood->parameters = parameter_filter_by_base(likelihood->parameters, symbols, false);
        exprs_add_missing(&likelihood->parameters,
                          parameter_filter_by_base(symbols, referenced, true));
    }
    for (int k = 0; k < draft->prior_count; k++) {
        Prior *prior = (Prior *)&draft->priors[k];
        ExprList given =
            parameter_filter_by_base(changed, dist_find_free_symbols(prior->dist), true);
        exprs_add_missing(&given, prior->given);
        prior->given = given;
    }
    return model_resolve_draft(draft);
}

// Returns the flat prior on `symbols`, the only rule that needs no likelihood.
static const Distribution *build_flat_prior(const Model *model, ExprList symbols) {
    Variable *variables = NEW_ARRAY(Variable, symbols.count);
    for (int k = 0; k < symbols.count; k++)
        variables[k] = (Variable){symbols.items[k], model_get_range(model, symbols.items[k])};
    return dist_normalize_kernel(ex_int(1), symbols.count, variables, model->assumptions, NULL);
}

static const Distribution *derive_prior_from_rule(const Model *model, Prior prior,
                                                  Derivation *steps) {
    if (model_has_plates(model) && prior.rule == RULE_FLAT)
        return build_flat_prior(model, prior.rule_parameters);
    if (model_has_plates(model))
        return set_unable_error("This rule needs a fixed number of parameters, and $%m$ has one "
                                "value for each group.",
                                get_vector_symbol(model->subscripted.items[0]));
    Model *stripped = model_create_draft(model);
    ExprList symbols = prior.rule_parameters;
    remove_priors(stripped, symbols);
    // A parameter that occurs only in its prior keeps the range of that prior.
    bool is_valid = model_resolve_draft(stripped) != NULL;
    for (int k = 0; is_valid && k < symbols.count; k++)
        is_valid = model_find_base_parameter(stripped, symbols.items[k]) != NULL;
    const Model *rewritten = model_reparameterize(is_valid ? stripped : model, symbols);
    if (rewritten && !model->likelihood_count)
        return build_flat_prior(model, symbols);
    return rewritten ? derive_rule_prior(rewritten, prior, symbols, steps) : NULL;
}

const Model *model_apply_prior_rule(const Model *model, Prior prior, Derivation *steps,
                                    const Distribution **derived) {
    *derived = prior.dist = derive_prior_from_rule(model, prior, steps);
    return prior.dist ? model_replace_prior(model, prior) : NULL;
}

static const Distribution *restrict_to_model_ranges(const Model *model, const Distribution *dist) {
    Variable *variables = COPY_ARRAY(dist->variables, dist->dimension, 0);
    bool is_narrower = false;
    for (int k = 0; k < dist->dimension; k++) {
        Range old = variables[k].range;
        variables[k].range =
            range_intersect(old, model_get_range(model, variables[k].symbol), model->assumptions);
        is_narrower |= !range_has_same_bounds(old, variables[k].range);
        if (decide_condition(ex_less(variables[k].range.lo, variables[k].range.hi),
                             model->assumptions) == NO)
            return dist;
    }
    return is_narrower ? dist_normalize_kernel(dist->kernel, dist->dimension, variables,
                                               model->assumptions, NULL)
                       : dist;
}

// Adds `prior` from an earlier model, rederiving it if it has a rule. Does not check the data. Sets
// an error and returns NULL on failure.
static const Model *restore_prior(const Model *model, Prior prior) {
    if (prior.rule != RULE_NONE)
        prior.dist = derive_prior_from_rule(model, prior, NULL);
    else if (prior.tracks_range)
        prior.dist = restrict_to_model_ranges(model, prior.dist);
    return prior.dist ? insert_priors(model, 1, &prior) : NULL;
}

const Model *model_refresh_data_priors(const Model *model) {
    const Model *derived = model;
    for (int k = 0; derived && k < model->prior_count; k++) {
        Prior prior = model->priors[k];
        if (!is_data_dependent_rule(model, prior))
            continue;
        // Exclude parameters that the rule skipped, which may since have been given other priors.
        prior.rule_parameters =
            parameter_filter_by_base(prior.rule_parameters, dist_get_symbols(prior.dist), true);
        derived = restore_prior(derived, prior);
    }
    return derived;
}

const Model *model_remove_priors(const Model *model, ExprList symbols) {
    Model *draft = model_create_draft(model);
    remove_priors(draft, symbols);
    return draft;
}

// Resolves a `draft` whose likelihoods or assumptions have changed, and revalidates or rederives
// its priors. Conditional priors are restored first, because they determine the ranges of their
// hyperparameters.
static const Model *resolve_and_restore_priors(Model *draft) {
    const Prior *priors = draft->priors;
    int count = draft->prior_count;
    draft->priors = NULL;
    draft->prior_count = 0;
    const Model *model = model_resolve_draft(model_create_draft(draft));
    for (int k = count - 1; model && k >= 0; k--)
        model = restore_prior(model, priors[k]);
    return model && check_known_values(model) && check_data_possible(model) ? model : NULL;
}

const Model *model_assume_range(const Model *model, Expr symbol, Range range) {
    Model *draft = model_create_draft(model);
    draft->assumed = assumptions_set_range(model->assumed, symbol, range);
    return resolve_and_restore_priors(draft);
}

const Model *model_assume_condition(const Model *model, Expr condition) {
    Model *draft = model_create_draft(model);
    draft->assumed = assumptions_add(model->assumed, condition);
    return resolve_and_restore_priors(draft);
}

const Model *model_add_likelihood(const Model *old, Likelihood likelihood) {
    Model *draft = model_create_draft(old);
    *get_draft_likelihood(draft, draft->likelihood_count++) = likelihood;
    return restore_pending_priors(resolve_and_restore_priors(draft));
}

static bool is_model_parameter_name(const Model *model, Expr symbol) {
    Expr base = parameter_get_base(symbol);
    Expr resolved = model_resolve_name(model, base->name);
    bool is_size = model->likelihoods[0].size == base;
    return model_find_base_parameter(model, symbol) ||
           (resolved && !is_size && !model_find_likelihood(model, base->name) &&
            !exprs_has(model->likelihoods[0].constants, resolved));
}

// Restricts `prior` to the parameters that occur in `model`. Returns false if none remains.
static bool restrict_prior(const Model *model, Prior *prior) {
    ExprList symbols =
        prior->rule == RULE_NONE ? dist_get_symbols(prior->dist) : prior->rule_parameters;
    ExprList named = {0}, others = {0};
    for (int k = 0; k < symbols.count; k++)
        exprs_add(is_model_parameter_name(model, symbols.items[k]) ? &named : &others,
                  symbols.items[k]);
    prior->rule_parameters = named;
    return named.count && (prior->rule != RULE_NONE || remove_prior_parameters(prior, others));
}

const Model *model_set_likelihood(const Model *old, Likelihood likelihood) {
    Model *draft = model_create_draft(model_create_empty());
    draft->assumed = old->assumed;
    draft->pending_model = old->likelihood_count ? NULL : old;
    *get_draft_likelihood(draft, draft->likelihood_count++) = likelihood;
    const Model *model = model_resolve_draft(draft);
    for (int k = old->prior_count - 1; model && k >= 0; k--) {
        Prior prior = old->priors[k];
        // A prior declared before any likelihood may apply to a constant, or to a later `also`
        // likelihood.
        bool is_pending = !old->likelihood_count && prior.rule == RULE_NONE &&
                          !model_find_likelihood(model, prior.dist->variables[0].symbol->name);
        bool named = is_pending && parameter_has_same_base(prior.dist->variables[0].symbol,
                                                           dist_find_free_symbols(likelihood.dist));
        if (!named && !restrict_prior(model, &prior))
            continue;
        const Model *next = restore_prior(model, prior);
        // An incompatible prior from the previous model is dropped without an error.
        if (!next && (is_pending || !error_recover_from(ERRORS_REJECTED)))
            return NULL;
        model = next ? next : model;
    }
    for (const Definition *entry = old->definitions; model && entry; entry = entry->next) {
        ExprList symbols = ex_find_symbols(entry->value);
        if (symbols.count && model_find_prior(model, symbols.items[0]) &&
            !model_resolve_name(model, entry->name))
            model = model_define_name(model, entry->name, entry->value);
    }
    return model;
}

static bool resize_vector_parameter(Model *draft, Likelihood *likelihood, int length) {
    const char *name = likelihood->unsized_vector;
    ExprList symbols = vector_create_symbols(name, length);
    Expr probabilities = vector_append_remainder(symbols, ex_int(1)), y = likelihood->variable;
    ExprList old_components = ex_find_symbols(model_resolve_name(draft, name));
    bool is_multinomial = dist_get_family(likelihood->dist) == get_multinomial_family();
    Expr trials = is_multinomial ? likelihood->dist->arguments[0] : ex_int(1);
    if (is_multinomial)
        likelihood->dist = dist_create_multinomial(
            trials, probabilities, vector_create_symbols(y->name, length), draft->assumed);
    else
        likelihood->dist = dist_create_categorical(probabilities, y, draft->assumed);
    if (!likelihood->dist)
        return false;
    likelihood->constraints =
        family_get_constraints(get_multinomial_family(), (Expr[]){trials, probabilities});
    likelihood->unsized_vector = NULL;
    ExprList others = exprs_subtract(likelihood->parameters, old_components);
    likelihood->parameters = vector_create_symbols(name, length);
    exprs_add_missing(&likelihood->parameters, others);
    draft->definitions = model_define_name(draft, name, probabilities)->definitions;
    Prior *prior = (Prior *)model_find_prior(draft, old_components.items[0]);
    if (prior && prior->rule != RULE_NONE)
        prior->rule_parameters = symbols;
    else
        remove_priors(draft, old_components);
    return true;
}

static bool resize_allocation_prior(Model *draft, Prior *prior, int length) {
    const char *name = prior->unsized_vector;
    Expr weights = vector_append_remainder(vector_create_symbols(name, length), ex_int(1));
    *prior =
        (Prior){dist_create_allocation(weights, prior->dist->variables[0].symbol, draft->assumed),
                .constraints =
                    family_get_constraints(get_multinomial_family(), (Expr[]){ex_int(1), weights})};
    draft->definitions = model_define_name(draft, name, weights)->definitions;
    return prior->dist != NULL;
}

const Model *model_set_vector_length(const Model *model, const char *name, int length) {
    Model *draft = model_create_draft(model);
    bool changed = false;
    for (int k = 0; k < draft->prior_count; k++) {
        if (!string_equals(draft->priors[k].unsized_vector, name))
            continue;
        if (!resize_allocation_prior(draft, (Prior *)&draft->priors[k], length))
            return NULL;
        changed = true;
    }
    for (int k = 0; k < draft->likelihood_count; k++) {
        Likelihood *likelihood = get_draft_likelihood(draft, k);
        if (!string_equals(likelihood->unsized_vector, name))
            continue;
        if (!resize_vector_parameter(draft, likelihood, length))
            return NULL;
        changed = true;
    }
    return changed ? resolve_and_restore_priors(draft) : model;
}
