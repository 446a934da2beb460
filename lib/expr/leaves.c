// The constructors of constants, symbols and columns.
#include "expr/node.h"
#include "runtime/heap.h"

typedef enum { PI, E, EULERGAMMA, INF, FALSE_VALUE, TRUE_VALUE, CONSTANT_COUNT } ConstantId;

static Expr get_constant(ConstantId id) {
    static const char *const names[] = {"pi", "e", "eulergamma", "inf", "false", "true"};
    static Expr cache[CONSTANT_COUNT];
    if (!cache[id]) {
        heap_add_root(cache, sizeof cache);
        cache[id] = node_intern_leaf((struct Node){
            .kind = EX_CONSTANT, .name = names[id], .flags = id == INF ? CONTAINS_INFINITY : 0});
    }
    return cache[id];
}

Expr ex_pi(void) {
    return get_constant(PI);
}

Expr ex_e(void) {
    return get_constant(E);
}

Expr ex_eulergamma(void) {
    return get_constant(EULERGAMMA);
}

Expr ex_inf(void) {
    return get_constant(INF);
}

Expr ex_minus_inf(void) {
    return node_intern_compound(EX_MUL, 0, 2, (Expr[]){ex_int(-1), ex_inf()});
}

Expr ex_bool(bool value) {
    return get_constant(value ? TRUE_VALUE : FALSE_VALUE);
}

Expr ex_undefined(const char *reason) {
    return node_intern_leaf((struct Node){.kind = EX_UNDEFINED, .name = reason});
}

static Expr create_symbol(const char *name, Expr definition, unsigned long serial,
                          bool is_indexed) {
    struct Node leaf = {EX_SYMBOL, .name = name, .definition = definition, .serial = serial,
                        .is_indexed = is_indexed};
    leaf.flags = CONTAINS_SYMBOL | (is_indexed ? CONTAINS_INDEXED : 0);
    return node_intern_leaf(leaf);
}

Expr ex_symbol(const char *name) {
    return create_symbol(name, NULL, 0, false);
}

Expr ex_indexed_symbol(const char *name) {
    return create_symbol(name, NULL, 0, true);
}

Expr ex_subscripted_symbol(const char *name, Expr subscript) {
    return node_intern_leaf((struct Node){EX_SYMBOL, .flags = CONTAINS_SYMBOL | CONTAINS_INDEXED,
                                          .name = name, .subscript = subscript,
                                          .is_indexed = true});
}

// The symbol takes the name of the first symbol in `definition`, so that it sorts next to it.
Expr ex_transformed_symbol(Expr definition) {
    Expr leaf = definition;
    while (leaf->count)
        leaf = leaf->args[leaf->args[0]->flags & CONTAINS_SYMBOL ? 0 : leaf->count - 1];
    return create_symbol(leaf->name ? leaf->name : "coordinate", definition, 0, false);
}

Expr ex_dummy_symbol(const char *name) {
    static unsigned long last_serial;
    return create_symbol(name, NULL, ++last_serial, false);
}

Expr ex_column(const Column *column) {
    unsigned flags = CONTAINS_INDEXED | CONTAINS_COLUMN;
    return node_intern_leaf(
        (struct Node){EX_COLUMN, .name = column->name, .flags = flags, .column = column});
}
