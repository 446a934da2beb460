// Mistakes in one operation of a derivation, which are made directly on the key.
#include "tutor/grading/mistake_search.h"

#include "algebra/derivative.h"
#include "algebra/simplify.h"
#include "calculus/solve.h"
#include "expr/lists.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"
#include "tutor/grading/equivalence.h"

// The number of terms, factors or entries in which a mistake is tried.
enum { MAX_PARTS = 12 };

static Expr square_expr(Expr e) {
    return ex_powi(e, 2);
}

static Expr invert_expr(Expr e) {
    return ex_powi(e, -1);
}

// Applies `operation` to the entry of `e` at `*index` in row-major order, or to every nonzero entry
// if `index` is NULL. Decrements `*index` once per entry.
static Expr map_entries(Expr e, Expr (*operation)(Expr), int *index) {
    if (!ex_is_call(e, FN_LIST))
        return (!index || (*index)-- == 0) && !ex_is_zero(e) ? operation(e) : e;
    ExprList entries = {0};
    for (int k = 0; k < e->count; k++)
        exprs_add(&entries, map_entries(e->args[k], operation, index));
    return exprs_to_expr(entries);
}

static void try_operation(MistakeSearch *search, Mistake mistake, Expr (*operation)(Expr)) {
    Expr formula = search->key->formula;
    try_formula(search, mistake, map_entries(formula, operation, NULL));
    for (int k = 0; ex_is_call(formula, FN_LIST) && k < MAX_PARTS; k++) {
        int index = k;
        Expr result = map_entries(formula, operation, &index);
        if (index >= 0)
            break;
        const Message *location = format_message(
            ex_is_call(formula->args[0], FN_LIST) ? "row %d" : "entry %d",
            1 + k / (ex_is_call(formula->args[0], FN_LIST) ? formula->args[0]->count : 1));
        try_formula(search,
                    describe_mistake(mistake.kind, "Look again at %p. %p", location, mistake.text),
                    result);
    }
}

static void try_term_signs(MistakeSearch *search, Expr sum) {
    ExprList terms = ex_get_terms(sum);
    for (int k = 0; terms.count > 1 && k < terms.count && k < MAX_PARTS; k++)
        try_formula(search, describe_mistake(MISTAKE_SIGN, "One term has the wrong sign."),
                    ex_sub(sum, ex_mul(ex_int(2), terms.items[k])));
}

// Tests whether the answer is the density, or its derivative, in place of that of its log.
static void try_log_omitted(MistakeSearch *search) {
    const AnswerKey *key = search->key;
    int order =
        string_equals(key->node->text, "curvature") ? 2 : key->kind == KEY_LOGLIK_DERIVATIVE;
    Expr result = key->density, answer = search->answer->formula;
    if (ex_is_call(key->formula, FN_LIST) || ex_is_call(answer, FN_LIST))
        return;
    for (int k = 0; k < order; k++)
        result = ex_differentiate(result, key->parameters.items[0]);
    if (are_kernels_equivalent(result, answer, key->parameters, key->assumptions) == YES)
        search->found[MISTAKE_LOG_OMITTED] =
            format_message("That uses the likelihood itself: its log has not been taken.");
}

static void try_value_mistakes(MistakeSearch *search) {
    const AnswerKey *key = search->key;
    bool is_spread = key_is_query(key, "var Var sd");
    try_operation(search,
                  describe_mistake(
                      MISTAKE_SIGN,
                      key->kind == KEY_INFORMATION
                          ? "The sign is wrong: the information is minus the expectation of $ℓ″$."
                          : "The sign is wrong."),
                  ex_neg);
    // For a spread, the description of MISTAKE_WRONG_SUMMARY also covers these.
    try_operation(
        search, describe_mistake(MISTAKE_SQUARE_ROOT, is_spread ? "" : "A square root is missing."),
        square_expr);
    try_operation(
        search,
        describe_mistake(MISTAKE_SQUARE_ROOT,
                         is_spread ? "" : "A square root has been taken where none is needed."),
        ex_sqrt);
    if (is_spread)
        try_operation(search, describe_mistake(MISTAKE_SD_VARIANCE, ""),
                      key_is_query(key, "sd") ? square_expr : ex_sqrt);
    try_operation(
        search,
        describe_mistake(MISTAKE_RECIPROCAL,
                         key_is_query(key, "bayes_factor")
                             ? "That is the reciprocal: the two hypotheses have been swapped."
                             : "That is the reciprocal of the right answer."),
        invert_expr);
    if (key->density)
        try_log_omitted(search);
    if (ex_is_closed(key->formula) || ex_is_call(key->formula, FN_LIST))
        return;
    try_term_signs(search, key->formula);
    if (ex_expand(key->formula) != key->formula)
        try_term_signs(search, ex_expand(key->formula));
}

