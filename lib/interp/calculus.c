#include "interp/calculus.h"

#include "algebra/derivative.h"
#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "calculus/limit.h"
#include "calculus/real_domain.h"
#include "calculus/verify.h"
#include "expr/lists.h"
#include "interp/evaluate.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"
#include "syntax/builtins.h"

enum { MAX_ORDER = 50, MAX_DERIVATIVE_NODES = 20000, MAX_DOMAIN_HEIGHT = 16 };

// A call to a calculus function, with its first argument evaluated as `f`.
typedef struct {
    Context *context;
    const AstNode *node;
    const NameBinding *variables;
    const Assumptions *assumptions;
    Expr f;
    Expr x;                             // the second argument
    Expr outer_value;                   // the value of that name outside the call
    const NameBinding *inner_variables; // `variables`, and the binding of `x`
} CalculusCall;

// Sets `x`, `outer_value` and `f`. `x` shadows any other binding of its name, but `f` may still
// refer to the outer value through a `let` binding.
static bool evaluate_operands(CalculusCall *call) {
    Context *context = call->context;
    const AstNode *name = call->node->children[1];
    const NameBinding *variables = call->variables;
    if (name->kind == AST_NAME) {
        Expr binding = binding_find(variables, name->text);
        Expr outer_value = binding ? binding : model_resolve_name(context->state.model, name->text);
        bool is_plain = ex_is_kind(outer_value, EX_SYMBOL) && !ex_is_indexed(outer_value);
        call->x = is_plain ? outer_value : ex_symbol(name->text);
        call->outer_value =
            outer_value && ex_is_kind(ex_get_base(outer_value), EX_SYMBOL) ? outer_value : call->x;
        variables = binding_create(name->text, call->x, variables);
    } else {
        call->outer_value = call->x = evaluate_with_bindings(context, name, variables);
    }
    if (!ex_is_kind(call->x, EX_SYMBOL))
        return set_error_at(name->start,
                            "The second argument of `%s` must be the name of a variable.",
                            call->node->text);
    call->inner_variables = variables;
    call->f = evaluate_with_bindings(context, call->node->children[0], variables);
    if (!call->f || call->outer_value == call->x)
        return call->f != NULL;
    Expr inverse = ex_pow(call->x, ex_powi(ex_get_exponent(call->outer_value), -1));
    call->f = ex_substitute(call->f, ex_get_base(call->outer_value), inverse);
    Range range = assumptions_get_range(call->assumptions, call->outer_value);
    range = ex_is_indexed(call->outer_value) ? range : make_positive_range();
    call->assumptions = assumptions_set_range(call->assumptions, call->x, range);
    return true;
}

static Expr evaluate_argument(const CalculusCall *call, int index) {
    return evaluate_scalar(call->context, call->node->children[index], call->variables);
}

// Returns whether `node` is an operator or a mathematical function that evaluates all its operands.
static bool is_strict_operation(const AstNode *node) {
    if (node->kind == AST_OPERATOR)
        return !string_equals(node->text, "or") && !string_equals(node->text, "not");
    return node->kind == AST_CALL && !string_equals(node->text, "if") &&
           builtin_find(node->text, &(Builtin){0});
}

// Adds to `domain` the condition for each operation in `node` to be real. Returns whether `node` is
// small and has only numbers, names and strict operations, so that it can be evaluated again.
static bool collect_written_domain(const CalculusCall *call, const AstNode *node, Expr *domain) {
    if (!is_strict_operation(node))
        return node->kind == AST_NUMBER || node->kind == AST_NAME;
    bool is_plain = node->height <= MAX_DOMAIN_HEIGHT,
         is_quotient = ast_matches(node, AST_OPERATOR, "/");
    for (int k = 0; k < node->count; k++)
        is_plain &= collect_written_domain(call, node->children[k], domain);
    if (!is_plain ||
        (node->kind == AST_OPERATOR && !is_quotient && !string_equals(node->text, "^")))
        return is_plain;
    Expr e = evaluate_with_bindings(call->context, is_quotient ? node->children[1] : node,
                                    call->inner_variables);
    if (ex_is_valid(e) && !ex_is_call(e, FN_LIST) && ex_contains(e, call->x))
        *domain = ex_and(
            *domain, build_domain_condition(is_quotient ? ex_powi(e, -1) : e, call->assumptions));
    return error_recover_from(ERRORS_REJECTED);
}

