// Evaluates bytecode instructions and propagates their rounding errors.
#include "eval/tabulated_sum.h"
#include "expr/special_functions.h"

#include <float.h>
#include <math.h>

// Returns log Γ(x) − (x − 1/2) log x + x − log √(2π), for large `x`.
static double compute_stirling_remainder(double x) {
    double r = 1 / (x * x);
    return (1.0 / 12 - r * (1.0 / 360 - r / 1260)) / x;
}

static double compute_lgamma_remainder(double a, double b) {
    double x = a + b;
    if (x < 0 && x != floor(x))
        return NAN;
    if (a < MIN_STIRLING_ARGUMENT)
        return lgamma(x);
    if (x < MIN_STIRLING_ARGUMENT)
        return lgamma(x) - lgamma(a);
    return (a - 0.5) * log1p(b / a) + b * (log(x) - 1) + compute_stirling_remainder(x) -
           compute_stirling_remainder(a);
}

static double compute_distance(double a, double b) {
    return isinf(a) && a == b ? INFINITY : fabs(a - b);
}

static double compute_log1p_exp(double distance, double sign) {
    return sign < 0 && distance < M_LN2 ? log(-expm1(-distance)) : log1p(sign * exp(-distance));
}

static double call_function(const FunctionInfo *function, double a, double b, double c) {
    if (function->real1)
        return function->real1(a);
    return function->real2 ? function->real2(a, b) : function->real3(a, b, c);
}

static double evaluate_condition(Opcode op, double a, double b, double c) {
    if (op == OP_SELECT)
        return isnan(a) ? a : a != 0 ? b : c;
    if (isnan(a) || isnan(b))
        return NAN;
    return op == OP_LESS ? a < b : op == OP_EQUAL ? a == b : a <= b;
}

double evaluate_elementary(const Instruction *instruction, double a, double b, double c) {
    switch (instruction->op) {
    case OP_ADD:
        return a + b;
    case OP_SUBTRACT:
        return a - b;
    case OP_MULTIPLY:
        return a * b;
    case OP_DIVIDE:
        return a / b;
    case OP_MULTIPLY_OR_ZERO:
        return a == 0 ? 0 : a * b;
    case OP_ABS:
        return fabs(a);
    case OP_MIN:
        return a < b || isnan(a) ? a : b;
    case OP_MAX:
        return a > b || isnan(a) ? a : b;
    case OP_SIGN:
        return a < 0 ? -1 : 1;
    case OP_CHECK_NONNEGATIVE:
        return a >= 0 ? 0 : NAN;
    case OP_SQRT:
        return sqrt(a);
    case OP_POWER:
        return a == 1 ? 1 : pow(a, b); // fast path: this usually computes the sign of a power
    case OP_EXP:
        return exp(a);
    case OP_EXPM1:
        return expm1(a);
    case OP_LOG:
        return log(fabs(a));
    case OP_LOG1P:
        return a < -1 ? log(-1 - a) : log1p(a);
    case OP_EXP_NEG_DISTANCE:
        return exp(-compute_distance(a, b));
    case OP_LOG1P_EXP:
        return compute_log1p_exp(compute_distance(a, b), c);
    case OP_LOG_SUM:
        return fmax(a, b) + compute_log1p_exp(compute_distance(a, b), c);
    case OP_LOG_TAIL_AREA:
        return compute_log_tail_area(get_called_function(instruction), a, b, c);
    case OP_LOG_PNORM:
        return evaluate_log_pnorm(a);
    case OP_LGAMMA_LEADING:
        return a < MIN_STIRLING_ARGUMENT ? 0 : lgamma(a);
    case OP_LGAMMA_REMAINDER:
        return compute_lgamma_remainder(a, b);
    case OP_TABULATED_SUM:
        return instruction->sum->evaluate(instruction->sum, a);
    case OP_CALL:
        return call_function(instruction->function, a, b, c);
    default:
        return evaluate_condition(instruction->op, a, b, c);
    }
}

