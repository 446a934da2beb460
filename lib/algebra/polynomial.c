#include "algebra/polynomial.h"

#include "algebra/simplify.h"
#include "expr/flint.h"
#include "expr/memo.h"
#include "expr/traversal.h"
#include "runtime/budget.h"
#include "runtime/heap.h"

#include <stdlib.h>

// FLINT's factorisation cannot be interrupted, so these limits keep its inputs small.
enum {
    MAX_EXPANDED_POWER = 24,
    MAX_TERMS = 1500,
    MAX_FACTORED_TERMS = 400,
    MAX_GENERATORS = 40,
    MAX_DEGREE = 40,
    MAX_COEFFICIENT_BITS = 2000,
    MAX_EXPONENT_NUMERATOR = 1 << 30,
    MAX_ROOT = 5040,
    MAX_PASSES = 4,
};

static void add_atoms(Expr e, ExprList *atoms) {
    if (e->kind == EX_ADD || e->kind == EX_MUL)
        for (int k = 0; k < e->count; k++)
            add_atoms(e->args[k], atoms);
    else if (e->kind == EX_POW && ex_is_integer(e->args[1]))
        add_atoms(e->args[0], atoms);
    else if (!ex_is_numeric(e))
        exprs_add_unique(atoms, e);
}

ExprList find_atoms(Expr e) {
    ExprList atoms = {0};
    add_atoms(e, &atoms);
    return atoms;
}

// Returns the integer part of the exponent if `factor` is a power of a sum, otherwise 0.
static Expr get_integer_power_of_sum(Expr factor) {
    Expr constant = ex_get_constant_term(ex_get_exponent(factor));
    bool is_power_of_sum =
        ex_is_kind(ex_get_base(factor), EX_ADD) && ex_is_kind(constant, EX_NUMBER);
    return is_power_of_sum ? ex_floor_number(constant) : ex_int(0);
}

static Expr get_power_in_term(Expr term, Expr sum) {
    for (int k = 0; term->kind == EX_MUL && k < term->count; k++)
        if (ex_get_base(term->args[k]) == sum)
            return get_integer_power_of_sum(term->args[k]);
    return ex_get_base(term) == sum ? get_integer_power_of_sum(term) : ex_int(0);
}

// Returns the sums that occur as factors, each with its minimum exponent over `terms`.
static PowerList find_min_powers(ExprList terms) {
    PowerList min_powers = {0};
    for (int k = 0; k < terms.count; k++) {
        Expr term = terms.items[k];
        for (int j = 0; j < (term->kind == EX_MUL ? term->count : 1); j++) {
            Expr factor = term->kind == EX_MUL ? term->args[j] : term;
            if (!ex_is_zero(get_integer_power_of_sum(factor)))
                exprs_add_unique(&min_powers.bases, ex_get_base(factor));
        }
    }
    for (int j = 0; j < min_powers.bases.count && budget_consume(terms.count / 4); j++) {
        Expr min_power = get_power_in_term(terms.items[0], min_powers.bases.items[j]);
        for (int k = 1; k < terms.count; k++) {
            Expr power = get_power_in_term(terms.items[k], min_powers.bases.items[j]);
            min_power = ex_compare(power, min_power) < 0 ? power : min_power;
        }
        exprs_add(&min_powers.exponents, min_power);
    }
    min_powers.bases.count = min_powers.exponents.count;
    return min_powers;
}

