// Compiles and encloses the factors of an integrand.
#include "numeric/optimize/bounded_factors.h"

#include "algebra/collect.h"
#include "eval/integrator.h"
#include "eval/program.h"
#include "eval/rearrange.h"
#include "eval/row_blocks.h"
#include "expr/evaluate.h"
#include "expr/lists.h"
#include "expr/traversal.h"
#include "runtime/budget.h"
#include "runtime/heap.h"

static const double ZERO_LOG = -1e300; // the enclosure of log 0 is below it
// With more rows, blocks are divided for each range separately, so that few are needed.
enum { MAX_SHARED_REFINEMENT_ROWS = 512 };

typedef struct FactorSource {
    Expr formula;
    ExprList inputs;
    const BoundedFactor *parts;  // the single factors of `formula`; NULL until they are needed
    const BoundedFactor *merged; // the last product of some of the `parts`, or NULL
} FactorSource;

// Returns the exponent if `e` is a small positive power of a sum, else 0.
static double get_small_power(Expr e) {
    const double max_power = 4; // a higher one makes a peak that is much narrower than its base's
    Expr exponent = ex_get_exponent(e);
    double power =
        ex_get_base(e)->kind == EX_ADD && ex_is_numeric(exponent) ? ex_evaluate(exponent) : 0;
    return power > 0 && power <= max_power ? power : 0;
}

static const BoundedFactor *prepend_factor(BoundedFactor factor, const BoundedFactor *next) {
    factor.next = next;
    return COPY(&factor);
}

bool has_sampled_factor(Expr e) {
    return (e->flags & CONTAINS_INTEGRAL) || ex_contains_node(e, is_trigamma_difference);
}

static bool is_sampled_in(Expr e, void *x) {
    return (ex_is_binder(e) || is_trigamma_difference(e)) && ex_contains(e, x);
}

// Adds to `arguments` the largest compound subexpressions of `e` that depend on x, which is the
// last of the `inputs`, and on no variable of integration.
static void collect_arguments(Expr e, ExprList inputs, ExprList *arguments) {
    Expr x = inputs.items[inputs.count - 1];
    if (e == x || !ex_contains(e, x) || !budget_consume(1))
        return;
    if (!has_sampled_factor(e) && !exprs_subtract(ex_find_symbols(e), inputs).count) {
        exprs_add_unique(arguments, ex_is_condition(e) ? ex_if(e, ex_int(1), ex_int(0)) : e);
        return;
    }
    for (int k = 0; k < e->count; k++)
        collect_arguments(e->args[k], inputs, arguments);
}

// Prepends to `list` the factors that stand for `product`, which contains integrals.
static const BoundedFactor *add_integral_factors(Expr product, ExprList inputs,
                                                 BoundedFactor factor, const BoundedFactor *list) {
    ExprList arguments = {0};
    collect_arguments(product, inputs, &arguments);
    factor.kind = FACTOR_ARGUMENT;
    for (int k = 0; k < arguments.count; k++) {
        Expr argument = arguments.items[k];
        factor.log = interval_program_compile(
            argument->flags & CONTAINS_INDEXED ? ex_call1(FN_SUM, argument) : argument, inputs, 1);
        list = factor.log ? prepend_factor(factor, list) : list;
    }
    return prepend_factor((BoundedFactor){.kind = FACTOR_SAMPLED}, list);
}

// Prepends `e` to `list`, with the other members of `factor`. Returns NULL if it cannot be
// compiled.
static const BoundedFactor *add_bounded_factor(Expr e, ExprList inputs, BoundedFactor factor,
                                               const BoundedFactor *list) {
    factor.power = get_small_power(e);
    factor.log = interval_program_compile_log(e, inputs, 1);
    factor.base = factor.power > 0 ? interval_program_compile(ex_get_base(e), inputs, 1) : NULL;
    factor.source = COPY(&(FactorSource){e, .inputs = inputs});
    return factor.log ? prepend_factor(factor, list) : NULL;
}

