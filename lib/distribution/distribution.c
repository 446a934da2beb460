// Constructors and accessors of distributions, including mixtures and products.
#include "distribution/distribution.h"

#include "algebra/simplify.h"
#include "distribution/family.h"
#include "runtime/error.h"
#include "runtime/heap.h"

#include <assert.h>

Distribution *dist_create(int dimension, const Variable *variables,
                          const Assumptions *assumptions) {
    Distribution *dist = NEW(Distribution);
    dist->kind = DIST_KERNEL;
    dist->dimension = dimension;
    dist->variables = COPY_ARRAY(variables, dimension, 0);
    dist->assumptions = assume_variable_ranges(assumptions, dimension, variables);
    dist->cache = NEW(struct DistributionCache *);
    return dist;
}

const Distribution *dist_create_point(Expr symbol, Expr value, const Assumptions *assumptions) {
    Distribution *dist =
        dist_create(1, &(Variable){symbol, make_closed_range(value, value)}, assumptions);
    assert(value);
    dist->kind = DIST_POINT;
    dist->point = value;
    dist->propriety = (Convergence){.finite = YES, .reason = format_message("it is a point mass")};
    return dist;
}

Distribution *dist_create_reparameterized(Variable x, const Distribution *named, Expr inverse_map,
                                          const Assumptions *assumptions) {
    assert(named->kind == DIST_FAMILY && named->dimension == 1 && inverse_map);
    Distribution *dist = dist_create(1, &x, assumptions);
    dist->kind = DIST_REPARAMETERIZED;
    dist->reparameterized = named;
    dist->inverse_map = inverse_map;
    dist->propriety = named->propriety;
    return dist;
}

Distribution *dist_replace_propriety(const Distribution *dist, Convergence propriety) {
    Distribution *copy = COPY(dist);
    copy->propriety = propriety;
    return copy;
}

Distribution *dist_replace_assumptions(const Distribution *dist, const Assumptions *assumptions) {
    Distribution *copy = COPY(dist);
    copy->assumptions = assumptions;
    copy->cache = NEW(struct DistributionCache *);
    return copy;
}

ExprList dist_get_symbols(const Distribution *dist) {
    return get_variable_symbols(dist->dimension, dist->variables);
}

static void append_dist_formulas(const Distribution *dist, ExprList *formulas) {
    for (int k = 0; dist->kind == DIST_FAMILY && k < dist->family->parameter_count; k++)
        exprs_add(formulas, dist->arguments[k]);
    for (int k = 0; k < dist_count_components(dist); k++) {
        exprs_add(formulas, dist->components[k].weight);
        append_dist_formulas(dist->components[k].dist, formulas);
    }
    Expr formula = dist->kind == DIST_POINT ? dist->point : dist_get_weight(dist);
    if (formula && dist->kind != DIST_FAMILY)
        exprs_add(formulas, formula);
    for (int k = 0; k < dist->dimension; k++) {
        exprs_add(formulas, dist->variables[k].range.lo);
        exprs_add(formulas, dist->variables[k].range.hi);
    }
    for (int k = 0; k < dist_count_factors(dist); k++)
        append_dist_formulas(dist->factors[k], formulas);
}

Expr dist_collect_formulas(const Distribution *dist) {
    ExprList formulas = {0};
    append_dist_formulas(dist, &formulas);
    return exprs_to_expr(formulas);
}

ExprList dist_find_free_symbols(const Distribution *dist) {
    return exprs_subtract(ex_find_symbols(dist_collect_formulas(dist)), dist_get_symbols(dist));
}

bool dist_is_discrete(const Distribution *dist) {
    for (int k = 0; k < dist_count_components(dist); k++)
        if (dist->components[k].dist->kind != DIST_POINT)
            return false;
    return dist->kind == DIST_MIXTURE;
}

bool dist_depends_on(const Distribution *dist, Expr symbol) {
    if (dist_find_variable(dist, symbol) >= 0)
        return false;
    bool found = dist->kernel && ex_contains(dist->kernel, symbol);
    for (int k = 0; k < dist->dimension && !found; k++)
        found = range_depends_on(dist->variables[k].range, symbol);
    for (int k = 0; k < dist_count_components(dist) && !found; k++)
        found = ex_contains(dist->components[k].weight, symbol) ||
                dist_depends_on(dist->components[k].dist, symbol);
    for (int k = 0; k < dist_count_factors(dist) && !found; k++)
        found = dist_depends_on(dist->factors[k], symbol);
    return found;
}

