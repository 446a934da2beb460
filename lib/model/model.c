// Lookup of the parameters, priors, names and ranges of a model.
#include "model/model.h"

#include "distribution/transformed_parameter.h"
#include "distribution/vector_families.h"
#include "model/model_resolve.h"
#include "model/plates.h"
#include "runtime/error.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"

const Model *model_create_empty(void) {
    Model *model = NEW(Model);
    model->cache = NEW(ModelCache);
    return model;
}

bool check_has_likelihood(const Model *model) {
    if (model->likelihood_count > 0)
        return true;
    set_error("There is no likelihood yet.");
    return set_error_hint("Declare one first, as in `likelihood poisson`.");
}

bool is_likelihood_active(const Model *model, const Likelihood *likelihood) {
    return likelihood->observations || !model_has_data(model);
}

const Variable *model_find_parameter(const Model *model, Expr symbol) {
    for (int k = 0; k < model->parameter_count; k++)
        if (model->parameters[k].symbol == symbol)
            return &model->parameters[k];
    return NULL;
}

Variable *model_get_variables(const Model *model, ExprList symbols) {
    Variable *variables = NEW_ARRAY(Variable, symbols.count);
    for (int k = 0; k < symbols.count; k++)
        variables[k] = *model_find_parameter(model, symbols.items[k]);
    return variables;
}

const Variable *model_find_base_parameter(const Model *model, Expr symbol) {
    for (int k = 0; k < model->parameter_count; k++)
        if (parameter_get_base(model->parameters[k].symbol) == parameter_get_base(symbol))
            return &model->parameters[k];
    return NULL;
}

const Prior *model_find_prior(const Model *model, Expr symbol) {
    for (int k = 0; k < model->prior_count; k++)
        if (dist_find_variable(model->priors[k].dist, symbol) >= 0)
            return &model->priors[k];
    return NULL;
}

static Expr find_named_symbol(ExprList symbols, const char *name) {
    for (int k = 0; k < symbols.count; k++)
        if (string_equals(symbols.items[k]->name, name))
            return symbols.items[k];
    return NULL;
}

const Likelihood *model_find_likelihood(const Model *model, const char *name) {
    for (int k = 0; k < model->likelihood_count; k++)
        if (string_equals(model->likelihoods[k].variable->name, name))
            return &model->likelihoods[k];
    for (int k = 0; k < model->likelihood_count; k++)
        if (find_named_symbol(model->likelihoods[k].covariates, name))
            return &model->likelihoods[k];
    return NULL;
}

static Expr resolve_likelihood_name(const Likelihood *likelihood, const char *name) {
    const Distribution *dist = likelihood->dist;
    if (string_equals(likelihood->variable->name, name))
        return dist_get_family(dist) == get_multinomial_family()
                   ? vector_append_remainder(dist_get_symbols(dist), dist->arguments[0])
                   : likelihood->variable;
    if (ex_is_kind(likelihood->size, EX_SYMBOL) && string_equals(likelihood->size->name, name))
        return likelihood->size;
    Expr covariate = find_named_symbol(likelihood->covariates, name);
    return covariate ? covariate : find_named_symbol(likelihood->constants, name);
}

Expr model_resolve_name(const Model *model, const char *name) {
    for (const Definition *entry = model->definitions; entry; entry = entry->next)
        if (string_equals(entry->name, name))
            return entry->value;
    for (int k = 0; k < model->parameter_count; k++)
        if (string_equals(parameter_get_base(model->parameters[k].symbol)->name, name))
            return parameter_invert_power(model->parameters[k].symbol);
    Expr found = NULL;
    for (int k = 0; !found && k < model->likelihood_count; k++)
        found = resolve_likelihood_name(&model->likelihoods[k], name);
    for (int k = 0; !found && k < model->prior_count; k++)
        found = find_named_symbol(dist_find_free_symbols(model->priors[k].dist), name);
    return get_vector_symbol(found ? found : find_named_symbol(model->subscripted, name));
}

const Model *model_define_name(const Model *model, const char *name, Expr value) {
    Model *draft = model_create_draft(model);
    Definition definition = {name, value, model->definitions};
    draft->definitions = COPY(&definition);
    return draft;
}

Range model_get_base_range(const Model *model, Expr symbol) {
    Expr base = parameter_get_base(symbol);
    const Variable *parameter = model_find_base_parameter(model, symbol);
    if (parameter && parameter->symbol != base) {
        Range range;
        Expr root = parameter_create_symbol(
            ex_substitute(parameter_invert_power(parameter->symbol), parameter->symbol, base));
        parameter_invert(root, parameter->range, model->assumptions, &range);
        return range;
    }
    const Assumptions *assumptions = model->assumptions;
    Constraints domain = {0};
    constraints_add(&domain, parameter_get_definition(symbol), make_real_range(),
                    format_message("The left side"));
    infer_constrained_ranges(domain, exprs_create_single(base), BOUNDARY_EXCLUDED, &assumptions);
    return assumptions_get_range(assumptions, base);
}

Range model_get_range(const Model *model, Expr symbol) {
    Range range = assumptions_get_range(model->assumptions, symbol);
    if (!model_find_parameter(model, symbol))
        parameter_invert(symbol, model_get_base_range(model, symbol), model->assumptions, &range);
    return range;
}

bool model_is_sample_size(const Model *model, Expr e) {
    for (int k = 0; k < model->likelihood_count; k++)
        if (model->likelihoods[k].size == e)
            return !ex_is_one(e);
    return false;
}

Expr substitute_sample_sizes(const Model *model, Expr e) {
    for (int k = 0; k < model->likelihood_count && ex_contains_call(e, FN_COUNT); k++) {
        const Likelihood *likelihood = &model->likelihoods[k];
        for (int j = 0; j < likelihood->covariates.count; j++) {
            Expr count = ex_call1(FN_COUNT, likelihood->covariates.items[j]);
            e = ex_substitute_bound(e, 1, &count, &likelihood->size);
        }
    }
    return e;
}

bool likelihood_uses_symbol(const Likelihood *likelihood, Expr symbol) {
    return exprs_has(likelihood->constants, symbol) || exprs_has(likelihood->parameters, symbol);
}
