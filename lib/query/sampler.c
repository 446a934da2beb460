#include "query/sampler.h"

#include "algebra/simplify.h"
#include "calculus/solve.h"
#include "distribution/family.h"
#include "eval/log_integrand.h"
#include "eval/program.h"
#include "expr/evaluate.h"
#include "expr/memo.h"
#include "inference/quadrature/measure.h"
#include "numeric/optimize/roots.h"
#include "query/numeric_marginal.h"
#include "query/query.h"
#include "runtime/budget.h"
#include "runtime/error.h"
#include "runtime/heap.h"

#include <math.h>

enum { TABLE_SIZE = 64 };
// Accuracy of a draw by cdf inversion, far below Monte Carlo error: relative to the draw if it is
// conditional, and otherwise relative to the width of its bin in `quantile_table`.
static const double CONDITIONAL_TOLERANCE = 1e-12, BIN_TOLERANCE = 1e-10;

// A draw within this fraction of a bound, or below MIN_NORMAL_DRAW in size, has lost the digits of
// its distance to the bound.
static const double MIN_BOUND_DISTANCE = 1e-6, MIN_NORMAL_DRAW = 1e-290;

struct Sampler {
    const Distribution *dist;
    Variable x; // the first variable of `dist`
    ExprList given;
    bool is_conditional; // the distribution depends on `given`
    // Univariate: programs in the `given` values and one more input, or else `marginal`.
    Program *quantile, *cdf, *mass, *lo, *hi;
    NumericMarginal *marginal;
    // If the cdf is a standard cdf of z: that function, its shapes, and the variable as a program
    // in z.
    Function standard_cdf;
    Program *shapes[2], *from_standard;
    Expr formula, formula_input; // of `quantile` or `from_standard`, and its last input
    // The latest draw if it rounds to a bound, as a formula in `formula_input`, which then has the
    // value `exact_input`; otherwise NULL.
    Expr exact_draw;
    double exact_input;
    double *inputs;
    double *quantile_table; // cached quantiles that bracket each search, unless `is_conditional`
    JointDensity *joint;    // two variables with only a kernel
    // A Dirichlet is drawn by stick-breaking: each variable is a program in independent Beta
    // variates.
    Sampler *beta_sampler;
    Program **from_betas; // the elements of `formula`
    // Samplers for the components of a mixture, or for the factors of a factorization.
    int child_count, chosen_child;
    Sampler **children;
    Program **weights;
    ExprList draw_order;   // `given`, then the factors' symbols in the order they are drawn
    int *variable_indices; // in `draw_order`, of each variable of a factorization
    // For a factor: the index of each of `given` in its parent's `draw_order`, and storage for
    // their values followed by the draw.
    int *parent_indices;
    double *parent_values;
};

static bool report_draw_error(const Sampler *sampler) {
    return set_unable_error("A draw of $%m$ could not be computed.", sampler->x.symbol);
}

// Compiles `e` as a function of the `given` values and `last`. Returns NULL on failure.
static Program *compile_formula(const Sampler *sampler, Expr e, Expr last) {
    return program_compile(e, sampler->given.count + 1,
                           exprs_copy_and_add(sampler->given, last).items);
}

static bool prepare_mixture(Sampler *sampler) {
    const Distribution *dist = sampler->dist;
    sampler->child_count = dist->component_count;
    sampler->children = NEW_ARRAY(Sampler *, dist->component_count);
    sampler->weights = NEW_ARRAY(Program *, dist->component_count);
    for (int k = 0; k < dist->component_count; k++) {
        sampler->children[k] = sampler_create(dist->components[k].dist, sampler->given);
        sampler->weights[k] =
            compile_formula(sampler, dist->components[k].weight, sampler->x.symbol);
        if (!sampler->children[k] || !sampler->weights[k])
            return set_unable_error(
                "Cannot sample from this mixture: its weights have no numeric values.");
    }
    return true;
}

