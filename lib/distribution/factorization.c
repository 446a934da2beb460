#include "distribution/factorization.h"

#include "algebra/collect.h"
#include "algebra/simplify.h"
#include "distribution/aggregation.h"
#include "distribution/distribution_cache.h"
#include "distribution/family.h"
#include "distribution/multivariate.h"
#include "runtime/error.h"
#include "runtime/heap.h"

static void append_factors(Factorization *joint, const Distribution *dist) {
    const Distribution *conditionals = factorize_multinomial(dist);
    conditionals = conditionals ? conditionals : factorize_normal(dist);
    dist = conditionals ? conditionals : dist;
    // A Dirichlet remains one factor until a query determines the best stick-breaking order.
    if (dist->kind != DIST_PRODUCT)
        APPEND(joint->factors, joint->count, dist);
    for (int i = 0; i < dist_count_factors(dist); i++)
        append_factors(joint, dist->factors[i]);
}

Factorization dist_split_product(const Distribution *dist) {
    int count = dist->kind == DIST_PRODUCT ? dist->factor_count : 1;
    const Distribution *const *factors = dist->kind == DIST_PRODUCT ? dist->factors : &dist;
    return (Factorization){count, COPY_ARRAY(factors, count, 0), dist->assumptions};
}

Factorization dist_factorize(const Distribution *dist) {
    Factorization joint = {.assumptions = dist->assumptions};
    append_factors(&joint, dist);
    return joint;
}

static void add_dist_symbols(ExprList *symbols, const Distribution *dist) {
    exprs_add_missing(symbols, ex_find_symbols(dist_collect_formulas(dist)));
}

static bool has_variable_among(const Distribution *factor, ExprList symbols) {
    return exprs_subtract(dist_get_symbols(factor), symbols).count < factor->dimension;
}

Factorization factorization_prune(Factorization joint, Expr e) {
    ExprList needed = e ? ex_find_symbols(e) : (ExprList){0};
    const Distribution **kept = NEW_ARRAY(const Distribution *, joint.count + 1);
    int first = joint.count;
    for (int i = joint.count - 1; i >= 0; i--) {
        if (!has_variable_among(joint.factors[i], needed))
            continue;
        kept[--first] = joint.factors[i];
        if (i > 0)
            add_dist_symbols(&needed, joint.factors[i]);
    }
    int count = joint.count - first;
    return (Factorization){count, COPY_ARRAY(kept + first, count, 1), joint.assumptions};
}

const Distribution *factorization_to_dist(Factorization joint) {
    return dist_create_product(joint.count, joint.factors, joint.assumptions);
}

Factorization factorization_replace(Factorization joint, int index, const Distribution *dist) {
    Factorization result = {.assumptions = joint.assumptions};
    if (dist)
        result.assumptions = assumptions_merge(joint.assumptions, dist->assumptions);
    for (int i = 0; i < joint.count; i++)
        if (i != index || dist)
            append_factors(&result, i == index ? dist : joint.factors[i]);
    return result;
}

Expr factorization_append_family(Factorization *joint, const char *family, Expr first, Expr second,
                                 Expr symbol) {
    const Distribution *dist = family_create_dist(family_find(family), (Expr[]){first, second},
                                                  symbol, joint->assumptions);
    if (dist) {
        APPEND(joint->factors, joint->count, dist);
        joint->assumptions = dist->assumptions;
    }
    return symbol;
}

bool factorization_is_leaf(Factorization joint, int index) {
    ExprList referenced = {0};
    for (int i = index + 1; i < joint.count; i++)
        add_dist_symbols(&referenced, joint.factors[i]);
    return !has_variable_among(joint.factors[index], referenced);
}

ExprList factorization_get_symbols(Factorization joint) {
    ExprList symbols = {0};
    for (int i = 0; i < joint.count; i++)
        for (int j = 0; j < joint.factors[i]->dimension; j++)
            exprs_add(&symbols, joint.factors[i]->variables[j].symbol);
    return symbols;
}

