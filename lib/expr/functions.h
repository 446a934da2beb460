// The functions that an expression can call. exp and sqrt are represented as powers instead.
// To add a function, add a constant here and a row to the table in functions.c, and its ball
// arithmetic to ball_functions.c.
#pragma once

#include <stdbool.h>

// Only ex_compare and the node hash use the values of these constants. Test traits, never ranges.
typedef enum {
    FN_LOG,
    FN_ABS,
    FN_SIGN,
    FN_FLOOR,
    FN_MIN, // two or more arguments
    FN_MAX,
    FN_SIN,
    FN_COS,
    FN_TAN,
    FN_ASIN,
    FN_ACOS,
    FN_ATAN,
    FN_SINH,
    FN_COSH,
    FN_TANH,
    FN_LOGIT,
    FN_EXPIT,
    FN_GAMMA,
    FN_LGAMMA,
    FN_BETA,
    FN_FACTORIAL,
    FN_CHOOSE,
    FN_POLYGAMMA, // (order, x): digamma is order 0, trigamma order 1
    FN_ZETA,
    FN_ERF,
    FN_PBETA,        // (x, a, b)
    FN_PGAMMA,       // (x, shape)
    FN_PGAMMA_UPPER, // (x, shape)
    FN_PNORM,
    FN_PT, // (x, df)
    FN_QNORM,
    FN_QT,     // (p, df)
    FN_QGAMMA, // (p, shape)
    FN_QBETA,  // (p, a, b)

    // Conditions. a > b is stored as b < a.
    FN_LESS,
    FN_LESS_EQUAL,
    FN_EQUAL,
    FN_NOT_EQUAL,
    FN_AND, // two or more arguments
    FN_OR,
    FN_NOT,
    FN_IF, // (condition, then, otherwise)

    FN_LIST,
    // Reductions over a sample. Each binds every indexed symbol and column in its argument.
    FN_SUM,
    FN_SAMPLE_MIN,
    FN_SAMPLE_MAX,
    FN_COUNT,
    // Left unevaluated: (body, variable, lo, hi). Each binds its variable.
    FN_INTEGRAL,
    FN_SERIES,
    FN_DERIVATIVE, // (body, variable), unevaluated, for the claims of steps
    // Prevents the constructors from simplifying across its argument, so that a step can show θ/θ²
    // or (a + x) − 1.
    FN_HOLD,
    FUNCTION_COUNT
} Function;

// Bit flags. A function that takes `traits` matches a call that has at least one of them.
typedef enum {
    // The category of the function.
    TRAIT_ELEMENTARY = 1 << 0,
    TRAIT_SPECIAL = 1 << 1,    // gamma, erf and the like, which are slow at high precision
    TRAIT_EXTREMUM = 1 << 2,   // min or max of the arguments
    TRAIT_COMPARISON = 1 << 3, // <, ≤, = or ≠
    TRAIT_CONNECTIVE = 1 << 4, // and, or, not
    TRAIT_REDUCTION = 1 << 5,
    TRAIT_BINDER = 1 << 6, // an unevaluated integral or series
    TRAITS_REAL_FUNCTION = TRAIT_ELEMENTARY | TRAIT_SPECIAL | TRAIT_EXTREMUM,
    TRAITS_CONDITION = TRAIT_COMPARISON | TRAIT_CONNECTIVE,

    // Its symmetry and shape.
    TRAIT_EVEN = 1 << 7,
    TRAIT_ODD = 1 << 8,
    TRAIT_INCREASING = 1 << 9, // strictly, in its only argument, on the whole domain
    TRAIT_DECREASING = 1 << 10,
    TRAIT_PERIODIC = 1 << 11,
    TRAIT_SINUSOID = 1 << 12,  // sin or cos
    TRAIT_SMOOTH = 1 << 13,    // analytic in its only argument on the whole real line
    TRAIT_PIECEWISE = 1 << 14, // abs, sign, floor, min, max or if
    TRAIT_NONSMOOTH = 1 << 15, // has a kink or a jump: abs, sign, floor, min, max or a comparison
    TRAIT_STEP = 1 << 16,      // piecewise constant: sign or floor

    // Its values.
    TRAIT_NONNEGATIVE = 1 << 17,
    TRAIT_PRESERVES_SIGN = 1 << 18, // has the sign of its argument
    TRAIT_INTEGER_VALUED = 1 << 19,
    TRAIT_PRESERVES_INTEGERS = 1 << 20, // is an integer if all its arguments are
    TRAIT_EXPONENTIAL = 1 << 21,        // overflows or underflows a double at moderate arguments
    TRAIT_GAMMA_PRODUCT = 1 << 22,      // a product of integer powers of gamma functions
    TRAIT_TAIL_AREA = 1 << 23,          // a CDF or survival function of the first argument
    TRAIT_SYMMETRIC_CDF = 1 << 24,      // F(−x) = 1 − F(x)
    TRAIT_BOUNDED = 1 << 26,            // its range has finite bounds
    TRAIT_GAMMA_POLES = 1 << 27,        // has poles where its last argument is 0, −1, −2, ...

    TRAIT_PREFIX_NOTATION = 1 << 28, // is printed without parentheses round a simple argument
} FunctionTrait;

enum { ANY_ARITY = -1 };

// A row of the function table. Formulas and intervals have the syntax of expr/formula.h. A field
// that does not apply is NULL.
typedef struct {
    const char *name; // in plain form
    int arity;
    unsigned traits;
    const char *unicode, *latex; // NULL to print `name`
    // The domain of a function of one argument, if it is an interval other than the real line. The
    // function is analytic in its interior.
    const char *domain;
    const char *range; // the interval of its values; NULL for the real line
    const char
        *singularities; // a formula whose roots are its poles, kinks, jumps and branch points
    const char *derivatives[2]; // with respect to the first and the second argument
    const char *definition;     // in terms of sin, cos, exp, log and gamma
    const char *inverse;        // the principal branch
    // The double-precision implementation, if the function has 1, 2 or 3 real arguments.
    double (*real1)(double);
    double (*real2)(double, double);
    double (*real3)(double, double, double);
} FunctionInfo;

// Returns the table row of `function`.
const FunctionInfo *get_function_info(Function function);
// Returns true if `function` has at least one of `traits`.
bool function_has_trait(Function function, unsigned traits);
// Returns function(args) in double precision, or NaN if `function` has no such implementation.
double function_evaluate(Function function, const double *args);
// Returns the truth of `comparison` for operands a and b, given `order`, the sign of a − b.
bool is_comparison_true(Function comparison, int order);
