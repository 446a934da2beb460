#include "distribution/predictive.h"

#include "algebra/collect.h"
#include "algebra/derivative.h"
#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "calculus/limit.h"
#include "distribution/domain.h"
#include "distribution/factorization.h"
#include "distribution/recognition.h"
#include "distribution/textbook_form.h"
#include "distribution/vector_families.h"
#include "runtime/error.h"
#include "runtime/heap.h"

// The arguments of a mixing distribution get names in the steps if they have more nodes than this.
enum { MAX_UNNAMED_SIZE = 12 };

// Returns the infimum (FN_MIN) or supremum (FN_MAX) of the support bound `bound` over the variables
// of `mixing`; infinite if it is not found.
static Expr find_support_extremum(Expr bound, const Distribution *mixing, Function extremum) {
    Expr unbounded = extremum == FN_MAX ? ex_inf() : ex_minus_inf();
    for (int k = mixing->dimension - 1; k >= 0 && !ex_is_infinite(bound); k--) {
        Variable x = mixing->variables[k];
        if (!ex_contains(bound, x.symbol))
            continue;
        unsigned slope = infer_signs(ex_differentiate(bound, x.symbol), mixing->assumptions);
        bool increasing = !(slope & MAY_BE_NEGATIVE);
        if (!increasing && (slope & MAY_BE_POSITIVE))
            return unbounded;
        bool upper = increasing == (extremum == FN_MAX);
        bound = compute_limit(bound, x.symbol, upper ? x.range.hi : x.range.lo,
                              upper ? FROM_BELOW : FROM_ABOVE, mixing->assumptions);
        bound = ex_is_valid(bound) ? bound : unbounded;
    }
    return bound;
}

static Distribution *init_predictive_dist(const Distribution *conditional,
                                          const Distribution *mixing) {
    Variable *variables = COPY_ARRAY(conditional->variables, conditional->dimension, 0);
    for (int k = 0; k < conditional->dimension; k++) {
        Range *range = &variables[k].range;
        range->lo = find_support_extremum(range->lo, mixing, FN_MIN);
        range->hi = find_support_extremum(range->hi, mixing, FN_MAX);
        range->includes_lo = range->includes_lo && !ex_is_infinite(range->lo);
        range->includes_hi = range->includes_hi && !ex_is_infinite(range->hi);
    }
    Distribution *dist =
        dist_create(conditional->dimension, variables,
                    assumptions_merge(conditional->assumptions, mixing->assumptions));
    dist->propriety = inherit_propriety(mixing);
    return dist;
}

// Returns the ratio of the density of `dist` to its kernel.
static Expr get_normalizing_factor(const Distribution *dist) {
    Expr ratio = ex_div(dist->density, dist->kernel);
    ExprList symbols = dist_get_symbols(dist);
    if (!ex_contains_any(ratio, symbols))
        return ratio;
    Expr log_ratio = build_expanded_log(ratio, dist->assumptions);
    return build_factored_exp(collect_coefficients(log_ratio, symbols, dist->assumptions).constant,
                              dist->assumptions);
}

// Returns the arguments of `named`. If its density is symmetric in two of them, orders them so that
// the first argument of `conditional` keeps its name: r of a negative binomial remains r in the
// beta negative binomial.
static const Expr *reorder_symmetric_arguments(const Distribution *named,
                                               const Distribution *conditional) {
    const Family *family = named->family;
    if (!family || conditional->kind != DIST_FAMILY || conditional->dimension > 1 ||
        family->parameters[0].symbol != conditional->family->parameters[0].symbol)
        return named->arguments;
    for (int k = 1; k < family->parameter_count; k++) {
        Expr *swapped = COPY_ARRAY(named->arguments, family->parameter_count, 0);
        swapped[0] = named->arguments[k];
        swapped[k] = named->arguments[0];
        if (swapped[0] != conditional->arguments[0])
            continue;
        Expr ratio = ex_div(family_substitute(family, swapped, family->density),
                            family_substitute(family, named->arguments, family->density));
        const Assumptions *in_support = assumptions_set_range(
            named->assumptions, family->variable.symbol, named->variables[0].range);
        if (is_identically_zero(build_expanded_log(ratio, in_support), named->assumptions))
            return swapped;
    }
    return named->arguments;
}

static bool has_piecewise_mass(const Distribution *dist) {
    return dist->dimension == 1 && dist->variables[0].range.is_integer &&
           ex_contains_call(dist->density, FN_IF);
}

