// A conservative mark-and-sweep collector. Small blocks are cells in pages with a fixed cell size;
// each large block has its own page. Unused memory is poisoned, so that AddressSanitizer detects
// overruns and missing roots.
#include "runtime/heap.h"

#include "runtime/host.h"
#include "runtime/memory.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#ifndef __has_feature
#define __has_feature(name) 0
#endif
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
#include <sanitizer/asan_interface.h>
enum { GUARD_BYTES = 16 };
#else
#define ASAN_POISON_MEMORY_REGION(address, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(address, size) ((void)0)
enum { GUARD_BYTES = 0 };
#endif

enum {
    ALIGNMENT = 16,
    MAX_CELL_BYTES = 512,
    PAGE_BYTES = 8192,
    HUGE_PAGE_BYTES = 2 << 20,
    MAX_ROOTS = 256,
    MAX_WEAK_TABLES = 32,
    MIN_GROWTH_BYTES = 2 << 20,
    MAX_SMALL_GROWTH_BYTES = 16 << 20,
    // Each entry of the cache of pages is for this many bytes of addresses, so it covers 128 MB.
    CACHED_PAGE_COUNT = 1 << 16,
    CACHE_ENTRY_BYTES = PAGE_BYTES / 4,
    RECIPROCAL_BITS = 24, // makes a quotient exact, since PAGE_BYTES·MAX_CELL_BYTES is below 2²⁴
    STOP_POLL_CELLS = 1 << 16, // visiting this many takes about 10 ms
};

typedef enum { FREE, IN_USE, MARKED } CellState;

typedef struct HeapPage {
    char *cells;
    size_t cell_size, cell_count;
    size_t cursor; // every cell below this index is in use
    bool has_pointers;
    uint32_t reciprocal; // of `cell_size`, in fixed point; 0 for a large block
    struct HeapPage *next_available;
    unsigned char states[];
} HeapPage;

typedef struct {
    void **items;
    size_t count, capacity;
} PointerStack;

typedef struct {
    const void *address;
    size_t size;
} HeapRoot;

// The state of the collector. All sessions share it, since expressions are hash-consed.
static struct {
    PointerStack pages;                  // sorted by address during a collection
    uintptr_t min_address, address_span; // of the pages, during a collection
    HeapPage *available_pages[2][MAX_CELL_BYTES / ALIGNMENT + 1]; // by has_pointers and cell size
    HeapRoot roots[MAX_ROOTS];
    void (*weak_tables[MAX_WEAK_TABLES])(void);
    int root_count, weak_table_count;
    bool has_unscanned_cells; // the mark stack could not grow, so some marked cells are unscanned
    bool is_optional, is_abandoned; // of the current collection
    size_t visited_count;           // of cells, for polling the stop button
    size_t bytes_in_use, bytes_after_collection, total_allocated;
} heap;

// Ensures capacity for two more items. Returns false if `reallocate` fails.
static bool stack_reserve(PointerStack *stack, void *(*reallocate)(void *memory, size_t size)) {
    if (stack->count + 2 <= stack->capacity)
        return true;
    size_t capacity = stack->capacity ? 2 * stack->capacity : 1024;
    void **items = reallocate(stack->items, capacity * sizeof(void *));
    if (items)
        *stack = (PointerStack){items, stack->count, capacity};
    return items;
}

// Without huge pages, page faults take 10% of the time to read a column of 10⁶ values.
static void request_huge_pages(char *memory, size_t size) {
#ifdef MADV_HUGEPAGE
    size_t skipped = -(uintptr_t)memory % HUGE_PAGE_BYTES;
    if (size >= skipped + HUGE_PAGE_BYTES)
        madvise(memory + skipped, size - skipped, MADV_HUGEPAGE);
#endif
}

