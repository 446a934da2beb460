#include "expr/lists.h"

bool exprs_has(ExprList list, Expr e) {
    return exprs_find_index(list, e) >= 0;
}

void exprs_add_missing(ExprList *list, ExprList more) {
    for (int k = 0; k < more.count; k++)
        exprs_add_unique(list, more.items[k]);
}

ExprList exprs_subtract(ExprList list, ExprList removed) {
    ExprList kept = {0};
    for (int k = 0; k < list.count; k++)
        if (!exprs_has(removed, list.items[k]))
            exprs_add(&kept, list.items[k]);
    return kept;
}

ExprList exprs_select_used(ExprList list, Expr e) {
    ExprList used = {0};
    for (int k = 0; k < list.count; k++)
        if (ex_contains(e, list.items[k]))
            exprs_add(&used, list.items[k]);
    return used;
}

ExprList exprs_create_dummies(int count, const char *name) {
    ExprList dummies = {0};
    while (dummies.count < count)
        exprs_add(&dummies, ex_dummy_symbol(name));
    return dummies;
}

Expr exprs_to_expr(ExprList list) {
    return ex_list(list.count, list.items);
}

Expr ex_substitute_list(Expr e, ExprList from, ExprList to) {
    return ex_substitute_all(e, from.count, from.items, to.items);
}

Expr ex_select_terms(Expr e, ExprList symbols) {
    ex_split_terms(e, symbols, &e);
    return e;
}

bool range_depends_on_any(Range range, ExprList symbols) {
    return ex_contains_any(range.lo, symbols) || ex_contains_any(range.hi, symbols);
}
