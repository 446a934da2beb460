// The function table.
#include "expr/functions.h"

#include "expr/quantile_functions.h"
#include "expr/special_functions.h"

#include <math.h>
#include <stddef.h>

// Combinations of traits that several rows share.
enum {
    OPERATOR = TRAIT_ELEMENTARY | TRAIT_PREFIX_NOTATION,
    SINUSOID = OPERATOR | TRAIT_BOUNDED | TRAIT_SINUSOID | TRAIT_PERIODIC | TRAIT_SMOOTH,
    ODD_INCREASING = TRAIT_ODD | TRAIT_INCREASING | TRAIT_PRESERVES_SIGN,
    ODD_SIGMOID = ODD_INCREASING | TRAIT_SMOOTH | TRAIT_BOUNDED,
    SIGMOID_CDF =
        TRAIT_SMOOTH | TRAIT_BOUNDED | TRAIT_INCREASING | TRAIT_NONNEGATIVE | TRAIT_EXPONENTIAL,
    KINKED = TRAIT_PIECEWISE | TRAIT_NONSMOOTH | TRAIT_PRESERVES_INTEGERS,
    STEP = TRAIT_ELEMENTARY | KINKED | TRAIT_STEP | TRAIT_INTEGER_VALUED,
    GAMMA_PRODUCT = TRAIT_SPECIAL | TRAIT_GAMMA_PRODUCT | TRAIT_EXPONENTIAL,
    TAIL_AREA = TRAIT_SPECIAL | TRAIT_BOUNDED | TRAIT_TAIL_AREA | TRAIT_NONNEGATIVE,
    COMPARISON = TRAIT_COMPARISON | TRAIT_NONSMOOTH,
    SELECTION = TRAIT_PRESERVES_SIGN | TRAIT_PRESERVES_INTEGERS,
};

