#include "query/sampling.h"

#include "algebra/collect.h"
#include "algebra/sample.h"
#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "algebra/test_points.h"
#include "distribution/family.h"
#include "distribution/transform.h"
#include "inference/exact/closed_expectation.h"
#include "runtime/error.h"
#include "runtime/heap.h"

#include "query/observation.h"

enum { MAX_DEGREE = 6 };

static bool is_sample_statistic(Expr e, void *likelihood) {
    return ex_is_reduction(e) && !ex_is_call(e, FN_COUNT) &&
           ex_contains(e->args[0], ((const Likelihood *)likelihood)->variable);
}

static ExprList find_statistics(const Likelihood *likelihood, Expr e) {
    ExprList found = ex_find_all(e, is_sample_statistic, (void *)likelihood);
    exprs_add_missing(&found, exprs_select_used(dist_get_symbols(likelihood->dist), e));
    return found;
}

bool is_sample_element(Expr symbol, Expr y) {
    return get_element_index(symbol, y) > 0;
}

const Likelihood *find_sampled_likelihood(const Model *model, Expr e) {
    for (int i = 0; i < model->likelihood_count; i++)
        if (find_statistics(&model->likelihoods[i], e).count > 0)
            return &model->likelihoods[i];
    return NULL;
}

ExprList collect_statistics(const Model *model, Expr e) {
    ExprList all = {0};
    for (int i = 0; i < model->likelihood_count; i++)
        exprs_add_missing(&all, find_statistics(&model->likelihoods[i], e));
    return all;
}

Expr bind_constants(const Model *model, Expr e) {
    ExprList statistics = collect_statistics(model, e);
    ExprList placeholders = exprs_create_dummies(statistics.count, "T");
    e = model_bind_data(model, ex_substitute_list(e, statistics, placeholders));
    return ex_substitute_list(evaluate_reductions(e), placeholders, statistics);
}

static Expr compute_row_mean(const Likelihood *likelihood, Expr g, const Assumptions *assumptions) {
    Factorization joint = dist_factorize(likelihood->dist);
    joint.assumptions = assumptions_merge(assumptions, joint.assumptions);
    return integrate_out_factors(joint, &g).count == 0 ? g : ex_undefined("no closed form");
}

// Returns E[S₁S₂···], where Sᵢ is the sample sum of summands[i]. Cumulants add over independent
// rows, and a moment is the sum over partitions of products of cumulants. Subsets of `summands` are
// bit masks.
static Expr compute_product_moment(const Likelihood *likelihood, ExprList summands,
                                   const Assumptions *assumptions) {
    unsigned all = (1U << summands.count) - 1;
    Expr *row_moment = NEW_ARRAY(Expr, all + 1), *row_cumulant = NEW_ARRAY(Expr, all + 1);
    Expr *moment = NEW_ARRAY(Expr, all + 1), *cumulant = NEW_ARRAY(Expr, all + 1);
    moment[0] = ex_int(1);
    for (unsigned set = 1; set <= all; set++) {
        Expr product = ex_int(1), lower = ex_int(0), total = ex_int(0);
        for (int i = 0; i < summands.count; i++)
            product = set >> i & 1 ? ex_mul(product, summands.items[i]) : product;
        row_moment[set] = compute_row_mean(likelihood, product, assumptions);
        if (!ex_is_valid(row_moment[set]) || row_moment[set]->flags & CONTAINS_INFINITY)
            return NULL;
        unsigned first = set & -set;
        for (unsigned part = (set - 1) & set; part; part = (part - 1) & set) {
            if (!(part & first))
                continue;
            lower = ex_add(lower, ex_mul(row_cumulant[part], row_moment[set ^ part]));
            total = ex_add(total, ex_mul(cumulant[part], moment[set ^ part]));
        }
        row_cumulant[set] = ex_simplify(ex_sub(row_moment[set], lower), assumptions);
        cumulant[set] = build_sample_sum(row_cumulant[set], likelihood->size, assumptions);
        moment[set] = ex_add(total, cumulant[set]);
    }
    return moment[all];
}