// Returns the conditions on `call->x` in `range` that the first argument needs as written, but
// `call->f` does not, because the constructors cancel as in √x·√x = x and x²/x = x.
static Expr find_cancelled_domain(const CalculusCall *call, Range range) {
    CalculusCall in_range = *call;
    in_range.assumptions = assumptions_set_range(call->assumptions, call->x, range);
    Expr written = ex_bool(true), cancelled = written;
    if (call->outer_value == call->x)
        collect_written_domain(&in_range, call->node->children[0], &written);
    ExprList conjuncts =
        exprs_subtract(ex_get_conjuncts(written),
                       ex_get_conjuncts(build_domain_condition(call->f, in_range.assumptions)));
    for (int k = 0; k < conjuncts.count; k++)
        if (ex_contains(conjuncts.items[k], call->x) &&
            !is_proved(conjuncts.items[k], in_range.assumptions))
            cancelled = ex_and(cancelled, conjuncts.items[k]);
    return cancelled;
}

static Expr run_simplify(const CalculusCall *call) {
    return ex_simplify(call->f, call->assumptions);
}

static Expr run_expand(const CalculusCall *call) {
    return ex_expand_fully(expand_logs(call->f, call->assumptions));
}

static Expr run_factor(const CalculusCall *call) {
    return ex_factor(call->f, call->assumptions);
}

// Returns whether `e` is an unevaluated integral whose body jumps at a point that moves with `x`.
// Differentiation under the integral sign would omit the contribution of the jump.
static bool has_moving_jump(Expr e, void *x) {
    return ex_is_binder(e) && ex_find_by_trait(e->args[0], TRAIT_STEP | TRAIT_COMPARISON, x).count;
}

// Notes the points where `f` has a kink or a jump, at which its derivative formula may not hold.
static void note_break_points(const CalculusCall *call) {
    Variable x = {call->x, assumptions_get_range(call->assumptions, call->x)};
    ExprList calls = ex_find_by_trait(ex_simplify(call->f, call->assumptions), TRAIT_NONSMOOTH,
                                      x.symbol),
             points;
    if (!calls.count)
        return;
    Expr smooth = ex_bool(true);
    if (!find_break_points(exprs_to_expr(calls), x, call->assumptions, &points))
        report_add_note(call->context->report,
                        "This holds away from the kinks and jumps of the formula.");
    else
        for (int k = 0; k < points.count; k++)
            smooth = ex_and(smooth, ex_call2(FN_NOT_EQUAL, x.symbol, points.items[k]));
    if (smooth != ex_bool(true))
        report_add_note(call->context->report, "This holds for $%m$.", smooth);
}

static Expr run_diff(const CalculusCall *call) {
    long order = 1;
    if (call->node->count == 3 &&
        (!ex_to_long(evaluate_argument(call, 2), &order) || order < 0 || order > MAX_ORDER))
        return set_error("The order of a derivative must be an integer from 0 to %d.", MAX_ORDER);
    Expr f = call->f;
    for (long k = 0; k < order && !has_error(); k++) {
        f = ex_find_all(f, has_moving_jump, (void *)call->x).count ? NULL
                                                                   : ex_differentiate(f, call->x);
        if (!f || !ex_is_valid(f))
            return set_unable_error("priori cannot differentiate this with respect to $%m$.",
                                    call->x);
        if (f->size > MAX_DERIVATIVE_NODES && f->size > call->f->size && k + 1 < order)
            return set_limit_error(
                "The derivative of order %d exceeds the limit of %d expression nodes.", (int)k + 1,
                MAX_DERIVATIVE_NODES);
        f = ex_simplify(f, call->assumptions);
    }
    if (order > 0)
        note_break_points(call);
    return ex_substitute(f, call->x, call->outer_value);
}

static Expr run_integral_or_sum(const CalculusCall *call) {
    Expr lo = evaluate_argument(call, 2);
    Expr hi = lo ? evaluate_argument(call, 3) : NULL;
    if (!hi)
        return NULL;
    if (ex_contains(lo, call->x) || ex_contains(hi, call->x))
        return set_error("The limits cannot depend on the variable $%m$.", call->x);
    bool is_sum = !string_equals(call->node->text, "integrate");
    Variable variable = {call->x, is_sum ? make_integer_range(lo, hi) : make_open_range(lo, hi)};
    Expr domain = find_cancelled_domain(call, is_sum ? variable.range : make_real_range());
    return evaluate_definite_integral(call->context, call->f, domain, variable);
}

// Returns false if `f` is known to be undefined immediately on `side` of `point`.
static bool can_approach(const CalculusCall *call, Expr point, LimitSide side) {
    Range range = assumptions_get_range(call->assumptions, call->x);
    if (ex_is_infinite(point) ? (point == ex_inf()) != (side == FROM_BELOW)
                              : point == (side == FROM_BELOW ? range.lo : range.hi))
        return false;
    Expr domain = build_domain_condition(call->f, call->assumptions);
    domain = ex_and(find_cancelled_domain(call, range), domain);
    return !is_false_near(domain, call->x, point, side, call->assumptions);
}