// Returns the absolute derivative of the old variable in the new one, up to a constant, or NULL.
static Expr compute_jacobian(const AnswerKey *key) {
    MonotoneBranch *branches;
    Expr image = key->dist->variables[0].symbol;
    if (key->kind != KEY_TRANSFORM)
        return key->jacobian;
    if (key->prior->dimension != 1 ||
        !find_inverse_branches(key->map, key->prior->variables[0], image, key->prior->assumptions,
                               &branches))
        return NULL;
    Expr derivative = ex_differentiate(branches->inverse, image);
    return branches->increasing ? derivative : ex_neg(derivative);
}

static void try_exponent_term_signs(MistakeSearch *search) {
    Expr kernel = search->key->dist->kernel;
    ExprList factors = ex_get_factors(kernel), symbols = dist_get_symbols(search->key->dist);
    Mistake mistake = describe_mistake(MISTAKE_SIGN, "One term of an exponent has the wrong sign.");
    for (int k = 0, count = 0; k < factors.count; k++) {
        ExprList terms = ex_get_terms(ex_expand(ex_get_exponent(factors.items[k])));
        for (int j = 0; terms.count > 1 && j < terms.count && count < MAX_PARTS; j++) {
            Expr power = ex_pow(ex_get_base(factors.items[k]), terms.items[j]);
            // The sign of a number changes an exponent by 2, 4, ..., which has many other causes.
            if (!ex_is_numeric(terms.items[j]) && ex_contains_any(power, symbols) && ++count)
                try_kernel(search, mistake, ex_div(kernel, ex_powi(power, 2)));
        }
    }
}

static void try_exponent_mistakes(MistakeSearch *search) {
    Expr kernel = search->key->dist->kernel, product = ex_int(1);
    ExprList factors = ex_get_split_factors(kernel), symbols = dist_get_symbols(search->key->dist),
             bases = {0};
    for (int k = 0; k < factors.count && k < MAX_PARTS; k++) {
        Expr base = ex_get_base(factors.items[k]);
        if (ex_contains_any(factors.items[k], symbols))
            try_kernel(search, describe_mistake(MISTAKE_SIGN, "One exponent has the wrong sign."),
                       ex_div(kernel, ex_powi(factors.items[k], 2)));
        if (ex_contains_any(base, symbols)) {
            product = ex_mul(product, base);
            exprs_add_unique(&bases, base);
        }
    }
    exprs_add_unique(&bases, product);
    Mistake off_by_one = describe_mistake(
        MISTAKE_OFF_BY_ONE,
        "An exponent is off by one. A shape or count is often the exponent plus 1.");
    for (int k = 0; k < bases.count && !ex_is_one(product); k++) {
        try_kernel(search, off_by_one, ex_mul(kernel, bases.items[k]));
        try_kernel(search, off_by_one, ex_div(kernel, bases.items[k]));
    }
}

static void try_kernel_mistakes(MistakeSearch *search) {
    const AnswerKey *key = search->key;
    const Distribution *answer = search->answer->dist;
    Expr kernel = key->dist->kernel, jacobian = compute_jacobian(key);
    if (discard_optional_error() && answer->kernel &&
        are_supports_equivalent(key->dist, answer) == NO &&
        are_dist_kernels_equivalent(key->dist, answer) == YES)
        search->found[MISTAKE_SUPPORT] =
            format_message("The support is wrong: look again at the values that %p can take.",
                           dist_format_variables(key->dist, NULL));
    if (jacobian) {
        try_kernel(
            search,
            describe_mistake(
                MISTAKE_JACOBIAN,
                "The Jacobian is missing: substituting is only half of a change of variable."),
            ex_div(kernel, jacobian));
        try_kernel(
            search,
            describe_mistake(
                MISTAKE_JACOBIAN,
                "The Jacobian is upside down: it is the old variable's derivative in the new."),
            ex_div(kernel, ex_powi(jacobian, 2)));
    }
    try_kernel(search, describe_mistake(MISTAKE_SIGN, "The sign is wrong: a density is positive."),
               ex_neg(kernel));
    try_kernel(search,
               describe_mistake(MISTAKE_SQUARE_ROOT, key->kind == KEY_PRIOR
                                                         ? "A square root is missing."
                                                         : "That is the square of the density."),
               square_expr(kernel));
    try_kernel(
        search,
        describe_mistake(MISTAKE_SQUARE_ROOT, "A square root has been taken once too often."),
        ex_sqrt(kernel));
    try_kernel(search,
               describe_mistake(MISTAKE_RECIPROCAL, "That is the reciprocal of the right kernel."),
               invert_expr(kernel));
    try_exponent_mistakes(search);
    try_exponent_term_signs(search);
}

void try_formula_mistakes(MistakeSearch *search) {
    const AnswerKey *key = search->key;
    if (key->dist && key->dist->kernel)
        try_kernel_mistakes(search);
    else if (!key->dist && !ex_is_condition(key->formula))
        try_value_mistakes(search);
}
