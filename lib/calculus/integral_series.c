// Sums in closed form. A term is matched as a polynomial times a power times a ratio of gamma
// functions, whose pattern selects the series. The polynomial is summed in the falling factorial
// basis.
#include "algebra/collect.h"
#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "calculus/integral.h"
#include "expr/formula.h"
#include "expr/traversal.h"
#include "runtime/budget.h"

#include <stdlib.h>

enum { FEW_TERMS = 12, MAX_TERMS = 2000, MAX_SHIFT = 40, MAX_DEGREE = 16 };

// A hypergeometric term:
// constant · polynomial · ratio^k · Π Γ(k + a)/Π Γ(k + b) · Π Γ(c − k)/Π Γ(d − k)
typedef struct {
    const Integral *integral;
    Expr constant, polynomial, ratio;
    ExprList a, b, c, d;
} SeriesTerm;

static Expr unroll_sum(const Integral *integral, Expr f, Expr lo, long count) {
    ExprList terms = {0};
    for (long k = 0; k < count; k++) {
        if (!budget_consume(f->size))
            return NULL;
        exprs_add(&terms, ex_substitute(f, integral->x, ex_add_int(lo, k)));
    }
    return ex_add_list(terms);
}

static bool match_gamma(SeriesTerm *term, Expr argument, long power) {
    Expr slope, offset;
    if (!match_linear(argument, term->integral->x, term->integral->assumptions, &slope, &offset) ||
        !(ex_is_one(slope) || ex_is_int(slope, -1)))
        return false;
    ExprList *numerator = ex_is_one(slope) ? &term->a : &term->c;
    ExprList *denominator = ex_is_one(slope) ? &term->b : &term->d;
    for (long k = 0; k < labs(power); k++)
        exprs_add(power < 0 ? denominator : numerator, offset);
    return true;
}

static bool match_factor(SeriesTerm *term, Expr base, Expr power) {
    Expr k = term->integral->x, slope, offset, item = ex_pow(base, power);
    const Assumptions *assumptions = term->integral->assumptions;
    int degree = bound_degree(item, k);
    if (degree != NOT_POLYNOMIAL) {
        Expr *product = degree ? &term->polynomial : &term->constant;
        *product = ex_mul(*product, item);
        return true;
    }
    if (!ex_contains(base, k)) {
        if (!match_linear(power, k, assumptions, &slope, &offset))
            return false;
        term->ratio = ex_mul(term->ratio, ex_pow(base, slope));
        term->constant = ex_mul(term->constant, ex_pow(base, offset));
        return true;
    }
    long exponent;
    if (!ex_to_long(power, &exponent) || labs(exponent) > MAX_DEGREE)
        return false;
    if (ex_is_call(base, FN_GAMMA))
        return match_gamma(term, base->args[0], exponent);
    if (bound_degree(base, k) != 1 || !match_linear(base, k, assumptions, &slope, &offset))
        return false;
    // line = Γ(line + 1)/Γ(line)
    Expr line = ex_add(k, simplify_in(term->integral, ex_div(offset, slope)));
    term->constant = ex_mul(term->constant, ex_pow(slope, power));
    return match_gamma(term, ex_add_int(line, 1), exponent) && match_gamma(term, line, -exponent);
}

// Replaces Γ(k + a)/Γ(k + b) by a polynomial where a − b is a small nonnegative integer, in
// increasing order of a − b.
static void cancel_gammas(SeriesTerm *term, ExprList *numerator, ExprList *denominator, Expr k) {
    for (long difference = 0; difference <= MAX_DEGREE; difference++)
        for (int i = numerator->count - 1; i >= 0; i--)
            for (int j = 0; j < denominator->count; j++) {
                Expr offset = denominator->items[j];
                if (!ex_is_int(subtract_terms(numerator->items[i], offset), difference))
                    continue;
                for (long m = 0; m < difference; m++)
                    term->polynomial = ex_mul(term->polynomial, ex_add_int(ex_add(k, offset), m));
                numerator->items[i] = numerator->items[--numerator->count];
                denominator->items[j] = denominator->items[--denominator->count];
                break;
            }
}

