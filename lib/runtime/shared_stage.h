// A stage of a metered attempt that all questions about one model share. It has a budget of its
// own, so whether it exceeds that does not depend on the question. Once it has, it ends any later
// metered attempt at once, with the same outcome. Outside metered attempts, it has no effect.
#pragma once

#include <stdbool.h>

typedef struct {
    const void *key;
    long outer_limit;
} SharedStage;

// Begins the stage that the heap object `key` identifies. If it is known to exceed its budget, sets
// the limit error.
SharedStage budget_begin_shared_stage(const void *key);
// Ends `stage`. If it exceeded its budget, the enclosing attempt is exhausted.
void budget_end_shared_stage(SharedStage stage);
