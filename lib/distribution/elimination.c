// Integrates the variables out of a joint kernel one at a time, by recognising the family of each
// conditional distribution.
#include "distribution/elimination.h"

#include "algebra/collect.h"
#include "algebra/sample.h"
#include "algebra/simplify.h"
#include "calculus/integrate.h"
#include "distribution/recognition.h"
#include "distribution/sum_of_squares.h"
#include "runtime/budget.h"
#include "runtime/error.h"
#include "runtime/heap.h"

#include <math.h>

enum {
    MAX_INTEGRAND_SIZE = 60,
    MAX_KERNEL_DEGREE = 30,
    SYMBOLIC_SUM_BUDGET = 100000,
    MAX_STEPS_SHOWN = 2,
    MAX_MAGNITUDE_TO_RANGE = 100
};

typedef KernelRecognition (*KernelRecognizer)(Expr, Variable, const Assumptions *);

static bool is_used_in_bounds(const Elimination *state, Expr symbol) {
    for (int k = 0; k < state->remaining_count; k++)
        if (range_depends_on(state->remaining[k].range, symbol))
            return true;
    return false;
}

static void add_elimination_step(Derivation *steps, const Distribution *dist) {
    if (!steps)
        return;
    const Message *x = dist_format_variables(dist, NULL);
    const Distribution *named = dist_unwrap(dist);
    Step *step = step_add(steps, "integrate-out", format_message("Integrate out %p", x),
                          format_message("the kernel in %p is that of %p",
                                         dist_format_variables(named, NULL), dist_format(named)));
    step_explain(step,
                 "With all else held fixed, the joint density is a kernel in %p of a known family, "
                 "so its integral is that family's constant.",
                 x);
}

static ExprList get_remaining_locations(const Elimination *state) {
    ExprList locations = {0};
    for (int k = 0; k < state->remaining_count; k++)
        if (is_location(state->remaining[k]))
            exprs_add(&locations, state->remaining[k].symbol);
    return locations;
}

// Returns false if a data column in `sum` has a large magnitude relative to its range, since
// expanding (y − μ)² would then cause catastrophic cancellation.
static bool is_safe_to_expand(Expr sum) {
    ExprList columns = ex_find_columns(sum);
    for (int k = 0; k < columns.count; k++) {
        const Column *column = columns.items[k]->column;
        double data_range = column->max - column->min;
        if (data_range > 0 &&
            fmax(fabs(column->min), fabs(column->max)) > MAX_MAGNITUDE_TO_RANGE * data_range)
            return false;
    }
    return true;
}

// Rewrites a sum `e` such as Σ (y − μ)²/(s² + τ²) as a polynomial in μ whose coefficients are sums.
static Expr expand_sum_in_locations(Expr e, void *context) {
    const Elimination *state = context;
    ExprList locations = get_remaining_locations(state);
    if (!ex_is_call(e, FN_SUM) || !ex_contains_any(e, locations) || !is_safe_to_expand(e))
        return e;
    LinearCombination body = collect_coefficients(e->args[0], locations, state->assumptions);
    exprs_add(&body.parts, ex_int(1));
    exprs_add(&body.coefficients, body.constant);
    Expr total = ex_int(0);
    for (int k = 0; k < body.parts.count; k++) {
        Expr weight = body.coefficients.items[k];
        if (body.parts.items[k]->flags & CONTAINS_INDEXED ||
            !(weight->flags & CONTAINS_INDEXED || ex_is_zero(weight)))
            return e;
        Expr coefficient = ex_get_coefficient(weight);
        if (!ex_is_zero(weight))
            weight = ex_mul(coefficient,
                            evaluate_reductions(ex_call1(FN_SUM, ex_div(weight, coefficient))));
        total = ex_add(total, ex_mul(body.parts.items[k], weight));
    }
    return total;
}

// Expands the log kernel into monomials in the remaining location parameters, so that eliminating
// one of them involves only the terms that contain it.
static void expand_location_squares(Elimination *state) {
    ExprList locations = get_remaining_locations(state);
    if (locations.count == 0)
        return;
    Expr inner,
        rest = ex_split_terms(expand_in_symbols(state->log_kernel, locations), locations, &inner);
    if (state->eliminated_count > 0 && locations.count > 1)
        inner = combination_to_expr(collect_coefficients(inner, locations, state->assumptions));
    state->log_kernel = ex_add(rest, inner);
}