// Returns `term` as a function of j = k − `start`.
static SeriesTerm shift_term(SeriesTerm term, Expr start) {
    ExprList *lists[] = {&term.a, &term.b, &term.c, &term.d};
    for (int list = 0; list < 4; list++) {
        ExprList offsets = {0};
        for (int k = 0; k < lists[list]->count; k++)
            exprs_add(&offsets, (list < 2 ? ex_add : subtract_terms)(lists[list]->items[k], start));
        *lists[list] = offsets;
    }
    Expr k = term.integral->x;
    term.polynomial = ex_substitute(term.polynomial, k, ex_add(k, start));
    if (!ex_is_zero(start))
        term.constant = ex_mul(term.constant, ex_pow(term.ratio, start));
    return term;
}

// Returns Σ cₘ·`moment`(m), where cₘ is the coefficient of j(j − 1)···(j − m + 1) in
// `term->polynomial`.
static Expr sum_moments(const SeriesTerm *term, Expr (*moment)(const SeriesTerm *term, Expr m)) {
    Expr k = term->integral->x, total = ex_int(0), differences[MAX_DEGREE + 1];
    int degree = bound_degree(term->polynomial, k);
    if (degree < 0 || degree > MAX_DEGREE)
        return NULL;
    for (int j = 0; j <= degree; j++)
        differences[j] = ex_substitute(term->polynomial, k, ex_int(j));
    for (int m = 0; m <= degree; m++) {
        Expr weight = ex_div(simplify_in(term->integral, differences[0]), ex_gamma(ex_int(m + 1)));
        if (!ex_is_zero(weight))
            total = ex_add(total, ex_mul(weight, moment(term, ex_int(m))));
        for (int j = 0; j < degree - m; j++)
            differences[j] = ex_sub(differences[j + 1], differences[j]);
    }
    return ex_mul(term->constant, total);
}

static Expr build_power(Expr base, Expr exponent) {
    return ex_is_zero(exponent) ? ex_int(1) : ex_pow(base, exponent);
}

// Σ z^j/j!
static Expr compute_exponential_moment(const SeriesTerm *term, Expr m) {
    return ex_mul(build_power(term->ratio, m), ex_exp(term->ratio));
}

// Σ Γ(j + r) z^j/j!, with r = 1 for the geometric series.
static Expr compute_geometric_moment(const SeriesTerm *term, Expr m) {
    Expr r = ex_add(term->a.count ? term->a.items[0] : ex_int(1), m);
    Expr complement = simplify_in(term->integral, ex_one_minus(term->ratio));
    return ex_div(ex_mul(ex_gamma(r), build_power(term->ratio, m)), ex_pow(complement, r));
}

// Σ Γ(j + p) Γ(j + q)/(Γ(j + r) j!)
static Expr compute_gauss_moment(const SeriesTerm *term, Expr m) {
    Expr p = term->a.items[0], q = term->a.items[1], r = term->b.items[0];
    Expr excess = ex_sub(r, ex_add(ex_add(p, q), m));
    if (!require_positive(term->integral, excess))
        return NULL;
    Expr numerator = ex_formula("gamma(x + z)*gamma(y + z)", (Expr[]){p, q, m});
    Expr denominator = ex_formula("gamma(z - x)*gamma(z - y)", (Expr[]){p, q, r});
    return ex_div(ex_mul(numerator, ex_gamma(excess)), denominator);
}

// n(n − 1)···(n − m + 1)/n!, for a term with 1/(n − j)!.
static Expr compute_falling_ratio(const SeriesTerm *term, Expr m) {
    Expr argument = term->d.items[0], result = ex_powi(ex_gamma(argument), -1);
    for (long k = 1; !ex_is_int(m, k - 1); k++)
        result = ex_mul(result, ex_add_int(argument, -k));
    return result;
}

