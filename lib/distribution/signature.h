// Converts a log kernel to a normal form, so that two kernels can be compared term by term.
#pragma once

#include "expr/assumptions.h"

// The functional form of a term in x. The values c and w are the term's `parameters`.
typedef enum {
    SHAPE_POWER,         // x^c
    SHAPE_EXP,           // e^(cx)
    SHAPE_LOG,           // log |x + c|
    SHAPE_LOG_QUADRATIC, // log((x − c)² + w)
    SHAPE_LGAMMA_PLUS,   // log Γ(c + x)
    SHAPE_LGAMMA_MINUS,  // log Γ(c − x)
    SHAPE_ABS,           // |x + c|
    SHAPE_OTHER,         // c is the entire term
} TermShape;

typedef struct {
    TermShape shape;
    Expr parameters[2]; // the second only for SHAPE_LOG_QUADRATIC
    Expr coefficient;
} SignatureTerm;

// constant + Σ coefficient·shape(x), with like terms combined. On the integers a log is written as
// a difference of log gammas, so that (x + 1)(x + 2) and Γ(x + 3)/Γ(x + 1) have the same signature.
typedef struct {
    Expr constant;
    int count;
    SignatureTerm *terms;
} KernelSignature;

// Returns the signature of `log_kernel` as a function of `x`.
KernelSignature compute_signature(Expr log_kernel, Variable x, const Assumptions *assumptions);
// Adds `term` to `*signature`, combining like terms. A term whose coefficient becomes 0 is removed.
void signature_add_term(KernelSignature *signature, SignatureTerm term,
                        const Assumptions *assumptions);

// A pre-check that avoids parsing the catalogue. Returns false if `signature` has more terms than
// any family, has a term that no family matches, or is a pure power of x, whose integral from 0 to
// ∞ diverges.
bool signature_is_recognizable(KernelSignature signature, Range range);
