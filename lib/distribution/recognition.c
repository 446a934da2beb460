// Recognises the family of a kernel. Matching the terms of a family's signature with those of the
// kernel gives equations for the family's arguments.
#include "distribution/recognition.h"

#include "algebra/collect.h"
#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "calculus/solve.h"
#include "distribution/family.h"
#include "distribution/signature.h"
#include "distribution/sum_of_squares.h"
#include "runtime/budget.h"
#include "runtime/error.h"
#include "runtime/heap.h"

#include <string.h>

// A family with dummy symbols for its parameters and variable.
typedef struct FamilyPattern {
    const Family *family;
    ExprList unknowns;
    Variable variable;
    const Assumptions *assumptions;
    KernelSignature signature;
    const struct FamilyPattern *next;
} FamilyPattern;

// The state of a match. It is passed by value, and its lists are copied on write.
typedef struct {
    const FamilyPattern *pattern;
    const Assumptions *assumptions;
    ExprList values;   // of the unknowns; an unsolved unknown is its own value
    ExprList lhs, rhs; // unsolved equations; only `lhs` contains unknowns
    ExprList positive; // expressions that must be positive for `values` to be real
} FamilyMatch;

static FamilyPattern *create_family_pattern(const Family *family) {
    FamilyPattern *pattern = NEW(FamilyPattern);
    pattern->family = family;
    ExprList from = get_variable_symbols(family->parameter_count, family->parameters), to = {0};
    for (int k = 0; k < from.count; k++)
        exprs_add(&to, ex_dummy_symbol(from.items[k]->name));
    pattern->unknowns = to;
    exprs_add(&from, family->variable.symbol);
    exprs_add(&to, ex_dummy_symbol("x"));
    for (int k = 0; k < to.count; k++) {
        Range range =
            (k < family->parameter_count ? family->parameters[k] : family->variable).range;
        range = range.is_integer ? range : range_to_open(range);
        pattern->variable =
            (Variable){to.items[k], range_substitute(range, to.count, from.items, to.items)};
        pattern->assumptions =
            assumptions_set_range(pattern->assumptions, to.items[k], pattern->variable.range);
    }
    Expr density = ex_substitute_list(family->density, from, to);
    pattern->signature = compute_signature(build_expanded_log(density, pattern->assumptions),
                                           pattern->variable, pattern->assumptions);
    return pattern;
}

static const FamilyPattern *get_family_pattern(const Family *family) {
    static const FamilyPattern *cache_head;
    for (const FamilyPattern *cached = cache_head; cached; cached = cached->next)
        if (cached->family == family)
            return cached;
    FamilyPattern *pattern = create_family_pattern(family);
    // Do not cache after an error: if the budget is exhausted, `pattern` may be incomplete.
    if (!has_error()) {
        if (!cache_head)
            heap_add_root(&cache_head, sizeof cache_head);
        pattern->next = cache_head;
        cache_head = pattern;
    }
    return pattern;
}

static FamilyMatch add_equation(FamilyMatch match, Expr lhs, Expr rhs) {
    match.lhs = exprs_copy_and_add(match.lhs, lhs);
    match.rhs = exprs_copy_and_add(match.rhs, rhs);
    return match;
}

static Expr substitute_solved(const FamilyMatch *match, Expr e) {
    return ex_substitute_list(e, match->pattern->unknowns, match->values);
}

// Solves `lhs` = `rhs` for `unknown`. Returns NULL unless `lhs` is linear in one power of
// `unknown`, which is the usual case.
static Expr isolate_power(FamilyMatch *match, Expr lhs, Expr rhs, Expr unknown,
                          const Assumptions *assumptions) {
    LinearCombination linear = collect_coefficients(lhs, exprs_create_single(unknown), assumptions);
    if (linear.parts.count != 1 || ex_get_base(linear.parts.items[0]) != unknown)
        return NULL;
    Expr exponent = ex_get_exponent(linear.parts.items[0]);
    Expr power = ex_div(ex_sub(rhs, linear.constant), linear.coefficients.items[0]);
    if (ex_contains(exponent, unknown) || !ex_is_valid(power))
        return NULL;
    power = ex_simplify(power, match->assumptions);
    if (ex_is_one(exponent) || ex_is_int(exponent, -1))
        return ex_pow(power, exponent);
    match->positive = exprs_copy_and_add(match->positive, power);
    return ex_pow(power, ex_powi(exponent, -1));
}