ExprList factorization_find_symbols(Factorization joint, Expr e) {
    return exprs_select_used(factorization_get_symbols(joint), e);
}

bool factorization_is_independent(Factorization joint, Expr a, Expr b) {
    ExprList a_ancestors = factorization_get_symbols(factorization_prune(joint, a));
    ExprList b_ancestors = factorization_get_symbols(factorization_prune(joint, b));
    return exprs_subtract(b_ancestors, a_ancestors).count == b_ancestors.count;
}

static bool is_unobserved_statistic(Expr e) {
    return ex_is_reduction(e) && !(e->flags & CONTAINS_COLUMN);
}

ExprList factorization_find_unknowns(Factorization joint, Expr e) {
    ExprList formulas = exprs_create_single(e ? e : ex_int(0)), unknowns = {0};
    for (int i = 0; i < joint.count; i++)
        exprs_add(&formulas, dist_collect_formulas(joint.factors[i]));
    Expr all = exprs_to_expr(formulas);
    if (all->flags & CONTAINS_REDUCTION)
        unknowns = ex_find_nodes(all, is_unobserved_statistic);
    exprs_add_missing(&unknowns, ex_find_symbols(all));
    return exprs_subtract(unknowns, factorization_get_symbols(joint));
}

// Returns, for each factor, the index of the first factor in its connected component.
static int *label_groups(Factorization joint) {
    int *label = NEW_ARRAY(int, joint.count + 1);
    for (int i = 1; i < joint.count; i++) {
        ExprList referenced = {0};
        add_dist_symbols(&referenced, joint.factors[i]);
        label[i] = i;
        for (int j = 0; j < i; j++) {
            if (label[j] == label[i] || !has_variable_among(joint.factors[j], referenced))
                continue;
            int low = label[i] < label[j] ? label[i] : label[j], high = label[i] + label[j] - low;
            for (int k = 0; k <= i; k++)
                label[k] = label[k] == high ? low : label[k];
        }
    }
    return label;
}

static Factorization extract_group(Factorization joint, const int *label, int first) {
    Factorization group = {.assumptions = joint.assumptions};
    for (int i = first; i < joint.count; i++)
        if (label[i] == first)
            APPEND(group.factors, group.count, joint.factors[i]);
    return group;
}

int find_independent_groups(Factorization joint, ExprList **groups) {
    const int *label = label_groups(joint);
    int count = 0;
    *groups = NULL;
    for (int i = 0; i < joint.count; i++)
        if (label[i] == i)
            APPEND(*groups, count, factorization_get_symbols(extract_group(joint, label, i)));
    return count;
}

static bool has_closed_form(const Distribution *dist) {
    if (!dist || dist->dimension != 1 || dist->propriety.finite == NO)
        return false;
    for (int i = 0; i < dist_count_components(dist); i++)
        if (!has_closed_form(dist->components[i].dist))
            return false;
    return dist->kind != DIST_KERNEL ||
           (dist->density && !(dist->density->flags & CONTAINS_INTEGRAL));
}

static const Distribution *find_closed_marginal(const Distribution *dist, Factorization group,
                                                Expr symbol) {
    const Distribution *marginal = dist_cache_get(dist, CACHED_MARGINAL, symbol);
    if (!marginal) {
        marginal = dist_marginalize(factorization_to_dist(group), (ExprList){1, &symbol}, NULL);
        if (!marginal)
            error_recover_from(ERRORS_NO_RESULT);
        dist_cache_put(dist, CACHED_MARGINAL, symbol, marginal);
    }
    return has_closed_form(marginal) ? marginal : NULL;
}

// Returns whether `joint` is normal variables given a first factor whose normalising constant has
// no formula. Their marginals then have none either, which is slow to find out.
static bool is_numerical_normal_mixture(Factorization joint) {
    if (joint.count < 2 || joint.factors[0]->kind != DIST_KERNEL || joint.factors[0]->density)
        return false;
    for (int i = 1; i < joint.count; i++)
        if (dist_get_family(joint.factors[i]) != family_find("Normal"))
            return false;
    return true;
}