// Σ z^j/(j! (n − j)!)
static Expr compute_binomial_moment(const SeriesTerm *term, Expr m) {
    Expr base = ex_factor(ex_add_int(term->ratio, 1), term->integral->assumptions);
    Expr exponent = ex_sub(term->d.items[0], ex_add_int(m, 1));
    Expr weight = ex_mul(compute_falling_ratio(term, m), build_power(term->ratio, m));
    return ex_is_zero(base) ? NULL : ex_mul(weight, build_power(base, exponent));
}

// Σ Γ(j + p) Γ(n − j + q)/(j! (n − j)!)
static Expr compute_vandermonde_moment(const SeriesTerm *term, Expr m) {
    Expr p = term->a.items[0], n = ex_add_int(term->d.items[0], -1);
    Expr q = subtract_terms(term->c.items[0], n), sum = ex_add(p, q);
    Expr numerator = ex_mul(ex_mul(ex_gamma(ex_add(p, m)), ex_gamma(q)), ex_gamma(ex_add(sum, n)));
    return ex_mul(compute_falling_ratio(term, m), ex_div(numerator, ex_gamma(ex_add(sum, m))));
}

// Σ 1 over 0 ≤ j < n, where `term->ratio` stores n.
static Expr compute_power_sum_moment(const SeriesTerm *term, Expr m) {
    Expr product = ex_div(term->ratio, ex_add_int(m, 1));
    for (long k = 1; !ex_is_int(m, k - 1); k++)
        product = ex_mul(product, ex_add_int(term->ratio, -k));
    return product;
}

// Records that convergence requires |`term->ratio`| < 1. Returns false if that cannot hold.
static bool require_ratio(const SeriesTerm *term) {
    const Integral *integral = term->integral;
    return require_positive(integral, ex_one_minus(term->ratio)) &&
           (is_nonnegative(term->ratio, integral->assumptions) ||
            require_positive(integral, ex_add_int(term->ratio, 1)));
}

static Expr sum_geometric(SeriesTerm term) {
    const Integral *integral = term.integral;
    Expr lo = integral->range.lo, end = ex_add_int(integral->range.hi, 1);
    SeriesTerm from_lo = shift_term(term, lo);
    if (ex_is_one(term.ratio)) {
        cite_formula(integral, "power-sum", "Sum the powers", "$1 + 2 + … + n = n(n + 1)/2$");
        from_lo.ratio = ex_sub(end, lo);
        return ex_is_infinite(end) ? NULL : sum_moments(&from_lo, compute_power_sum_moment);
    }
    cite_formula(integral, "geometric-series", "Use the geometric series", "$Σ z^k = 1/(1 − z)$");
    Expr value = sum_moments(&from_lo, compute_geometric_moment);
    if (ex_is_infinite(end))
        return require_ratio(&term) ? value : NULL;
    SeriesTerm from_end = shift_term(term, end);
    return ex_sub(value, sum_moments(&from_end, compute_geometric_moment));
}

// Σ P(j) z^j/(j + 1), from P(j) = P(−1) + (j + 1) Q(j).
static Expr sum_logarithmic(SeriesTerm term) {
    Expr k = term.integral->x, z = term.ratio;
    Expr residue = ex_substitute(term.polynomial, k, ex_int(-1));
    cite_formula(term.integral, "logarithmic-series", "Use the logarithmic series",
                 "$Σ z^k/k = −log(1 − z)$");
    term.polynomial = ex_factor(ex_div(ex_sub(term.polynomial, residue), ex_add_int(k, 1)), NULL);
    Expr log_part = ex_div(ex_log(simplify_in(term.integral, ex_one_minus(z))), z);
    bool alternating = ex_is_int(z, -1) && ex_is_zero(term.polynomial);
    return alternating || require_ratio(&term)
               ? ex_sub(sum_moments(&term, compute_geometric_moment),
                        ex_mul(ex_mul(term.constant, residue), log_part))
               : NULL;
}