const BoundedFactor *factors_compile(Expr e, ExprList inputs, bool is_periodic) {
    if (!ex_is_valid(e))
        return NULL;
    const BoundedFactor *list = NULL;
    BoundedFactor common = {.outer_count = inputs.count - 1,
                            .is_periodic = is_periodic,
                            .row_count = get_max_row_count(e)};
    bool is_sampled = has_sampled_factor(e);
    ExprList factors = is_sampled ? ex_get_split_factors(e) : ex_get_factors(e), others = {0},
             integrals = {0};
    for (int k = 0; k < factors.count; k++) {
        Expr factor = factors.items[k];
        if (is_sampled &&
            ex_find_all(factor, is_sampled_in, (void *)inputs.items[inputs.count - 1]).count)
            exprs_add(&integrals, factor);
        else if (get_small_power(factor) == 0)
            exprs_add(&others, factor);
        else if (!(list = add_bounded_factor(factor, inputs, common, list)))
            return NULL;
    }
    if (integrals.count)
        list = add_integral_factors(ex_mul_list(integrals), inputs, common, list);
    return add_bounded_factor(ex_mul_list(others), inputs, common, list);
}

const BoundedFactor *factors_bind(const BoundedFactor *factors, const double *outer) {
    if (!factors)
        return NULL;
    BoundedFactor bound = *factors;
    bound.outer = outer;
    return prepend_factor(bound, factors_bind(factors->next, outer));
}

const BoundedFactor *factors_concatenate(const BoundedFactor *first, const BoundedFactor *second) {
    return first ? prepend_factor(*first, factors_concatenate(first->next, second)) : second;
}

static void fill_inputs(const BoundedFactor *factor, Interval range, Interval *inputs) {
    for (int k = 0; k < factor->outer_count; k++)
        inputs[k] = interval_from_point(factor->outer[k]);
    inputs[factor->outer_count] = range;
}

typedef Enclosure (*Encloser)(IntervalProgram *program, const Interval *box);

static Enclosure enclose_directly(IntervalProgram *program, const Interval *box) {
    return compute_enclosure(program, box, 2);
}

static Enclosure enclose_narrowly(IntervalProgram *program, const Interval *box) {
    Enclosure centre;
    return enclose_about_centre(program, box, &centre);
}

static LogBounds run_program(const BoundedFactor *factor, IntervalProgram *program, Interval range,
                             Encloser encloser) {
    Interval inputs[MAX_OUTER_VARIABLES + 1];
    fill_inputs(factor, range, inputs);
    double work = interval_program_get_work(program);
    Enclosure bounds = encloser(program, inputs);
    return (LogBounds){bounds.value, *bounds.gradient, *bounds.hessian, bounds.flags,
                       .work = interval_program_get_work(program) - work};
}

static LogBounds add_bounds(LogBounds a, LogBounds b) {
    return (LogBounds){interval_add(a.value, b.value),
                       interval_add(a.slope, b.slope),
                       interval_add(a.curvature, b.curvature),
                       a.flags | b.flags,
                       .is_partial = a.is_partial || b.is_partial,
                       .has_unresolved_argument =
                           a.has_unresolved_argument || b.has_unresolved_argument,
                       .term_bound = a.term_bound + b.term_bound,
                       .unresolved = a.unresolved ? a.unresolved : b.unresolved,
                       .work = a.work + b.work};
}

// Returns whether a function with `bounds` on a range of `width` is within 2·`unit` of its chord,
// and within `unit`/8 of a parabola. Without derivatives, it must vary by at most `unit`.
static bool is_nearly_quadratic(LogBounds bounds, double width, double unit) {
    const double max_curvature = 16, max_curvature_range = 2;
    if (bounds.flags & LACKS_DERIVATIVES)
        return !(bounds.flags & MAY_JUMP) && interval_get_width(bounds.value) <= unit;
    Interval curvature = interval_scale(bounds.curvature, width * width);
    return isfinite(unit) && interval_get_magnitude(curvature) <= max_curvature * unit &&
           interval_get_width(curvature) <= max_curvature_range * unit;
}

static bool is_log_resolved(LogBounds bounds, double width) {
    bool is_monotone = bounds.slope.lo >= 0 || bounds.slope.hi <= 0;
    return bounds.curvature.lo >= 0 || (is_monotone && bounds.curvature.hi <= 0) ||
           is_nearly_quadratic(bounds, width, 1);
}