// Returns `log_kernel` with the sums over a symbolic sample centred on their means, in each
// coefficient of `locations` where centring removes all first-order sums.
static Expr centre_coefficients(Expr log_kernel, ExprList locations,
                                const Assumptions *assumptions) {
    ExprList terms = ex_get_terms(expand_in_symbols(log_kernel, locations)), parts = {0},
             weights = {0};
    Expr total = ex_int(0);
    for (int k = 0; k < terms.count; k++) {
        Expr part, weight = ex_split_factors(terms.items[k], locations, &part);
        if (weight->flags & CONTAINS_REDUCTION)
            exprs_add_to_group(&parts, &weights, part, weight);
        else
            total = ex_add(total, terms.items[k]);
    }
    for (int k = 0; k < parts.count; k++)
        total = ex_add(total,
                       ex_mul(parts.items[k], centre_sample_sums(weights.items[k], assumptions)));
    return total;
}

// Returns the index of the intercept of a symbolic regression: the location whose square has no
// sample sum as a factor. Eliminating it first leaves the sums centred. Returns −1 if there is no
// intercept or no slope.
static int find_intercept(const Elimination *state, ExprList kept) {
    ExprList terms = ex_get_terms(state->log_kernel);
    int intercept = -1, slope_count = 0;
    for (int k = 0; k < state->remaining_count && !(state->log_kernel->flags & CONTAINS_COLUMN);
         k++) {
        Variable x = state->remaining[k];
        bool has_sum = false;
        for (int j = 0; j < terms.count && is_location(x); j++) {
            Expr part,
                weight = ex_split_factors(terms.items[j], exprs_create_single(x.symbol), &part);
            has_sum |= part == ex_powi(x.symbol, 2) && ex_contains_call(weight, FN_SUM);
        }
        slope_count += has_sum;
        if (is_location(x) && !has_sum && !exprs_has(kept, x.symbol) &&
            !is_used_in_bounds(state, x.symbol))
            intercept = k;
    }
    return slope_count > 0 ? intercept : -1;
}

// Integrates out variable `index` and returns true if its conditional distribution is recognised
// and is proper for all values of the other variables.
static bool try_eliminate(Elimination *state, int index, KernelRecognizer recognize,
                          Derivation *steps) {
    Variable x = state->remaining[index];
    Expr inner, others = ex_split_terms(state->log_kernel, exprs_create_single(x.symbol), &inner);
    KernelRecognition recognition = recognize(inner, x, state->assumptions);
    if (!recognition.dist || !ex_is_valid(recognition.log_integral))
        return false;
    Expr condition = recognition.dist->propriety.condition;
    if (condition && !state->finite &&
        ex_contains_any(condition, get_variable_symbols(state->remaining_count, state->remaining)))
        return false;
    if (condition)
        state->assumptions = assumptions_add(state->assumptions, condition);
    state->log_kernel = ex_add(others, recognition.log_integral);
    APPEND(state->conditionals, state->eliminated_count, recognition.dist);
    state->remaining_count--;
    for (int k = index; k < state->remaining_count; k++)
        state->remaining[k] = state->remaining[k + 1];
    expand_location_squares(state);
    add_elimination_step(steps, recognition.dist);
    return true;
}

// Integrates out all remaining variables at once if they have a Dirichlet kernel.
static void try_eliminate_simplex(Elimination *state, Derivation *steps) {
    KernelRecognition recognition = recognize_simplex_kernel(
        state->log_kernel, state->remaining_count, state->remaining, state->assumptions);
    if (!recognition.dist)
        return;
    state->log_kernel = recognition.log_integral;
    state->remaining_count = 0;
    APPEND(state->conditionals, state->eliminated_count, recognition.dist);
    add_elimination_step(steps, recognition.dist);
}

// Integrates out one variable not in `kept`, or returns false. Locations are tried first: that
// keeps a scale kernel in its family, whereas the reverse order produces powers of quadratics.
static bool eliminate_next_variable(Elimination *state, ExprList kept, Derivation *steps) {
    enum { PASS_LOCATIONS, PASS_OTHERS, PASS_REPARAMETERIZED };
    for (int pass = PASS_LOCATIONS; pass <= PASS_REPARAMETERIZED; pass++) {
        KernelRecognizer recognize =
            pass == PASS_REPARAMETERIZED ? recognize_reparameterized : recognize_direct_kernel;
        for (int k = state->remaining_count - 1; k >= 0 && !has_error(); k--) {
            Variable x = state->remaining[k];
            if (is_location(x) == (pass == PASS_LOCATIONS) && !exprs_has(kept, x.symbol) &&
                !is_used_in_bounds(state, x.symbol) && try_eliminate(state, k, recognize, steps))
                return true;
        }
    }
    return false;
}

