#include "numeric/optimize/subsample.h"

#include "expr/traversal.h"
#include "numeric/optimize/critical_points.h"

enum { MIN_REDUCTION_FACTOR = 8 };

static Expr subsample_sum(Expr e, void *context) {
    size_t kept = *(size_t *)context;
    size_t total = ex_is_call(e, FN_SUM) && (e->flags & CONTAINS_SYMBOL) ? get_max_row_count(e) : 0;
    return total > kept ? ex_mul(ex_fraction((long)total, (long)kept), subsample_columns(e, kept))
                        : e;
}

Program *program_compile_subsampled(Expr kernel, size_t row_count, ExprList inputs) {
    if (get_max_row_count(kernel) <= MIN_REDUCTION_FACTOR * row_count)
        return NULL;
    return program_compile_log(ex_rewrite(kernel, subsample_sum, &row_count), inputs.count,
                               inputs.items);
}