// Appends to `summands` the body of the sum that each factor of `monomial` represents. Returns
// false unless `monomial` is a product of at most MAX_DEGREE `placeholders`.
static bool list_summands(Expr monomial, ExprList placeholders, ExprList sums, ExprList *summands) {
    ExprList factors = ex_get_factors(monomial);
    for (int i = 0; i < factors.count; i++) {
        int index = exprs_find_index(placeholders, ex_get_base(factors.items[i]));
        long power;
        if (index < 0 || !ex_to_long(ex_get_exponent(factors.items[i]), &power) || power < 1 ||
            power + summands->count > MAX_DEGREE)
            return false;
        while (power-- > 0)
            exprs_add(summands, sums.items[index]->args[0]);
    }
    return true;
}

static Expr expect_over_sample(const Likelihood *likelihood, Expr e,
                               const Assumptions *assumptions) {
    ExprList sums = find_statistics(likelihood, e),
             placeholders = exprs_create_dummies(sums.count, "T");
    for (int i = 0; i < sums.count; i++) {
        if (!ex_is_call(sums.items[i], FN_SUM))
            return ex_contains(e, likelihood->variable) && sums.count == 1
                       ? compute_row_mean(likelihood, e, assumptions)
                       : NULL;
        if (find_statistics(likelihood, sums.items[i]->args[0]).count > 1)
            return NULL;
    }
    if (sums.count == 0)
        return e;
    LinearCombination terms =
        collect_coefficients(ex_substitute_list(e, sums, placeholders), placeholders, assumptions);
    Expr total = terms.constant;
    for (int i = 0; i < terms.parts.count && ex_is_valid(total); i++) {
        ExprList summands = {0};
        if (!list_summands(terms.parts.items[i], placeholders, sums, &summands))
            return NULL;
        Expr mean = compute_product_moment(likelihood, summands, assumptions);
        total = ex_add(total, ex_mul(terms.coefficients.items[i], mean));
    }
    return total;
}

Expr compute_polynomial_mean(const Model *model, Expr e) {
    if (!ex_contains_call(e, FN_SUM) || ex_is_condition(e) || ex_is_call(e, FN_LIST))
        return NULL;
    for (int i = 0; i < model->likelihood_count && ex_is_valid(e); i++)
        e = expect_over_sample(&model->likelihoods[i], e, model->assumptions);
    return ex_is_valid(e) ? e : NULL;
}

// The families that are closed under independent sums, each determined by its mean and variance.
enum { ADDITIVE_FAMILY_COUNT = 5 };

static const Distribution *create_additive(int index, Expr mean, Expr variance, Expr symbol,
                                           const Assumptions *assumptions) {
    Expr ratio = ex_div(mean, variance), probability = ex_one_minus(ex_div(variance, mean));
    const struct {
        const char *name;
        Expr first, second;
    } families[ADDITIVE_FAMILY_COUNT] = {
        {"Normal", mean, variance},
        {"Gamma", ex_mul(mean, ratio), ratio},
        {"Poisson", mean, mean},
        {"Binomial", ex_div(mean, probability), probability},
        {"NegBinomial", ex_div(ex_mul(mean, ratio), ex_one_minus(ratio)), ratio},
    };
    Expr arguments[] = {ex_simplify(families[index].first, assumptions),
                        ex_simplify(families[index].second, assumptions)};
    if (!ex_is_valid(arguments[0]) || !ex_is_valid(arguments[1]))
        return NULL;
    const Distribution *dist =
        family_create_dist(family_find(families[index].name), arguments, symbol, assumptions);
    return error_recover_from(ERRORS_REJECTED) ? dist : NULL;
}

static bool is_same_dist(const Distribution *a, const Distribution *b) {
    return a && b->density && range_has_same_bounds(a->variables[0].range, b->variables[0].range) &&
           check_equal_at_points(a->density, b->density, b->assumptions) == YES;
}

