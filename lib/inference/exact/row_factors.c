#include "inference/exact/row_factors.h"

#include "algebra/simplify.h"
#include "distribution/censoring.h"
#include "distribution/family.h"
#include "distribution/multivariate.h"
#include "distribution/vector_families.h"
#include "expr/lists.h"
#include "model/model_resolve.h"
#include "model/observations.h"
#include "model/plates.h"
#include "runtime/error.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"

// The rows are split into one part for each subset of the elements that a row uses.
enum { MAX_USES_PER_ROW = 3 };

// Returns `name`, followed by a number if `model` already uses it.
static const char *create_unused_name(const Model *model, const char *name) {
    const char *unused = name;
    for (int number = 2; model_resolve_name(model, unused); number++)
        unused = string_format("%s%d", name, number);
    return unused;
}

// Returns whether `likelihood`, which has no data, stands for a sample although its observation has
// no index.
static bool is_implicit_sample(const Likelihood *likelihood) {
    return likelihood->covariates.count > 0 ||
           dist_get_family(likelihood->dist) == get_multivariate_normal_family();
}

// Returns `e` with an index on each symbol of `likelihood` whose value differs between its rows.
static Expr index_varying_symbols(const Model *model, const Likelihood *likelihood, Expr e) {
    const Observations *data = likelihood->observations;
    ExprList varying = (data ? data->rows > 1 : is_implicit_sample(likelihood))
                           ? dist_get_symbols(likelihood->dist)
                           : (ExprList){0};
    for (int k = 0; k < likelihood->constants.count; k++) {
        Expr constant = likelihood->constants.items[k];
        Expr latest = model_substitute_known(model, constant);
        for (const Observations *node = data; node; node = node->next) {
            Expr value = batch_get_constant(&node->batch, constant);
            if (exprs_has(node->batch.names, constant) || (value && value != latest))
                exprs_add_unique(&varying, constant);
        }
    }
    for (int k = 0; k < varying.count; k++)
        e = ex_substitute(e, varying.items[k], ex_indexed_symbol(varying.items[k]->name));
    return e;
}

// Returns one batch for each form of censoring in the data of `likelihood`.
static int list_censoring_forms(const Likelihood *likelihood, const Batch ***forms) {
    int count = 0;
    for (const Observations *node = likelihood->observations; node; node = node->next) {
        bool is_new = node->batch.kind == BATCH_CENSORED;
        for (int k = 0; is_new && k < count; k++)
            is_new = !batches_have_same_form((*forms)[k], &node->batch);
        if (is_new)
            APPEND(*forms, count, &node->batch);
    }
    return count;
}

// Returns the probability of a row that is censored in the way that `region` is, and stores a
// description of such a row in `meaning`. A single limit takes the place of the observation.
static Expr compute_censored_density(const Distribution *dist, Range region,
                                     const Message **meaning) {
    Expr y = dist->variables[0].symbol, overlaps = NULL;
    bool is_interval = range_is_bounded(region);
    if (!ex_is_infinite(region.lo))
        region.lo = is_interval ? ex_indexed_symbol("lower") : ex_indexed_symbol("limit");
    if (!ex_is_infinite(region.hi))
        region.hi = is_interval ? ex_indexed_symbol("upper") : ex_indexed_symbol("limit");
    *meaning = is_interval ? format_message("is only known to be between $%m$ and $%m$", region.lo,
                                            region.hi)
                           : format_message("is %s-censored at $%m$",
                                            ex_is_infinite(region.hi) ? "right" : "left", y);
    Expr probability = compute_interval_probability(dist, region, &overlaps);
    return refine_expr(ex_substitute(probability, ex_indexed_symbol("limit"), y),
                       dist->assumptions);
}