static Expr isolate_unknown(FamilyMatch *match, Expr lhs, Expr rhs, Expr unknown) {
    const Assumptions *assumptions =
        assumptions_merge(match->pattern->assumptions, match->assumptions);
    Expr value = isolate_power(match, lhs, rhs, unknown, assumptions);
    if (!value && ex_contains_call(lhs, FN_LOG)) {
        // Exponentiating a natural parameter such as log p − log(1 − p) and clearing denominators
        // gives a linear equation.
        Expr numerator, denominator;
        split_fraction(build_factored_exp(lhs, assumptions), &numerator, &denominator);
        Expr cleared = ex_sub(numerator, ex_mul(denominator, build_factored_exp(rhs, assumptions)));
        value = isolate_power(match, cleared, ex_int(0), unknown, assumptions);
    }
    if (!value || !ex_is_valid(value))
        return NULL;
    if (ex_is_int(ex_get_exponent(value), -1))
        return ex_factor(value, match->assumptions);
    // A root of sample sums is not simplified, so that fold_sum_squares can match it.
    bool is_root = ex_contains_call(value, FN_SUM) && !ex_is_integer(ex_get_exponent(value));
    return is_root ? value : ex_simplify(value, match->assumptions);
}

// Solves as many equations of `match` as possible. Returns false if one is inconsistent.
static bool solve_equations(FamilyMatch *match) {
    const FamilyPattern *pattern = match->pattern;
    for (bool progress = true; progress;) {
        progress = false;
        ExprList lhs = match->lhs, rhs = match->rhs;
        match->lhs = match->rhs = (ExprList){0};
        for (int k = 0; k < lhs.count; k++) {
            Expr side = substitute_solved(match, lhs.items[k]);
            ExprList used = exprs_select_used(pattern->unknowns, side);
            if (used.count == 0) {
                if (!ex_is_valid(side) ||
                    !is_identically_zero(ex_sub(side, rhs.items[k]), match->assumptions))
                    return false;
                continue;
            }
            Expr unknown = used.count == 1 ? used.items[0] : NULL;
            Expr value = unknown ? isolate_unknown(match, side, rhs.items[k], unknown) : NULL;
            if (value) {
                match->values.items = COPY_ARRAY(match->values.items, match->values.count, 0);
                match->values.items[exprs_find_index(pattern->unknowns, unknown)] = value;
                progress = true;
            } else {
                *match = add_equation(*match, side, rhs.items[k]);
            }
        }
    }
    return true;
}

// Returns whether `family_term` can match `target`. The behaviour of x^c depends on the sign
// of c, so c must be provably nonzero.
static bool can_match_terms(const FamilyMatch *match, SignatureTerm family_term,
                            SignatureTerm target) {
    if (family_term.shape != target.shape)
        return false;
    if (family_term.shape == SHAPE_OTHER)
        return family_term.parameters[0] == target.parameters[0];
    if (ex_is_numeric(family_term.parameters[0]) && ex_is_numeric(target.parameters[0]))
        return family_term.parameters[0] == target.parameters[0];
    return family_term.shape != SHAPE_POWER || is_nonzero(target.parameters[0], match->assumptions);
}

static FamilyMatch add_term_equations(FamilyMatch match, SignatureTerm family_term,
                                      SignatureTerm target) {
    for (int k = 0; k < 2 && family_term.shape != SHAPE_OTHER && family_term.parameters[k]; k++)
        match = add_equation(match, family_term.parameters[k], target.parameters[k]);
    return add_equation(match, family_term.coefficient, target.coefficient);
}

