// An attempt under a lowered budget that does only algebra. Unlike one of runtime/budget.h, it
// cannot leave a cached density incomplete, so exhausting its budget keeps the caches valid.
#pragma once

#include <stdbool.h>

typedef struct {
    long outer_limit, abort_count;
} SymbolicAttempt;

// Like budget_begin_attempt and budget_end_attempt.
SymbolicAttempt budget_begin_symbolic_attempt(long units);
bool budget_end_symbolic_attempt(SymbolicAttempt attempt);

// Resets error_get_abort_count to the earlier value `count`. It is for budget.c only.
void error_restore_abort_count(long count);