// Returns the distribution of Σ summand, or NULL unless one term belongs to an additive family.
// Only Normal and Poisson terms may have row-dependent parameters.
static const Distribution *derive_sum_dist(const Likelihood *likelihood, Expr summand, Expr symbol,
                                           const Assumptions *assumptions) {
    Expr mean = compute_row_mean(likelihood, summand, assumptions);
    if (ex_is_call(summand, FN_IF) && summand == create_indicator(summand->args[0]))
        return ex_is_valid(mean) && !(mean->flags & CONTAINS_INDEXED)
                   ? family_create_dist(family_find("Binomial"), (Expr[]){likelihood->size, mean},
                                        symbol, assumptions)
                   : NULL;
    Expr variance =
        ex_sub(compute_row_mean(likelihood, ex_powi(summand, 2), assumptions), ex_powi(mean, 2));
    const Distribution *term_dist = likelihood->dist;
    Expr slope, intercept;
    bool linear = match_linear(summand, likelihood->variable, assumptions, &slope, &intercept);
    bool normal = linear && dist_get_family(term_dist) == family_find("Normal");
    if (summand != likelihood->variable && !normal)
        term_dist = dist_transform(term_dist, summand, ex_dummy_symbol("T"), NULL);
    if (!error_recover_from(ERRORS_REJECTED) || !term_dist || !ex_is_valid(variance) ||
        variance->flags & CONTAINS_INFINITY)
        return NULL;
    variance = ex_simplify(variance, assumptions);
    Expr term = term_dist->variables[0].symbol;
    for (int i = 0; i < ADDITIVE_FAMILY_COUNT; i++) {
        if (!normal &&
            !is_same_dist(create_additive(i, mean, variance, term, assumptions), term_dist))
            continue;
        if (!normal && mean != variance && (mean->flags | variance->flags) & CONTAINS_INDEXED)
            return NULL;
        return create_additive(i, build_sample_sum(mean, likelihood->size, assumptions),
                               build_sample_sum(variance, likelihood->size, assumptions), symbol,
                               assumptions);
    }
    return NULL;
}

// The maximum of n values has density n·Fⁿ⁻¹·f, and the minimum n·(1 − F)ⁿ⁻¹·f. On the integers the
// mass is the step of Fⁿ, or of (1 − F)ⁿ.
static const Distribution *derive_extreme_dist(const Likelihood *likelihood, Expr extreme,
                                               Expr symbol, const Assumptions *assumptions) {
    Variable v = {symbol, likelihood->dist->variables[0].range};
    if (extreme->args[0] != likelihood->variable || !likelihood->dist->density ||
        likelihood->covariates.count > 0)
        return NULL;
    assumptions = assumptions_set_range(assumptions, symbol,
                                        v.range.is_integer ? v.range : range_to_open(v.range));
    Expr y = likelihood->variable, n = likelihood->size;
    Expr event = ex_is_call(extreme, FN_SAMPLE_MAX) ? ex_less_equal(y, symbol) : ex_less(symbol, y);
    Expr tail = compute_row_mean(likelihood, create_indicator(event), assumptions);
    if (!ex_is_valid(tail))
        return NULL;
    Expr density = ex_mul(ex_mul(n, ex_pow(tail, ex_add_int(n, -1))),
                          ex_substitute(likelihood->dist->density, y, symbol));
    if (v.range.is_integer) {
        Expr mass = ex_substitute(likelihood->dist->density, y, symbol);
        Expr other = (ex_is_call(extreme, FN_SAMPLE_MAX) ? ex_sub : ex_add)(tail, mass);
        density = ex_call1(FN_ABS, ex_sub(ex_pow(tail, n), ex_pow(other, n)));
        return dist_create_from_density(density, COPY(&v), assumptions);
    }
    return dist_create_from_density(ex_simplify(density, assumptions), COPY(&v), assumptions);
}