// Matches each term of `family` from index `next` with a term of `kernel` not in `mask`, or
// with 0, by backtracking. Returns whether all unknowns were solved.
static bool match_terms(FamilyMatch *match, KernelSignature family, int next,
                        KernelSignature kernel, unsigned mask) {
    if (next == family.count)
        return mask == (1U << kernel.count) - 1 && solve_equations(match) &&
               match->lhs.count == 0 &&
               !ex_contains_any(exprs_to_expr(match->values), match->pattern->unknowns);
    SignatureTerm family_term = family.terms[next];
    for (int k = 0; k <= kernel.count && budget_consume(1); k++) {
        bool absent = k == kernel.count;
        if (absent ? ex_is_numeric(family_term.coefficient)
                   : (mask & (1U << k)) || !can_match_terms(match, family_term, kernel.terms[k]))
            continue;
        FamilyMatch attempt = absent ? add_equation(*match, family_term.coefficient, ex_int(0))
                                     : add_term_equations(*match, family_term, kernel.terms[k]);
        if (match_terms(&attempt, family, next + 1, kernel, absent ? mask : mask | (1U << k))) {
            *match = attempt;
            return true;
        }
    }
    return false;
}

// Returns the family's terms that still contain unknowns. The other terms are subtracted from
// `*kernel`, since they may have merged with or cancelled its terms.
static KernelSignature extract_unsolved_terms(const FamilyMatch *match, Expr x,
                                              KernelSignature *kernel) {
    const FamilyPattern *pattern = match->pattern;
    KernelSignature unsolved = {0};
    for (int k = 0; k < pattern->signature.count; k++) {
        SignatureTerm term = pattern->signature.terms[k];
        term.parameters[0] = ex_substitute(substitute_solved(match, term.parameters[0]),
                                           pattern->variable.symbol, x);
        term.coefficient = substitute_solved(match, term.coefficient);
        if (term.parameters[1] || ex_contains_any(term.parameters[0], pattern->unknowns) ||
            ex_contains_any(term.coefficient, pattern->unknowns)) {
            APPEND(unsolved.terms, unsolved.count, term);
        } else {
            term.coefficient = ex_neg(term.coefficient);
            signature_add_term(kernel, term, match->assumptions);
        }
    }
    return unsolved;
}

// Returns `inequality` without provably positive factors, and with negative terms moved to the
// other side.
static Expr normalize_inequality(Expr inequality, const Assumptions *assumptions) {
    if (!ex_is_inequality(inequality))
        return inequality;
    Expr difference = ex_sub(inequality->args[1], inequality->args[0]);
    // Do not factor or expand, which would undo fold_sum_squares.
    bool folded = ex_contains_call(difference, FN_SUM);
    ExprList factors = ex_get_factors(folded ? difference : ex_factor(difference, assumptions));
    Expr reduced = ex_int(1);
    for (int k = 0; k < factors.count; k++) {
        Expr item = factors.items[k];
        if (!is_positive(item, assumptions))
            reduced =
                ex_mul(reduced, ex_is_int(ex_get_exponent(item), -1) ? ex_get_base(item) : item);
    }
    Expr left, right = split_terms_by_sign(folded ? reduced : ex_expand(reduced), &left);
    return ex_call2(inequality->function, left, right);
}

// Returns the undecided conditions for the arguments of `match` to be in range, or NULL if one is
// provably false.
static Expr derive_validity_condition(const FamilyMatch *match) {
    const FamilyPattern *pattern = match->pattern;
    Expr required = ex_bool(true);
    for (int k = 0; k < match->positive.count; k++) {
        Expr folded = fold_sum_squares(match->positive.items[k], match->assumptions);
        required = ex_and(required, ex_less(ex_int(0), folded));
    }
    for (int k = 0; k < pattern->unknowns.count; k++) {
        Expr unknown = pattern->unknowns.items[k];
        Range range = assumptions_get_range(pattern->assumptions, unknown);
        if (range.is_integer && !is_integer_valued(match->values.items[k], match->assumptions))
            return NULL;
        required = ex_and(required, substitute_solved(match, range_to_condition(range, unknown)));
    }
    Expr undecided = ex_bool(true);
    ExprList conjuncts = ex_get_conjuncts(required);
    for (int k = 0; k < conjuncts.count; k++) {
        Expr conjunct = conjuncts.items[k];
        const Assumptions *assumptions = assumptions_add(match->assumptions, undecided);
        Truth truth = ex_is_valid(conjunct) ? decide_condition(conjunct, assumptions) : NO;
        if (truth == NO)
            return NULL;
        if (truth == UNKNOWN)
            undecided = ex_and(undecided, normalize_inequality(conjunct, match->assumptions));
    }
    return undecided;
}

