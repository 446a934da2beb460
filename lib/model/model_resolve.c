#include "model/model_resolve.h"

#include "algebra/collect.h"
#include "algebra/sign.h"
#include "distribution/transformed_parameter.h"
#include "model/plates.h"
#include "runtime/error.h"
#include "runtime/heap.h"

Model *model_create_draft(const Model *model) {
    Model *draft = COPY(model);
    draft->likelihoods = COPY_ARRAY(model->likelihoods, model->likelihood_count, 1);
    draft->priors = COPY_ARRAY(model->priors, model->prior_count, 1);
    draft->cache = NEW(ModelCache);
    return draft;
}

Likelihood *get_draft_likelihood(Model *draft, int index) {
    return (Likelihood *)&draft->likelihoods[index];
}

static void add_distinct_bases(ExprList *list, ExprList symbols) {
    for (int k = 0; k < symbols.count; k++)
        if (!parameter_has_same_base(symbols.items[k], *list))
            exprs_add(list, symbols.items[k]);
}

static ExprList collect_model_parameters(const Model *model) {
    ExprList parameters = {0};
    for (int k = 0; k < model->likelihood_count; k++)
        add_distinct_bases(&parameters, model->likelihoods[k].parameters);
    for (int k = 0; k < model->prior_count; k++)
        add_distinct_bases(&parameters, dist_get_symbols(model->priors[k].dist));
    for (int k = 0; k < model->prior_count; k++)
        add_distinct_bases(&parameters, model->priors[k].given);
    return parameters;
}

// Rewrites each symbol in `dist` and `constraints` in terms of the power of it that is in
// `parameters`.
static void rewrite_in_parameters(const Distribution **dist, Constraints *constraints,
                                  ExprList parameters) {
    ExprList referenced = dist_find_free_symbols(*dist), from = {0}, to = {0};
    for (int k = 0; k < referenced.count; k++) {
        Expr symbol = referenced.items[k], base = parameter_get_base(symbol);
        Expr parameter = parameter_find_same_base(symbol, parameters);
        if (parameter == symbol || (!parameter && symbol == base))
            continue;
        exprs_add(&from, symbol);
        exprs_add(&to, ex_substitute(parameter_get_definition(symbol), base,
                                     parameter ? parameter_invert_power(parameter) : base));
    }
    if (from.count)
        *constraints = constraints_substitute(*constraints, from, to);
    *dist = dist_substitute(*dist, from.count, from.items, to.items);
}

// Classifies the symbols of `likelihood` as parameters, covariates or constants. A symbol with a
// prior is a parameter.
static void classify_symbols(Likelihood *likelihood, ExprList parameters, const Model *model) {
    ExprList declared = likelihood->parameters,
             referenced = dist_find_symbols_and_indices(likelihood->dist);
    likelihood->parameters = likelihood->covariates = likelihood->constants = (ExprList){0};
    for (int k = 0; k < declared.count; k++)
        exprs_add(&likelihood->parameters, parameter_find_same_base(declared.items[k], parameters));
    for (int k = 0; k < referenced.count; k++) {
        Expr symbol = get_vector_symbol(referenced.items[k]);
        // A vector over groups that has no prior is data, which the model stores.
        bool is_group_data = ex_get_subscript(symbol) && !model_find_prior(model, symbol);
        if (!exprs_has(likelihood->parameters, symbol) && !is_group_data)
            exprs_add(model_find_prior(model, symbol) ? &likelihood->parameters
                      : ex_is_indexed(symbol)         ? &likelihood->covariates
                                                      : &likelihood->constants,
                      symbol);
    }
}

// Adds the covariates of a group parameter's prior to `likelihood`, because they are supplied with
// the observations.
static void add_group_covariates(Likelihood *likelihood, const Model *model, ExprList parameters) {
    ExprList ancestors = {0};
    exprs_add_missing(&ancestors, likelihood->parameters);
    for (int k = 0; k < ancestors.count; k++) {
        Expr parameter = ancestors.items[k];
        const Prior *prior = ex_is_indexed(parameter) ? model_find_prior(model, parameter) : NULL;
        ExprList names = prior ? dist_find_symbols_and_indices(prior->dist) : (ExprList){0};
        for (int j = 0; j < names.count; j++) {
            Expr name = get_vector_symbol(names.items[j]);
            if (parameter_has_same_base(name, parameters))
                exprs_add_unique(&ancestors, name);
            else if (ex_is_indexed(name) && !ex_get_subscript(name))
                exprs_add_unique(&likelihood->covariates, name);
        }
    }
}

