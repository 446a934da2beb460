#include "distribution/terms.h"

#include "algebra/simplify.h"

enum { MAX_CASES = 8 };

bool is_linear_in(Expr e, ExprList symbols) {
    if (!ex_contains_any(e, symbols) || e->kind == EX_SYMBOL)
        return true;
    int dependent = 0;
    for (int k = 0; k < e->count; k++) {
        if (!is_linear_in(e->args[k], symbols))
            return false;
        dependent += ex_contains_any(e->args[k], symbols);
    }
    return e->kind == EX_ADD || (e->kind == EX_MUL && dependent == 1);
}

// Returns the coefficient of the first term of `sum` that contains `data`, if it divides all other
// coefficients; otherwise 1.
static Expr compute_sum_content(Expr sum, ExprList data) {
    int leading_index = 0;
    while (!ex_contains_any(sum->args[leading_index], data))
        leading_index++;
    Expr content = ex_get_coefficient(sum->args[leading_index]);
    for (int k = 0; k < sum->count; k++)
        if (!ex_is_integer(ex_div(ex_get_coefficient(sum->args[k]), content)))
            return ex_int(1);
    return ex_is_int(content, -1) ? ex_int(1) : content;
}

// Returns the factor of `term` that depends on `data`, and stores the rest in `*weight`. Normalises
// forms that differentiation produces: y (y/λ)^(k − 1) to λ (y/λ)^k, and (2θ − 2y)² to 4(y − θ)².
static Expr normalize_data_term(Expr term, ExprList data, Expr *weight) {
    ExprList factors = ex_get_factors(term), kept = {0};
    Expr coefficient = ex_int(1), part;
    for (int k = 0; k < factors.count; k++) {
        Expr base = ex_get_base(factors.items[k]), power = ex_get_exponent(factors.items[k]);
        Expr constant_power = ex_get_constant_term(power);
        if (base->kind == EX_MUL && power->kind == EX_ADD && ex_is_integer(constant_power)) {
            exprs_add(&kept, ex_pow(base, constant_power));
            power = ex_sub(power, constant_power);
        } else if (base->kind == EX_ADD && ex_is_integer(power) && ex_contains_any(base, data)) {
            Expr content = compute_sum_content(base, data);
            coefficient = ex_mul(coefficient, ex_pow(content, power));
            base = multiply_termwise(base, ex_powi(content, -1));
        } else if (ex_is_call(base, FN_SIGN) && ex_is_int(power, 2)) {
            continue; // sign(u)² = 1 except at u = 0
        }
        exprs_add(&kept, ex_pow(base, power));
    }
    *weight = ex_mul(coefficient, ex_split_factors(ex_mul_list(kept), data, &part));
    return part;
}

typedef struct {
    ExprList data;
    const Assumptions *assumptions;
    ExprList parts, weights;
} DataTermGroups;

// Adds the terms of `scale`·`e` to `groups`. A sum that is linear in the data is kept as one term,
// since its expectation is immediate; other sums are expanded.
static void add_terms_to_groups(DataTermGroups *groups, Expr e, Expr scale) {
    ExprList terms = ex_get_terms(e), data = groups->data;
    for (int k = 0; k < terms.count; k++) {
        Expr weight, part = normalize_data_term(terms.items[k], data, &weight);
        weight = ex_mul(weight, scale);
        if (part->kind == EX_ADD && !is_linear_in(part, data)) {
            add_terms_to_groups(groups, part, weight);
            continue;
        }
        if (ex_is_call(part, FN_IF) && !(ex_is_one(part->args[1]) && ex_is_zero(part->args[2]))) {
            part = ex_if(
                part->args[0],
                group_terms_by_data(ex_mul(weight, part->args[1]), data, groups->assumptions),
                group_terms_by_data(ex_mul(weight, part->args[2]), data, groups->assumptions));
            weight = ex_int(1);
        }
        exprs_add_to_group(&groups->parts, &groups->weights, part, weight);
    }
}

