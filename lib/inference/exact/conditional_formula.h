// Writes a full conditional as a lecturer would: in the sums over the rows, before any data.
#pragma once

#include "inference/exact/row_sums.h"

// Returns the statement that the variable of `prior` given `given` is normal, with the precision
// and the weighted mean as sums of one term for `prior` and one for each of `factors`. Returns NULL
// unless each is normal in it, and the other parameters of `model` change their relative weights.
const Message *format_precision_form(const Model *model, const Distribution *prior,
                                     RowFactorList factors, const Assumptions *assumptions,
                                     const Message *given);
// Returns the statement of the distribution that `prior` and `factors` give, or NULL if it is no
// family, whole or truncated. Clears a recoverable error.
const Message *format_symbolic_conditional(const Distribution *prior, RowFactorList factors,
                                           const Assumptions *assumptions, const Message *given);
// Returns the kernel of `prior` with its arguments left as they were declared.
Expr build_declared_kernel(const Distribution *prior, const Assumptions *assumptions);