// Divides `term` by `min_powers`, expands its integer powers of sums and appends the products to
// `flat`. Returns false if a size limit is exceeded.
static bool expand_term(Expr term, PowerList min_powers, ExprList *flat) {
    Expr product = ex_int(1);
    double bound = 1;
    for (int j = 0; j < min_powers.bases.count; j++) {
        Expr sum = min_powers.bases.items[j], power = get_power_in_term(term, sum);
        long excess;
        if (!ex_to_long(ex_sub(power, min_powers.exponents.items[j]), &excess) ||
            excess > MAX_EXPANDED_POWER)
            return false;
        for (long k = 1; k <= excess; k++)
            bound *= (double)(sum->count - 1 + k) / (double)k;
        product = ex_mul(product, ex_powi(sum, excess));
    }
    if (bound > 8 * MAX_TERMS)
        return false;
    ExprList kept = ex_get_factors(term);
    for (int k = 0; k < kept.count; k++) {
        Expr factor = kept.items[k], integer_power = get_integer_power_of_sum(factor);
        if (!ex_is_zero(integer_power))
            kept.items[k] =
                ex_pow(ex_get_base(factor), ex_sub(ex_get_exponent(factor), integer_power));
    }
    Expr rest = ex_mul_list(kept);
    ExprList products = ex_get_terms(ex_expand(product));
    for (int k = 0; k < products.count; k++)
        exprs_add(flat, ex_mul(rest, products.items[k]));
    return flat->count <= 4 * MAX_TERMS && budget_consume(1);
}

Expr flatten_sum(Expr sum, Expr *common) {
    *common = ex_int(1);
    for (int pass = 0; pass < MAX_PASSES && ex_is_kind(sum, EX_ADD); pass++) {
        ExprList terms = ex_get_terms(sum), flat = {0};
        PowerList min_powers = find_min_powers(terms);
        if (!min_powers.bases.count)
            break;
        for (int k = 0; k < terms.count; k++)
            if (!expand_term(terms.items[k], min_powers, &flat))
                return NULL;
        for (int j = 0; j < min_powers.bases.count; j++)
            *common =
                ex_mul(*common, ex_pow(min_powers.bases.items[j], min_powers.exponents.items[j]));
        sum = ex_add_list(flat);
    }
    return ex_is_valid(sum) && sum->count <= MAX_TERMS ? sum : NULL;
}

// The polynomial variable base^(unit/root). Related powers share a generator: e^θ and e^(2θ), or √x
// and x.
typedef struct {
    Expr base, unit;
    long root, max_degree;
} Generator;

typedef struct {
    ExprList terms;
    int count;
    Generator *generators;
    long *min_degrees; // of each generator: the common monomial
    long **degrees;    // [term][generator]; these and `max_degree` are relative to `min_degrees`
} Polynomial;

static bool match_small_fraction(Expr number, long *numerator, long *denominator) {
    return number->kind == EX_NUMBER && ex_match_small_fraction(number, numerator, denominator) &&
           labs(*numerator) < MAX_EXPONENT_NUMERATOR && *denominator <= MAX_ROOT;
}

static int find_or_add_generator(Polynomial *p, Expr base, Expr unit) {
    for (int k = 0; k < p->count; k++)
        if (p->generators[k].base == base && p->generators[k].unit == unit)
            return k;
    APPEND(p->generators, p->count, (Generator){base, unit, 1, 0});
    return p->count - 1;
}

// If `degrees` is NULL, registers the generators of `term` and their roots; otherwise adds the
// term's degrees to `degrees`. Returns false if a limit is exceeded.
static bool scan_term(Polynomial *p, Expr term, long *degrees) {
    ExprList factors = ex_get_factors(ex_strip_coefficient(term));
    for (int k = 0; k < factors.count && !ex_is_numeric(term); k++) {
        ExprList parts = ex_get_terms(ex_get_exponent(factors.items[k]));
        for (int j = 0; j < parts.count; j++) {
            Expr unit = ex_strip_coefficient(parts.items[j]);
            long numerator, denominator;
            if (!match_small_fraction(ex_get_coefficient(parts.items[j]), &numerator,
                                      &denominator)) {
                unit = parts.items[j];
                numerator = denominator = 1;
            }
            int index = find_or_add_generator(p, ex_get_base(factors.items[k]), unit);
            long *root = &p->generators[index].root;
            if (degrees)
                degrees[index] += numerator * (*root / denominator);
            else
                *root *= denominator / compute_gcd(*root, denominator);
            if (*root > MAX_ROOT || p->count > 4 * MAX_GENERATORS)
                return false;
        }
    }
    return true;
}