// Returns `match` with fold_sum_squares applied to each positive argument, for display.
static FamilyMatch fold_argument_squares(FamilyMatch match) {
    Expr *values = match.values.items = COPY_ARRAY(match.values.items, match.values.count, 0);
    for (int k = 0; k < match.values.count; k++)
        if (ex_is_zero(match.pattern->family->parameters[k].range.lo))
            values[k] = fold_sum_squares(values[k], match.assumptions);
    return match;
}

// Returns the constant of the family's signature at the solved values, which are assumed to be in
// range even if that is not provable from their form.
static Expr compute_family_constant(const FamilyMatch *match, const Assumptions *assumptions) {
    Expr constant = substitute_solved(match, match->pattern->signature.constant);
    for (int k = 0; k < match->positive.count; k++)
        assumptions = assumptions_add(assumptions, ex_less(ex_int(0), match->positive.items[k]));
    return expand_logs(constant, assumptions);
}

static const Message *format_propriety_reason(const FamilyPattern *pattern, ExprList values,
                                              bool unconditional) {
    const Message *leading = NULL, *last = NULL;
    int count = 0;
    for (int k = 0; k < pattern->unknowns.count; k++) {
        Expr unknown = pattern->unknowns.items[k];
        if (range_has_same_bounds(assumptions_get_range(pattern->assumptions, unknown),
                                  make_positive_range())) {
            leading = last ? message_join(leading, ", ", last) : NULL;
            last = format_message("%s", unknown->name);
            count++;
        }
    }
    const Message *positive = message_join(leading, " and ", last);
    const Message *family = family_format_with_article(pattern->family);
    if (count == 0 || ex_is_closed(exprs_to_expr(values)) ||
        (!unconditional && count < pattern->unknowns.count && !is_location(pattern->variable)))
        return format_message(
            unconditional ? "it is %p distribution" : "it is then %p distribution", family);
    if (!unconditional)
        return format_message("%p distribution needs its %p to be positive", family, positive);
    return format_message("it is %p distribution, whose %p %s positive", family, positive,
                          count == 1 ? "is" : "are");
}

static KernelRecognition build_recognition(const FamilyMatch *match, Expr constant, Variable x) {
    const Family *family = family_find(match->pattern->family->name);
    FamilyMatch folded = fold_argument_squares(*match);
    Expr condition = derive_validity_condition(&folded);
    if (!condition)
        return (KernelRecognition){0};
    const Assumptions *assumptions = assumptions_add(match->assumptions, condition);
    const Distribution *named =
        family_create_dist(family, folded.values.items, x.symbol, assumptions);
    if (!named) {
        error_recover_from(ERRORS_REJECTED);
        return (KernelRecognition){0};
    }
    const Message *reason =
        format_propriety_reason(match->pattern, folded.values, condition == ex_bool(true));
    const Distribution *dist = dist_replace_propriety(named, create_propriety(condition, reason));
    return (KernelRecognition){dist, ex_sub(constant, compute_family_constant(match, assumptions))};
}

const Message *family_format_with_article(const Family *family) {
    return format_message("%s %s", strchr("AEIO", family->name[0]) ? "an" : "a", family->name);
}

