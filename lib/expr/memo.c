#include "expr/memo.h"

#include "runtime/error.h"
#include "runtime/heap.h"

#include <string.h>

static size_t find_slot(const ExprMemo *memo, Expr key) {
    size_t slot = key->hash & (memo->capacity - 1);
    while (memo->keys[slot] && memo->keys[slot] != key)
        slot = (slot + 1) & (memo->capacity - 1);
    return slot;
}

Expr memo_get(const ExprMemo *memo, Expr key) {
    return memo->count ? memo->values[find_slot(memo, key)] : NULL;
}

Expr memo_put(ExprMemo *memo, Expr key, Expr value) {
    if (2 * memo->count >= memo->capacity) {
        ExprMemo old = *memo;
        memo->capacity = old.capacity ? 4 * old.capacity : 16;
        memo->keys = NEW_ARRAY(Expr, 2 * memo->capacity);
        memo->values = memo->keys + memo->capacity;
        memo->count = 0;
        for (size_t slot = 0; slot < old.capacity; slot++)
            if (old.keys[slot])
                memo_put(memo, old.keys[slot], old.values[slot]);
    }
    size_t slot = find_slot(memo, key);
    memo->count += !memo->keys[slot];
    memo->keys[slot] = key;
    return memo->values[slot] = value;
}

typedef struct {
    const void *operation, *context;
    Expr key, value;
} CacheEntry;

// Kept small so that page faults on the cache add little to the time of a short run.
enum { CACHE_SIZE = 4096 };
static CacheEntry cache[CACHE_SIZE];

static CacheEntry *get_cache_entry(const void *operation, Expr key, const void *context) {
    // Address randomisation leaves the offset in a page unchanged, so every run evicts the same
    // entries.
    enum { PAGE_BYTES = 4096 };
    uint64_t salt =
        ((uintptr_t)operation % PAGE_BYTES * PAGE_BYTES + (uintptr_t)context % PAGE_BYTES) *
        0x9E3779B97F4A7C15U;
    return &cache[(key->hash ^ (salt >> 32)) % CACHE_SIZE];
}

static void clear_cache(void) {
    memset(cache, 0, sizeof cache);
}

Expr cache_get(const void *operation, Expr key, const void *context) {
    const CacheEntry *entry = get_cache_entry(operation, key, context);
    bool found = entry->key == key && entry->operation == operation && entry->context == context;
    return found ? entry->value : NULL;
}

Expr cache_put(const void *operation, Expr key, const void *context, Expr value) {
    static bool registered;
    if (!registered)
        heap_add_weak_table(clear_cache);
    registered = true;
    // After a limit error or Ctrl-C, `value` is incomplete: discard it, and also any placeholder
    // stored when the operation began.
    bool is_complete = !(error_get_current()->kind & (ERROR_LIMIT | ERROR_INTERRUPT));
    *get_cache_entry(operation, key, context) =
        is_complete ? (CacheEntry){operation, context, key, value} : (CacheEntry){0};
    return value;
}
