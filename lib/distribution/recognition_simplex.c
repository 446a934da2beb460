// Recognises a Dirichlet kernel: a product of powers of proportions that sum to 1.
#include "algebra/collect.h"
#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "distribution/recognition.h"
#include "distribution/vector_families.h"
#include "runtime/heap.h"

// Returns 1 plus the exponent of each of `proportions` and of the implicit last one. Returns an
// empty list if `logs` has any other term.
static ExprList extract_concentrations(LinearCombination logs, ExprList proportions) {
    Expr all = vector_append_remainder(proportions, ex_int(1));
    ExprList weights = {all->count, NEW_ARRAY(Expr, all->count)}, expanded = {0};
    for (int k = 0; k < all->count; k++) {
        exprs_add(&expanded, ex_expand(all->args[k]));
        weights.items[k] = ex_int(1);
    }
    for (int k = 0; k < logs.parts.count; k++) {
        Expr part = logs.parts.items[k];
        int index =
            ex_is_call(part, FN_LOG) ? exprs_find_index(expanded, ex_expand(part->args[0])) : -1;
        if (index < 0)
            return (ExprList){0};
        weights.items[index] = ex_add(weights.items[index], logs.coefficients.items[k]);
    }
    return weights;
}

KernelRecognition recognize_simplex_kernel(Expr log_kernel, int count, const Variable *variables,
                                           const Assumptions *assumptions) {
    if (!ex_is_valid(log_kernel) || !is_simplex(count, variables))
        return (KernelRecognition){0};
    ExprList proportions = get_variable_symbols(count, variables);
    Expr varying, log_integral = ex_split_terms(distribute_in_symbols(log_kernel, proportions),
                                                proportions, &varying);
    LinearCombination logs = collect_coefficients(varying, proportions, assumptions);
    ExprList weights = extract_concentrations(logs, proportions);
    Expr condition = ex_bool(true);
    for (int k = 0; k < weights.count; k++) {
        Expr positive = ex_less(ex_int(0), weights.items[k]);
        Truth truth = decide_condition(positive, assumptions);
        if (truth == NO)
            return (KernelRecognition){0};
        condition = truth == YES ? condition : ex_and(condition, positive);
        log_integral = ex_add(log_integral, ex_call1(FN_LGAMMA, weights.items[k]));
    }
    assumptions = assumptions_add(assumptions, condition);
    const Distribution *named =
        weights.count ? dist_create_dirichlet(exprs_to_expr(weights), proportions, assumptions)
                      : NULL;
    if (!named)
        return (KernelRecognition){0};
    const Message *reason = format_message("each of the Dirichlet's weights is positive");
    const Distribution *dist = dist_replace_propriety(named, create_propriety(condition, reason));
    Expr log_gamma_total = ex_call1(FN_LGAMMA, ex_add_list(weights));
    return (KernelRecognition){dist, ex_sub(ex_add(log_integral, logs.constant), log_gamma_total)};
}