// Returns factor `index` of `dist`. Without stored factors, 0 is the first variable's marginal and
// 1 the conditional of the others.
static const Distribution *get_sampling_factor(const Distribution *dist, int index) {
    if (dist->kind == DIST_PRODUCT)
        return dist->factors[index];
    if (index == 0)
        return dist_marginalize(dist, exprs_create_single(dist->variables[0].symbol), NULL);
    Distribution *rest = dist_create(dist->dimension - 1, dist->variables + 1, dist->assumptions);
    rest->kernel = dist->kernel;
    rest->propriety = dist->propriety;
    return rest;
}

// Returns a sampler of `factor` that is given only those of the `earlier` symbols that it uses, so
// that its programs do not grow with the number of factors. Sets an error and returns NULL on
// failure.
static Sampler *create_factor_sampler(const Distribution *factor, ExprList earlier) {
    ExprList used = ex_find_all_symbols(dist_collect_formulas(factor)), given = {0};
    int *indices = NULL, count = 0;
    for (int k = 0; k < earlier.count; k++)
        if (exprs_has(used, earlier.items[k])) {
            exprs_add(&given, earlier.items[k]);
            APPEND(indices, count, k);
        }
    Sampler *sampler = sampler_create(factor, given);
    if (sampler) {
        sampler->parent_indices = indices;
        sampler->parent_values = NEW_DOUBLES(count + factor->dimension + 1);
    }
    return sampler;
}

static bool prepare_factors(Sampler *sampler) {
    const Distribution *dist = sampler->dist;
    sampler->child_count = dist->kind == DIST_PRODUCT ? dist->factor_count : 2;
    sampler->children = NEW_ARRAY(Sampler *, sampler->child_count);
    exprs_add_missing(&sampler->draw_order, sampler->given);
    for (int k = 0; k < sampler->child_count; k++) {
        const Distribution *factor = get_sampling_factor(dist, k);
        sampler->children[k] = factor ? create_factor_sampler(factor, sampler->draw_order) : NULL;
        if (!sampler->children[k])
            return false;
        exprs_add_missing(&sampler->draw_order, dist_get_symbols(factor));
    }
    sampler->inputs = NEW_DOUBLES(sampler->given.count + dist->dimension + 1);
    sampler->variable_indices = NEW_ARRAY(int, dist->dimension);
    for (int k = 0; k < dist->dimension; k++)
        sampler->variable_indices[k] =
            exprs_find_index(sampler->draw_order, dist->variables[k].symbol);
    return true;
}

// If `cdf` is a standard Gamma, Beta or t cdf of z, prepares to draw z directly, which avoids
// inverting `cdf` for each draw.
static void prepare_standard_variate(Sampler *sampler, Expr cdf) {
    Variable x = sampler->x;
    if (!cdf || !ex_is_tail_area(cdf) || cdf->count == 1 || x.range.is_integer)
        return;
    Expr z = ex_dummy_symbol("z");
    Range range = cdf->function == FN_PBETA ? make_unit_range() : make_positive_range();
    range = cdf->function == FN_PT ? make_real_range() : range;
    Expr root = find_unique_root(ex_sub(cdf->args[0], z), x,
                                 assumptions_set_range(sampler->dist->assumptions, z, range));
    sampler->shapes[0] = compile_formula(sampler, cdf->args[1], z);
    sampler->shapes[1] = compile_formula(sampler, ex_get_last_argument(cdf), z);
    sampler->standard_cdf = cdf->function;
    if (!root || !sampler->shapes[0] || !sampler->shapes[1])
        return;
    sampler->from_standard = compile_formula(sampler, root, z);
    sampler->formula = root;
    sampler->formula_input = z;
}

// If `cdf` is Φ(z), prepares its quantile function, which avoids a search for each draw.
static void prepare_normal_quantile(Sampler *sampler, Expr cdf) {
    if (!ex_is_call(cdf, FN_PNORM) || sampler->quantile)
        return;
    Expr z = ex_dummy_symbol("z");
    Expr root = find_unique_root(ex_sub(cdf->args[0], z), sampler->x, sampler->dist->assumptions);
    sampler->formula = ex_substitute(root, z, ex_call1(FN_QNORM, sampler->formula_input));
    sampler->quantile = compile_formula(sampler, sampler->formula, sampler->formula_input);
}