// Sums the infinite series from j = 0. `term` excludes the factor 1/j!.
static Expr sum_hypergeometric(SeriesTerm term) {
    const Integral *integral = term.integral;
    bool at_one = ex_is_one(term.ratio);
    switch (1000 * term.a.count + 100 * term.b.count + 10 * term.c.count + term.d.count) {
    case 0:
        cite_formula(integral, "exponential-series", "Use the exponential series",
                     "$Σ z^k/k! = e^z$");
        return sum_moments(&term, compute_exponential_moment);
    case 1:
        cite_formula(integral, "binomial-theorem", "Use the binomial theorem",
                     "$Σ C(n, k) z^k = (1 + z)^n$");
        return sum_moments(&term, compute_binomial_moment);
    case 1000:
        cite_formula(integral, "binomial-series", "Use the binomial series",
                     "$Σ Γ(k + r) z^k/k! = Γ(r) (1 − z)^(−r)$");
        return require_ratio(&term) ? sum_moments(&term, compute_geometric_moment) : NULL;
    case 1011:
        cite_formula(integral, "vandermonde", "Use Vandermonde's identity",
                     "$Σ C(n, k) B(k + a, n − k + b) = B(a, b)$");
        return at_one ? sum_moments(&term, compute_vandermonde_moment) : NULL;
    case 2100:
        cite_formula(
            integral, "gauss-sum", "Use Gauss's sum",
            "$Σ Γ(k + a) Γ(k + b)/(Γ(k + c) k!) = Γ(a) Γ(b) Γ(c − a − b)/(Γ(c − a) Γ(c − b))$");
        return at_one ? sum_moments(&term, compute_gauss_moment) : NULL;
    default:
        return NULL;
    }
}

static Expr term_to_expr(const SeriesTerm *term) {
    Expr k = term->integral->x;
    Expr product = ex_mul(ex_mul(term->constant, term->polynomial), ex_pow(term->ratio, k));
    const ExprList lists[] = {term->a, term->b, term->c, term->d};
    for (int list = 0; list < 4; list++)
        for (int j = 0; j < lists[list].count; j++) {
            Expr value = ex_gamma(ex_add(lists[list].items[j], list < 2 ? k : ex_neg(k)));
            product = list % 2 ? ex_div(product, value) : ex_mul(product, value);
        }
    return product;
}

// Sums `reduced` (`term` without its leading factor) from `start` with `series`, then adds or
// subtracts the terms between `start` and the lower bound.
static Expr sum_from_index(const SeriesTerm *term, SeriesTerm reduced, Expr start,
                           Expr (*series)(SeriesTerm term)) {
    const Integral *integral = term->integral;
    Expr hi = integral->range.hi;
    long skipped;
    if (!ex_to_long(subtract_terms(integral->range.lo, start), &skipped) ||
        labs(skipped) > MAX_SHIFT)
        return NULL;
    if (reduced.d.count ? !ex_is_one(simplify_in(integral, ex_sub(reduced.d.items[0], hi)))
                        : hi != ex_inf())
        return NULL;
    Expr value = series(shift_term(reduced, start));
    if (skipped < 0)
        return ex_add(value, unroll_sum(integral, integral->f, integral->range.lo, -skipped));
    return ex_sub(value, unroll_sum(integral, term_to_expr(term), start, skipped));
}

