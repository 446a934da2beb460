#include "model/plates.h"

#include "algebra/simplify.h"
#include "distribution/multivariate.h"
#include "distribution/transformed_parameter.h"
#include "expr/evaluate.h"
#include "model/model_resolve.h"
#include "model/observations.h"
#include "runtime/error.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"

#include <string.h>

// A few rows are multiplied out, which may give a named kernel.
enum { MAX_EXPANDED_ROWS = 3 };

Expr get_group_subscript(void) {
    return ex_symbol("j");
}

Expr get_vector_symbol(Expr symbol) {
    return ex_get_subscript(symbol) ? ex_subscripted_symbol(symbol->name, get_group_subscript())
                                    : symbol;
}

static Expr get_index_symbol(Expr symbol) {
    Expr subscript = ex_get_subscript(symbol);
    return ex_is_indexed(subscript) ? subscript : NULL;
}

ExprList dist_find_symbols_and_indices(const Distribution *dist) {
    ExprList symbols = {0};
    exprs_add_missing(&symbols, dist_find_free_symbols(dist));
    for (int k = 0; k < symbols.count; k++)
        if (get_index_symbol(symbols.items[k]))
            exprs_add_unique(&symbols, get_index_symbol(symbols.items[k]));
    return symbols;
}

static ExprList model_find_symbols_and_indices(const Model *model) {
    ExprList symbols = {0};
    for (int k = 0; k < model->likelihood_count; k++)
        exprs_add_missing(&symbols, dist_find_symbols_and_indices(model->likelihoods[k].dist));
    for (int k = 0; k < model->prior_count; k++) {
        exprs_add_missing(&symbols, dist_get_symbols(model->priors[k].dist));
        exprs_add_missing(&symbols, dist_find_symbols_and_indices(model->priors[k].dist));
    }
    return symbols;
}

// A covariate of a likelihood keeps its row index.
static Expr convert_symbol_to_groups(const Model *model, Expr symbol) {
    Expr subscript = ex_get_subscript(symbol);
    if (symbol->definition)
        return parameter_create_symbol(
            ex_substitute(symbol->definition, parameter_get_base(symbol),
                          convert_symbol_to_groups(model, parameter_get_base(symbol))));
    if (subscript)
        return ex_subscripted_symbol(symbol->name, convert_symbol_to_groups(model, subscript));
    for (int k = 0; k < model->likelihood_count; k++)
        if (exprs_has(dist_find_symbols_and_indices(model->likelihoods[k].dist), symbol))
            return symbol;
    return ex_is_indexed(symbol) ? ex_subscripted_symbol(symbol->name, get_group_subscript())
                                 : symbol;
}

Prior convert_prior_to_groups(const Model *model, Prior prior) {
    Expr variable = parameter_get_base(prior.dist->variables[0].symbol);
    bool is_over_groups = false;
    for (int k = 0; ex_is_indexed(variable) && k < model->subscripted.count; k++)
        is_over_groups |= string_equals(model->subscripted.items[k]->name, variable->name);
    if (!is_over_groups)
        return prior;
    ExprList symbols = dist_get_symbols(prior.dist), from = {0}, to = {0}, given = {0};
    exprs_add_missing(&symbols, dist_find_free_symbols(prior.dist));
    for (int k = 0; k < symbols.count; k++) {
        Expr converted = convert_symbol_to_groups(model, symbols.items[k]);
        if (converted != symbols.items[k]) {
            exprs_add(&from, symbols.items[k]);
            exprs_add(&to, converted);
        }
    }
    if (from.count == 0)
        return prior;
    for (int k = 0; k < prior.given.count; k++)
        exprs_add(&given, convert_symbol_to_groups(model, prior.given.items[k]));
    prior.dist = dist_substitute(prior.dist, from.count, from.items, to.items);
    prior.constraints = constraints_substitute(prior.constraints, from, to);
    prior.given = given;
    return prior;
}

void resolve_plates(Model *draft) {
    Prior *priors = (Prior *)draft->priors;
    for (bool has_changed = true; has_changed;) {
        ExprList symbols = model_find_symbols_and_indices(draft);
        draft->subscripted = (ExprList){0};
        for (int k = 0; k < symbols.count; k++)
            if (ex_get_subscript(symbols.items[k]))
                exprs_add(&draft->subscripted, symbols.items[k]);
        has_changed = false;
        for (int k = 0; k < draft->prior_count && !has_error(); k++) {
            const Distribution *previous = priors[k].dist;
            priors[k] = convert_prior_to_groups(draft, priors[k]);
            has_changed |= priors[k].dist != previous;
        }
    }
}