// Multiplies the density of `factor` by the probability of each form of censoring, raising each to
// its indicator.
static void add_censoring(const Model *model, const Likelihood *likelihood, RowFactor *factor) {
    const Batch **forms = NULL;
    int count = list_censoring_forms(likelihood, &forms);
    Expr uncensored = ex_int(1), product = ex_int(1);
    for (int k = 0; k < count; k++) {
        const Message *meaning = NULL;
        Expr probability = compute_censored_density(likelihood->dist, forms[k]->region, &meaning);
        Expr indicator = ex_indexed_symbol(
            create_unused_name(model, count > 1 ? string_format("delta%d", k + 1) : "delta"));
        // One indicator is 1 for an uncensored row, as in survival analysis.
        Expr weight = count > 1 ? indicator : ex_one_minus(indicator);
        factor->assumptions = assumptions_set_range(factor->assumptions, indicator,
                                                    make_integer_range(ex_int(0), ex_int(1)));
        factor->note = message_join(factor->note, " ",
                                    format_message("$%m$ is %d if row $i$ %p, and otherwise %d.",
                                                   indicator, count > 1, meaning, count == 1));
        product = ex_mul(product, ex_pow(probability, weight));
        uncensored = ex_sub(uncensored, weight);
    }
    factor->density = ex_mul(ex_pow(factor->density, uncensored), product);
}

RowFactor build_likelihood_factor(const Model *model, const Likelihood *likelihood) {
    const Distribution *dist = likelihood->dist;
    RowFactor factor = {likelihood->variable, dist->density, likelihood->size,
                        .assumptions = dist->assumptions, .dist = dist};
    add_censoring(model, likelihood, &factor);
    if (!ex_is_valid(factor.density)) {
        set_unable_error("The probability of a censored `%s` has no formula.",
                         likelihood->variable->name);
        return (RowFactor){0};
    }
    factor.density =
        model_substitute_known(model, index_varying_symbols(model, likelihood, factor.density));
    if (ex_is_one(factor.size) && likelihood->observations)
        factor.size = ex_int((long)likelihood->observations->rows);
    else if (ex_is_one(factor.size) && is_implicit_sample(likelihood))
        factor.size = ex_symbol(create_unused_name(model, "n"));
    return factor;
}

// Returns the index symbol that selects the elements of `vector`, or `vector` if there is none.
static Expr find_vector_index(const Model *model, Expr vector) {
    for (int k = 0; k < model->subscripted.count; k++) {
        Expr element = model->subscripted.items[k];
        if (get_vector_symbol(element) == vector && element != vector)
            return ex_get_subscript(element);
    }
    return vector;
}

// Returns the number of elements of `vector`: J for the first grouping, then K, L and so on.
static Expr get_element_count(const Model *model, Expr vector) {
    ExprList indices = {0};
    for (int k = 0; k < model->prior_count; k++) {
        Expr symbol = model->priors[k].dist->variables[0].symbol;
        if (ex_get_subscript(symbol))
            exprs_add_unique(&indices, find_vector_index(model, symbol));
    }
    int position = exprs_find_index(indices, find_vector_index(model, vector));
    const char *name =
        position < 4 ? string_format("%c", 'J' + position) : string_format("J%d", position + 1);
    return ex_symbol(create_unused_name(model, name));
}

static Expr get_row_count(const Model *model, Expr symbol) {
    for (int k = 0; k < model->likelihood_count; k++)
        if (exprs_has(dist_find_symbols_and_indices(model->likelihoods[k].dist), symbol))
            return model->likelihoods[k].size;
    return model->likelihoods[0].size;
}

RowFactor build_prior_factor(const Model *model, const Distribution *prior) {
    Expr symbol = prior->variables[0].symbol;
    if (!prior->kernel && !(prior = dist_ensure_density(prior)))
        return (RowFactor){0};
    RowFactor factor = {symbol,
                        prior->propriety.finite == NO ? prior->kernel : dist_get_density(prior),
                        ex_int(1), .assumptions = prior->assumptions, .dist = prior};
    if (ex_get_subscript(symbol)) {
        factor.size = get_element_count(model, symbol);
        factor.note = format_message("There are $%m$ elements $%m$.", factor.size, symbol);
    } else if (ex_is_indexed(symbol)) {
        factor.size = get_row_count(model, symbol);
    }
    return factor;
}

// Returns the plain symbol that is printed as element j of `symbol`, or as `symbol` for mu[s[j]].
// Returns `symbol` unless `subscript` selects it.
static Expr select_element(Expr symbol, Expr subscript) {
    Expr own = ex_get_subscript(symbol);
    if (own == subscript)
        return ex_symbol(string_format("%s[j]", symbol->name));
    return own && ex_get_subscript(own) == subscript
               ? ex_symbol(string_format("%s[%s[j]]", symbol->name, own->name))
               : symbol;
}

