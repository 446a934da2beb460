// Lowers expressions to register bytecode.
#pragma once

#include "eval/bytecode.h"

// The tags of the memo keys of expressions. That of an instruction is its opcode.
enum { MEMO_VALUE = OP_COUNT, MEMO_LOG, MEMO_SIGN, MEMO_SHARED_CONSTANT };

// The registers of log |e| and of its sign, which is ±1.
typedef struct {
    int log, sign;
} SignedLog;

// Emits the value of `e` and returns its register. Sets `code->failed` if `e` contains an unbound
// symbol or an unsupported function.
int lower_value(Bytecode *code, Expr e);
// Emits `instruction` with the arguments of the call `e` as its operands, and returns its register.
int lower_operation(Bytecode *code, Instruction instruction, Expr e);
// Emits log |e| and the sign of `e`, and returns their registers. Fails as lower_value does.
SignedLog lower_log(Bytecode *code, Expr e);
// Emits log e, which is NaN where `e` is negative, and returns its register.
int lower_strict_log(Bytecode *code, Expr e);
// Returns whether `e` can be computed directly, without logs, at little risk of overflow.
bool is_overflow_safe(Expr e);
// Returns whether `e` has no symbols, columns or integrals, so that expr/evaluate.h can evaluate
// it.
bool is_scalar_constant(Expr e);

// Recomputes a log in higher precision where its double-precision value is inaccurate.
typedef struct PreciseLog PreciseLog;

// Returns an evaluator of log |e|, and emits the log of each factor of `e` into a register of
// `code`.
PreciseLog *precise_log_create(Bytecode *code, Expr e);
// Sets `needed[k]` for each register k that `log` reads.
void precise_log_mark_registers(const PreciseLog *log, bool *needed);
// Returns log |e| − `log_offset`, or NaN, given the register `values` and `errors` of a run. Only
// the factors whose errors could exceed `tolerance` are recomputed.
double precise_log_evaluate(PreciseLog *log, const double *values, const double *errors,
                            double log_offset, double tolerance);