// Moves the inequalities that contain one of `parameters` to `constraints` and returns the other
// assumptions. The inequalities must become ranges to be enforced on priors.
static const Assumptions *extract_inequalities(const Assumptions *assumptions, ExprList parameters,
                                               Constraints *constraints) {
    const Assumptions **entries = NULL, *kept = NULL;
    int count = 0;
    for (; assumptions; assumptions = assumptions->next)
        APPEND(entries, count, assumptions);
    while (count--) {
        Variable variable = entries[count]->variable;
        Expr condition = entries[count]->condition, slack = NULL;
        if (ex_is_inequality(condition))
            slack = ex_sub(condition->args[1], condition->args[0]);
        for (int k = 0; slack && k < parameters.count; k++)
            slack = ex_substitute(slack, parameter_get_base(parameters.items[k]),
                                  parameter_invert_power(parameters.items[k]));
        if (slack && ex_contains_any(slack, parameters))
            constraints_add(
                constraints, slack,
                (Range){ex_int(0), ex_inf(), .includes_lo = condition->function != FN_LESS},
                format_message("By the assumption $%m$, $%m$", condition, slack));
        else if (kept == entries[count]->next)
            kept = entries[count];
        else
            kept = variable.symbol ? assumptions_set_range(kept, variable.symbol, variable.range)
                                   : assumptions_add(kept, condition);
    }
    return kept;
}

static bool apply_inequalities(Constraints inequalities, ExprList parameters,
                               const Assumptions **assumptions) {
    for (int k = 0; k < inequalities.count; k++) {
        Constraint *constraint = &inequalities.items[k];
        // Record the current range of each symbol, so that none is assumed positive by default.
        ExprList names = ex_find_symbols(constraint->value);
        for (int j = 0; j < names.count; j++)
            *assumptions = assumptions_set_range(
                *assumptions, names.items[j], assumptions_get_range(*assumptions, names.items[j]));
        if (!infer_constrained_ranges((Constraints){1, constraint}, parameters, BOUNDARY_INCLUDED,
                                      assumptions))
            return false;
        if (!is_nonnegative(constraint->value, *assumptions)) {
            set_unable_error(
                "The assumption $%m > 0$ cannot be turned into a range for each parameter.",
                constraint->value);
            return set_error_hint("Remove it (`reset` clears assumptions), and give the ranges "
                                  "with `on` in the prior.");
        }
    }
    return true;
}

// Propagates the assumed range of a base symbol (sigma) to its transformed parameter (sigma^2).
static const Assumptions *propagate_assumed_ranges(const Assumptions *assumptions,
                                                   ExprList parameters) {
    for (int k = 0; k < parameters.count; k++) {
        Expr symbol = parameters.items[k], base = parameter_get_base(symbol);
        Expr unindexed = ex_is_indexed(base) ? ex_symbol(base->name) : base;
        Range range = assumptions_get_range(assumptions, unindexed);
        if (symbol == unindexed || assumptions_has_symbol(assumptions, symbol) ||
            (symbol == base && !assumptions_has_symbol(assumptions, unindexed)))
            continue;
        parameter_invert(symbol, range, assumptions, &range);
        assumptions = assumptions_set_range(assumptions, symbol, range);
    }
    return assumptions;
}

Constraints model_collect_constraints(const Model *model) {
    Constraints constraints = {0};
    for (int k = 0; k < model->likelihood_count; k++)
        constraints = constraints_concat(constraints, model->likelihoods[k].constraints);
    for (int k = 0; k < model->prior_count; k++)
        for (int j = 0; j < model->priors[k].constraints.count; j++)
            APPEND(constraints.items, constraints.count, model->priors[k].constraints.items[j]);
    return add_plate_constraints(model, constraints);
}

// Returns the constraints that make the symbols of a shifted or scaled integer argument integers,
// as N is in Binomial(N − x, p). Point masses and constants may be fractions of a scaled one, as in
// 100·f, so a parameter with no prior is constrained only if `includes_priorless`.
static Constraints find_integer_symbols(const Model *model, Constraints constraints,
                                        ExprList parameters, bool includes_priorless) {
    Constraints found = {0};
    for (int k = 0; k < constraints.count; k++) {
        Constraint argument = constraints.items[k];
        if (!argument.range.is_integer || argument.value->kind == EX_SYMBOL)
            continue;
        ExprList symbols = ex_find_symbols(argument.value), terms = ex_get_terms(argument.value);
        bool is_unit_sum = ex_is_integer(ex_get_constant_term(argument.value));
        for (int j = 0; j < terms.count; j++)
            is_unit_sum &= ex_is_closed(terms.items[j]) || exprs_has(symbols, terms.items[j]) ||
                           exprs_has(symbols, ex_neg(terms.items[j]));
        for (int j = 0; j < symbols.count; j++) {
            Expr symbol = symbols.items[j];
            const Prior *prior = model_find_prior(model, symbol);
            bool is_scaled = exprs_has(parameters, symbol) &&
                             (prior ? prior->dist->kernel != NULL : includes_priorless) &&
                             bound_degree(argument.value, symbol) > 0;
            if (is_unit_sum || is_scaled)
                constraints_add(&found, symbol, make_integer_range(ex_minus_inf(), ex_inf()),
                                format_message("$%m$", symbol));
        }
    }
    return constraints_concat(found, constraints);
}

