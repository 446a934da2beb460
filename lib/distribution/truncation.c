#include "distribution/truncation.h"

#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "distribution/recognition.h"
#include "runtime/error.h"
#include "runtime/heap.h"

const Distribution *recognize_truncated_kernel(Expr log_kernel, Variable x,
                                               const Assumptions *assumptions) {
    const Range supports[] = {make_unit_range(), make_positive_range(), make_real_range()};
    for (int k = 0; k < LENGTH(supports) && !x.range.is_integer; k++) {
        Expr is_subset = ex_and(ex_less_equal(supports[k].lo, x.range.lo),
                                ex_less_equal(x.range.hi, supports[k].hi));
        if (range_has_same_bounds(x.range, supports[k]) || !is_proved(is_subset, assumptions))
            continue;
        const Distribution *named =
            recognize_kernel(log_kernel, (Variable){x.symbol, supports[k]}, assumptions).dist;
        error_recover_from(ERRORS_REJECTED);
        if (named && named->propriety.finite != NO)
            return named;
    }
    return NULL;
}

const Distribution *dist_find_untruncated(const Distribution *dist) {
    return dist->kind == DIST_KERNEL && dist->dimension == 1
               ? recognize_truncated_kernel(build_expanded_log(dist->kernel, dist->assumptions),
                                            dist->variables[0], dist->assumptions)
               : NULL;
}

const Message *dist_format_truncated(const Distribution *named, Variable x, const Message *given) {
    return format_message("%p, truncated to %p", dist_format_named(named, given),
                          range_format_condition(x.range, x.symbol));
}