int dist_find_variable(const Distribution *dist, Expr symbol) {
    int index = dist->dimension - 1;
    while (index >= 0 && dist->variables[index].symbol != symbol)
        index--;
    return index;
}

ExprList dist_select_dependencies(const Distribution *dist, ExprList symbols) {
    ExprList used = {0};
    for (int k = 0; k < symbols.count; k++)
        if (dist_depends_on(dist, symbols.items[k]))
            exprs_add(&used, symbols.items[k]);
    return used;
}

Expr dist_get_weight(const Distribution *dist) {
    return dist->density ? dist->density : dist->kernel;
}

Expr dist_get_support_condition(const Distribution *dist, ExprList symbols) {
    Expr support = ex_bool(true);
    for (int k = 0; k < dist->dimension; k++) {
        Variable y = dist->variables[k];
        if (exprs_has(symbols, y.symbol))
            continue;
        ExprList bounds = ex_get_conjuncts(range_to_condition(y.range, y.symbol));
        for (int j = 0; j < bounds.count; j++)
            if (ex_contains_any(bounds.items[j], symbols))
                support = ex_and(support, bounds.items[j]);
    }
    return support;
}

Expr build_integral(Expr body, int count, const Variable *variables) {
    for (int k = count - 1; k >= 0; k--) {
        Variable x = variables[k];
        Expr varying, constant = ex_split_factors(body, exprs_create_single(x.symbol), &varying);
        body = ex_mul(constant, (x.range.is_integer ? ex_series : ex_integral)(
                                    varying, x.symbol, x.range.lo, x.range.hi));
    }
    return body;
}

Expr dist_get_density(const Distribution *dist) {
    if (dist->density)
        return dist->density;
    if (dist->kind != DIST_PRODUCT)
        return ex_div(dist->kernel, build_integral(dist->kernel, dist->dimension, dist->variables));
    Expr product = ex_int(1);
    for (int k = 0; k < dist->factor_count; k++)
        product = ex_mul(product, dist_get_density(dist->factors[k]));
    return product;
}

// Returns the propriety of an integral that is finite if and only if both `a` and `b` are.
static Convergence combine_propriety(Convergence a, Convergence b) {
    if (a.finite == NO || b.finite == NO)
        return a.finite == NO ? a : b;
    if (a.finite == YES || b.finite == YES) {
        Convergence weaker = a.finite == YES ? b : a;
        weaker.numerical = a.numerical || b.numerical;
        return weaker;
    }
    if (!a.condition || !b.condition)
        return a.condition ? b : a;
    a.condition = ex_and(a.condition, b.condition);
    return a;
}

Convergence create_propriety(Expr condition, const Message *reason) {
    return condition == ex_bool(true) ? (Convergence){YES, .reason = reason}
                                      : (Convergence){UNKNOWN, condition, .reason = reason};
}

Convergence inherit_propriety(const Distribution *source) {
    Convergence propriety = source->propriety;
    const Message *label = dist_format_variables(source, NULL);
    if (propriety.finite == YES)
        propriety.reason = format_message("so is the distribution of %p", label);
    else if (propriety.condition)
        propriety.reason = format_message("the distribution of %p needs that", label);
    return propriety;
}

static Range get_variable_range(const Distribution *dist, Expr symbol) {
    return dist->variables[dist_find_variable(dist, symbol)].range;
}

// Returns the density of `part`, extended by 0 to the support of `mixture`.
static Expr extend_density(const Distribution *part, const Distribution *mixture) {
    Expr in_support = ex_bool(true);
    for (int k = 0; k < mixture->dimension; k++) {
        Variable x = mixture->variables[k];
        Range part_range = get_variable_range(part, x.symbol);
        if (!range_has_same_bounds(part_range, x.range))
            in_support = ex_and(in_support, range_to_condition(part_range, x.symbol));
    }
    return ex_if(in_support, dist_get_density(part), ex_int(0));
}

static Distribution *create_dist_on_hull(ComponentList parts, const Assumptions *assumptions) {
    const Distribution *first = parts.items[0].dist;
    Variable *variables = COPY_ARRAY(first->variables, first->dimension, 0);
    for (Variable *x = variables; x < variables + first->dimension; x++)
        for (int k = 1; k < parts.count; k++)
            x->range = compute_range_hull(
                x->range, get_variable_range(parts.items[k].dist, x->symbol), assumptions);
    return dist_create(first->dimension, variables, assumptions);
}