Elimination eliminate_variables(Expr log_kernel, int count, const Variable *variables,
                                const ExprList *kept_symbols, const Assumptions *assumptions,
                                Derivation *steps) {
    ExprList kept = kept_symbols ? *kept_symbols : (ExprList){0};
    Elimination state = {.remaining_count = count, .finite = kept_symbols != NULL};
    state.remaining = COPY_ARRAY(variables, count, 0);
    state.assumptions = assume_variable_ranges(assumptions, count, variables);
    state.log_kernel = ex_rewrite(log_kernel, expand_sum_in_locations, &state);
    expand_location_squares(&state);
    Derivation substeps = {0}, *details = steps ? &substeps : NULL;
    int intercept = find_intercept(&state, kept);
    if (intercept >= 0 && try_eliminate(&state, intercept, recognize_direct_kernel, details)) {
        state.log_kernel = centre_coefficients(state.log_kernel, get_remaining_locations(&state),
                                               state.assumptions);
        expand_location_squares(&state);
    }
    if (kept.count == 0 && state.finite)
        try_eliminate_simplex(&state, details);
    while (eliminate_next_variable(&state, kept, details)) {
    }
    if (substeps.count > MAX_STEPS_SHOWN) {
        Step *step = step_add(steps, "integrate-out",
                              format_message("Integrate out %d parameters", substeps.count),
                              format_message("one at a time, each as a named kernel"));
        step_explain(step, "Each integral is the constant of a known family.");
        steps = step_get_details(step);
    }
    derivation_append(steps, &substeps);
    if (state.eliminated_count > 0)
        state.log_kernel = simplify_log_kernel(state.log_kernel, state.assumptions);
    return state;
}

static Expr factor_inside_log(Expr e, void *assumptions) {
    if (ex_is_call(e, FN_LOG) && !ex_is_closed(e))
        return build_expanded_log(ex_factor(e->args[0], assumptions), assumptions);
    return e;
}

static bool is_logarithmic(Expr e) {
    return ex_is_call(e, FN_LOG) || ex_is_call(e, FN_LGAMMA) ||
           (ex_is_reduction(e) && !ex_is_closed(e));
}

Expr simplify_log_kernel(Expr log_kernel, const Assumptions *assumptions) {
    ExprList terms = ex_get_terms(ex_rewrite(log_kernel, factor_inside_log, (void *)assumptions));
    ExprList logs = {0}, rational = {0};
    for (int k = 0; k < terms.count; k++) {
        ExprList found = ex_find_nodes(terms.items[k], is_logarithmic);
        exprs_add(found.count ? &logs : &rational,
                  found.count ? expand_in_symbols(terms.items[k], found) : terms.items[k]);
    }
    return ex_add(ex_add_list(logs), ex_simplify(ex_add_list(rational), assumptions));
}

// Returns whether integrating `kernel` over `x` would produce too many terms. Three or more powers
// require expansion, which with other symbols present gives one term per degree; quadrature is then
// better for later queries.
static bool is_expansion_too_large(Expr kernel, Expr x) {
    ExprList factors = ex_get_factors(kernel);
    double degree = 0;
    int power_count = 0;
    for (int k = 0; k < factors.count; k++) {
        if (!ex_contains(ex_get_base(factors.items[k]), x))
            continue;
        power_count++;
        degree += fabs(ex_to_double(ex_get_constant_term(ex_get_exponent(factors.items[k]))));
    }
    return power_count > 2 && degree > MAX_KERNEL_DEGREE && ex_find_symbols(kernel).count > 1;
}

Expr try_integrate_kernel(Expr kernel, Variable x, const Assumptions *assumptions) {
    Expr inner, constant = ex_split_factors(kernel, exprs_create_single(x.symbol), &inner);
    if (inner->size > MAX_INTEGRAND_SIZE ||
        (inner->flags & (CONTAINS_COLUMN | CONTAINS_INTEGRAL)) ||
        is_expansion_too_large(inner, x.symbol))
        return NULL;
    // A sum over a bounded range is expanded term by term, however many other symbols it has.
    bool is_limited = x.range.is_integer && ex_find_symbols(inner).count > 1;
    long attempt = is_limited ? budget_begin_attempt(SYMBOLIC_SUM_BUDGET) : 0;
    Expr total = integrate_symbolically(inner, x, assumptions, NULL, NULL);
    bool is_complete = !is_limited || budget_end_attempt(attempt);
    return is_complete && ex_is_valid(total) ? ex_mul(constant, total) : NULL;
}

Expr integrate_remaining(const Elimination *elimination, ExprList kept) {
    Expr kernel = build_factored_exp(elimination->log_kernel, elimination->assumptions);
    for (int k = elimination->remaining_count - 1; k >= 0; k--) {
        const Variable *x = &elimination->remaining[k];
        if (!exprs_has(kept, x->symbol)) {
            Expr total = try_integrate_kernel(kernel, *x, elimination->assumptions);
            kernel = total ? total : build_integral(kernel, 1, x);
        }
    }
    return kernel;
}