static bool prepare_univariate(Sampler *sampler) {
    const Distribution *dist = sampler->dist;
    Variable x = dist->variables[0];
    sampler->inputs = NEW_DOUBLES(sampler->given.count + 1);
    if (dist->kind == DIST_POINT) {
        sampler->quantile = compile_formula(sampler, dist->point, x.symbol);
    } else if (dist->kind == DIST_FAMILY) {
        // Each factor needs an input of its own, since sampler_evaluate binds them together.
        sampler->formula_input = ex_dummy_symbol("p");
        sampler->formula = ex_substitute(family_instantiate(dist, dist->family->quantile),
                                         dist->family->probability, sampler->formula_input);
        sampler->quantile = compile_formula(sampler, sampler->formula, sampler->formula_input);
        Expr cdf = get_family_cdf(dist);
        sampler->cdf = compile_formula(sampler, cdf, x.symbol);
        prepare_normal_quantile(sampler, cdf);
        prepare_standard_variate(sampler, sampler->quantile ? NULL : cdf);
    }
    sampler->lo = compile_formula(sampler, x.range.lo, x.symbol);
    sampler->hi = compile_formula(sampler, x.range.hi, x.symbol);
    if (x.range.is_integer && sampler->is_conditional && dist->density)
        sampler->mass = compile_formula(sampler, dist->density, x.symbol);
    if (sampler->quantile || sampler->cdf || sampler->is_conditional)
        return true;
    sampler->marginal = marginal_create(dist, x.symbol);
    return sampler->marginal;
}

static bool prepare_stick_breaking(Sampler *sampler, const Distribution *betas, Expr variables) {
    sampler->beta_sampler = sampler_create(betas, sampler->given);
    sampler->formula = variables;
    exprs_add_missing(&sampler->draw_order, sampler->given);
    exprs_add_missing(&sampler->draw_order, dist_get_symbols(betas));
    ExprList inputs = sampler->draw_order;
    sampler->inputs = NEW_DOUBLES(inputs.count + 1);
    sampler->from_betas = NEW_ARRAY(Program *, variables->count);
    for (int k = 0; k < variables->count; k++)
        if (!(sampler->from_betas[k] =
                  program_compile(variables->args[k], inputs.count, inputs.items)))
            return report_draw_error(sampler);
    return sampler->beta_sampler;
}

static bool prepare_multivariate(Sampler *sampler) {
    const Distribution *dist = sampler->dist;
    Expr variables = exprs_to_expr(dist_get_symbols(dist));
    const Distribution *betas = factorize_dirichlet(dist, &variables);
    if (betas)
        return prepare_stick_breaking(sampler, betas, variables);
    const Distribution *binomials = factorize_multinomial(dist);
    dist = sampler->dist = binomials ? binomials : dist;
    if (dist->dimension == 2 && dist->kind != DIST_PRODUCT && !sampler->is_conditional)
        sampler->joint = find_joint_density(dist_factorize(dist));
    return sampler->joint || prepare_factors(sampler);
}

static bool require_bound_symbols(const Distribution *dist, ExprList given) {
    ExprList symbols = ex_find_all_symbols(dist->kind == DIST_POINT ? dist->point : dist->kernel);
    for (int k = 0; k < dist->dimension; k++) {
        exprs_add_missing(&symbols, ex_find_all_symbols(dist->variables[k].range.lo));
        exprs_add_missing(&symbols, ex_find_all_symbols(dist->variables[k].range.hi));
    }
    ExprList unbound = exprs_subtract(exprs_subtract(symbols, given), dist_get_symbols(dist));
    return unbound.count == 0 ||
           set_unable_error("$%m$ has no value, so nothing can be drawn.", unbound.items[0]);
}