void components_add(ComponentList *list, Expr weight, const Distribution *dist) {
    APPEND(list->items, list->count, (MixtureComponent){weight, dist});
}

void components_merge(ComponentList *list, Expr weight, const Distribution *dist) {
    for (int k = 0; k < list->count && dist->kind == DIST_POINT; k++)
        if (dist_get_point(list->items[k].dist) == dist->point) {
            list->items[k].weight = ex_add(list->items[k].weight, weight);
            return;
        }
    components_add(list, weight, dist);
}

ComponentList dist_enumerate_points(const Distribution *dist, Expr mass, int max_count) {
    Variable x = dist->variables[0];
    ComponentList points = {0};
    long lo, hi;
    if (is_short_range(x.range, max_count, &lo, &hi))
        for (long k = lo; k <= hi; k++)
            components_add(&points, ex_substitute(mass, x.symbol, ex_int(k)),
                           dist_create_point(x.symbol, ex_int(k), dist->assumptions));
    return points;
}

// Returns `components` with zero weights dropped and nested mixtures expanded.
static ComponentList flatten_components(int count, const MixtureComponent *components) {
    ComponentList flat = {0};
    for (int k = 0; k < count; k++) {
        MixtureComponent part = components[k];
        if (ex_is_zero(part.weight))
            continue;
        if (part.dist->kind != DIST_MIXTURE)
            components_add(&flat, part.weight, part.dist);
        for (int j = 0; j < dist_count_components(part.dist); j++) {
            MixtureComponent inner = part.dist->components[j];
            components_add(&flat, ex_mul(part.weight, inner.weight), inner.dist);
        }
    }
    return flat;
}

const Distribution *dist_create_mixture(int count, const MixtureComponent *components,
                                        const Assumptions *assumptions) {
    ComponentList flat = flatten_components(count, components);
    MixtureComponent *parts = flat.items;
    count = flat.count;
    if (count == 0)
        return set_error("A mixture needs at least one positive weight.");
    if (count == 1)
        return parts[0].dist;
    ExprList weights = {0}, terms = {0};
    for (int k = 0; k < count; k++)
        exprs_add(&weights, parts[k].weight);
    Expr total = ex_add_list(weights);
    total = is_identically_zero(ex_add_int(total, -1), assumptions) ? ex_int(1) : total;
    Distribution *dist = create_dist_on_hull(flat, assumptions);
    dist->propriety.finite = YES;
    for (int k = 0; k < count; k++) {
        assert(parts[k].dist->kind != DIST_MIXTURE && parts[k].dist->dimension == dist->dimension);
        parts[k].weight = ex_div(parts[k].weight, total);
        dist->propriety = combine_propriety(dist->propriety, parts[k].dist->propriety);
        if (parts[k].dist->kernel)
            exprs_add(&terms, ex_mul(parts[k].weight, extend_density(parts[k].dist, dist)));
    }
    dist->kind = DIST_MIXTURE;
    dist->component_count = count;
    dist->components = parts;
    if (dist->propriety.finite == YES)
        dist->propriety.reason = format_message(
            dist_is_discrete(dist) ? "it has finitely many values" : "each component is proper");
    dist->kernel = dist->density = terms.count == count ? ex_add_all(count, terms.items) : NULL;
    return dist;
}

// Returns the contribution of `factor` to the joint kernel. Its normalising constant is kept
// if it depends on `earlier_symbols`.
static Expr get_kernel(const Distribution *factor, ExprList earlier_symbols) {
    for (int k = 0; k < earlier_symbols.count && factor->propriety.finite != NO; k++)
        if (dist_depends_on(factor, earlier_symbols.items[k]))
            return dist_get_density(factor);
    return factor->kernel;
}