// Returns `dist` as a mixture of point masses if it has fewer than MAX_CATEGORIES values, all with
// defined probabilities; otherwise returns `dist`.
static const Distribution *tabulate_masses(const Distribution *dist) {
    if (!dist->density || dist->propriety.finite != YES)
        return dist;
    ComponentList points = dist_enumerate_points(dist, dist->density, MAX_CATEGORIES);
    for (int k = 0; k < points.count; k++) {
        points.items[k].weight = ex_simplify(points.items[k].weight, dist->assumptions);
        if (!ex_is_valid(points.items[k].weight))
            return dist;
    }
    return points.count ? dist_create_mixture(points.count, points.items, dist->assumptions) : dist;
}

static const Distribution *compound_over_density(const Distribution *conditional,
                                                 const Distribution *mixing, const Message *given,
                                                 Derivation *steps) {
    Distribution *dist = init_predictive_dist(conditional, mixing);
    ExprList parameters = dist_get_symbols(mixing);
    Domain domain = domain_restrict(mixing, dist_get_support_condition(conditional, parameters),
                                    dist->assumptions);
    const Assumptions *assumptions =
        assume_variable_ranges(dist->assumptions, domain.count, domain.variables);
    Expr weight = mixing->kernel;
    Expr log_joint = ex_add(build_expanded_log(conditional->density, assumptions),
                            build_expanded_log(weight, assumptions));
    const Message *label = dist_format_variables(dist, given);
    Expr integrand = write_with_sample_means(ex_mul(conditional->density, weight), assumptions);
    const Message *names = dist_format_label(parameters, NULL);
    const Message *math =
        is_undisplayable(integrand)
            ? format_message("$p(%p) = E[p(%p)]$", label, dist_format_variables(dist, names))
            : format_message("$p(%p) ∝ %m$", label,
                             build_integral(ex_hold(integrand), domain.count, domain.variables));
    Step *step = step_add(steps, "average", format_message("Average over %p", names), math);
    step_explain(step, "Each value of the parameter predicts the observation by the likelihood, "
                       "and counts as much as it is believed.");
    Expr log_density = domain_compute_log_integral(domain, log_joint, dist->assumptions, steps);
    if (!ex_is_valid(log_density) || has_error())
        return set_unable_error("Cannot derive the predictive distribution.");
    Expr density = build_factored_exp(log_density, dist->assumptions);
    dist->density = mixing->density ? ex_mul(density, get_normalizing_factor(mixing)) : NULL;
    if (density->flags & CONTAINS_INTEGRAL) {
        step_mark_definition(step);
        dist->kernel = density;
        if (steps && steps->steps[steps->count - 1] == step && !is_undisplayable(density))
            step->math = format_message("$p(%p) ∝ %m$", label, density);
        return dist;
    }
    dist->kernel = extract_kernel(density, dist_get_symbols(dist), dist->assumptions);
    if (step && domain.count == 1)
        step_claim_proportional(
            step,
            build_integral(ex_mul(ex_mul(conditional->density, weight), domain.indicator), 1,
                           domain.variables),
            dist->kernel, dist_get_symbols(dist), dist->assumptions);
    else
        step_mark_definition(step);
    const Distribution *named = NULL;
    if (dist->dimension == 1)
        named = recognize_kernel(log_density, dist->variables[0], dist->assumptions).dist;
    Expr shown = dist->kernel, named_kernel;
    if (steps && dist_get_family(named)) {
        ex_split_factors(named->density, dist_get_symbols(dist), &named_kernel);
        shown = named_kernel->size < shown->size ? named_kernel : shown;
    }
    Step *remainder = step_add(
        steps, "integral", format_message("What is left"),
        is_undisplayable(dist->kernel)
            ? dist_format_statement(label, dist)
            : format_message("$p(%p) ∝ %m$", label, write_with_sample_means(shown, assumptions)));
    step_claim_proportional(remainder, density, shown, dist_get_symbols(dist), dist->assumptions);
    if (!named)
        return has_piecewise_mass(conditional) ? tabulate_masses(dist) : dist;
    bool is_proper = mixing->propriety.finite == YES && named->propriety.finite == YES;
    Distribution *result = dist_replace_propriety(named, (is_proper ? named : dist)->propriety);
    if (named->kind == DIST_FAMILY)
        result->arguments = reorder_symmetric_arguments(named, conditional);
    add_recognition_step(result, dist->kernel, given, steps);
    return result;
}

