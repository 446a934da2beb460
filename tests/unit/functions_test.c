// Checks each row of the function table against the row's double-precision evaluator.
#include "harness.h"

#include "expr/evaluate.h"
#include "expr/formula.h"
#include "runtime/heap.h"

#include <math.h>

// In increasing order; none is a pole, kink or jump of a function in the table.
static const double points[] = {-2.3, -0.6, 0.2, 0.7, 1.4, 3.1};
// Double-precision evaluators are accurate to a few ulps. A central difference with STEP has a
// relative error near STEP².
static const double VALUE_TOLERANCE = 1e-12, STEP = 1e-5, DERIVATIVE_TOLERANCE = 1e-6;

typedef struct {
    Function function;
    double values[3];
    Expr args[3];
    double result;
} Call;

// Returns a call whose main argument is `x`. Its result is NaN outside the domain.
static Call create_call(Function function, double x) {
    Call call = {function, .values = {x, 2.5, 1.75}};
    if (function == FN_POLYGAMMA)
        call = (Call){function, .values = {1, x, 0}};
    for (int k = 0; k < 3; k++)
        call.args[k] = ex_shortest_decimal(call.values[k]);
    call.result = function_evaluate(function, call.values);
    return call;
}

static bool is_in_range(Range range, double value) {
    return range_to_condition(range, ex_real(value)) == ex_bool(true);
}

static void check_derivative(Call call, int index) {
    const char *derivative = get_function_info(call.function)->derivatives[index];
    if (!derivative)
        return;
    call.values[index] += STEP;
    double above = function_evaluate(call.function, call.values);
    call.values[index] -= 2 * STEP;
    double expected = (above - function_evaluate(call.function, call.values)) / (2 * STEP);
    assert_close(ex_evaluate(ex_formula(derivative, call.args)), expected, DERIVATIVE_TOLERANCE);
}

static void check_formulas(Call call) {
    const FunctionInfo *info = get_function_info(call.function);
    Expr e = ex_call(call.function, info->arity, call.args);
    assert_close(ex_evaluate(e), call.result, VALUE_TOLERANCE);
    if (info->definition)
        assert_close(ex_evaluate(ex_formula(info->definition, call.args)), call.result,
                     VALUE_TOLERANCE);
    if (info->inverse) {
        double preimage = ex_evaluate(function_apply_inverse(call.function, e));
        assert_close(function_evaluate(call.function, &preimage), call.result, VALUE_TOLERANCE);
    }
    if (info->singularities)
        ck_assert(fabs(ex_evaluate(ex_formula(info->singularities, call.args))) > 0);
    for (int index = 0; index < LENGTH(info->derivatives); index++)
        check_derivative(call, index);
}

TEST_EACH(formulas_match_evaluator, FUNCTION_COUNT) {
    int checked_count = 0;
    for (int k = 0; k < LENGTH(points); k++) {
        Call call = create_call((Function)row, points[k]);
        // The derivative of a distribution function applies only inside the support.
        bool is_outside_support = function_has_trait(call.function, TRAIT_TAIL_AREA) &&
                                  (call.result == 0 || call.result == 1);
        if (isnan(call.result) || is_outside_support)
            continue;
        check_formulas(call);
        checked_count++;
    }
    ck_assert_int_eq(checked_count > 0,
                     function_has_trait((Function)row, TRAIT_ELEMENTARY | TRAIT_SPECIAL));
}

static void check_traits(Call call, double x, double previous_result) {
    unsigned traits = get_function_info(call.function)->traits;
    double result = call.result, reflected = create_call(call.function, -x).result;
    ck_assert(is_in_range(function_get_range(call.function), result));
    ck_assert(!(traits & TRAIT_EVEN) || reflected == result);
    ck_assert(!(traits & TRAIT_ODD) || reflected == -result);
    ck_assert(!(traits & TRAIT_SYMMETRIC_CDF) || fabs(reflected + result - 1) < VALUE_TOLERANCE);
    ck_assert(!(traits & TRAIT_INCREASING) || isnan(previous_result) || result > previous_result);
    ck_assert(!(traits & TRAIT_DECREASING) || isnan(previous_result) || result < previous_result);
    ck_assert(!(traits & TRAIT_NONNEGATIVE) || result >= 0);
    ck_assert(!(traits & TRAIT_PRESERVES_SIGN) || result * x > 0);
    ck_assert(!(traits & TRAIT_INTEGER_VALUED) || result == floor(result));
}

TEST_EACH(traits_domain_and_range_match_evaluator, FUNCTION_COUNT) {
    Function function = (Function)row;
    const FunctionInfo *info = get_function_info(function);
    ck_assert_ptr_nonnull(info->name);
    ck_assert_int_eq(function_has_trait(function, TRAIT_BOUNDED),
                     range_is_bounded(function_get_range(function)));
    double previous_result = NAN;
    for (int k = 0; k < LENGTH(points); k++) {
        Call call = create_call(function, points[k]);
        if (info->domain || (info->traits & TRAIT_SMOOTH))
            ck_assert_int_eq(!isnan(call.result),
                             is_in_range(function_get_domain(function), points[k]));
        if (!isnan(call.result))
            check_traits(call, points[k], previous_result);
        previous_result = call.result;
    }
}

TEST(formula_operators_have_standard_precedence) {
    Expr args[] = {ex_int(2), ex_int(3), ex_int(5)};
    ck_assert(ex_formula("-x^2 + y*z - 1 - 1", args) == ex_int(9));
    ck_assert(ex_formula("x^y^2/(y + z)/x", args) == ex_int(32));
    ck_assert(ex_formula("x^-1*choose(z, x)", args) == ex_int(5));
    ck_assert(ex_formula("<=(y, x)", args) == ex_bool(false));
}