static bool compute_degrees(Polynomial *p) {
    for (int k = 0; k < p->terms.count; k++)
        if (!scan_term(p, p->terms.items[k], NULL))
            return false;
    p->degrees = NEW_ARRAY(long *, p->terms.count);
    p->min_degrees = NEW_ARRAY(long, p->count);
    for (int k = 0; k < p->terms.count; k++) {
        long *row = p->degrees[k] = heap_alloc_bytes(sizeof(long) * p->count);
        scan_term(p, p->terms.items[k], row);
        for (int j = 0; j < p->count; j++)
            p->min_degrees[j] = k ? FLINT_MIN(p->min_degrees[j], row[j]) : row[j];
    }
    for (int k = 0; k < p->terms.count; k++)
        for (int j = 0; j < p->count; j++) {
            p->degrees[k][j] -= p->min_degrees[j];
            p->generators[j].max_degree = FLINT_MAX(p->generators[j].max_degree, p->degrees[k][j]);
        }
    return true;
}

static Expr build_monomial(const Polynomial *p, Expr coefficient, const long *degrees) {
    ExprList factors = exprs_create_single(coefficient);
    for (int j = 0; j < p->count; j++) {
        const Generator *g = &p->generators[j];
        if (degrees[j])
            exprs_add(&factors, ex_pow(g->base, ex_mul(ex_fraction(degrees[j], g->root), g->unit)));
    }
    return ex_mul_list(factors);
}

// Returns true unless `generator` has one and the same degree in all terms, of which there are
// some, of degree `degree` in `pivot`.
static bool has_varying_degree(const Polynomial *p, int generator, int pivot, long degree) {
    long seen = -1;
    for (int k = 0; k < p->terms.count; k++) {
        if (p->degrees[k][pivot] != degree)
            continue;
        if (seen >= 0 && p->degrees[k][generator] != seen)
            return true;
        seen = p->degrees[k][generator];
    }
    return seen < 0;
}

// A factor without `pivot` divides the coefficient of each of its powers, so some generator varies
// in all of them.
static bool may_have_factor_without(const Polynomial *p, int pivot) {
    for (int j = 0; j < p->count; j++) {
        long degree = p->generators[pivot].max_degree;
        while (degree >= 0 && has_varying_degree(p, j, pivot, degree))
            degree--;
        if (degree < 0)
            return true;
    }
    return false;
}

static bool is_irreducible_linear(const Polynomial *p, int pivot) {
    return p->generators[pivot].max_degree == 1 && !may_have_factor_without(p, pivot);
}

// Returns true if `p` is quadratic in `pivot` and proved irreducible, which saves loading FLINT.
// With two factors that are linear in `pivot`, its discriminant would be a square at any integers.
static bool is_irreducible_quadratic(const Polynomial *p, int pivot) {
    if (p->generators[pivot].max_degree != 2 || may_have_factor_without(p, pivot))
        return false;
    mpq_t coefficients[3], term, power;
    mpq_inits(coefficients[0], coefficients[1], coefficients[2], term, power, NULL);
    for (int k = 0; k < p->terms.count; k++) {
        mpq_set(term, EX_GET_RATIONAL(ex_get_coefficient(p->terms.items[k])));
        for (int j = 0; j < p->count; j++) {
            if (j == pivot || !p->degrees[k][j])
                continue;
            mpz_ui_pow_ui(mpq_numref(power), (unsigned long)j * j + 3,
                          (unsigned long)p->degrees[k][j]);
            mpq_mul(term, term, power);
        }
        mpq_add(coefficients[p->degrees[k][pivot]], coefficients[p->degrees[k][pivot]], term);
    }
    mpq_mul(term, coefficients[0], coefficients[2]);
    mpq_mul_2exp(term, term, 2);
    mpq_mul(power, coefficients[1], coefficients[1]);
    mpq_sub(term, power, term);
    bool is_square =
        mpz_perfect_square_p(mpq_numref(term)) && mpz_perfect_square_p(mpq_denref(term));
    mpq_clears(coefficients[0], coefficients[1], coefficients[2], term, power, NULL);
    return !is_square;
}