// Returns the product of the factors of `joint` from index `first`.
static const Distribution *build_suffix(Factorization joint, int first) {
    return dist_create_product(joint.count - first, joint.factors + first, joint.assumptions);
}

// Replaces `group` by the closed-form marginal of `symbol`. If there is none, tries to replace a
// suffix of the factors by a named marginal conditional on the earlier factors.
static Factorization reduce_group(const Distribution *dist, Factorization group, Expr symbol) {
    Factorization joint = dist_factorize(dist);
    bool is_numerical = group.count > 0 && is_numerical_normal_mixture(joint) &&
                        group.factors[0] == joint.factors[0];
    const Distribution *marginal = is_numerical ? NULL : find_closed_marginal(dist, group, symbol);
    for (int first = 0; first == 0 || first + 1 < group.count; first++) {
        if (first > 0) {
            Expr z = ex_dummy_symbol("z");
            marginal = dist_transform_linear(build_suffix(group, first), symbol, z);
            marginal = marginal ? dist_substitute(marginal, 1, &z, &symbol) : NULL;
        }
        if (marginal) {
            group.count = first + 1;
            return factorization_replace(group, first, marginal);
        }
        if (!error_recover_from(ERRORS_NO_RESULT))
            break;
    }
    return group;
}

// Replaces each independent group of which `e` uses exactly one variable by that variable's
// marginal.
static Factorization substitute_marginals(const Distribution *dist, Factorization joint, Expr e) {
    const int *label = label_groups(joint);
    Factorization result = {.assumptions = joint.assumptions};
    for (int i = 0; i < joint.count; i++) {
        Factorization group = extract_group(joint, label, i);
        ExprList used = factorization_find_symbols(group, e);
        if (used.count == 1 && factorization_get_symbols(group).count > 1)
            group = reduce_group(dist, group, used.items[0]);
        if (group.assumptions != joint.assumptions)
            result.assumptions = assumptions_merge(result.assumptions, group.assumptions);
        for (int j = 0; j < group.count; j++)
            append_factors(&result, group.factors[j]);
    }
    return result;
}

static Expr compare_with_zero(Expr e) {
    return ex_is_comparison(e) ? ex_call2(e->function, ex_int(0), ex_sub(e->args[1], e->args[0]))
                               : e;
}

static Expr expand_sum(Expr e, void *symbols) {
    return e->kind == EX_ADD ? expand_in_symbols(e, *(ExprList *)symbols) : e;
}

static bool is_sum_of_all_symbols(Expr e, void *symbols) {
    ExprList required = *(ExprList *)symbols;
    return e->kind == EX_ADD && exprs_select_used(required, e).count == required.count;
}

Expr extract_linear_combination(Expr *e, ExprList used, Expr z, const Assumptions *assumptions) {
    Expr normalized = ex_rewrite_nodes(*e, compare_with_zero);
    ExprList sums = ex_find_all(normalized, is_sum_of_all_symbols, &used);
    if (sums.count == 0)
        return NULL;
    LinearCombination linear = collect_coefficients(sums.items[0], used, assumptions);
    if (linear.parts.count < 2 || exprs_subtract(linear.parts, used).count > 0)
        return NULL;
    linear.constant = ex_int(0);
    Expr combination = combination_to_expr(linear), first = linear.parts.items[0];
    Expr rest = ex_substitute(combination, first, ex_int(0));
    Expr solved = ex_div(ex_sub(z, rest), linear.coefficients.items[0]);
    ExprList all = exprs_copy_and_add(used, z);
    Expr rewritten = ex_rewrite(ex_substitute(normalized, first, solved), expand_sum, &all);
    if (!ex_is_valid(rewritten) || ex_contains_any(rewritten, used))
        return NULL;
    *e = rewritten;
    return combination;
}

