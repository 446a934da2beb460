#include "distribution/family.h"

#include "algebra/simplify.h"
#include "distribution/family_definition.h"
#include "distribution/vector_families.h"
#include "runtime/error.h"
#include "runtime/heap.h"

#include <assert.h>

Expr family_substitute(const Family *family, const Expr *arguments, Expr formula) {
    ExprList from = get_variable_symbols(family->parameter_count, family->parameters);
    return ex_substitute_all(formula, from.count, from.items, arguments);
}

Range family_substitute_range(const Family *family, const Expr *arguments, Range range) {
    ExprList from = get_variable_symbols(family->parameter_count, family->parameters);
    return range_substitute(range, from.count, from.items, arguments);
}

Constraints family_get_constraints(const Family *family, const Expr *arguments) {
    if (!family->density)
        return vector_get_constraints(family, arguments);
    Constraints constraints = {0};
    for (int k = 0; k < family->parameter_count; k++) {
        const Variable *parameter = &family->parameters[k];
        constraints_add(&constraints, arguments[k],
                        family_substitute_range(family, arguments, parameter->range),
                        format_message("%s's `%s`", family->name, parameter->symbol->name));
    }
    return constraints;
}

static Expr instantiate_formula(const Distribution *dist, Expr formula) {
    const Family *family = dist->family;
    ExprList from = get_variable_symbols(family->parameter_count, family->parameters);
    ExprList to = {from.count, (Expr *)dist->arguments};
    exprs_add(&from, family->variable.symbol);
    return ex_substitute_list(formula, from, exprs_copy_and_add(to, dist->variables[0].symbol));
}

// Instantiates the condition of an `if` first, because the branch not taken may be undefined at the
// arguments of `dist`.
static Expr instantiate_branches(const Distribution *dist, Expr formula) {
    if (formula == family_get_undefined_symbol())
        return ex_undefined("it does not exist");
    if (!ex_is_call(formula, FN_IF))
        return instantiate_formula(dist, formula);
    Expr condition = refine_expr(instantiate_formula(dist, formula->args[0]), dist->assumptions);
    if (ex_is_kind(condition, EX_CONSTANT))
        return instantiate_branches(dist, formula->args[condition == ex_bool(true) ? 1 : 2]);
    return ex_if(condition, instantiate_branches(dist, formula->args[1]),
                 instantiate_branches(dist, formula->args[2]));
}

Expr family_instantiate(const Distribution *dist, Expr formula) {
    if (!formula)
        return NULL;
    assert(dist->kind == DIST_FAMILY);
    return dist->family->density ? instantiate_branches(dist, formula) : vector_compute_mean(dist);
}

Expr family_instantiate_at(const Distribution *dist, Expr formula, Expr x) {
    return ex_substitute(family_instantiate(dist, formula), dist->variables[0].symbol, x);
}

Distribution *dist_create_family(const Family *family, const Expr *arguments, int dimension,
                                 const Variable *variables, const Assumptions *assumptions) {
    assert(dimension == 1 || !family->density);
    Distribution *dist = dist_create(dimension, variables, assumptions);
    dist->kind = DIST_FAMILY;
    dist->family = family;
    dist->arguments = COPY_ARRAY(arguments, family->parameter_count, 0);
    dist->propriety.finite = YES;
    return dist;
}

const Distribution *family_create_dist(const Family *family, const Expr *arguments, Expr symbol,
                                       const Assumptions *assumptions) {
    if (!check_constraints(family_get_constraints(family, arguments), assumptions))
        return NULL;
    Variable x = {symbol, family_substitute_range(family, arguments, family->variable.range)};
    Distribution *dist = dist_create_family(family, arguments, 1, &x, assumptions);
    Expr kernel;
    ex_split_factors(family->density, exprs_create_single(family->variable.symbol), &kernel);
    dist->kernel = instantiate_formula(dist, kernel);
    dist->density = instantiate_formula(dist, family->density);
    if (has_error())
        return NULL;
    if (!ex_is_valid(dist->density))
        return set_undefined_error("%s has no density at these arguments: %s.", family->name,
                                   dist->density->name);
    return dist;
}