Sampler *sampler_create(const Distribution *dist, ExprList given) {
    if (!require_proper(dist) || !require_bound_symbols(dist, given))
        return NULL;
    Sampler *sampler = NEW(Sampler);
    sampler->dist = dist;
    sampler->x = dist->variables[0];
    sampler->given = (ExprList){given.count, COPY_ARRAY(given.items, given.count, 0)};
    if (dist->kind == DIST_MIXTURE)
        return prepare_mixture(sampler) ? sampler : NULL;
    sampler->is_conditional = dist_select_dependencies(dist, given).count > 0;
    bool ready = dist->dimension > 1 ? prepare_multivariate(sampler) : prepare_univariate(sampler);
    return ready ? sampler : NULL;
}

static double evaluate_sampler_cdf(double x, void *context) {
    Sampler *sampler = context;
    // At an open lower bound the formula may divide by zero.
    if (!sampler->x.range.is_integer && x <= program_run(sampler->lo, sampler->inputs))
        return 0;
    sampler->inputs[sampler->given.count] = x;
    return program_run(sampler->cdf, sampler->inputs);
}

static double invert_cdf(Sampler *sampler, double p) {
    RealFunction cdf = {evaluate_sampler_cdf, sampler};
    RootSearch search = {program_run(sampler->lo, sampler->inputs),
                         program_run(sampler->hi, sampler->inputs), sampler->x.range.is_integer,
                         .guess = NAN};
    if (sampler->is_conditional) {
        search.relative_tolerance = search.lo == 0 && !search.integer ? CONDITIONAL_TOLERANCE : 0;
        return invert_increasing(cdf, p, search);
    }
    if (!sampler->quantile_table) {
        sampler->quantile_table = NEW_DOUBLES(TABLE_SIZE + 1);
        for (int k = 0; k <= TABLE_SIZE; k++)
            sampler->quantile_table[k] = k == 0 ? search.lo : k == TABLE_SIZE ? search.hi : NAN;
    }
    int bin = (int)(p * TABLE_SIZE);
    for (int k = bin; k <= bin + 1; k++)
        if (isnan(sampler->quantile_table[k]))
            sampler->quantile_table[k] = invert_increasing(cdf, (double)k / TABLE_SIZE, search);
    search.lo = sampler->quantile_table[bin];
    search.hi = sampler->quantile_table[bin + 1];
    if (search.lo == search.hi)
        return search.lo;
    if (isfinite(search.hi - search.lo) && bin > 0 && bin < TABLE_SIZE - 1)
        search.tolerance = BIN_TOLERANCE * (search.hi - search.lo);
    return invert_increasing(cdf, p, search);
}

// Returns the `p` quantile of a conditional distribution with no cdf formula, normalising it by
// quadrature for each draw.
static double invert_numeric_cdf(const Sampler *sampler, double p) {
    ExprList given = sampler->given, values = {0};
    for (int k = 0; k < given.count; k++)
        exprs_add(&values, ex_real(sampler->inputs[k]));
    Variable x = sampler->x;
    x.range = range_substitute(x.range, given.count, given.items, values.items);
    Density *density = density_create(ex_substitute_list(sampler->dist->kernel, given, values), x);
    return density ? density_estimate_quantile(density, p) : NAN;
}

// Returns the `p` quantile of an integer variable by adding its masses from the lower bound, or NaN
// if that takes too many terms.
static double accumulate_masses(Sampler *sampler, double p) {
    enum { MAX_TERMS = 1000 };
    double lo = program_run(sampler->lo, sampler->inputs), total = 0;
    for (int k = 0; k < MAX_TERMS && isfinite(lo) && !isnan(total); k++) {
        sampler->inputs[sampler->given.count] = lo + k;
        total += program_run(sampler->mass, sampler->inputs);
        if (total >= p)
            return lo + k;
    }
    return NAN;
}