static HeapPage *create_page(size_t cell_size, bool has_pointers) {
    size_t count = cell_size > MAX_CELL_BYTES ? 1 : PAGE_BYTES / cell_size;
    size_t header = (sizeof(HeapPage) + count + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    stack_reserve(&heap.pages, memory_realloc);
    HeapPage *page = memory_calloc(1, header + count * cell_size);
    *page = (HeapPage){(char *)page + header, cell_size, count, .has_pointers = has_pointers};
    page->reciprocal = count > 1 ? (1U << RECIPROCAL_BITS) / (uint32_t)cell_size + 1 : 0;
    request_huge_pages(page->cells, cell_size);
    ASAN_POISON_MEMORY_REGION(page->cells, count * cell_size);
    heap.pages.items[heap.pages.count++] = page;
    return page;
}

// Returns a page whose `cursor` is the index of a free cell.
static HeapPage *find_available_page(size_t cell_size, bool has_pointers) {
    if (cell_size > MAX_CELL_BYTES)
        return create_page(cell_size, has_pointers);
    HeapPage **first = &heap.available_pages[has_pointers][cell_size / ALIGNMENT];
    for (HeapPage *page = *first; page; page = *first = page->next_available)
        for (; page->cursor < page->cell_count; page->cursor++)
            if (page->states[page->cursor] == FREE)
                return page;
    return *first = create_page(cell_size, has_pointers);
}

// Free cells are kept zeroed. A cell has at least one byte beyond `size`, so that a pointer one
// past the end of a block keeps it reachable.
static void *allocate_cell(size_t size, bool has_pointers) {
    if (size > SIZE_MAX / 2)
        memory_report_exhaustion();
    size_t cell_size = (size + GUARD_BYTES + ALIGNMENT) / ALIGNMENT * ALIGNMENT;
    HeapPage *page = find_available_page(cell_size, has_pointers);
    char *cell = page->cells + page->cursor * cell_size;
    page->states[page->cursor++] = IN_USE;
    ASAN_UNPOISON_MEMORY_REGION(cell, size);
    heap.bytes_in_use += cell_size;
    heap.total_allocated += has_pointers ? cell_size : 0;
    return cell;
}

void *heap_alloc(size_t size) {
    return allocate_cell(size, true);
}

void *heap_alloc_bytes(size_t size) {
    return allocate_cell(size, false);
}

void *heap_copy(const void *source, size_t used, size_t size) {
    void *copy = heap_alloc(size);
    return used ? memcpy(copy, source, used) : copy;
}

// The capacity is implied by `count`: 4, then each power of two.
void *heap_grow(void *items, size_t count, size_t item_size) {
    if (!items)
        return heap_alloc(4 * item_size);
    bool full = count >= 4 && (count & (count - 1)) == 0;
    return full ? heap_copy(items, count * item_size, 2 * count * item_size) : items;
}

void heap_add_root(void *address, size_t size) {
    for (int k = 0; k < heap.root_count; k++)
        if (heap.roots[k].address == address)
            return;
    if (heap.root_count == MAX_ROOTS)
        abort();
    heap.roots[heap.root_count++] = (HeapRoot){address, size};
}

void heap_add_weak_table(void (*purge)(void)) {
    if (heap.weak_table_count == MAX_WEAK_TABLES)
        abort();
    heap.weak_tables[heap.weak_table_count++] = purge;
}

static bool page_contains(const HeapPage *page, uintptr_t address) {
    return address - (uintptr_t)page->cells < page->cell_size * page->cell_count;
}

// Returns the index of the last page that starts at or before `address`.
static uint32_t search_pages(uintptr_t address) {
    // The comparison is unpredictable, so the binary search is written without a branch.
    void *const *first = heap.pages.items;
    for (size_t count = heap.pages.count; count > 1; count -= count / 2)
        first += (uintptr_t)first[count / 2] <= address ? count / 2 : 0;
    return (uint32_t)(first - heap.pages.items);
}

static inline HeapPage *find_containing_page(uintptr_t address) {
    // An entry may be stale or be that of another address, so it is always checked.
    static uint32_t cached_indices[CACHED_PAGE_COUNT];
    if (address - heap.min_address >= heap.address_span)
        return NULL;
    uint32_t *index = &cached_indices[address / CACHE_ENTRY_BYTES % CACHED_PAGE_COUNT];
    if (*index < heap.pages.count && page_contains(heap.pages.items[*index], address))
        return heap.pages.items[*index];
    HeapPage *page = heap.pages.items[ *index = search_pages(address)];
    return page_contains(page, address) ? page : NULL;
}

static size_t get_cell_index(const HeapPage *page, uintptr_t address) {
    return (address - (uintptr_t)page->cells) * page->reciprocal >> RECIPROCAL_BITS;
}

// Counts one visit to a cell, and abandons an optional collection if the host's stop button is
// pressed.
static void poll_stop_button(void) {
    if (++heap.visited_count % STOP_POLL_CELLS != 0 || !heap.is_optional)
        return;
    const PrioriHost *host = host_get_current();
    heap.is_abandoned |= host->is_stop_requested && host->is_stop_requested(host->data);
}

bool heap_is_marked(const void *block) {
    // An abandoned collection frees nothing, so the rest of a purge has nothing to remove.
    if (heap.is_abandoned)
        return true;
    poll_stop_button();
    const HeapPage *page = find_containing_page((uintptr_t)block);
    return page && page->states[get_cell_index(page, (uintptr_t)block)] == MARKED;
}

// AddressSanitizer is disabled because this reads entire cells, including poisoned padding.
__attribute__((no_sanitize_address)) static void
mark_referenced_cells(const void *memory, size_t size, PointerStack *pending) {
    typedef uintptr_t __attribute__((may_alias)) Word;
    const Word *words = memory;
    for (size_t k = 0; k < size / sizeof(Word); k++) {
        HeapPage *page = find_containing_page(words[k]);
        size_t index = page ? get_cell_index(page, words[k]) : 0;
        if (!page || page->states[index] != IN_USE)
            continue;
        page->states[index] = MARKED;
        if (page->has_pointers && stack_reserve(pending, realloc)) {
            pending->items[pending->count++] = page->cells + index * page->cell_size;
            pending->items[pending->count++] = page;
        } else {
            heap.has_unscanned_cells |= page->has_pointers;
        }
    }
}

static void mark_cells_reachable_from(const void *memory, size_t size, PointerStack *pending) {
    mark_referenced_cells(memory, size, pending);
    while (pending->count && !heap.is_abandoned) {
        const HeapPage *page = pending->items[--pending->count];
        const char *cell = pending->items[--pending->count];
        mark_referenced_cells(cell, page->cell_size, pending);
        poll_stop_button();
    }
}

// Must complete even when no memory is free, so it rescans the heap if the mark stack overflows.
static void mark_reachable_cells(void) {
    PointerStack pending = {0};
    for (int k = 0; k < heap.root_count; k++)
        mark_cells_reachable_from(heap.roots[k].address, heap.roots[k].size, &pending);
    while (heap.has_unscanned_cells && !heap.is_abandoned) {
        heap.has_unscanned_cells = false;
        for (size_t k = 0; k < heap.pages.count; k++) {
            const HeapPage *page = heap.pages.items[k];
            for (size_t index = 0; page->has_pointers && index < page->cell_count; index++)
                if (page->states[index] == MARKED)
                    mark_cells_reachable_from(page->cells + index * page->cell_size,
                                              page->cell_size, &pending);
        }
    }
    free(pending.items);
}

static void clear_marks(void) {
    heap.has_unscanned_cells = false;
    for (size_t k = 0; k < heap.pages.count; k++) {
        HeapPage *page = heap.pages.items[k];
        for (size_t index = 0; index < page->cell_count; index++)
            page->states[index] = page->states[index] == FREE ? FREE : IN_USE;
    }
}

static void sweep_page(HeapPage *page) {
    for (size_t k = 0; k < page->cell_count; k++) {
        char *cell = page->cells + k * page->cell_size;
        if (page->states[k] == IN_USE) {
            ASAN_UNPOISON_MEMORY_REGION(cell, page->cell_size);
            memset(cell, 0, page->cell_size);
            ASAN_POISON_MEMORY_REGION(cell, page->cell_size);
        }
        page->states[k] = page->states[k] == MARKED ? IN_USE : FREE;
        heap.bytes_in_use += page->states[k] == IN_USE ? page->cell_size : 0;
    }
    if (page->cell_size <= MAX_CELL_BYTES) {
        HeapPage **first = &heap.available_pages[page->has_pointers][page->cell_size / ALIGNMENT];
        page->cursor = 0;
        page->next_available = *first;
        *first = page;
    }
}

static void sweep_heap(void) {
    size_t kept = 0;
    heap.bytes_in_use = 0;
    memset(heap.available_pages, 0, sizeof heap.available_pages);
    for (size_t k = 0; k < heap.pages.count; k++) {
        HeapPage *page = heap.pages.items[k];
        if (memchr(page->states, MARKED, page->cell_count)) {
            sweep_page(page);
            heap.pages.items[kept++] = page;
        } else {
            free(page);
        }
    }
    heap.pages.count = kept;
}

static int compare_addresses(const void *a, const void *b) {
    uintptr_t x = (uintptr_t) * (void *const *)a, y = (uintptr_t) * (void *const *)b;
    return (x > y) - (x < y);
}

static void collect_garbage(bool is_optional) {
    if (!heap.pages.count)
        return;
    qsort(heap.pages.items, heap.pages.count, sizeof(void *), compare_addresses);
    const HeapPage *last = heap.pages.items[heap.pages.count - 1];
    heap.min_address = (uintptr_t)heap.pages.items[0];
    heap.address_span =
        (uintptr_t)last->cells + last->cell_size * last->cell_count - heap.min_address;
    heap.is_optional = is_optional;
    heap.is_abandoned = false;
    heap.visited_count = 0;
    mark_reachable_cells();
    // Once one weak table has lost entries, all must be purged, since the others may refer to them.
    bool is_marking_complete = !heap.is_abandoned;
    for (int k = 0; is_marking_complete && k < heap.weak_table_count; k++)
        heap.weak_tables[k]();
    if (heap.is_abandoned) {
        clear_marks();
        return;
    }
    sweep_heap();
    heap.bytes_after_collection = heap.bytes_in_use;
}

void heap_collect(void) {
    collect_garbage(false);
}

// Returns the bytes that may be allocated between collections. Each one scans the live bytes, so a
// small heap may grow by a larger factor than a large one can afford.
static size_t get_allowed_growth(void) {
    size_t live = heap.bytes_after_collection, small_growth = 3 * live;
    small_growth = small_growth < MAX_SMALL_GROWTH_BYTES ? small_growth : MAX_SMALL_GROWTH_BYTES;
    return small_growth > MIN_GROWTH_BYTES + live / 2 ? small_growth : MIN_GROWTH_BYTES + live / 2;
}

void heap_collect_if_due(void) {
    if (memory_is_low() || heap_get_bytes_since_gc() > get_allowed_growth())
        collect_garbage(!memory_is_low());
}

size_t heap_get_bytes_in_use(void) {
    return heap.bytes_in_use;
}

size_t heap_get_bytes_since_gc(void) {
    return heap.bytes_in_use - heap.bytes_after_collection;
}

size_t heap_get_total_allocated(void) {
    return heap.total_allocated;
}