static bool infer_parameter_ranges(Model *model, ExprList parameters) {
    Constraints constraints = model_collect_constraints(model), inequalities = {0};
    model->assumptions = model->allowed = propagate_assumed_ranges(
        extract_inequalities(model->assumed, parameters, &inequalities), parameters);
    return infer_constrained_ranges(find_integer_symbols(model, constraints, parameters, true),
                                    parameters, BOUNDARY_EXCLUDED, &model->assumptions) &&
           infer_constrained_ranges(find_integer_symbols(model, constraints, parameters, false),
                                    parameters, BOUNDARY_INCLUDED, &model->allowed) &&
           apply_inequalities(inequalities, parameters, &model->assumptions) &&
           apply_inequalities(inequalities, parameters, &model->allowed);
}

bool parameter_is_in_likelihood(const Model *model, Expr symbol) {
    for (int k = 0; k < model->likelihood_count; k++)
        if (exprs_has(model->likelihoods[k].parameters, symbol))
            return true;
    return false;
}

// Sets `model->parameters`. A parameter's range comes from the likelihood if it occurs in one,
// otherwise from its prior.
static void set_parameter_variables(Model *model, ExprList symbols) {
    for (int k = 0; k < model->prior_count; k++) {
        const Distribution *dist = model->priors[k].dist;
        for (int j = 0; j < dist->dimension && dist->kernel; j++) {
            Variable variable = dist->variables[j];
            // The endpoints of a continuous support have no mass, so they need not satisfy
            // dependent constraints.
            if (!variable.range.is_integer)
                variable.range = range_to_open(variable.range);
            if (!parameter_is_in_likelihood(model, variable.symbol))
                model->assumptions =
                    assumptions_set_range(model->assumptions, variable.symbol, variable.range);
        }
    }
    Variable *parameters = NEW_ARRAY(Variable, symbols.count);
    for (int k = 0; k < symbols.count; k++)
        parameters[k] = (Variable){symbols.items[k],
                                   assumptions_get_range(model->assumptions, symbols.items[k])};
    model->parameters = parameters;
    model->parameter_count = symbols.count;
}

// Returns the support bound `bound` widened so that it does not depend on `parameters`.
static Expr widen_support_bound(Expr bound, bool is_lower, ExprList parameters,
                                const Assumptions *assumptions) {
    Range range = assumptions_get_range(assumptions, bound);
    if (exprs_has(parameters, bound))
        bound = is_lower ? range.lo : range.hi;
    return !ex_contains_any(bound, parameters) ? bound : is_lower ? ex_minus_inf() : ex_inf();
}

static bool is_n_in_use(const Model *model) {
    ExprList uses = {2, (Expr[]){ex_symbol("n"), ex_indexed_symbol("n")}};
    for (int k = 0; k < model->likelihood_count; k++) {
        ExprList names = dist_find_free_symbols(model->likelihoods[k].dist);
        exprs_add(&names, model->likelihoods[k].variable);
        if (parameter_filter_by_base(names, uses, true).count)
            return true;
    }
    for (int k = 0; k < model->prior_count; k++)
        if (exprs_has(dist_find_free_symbols(model->priors[k].dist), ex_indexed_symbol("n")))
            return true;
    return model_find_base_parameter(model, ex_symbol("n")) != NULL;
}