static bool select_limit_sides(const CalculusCall *call, Expr point, bool sides[2]) {
    sides[FROM_BELOW] = can_approach(call, point, FROM_BELOW);
    sides[FROM_ABOVE] = can_approach(call, point, FROM_ABOVE);
    if (call->node->count == 4) {
        const AstNode *side = call->node->children[3];
        bool left = ast_matches(side, AST_NAME, "left");
        if (!left && !ast_matches(side, AST_NAME, "right"))
            return set_error_at(side->start, "The side of a limit is `left` or `right`.");
        sides[left ? FROM_ABOVE : FROM_BELOW] = false;
    }
    return sides[FROM_BELOW] || sides[FROM_ABOVE] ||
           set_undefined_error("The expression is undefined near that point, so it has no limit.");
}

static Expr compute_sided_limit(const CalculusCall *call) {
    Expr point = evaluate_argument(call, 2);
    bool sides[2];
    if (!point || !select_limit_sides(call, point, sides))
        return NULL;
    const Assumptions *assumptions = call->assumptions;
    Expr limits[2] = {NULL, NULL};
    for (LimitSide side = FROM_BELOW; side <= FROM_ABOVE; side++) {
        if (sides[side])
            limits[side] = compute_limit_by_cases(call->f, call->x, point, side, assumptions);
        if (sides[side] && !ex_is_valid(limits[side])) {
            set_unable_error("priori cannot find this limit, or there is none.");
            const char *hint = "It may depend on the other names: `assume` gives their signs.";
            return ex_find_symbols(call->f).count > 1 ? set_error_hint("%s", hint) : NULL;
        }
        if (sides[side] &&
            !verify_limit(call->f, (LimitPoint){call->x, point, side}, limits[side], assumptions))
            return NULL;
    }
    Expr left = limits[FROM_BELOW], right = limits[FROM_ABOVE];
    if (!left || !right || left == right || is_identically_zero(ex_sub(left, right), assumptions))
        return left ? left : right;
    set_undefined_error("The limit is $%m$ from the left, but $%m$ from the right.", left, right);
    return set_error_hint("For one side, add `left` or `right` as a fourth argument.");
}

// Returns whether the upper bound of the support of `data` contains `n`, as in Binomial(n, p).
static bool is_bounded_count(const Model *model, Expr data, Expr n) {
    for (int k = 0; k < model->likelihood_count; k++) {
        const Distribution *dist = model->likelihoods[k].dist;
        int index = dist_find_variable(dist, data);
        if (index >= 0 && ex_contains(dist->variables[index].range.hi, n))
            return true;
    }
    return false;
}

// Substitutions for a limit in which each of `terms` is a scale factor times a `fixed` symbol.
typedef struct {
    ExprList terms, fixed, scaled, quotients;
    const Assumptions *assumptions;
} AsymptoticScaling;

static void add_scaled_term(AsymptoticScaling *scaling, Expr term, Expr scale, Range range) {
    Expr fixed = ex_dummy_symbol("m");
    scaling->assumptions = assumptions_set_range(scaling->assumptions, fixed, range);
    exprs_add(&scaling->terms, term);
    exprs_add(&scaling->fixed, fixed);
    exprs_add(&scaling->scaled, ex_mul(scale, fixed));
    exprs_add(&scaling->quotients, ex_div(term, scale));
}

static void *report_unknown_growth(Expr term, Expr n) {
    return set_unable_error("priori cannot determine the behaviour of $%m$ as $%m$ increases.",
                            term, n);
}

// Sums grow with the sample size `x`, so rewrites each as `x` times a fixed mean.
static bool fix_sample_means(const CalculusCall *call, AsymptoticScaling *scaling) {
    Expr n = call->x;
    ExprList sums = ex_find_reductions(call->f);
    for (int k = 0; k < sums.count; k++) {
        Expr sum = sums.items[k];
        if (ex_contains(sum, n) || sum->args[0]->flags & CONTAINS_REDUCTION ||
            ex_is_call(sum, FN_COUNT))
            return report_unknown_growth(sum, n);
        add_scaled_term(scaling, sum, ex_is_call(sum, FN_SUM) ? n : ex_int(1),
                        is_nonnegative(sum, call->assumptions) ? make_positive_range()
                                                               : make_real_range());
    }
    if (sums.count)
        report_add_note(call->context->report,
                        "As $%m$ grows, the sample's averages and extremes are held fixed.", n);
    return true;
}