static KernelRecognition match_family(const FamilyPattern *pattern, KernelSignature kernel,
                                      Variable x, const Assumptions *assumptions) {
    FamilyMatch match = {pattern, assumptions, .values = pattern->unknowns};
    Range range = pattern->variable.range;
    if (range.is_integer != x.range.is_integer ||
        ex_is_infinite(range.lo) != ex_is_infinite(x.range.lo) ||
        ex_is_infinite(range.hi) != ex_is_infinite(x.range.hi))
        return (KernelRecognition){0};
    if (range.lo != x.range.lo)
        match = add_equation(match, range.lo, x.range.lo);
    if (range.hi != x.range.hi)
        match = add_equation(match, range.hi, x.range.hi);
    if (!solve_equations(&match))
        return (KernelRecognition){0};
    KernelSignature unsolved = extract_unsolved_terms(&match, x.symbol, &kernel);
    if (kernel.count > unsolved.count || !match_terms(&match, unsolved, 0, kernel, 0))
        return (KernelRecognition){0};
    return build_recognition(&match, kernel.constant, x);
}

// Returns the linear interpolant of `log_kernel` at `x` = 0 and 1, which equals it on the support
// {0, 1}.
static Expr linearize_binary_kernel(Expr log_kernel, Expr x) {
    Expr first = ex_substitute(log_kernel, x, ex_int(0));
    Expr linear = ex_add(first, ex_mul(x, ex_sub(ex_substitute(log_kernel, x, ex_int(1)), first)));
    bool is_finite = ex_is_valid(linear) && !(linear->flags & CONTAINS_INFINITY);
    return is_finite && !(linear->flags & CONTAINS_INTEGRAL) ? linear : log_kernel;
}

KernelRecognition recognize_direct_kernel(Expr log_kernel, Variable x,
                                          const Assumptions *assumptions) {
    if (!ex_is_valid(log_kernel))
        return (KernelRecognition){0};
    assumptions = assumptions_set_range(assumptions, x.symbol, x.range);
    bool binary = range_has_same_bounds(x.range, make_integer_range(ex_int(0), ex_int(1)));
    KernelSignature signature = compute_signature(
        binary ? linearize_binary_kernel(log_kernel, x.symbol) : log_kernel, x, assumptions);
    KernelRecognition recognition = {0};
    int cursor = 0;
    if (!signature_is_recognizable(signature, x.range))
        return recognition;
    const Family *family;
    while (!recognition.dist && !has_error() && (family = family_find_next(x.range, &cursor)))
        if (!binary || range_has_same_bounds(family->variable.range, x.range))
            recognition = match_family(get_family_pattern(family), signature, x, assumptions);
    return recognition;
}

void add_recognition_step(const Distribution *dist, Expr kernel, const Message *given,
                          Derivation *steps) {
    const Distribution *named = dist_unwrap(dist);
    if (named->kind != DIST_FAMILY || !steps)
        return;
    const Message *kind = format_message("%p kernel", family_format_with_article(named->family));
    const Message *text =
        named == dist ? format_message("This is %p", kind)
                      : format_message("In $%m$ this is %p", named->variables[0].symbol, kind);
    Step *step = step_add(steps, named == dist ? "name-family" : "name-recast", text,
                          dist_format_named(dist, given));
    step_explain(step, "Two densities that are proportional on the same support are equal, since "
                       "each integrates to 1. So the constant need not be computed.");
    step_claim_proportional(step, kernel, dist->density, dist_get_symbols(dist), dist->assumptions);
    if (named->dimension == 1) {
        const Family *family = named->family;
        Expr family_kernel =
            extract_kernel(family->density, exprs_create_single(family->variable.symbol), NULL);
        step_mark_definition(step_write(step_get_details(step), "family-kernel",
                                        "The family's kernel", "$p(%m) ∝ %m$",
                                        family->variable.symbol, family_kernel));
    }
    step_claim_proportional(step_write(step_get_details(step), "family-density",
                                       "With its constant", "$p(%p) = %m$",
                                       dist_format_variables(dist, given), dist->density),
                            kernel, dist->density, dist_get_symbols(dist), dist->assumptions);
}