double evaluate_integral(const Instruction *instruction, const double *operands, double accuracy) {
    double lo = operands[0], hi = operands[1];
    LogSum sum = integrand_integrate(instruction->integrand, operands + 2, lo, hi, accuracy);
    if (!sum.converged && sum.log != INFINITY)
        return NAN;
    return instruction->op == OP_LOG_INTEGRAL ? sum.log : sum.sign;
}

double evaluate_instruction(const Bytecode *code, const Instruction *instruction,
                            const double *registers) {
    if (instruction->loop)
        return reduction_run(instruction->loop, code, registers);
    double x[MAX_OPERANDS];
    for (int k = 0; k < MAX_OPERANDS; k++) {
        int a = instruction->operands[k];
        x[k] = registers ? registers[a] : code->instructions[a].constant;
    }
    return instruction->op < OP_LOG_INTEGRAL ? evaluate_elementary(instruction, x[0], x[1], x[2])
                                             : evaluate_integral(instruction, x, code->accuracy);
}

// Returns the total change in `result` when each operand in `x` is perturbed by its error.
static double estimate_error_by_perturbation(const Instruction *instruction, const double *x,
                                             const double *errors, double result) {
    const double negligible = 1e-13; // such a relative error is assumed to pass through unchanged
    double total = 0;
    for (int k = 0; k < 3; k++) {
        if (errors[k] == 0)
            continue;
        if (errors[k] <= negligible * fabs(x[k]) && instruction->op != OP_LOG1P_EXP) {
            total += fabs(result / x[k]) * errors[k];
            continue;
        }
        double y[] = {x[0], x[1], x[2]};
        y[k] += 4 * errors[k];
        total += fabs(evaluate_elementary(instruction, y[0], y[1], y[2]) - result) / 4;
    }
    return total;
}

static double estimate_log_error(double argument, double error) {
    return error == 0 ? 0 : error < fabs(argument) / 2 ? error / fabs(argument) : INFINITY;
}

static double estimate_operation_error(const Instruction *instruction, const double *operands,
                                       const double *errors, double result) {
    double rounding = DBL_EPSILON / 2 * fabs(result);
    switch (instruction->op) {
    case OP_MULTIPLY_OR_ZERO:
        return rounding + fabs(operands[0]) * errors[1] + fabs(operands[1]) * errors[0];
    case OP_ABS:
    case OP_MIN:
    case OP_MAX:
        return errors[0] + errors[1];
    case OP_EXP:
    case OP_EXP_NEG_DISTANCE:
        return rounding + result * (errors[0] + errors[1]);
    case OP_LOG:
        return rounding + estimate_log_error(operands[0], errors[0]);
    case OP_LOG1P:
        return rounding + estimate_log_error(1 + operands[0], errors[0]);
    case OP_LOG_TAIL_AREA: // the area is accurate to several ulps, and so is its complement
        return 8 * (rounding + DBL_EPSILON * fmin(1, -result)) +
               estimate_error_by_perturbation(instruction, operands, errors, result);
    case OP_SELECT:
        return errors[operands[0] != 0 ? 1 : 2];
    case OP_SIGN:
    case OP_CHECK_NONNEGATIVE:
    case OP_LESS:
    case OP_LESS_EQUAL:
    case OP_EQUAL:
        return 0;
    default:
        return 2 * rounding + estimate_error_by_perturbation(instruction, operands, errors, result);
    }
}

// Flattened, so that the compiler merges the two switches on the opcode.
__attribute__((flatten)) void evaluate_with_error(const Instruction *instruction, int k,
                                                  double *values, double *errors) {
    int a = instruction->operands[0], b = instruction->operands[1], c = instruction->operands[2];
    const double x[] = {values[a], values[b], values[c]};
    const double x_errors[] = {errors[a], errors[b], errors[c]};
    double result = evaluate_elementary(instruction, x[0], x[1], x[2]);
    errors[k] = estimate_operation_error(instruction, x, x_errors, result);
    values[k] = result;
}