static Expr select_elements(Expr e, const void *subscript) {
    ExprList symbols = ex_find_symbols(e), elements = {0};
    for (int k = 0; k < symbols.count; k++)
        exprs_add(&elements, select_element(symbols.items[k], subscript));
    return ex_substitute_list(e, symbols, elements);
}

// Returns `symbol` with the subscript k in place of j.
static Expr rename_subscript(Expr symbol) {
    if (symbol == get_group_subscript())
        return ex_symbol("k");
    return ex_get_subscript(symbol)
               ? ex_subscripted_symbol(symbol->name, rename_subscript(symbol->subscript))
               : symbol;
}

static Expr rename_subscripts(Expr e, const void *unused) {
    (void)unused;
    ExprList symbols = ex_find_symbols(e), renamed = {0};
    for (int k = 0; k < symbols.count; k++)
        exprs_add(&renamed, ex_is_indexed(symbols.items[k]) ? rename_subscript(symbols.items[k])
                                                            : symbols.items[k]);
    return ex_substitute_list(e, symbols, renamed);
}

const Distribution *restrict_to_element(const Distribution *dist) {
    return dist_map_exprs(dist, select_elements, get_group_subscript());
}

Expr substitute_latent_state(Expr e, Expr latent, Expr state) {
    ExprList symbols = ex_find_symbols(e), values = {0};
    long number = 0;
    ex_to_long(state, &number);
    for (int k = 0; k < symbols.count; k++) {
        Expr symbol = symbols.items[k];
        exprs_add(&values, symbol == latent ? state
                           : ex_get_subscript(symbol) == latent
                               ? ex_symbol(string_format("%s[%ld]", symbol->name, number))
                               : symbol);
    }
    return ex_substitute_list(e, symbols, values);
}

// Appends `factor` to `list` for the rows that satisfy `selection`, if their `density` contains one
// of `targets`.
static void add_selected_rows(RowFactorList *list, RowFactor factor, Expr density, Expr selection,
                              const char *subscript, ExprList targets) {
    if (!ex_contains_any(density, targets))
        return;
    const char *stem = ex_is_kind(factor.size, EX_SYMBOL) ? factor.size->name : "N";
    factor.size = ex_symbol(string_format("%s[%s]", stem, subscript));
    factor.density = density;
    factor.selection = selection;
    factor.subscript = subscript;
    factor.note = ex_get_subscript(factor.variable) ? NULL : factor.note;
    APPEND(list->items, list->count, factor);
}

// Returns whether `e` is a choice, by a condition on the row, between formulas in the targets.
static bool is_row_choice(Expr e, void *targets) {
    return ex_is_call(e, FN_IF) && e->args[0]->flags & CONTAINS_INDEXED &&
           !ex_contains_any(e->args[0], *(ExprList *)targets) &&
           ex_contains_any(e, *(ExprList *)targets);
}

// Returns the rows of `factor` for each state of a latent allocation that it contains.
static RowFactorList split_by_allocation(const Model *model, RowFactor factor, ExprList targets) {
    RowFactorList parts = {0};
    for (int k = 0; k < model->prior_count && !parts.count; k++) {
        const Distribution *prior = model->priors[k].dist;
        Expr latent = prior->variables[0].symbol;
        bool is_allocation = ex_is_indexed(latent) && dist_is_discrete(prior);
        for (int c = 0; is_allocation && c < prior->component_count; c++) {
            Expr state = prior->components[c].dist->point;
            Expr density = substitute_latent_state(factor.density, latent, state);
            long number = 0;
            if (density != factor.density && ex_to_long(state, &number))
                add_selected_rows(&parts, factor, density, ex_equal(latent, state),
                                  string_format("%ld", number), targets);
        }
    }
    return parts;
}