// Returns `dist` as a Bernoulli distribution if its support is {0, 1}; otherwise returns `dist`.
static const Distribution *try_convert_to_bernoulli(const Distribution *dist) {
    Variable y = dist->variables[0];
    if (dist->dimension > 1 || !dist->density ||
        !range_has_same_bounds(y.range, make_integer_range(ex_int(0), ex_int(1))))
        return dist;
    Expr probability =
        ex_simplify(ex_substitute(dist->density, y.symbol, ex_int(1)), dist->assumptions);
    const Distribution *bernoulli = NULL;
    if (ex_is_valid(probability) && !(probability->flags & CONTAINS_INTEGRAL))
        bernoulli =
            family_create_dist(family_find("Bernoulli"), &probability, y.symbol, dist->assumptions);
    return bernoulli || !error_recover_from(ERRORS_REJECTED) ? bernoulli : dist;
}

static const Distribution *compound_over_mixture(const Distribution *conditional,
                                                 const Distribution *mixing, const Message *given,
                                                 Derivation *steps) {
    MixtureComponent *parts = COPY_ARRAY(mixing->components, mixing->component_count, 0);
    for (int k = 0; k < mixing->component_count; k++) {
        parts[k].dist = dist_create_compound(conditional, parts[k].dist, NULL);
        if (!parts[k].dist)
            return NULL;
    }
    const Distribution *mixture =
        dist_create_mixture(mixing->component_count, parts, conditional->assumptions);
    const Message *names = dist_format_variables(mixing, NULL);
    const Message *label = dist_format_variables(conditional, given);
    Step *step = step_add(
        steps, "average", format_message("Average over %p", names),
        dist_is_discrete(mixing)
            ? format_message("$p(%p) = Σ p(%p) p(%p)$ over %p", label,
                             dist_format_variables(conditional, names),
                             dist_format_variables(mixing, given), names)
            : format_message("$p(%p) = Σ$ weight $×$ the predictive under that component", label));
    step_explain(step, "This is the law of total probability.");
    step_mark_definition(step);
    return mixture ? try_convert_to_bernoulli(mixture) : NULL;
}

// Substitutes the point-mass factors of `mixing` into `conditional`, and integrates over the other
// factors.
static const Distribution *compound_over_points(const Distribution *conditional,
                                                const Distribution *mixing, const Message *given,
                                                Derivation *steps) {
    Factorization joint = dist_split_product(mixing);
    for (int k = joint.count - 1; k >= 0 && conditional; k--) {
        const Distribution *factor = joint.factors[k];
        if (factor->kind == DIST_POINT)
            conditional =
                dist_substitute(conditional, 1, &factor->variables[0].symbol, &factor->point);
        else
            conditional = dist_derive_predictive(conditional, factor, given, steps);
    }
    return conditional;
}

// Compounds each component of `conditional` separately. The weights must not depend on the
// variables of `mixing`.
static const Distribution *compound_each_component(const Distribution *conditional,
                                                   const Distribution *mixing) {
    MixtureComponent *parts = COPY_ARRAY(conditional->components, conditional->component_count, 0);
    for (int k = 0; k < conditional->component_count; k++) {
        if (ex_contains_any(parts[k].weight, dist_get_symbols(mixing)))
            return set_unable_error(
                "Cannot integrate over parameters that determine the weights of point masses.");
        parts[k].dist = dist_create_compound(parts[k].dist, mixing, NULL);
        if (!parts[k].dist)
            return NULL;
    }
    return dist_create_mixture(conditional->component_count, parts, mixing->assumptions);
}

// Adds the steps of compounding `conditional` with a Normal `mixing` whose arguments are long
// formulas, in terms of names for them. Returns false if that does not apply.
static bool show_abbreviated_steps(const Distribution *conditional, const Distribution *mixing,
                                   const Message *given, Derivation *steps) {
    if (!dist_get_family(mixing) || mixing->family != family_find("Normal"))
        return false;
    Expr values = ex_list(2, mixing->arguments);
    if (values->size <= MAX_UNNAMED_SIZE || ex_is_closed(values))
        return false;
    Expr used =
        ex_list(2, (Expr[]){dist_collect_formulas(conditional), dist_collect_formulas(mixing)});
    Expr names[] = {ex_create_fresh_symbol("m", used), ex_create_fresh_symbol("v", used)};
    const Distribution *abbreviated = family_create_dist(
        mixing->family, names, mixing->variables[0].symbol,
        assumptions_set_range(mixing->assumptions, names[1], make_positive_range()));
    Derivation substeps = {0};
    step_mark_definition(step_write(&substeps, "abbreviate", "Name the mean and the variance",
                                    "$%m = %m$,  $%m = %m$", names[0],
                                    write_with_sample_means(values->args[0], mixing->assumptions),
                                    names[1], values->args[1]));
    if (!abbreviated ||
        !dist_get_family(compound_over_density(conditional, abbreviated, given, &substeps)))
        return false;
    derivation_append(steps, &substeps);
    return true;
}