// For a Uniform sample, writes the minimum as a fraction `u` of the range and the maximum as a
// fraction `v` of the remainder. They are independent Betas, which simplifies the integrals.
static const Distribution *derive_uniform_spacings(const Likelihood *likelihood,
                                                   const Expr *extremes, Expr *e,
                                                   const Assumptions *assumptions) {
    Range range = likelihood->dist->variables[0].range;
    Expr n = likelihood->size, one = ex_int(1), u = ex_dummy_symbol("u"), v = ex_dummy_symbol("v");
    Expr minimum = ex_add(range.lo, ex_mul(u, ex_sub(range.hi, range.lo)));
    Expr maximum = ex_add(minimum, ex_mul(v, ex_sub(range.hi, minimum)));
    assumptions = assumptions_add(assumptions, ex_less(one, n));
    const Distribution *spacings[] = {
        family_create_dist(family_find("Beta"), (Expr[]){one, n}, u, assumptions),
        family_create_dist(family_find("Beta"), (Expr[]){ex_sub(n, one), one}, v, assumptions)};
    *e = ex_simplify(ex_substitute_all(*e, 2, extremes, (Expr[]){minimum, maximum}), assumptions);
    return spacings[0] && spacings[1] ? dist_create_product(2, spacings, assumptions) : NULL;
}

// Returns the joint distribution of min(y) and max(y), and rewrites `*e` in its variables. Given
// the minimum, the maximum is that of n − 1 values above it. Returns NULL for any other
// `statistics`.
static const Distribution *derive_min_max_dist(const Likelihood *likelihood, ExprList statistics,
                                               Expr size, Expr *e, const Assumptions *assumptions) {
    Expr y = likelihood->variable, low = ex_dummy_symbol("min"), high = ex_dummy_symbol("max");
    Expr extremes[] = {ex_call1(FN_SAMPLE_MIN, y), ex_call1(FN_SAMPLE_MAX, y)};
    if (statistics.count != 2 || !exprs_has(statistics, extremes[0]) ||
        !exprs_has(statistics, extremes[1]))
        return NULL;
    const Distribution *first = derive_extreme_dist(likelihood, extremes[0], low, assumptions);
    if (!first || first->variables[0].range.is_integer)
        return NULL;
    if (!ex_is_one(size) && !ex_contains(likelihood->dist->density, y))
        return derive_uniform_spacings(likelihood, extremes, e, assumptions);
    *e = ex_substitute_all(*e, 2, extremes, (Expr[]){low, ex_is_one(size) ? low : high});
    if (ex_is_one(size))
        return first;
    Expr rest = ex_add_int(likelihood->size, -1);
    Variable v = {high, make_open_range(low, first->variables[0].range.hi)};
    Distribution *second =
        dist_create(1, &v, assumptions_add(first->assumptions, ex_less(ex_int(0), rest)));
    Expr above =
        compute_row_mean(likelihood, create_indicator(ex_less(low, y)), first->assumptions);
    Expr between = ex_sub(above, ex_substitute(above, low, high));
    Expr tail_ratio =
        ex_div(ex_pow(ex_simplify(between, second->assumptions), ex_add_int(rest, -1)),
               ex_pow(above, rest));
    second->kernel = second->density =
        ex_mul(ex_mul(rest, tail_ratio), ex_substitute(likelihood->dist->density, y, high));
    second->propriety.finite = YES;
    const Distribution *factors[] = {first, second};
    return ex_is_valid(second->kernel) ? dist_create_product(2, factors, second->assumptions)
                                       : NULL;
}

// For a Normal sample, returns the distribution of Σy and the independent Σ(y − ȳ)², and rewrites
// `*e` in them. Returns NULL unless `statistics` are Σy and Σy².
static const Distribution *derive_normal_sums_dist(const Likelihood *likelihood,
                                                   ExprList statistics, Expr size, Expr *e,
                                                   const Assumptions *assumptions) {
    Expr y = likelihood->variable, total = ex_dummy_symbol("T"), squares = ex_dummy_symbol("S");
    Expr sums[] = {ex_sum(y), ex_sum(ex_powi(y, 2))}, n = likelihood->size;
    if (dist_get_family(likelihood->dist) != family_find("Normal") ||
        likelihood->covariates.count > 0 || ex_is_one(size) || statistics.count != 2 ||
        !exprs_has(statistics, sums[0]) || !exprs_has(statistics, sums[1]))
        return NULL;
    assumptions = assumptions_add(assumptions, ex_less(ex_int(1), n));
    Expr arguments[] = {ex_div(ex_add_int(n, -1), ex_int(2)),
                        ex_div(ex_fraction(1, 2), likelihood->dist->arguments[1])};
    const Distribution *factors[] = {
        derive_sum_dist(likelihood, y, total, assumptions),
        family_create_dist(family_find("Gamma"), arguments, squares, assumptions)};
    Expr values[] = {total, ex_add(squares, ex_div(ex_powi(total, 2), n))};
    *e = ex_simplify(ex_substitute_all(*e, 2, sums, values), assumptions);
    return factors[0] && factors[1]
               ? dist_create_product(
                     2, factors,
                     assumptions_merge(factors[0]->assumptions, factors[1]->assumptions))
               : NULL;
}