// Returns whether the base of `factor` is nearly quadratic over `range`, and narrows `log`, the
// bounds of the factor, by it.
static bool is_base_resolved(const BoundedFactor *factor, Interval range, Encloser encloser,
                             LogBounds *log) {
    const double unit_fraction = 0.25; // of the largest value
    LogBounds base = run_program(factor, factor->base, range,
                                 encloser == enclose_narrowly ? encloser : enclose_directly);
    log->work += base.work;
    if (isnan(base.value.lo))
        return false;
    log->value.hi = fmin(log->value.hi, interval_scale(interval_log(base.value), factor->power).hi);
    return is_nearly_quadratic(base, interval_get_width(range),
                               unit_fraction * interval_get_magnitude(base.value));
}

// Returns the contribution of a `factor` that is not a FACTOR_BOUNDED.
static LogBounds examine_unbounded_factor(const BoundedFactor *factor, Interval range,
                                          Encloser encloser) {
    if (factor->kind == FACTOR_SAMPLED)
        return (LogBounds){.is_partial = true};
    LogBounds argument = run_program(factor, factor->log, range, encloser);
    bool is_term = factor->kind == FACTOR_TERM;
    // A term whose sign is unknown at a single point has no digit left, and is never resolved.
    bool is_lost = is_term && range.lo == range.hi && (argument.flags & MAY_JUMP);
    if (isnan(argument.value.lo) || (is_term && !(argument.value.hi > ZERO_LOG)) ||
        (!is_lost && (is_log_resolved(argument, interval_get_width(range)) ||
                      (is_term && is_base_resolved(factor, range, encloser, &argument)))))
        return (LogBounds){.work = argument.work};
    return (LogBounds){.flags = argument.flags & (MAY_JUMP | MAY_KINK),
                       .has_unresolved_argument = true,
                       .term_bound = is_term ? exp(argument.value.hi) : 0,
                       .unresolved = factor,
                       .work = argument.work};
}

static LogBounds enclose_product(const BoundedFactor *factors, Interval range, LogBounds known,
                                 Encloser encloser) {
    const double max_change = 8; // of the log of the other factors, beside one that may be 0
    double width = interval_get_width(range);
    known.work = 0;
    LogBounds total = known, others = {0}; // `others` omits the factors with a resolved base
    LogBounds rough = {0};                 // the factors without derivatives, also not in `others`
    *(known.flags & LACKS_DERIVATIVES ? &rough : &others) = known;
    for (const BoundedFactor *factor = factors; factor; factor = factor->next) {
        if (factor->kind != FACTOR_BOUNDED) {
            total = add_bounds(total, examine_unbounded_factor(factor, range, encloser));
            continue;
        }
        // After such a factor, the total has no slope from which the caller could narrow it.
        LogBounds part =
            run_program(factor, factor->log, range,
                        rough.flags && encloser != enclose_locally ? enclose_by_taylor : encloser);
        if (!(part.value.hi > ZERO_LOG))
            return (LogBounds){{-INFINITY, -INFINITY}, .work = total.work + part.work};
        if (!factor->base || is_nearly_quadratic(part, width, 1) ||
            !is_base_resolved(factor, range, encloser, &part)) {
            part.unresolved = is_log_resolved(part, width) ? NULL : factor;
            LogBounds *group = part.flags & LACKS_DERIVATIVES ? &rough : &others;
            *group = add_bounds(*group, part);
        }
        total = add_bounds(total, part);
    }
    double change =
        fmin(interval_get_width(others.value), interval_get_magnitude(others.slope) * width);
    total.is_resolved = is_log_resolved(total, width) ||
                        (is_nearly_quadratic(others, width, 1) && change <= max_change &&
                         is_nearly_quadratic(rough, width, 1));
    total.is_resolved &= !total.has_unresolved_argument;
    return total;
}

LogBounds factors_enclose_times(const BoundedFactor *factors, Interval range, LogBounds known) {
    return enclose_product(factors, range, known, enclose_directly);
}

LogBounds factors_enclose(const BoundedFactor *factors, Interval range) {
    return factors_enclose_times(factors, range, (LogBounds){0});
}

LogBounds factors_enclose_narrowly(const BoundedFactor *factors, Interval range) {
    return enclose_product(factors, range, (LogBounds){0}, enclose_narrowly);
}