static bool should_factor(const Polynomial *p) {
    if (p->terms.count > MAX_FACTORED_TERMS || p->count > MAX_GENERATORS)
        return false;
    for (int k = 0; k < p->terms.count; k++) {
        Expr coefficient = ex_get_coefficient(p->terms.items[k]);
        if (coefficient->kind != EX_NUMBER ||
            ex_count_height_bits(coefficient) > MAX_COEFFICIENT_BITS)
            return false;
    }
    for (int j = 0; j < p->count; j++)
        if (p->generators[j].max_degree > MAX_DEGREE || is_irreducible_linear(p, j))
            return false;
    return true;
}

static Expr convert_from_flint(const Polynomial *p, const fmpq_mpoly_t sum,
                               const fmpq_mpoly_ctx_t ring) {
    ExprList terms = {0};
    long degrees[MAX_GENERATORS];
    fmpq_t coefficient = {{0, 1}};
    for (long k = 0; k < fmpq_mpoly_length(sum, ring); k++) {
        fmpq_mpoly_get_term_coeff_fmpq(coefficient, sum, k, ring);
        fmpq_mpoly_get_term_exp_si(degrees, sum, k, ring);
        exprs_add(&terms, build_monomial(p, ex_from_fmpq(coefficient), degrees));
    }
    fmpq_clear(coefficient);
    return ex_add_list(terms);
}

// Returns the factorisation of `p` divided by its common monomial, or NULL if FLINT fails.
static Expr factor_with_flint(const Polynomial *p) {
    fmpq_mpoly_ctx_t ring;
    fmpq_mpoly_t sum;
    fmpq_mpoly_factor_t factors;
    fmpq_mpoly_ctx_init(ring, p->count, ORD_LEX);
    fmpq_mpoly_init(sum, ring);
    fmpq_mpoly_factor_init(factors, ring);
    fmpq_t coefficient = {{0, 1}};
    for (int k = 0; k < p->terms.count; k++) {
        ex_to_fmpq(coefficient, ex_get_coefficient(p->terms.items[k]));
        fmpq_mpoly_push_term_fmpq_ui(sum, coefficient, (const ulong *)p->degrees[k], ring);
    }
    fmpq_clear(coefficient);
    fmpq_mpoly_sort_terms(sum, ring);
    fmpq_mpoly_combine_like_terms(sum, ring);
    Expr product = NULL;
    if (fmpq_mpoly_factor(factors, sum, ring) && fmpq_mpoly_factor_make_integral(factors, ring)) {
        product = ex_from_fmpq(factors->constant);
        for (long k = 0; k < factors->num; k++)
            product = ex_mul(product, ex_pow(convert_from_flint(p, factors->poly + k, ring),
                                             ex_from_fmpq(&(fmpq){factors->exp[k], 1})));
    }
    fmpq_mpoly_factor_clear(factors, ring);
    fmpq_mpoly_clear(sum, ring);
    fmpq_mpoly_ctx_clear(ring);
    return product;
}

static Expr compute_content(ExprList terms) {
    mpq_t content;
    mpq_init(content);
    for (int k = 0; k < terms.count; k++) {
        Expr coefficient = ex_get_coefficient(terms.items[k]);
        if (coefficient->kind != EX_NUMBER) {
            mpq_set_ui(content, 1, 1);
            break;
        }
        mpq_srcptr value = EX_GET_RATIONAL(coefficient);
        mpz_gcd(mpq_numref(content), mpq_numref(content), mpq_numref(value));
        mpz_lcm(mpq_denref(content), mpq_denref(content), mpq_denref(value));
    }
    return ex_consume_rational(content);
}