// Returns compound_over_density of the arguments. A symbolic `mixing` would fill its steps with
// expanded terms, so the steps integrate one factor at a time, or use names for its arguments.
static const Distribution *compound_with_short_steps(const Distribution *conditional,
                                                     const Distribution *mixing,
                                                     const Message *given, Derivation *steps) {
    Derivation direct = {0};
    const Distribution *dist =
        compound_over_density(conditional, mixing, given, steps ? &direct : NULL);
    if (!steps || !dist)
        return dist;
    bool is_symbolic =
        (mixing->kernel->flags & (CONTAINS_REDUCTION | CONTAINS_COLUMN)) == CONTAINS_REDUCTION;
    if (dist_get_family(dist) && show_abbreviated_steps(conditional, mixing, given, steps))
        step_add(steps, "name-family", format_message("Substitute"),
                 dist_format_named(dist, given));
    else if (!dist_get_family(dist) || !is_symbolic || mixing->kind != DIST_PRODUCT ||
             !compound_over_factors(conditional, mixing, given, steps))
        derivation_append(steps, &direct);

    return error_recover_from(ERRORS_REJECTED) ? dist : NULL;
}

const Distribution *dist_derive_predictive(const Distribution *conditional,
                                           const Distribution *mixing, const Message *given,
                                           Derivation *steps) {
    ExprList used = dist_select_dependencies(conditional, dist_get_symbols(mixing));
    if (used.count == 0)
        return conditional;
    mixing = dist_extract_ancestors(mixing, used);
    if (mixing->propriety.finite == NO)
        return set_undefined_error(
            "The distribution of %p is improper, so it has no predictive distribution: %p.",
            dist_format_label(used, NULL), mixing->propriety.reason);
    if (mixing->kind == DIST_MIXTURE)
        return compound_over_mixture(conditional, mixing, given, steps);
    if (!mixing->kernel)
        return compound_over_points(conditional, mixing, given, steps);
    if (!conditional->density && conditional->kind == DIST_MIXTURE)
        return compound_each_component(conditional, mixing);
    if (!conditional->density)
        return set_unable_error(
            "Cannot derive a predictive distribution from a likelihood without a density.");
    const Distribution *dist = NULL;
    if (is_large_factorization(mixing))
        dist = compound_over_factors(conditional, mixing, given, steps);
    if (dist || !error_recover_from(ERRORS_REJECTED))
        return dist;
    return compound_with_short_steps(conditional, mixing, given, steps);
}

const Distribution *dist_create_compound(const Distribution *conditional,
                                         const Distribution *mixing, Derivation *steps) {
    return dist_derive_predictive(conditional, mixing, NULL, steps);
}

// A symbolic regression posterior larger than this is integrated one factor at a time: its joint
// kernel is slow to integrate and produces very large formulas.
enum { MAX_JOINT_SIZE = 400 };

// Placeholder symbols for the large subexpressions of arguments.
typedef struct {
    Expr variable; // dependence on this symbol is not abbreviated
    const Assumptions *assumptions;
    ExprList placeholders, values;
} PlaceholderTable;

static Expr create_placeholder(PlaceholderTable *table, Expr value, Range range) {
    if (ex_is_closed(value))
        return value;
    Expr placeholder = ex_dummy_symbol("c");
    exprs_add(&table->placeholders, placeholder);
    exprs_add(&table->values, value);
    table->assumptions = assumptions_set_range(table->assumptions, placeholder, range);
    return placeholder;
}

// Returns a real `argument` as c₁ + c₂·x and a positive one as c·x, where x is a power of
// `table->variable`. Returns NULL if it has another form.
static Expr abbreviate_argument(Expr argument, Range range, PlaceholderTable *table) {
    ExprList variable = exprs_create_single(table->variable);
    if (!ex_contains(argument, table->variable))
        return create_placeholder(table, argument, range);
    Expr varying = argument, constant = ex_int(0), part, slope = ex_int(0);
    bool is_real = range_has_same_bounds(range, make_real_range());
    if (is_real)
        constant = ex_split_terms(distribute_in_symbols(argument, variable), variable, &varying);
    ExprList terms = ex_get_terms(distribute_in_symbols(varying, variable)), parts = {0};
    for (int k = 0; k < terms.count; k++) {
        slope = ex_add(slope, ex_split_factors(terms.items[k], variable, &part));
        exprs_add_unique(&parts, part);
    }
    bool is_scalable = is_real || range_has_same_bounds(range, make_positive_range());
    if (parts.count != 1 || ex_get_base(parts.items[0]) != table->variable || !is_scalable)
        return NULL;
    return ex_add(create_placeholder(table, constant, range),
                  ex_mul(create_placeholder(table, slope, range), parts.items[0]));
}