// Returns the distribution of a new symbol, and stores `statistic` in terms of that symbol in
// `*definition`. Returns NULL if it is not found.
static const Distribution *derive_statistic_dist(const Likelihood *likelihood, Expr statistic,
                                                 Expr *definition, const Assumptions *assumptions) {
    bool is_observation = statistic->kind == EX_SYMBOL;
    Expr symbol = *definition = ex_dummy_symbol(is_observation ? statistic->name : "T");
    if (is_observation)
        return dist_substitute(likelihood->dist, 1, &statistic, &symbol);
    Expr summand = statistic->args[0];
    if (!ex_is_call(statistic, FN_SUM))
        return derive_extreme_dist(likelihood, statistic, symbol, assumptions);
    if (is_nonpositive(summand, likelihood->dist->assumptions)) {
        *definition = ex_neg(symbol);
        summand = ex_neg(summand);
    }
    return derive_sum_dist(likelihood, summand, symbol, assumptions);
}

const Distribution *dist_bind_constants(const Model *model, const Distribution *dist,
                                        ExprList symbols, ExprList values) {
    if (dist && symbols.count > 0)
        dist = dist_substitute(dist, symbols.count, symbols.items, values.items);
    if (!dist)
        return NULL;
    ExprList names = ex_find_reductions(dist_collect_formulas(dist)), from = {0}, to = {0};
    exprs_add_missing(&names, factorization_find_unknowns(dist_factorize(dist), NULL));
    for (int i = 0; i < names.count; i++) {
        Expr name = names.items[i], value = bind_constants(model, name);
        if (value != name && !(value->flags & CONTAINS_INDEXED)) {
            exprs_add(&from, name);
            exprs_add(&to, value);
        }
    }
    return from.count ? dist_substitute(dist, from.count, from.items, to.items) : dist;
}

const Distribution *derive_sampling_dist(const Model *model, Expr *e, ExprList symbols,
                                         ExprList values) {
    Factorization joint = {.assumptions = model->assumptions};
    for (int i = 0; i < model->likelihood_count; i++) {
        const Likelihood *likelihood = &model->likelihoods[i];
        ExprList statistics = find_statistics(likelihood, *e);
        if (statistics.count == 0)
            continue;
        const Distribution *dist = likelihood->dist;
        if (dist->dimension == 1 && statistics.count > 1) {
            Expr size =
                model_bind_data(model, ex_substitute_list(likelihood->size, symbols, values));
            dist = derive_normal_sums_dist(likelihood, statistics, size, e, model->assumptions);
            dist = dist ? dist
                        : derive_min_max_dist(likelihood, statistics, size, e, model->assumptions);
            if (!dist)
                return set_unable_error("Cannot find the joint distribution of $%m$ and $%m$.",
                                        statistics.items[0], statistics.items[1]);
        } else if (dist->dimension == 1) {
            Expr definition = NULL;
            dist = derive_statistic_dist(likelihood, statistics.items[0], &definition,
                                         model->assumptions);
            if (!dist)
                return set_unable_error("Cannot find the sampling distribution of $%m$.",
                                        statistics.items[0]);
            *e = ex_substitute(*e, statistics.items[0], definition);
        }
        if (!(dist = dist_bind_constants(model, dist, symbols, values)))
            return NULL;
        APPEND(joint.factors, joint.count, dist);
        joint.assumptions = assumptions_merge(joint.assumptions, dist->assumptions);
    }
    *e = bind_constants(model, ex_substitute_list(*e, symbols, values));
    if (joint.count == 0)
        return dist_create_point(ex_dummy_symbol("T"), ex_int(0), model->assumptions);
    return factorization_to_dist(joint);
}