// Returns `p` divided by its common monomial, as `sign` times the numeric content, times the rest.
static Expr extract_content(const Polynomial *p, int sign) {
    Expr content = ex_mul(ex_int(sign), compute_content(p->terms));
    ExprList terms = {0};
    for (int k = 0; k < p->terms.count; k++)
        exprs_add(&terms, build_monomial(p, ex_div(ex_get_coefficient(p->terms.items[k]), content),
                                         p->degrees[k]));
    return ex_mul(content, ex_add_list(terms));
}

// Returns the sign of the first term in lexicographic order, which is positive in FLINT's factors.
static int get_leading_sign(const Polynomial *p) {
    int leading = 0;
    for (int k = 1; k < p->terms.count; k++) {
        int j = 0;
        while (j + 1 < p->count && p->degrees[k][j] == p->degrees[leading][j])
            j++;
        leading = p->degrees[k][j] > p->degrees[leading][j] ? k : leading;
    }
    return ex_get_number_sign(ex_get_coefficient(p->terms.items[leading]));
}

// Returns the factorisation of `p` divided by its common monomial if that is a multiple of the
// square of a binomial, with `middle` as its cross term; otherwise NULL.
static Expr factor_binomial_square(const Polynomial *p, int middle) {
    int first = (middle + 1) % 3, last = (middle + 2) % 3;
    long *halves[] = {NEW_ARRAY(long, p->count), NEW_ARRAY(long, p->count)};
    for (int j = 0; j < p->count; j++) {
        halves[0][j] = p->degrees[first][j] / 2;
        halves[1][j] = p->degrees[last][j] / 2;
        if (p->degrees[first][j] % 2 || p->degrees[last][j] % 2 ||
            p->degrees[middle][j] != halves[0][j] + halves[1][j])
            return NULL;
    }
    Expr a = ex_get_coefficient(p->terms.items[first]),
         b = ex_div(ex_get_coefficient(p->terms.items[middle]), ex_int(2));
    if (ex_powi(b, 2) != ex_mul(a, ex_get_coefficient(p->terms.items[last])))
        return NULL;
    Polynomial root = {{2, (Expr[]){a, b}}, p->count, p->generators, p->min_degrees, halves};
    Expr content = ex_mul(ex_int(get_leading_sign(&root)), compute_content(root.terms));
    Expr binomial = ex_add(build_monomial(p, ex_div(a, content), halves[0]),
                           build_monomial(p, ex_div(b, content), halves[1]));
    return ex_mul(ex_div(ex_powi(content, 2), a), ex_powi(binomial, 2));
}

// Returns the factorisation of `p` divided by its common monomial, or NULL on failure.
static Expr factor_polynomial(const Polynomial *p) {
    if (!budget_consume(500 + 40L * p->terms.count * p->count))
        return NULL;
    for (int j = 0; j < p->count; j++)
        if (is_irreducible_quadratic(p, j))
            return extract_content(p, get_leading_sign(p));
    Expr square = NULL;
    for (int middle = 0; p->terms.count == 3 && middle < 3 && !square; middle++)
        square = factor_binomial_square(p, middle);
    if (square)
        return square;
    return load_flint() ? factor_with_flint(p) : NULL;
}

Expr factor_flat_sum(Expr flat) {
    static const char operation;
    if (!ex_is_kind(flat, EX_ADD) ||
        (flat->flags & CONTAINS_INFINITY && !(flat->flags & CONTAINS_INTEGRAL)))
        return flat;
    Expr cached = cache_get(&operation, flat, NULL);
    if (cached)
        return cached;
    Polynomial p = {.terms = ex_get_terms(flat)};
    if (!compute_degrees(&p) || !p.count)
        return flat;
    Expr rest = should_factor(&p) ? factor_polynomial(&p) : NULL;
    return cache_put(&operation, flat, NULL,
                     build_monomial(&p, rest ? rest : extract_content(&p, 1), p.min_degrees));
}
