#include "distribution/aggregation.h"

#include "algebra/simplify.h"
#include "distribution/factorization.h"
#include "distribution/vector_families.h"
#include "runtime/error.h"

static Expr expand_sum(Expr e) {
    return e->kind == EX_ADD ? ex_expand(e) : e;
}

Expr minimize_used_parts(Expr e, ExprList parts, Expr total) {
    Expr rest = ex_sub(total, ex_add_list(parts)), best = e;
    for (int i = 0; i + 1 < parts.count && exprs_select_used(parts, best).count > 1; i++) {
        Expr rewritten = ex_substitute(e, parts.items[i], ex_add(rest, parts.items[i]));
        rewritten = ex_rewrite_nodes(rewritten, expand_sum);
        if (exprs_select_used(parts, rewritten).count < exprs_select_used(parts, best).count)
            best = rewritten;
    }
    return best;
}

// If the last factor of `*joint` is a Dirichlet, replaces it by Beta factors for the proportions
// that the list `*formulas` uses, and rewrites that list.
static void split_last_dirichlet(Factorization *joint, Expr *formulas) {
    int last = joint->count - 1;
    const Distribution *betas =
        last >= 0 ? factorize_dirichlet(joint->factors[last], formulas) : NULL;
    if (betas)
        *joint = factorization_replace(*joint, last, betas);
}

const Distribution *aggregate_categories(const Distribution *dist, Expr *e) {
    const Distribution *last =
        dist->kind == DIST_PRODUCT ? dist->factors[dist->factor_count - 1] : dist;
    if (last->dimension < 2 || dist_get_family(last) != get_multinomial_family() || !*e)
        return dist;
    Expr trials = last->arguments[0], rest = ex_int(1);
    ExprList counts = exprs_copy_and_add(dist_get_symbols(last), ex_dummy_symbol("last"));
    Expr shortest = minimize_used_parts(*e, counts, trials);
    ExprList used = exprs_select_used(counts, shortest), items = {0};
    if (used.count == 0 || used.count >= last->dimension)
        return dist;
    for (int k = 0; k < used.count; k++)
        exprs_add(&items, last->arguments[1]->args[exprs_find_index(counts, used.items[k])]);
    Expr formulas = exprs_to_expr(exprs_copy_and_add(items, shortest));
    Factorization joint = dist_split_product(dist);
    joint = factorization_replace(joint, joint.count - 1, NULL);
    split_last_dirichlet(&joint, &formulas);
    for (int k = 0; k < used.count && ex_is_call(formulas, FN_LIST); k++) {
        factorization_append_family(&joint, "Binomial", trials, ex_div(formulas->args[k], rest),
                                    used.items[k]);
        trials = ex_sub(trials, used.items[k]);
        rest = ex_sub(rest, formulas->args[k]);
    }
    if (has_error() || !ex_is_call(formulas, FN_LIST)) {
        error_recover_from(ERRORS_REJECTED);
        return dist;
    }
    *e = formulas->args[used.count];
    return factorization_to_dist(joint);
}