// Rewrites each count bounded by `x`, or sum of such counts, as `x` times a fixed proportion.
static bool fix_sample_proportions(const CalculusCall *call, AsymptoticScaling *scaling) {
    const Model *model = call->context->state.model;
    Expr n = call->x, f = call->f;
    ExprList symbols = ex_find_all_symbols(f);
    for (int k = 0; k < symbols.count; k++) {
        Expr count = symbols.items[k];
        if (!is_bounded_count(model, count, n))
            continue;
        Expr term = ex_is_indexed(count) ? ex_call1(FN_SUM, count) : count;
        Expr rest = ex_substitute(ex_substitute(f, term, ex_dummy_symbol("m")),
                                  ex_call1(FN_COUNT, count), n);
        if (exprs_has(ex_find_all_symbols(rest), count))
            return report_unknown_growth(count, n);
        add_scaled_term(scaling, term, n,
                        ex_is_indexed(count) ? make_positive_range() : make_unit_range());
        report_add_note(call->context->report, "As $%m$ grows, $%m$ is held fixed.", n,
                        ex_div(term, n));
    }
    return true;
}

static Expr run_limit(const CalculusCall *call) {
    AsymptoticScaling scaling = {.assumptions = call->assumptions};
    bool is_size = model_is_sample_size(call->context->state.model, call->x);
    if (evaluate_argument(call, 2) == ex_inf() &&
        !(is_size ? fix_sample_means : fix_sample_proportions)(call, &scaling))
        return NULL;
    CalculusCall scaled = *call;
    scaled.assumptions = scaling.assumptions;
    scaled.f = ex_substitute_list(call->f, scaling.terms, scaling.scaled);
    return ex_substitute_list(compute_sided_limit(&scaled), scaling.fixed, scaling.quotients);
}

static Expr run_solve(const CalculusCall *call) {
    Variable x = {call->x, assumptions_get_range(call->assumptions, call->x)};
    Expr domain = find_cancelled_domain(call, x.range);
    return evaluate_solve(call->context->report, call->f, domain, x, call->assumptions);
}

typedef struct {
    const char *name, *usage;
    int min_arguments, max_arguments;
    Expr (*run)(const CalculusCall *call);
} CalculusOperation;

static const CalculusOperation operations[] = {
    {"simplify", "simplify(F)", 1, 1, run_simplify},
    {"expand", "expand(F)", 1, 1, run_expand},
    {"factor", "factor(F)", 1, 1, run_factor},
    {"diff", "diff(F, x)", 2, 3, run_diff},
    {"integrate", "integrate(F, x, LO, HI)", 4, 4, run_integral_or_sum},
    {"sum", "sum(F, k, LO, HI)", 4, 4, run_integral_or_sum},
    {"limit", "limit(F, x, POINT)", 3, 4, run_limit},
    {"solve", "solve(A = B, x)", 2, 2, run_solve},
};

static const CalculusOperation *find_calculus_operation(const AstNode *node) {
    for (int k = 0; k < LENGTH(operations); k++)
        if (ast_matches(node, AST_CALL, operations[k].name))
            return &operations[k];
    return NULL;
}

bool is_calculus_call(const AstNode *node) {
    return find_calculus_operation(node) != NULL;
}

static Expr apply_elementwise(const CalculusOperation *operation, CalculusCall operands) {
    Expr f = operands.f;
    bool takes_conditions = operation->run == run_solve || operation->run == run_simplify;
    if (ex_is_condition(f) && !takes_conditions)
        return set_error("`%s` needs a formula, not a condition.", operation->name);
    if (!ex_is_call(f, FN_LIST))
        return operation->run(&operands);
    if (operation->run == run_solve)
        return set_error("`solve` takes one equation at a time.");
    ExprList results = {0};
    for (int k = 0; k < f->count && !has_error(); k++) {
        operands.f = f->args[k];
        exprs_add(&results, apply_elementwise(operation, operands));
    }
    return has_error() ? NULL : exprs_to_expr(results);
}

Expr evaluate_calculus(Context *context, const AstNode *call, const NameBinding *variables) {
    const CalculusOperation *operation = find_calculus_operation(call);
    if (call->count < operation->min_arguments || call->count > operation->max_arguments)
        return set_error(string_equals(call->text, "sum")
                             ? "Write this as `%s`, or `sum([1, 2, 3])`."
                             : "Write this as `%s`.",
                         operation->usage);
    CalculusCall operands = {context, call, variables,
                             .assumptions = context->state.model->assumptions};
    if (call->count == 1)
        operands.f = evaluate_with_bindings(context, call->children[0], variables);
    else if (!evaluate_operands(&operands))
        return NULL;
    Expr result = operands.f ? apply_elementwise(operation, operands) : NULL;
    return result ? result : set_unable_error("priori cannot evaluate this expression.");
}
