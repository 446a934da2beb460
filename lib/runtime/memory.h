// Allocation from the system, and recovery from its failure.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Calls `callback`. If memory runs out during it, abandons it with longjmp and returns false. The
// first failed allocation only releases a reserve and sets memory_is_low, so that most computations
// stop at their next budget check instead. Outside memory_try, exhaustion ends the process.
bool memory_try(void (*callback)(void *data), void *data);
// Abandons the innermost memory_try, as a failed allocation does.
_Noreturn void memory_report_exhaustion(void);
// Returns whether an allocation has failed since the last call of memory_restore_reserve.
bool memory_is_low(void);
// Clears memory_is_low, and allocates the reserve if it is absent and memory allows.
void memory_restore_reserve(void);
// Work as realloc and calloc, but never return NULL: see memory_try.
void *memory_realloc(void *memory, size_t size);
void *memory_calloc(size_t count, size_t size);
