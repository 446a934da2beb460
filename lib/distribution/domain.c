#include "distribution/domain.h"

#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "calculus/solve.h"
#include "distribution/elimination.h"
#include "eval/program.h"
#include "numeric/quadrature/density.h"
#include "runtime/heap.h"

#include <math.h>

static void apply_domain_condition(Domain *domain, Expr condition, const Assumptions *assumptions) {
    assumptions = assume_variable_ranges(assumptions, domain->count, domain->variables);
    Truth truth = decide_condition(condition, assumptions);
    domain->empty = domain->empty || truth == NO;
    int last = domain->count - 1;
    while (last >= 0 && !ex_contains(condition, domain->variables[last].symbol))
        last--;
    if (truth != UNKNOWN || last < 0)
        return;
    Variable *x = &domain->variables[last];
    Region region;
    assumptions = assumptions_remove_symbol(assumptions, x->symbol);
    if (!solve_condition(condition, *x, assumptions, &region) || region.count > 1)
        domain->indicator = ex_mul(domain->indicator, create_indicator(condition));
    else if (region.count == 1 &&
             (x->range.is_integer || region.ranges[0].lo != region.ranges[0].hi))
        x->range = region.ranges[0];
    else
        domain->empty = true;
}

static const Assumptions *assume_min_below_max(const Assumptions *assumptions, Expr condition) {
    ExprList minima = ex_find_calls(condition, FN_SAMPLE_MIN);
    for (int k = 0; k < minima.count; k++) {
        Expr maximum = ex_call1(FN_SAMPLE_MAX, minima.items[k]->args[0]);
        assumptions = assumptions_add(assumptions, ex_less_equal(minima.items[k], maximum));
    }
    return assumptions;
}

Domain domain_restrict(const Distribution *dist, Expr condition, const Assumptions *assumptions) {
    Domain domain = {dist->dimension, COPY_ARRAY(dist->variables, dist->dimension, 0), ex_int(1),
                     false};
    ExprList conjuncts = ex_get_conjuncts(condition);
    for (int k = 0; k < conjuncts.count && !domain.empty; k++)
        apply_domain_condition(&domain, conjuncts.items[k], assumptions);
    // One conjunct can resolve a max or min that another introduced into a bound.
    assumptions = assume_min_below_max(assumptions, condition);
    for (int k = 0; k < domain.count && conjuncts.count > 1; k++) {
        const Assumptions *outer = assume_variable_ranges(assumptions, k, domain.variables);
        Range *range = &domain.variables[k].range;
        range->lo = refine_expr(range->lo, outer);
        range->hi = refine_expr(range->hi, outer);
    }
    return domain;
}

Expr domain_compute_log_integral(Domain domain, Expr log_integrand, const Assumptions *assumptions,
                                 Derivation *steps) {
    if (!ex_is_one(domain.indicator)) {
        Expr integrand = ex_mul(build_factored_exp(log_integrand, assumptions), domain.indicator);
        return ex_log(build_integral(integrand, domain.count, domain.variables));
    }
    Elimination elimination = eliminate_variables(log_integrand, domain.count, domain.variables,
                                                  &(ExprList){0}, assumptions, steps);
    if (elimination.remaining_count == 0)
        return elimination.log_kernel;
    ExprList remaining = get_variable_symbols(elimination.remaining_count, elimination.remaining);
    Expr constant = ex_split_terms(elimination.log_kernel, remaining, &elimination.log_kernel);
    return ex_add(constant, ex_log(integrate_remaining(&elimination, (ExprList){0})));
}

static double evaluate_log_factor(Expr factor) {
    Expr base = ex_get_base(factor);
    if (!ex_is_binder(base))
        return evaluate_numeric(ex_log(factor));
    Range range = (base->function == FN_SERIES ? make_integer_range
                                               : make_open_range)(base->args[2], base->args[3]);
    Density *density = density_create(base->args[0], (Variable){base->args[1], range});
    Estimate mass = density ? density_get_log_mass(density) : (Estimate){0};
    return mass.converged ? evaluate_numeric(ex_get_exponent(factor)) * mass.value : NAN;
}

static Expr evaluate_log_integral(Expr e) {
    if (!ex_is_call(e, FN_LOG) || !(e->flags & CONTAINS_INTEGRAL) || !ex_is_closed(e))
        return e;
    ExprList factors = ex_get_factors(e->args[0]);
    double total = 0;
    for (int k = 0; k < factors.count; k++)
        total += evaluate_log_factor(factors.items[k]);
    return ex_real(total);
}

double evaluate_log_mass(Expr log_mass) {
    Expr e = ex_rewrite_nodes(log_mass, evaluate_log_integral);
    return ex_is_valid(e) && ex_is_closed(e) ? evaluate_numeric(e) : NAN;
}