// Returns `dist` with abbreviated arguments, or NULL unless it has a family and each argument is
// linear in one power of `table->variable`.
static const Distribution *abbreviate_dist(const Distribution *dist, PlaceholderTable *table) {
    const Family *family = dist_get_family(dist);
    if (!family || !family->density)
        return NULL;
    Expr *arguments = NEW_ARRAY(Expr, family->parameter_count);
    for (int k = 0; k < family->parameter_count; k++) {
        Range range = family->parameters[k].range;
        if (!ex_is_closed(range.lo) || !ex_is_closed(range.hi))
            return NULL;
        arguments[k] = abbreviate_argument(dist->arguments[k], range, table);
        if (!arguments[k])
            return NULL;
    }
    return family_create_dist(family, arguments, dist->variables[0].symbol, table->assumptions);
}

static const Distribution *expand_placeholders(const Distribution *dist,
                                               const PlaceholderTable *table,
                                               const Assumptions *assumptions) {
    Expr *arguments = NEW_ARRAY(Expr, dist->family->parameter_count);
    for (int k = 0; k < dist->family->parameter_count; k++) {
        Expr value = ex_substitute_list(dist->arguments[k], table->placeholders, table->values);
        arguments[k] = value->flags & CONTAINS_REDUCTION ? value : ex_simplify(value, assumptions);
    }
    return family_create_dist(dist->family, arguments, dist->variables[0].symbol, assumptions);
}

// Returns `conditional` compounded with `factor`, computed with placeholders for the large
// subexpressions of their arguments. Returns NULL unless the result has a named family.
static const Distribution *compound_abbreviated(const Distribution *conditional,
                                                const Distribution *factor,
                                                const Assumptions *assumptions) {
    PlaceholderTable table = {factor->variables[0].symbol, .assumptions = assumptions};
    conditional = abbreviate_dist(conditional, &table);
    factor = abbreviate_dist(factor, &table);
    if (!conditional || !factor)
        return NULL;
    const Distribution *dist = dist_create_compound(conditional, factor, NULL);
    return dist_get_family(dist) ? expand_placeholders(dist, &table, assumptions) : NULL;
}

bool is_large_factorization(const Distribution *dist) {
    int location_count = 0;
    for (int k = 0; k < dist_count_factors(dist); k++) {
        const Distribution *factor = dist->factors[k];
        if (!dist_is_kind(factor, DIST_FAMILY | DIST_REPARAMETERIZED))
            return false;
        location_count += is_location(factor->variables[0]);
    }
    if (location_count == 0 || !dist->kernel ||
        (dist->kernel->flags & (CONTAINS_REDUCTION | CONTAINS_COLUMN)) != CONTAINS_REDUCTION)
        return false;
    return location_count > 1 || dist_collect_formulas(dist)->size > MAX_JOINT_SIZE;
}

// Returns the label of `dist` conditional on the first `given_count` factors of `joint` and on
// `data`.
static const Message *format_conditional_label(const Distribution *dist, const Distribution *joint,
                                               int given_count, const Message *data) {
    const Message *given = NULL;
    for (int k = 0; k < given_count; k++)
        given = message_join(given, ", ", dist_format_variables(joint->factors[k], NULL));
    return dist_format_variables(dist, message_join(given, ", ", data));
}

const Distribution *compound_over_factors(const Distribution *conditional,
                                          const Distribution *joint, const Message *given,
                                          Derivation *steps) {
    Derivation substeps = {0};
    for (int k = joint->factor_count - 1; k >= 0; k--) {
        const Distribution *factor = joint->factors[k];
        if (!dist_depends_on(conditional, factor->variables[0].symbol))
            continue;
        if (factor->kind == DIST_REPARAMETERIZED)
            conditional =
                dist_substitute(conditional, 1, &factor->variables[0].symbol, &factor->inverse_map);
        factor = dist_unwrap(factor);
        conditional = compound_abbreviated(conditional, factor, joint->assumptions);
        if (!conditional)
            return NULL;
        Step *step = step_add(
            &substeps, "average", format_message("Average over $%m$", factor->variables[0].symbol),
            given ? dist_format_statement(format_conditional_label(conditional, joint, k, given),
                                          conditional)
                  : dist_format(conditional));
        step_explain(step, "With the other parameters held fixed, the product of the two densities "
                           "is a named kernel, and so is its integral.");
    }
    derivation_append(steps, &substeps);
    return dist_replace_propriety(conditional, inherit_propriety(joint));
}