const Distribution *dist_create_product(int count, const Distribution *const *dists,
                                        const Assumptions *assumptions) {
    if (count == 1)
        return dists[0];
    const Distribution **factors = NULL;
    Variable *variables = NULL;
    int factor_count = 0, dimension = 0;
    ExprList symbols = {0}, kernels = {0}, densities = {0};
    Convergence propriety = {.finite = YES};
    for (int k = 0; k < count; k++) {
        const Distribution *part = dists[k];
        if (part->kernel)
            exprs_add(&kernels, get_kernel(part, symbols));
        if (part->density)
            exprs_add(&densities, part->density);
        for (int j = 0; j < part->dimension; j++) {
            APPEND(variables, dimension, part->variables[j]);
            exprs_add(&symbols, part->variables[j].symbol);
        }
        if (part->kind != DIST_PRODUCT)
            APPEND(factors, factor_count, part);
        for (int j = 0; j < dist_count_factors(part); j++)
            APPEND(factors, factor_count, part->factors[j]);
        propriety = combine_propriety(propriety, part->propriety);
    }
    Distribution *dist = dist_create(dimension, variables, assumptions);
    if (propriety.condition)
        dist->assumptions = assumptions_add(dist->assumptions, propriety.condition);
    assert(factor_count >= count);
    dist->kind = count ? DIST_PRODUCT : DIST_KERNEL; // the empty product is the constant 1
    dist->factor_count = factor_count;
    dist->factors = factors;
    dist->kernel = kernels.count == count ? ex_mul_all(count, kernels.items) : NULL;
    dist->density = densities.count == count ? ex_mul_all(count, densities.items) : NULL;
    dist->propriety = propriety;
    if (propriety.finite == YES || propriety.condition) {
        bool was_tested =
            count > 0 && !factors[0]->density && factors[0]->kernel && factors[0]->propriety.reason;
        dist->propriety.reason = format_message(
            "each factor has a finite integral%p",
            was_tested ? format_message("; for the first, %p", factors[0]->propriety.reason)
                       : NULL);
    }
    return dist;
}

Expr create_indicator(Expr condition) {
    return ex_if(condition, ex_int(1), ex_int(0));
}

const Distribution *dist_create_from_density(Expr density, const Variable *x,
                                             const Assumptions *assumptions) {
    Distribution *dist = dist_create(1, x, assumptions);
    dist->kernel = dist->density = density;
    dist->propriety.finite = YES;
    return dist;
}

static Range get_component_range(const Distribution *dist) {
    Range range = dist->variables[0].range;
    return dist->kind == DIST_POINT ? make_integer_range(dist->point, dist->point) : range;
}

// Returns the mass function of a mixture of point masses as a product, so that its log is a sum
// over the categories.
static Expr build_categorical_mass(const Distribution *dist, Range range) {
    Expr y = dist->variables[0].symbol, mass = ex_int(1), in_support = ex_bool(false);
    for (int k = 0; k < dist->component_count; k++) {
        Expr is_point = ex_equal(y, dist->components[k].dist->point);
        mass = ex_mul(mass, ex_pow(dist->components[k].weight, create_indicator(is_point)));
        in_support = ex_or(in_support, is_point);
    }
    bool has_gaps = !ex_is_int(ex_sub(range.hi, range.lo), dist->component_count - 1);
    return has_gaps ? ex_mul(mass, create_indicator(in_support)) : mass;
}

static Expr build_mixture_mass(const Distribution *dist, Range range) {
    Expr y = dist->variables[0].symbol, total = ex_int(0);
    for (int k = 0; k < dist->component_count; k++) {
        const Distribution *part = dist->components[k].dist;
        Expr point = dist_get_point(part);
        Expr density = point ? create_indicator(ex_equal(y, point)) : part->density;
        if (!point && !range_has_same_bounds(part->variables[0].range, range))
            density = ex_if(range_to_condition(part->variables[0].range, y), density, ex_int(0));
        total = ex_add(total, ex_mul(dist->components[k].weight, density));
    }
    return total;
}

const Distribution *dist_ensure_density(const Distribution *dist) {
    if (dist->density)
        return dist;
    if (dist->kind != DIST_MIXTURE)
        return set_error("A likelihood needs more than one possible value.");
    Range range = get_component_range(dist->components[0].dist);
    for (int k = 0; k < dist->component_count; k++) {
        const Distribution *part = dist->components[k].dist;
        Range part_range = get_component_range(part);
        if (part_range.is_integer != range.is_integer ||
            (part->kind == DIST_POINT ? !ex_is_integer(part->point) : !part->density))
            return set_error("In a likelihood, point masses must be at integers, and can be mixed "
                             "only with other point masses and discrete families.");
        range = compute_range_hull(range, part_range, dist->assumptions);
    }

    Expr mass = (dist_is_discrete(dist) ? build_categorical_mass : build_mixture_mass)(dist, range);
    Variable y = {dist->variables[0].symbol, range};
    return dist_create_from_density(mass, &y, dist->assumptions);
}