static const FunctionInfo functions[FUNCTION_COUNT] = {
    [FN_LOG] = {"log", 1, OPERATOR | TRAIT_INCREASING, "log", "\\log", .domain = "(0, inf)",
                .singularities = "x", .derivatives = {"1/x"}, .inverse = "exp(x)", .real1 = log},
    [FN_ABS] = {"abs", 1, TRAIT_ELEMENTARY | KINKED | TRAIT_EVEN | TRAIT_NONNEGATIVE,
                .range = "[0, inf)", .singularities = "x", .derivatives = {"sign(x)"},
                .inverse = "x", .real1 = fabs},
    [FN_SIGN] = {"sign", 1, STEP | TRAIT_BOUNDED | TRAIT_ODD | TRAIT_PRESERVES_SIGN,
                 .range = "[-1, 1]", .singularities = "x", .derivatives = {"0"},
                 .real1 = evaluate_sign},
    [FN_FLOOR] = {"floor", 1, STEP, .derivatives = {"0"}, .real1 = floor},
    [FN_MIN] = {"min", ANY_ARITY, .traits = TRAIT_EXTREMUM | KINKED},
    [FN_MAX] = {"max", ANY_ARITY, .traits = TRAIT_EXTREMUM | KINKED},
    [FN_SIN] = {"sin", 1, SINUSOID | TRAIT_ODD, "sin", "\\sin", .range = "[-1, 1]",
                .derivatives = {"cos(x)"}, .inverse = "asin(x)", .real1 = sin},
    [FN_COS] = {"cos", 1, SINUSOID | TRAIT_EVEN, "cos", "\\cos", .range = "[-1, 1]",
                .derivatives = {"-sin(x)"}, .inverse = "acos(x)", .real1 = cos},
    [FN_TAN] = {"tan", 1, OPERATOR | TRAIT_PERIODIC | TRAIT_ODD, "tan", "\\tan",
                .singularities = "cos(x)", .derivatives = {"cos(x)^-2"},
                .definition = "sin(x)/cos(x)", .inverse = "atan(x)", .real1 = tan},
    [FN_ASIN] = {"asin", 1, OPERATOR | ODD_INCREASING | TRAIT_BOUNDED, "arcsin", "\\arcsin",
                 .domain = "[-1, 1]", .range = "[-pi/2, pi/2]", .singularities = "x^2 - 1",
                 .derivatives = {"1/sqrt(1 - x^2)"}, .inverse = "sin(x)", .real1 = asin},
    [FN_ACOS] = {"acos", 1, OPERATOR | TRAIT_DECREASING | TRAIT_BOUNDED, "arccos", "\\arccos",
                 .domain = "[-1, 1]", .range = "[0, pi]", .singularities = "x^2 - 1",
                 .derivatives = {"-1/sqrt(1 - x^2)"}, .inverse = "cos(x)", .real1 = acos},
    [FN_ATAN] = {"atan", 1, OPERATOR | ODD_SIGMOID, "arctan", "\\arctan", .range = "(-pi/2, pi/2)",
                 .derivatives = {"1/(1 + x^2)"}, .inverse = "tan(x)", .real1 = atan},
    [FN_SINH] = {"sinh", 1, OPERATOR | ODD_INCREASING | TRAIT_SMOOTH | TRAIT_EXPONENTIAL, "sinh",
                 "\\sinh", .derivatives = {"cosh(x)"}, .definition = "(exp(x) - exp(-x))/2",
                 .inverse = "log(x + sqrt(x^2 + 1))", .real1 = sinh},
    [FN_COSH] = {"cosh", 1,
                 OPERATOR | TRAIT_EVEN | TRAIT_SMOOTH | TRAIT_EXPONENTIAL | TRAIT_NONNEGATIVE,
                 "cosh", "\\cosh", .range = "[1, inf)", .derivatives = {"sinh(x)"},
                 .definition = "(exp(x) + exp(-x))/2", .inverse = "log(x + sqrt(x^2 - 1))",
                 .real1 = cosh},
    [FN_TANH] = {"tanh", 1, OPERATOR | ODD_SIGMOID, "tanh", "\\tanh", .range = "(-1, 1)",
                 .derivatives = {"cosh(x)^-2"}, .definition = "(exp(2*x) - 1)/(exp(2*x) + 1)",
                 .inverse = "log((1 + x)/(1 - x))/2", .real1 = tanh},
    [FN_LOGIT] = {"logit", 1, TRAIT_ELEMENTARY | TRAIT_INCREASING, .domain = "(0, 1)",
                  .singularities = "x*(1 - x)", .derivatives = {"1/(x*(1 - x))"},
                  .definition = "log(x/(1 - x))", .inverse = "exp(x)/(1 + exp(x))",
                  .real1 = evaluate_logit},
    [FN_EXPIT] = {"expit", 1, TRAIT_ELEMENTARY | SIGMOID_CDF, .range = "(0, 1)",
                  .derivatives = {"expit(x)*(1 - expit(x))"}, .definition = "exp(x)/(1 + exp(x))",
                  .inverse = "log(x/(1 - x))", .real1 = evaluate_expit},

    [FN_GAMMA] = {"gamma", 1, GAMMA_PRODUCT | TRAIT_GAMMA_POLES, "Γ", "\\Gamma",
                  .derivatives = {"gamma(x)*polygamma(0, x)"}, .real1 = evaluate_gamma},
    [FN_LGAMMA] = {"lgamma", 1, TRAIT_SPECIAL | TRAIT_GAMMA_POLES,
                   .derivatives = {"polygamma(0, x)"}, .real1 = evaluate_lgamma},
    [FN_BETA] = {"beta", 2, GAMMA_PRODUCT, "B", "\\mathrm{B}",
                 .derivatives = {"beta(x, y)*(polygamma(0, x) - polygamma(0, x + y))",
                                 "beta(x, y)*(polygamma(0, y) - polygamma(0, x + y))"},
                 .definition = "gamma(x)*gamma(y)/gamma(x + y)", .real2 = evaluate_beta},
    [FN_FACTORIAL] = {"factorial", 1, GAMMA_PRODUCT | TRAIT_PRESERVES_INTEGERS,
                      .derivatives = {"factorial(x)*polygamma(0, x + 1)"},
                      .definition = "gamma(x + 1)", .real1 = evaluate_factorial},
    [FN_CHOOSE] = {"choose", 2, GAMMA_PRODUCT | TRAIT_PRESERVES_INTEGERS, "C",
                   .derivatives = {"choose(x, y)*(polygamma(0, x + 1) - polygamma(0, x - y + 1))",
                                   "choose(x, y)*(polygamma(0, x - y + 1) - polygamma(0, y + 1))"},
                   .definition = "gamma(x + 1)/(gamma(y + 1)*gamma(x - y + 1))",
                   .real2 = evaluate_choose},
    [FN_POLYGAMMA] = {"polygamma", 2, TRAIT_SPECIAL | TRAIT_GAMMA_POLES,
                      .derivatives = {NULL, "polygamma(x + 1, y)"}, .real2 = evaluate_polygamma},
    [FN_ZETA] = {"zeta", 1, TRAIT_SPECIAL, "ζ", "\\zeta", .singularities = "x - 1",
                 .real1 = evaluate_zeta},
    [FN_ERF] = {"erf", 1, TRAIT_SPECIAL | ODD_SIGMOID, .range = "(-1, 1)",
                .derivatives = {"2*exp(-x^2)/sqrt(pi)"}, .real1 = erf},
    [FN_PBETA] = {"pbeta", 3, TAIL_AREA, .range = "[0, 1]",
                  .derivatives = {"x^(y - 1)*(1 - x)^(z - 1)/beta(y, z)"}, .real3 = evaluate_pbeta},
    [FN_PGAMMA] = {"pgamma", 2, TAIL_AREA, .range = "[0, 1)",
                   .derivatives = {"x^(y - 1)*exp(-x)/gamma(y)"}, .real2 = evaluate_pgamma},
    [FN_PGAMMA_UPPER] = {"pgamma_upper", 2, TAIL_AREA, .range = "(0, 1]",
                         .derivatives = {"-(x^(y - 1)*exp(-x)/gamma(y))"},
                         .real2 = evaluate_pgamma_upper},
    [FN_PNORM] = {"pnorm", 1, TAIL_AREA | TRAIT_SYMMETRIC_CDF | SIGMOID_CDF, "Φ", "\\Phi",
                  .range = "(0, 1)", .derivatives = {"exp(-x^2/2)/sqrt(2*pi)"},
                  .inverse = "qnorm(x)", .real1 = evaluate_pnorm},
    [FN_PT] = {"pt", 2, TAIL_AREA | TRAIT_SYMMETRIC_CDF, .range = "(0, 1)",
               .derivatives = {"(1 + x^2/y)^(-(y + 1)/2)/(sqrt(y)*beta(y/2, 1/2))"},
               .real2 = evaluate_pt},
    [FN_QNORM] = {"qnorm", 1, TRAIT_SPECIAL | TRAIT_INCREASING, .domain = "(0, 1)",
                  .singularities = "x*(1 - x)", .derivatives = {"sqrt(2*pi)*exp(qnorm(x)^2/2)"},
                  .inverse = "pnorm(x)", .real1 = evaluate_qnorm},
    [FN_QT] = {"qt", 2, TRAIT_SPECIAL, .singularities = "x*(1 - x)", .real2 = evaluate_qt},
    [FN_QGAMMA] = {"qgamma", 2, TRAIT_SPECIAL | TRAIT_NONNEGATIVE, .singularities = "x*(1 - x)",
                   .real2 = evaluate_qgamma},
    [FN_QBETA] = {"qbeta", 3, TRAIT_SPECIAL | TRAIT_NONNEGATIVE | TRAIT_BOUNDED, .range = "[0, 1]",
                  .singularities = "x*(1 - x)", .real3 = evaluate_qbeta},

    [FN_LESS] = {"<", 2, .traits = COMPARISON},
    [FN_LESS_EQUAL] = {"<=", 2, COMPARISON, .unicode = "≤", .latex = "\\leq"},
    [FN_EQUAL] = {"=", 2, .traits = COMPARISON},
    [FN_NOT_EQUAL] = {"!=", 2, COMPARISON, .unicode = "≠", .latex = "\\neq"},
    [FN_AND] = {"and", ANY_ARITY, .traits = TRAIT_CONNECTIVE},
    [FN_OR] = {"or", ANY_ARITY, .traits = TRAIT_CONNECTIVE},
    [FN_NOT] = {"not", 1, .traits = TRAIT_CONNECTIVE},
    [FN_IF] = {"if", 3, .traits = TRAIT_PIECEWISE},

    [FN_LIST] = {"list", .arity = ANY_ARITY},
    [FN_SUM] = {"sum", 1, .traits = TRAIT_REDUCTION | TRAIT_PRESERVES_INTEGERS},
    [FN_SAMPLE_MIN] = {"min", 1, .traits = TRAIT_REDUCTION | SELECTION},
    [FN_SAMPLE_MAX] = {"max", 1, .traits = TRAIT_REDUCTION | SELECTION},
    [FN_COUNT] = {"count", 1, TRAIT_REDUCTION | TRAIT_INTEGER_VALUED, .range = "[1, inf)"},
    [FN_INTEGRAL] = {"integrate", 4, .traits = TRAIT_BINDER},
    [FN_SERIES] = {"sum", 4, .traits = TRAIT_BINDER},
    [FN_DERIVATIVE] = {"diff", .arity = 2},
    [FN_HOLD] = {"hold", 1, .traits = SELECTION},
};

const FunctionInfo *get_function_info(Function function) {
    return &functions[function];
}

bool function_has_trait(Function function, unsigned traits) {
    return functions[function].traits & traits;
}

double function_evaluate(Function function, const double *args) {
    const FunctionInfo *info = &functions[function];
    if (info->real1)
        return info->real1(args[0]);
    if (info->real2)
        return info->real2(args[0], args[1]);
    return info->real3 ? info->real3(args[0], args[1], args[2]) : NAN;
}

bool is_comparison_true(Function comparison, int order) {
    if (comparison == FN_LESS || comparison == FN_LESS_EQUAL)
        return order < (comparison == FN_LESS_EQUAL);
    return (order == 0) == (comparison == FN_EQUAL);
}
