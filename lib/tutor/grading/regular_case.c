#include "tutor/grading/regular_case.h"

#include "decision/loss.h"
#include "distribution/family_definition.h"
#include "expr/traversal.h"
#include "inference/exact/posterior.h"
#include "interp/queries.h"
#include "interp/query_target.h"
#include "query/query.h"

static bool is_degenerate(Expr value, bool allows_finite) {
    return !ex_is_valid(value) || ex_is_infinite(value) || value == family_get_undefined_symbol() ||
           (allows_finite && ex_is_closed(value));
}

// Appends each case of `e` that is not degenerate to `formulas`, and its condition to `conditions`.
static void collect_cases(Expr e, Expr condition, bool allows_finite, ExprList *formulas,
                          ExprList *conditions) {
    if (ex_is_call(e, FN_IF)) {
        collect_cases(e->args[1], ex_and(condition, e->args[0]), allows_finite, formulas,
                      conditions);
        collect_cases(e->args[2], ex_and(condition, ex_not(e->args[0])), allows_finite, formulas,
                      conditions);
    } else if (!is_degenerate(e, allows_finite)) {
        exprs_add(formulas, e);
        exprs_add(conditions, condition);
    }
}

RegularCase find_regular_case(Expr formula, bool allows_finite_cases) {
    ExprList formulas = {0}, conditions = {0};
    if (ex_is_call(formula, FN_IF))
        collect_cases(formula, ex_bool(true), allows_finite_cases, &formulas, &conditions);
    return formulas.count == 1 ? (RegularCase){formulas.items[0], conditions.items[0]}
                               : (RegularCase){0};
}

static bool has_named_families(const Distribution *dist) {
    for (int k = 0; k < dist_count_factors(dist); k++)
        if (!has_named_families(dist->factors[k]))
            return false;
    return dist_is_kind(dist, DIST_FAMILY | DIST_REPARAMETERIZED | DIST_PRODUCT);
}

static bool is_family_mode(const Context *context, const AnswerKey *key) {
    Context scratch = *context;
    Expr argument;
    if (key_is_query(key, "mode")) {
        Query *query = parse_query_call(&scratch, key->query, &argument);
        return query && has_named_families(query_build_distribution(&scratch, query));
    }
    if (!key_is_command(key, "decide") || !key->model->likelihood_count)
        return false;
    const Distribution *posterior = model_compute_posterior(key->model, NULL);
    return dist_get_family(posterior) &&
           key->formula == dist_compute_mode(posterior, posterior->variables[0].symbol);
}

RegularCase find_key_regular_case(const Context *context, const AnswerKey *key) {
    if (key->dist || !ex_is_call(key->formula, FN_IF))
        return (RegularCase){0};
    bool is_mode = is_family_mode(context, key);
    return find_regular_case(key->formula, error_recover_from(ERRORS_REJECTED) && is_mode);
}

Expr restrict_to_regular_case(RegularCase regular) {
    return ex_if(regular.condition, regular.formula, ex_inf());
}
