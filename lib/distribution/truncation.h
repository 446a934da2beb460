// Recognises a kernel as that of a named family, truncated to a part of the family's support.
#pragma once

#include "distribution/distribution.h"

// Returns the family member proportional to exp(`log_kernel`) on (0, 1), (0, ∞) or the real line,
// whichever first strictly contains the range of `x` and has one. It may be reparameterised, and
// proper only under a condition. Returns NULL if there is none.
const Distribution *recognize_truncated_kernel(Expr log_kernel, Variable x,
                                               const Assumptions *assumptions);
// Returns the family member of which `dist` is a truncation, or NULL unless there is one and `dist`
// is known only by its kernel.
const Distribution *dist_find_untruncated(const Distribution *dist);
// Returns the statement that `x` given `given` has the distribution `named`, truncated to its
// range.
const Message *dist_format_truncated(const Distribution *named, Variable x, const Message *given);