// Rewrites `*e` in one linear combination with a named distribution. Tries all of `dist`, then each
// suffix of the factors conditional on the earlier ones. Returns false if none is found.
static bool substitute_combination(const Distribution *dist, Factorization *joint, Expr *e) {
    ExprList used = factorization_find_symbols(*joint, *e);
    Expr z = ex_dummy_symbol("z"), rewritten = *e;
    Expr combination =
        used.count > 1 ? extract_linear_combination(&rewritten, used, z, joint->assumptions) : NULL;
    int first = is_numerical_normal_mixture(*joint) && !has_variable_among(joint->factors[0], used);
    for (; combination && first < joint->count; first++) {
        const Distribution *part = first ? build_suffix(*joint, first) : dist;
        const Distribution *combined = dist_transform_linear(part, combination, z);
        if (combined) {
            joint->count = first + 1;
            *joint = factorization_replace(*joint, first, combined);
            *e = rewritten;
            return true;
        }
        if (!error_recover_from(ERRORS_NO_RESULT) ||
            has_variable_among(joint->factors[first], used))
            break;
    }
    return false;
}

Factorization apply_stick_breaking(Factorization joint, Expr *e) {
    for (int i = joint.count - 1; i >= 0; i--) {
        const Distribution *betas =
            factorization_is_leaf(joint, i) ? factorize_dirichlet(joint.factors[i], e) : NULL;
        if (betas)
            joint = factorization_replace(joint, i, betas);
    }
    return factorization_prune(joint, *e);
}

Factorization dist_factorize_for(const Distribution *dist, Expr *e) {
    dist = aggregate_categories(dist, e);
    Factorization joint = factorization_prune(dist_factorize(dist), *e);
    if (factorization_get_symbols(joint).count < 2)
        return joint;
    Factorization combined = joint;
    Expr in_combination = *e;
    bool has_combination = substitute_combination(dist, &combined, &in_combination);
    if (!has_combination || combined.count > 1) {
        joint = apply_stick_breaking(joint, e);
        joint = substitute_marginals(dist, joint, *e);
        if (!has_combination ||
            factorization_get_symbols(joint).count <= factorization_get_symbols(combined).count)
            return joint;
    }
    *e = in_combination;
    return combined;
}

// Returns `joint` given `symbol`. Only its `ancestors` change, so the other factors keep their
// form.
static const Distribution *condition_ancestors(Factorization joint, Factorization ancestors,
                                               Expr symbol) {
    Factorization result = {.assumptions = joint.assumptions};
    const Distribution *given = dist_condition_on(factorization_to_dist(ancestors), symbol);
    APPEND(result.factors, result.count, given);
    for (int i = 0; i < joint.count; i++)
        if (!has_variable_among(joint.factors[i], factorization_get_symbols(ancestors)))
            APPEND(result.factors, result.count, joint.factors[i]);
    return given ? factorization_to_dist(result) : NULL;
}

const Distribution *dist_condition_on(const Distribution *dist, Expr symbol) {
    int index = dist_find_variable(dist, symbol);
    if (index < 0 || dist->dimension == 1)
        return index < 0 ? dist : NULL;
    Factorization joint = dist_factorize(dist), ancestors = factorization_prune(joint, symbol);
    for (int i = 0; factorization_get_symbols(ancestors).count == 1 && i < joint.count; i++)
        if (joint.factors[i] == ancestors.factors[0])
            return factorization_to_dist(factorization_replace(joint, i, NULL));
    if (ancestors.count < joint.count)
        return condition_ancestors(joint, ancestors, symbol);
    Variable *others = NULL;
    int count = 0;
    for (int i = 0; i < dist->dimension; i++) {
        Range range = dist->variables[i].range;
        if (!dist->kernel || (i == index && !(ex_is_closed(range.lo) && ex_is_closed(range.hi))))
            return set_unable_error("Cannot condition this distribution on $%m$.", symbol);
        if (i != index)
            APPEND(others, count, dist->variables[i]);
    }
    return dist_normalize_kernel(dist->kernel, count, others, dist->assumptions, NULL);
}
