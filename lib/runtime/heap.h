// Garbage-collected memory. Blocks that are unreachable from the roots are freed between
// statements. Local variables need not be roots, because no collection runs during a statement.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Returns a zeroed block of `size` bytes that may contain pointers to other blocks. Never returns
// NULL.
void *heap_alloc(size_t size);
// Returns a zeroed block that is not scanned for pointers, for strings and arrays of doubles.
void *heap_alloc_bytes(size_t size);
// Returns a block of `size` bytes that starts with the first `used` bytes of `source`.
void *heap_copy(const void *source, size_t used, size_t size);
// Returns `items`, reallocated if necessary so that index `count` is valid. The array must have
// started as NULL and been grown only by this function.
void *heap_grow(void *items, size_t count, size_t item_size);

#define NEW(type) ((type *)heap_alloc(sizeof(type)))
#define NEW_ARRAY(type, count) ((type *)heap_alloc(sizeof(type) * (size_t)(count)))
#define NEW_DOUBLES(count) ((double *)heap_alloc_bytes(sizeof(double) * (size_t)(count)))
#define NEW_INTS(count) ((int *)heap_alloc_bytes(sizeof(int) * (size_t)(count)))
// Return a writable copy of a struct, or of an array with capacity for `extra` more elements.
#define COPY(...) heap_copy((__VA_ARGS__), sizeof *(__VA_ARGS__), sizeof *(__VA_ARGS__))
#define COPY_ARRAY(items, count, extra)                                                            \
    heap_copy((items), sizeof *(items) * (size_t)(count),                                          \
              sizeof *(items) * ((size_t)(count) + (size_t)(extra)))
// Appends to an array under construction. To extend a shared one, use COPY_ARRAY.
#define APPEND(items, count, ...)                                                                  \
    ((items) = heap_grow((items), (size_t)(count), sizeof *(items)),                               \
     (items)[(count)] = (__VA_ARGS__), (void)(count)++)
#define LENGTH(array) ((int)(sizeof(array) / sizeof *(array)))

// Registers the `size` bytes at `address` as a root, so that the blocks they point to stay
// allocated. For static caches.
void heap_add_root(void *address, size_t size);
// Registers `purge` to run after the mark phase of each collection, so that a weak table can remove
// unreachable entries.
void heap_add_weak_table(void (*purge)(void));
// Returns true if `block` will survive the current collection. Valid only in a `purge` callback.
bool heap_is_marked(const void *block);

// Run a collection, unconditionally or if the heap has grown enough. Call only between statements,
// when all live data is reachable from the roots.
void heap_collect(void);
void heap_collect_if_due(void);
// Return the bytes currently allocated, and the bytes allocated since the last collection.
size_t heap_get_bytes_in_use(void);
size_t heap_get_bytes_since_gc(void);
// Returns the cumulative bytes allocated by heap_alloc (not by heap_alloc_bytes).
size_t heap_get_total_allocated(void);