bool factors_refine(const BoundedFactor *factors, const BoundedFactor *unresolved, Interval range,
                    bool is_repeated, LogBounds *bounds) {
    Interval inputs[MAX_OUTER_VARIABLES + 1];
    fill_inputs(unresolved, range, inputs);
    bool is_local = unresolved->row_count > MAX_SHARED_REFINEMENT_ROWS;
    if (is_local ? is_repeated || !interval_program_has_coarse_blocks(unresolved->log, inputs, 2)
                 : !interval_program_refine(unresolved->log, inputs, 2))
        return false;
    *bounds = enclose_product(factors, range, (LogBounds){0},
                              is_local ? enclose_locally : enclose_directly);
    return true;
}

// Returns the single factors of the FACTOR_BOUNDED `factor`.
static const BoundedFactor *get_parts(const BoundedFactor *factor) {
    FactorSource *source = factor->source;
    ExprList formulas = source->parts ? (ExprList){0} : ex_get_split_factors(source->formula);
    for (int k = 0; k < formulas.count; k++) {
        const BoundedFactor *parts =
            add_bounded_factor(formulas.items[k], source->inputs, *factor, source->parts);
        source->parts = parts ? parts : source->parts;
    }
    return factors_bind(source->parts, factor->outer);
}

static bool is_single_resolved(BoundedFactor factor, Interval range) {
    factor.next = NULL;
    LogBounds bounds = factors_enclose(&factor, range);
    return bounds.is_resolved && !(bounds.flags & MAY_JUMP);
}

// Prepends to `list` the `product` of some single factors of `factor`. Their bounds may cancel, as
// those of Γ(x + 1/2)/Γ(x) do, only if they are compiled together.
static const BoundedFactor *add_merged_parts(const BoundedFactor *factor, Expr product,
                                             const BoundedFactor *list) {
    FactorSource *source = factor->source;
    if (!source->merged || source->merged->source->formula != product)
        source->merged = add_bounded_factor(product, source->inputs, *factor, NULL);
    return factors_concatenate(factors_bind(source->merged, factor->outer), list);
}

static bool is_sum(Expr e) {
    return e->kind == EX_ADD;
}

// Prepends to `list` the nonlinear terms of the sums in `part`, which is about to be sampled. Those
// that are unresolved over both `first` and `second` have lost their digits too, and are omitted.
static const BoundedFactor *add_terms(const BoundedFactor *part, Interval first, Interval second,
                                      const BoundedFactor *list) {
    ExprList inputs = part->source->inputs, sums = ex_find_nodes(part->source->formula, is_sum),
             terms = {0};
    for (int k = 0; k < sums.count; k++)
        exprs_add_missing(&terms, ex_get_terms(sums.items[k]));
    for (int k = 0; k < terms.count; k++) {
        int degree = bound_degree(terms.items[k], inputs.items[inputs.count - 1]);
        if (degree == 0 || degree == 1 || (terms.items[k]->flags & CONTAINS_INDEXED))
            continue;
        BoundedFactor term = *part;
        term.kind = FACTOR_TERM;
        term.power = 1;
        term.log = interval_program_compile_log(terms.items[k], inputs, 1);
        term.base = interval_program_compile(terms.items[k], inputs, 1);
        if (term.log && term.base &&
            (is_single_resolved(term, first) || is_single_resolved(term, second)))
            list = prepend_factor(term, list);
    }
    return list;
}

const BoundedFactor *factors_sample_unresolved(const BoundedFactor *factors, Interval first,
                                               Interval second) {
    const BoundedFactor *list = prepend_factor((BoundedFactor){.kind = FACTOR_SAMPLED}, NULL);
    bool is_changed = false;
    for (const BoundedFactor *factor = factors; factor; factor = factor->next) {
        const BoundedFactor *parts = factor->kind == FACTOR_BOUNDED ? get_parts(factor)
                                     : factor->kind != FACTOR_SAMPLED
                                         ? prepend_factor(*factor, NULL)
                                         : NULL;
        ExprList kept = {0};
        for (const BoundedFactor *part = parts; part; part = part->next)
            if (!is_single_resolved(*part, first) && !is_single_resolved(*part, second)) {
                is_changed = true;
                list = part->kind == FACTOR_BOUNDED ? add_terms(part, first, second, list) : list;
            } else if (part->kind == FACTOR_BOUNDED && !part->base) {
                exprs_add(&kept, part->source->formula);
            } else {
                list = prepend_factor(*part, list);
            }
        list = kept.count ? add_merged_parts(factor, ex_mul_list(kept), list) : list;
    }
    return is_changed ? list : NULL;
}