bool model_has_plates(const Model *model) {
    return model->subscripted.count > 0;
}

const Prior *find_group_prior(const Model *model) {
    for (int k = 0; k < model->prior_count && !model_has_plates(model); k++)
        if (ex_is_indexed(model->priors[k].dist->variables[0].symbol))
            return &model->priors[k];
    return NULL;
}

const Likelihood *find_group_likelihood(const Model *model) {
    const Prior *prior = find_group_prior(model);
    for (int k = 0; prior && k < model->likelihood_count; k++)
        if (exprs_has(model->likelihoods[k].parameters, prior->dist->variables[0].symbol))
            return &model->likelihoods[k];
    return NULL;
}

bool model_is_index(const Model *model, Expr symbol) {
    for (int k = 0; k < model->subscripted.count; k++)
        if (get_vector_symbol(ex_get_subscript(model->subscripted.items[k])) == symbol)
            return true;
    return false;
}

Constraints add_plate_constraints(const Model *model, Constraints constraints) {
    Constraints added = {0};
    for (int k = 0; k < model->subscripted.count; k++) {
        Expr element = model->subscripted.items[k], index = get_index_symbol(element);
        if (!index)
            continue;
        constraints_add(&added, get_vector_symbol(index), make_integer_range(ex_int(1), ex_inf()),
                        format_message("The index of $%m$", element));
        for (int c = 0; c < constraints.count; c++) {
            Constraint constraint = constraints.items[c];
            ExprList used = exprs_select_used(model->subscripted, constraint.value);
            if (used.count == 1 && used.items[0] == element)
                constraints_add(
                    &added, ex_substitute(constraint.value, element, get_vector_symbol(element)),
                    constraint.range, constraint.description);
        }
    }
    return added.count ? constraints_concat(constraints, added) : constraints;
}

static bool is_element_name(const char *name, const char *vector_name) {
    return string_starts_with(name, vector_name) && name[strlen(vector_name)] == '[';
}

Expr model_find_vector(const Model *model, Expr symbol) {
    for (int k = 0; k < model->parameter_count; k++) {
        Expr vector = model->parameters[k].symbol;
        if (ex_is_indexed(vector) && is_element_name(symbol->name, vector->name))
            return vector;
    }
    return NULL;
}

ExprList model_find_numbered_parameters(const Model *model, const char *name) {
    ExprList elements = {0};
    for (int k = 0; k < model->parameter_count; k++) {
        Expr base = parameter_get_base(model->parameters[k].symbol);
        if (is_element_name(base->name, name))
            exprs_add(&elements, base);
    }
    exprs_sort(elements);
    return elements;
}

const Model *model_add_group_column(const Model *model, Expr symbol, Expr column) {
    Model *draft = model_create_draft(model);
    int index = exprs_find_index(model->group_names, symbol);
    if (index < 0) {
        draft->group_names = exprs_copy_and_add(model->group_names, symbol);
        draft->group_columns = exprs_copy_and_add(model->group_columns, column);
        return draft;
    }
    Expr *columns = COPY_ARRAY(model->group_columns.items, model->group_columns.count, 0);
    columns[index] = ex_column(column_concatenate(columns[index]->column, column->column));
    draft->group_columns.items = columns;
    return draft;
}

static bool varies_by_row(Expr e) {
    return e->flags & CONTAINS_INDEXED;
}

// Adds to `found` the symbols of the row log density `e` that are in a transcendental function
// together with the data of the row, so that a sum over the rows does not reduce to statistics.
static void collect_irreducible_symbols(Expr e, ExprList *found) {
    if (!varies_by_row(e))
        return;
    if (ex_is_exp(e)) {
        ExprList terms = ex_get_terms(ex_get_exponent(e));
        for (int k = 0; k < terms.count; k++)
            if (varies_by_row(terms.items[k]))
                exprs_add_missing(found, ex_find_symbols(terms.items[k]));
        return;
    }
    bool is_transparent = e->kind == EX_ADD || e->kind == EX_MUL || ex_is_call(e, FN_IF) ||
                          ex_is_condition(e) || (e->kind == EX_POW && ex_is_integer(e->args[1])) ||
                          (ex_is_call(e, FN_LOG) && ex_contains_call(e, FN_IF));
    if (!is_transparent)
        exprs_add_missing(found, ex_find_symbols(e));
    for (int k = 0; is_transparent && k < e->count; k++)
        collect_irreducible_symbols(e->args[k], found);
}