static Expr sum_matched_term(SeriesTerm term) {
    Expr one = ex_int(1), lo = term.integral->range.lo;
    if (!term.a.count && !term.b.count && !term.c.count && !term.d.count)
        return sum_geometric(term);
    SeriesTerm reduced = term;
    if (term.a.count == 1 && term.b.count == 1 && !term.c.count && !term.d.count &&
        ex_is_one(subtract_terms(term.b.items[0], term.a.items[0]))) {
        reduced.a = reduced.b = (ExprList){0};
        return sum_from_index(&term, reduced, subtract_terms(one, term.a.items[0]),
                              sum_logarithmic);
    }
    for (int k = 0; k < term.b.count; k++) {
        Expr start = subtract_terms(one, term.b.items[k]);
        if (!ex_is_integer(subtract_terms(lo, start)))
            continue;
        reduced.b = (ExprList){0};
        for (int j = 0; j < term.b.count; j++)
            if (j != k)
                exprs_add(&reduced.b, term.b.items[j]);
        Expr value = sum_from_index(&term, reduced, start, sum_hypergeometric);
        if (ex_is_valid(value))
            return value;
    }
    // If the denominator has no factorial, multiply the numerator and denominator by one.
    reduced = shift_term(term, ex_int(0));
    exprs_add(&reduced.a, subtract_terms(one, lo));
    return term.b.count == 1 ? sum_from_index(&term, reduced, lo, sum_hypergeometric) : NULL;
}

// Σ (k + c)^(−s) for an integer c.
static Expr sum_zeta(const Integral *integral) {
    Expr k = integral->x, constant, f = get_dependent_factor(integral->f, k, &constant);
    Expr base = ex_get_base(f), s = negate_terms(ex_get_exponent(f));
    long first;
    if (integral->range.hi != ex_inf() || ex_contains(s, k) || ex_contains(ex_sub(base, k), k) ||
        !ex_to_long(ex_substitute(base, k, integral->range.lo), &first) || first < 1 ||
        first > MAX_SHIFT || !require_positive(integral, ex_add_int(s, -1)))
        return NULL;
    cite_formula(integral, "zeta-series", "Use the zeta function", "$Σ k^(−s) = ζ(s)$");
    Expr skipped = unroll_sum(integral, ex_pow(k, ex_neg(s)), ex_int(1), first - 1);
    return ex_mul(constant, ex_sub(ex_call1(FN_ZETA, s), skipped));
}

static Expr find_closed_sum(const Integral *integral) {
    if (integral_has_kink(integral))
        return integrate_piecewise(integral);
    if (ex_is_infinite(integral->range.lo)) {
        Expr reflected = ex_substitute(integral->f, integral->x, ex_neg(integral->x));
        Range range = make_integer_range(negate_terms(integral->range.hi), ex_inf());
        return ex_is_infinite(range.lo) ? NULL : integrate_part(integral, reflected, range);
    }
    Expr value = sum_zeta(integral), k = integral->x;
    SeriesTerm term = {integral, ex_int(1), ex_int(1), ex_int(1), .a = {0}};
    if (value)
        return value;
    ExprList factors = ex_get_factors(integral->f);
    for (int i = 0; i < factors.count; i++)
        if (!match_factor(&term, ex_get_base(factors.items[i]), ex_get_exponent(factors.items[i])))
            return integrate_termwise(integral);
    term.ratio = simplify_in(integral, term.ratio);
    cancel_gammas(&term, &term.a, &term.b, k);
    cancel_gammas(&term, &term.c, &term.d, ex_neg(k));
    return sum_matched_term(term);
}

Expr sum_series(const Integral *integral) {
    long span;
    Expr lo = integral->range.lo;
    if (!ex_to_long(subtract_terms(integral->range.hi, lo), &span))
        return find_closed_sum(integral);
    Expr value = span < FEW_TERMS ? NULL : find_closed_sum(integral);
    // An unrolled sum of tail probabilities does not simplify, and each term is slow to evaluate.
    if (ex_is_valid(value) || span >= (ex_contains_tail_area(integral->f) ? FEW_TERMS : MAX_TERMS))
        return value;
    return unroll_sum(integral, integral->f, lo, span + 1);
}