static void add_sample_assumptions(Model *model, ExprList parameters) {
    bool n_in_use = is_n_in_use(model);
    for (int k = 0; k < model->likelihood_count; k++) {
        Likelihood *likelihood = get_draft_likelihood(model, k);
        for (int j = 0; j < likelihood->dist->dimension; j++) {
            Variable y = likelihood->dist->variables[j];
            y.range.lo = widen_support_bound(y.range.lo, true, parameters, model->assumptions);
            y.range.hi = widen_support_bound(y.range.hi, false, parameters, model->assumptions);
            y.range.includes_lo &= !ex_is_infinite(y.range.lo);
            y.range.includes_hi &= !ex_is_infinite(y.range.hi);
            if (!y.range.is_integer && y.range.lo != likelihood->dist->variables[j].range.lo)
                y.range.includes_lo = false;
            model->assumptions = assumptions_set_range(model->assumptions, y.symbol, y.range);
        }
        likelihood->size = ex_int(1);
        if (!ex_is_indexed(likelihood->variable))
            continue;
        Expr count = ex_call1(FN_COUNT, likelihood->variable), n = ex_symbol("n");
        likelihood->size = n_in_use ? count : n;
        if (n_in_use)
            continue;
        Range sizes =
            range_intersect(make_integer_range(ex_int(1), ex_inf()),
                            assumptions_get_range(model->assumptions, n), model->assumptions);
        model->assumptions = assumptions_add(assumptions_set_range(model->assumptions, n, sizes),
                                             ex_equal(n, count));
        n_in_use = true;
        ExprList others = dist_find_free_symbols(likelihood->dist);
        for (int j = 0; j < others.count; j++)
            if (ex_is_indexed(others.items[j]))
                model->assumptions = assumptions_add(
                    model->assumptions, ex_equal(n, ex_call1(FN_COUNT, others.items[j])));
    }
}

// Returns `dist` under `assumptions`, with an empty cache.
static const Distribution *rebase_assumptions(const Distribution *dist,
                                              const Assumptions *assumptions) {
    Distribution *copy = dist_replace_assumptions(
        dist, assume_variable_ranges(assumptions, dist->dimension, dist->variables));

    if (dist->kind != DIST_MIXTURE)
        return copy;
    MixtureComponent *components = COPY_ARRAY(dist->components, dist->component_count, 0);
    for (int k = 0; k < dist->component_count; k++)
        components[k].dist = rebase_assumptions(components[k].dist, assumptions);
    copy->components = components;
    return copy;
}

static bool depends_on_priors(const Prior *prior, const Prior *others, int count) {
    ExprList used = dist_find_symbols_and_indices(prior->dist);
    for (int k = 0; k < count; k++)
        for (int j = 0; j < used.count; j++)
            if (dist_find_variable(others[k].dist, get_vector_symbol(used.items[j])) >= 0)
                return true;
    return false;
}

// Sorts `priors` topologically. Sets an error and returns false if the dependencies are cyclic.
static bool sort_priors(Prior *priors, int count) {
    for (int sorted_count = 0; sorted_count < count; sorted_count++) {
        int next = sorted_count;
        while (next < count &&
               depends_on_priors(&priors[next], priors + sorted_count, count - sorted_count))
            next++;
        if (next == count) {
            set_error("These priors have a circular dependency, so they give no joint prior.");
            return set_error_hint("Give one parameter a prior that does not mention the others.");
        }
        Prior chosen = priors[next];
        for (; next > sorted_count; next--)
            priors[next] = priors[next - 1];
        priors[sorted_count] = chosen;
    }
    return true;
}

const Model *model_resolve_draft(Model *draft) {
    resolve_plates(draft);
    ExprList parameters = collect_model_parameters(draft);
    Prior *priors = (Prior *)draft->priors;
    for (int k = 0; k < draft->prior_count; k++)
        rewrite_in_parameters(&priors[k].dist, &priors[k].constraints, parameters);
    for (int k = 0; k < draft->likelihood_count; k++) {
        Likelihood *likelihood = get_draft_likelihood(draft, k);
        rewrite_in_parameters(&likelihood->dist, &likelihood->constraints, parameters);
        classify_symbols(likelihood, parameters, draft);
        add_group_covariates(likelihood, draft, parameters);
    }
    if (!sort_priors(priors, draft->prior_count) || !infer_parameter_ranges(draft, parameters))
        return NULL;
    set_parameter_variables(draft, parameters);
    add_sample_assumptions(draft, parameters);
    for (int k = 0; k < draft->likelihood_count; k++)
        get_draft_likelihood(draft, k)->dist =
            rebase_assumptions(draft->likelihoods[k].dist, draft->assumptions);
    for (int k = 0; k < draft->prior_count; k++)
        priors[k].dist = rebase_assumptions(priors[k].dist, draft->assumptions);
    return has_error() ? NULL : draft;
}

bool parameter_is_used(const Model *model, Expr symbol) {
    for (int k = 0; k < model->subscripted.count; k++) {
        Expr element = model->subscripted.items[k];
        if (element != symbol &&
            (get_vector_symbol(element) == symbol || element->subscript == symbol))
            return true;
    }
    for (int k = 0; k < model->prior_count; k++)
        if (parameter_has_same_base(symbol, dist_find_free_symbols(model->priors[k].dist)))
            return true;
    return parameter_is_in_likelihood(model, symbol);
}
