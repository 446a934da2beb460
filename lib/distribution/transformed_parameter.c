#include "distribution/transformed_parameter.h"

#include "calculus/solve.h"
#include "distribution/constraints.h"
#include "runtime/error.h"

Expr parameter_get_definition(Expr symbol) {
    return symbol->definition ? symbol->definition : symbol;
}

Expr parameter_get_base(Expr symbol) {
    return symbol->definition ? ex_find_symbols(symbol->definition).items[0] : symbol;
}

Expr parameter_create_symbol(Expr definition) {
    return ex_is_kind(definition, EX_SYMBOL) ? definition : ex_transformed_symbol(definition);
}

bool parameter_is_power(Expr symbol) {
    Expr definition = parameter_get_definition(symbol);
    return ex_is_kind(ex_get_base(definition), EX_SYMBOL) &&
           ex_is_kind(ex_get_exponent(definition), EX_NUMBER);
}

Expr parameter_invert_power(Expr symbol) {
    return ex_pow(symbol, ex_powi(ex_get_exponent(parameter_get_definition(symbol)), -1));
}

static Expr raise_bound_to_power(Expr bound, Expr exponent) {
    if (!ex_is_zero(bound) && !ex_is_infinite(bound))
        return ex_pow(bound, exponent);
    return ex_is_zero(bound) == (ex_get_number_sign(exponent) > 0) ? ex_int(0) : ex_inf();
}

Expr parameter_invert(Expr symbol, Range base, const Assumptions *assumptions, Range *image) {
    Expr definition = parameter_get_definition(symbol);
    *image = base;
    if (definition == symbol)
        return symbol;
    if (parameter_is_power(symbol)) {
        base = range_intersect(base, make_positive_range(), assumptions);
        Expr exponent = ex_get_exponent(definition);
        Expr lo = raise_bound_to_power(base.lo, exponent),
             hi = raise_bound_to_power(base.hi, exponent);
        *image =
            ex_get_number_sign(exponent) > 0 ? make_open_range(lo, hi) : make_open_range(hi, lo);
        return parameter_invert_power(symbol);
    }
    MonotoneBranch *branches = NULL;
    Variable variable = {parameter_get_base(symbol), base};
    if (find_inverse_branches(definition, variable, symbol, assumptions, &branches) != 1) {
        set_unable_error("$%m$ is not known to be a one-to-one function of $%m$, so a prior on it "
                         "does not determine the prior of $%m$.",
                         definition, variable.symbol, variable.symbol);
        return set_error_hint("Restrict the range with `assume`.");
    }
    *image = branches[0].image;
    return branches[0].inverse;
}

Expr parameter_find_same_base(Expr symbol, ExprList others) {
    for (int k = 0; k < others.count; k++)
        if (parameter_get_base(others.items[k]) == parameter_get_base(symbol))
            return others.items[k];
    return NULL;
}

bool parameter_has_same_base(Expr symbol, ExprList others) {
    return parameter_find_same_base(symbol, others) != NULL;
}

ExprList parameter_filter_by_base(ExprList symbols, ExprList others, bool has_base) {
    ExprList kept = {0};
    for (int k = 0; k < symbols.count; k++)
        if (parameter_has_same_base(symbols.items[k], others) == has_base)
            exprs_add(&kept, symbols.items[k]);
    return kept;
}
