// The hash-consing table, and the total order on nodes.
#include "expr/node.h"

#include "expr/rational.h"
#include "runtime/budget.h"
#include "runtime/error.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"

#include <string.h>

enum { MAX_DEPTH = 600, MAX_SIZE = 2000000, INITIAL_CAPACITY = 2048 };

// Open addressing. The collector does not scan `slots`, so the table's references are weak.
static struct {
    Expr *slots;
    // For each slot, 0 if it is empty, or else some bits of its hash. Most probes read only this,
    // which is small enough to stay in the processor's cache.
    uint8_t *tags;
    size_t capacity, count;
} table;

static uint64_t mix_hash(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0x9E3779B97F4A7C15U;
    return hash ^ (hash >> 29);
}

static uint64_t hash_leaf(const struct Node *leaf) {
    uint64_t hash = mix_hash(1, leaf->kind), bits;
    for (const char *c = leaf->name; c && *c; c++)
        hash = mix_hash(hash, (unsigned char)*c);
    switch (leaf->kind) {
    case EX_NUMBER:
        return mix_hash(mix_hash(hash, (uint64_t)leaf->rational[0]), (uint64_t)leaf->rational[1]);
    case EX_REAL:
        memcpy(&bits, &leaf->real, sizeof bits);
        return mix_hash(hash, bits);
    case EX_COLUMN:
        return mix_hash(hash, leaf->column->serial);
    case EX_SYMBOL:
        return mix_hash(mix_hash(hash, leaf->definition ? leaf->definition->hash : 0),
                        leaf->serial + leaf->is_indexed +
                            (leaf->subscript ? leaf->subscript->hash : 0));
    default:
        return hash;
    }
}

// `contents` is what follows the node `head`: its arguments, the value of a large number, or NULL.
static bool is_same_node(Expr e, const struct Node *head, const void *contents) {
    if (e->hash != head->hash || e->kind != head->kind || e->count != head->count)
        return false;
    if (contents && e->kind != EX_NUMBER)
        return e->function == head->function && !memcmp(e->args, contents, sizeof(Expr) * e->count);
    switch (e->kind) {
    case EX_NUMBER:
        return contents
                   ? mpq_equal(EX_GET_RATIONAL(e), contents)
                   : e->rational[0] == head->rational[0] && e->rational[1] == head->rational[1];
    case EX_REAL:
        return e->real == head->real;
    case EX_COLUMN:
        return e->column == head->column;
    default:
        return string_equals(e->name, head->name) && e->definition == head->definition &&
               e->subscript == head->subscript && e->serial == head->serial &&
               e->is_indexed == head->is_indexed;
    }
}

static uint8_t compute_tag(uint64_t hash) {
    return (uint8_t)(hash >> 56U | 1U);
}

static void insert_node(Expr e) {
    size_t slot = e->hash & (table.capacity - 1);
    while (table.tags[slot])
        slot = (slot + 1) & (table.capacity - 1);
    table.slots[slot] = e;
    table.tags[slot] = compute_tag(e->hash);
    table.count++;
}

// Removing an entry breaks the probe sequences through it, so the marked nodes that follow it in
// its run of occupied slots are reinserted. The scan starts after an empty slot, so each node moves
// to its old slot or an earlier one.
static void purge_unmarked_nodes(void) {
    size_t start = 0;
    while (table.tags[start])
        start++;
    bool is_after_removal = false;
    for (size_t k = 1; k <= table.capacity; k++) {
        size_t slot = (start + k) & (table.capacity - 1);
        if (!table.tags[slot]) {
            is_after_removal = false;
            continue;
        }
        Expr e = table.slots[slot];
        bool is_marked = heap_is_marked(e);
        if (is_marked && !is_after_removal)
            continue;
        is_after_removal = true;
        table.slots[slot] = NULL;
        table.tags[slot] = 0;
        table.count--;
        if (is_marked)
            insert_node(e);
    }
}

static void grow_table(void) {
    if (!table.slots) {
        heap_add_root(&table, sizeof table);
        heap_add_weak_table(purge_unmarked_nodes);
    }
    Expr *old = table.slots;
    size_t old_capacity = table.capacity;
    size_t capacity = old ? 2 * old_capacity : INITIAL_CAPACITY;
    // The table stays valid if this allocation fails.
    table.slots = heap_alloc_bytes(capacity * (sizeof(Expr) + sizeof *table.tags));
    table.tags = (uint8_t *)(table.slots + capacity);
    table.capacity = capacity;
    table.count = 0;
    for (size_t slot = 0; old && slot < old_capacity; slot++)
        if (old[slot])
            insert_node(old[slot]);
}

static Expr find_node(const struct Node *head, const void *contents) {
    if (2 * table.count >= table.capacity)
        grow_table();
    size_t mask = table.capacity - 1;
    uint8_t tag = compute_tag(head->hash);
    for (size_t slot = head->hash & mask; table.tags[slot]; slot = (slot + 1) & mask)
        if (table.tags[slot] == tag && is_same_node(table.slots[slot], head, contents))
            return table.slots[slot];
    return NULL;
}

Expr node_intern_leaf(struct Node leaf) {
    leaf.hash = hash_leaf(&leaf);
    Expr existing = find_node(&leaf, NULL);
    if (existing)
        return existing;
    struct Node *node = COPY(&leaf);
    node->size = node->depth = 1;
    if (leaf.name)
        node->name = string_copy(leaf.name, strlen(leaf.name));
    if (leaf.kind == EX_SYMBOL || leaf.kind == EX_COLUMN)
        node->symbol_mask = (uint64_t)1 << (leaf.hash >> 58);
    insert_node(node);
    budget_consume(2);
    return node;
}

