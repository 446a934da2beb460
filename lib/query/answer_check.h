// The last check on an answer: it must lie in the range that its definition allows. The check is
// independent of the method that computed it. A formula is checked at a few values of its symbols,
// including the bounds that they can attain.
#pragma once

#include "distribution/distribution.h"

typedef enum {
    ANSWER_PROBABILITY,
    ANSWER_NONNEGATIVE, // a variance, standard deviation or density
    ANSWER_CORRELATION,
    ANSWER_LOCATION, // a mean, mode or quantile, which is between the bounds of the quantity
    ANSWER_INTERVAL, // an ordered pair of locations, or a list of such pairs
    ANSWER_REAL,
} AnswerKind;

// Returns `value`, which may be NULL or a list. Sets an ERROR_UNABLE that names it as `description`
// and returns NULL if it is found to lie outside the closure of `bounds`.
Expr require_within(Expr value, Range bounds, const char *description,
                    const Assumptions *assumptions);
// Applies require_within to `value`, an answer of this `kind` about `quantity` under `dist`.
// `assumptions` are added to those of `dist`, which may be NULL.
Expr check_answer(Expr value, AnswerKind kind, const Distribution *dist, Expr quantity,
                  const Assumptions *assumptions);
