// Applies a substitution or other mapping to every expression in a distribution.
#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "distribution/family.h"
#include "distribution/multivariate.h"
#include "runtime/heap.h"

typedef struct {
    ExprMapper mapper;
    const void *context;
} ExprMapping;

static Expr apply_mapping(Expr e, ExprMapping mapping) {
    return e ? mapping.mapper(e, mapping.context) : NULL;
}

static Range map_range_bounds(Range range, ExprMapping mapping) {
    range.lo = apply_mapping(range.lo, mapping);
    range.hi = apply_mapping(range.hi, mapping);
    return range;
}

const Assumptions *assumptions_map_exprs(const Assumptions *assumptions, ExprMapper mapper,
                                         const void *context) {
    ExprMapping mapping = {mapper, context};
    const Assumptions **list = NULL;
    int length = 0;
    for (; assumptions; assumptions = assumptions->next)
        APPEND(list, length, assumptions);
    while (length-- > 0) {
        const Assumptions *assumption = list[length];
        Expr symbol = apply_mapping(assumption->variable.symbol, mapping);
        Expr condition = symbol ? NULL : apply_mapping(assumption->condition, mapping);
        if (ex_is_valid(condition) &&
            ex_find_symbols(condition).count + (condition == assumption->condition) > 0)
            assumptions = assumptions_add(assumptions, condition);
        else if (ex_is_kind(symbol, EX_SYMBOL) && (symbol == assumption->variable.symbol ||
                                                   !assumptions_has_symbol(assumptions, symbol)))
            assumptions = assumptions_set_range(
                assumptions, symbol, map_range_bounds(assumption->variable.range, mapping));
    }
    return assumptions;
}

static const Distribution *map_dist(const Distribution *source, ExprMapping mapping,
                                    const Assumptions *assumptions);

// Gives `dist`, a DIST_KERNEL, the mapped reparameterisation of `source` if it still has a family.
static void map_reparameterized(Distribution *dist, const Distribution *source,
                                ExprMapping mapping) {
    const Distribution *named = map_dist(source->reparameterized, mapping, dist->assumptions);
    Expr from = named->variables[0].symbol;
    if (named->kind != DIST_FAMILY || !ex_is_kind(from, EX_SYMBOL) || !from->definition)
        return;
    Expr to = ex_transformed_symbol(apply_mapping(from->definition, mapping));
    dist->kind = DIST_REPARAMETERIZED;
    dist->reparameterized = dist_substitute(named, to != from, &from, &to);
    dist->inverse_map = ex_substitute(apply_mapping(source->inverse_map, mapping), from, to);
}

// Gives `dist`, a DIST_KERNEL, the kind of `source` and its mapped members.
static void map_kind_members(Distribution *dist, const Distribution *source, ExprMapping mapping) {
    if (source->kind == DIST_REPARAMETERIZED) {
        map_reparameterized(dist, source, mapping);
        return;
    }
    dist->kind = source->kind;
    if (source->kind == DIST_POINT) {
        dist->point = apply_mapping(source->point, mapping);
    } else if (source->kind == DIST_FAMILY) {
        Expr *arguments = COPY_ARRAY(source->arguments, source->family->parameter_count, 0);
        for (int k = 0; k < source->family->parameter_count; k++) {
            Expr argument = apply_mapping(arguments[k], mapping);
            if (argument != arguments[k])
                arguments[k] = ex_simplify(argument, dist->assumptions);
        }
        dist->family = source->family;
        dist->arguments = arguments;
    } else if (source->kind == DIST_MIXTURE) {
        MixtureComponent *parts = COPY_ARRAY(source->components, source->component_count, 0);
        for (int k = 0; k < source->component_count; k++) {
            parts[k].weight = apply_mapping(parts[k].weight, mapping);
            parts[k].dist = map_dist(parts[k].dist, mapping, dist->assumptions);
        }
        dist->component_count = source->component_count;
        dist->components = parts;
    } else if (source->kind == DIST_PRODUCT) {
        const Distribution **factors = COPY_ARRAY(source->factors, source->factor_count, 0);
        for (int k = 0; k < source->factor_count; k++)
            factors[k] = map_dist(factors[k], mapping, dist->assumptions);
        dist->factor_count = source->factor_count;
        dist->factors = factors;
    }
}

static Convergence map_propriety(Convergence source, ExprMapping mapping) {
    Convergence propriety = source;
    propriety.condition = apply_mapping(source.condition, mapping);
    // The distribution's assumptions include the condition, so it is decided only when it has no
    // symbols.
    if (ex_is_valid(propriety.condition) && ex_is_closed(propriety.condition)) {
        propriety.finite = decide_condition(propriety.condition, NULL);
        propriety.condition = NULL;
        propriety.reason = format_message(propriety.finite == NO ? "it needs $%m$" : "$%m$ holds",
                                          source.condition);
    }
    return propriety;
}

static const Distribution *map_dist(const Distribution *source, ExprMapping mapping,
                                    const Assumptions *assumptions) {
    Variable *variables = NEW_ARRAY(Variable, source->dimension);
    for (int k = 0; k < source->dimension; k++)
        variables[k] = (Variable){apply_mapping(source->variables[k].symbol, mapping),
                                  map_range_bounds(source->variables[k].range, mapping)};
    Distribution *dist = dist_create(source->dimension, variables, assumptions);
    dist->kernel = apply_mapping(source->kernel, mapping);
    dist->propriety = map_propriety(source->propriety, mapping);
    bool is_improper = dist->propriety.finite == NO;
    dist->density = is_improper ? NULL : apply_mapping(source->density, mapping);
    // An improper distribution belongs to no family, but for dist_create_improper_wishart.
    if (!is_improper || is_wishart_family(dist_get_family(source)) ||
        !dist_is_kind(source, DIST_FAMILY | DIST_REPARAMETERIZED))
        map_kind_members(dist, source, mapping);
    return dist;
}

const Distribution *dist_map_exprs(const Distribution *dist, ExprMapper mapper,
                                   const void *context) {
    return map_dist(dist, (ExprMapping){mapper, context},
                    assumptions_map_exprs(dist->assumptions, mapper, context));
}

typedef struct {
    int count;
    const Expr *from, *to;
} SymbolSubstitution;

static Expr apply_substitution(Expr e, const void *context) {
    const SymbolSubstitution *substitution = context;
    return ex_substitute_all(e, substitution->count, substitution->from, substitution->to);
}

const Distribution *dist_substitute(const Distribution *dist, int count, const Expr *from,
                                    const Expr *to) {
    SymbolSubstitution substitution = {count, from, to};
    return count ? dist_map_exprs(dist, apply_substitution, &substitution) : dist;
}
