#include "random_formula.h"

#include "runtime/heap.h"
#include "support.h"

static int draw_index(uint64_t *state, int count) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (int)((*state >> 33) % (unsigned)count);
}

static Expr generate_leaf(uint64_t *state) {
    static const char *const leaves[] = {"a",  "a",   "p",     "p",     "x",     "n",     "1", "2",
                                         "-3", "1/2", "1 - p", "a + 1", "p - 1", "x - a", "pi"};
    return build_expr(leaves[draw_index(state, LENGTH(leaves))]);
}

static Expr generate_tree(uint64_t *state, int depth) {
    static const Function functions[] = {FN_LOG,   FN_LOG,  FN_ABS,  FN_SIN, FN_COS,
                                         FN_EXPIT, FN_TANH, FN_ATAN, FN_COSH};
    static const char *const powers[] = {"2", "-1", "-2", "3", "1/2", "-1/2", "a", "n", "a - 1"};
    if (!depth)
        return generate_leaf(state);
    int kind = draw_index(state, 12);
    Expr first = generate_tree(state, kind >= 10 ? 0 : depth - 1);
    if (kind < 4)
        return (kind < 2 ? ex_add : ex_sub)(first, generate_tree(state, depth - 1));
    if (kind < 7)
        return (kind < 6 ? ex_mul : ex_div)(first, generate_tree(state, draw_index(state, depth)));
    if (kind < 9)
        return ex_pow(first, build_expr(powers[draw_index(state, LENGTH(powers))]));
    if (kind == 9)
        return ex_call1(functions[draw_index(state, LENGTH(functions))], first);
    if (kind == 10)
        return ex_exp(first);
    return ex_call1(FN_GAMMA, ex_add(ex_symbol("a"), ex_int(draw_index(state, 3))));
}

Expr generate_random_formula(unsigned seed) {
    uint64_t state = seed * 0x9E3779B97F4A7C15U + 1;
    Expr e;
    do
        e = generate_tree(&state, 2 + (int)(seed % 3));
    while (!ex_is_valid(e) || (e->flags & CONTAINS_INFINITY));
    return e;
}

const Assumptions *create_random_formula_assumptions(void) {
    return build_assumptions("a > 0; p in (0, 1); n in 1..inf");
}