static double compute_quantile(Sampler *sampler, double p) {
    sampler->inputs[sampler->given.count] = p;
    if (sampler->quantile)
        return program_run(sampler->quantile, sampler->inputs);
    if (sampler->cdf)
        return invert_cdf(sampler, p);
    double value = sampler->mass ? accumulate_masses(sampler, p) : NAN;
    if (!isnan(value))
        return value;
    return sampler->marginal ? marginal_draw(sampler->marginal, p) : invert_numeric_cdf(sampler, p);
}

static bool is_near_bound(Sampler *sampler, double x) {
    double lo = program_run(sampler->lo, sampler->inputs),
           hi = program_run(sampler->hi, sampler->inputs);
    return !sampler->x.range.is_integer &&
           (isinf(x) || fabs(x) < MIN_NORMAL_DRAW || x - lo < MIN_BOUND_DISTANCE * fabs(x) ||
            hi - x < MIN_BOUND_DISTANCE * fabs(x));
}

static double draw_standard_variate(Sampler *sampler, RandomGenerator *random) {
    double a = program_run(sampler->shapes[0], sampler->inputs);
    double b = program_run(sampler->shapes[1], sampler->inputs);
    if (!(a > 0 && b > 0 && isfinite(a + b)))
        return NAN;
    bool is_beta = sampler->standard_cdf == FN_PBETA, is_student = sampler->standard_cdf == FN_PT;
    double t = is_beta      ? random_draw_logit_beta(random, a, b)
               : is_student ? random_draw_student(random, a)
                            : random_draw_log_gamma(random, a);
    sampler->inputs[sampler->given.count] = is_beta ? 1 / (1 + exp(-t)) : is_student ? t : exp(t);
    double x = program_run(sampler->from_standard, sampler->inputs);
    if (is_student ||
        !(isnan(x) || is_near_bound(sampler, x) || (is_beta && t > -log(MIN_BOUND_DISTANCE))))
        return x;
    // The distance from the standard variate to its nearer bound.
    Expr distance = ex_exp(sampler->formula_input);
    sampler->exact_draw = ex_substitute(sampler->formula, sampler->formula_input,
                                        is_beta && t > 0 ? ex_one_minus(distance) : distance);
    sampler->exact_input = is_beta ? -fabs(t) - log1p(exp(-fabs(t))) : t;
    sampler->inputs[sampler->given.count] = sampler->exact_input;
    return ex_evaluate_at(sampler->exact_draw, sampler->given.count + 1,
                          exprs_copy_and_add(sampler->given, sampler->formula_input).items,
                          sampler->inputs);
}

static double draw_by_inversion(Sampler *sampler, RandomGenerator *random) {
    double p = random_draw_uniform(random), x = compute_quantile(sampler, p);
    if (sampler->quantile && sampler->formula && is_near_bound(sampler, x))
        sampler->exact_draw = sampler->formula;
    sampler->exact_input = p;
    return x;
}

static bool draw_mixture(Sampler *sampler, RandomGenerator *random, double *values) {
    double remaining = random_draw_uniform(random);
    int chosen = 0;
    while (chosen < sampler->child_count - 1 &&
           !((remaining -= program_run(sampler->weights[chosen], values)) < 0))
        chosen++;
    sampler->chosen_child = chosen;
    return sampler_draw(sampler->children[chosen], random, values);
}

static bool draw_factors(Sampler *sampler, RandomGenerator *random, double *values) {
    double *next = sampler->inputs + sampler->given.count;
    for (int k = 0; k < sampler->child_count; k++) {
        Sampler *child = sampler->children[k];
        for (int j = 0; j < child->given.count; j++)
            child->parent_values[j] = sampler->inputs[child->parent_indices[j]];
        if (!sampler_draw(child, random, child->parent_values))
            return false;
        for (int j = 0; j < child->dist->dimension; j++)
            *next++ = child->parent_values[child->given.count + j];
    }
    for (int k = 0; k < sampler->dist->dimension; k++)
        values[k] = sampler->inputs[sampler->variable_indices[k]];
    return true;
}

static bool draw_stick_breaking(Sampler *sampler, RandomGenerator *random, double *values) {
    if (!sampler_draw(sampler->beta_sampler, random, sampler->inputs))
        return false;
    for (int k = 0; k < sampler->dist->dimension; k++)
        values[k] = program_run(sampler->from_betas[k], sampler->inputs);
    return true;
}