// Returns the rows of `factor` for each branch of its choices, as on each side of a change point.
static RowFactorList split_by_branch(RowFactor factor, ExprList targets) {
    RowFactorList parts = {0};
    Expr rest = factor.density, remaining = ex_bool(true);
    for (int number = 1;; number++) {
        ExprList choices = ex_find_all(rest, is_row_choice, &targets);
        if (!choices.count) {
            if (number > 1)
                add_selected_rows(&parts, factor, rest, remaining, string_format("%d", number),
                                  targets);
            return parts;
        }
        Expr condition = choices.items[choices.count - 1]->args[0];
        add_selected_rows(&parts, factor, ex_substitute(rest, condition, ex_bool(true)),
                          ex_and(remaining, condition), string_format("%d", number), targets);
        rest = ex_substitute(rest, condition, ex_bool(false));
        remaining = ex_and(remaining, ex_not(condition));
    }
}

static RowFactorList create_single_factor(RowFactor factor) {
    return (RowFactorList){1, COPY(&factor)};
}

static RowFactorList create_single_row(RowFactor factor) {
    factor.size = ex_int(1);
    return create_single_factor(factor);
}

// Returns the rows of `factor` in which the element j is one of `uses`, as in a[g[i]] − a[h[i]].
// There is one part for each subset of `uses` that is that element.
static RowFactorList select_rows_by_use(RowFactor factor, ExprList uses) {
    RowFactorList parts = {0};
    Expr element = select_element(uses.items[0], ex_get_subscript(uses.items[0]));
    for (int subset = 1; subset < 1 << uses.count; subset++) {
        Expr density = factor.density, selection = ex_bool(true);
        for (int k = 0; k < uses.count; k++) {
            Expr is_element = ex_equal(ex_get_subscript(uses.items[k]), get_group_subscript());
            bool is_selected = subset & 1 << k;
            density = is_selected ? ex_substitute(density, uses.items[k], element) : density;
            selection = ex_and(selection, is_selected ? is_element : ex_not(is_element));
        }
        add_selected_rows(&parts, factor, density, selection, string_format("j%d", parts.count + 1),
                          exprs_create_single(element));
    }
    return parts;
}

// Returns whether a column of the data selects each of `uses`.
static bool are_selected_by_columns(ExprList uses) {
    for (int k = 0; k < uses.count; k++) {
        Expr subscript = ex_get_subscript(uses.items[k]);
        if (!subscript || !ex_is_indexed(subscript) || ex_get_subscript(subscript))
            return false;
    }
    return true;
}

// Returns the rows of `factor` that contain the element j of `vector`.
static RowFactorList select_element_rows(RowFactor factor, Expr vector) {
    RowFactorList parts = {0};
    ExprList symbols = ex_find_symbols(factor.density), uses = {0};
    for (int k = 0; k < symbols.count; k++)
        if (get_vector_symbol(symbols.items[k]) == vector ||
            string_starts_with(symbols.items[k]->name, string_format("%s[", vector->name)))
            exprs_add(&uses, symbols.items[k]);
    if (uses.count > 1 && uses.count <= MAX_USES_PER_ROW && are_selected_by_columns(uses))
        return select_rows_by_use(factor, uses);
    Expr subscript = uses.count == 1 ? ex_get_subscript(uses.items[0]) : NULL;
    if (uses.count > 0 && !subscript)
        set_unable_error("Cannot derive the full conditional of $%m$, because the density of $%m$ "
                         "has a particular element of it, or more than %d elements.",
                         vector, factor.variable, MAX_USES_PER_ROW);
    if (!subscript)
        return parts;
    factor.density = select_elements(factor.density, subscript);
    factor.assumptions = assumptions_map_exprs(factor.assumptions, select_elements, subscript);
    if (!ex_is_indexed(subscript))
        return create_single_row(factor);
    // In nested groups j is now the outer group, so the inner ones need another letter.
    factor.variable = rename_subscript(factor.variable);
    factor.assumptions = assumptions_map_exprs(factor.assumptions, rename_subscripts, NULL);
    add_selected_rows(&parts, factor, rename_subscripts(factor.density, NULL),
                      ex_equal(rename_subscript(subscript), get_group_subscript()), "j",
                      exprs_create_single(select_element(uses.items[0], subscript)));
    return parts;
}