static uint64_t hash_integer(uint64_t hash, const mpz_t integer) {
    const unsigned long largest_32_bit_prime = 4294967291U;
    return mix_hash(hash, mpz_fdiv_ui(integer, largest_32_bit_prime));
}

// Makes `copy` a read-only copy of `integer`, in memory that the collector owns.
static void copy_integer(mpz_t copy, const mpz_t integer) {
    size_t size = mpz_size(integer) * sizeof(mp_limb_t);
    mpz_roinit_n(copy, memcpy(heap_alloc_bytes(size), mpz_limbs_read(integer), size),
                 mpz_sgn(integer) * (mp_size_t)mpz_size(integer));
}

Expr node_intern_large_number(const mpq_t value) {
    struct Node head = {
        .kind = EX_NUMBER,
        .size = 1,
        .depth = 1,
        .rational = {LARGE_MARKER, mpz_cmp_ui(mpq_denref(value), 1) == 0 ? 1 : LARGE_MARKER}};
    head.hash = hash_integer(hash_integer(1, mpq_numref(value)), mpq_denref(value));
    Expr existing = find_node(&head, value);
    if (existing)
        return existing;
    struct Node *node = heap_copy(&head, sizeof head, sizeof head + sizeof(mpq_t));
    mpq_ptr stored = (void *)node->args;
    copy_integer(mpq_numref(stored), mpq_numref(value));
    copy_integer(mpq_denref(stored), mpq_denref(value));
    insert_node(node);
    budget_consume(2);
    return node;
}

// Integer powers and factorials of numbers remain unevaluated only if the result is too large.
static bool is_huge(Expr e) {
    if (e->kind == EX_POW)
        return ex_is_kind(e->args[0], EX_NUMBER) && ex_is_integer(e->args[1]);
    return ex_has_trait(e, TRAIT_GAMMA_PRODUCT) && e->function != FN_BETA &&
           ex_is_integer(e->args[0]) && ex_is_integer(ex_get_last_argument(e));
}

static void summarize_arguments(struct Node *node) {
    uint64_t size = 1;
    for (int k = 0; k < node->count; k++) {
        Expr arg = node->args[k];
        node->flags |= arg->flags;
        node->symbol_mask |= arg->symbol_mask;
        node->depth = arg->depth > node->depth ? arg->depth : node->depth;
        size += arg->size;
    }
    node->depth++;
    node->size = size > UINT32_MAX ? UINT32_MAX : (uint32_t)size;
    if (ex_is_reduction(node))
        node->flags = (node->flags & ~(unsigned)CONTAINS_INDEXED) | CONTAINS_REDUCTION;
    node->flags |=
        (ex_is_binder(node) ? CONTAINS_INTEGRAL : 0) | (is_huge(node) ? CONTAINS_HUGE : 0);
}

Expr node_intern_compound(ExprKind kind, Function function, int count, const Expr *args) {
    static const Expr no_args[1];
    struct Node head = {.kind = kind, .function = function, .count = count};
    head.hash = mix_hash(mix_hash(2, kind), function);
    for (int k = 0; k < count; k++)
        head.hash = mix_hash(head.hash, args[k]->hash);
    budget_consume(1 + count / 2);
    Expr existing = find_node(&head, count ? args : no_args);
    if (existing)
        return existing;
    struct Node *node = heap_copy(&head, sizeof head, sizeof head + sizeof(Expr) * count);
    for (int k = 0; k < count; k++)
        node->args[k] = args[k];
    summarize_arguments(node);
    if (node->depth > MAX_DEPTH || node->size > MAX_SIZE) {
        set_limit_error(
            "This formula exceeds the limit of %d subexpressions or %d levels of nesting.",
            MAX_SIZE, MAX_DEPTH);
        return ex_undefined("the formula is too large");
    }
    insert_node(node);
    budget_consume(2);
    return node;
}

Expr ex_aborted(void) {
    return ex_undefined("a subexpression could not be computed");
}

Expr node_find_undefined(int count, const Expr *args) {
    for (int k = 0; k < count; k++)
        if (!ex_is_valid(args[k]))
            return args[k] ? args[k] : ex_aborted();
    return NULL;
}

static int compare_unsigned(unsigned long a, unsigned long b) {
    return (a > b) - (a < b);
}

static int compare_symbols(Expr a, Expr b) {
    int order = strcmp(a->name, b->name);
    if (!order)
        order = compare_unsigned(a->is_indexed + 2 * a->serial, b->is_indexed + 2 * b->serial);
    if (!order && a->subscript != b->subscript)
        order = a->subscript && b->subscript ? ex_compare(a->subscript, b->subscript)
                                             : compare_unsigned(!b->subscript, !a->subscript);
    if (order || !a->definition || !b->definition)
        return order ? order : compare_unsigned(a->definition != NULL, b->definition != NULL);
    return ex_compare(a->definition, b->definition);
}

int ex_compare(Expr a, Expr b) {
    if (a == b)
        return 0;
    if (a->kind != b->kind)
        return compare_unsigned(a->kind, b->kind);
    if (ex_is_numeric(a))
        return number_compare(a, b);
    if (a->kind == EX_COLUMN)
        return compare_unsigned(a->column->serial, b->column->serial);
    if (a->name)
        return compare_symbols(a, b);
    if (a->function != b->function)
        return compare_unsigned(a->function, b->function);
    for (int k = 0; k < a->count && k < b->count; k++)
        if (a->args[k] != b->args[k])
            return ex_compare(a->args[k], b->args[k]);
    return compare_unsigned(a->count, b->count);
}