bool sampler_draw(Sampler *sampler, RandomGenerator *random, double *values) {
    if (sampler->weights)
        return draw_mixture(sampler, random, values);
    double *drawn = values + sampler->given.count;
    if (sampler->joint) {
        double first = random_draw_uniform(random),
               uniforms[] = {first, random_draw_uniform(random)};
        return (joint_draw_sample(sampler->joint, uniforms, drawn) && budget_consume(0)) ||
               report_draw_error(sampler);
    }
    for (int k = 0; k < sampler->given.count; k++)
        sampler->inputs[k] = values[k];
    if (sampler->beta_sampler)
        return draw_stick_breaking(sampler, random, drawn);
    if (sampler->children)
        return draw_factors(sampler, random, drawn);
    sampler->exact_draw = NULL;
    *drawn = (sampler->from_standard ? draw_standard_variate : draw_by_inversion)(sampler, random);
    return (budget_consume(0) && (isfinite(*drawn) || (sampler->exact_draw && !isnan(*drawn)))) ||
           report_draw_error(sampler);
}

typedef struct {
    ExprList symbols;
    Points values;
} Bindings;

static void add_bindings(Bindings *bindings, ExprList symbols, const double *values) {
    for (int k = 0; k < symbols.count; k++) {
        exprs_add(&bindings->symbols, symbols.items[k]);
        points_add(&bindings->values, values[k]);
    }
}

// Returns `e` with each variable whose latest draw rounds to a bound replaced by the formula of
// that draw, and adds the values of the new symbols to `bindings`.
static Expr substitute_exact_draws(const Sampler *sampler, Expr e, Bindings *bindings) {
    if (sampler->weights)
        return substitute_exact_draws(sampler->children[sampler->chosen_child], e, bindings);
    for (int k = 0; k < sampler->child_count; k++)
        e = substitute_exact_draws(sampler->children[k], e, bindings);
    if (sampler->exact_draw) {
        add_bindings(bindings, exprs_create_single(sampler->formula_input), &sampler->exact_input);
        return ex_substitute(e, sampler->x.symbol, sampler->exact_draw);
    }
    Expr draws = sampler->beta_sampler
                     ? substitute_exact_draws(sampler->beta_sampler, sampler->formula, bindings)
                     : sampler->formula;
    if (draws == sampler->formula)
        return e;
    add_bindings(bindings, sampler->draw_order, sampler->inputs);
    return ex_substitute_all(e, draws->count, dist_get_symbols(sampler->dist).items, draws->args);
}

// Rewrite callback: exposes the terms that cancel in 1 − p, including that of logit(p).
static Expr expand_complement(Expr e) {
    if (ex_is_call(e, FN_LOGIT))
        return ex_sub(ex_log(e->args[0]), ex_log(ex_expand(ex_one_minus(e->args[0]))));
    return e->kind == EX_ADD ? ex_expand(e) : e;
}

double sampler_evaluate(const Sampler *sampler, Expr e, Program *program, const double *values) {
    static const char operation = 0;
    Bindings bindings = {0};
    Expr exact = substitute_exact_draws(sampler, e, &bindings);
    if (exact == e)
        return program_run(program, values);
    add_bindings(&bindings, sampler->given, values);
    add_bindings(&bindings, dist_get_symbols(sampler->dist), values + sampler->given.count);
    Expr expanded = cache_get(&operation, exact, NULL);
    if (!expanded)
        expanded = cache_put(&operation, exact, NULL, ex_rewrite_nodes(exact, expand_complement));
    ExprList symbols = bindings.symbols;
    if (!(e->flags & CONTAINS_INTEGRAL))
        return ex_evaluate_at(expanded, symbols.count, symbols.items, bindings.values.items);
    program = program_compile(expanded, symbols.count, symbols.items);
    return program ? program_run(program, bindings.values.items) : NAN;
}