int count_irreducible_parameters(const Model *model) {
    ExprList symbols = {0};
    for (int k = 0; k < model->likelihood_count; k++) {
        const Likelihood *likelihood = &model->likelihoods[k];
        if (likelihood->observations && likelihood->observations->rows > MAX_EXPANDED_ROWS)
            collect_irreducible_symbols(
                build_expanded_log(likelihood->dist->density, likelihood->dist->assumptions),
                &symbols);
    }
    int count = 0;
    for (int k = 0; k < symbols.count; k++) {
        const Prior *prior = model_find_prior(model, symbols.items[k]);
        count += prior && prior->dist->kernel && !prior->dist->variables[0].range.is_integer;
    }
    return count;
}

int count_normal_coefficients(const Model *model) {
    for (int k = 0; k < model->likelihood_count; k++)
        if (dist_get_family(model->likelihoods[k].dist) != family_find("Normal"))
            return 0;
    int count = 0;
    for (int k = 0; k < model->parameter_count; k++)
        count += is_location(model->parameters[k]);
    return count;
}

bool has_many_coefficients(const Model *model) {
    return model->parameter_count > MAX_EXACT_COEFFICIENTS &&
           count_normal_coefficients(model) > MAX_EXACT_COEFFICIENTS;
}

// Returns whether `model` would need a closed form in many dimensions for too many combinations of
// the values of its discrete parameters.
static bool has_too_many_hypotheses(const Model *model) {
    enum { MAX_HYPOTHESES = 300 }; // a few seconds of algebra
    double hypothesis_count = 1;
    int dimension = 0;
    for (int k = 0; k < model->prior_count; k++) {
        const Distribution *dist = model->priors[k].dist;
        Range range = dist->variables[0].range;
        if (dist_is_discrete(dist))
            hypothesis_count *= dist->component_count;
        else if (range.is_integer && range_is_bounded(range))
            hypothesis_count *= ex_evaluate(ex_sub(range.hi, range.lo)) + 1;
        else
            dimension += dist->dimension;
    }
    return dimension > MAX_NUMERICAL_DIMENSIONS && hypothesis_count > MAX_HYPOTHESES;
}

// Returns whether `model` is a regression whose many coefficients are shrunk by a continuous
// variance, beside the unknown one of the errors. The kernel of those two is a rational function of
// high degree: it is slow to derive, and its interval bounds are too wide to certify a quadrature.
static bool has_many_shrunk_coefficients(const Model *model) {
    enum { MAX_COEFFICIENTS = 5 };
    if (model->likelihood_count != 1 || count_normal_coefficients(model) <= MAX_COEFFICIENTS)
        return false;
    Expr error_variance = model->likelihoods[0].dist->arguments[1];
    bool has_error_scale = false, has_prior_scale = false;
    for (int k = 0; k < model->prior_count; k++) {
        const Distribution *dist = model->priors[k].dist;
        if (!dist->kernel || dist->variables[0].range.is_integer)
            return false;
        has_error_scale |= ex_contains(error_variance, dist->variables[0].symbol);
        if (dist_get_family(dist) != family_find("Normal"))
            continue;
        ExprList scales = ex_find_symbols(dist->arguments[1]);
        // A conjugate prior lets the variance of the errors be integrated out too.
        if (ex_contains_any(error_variance, scales))
            return false;
        for (int j = 0; j < scales.count; j++)
            has_prior_scale |= model_find_prior(model, scales.items[j]) != NULL;
    }
    return has_error_scale && has_prior_scale;
}

bool model_requires_sampling(const Model *model) {
    for (int k = 0; k < model->prior_count; k++)
        if (is_wishart_family(dist_get_family(model->priors[k].dist)))
            return true;
    return model_has_plates(model) ||
           (model->parameter_count > MAX_NUMERICAL_DIMENSIONS &&
            (has_too_many_hypotheses(model) || has_many_shrunk_coefficients(model) ||
             count_irreducible_parameters(model) > MAX_NUMERICAL_DIMENSIONS));
}