RowFactorList select_factor_rows(const Model *model, RowFactor factor, const Distribution *prior) {
    ExprList targets = dist_get_symbols(prior);
    if (ex_get_subscript(targets.items[0]))
        return select_element_rows(factor, targets.items[0]);
    ExprList symbols = ex_find_symbols(factor.density);
    bool is_used = false;
    for (int k = 0; k < symbols.count; k++)
        is_used |= exprs_has(targets, symbols.items[k]) ||
                   exprs_has(targets, ex_get_subscript(symbols.items[k]));
    if (!is_used)
        return (RowFactorList){0};
    if (ex_is_indexed(targets.items[0]))
        return create_single_row(factor);
    const Prior *own = model_find_prior(model, factor.variable);
    bool has_choice = ex_find_all(factor.density, is_row_choice, &targets).count > 0;
    RowFactorList parts = {0};
    if (has_choice || (own && dist_is_discrete(own->dist)))
        parts = split_by_allocation(model, factor, targets);
    parts = parts.count ? parts : split_by_branch(factor, targets);
    return parts.count ? parts : create_single_factor(factor);
}

// Returns the choice among `values` by the state of `latent`, or their common value.
static Expr choose_by_state(Expr latent, ExprList values) {
    Expr choice = NULL;
    for (int k = values.count - 1; k >= 0; k--)
        choice = choice ? ex_if(ex_equal(latent, ex_int(k + 1)), values.items[k], choice)
                        : values.items[k];
    return choice;
}

// Returns the density of the component of `mixture` that `latent` selects, or NULL if the supports
// of the components differ. In a single family only the arguments that differ are chosen.
static Expr build_allocated_density(const Distribution *mixture, Expr latent) {
    const Distribution *first = mixture->components[0].dist;
    const Family *family = dist_get_family(first);
    ExprList densities = {0}, arguments = {0};
    for (int c = 0; c < mixture->component_count; c++) {
        const Distribution *part = mixture->components[c].dist;
        if (!range_has_same_bounds(part->variables[0].range, first->variables[0].range))
            return NULL;
        family = dist_get_family(part) == family ? family : NULL;
        exprs_add(&densities, part->density);
    }
    for (int k = 0; family && k < family->parameter_count; k++) {
        ExprList values = {0};
        for (int c = 0; c < mixture->component_count; c++)
            exprs_add(&values, mixture->components[c].dist->arguments[k]);
        exprs_add(&arguments, choose_by_state(latent, values));
    }
    const Distribution *chosen =
        family ? family_create_dist(family, arguments.items, first->variables[0].symbol,
                                    mixture->assumptions)
               : NULL;
    return chosen ? chosen->density : choose_by_state(latent, densities);
}

const Model *model_add_allocations(const Model *model, const Message **note) {
    for (int k = 0; k < model->likelihood_count; k++) {
        const Distribution *mixture = model->likelihoods[k].dist;
        Expr y = mixture->variables[0].symbol;
        const Batch **forms = NULL;
        if (mixture->kind != DIST_MIXTURE || mixture->dimension > 1 || !ex_is_indexed(y) ||
            list_censoring_forms(&model->likelihoods[k], &forms))
            continue;
        Expr latent = ex_indexed_symbol(create_unused_name(model, "z"));
        Expr density = build_allocated_density(mixture, latent);
        ExprList weights = {0};
        for (int c = 0; c < mixture->component_count; c++)
            exprs_add(&weights, mixture->components[c].weight);
        const Distribution *prior =
            density ? dist_create_allocation(exprs_to_expr(weights), latent, mixture->assumptions)
                    : NULL;
        if (!prior)
            continue;
        Model *draft = model_create_draft(model);
        Likelihood *likelihood = get_draft_likelihood(draft, k);
        likelihood->dist =
            dist_create_from_density(density, mixture->variables, prior->assumptions);
        likelihood->parameters = exprs_copy_and_add(likelihood->parameters, latent);
        ((Prior *)draft->priors)[draft->prior_count++] = (Prior){.dist = prior};
        Variable *parameters = COPY_ARRAY(draft->parameters, draft->parameter_count, 1);
        parameters[draft->parameter_count++] = prior->variables[0];
        draft->parameters = parameters;
        *note = message_join(
            *note, " ",
            format_message("Let the latent allocation $%m$ be the number of the component from "
                           "which $%m$ comes. Given the allocations, the mixture is a product.",
                           latent, y));
        model = draft;
    }
    return model;
}