// Merges two log terms whose weights are equal up to sign, if their sum is no larger than one of
// them. Otherwise each would add its own digamma terms to the expectation.
static void merge_log_terms(DataTermGroups *groups) {
    Expr *parts = groups->parts.items, *weights = groups->weights.items;
    for (int i = 0; i < groups->parts.count; i++)
        for (int j = 0; j < i; j++) {
            Expr ratio = ex_div(weights[j], weights[i]);
            if (!ex_contains_call(parts[i], FN_LOG) || !ex_contains_call(parts[j], FN_LOG) ||
                !(ex_is_one(ratio) || ex_is_int(ratio, -1)) || parts[i]->kind != EX_MUL ||
                parts[j]->kind != EX_MUL)
                continue;
            Expr sum = ex_factor(ex_add(parts[i], ex_mul(ratio, parts[j])), groups->assumptions);
            if (sum->size <= parts[i]->size || sum->size <= parts[j]->size) {
                weights[i] = ex_mul(weights[i], ex_split_factors(sum, groups->data, &parts[i]));
                weights[j] = ex_int(0);
            }
        }
}

Expr group_terms_by_data(Expr e, ExprList data, const Assumptions *assumptions) {
    if (!ex_is_valid(e))
        return e;
    DataTermGroups groups = {.data = data, .assumptions = assumptions};
    add_terms_to_groups(&groups, e, ex_int(1));
    merge_log_terms(&groups);
    ExprList terms = {0};
    for (int k = 0; k < groups.parts.count; k++) {
        Expr weight = groups.weights.items[k];
        Expr simplified =
            ex_contains_call(weight, FN_POLYGAMMA) ? weight : ex_simplify(weight, assumptions);
        exprs_add(&terms, ex_mul(simplified->size < weight->size ? simplified : weight,
                                 groups.parts.items[k]));
    }
    return ex_add_list(terms);
}

Expr multiply_termwise(Expr a, Expr b) {
    ExprList left = ex_get_terms(a), right = ex_get_terms(b), products = {0};
    for (int i = 0; i < left.count; i++)
        for (int j = 0; j < right.count; j++)
            exprs_add(&products, ex_mul(left.items[i], right.items[j]));
    return ex_add_list(products);
}

// If `condition` equates a symbol of `data` to a number, as in y = 0, substitutes that number in
// `e`.
static Expr substitute_equality(Expr e, Expr condition, ExprList data) {
    for (int side = 0; side < 2 && ex_is_call(condition, FN_EQUAL); side++)
        if (exprs_has(data, condition->args[side]) && ex_is_numeric(condition->args[1 - side]))
            return ex_substitute(e, condition->args[side], condition->args[1 - side]);
    return e;
}

// Returns whether all conditionals of `density` are in exponents, as in a categorical mass
// function, whose log is already a sum.
static bool has_cases_only_in_exponents(Expr density) {
    ExprList factors = ex_get_factors(density);
    for (int k = 0; k < factors.count; k++)
        if (ex_contains_call(ex_get_base(factors.items[k]), FN_IF) || ex_is_exp(factors.items[k]))
            return false;
    return true;
}

Expr expand_log_density(Expr density, ExprList data, const Assumptions *assumptions) {
    ExprList cases = ex_find_calls(density, FN_IF);
    Expr last = cases.count && cases.count <= MAX_CASES ? cases.items[cases.count - 1] : NULL;
    if (!last || !ex_contains_any(last->args[0], data) || has_cases_only_in_exponents(density))
        return build_expanded_log(density, assumptions);
    Expr logs[2];
    for (int k = 0; k < 2; k++) {
        Expr branch = ex_substitute(density, last->args[0], ex_bool(!k));
        branch = k == 0 ? substitute_equality(branch, last->args[0], data) : branch;
        // A branch with density 0 contributes nothing to an expectation.
        logs[k] = ex_is_zero(branch) ? NULL : expand_log_density(branch, data, assumptions);
    }
    return logs[0] && logs[1] ? ex_if(last->args[0], logs[0], logs[1]) : logs[!logs[0]];
}
