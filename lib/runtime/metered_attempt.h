// An attempt under a lowered budget that also counts the work of searches in interval arithmetic.
#pragma once

#include "runtime/budget.h"

// Like budget_begin_attempt and budget_end_attempt, with metering enabled in between if
// `is_metered`.
static inline long budget_begin_metered_attempt(long units, bool is_metered) {
    budget_set_work_metering(is_metered);
    return budget_begin_attempt(units);
}

static inline bool budget_end_metered_attempt(long outer_limit) {
    budget_set_work_metering(false);
    return budget_end_attempt(outer_limit);
}
