#include "cited_formulas.h"

#include "expr/formula.h"
#include "render/math.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"

typedef enum { INTEGRAL, SERIES, IDENTITY } InstanceKind;

// `body`, `lo`, `hi` and `value` are formulas in the variable x and the constants y = 1/3 and
// z = 5/2.
static const struct {
    const char *shown;
    InstanceKind kind;
    const char *body, *lo, *hi, *value;
} formulas[] = {
    {"$∫ e^(−au²) cos(wu) du = √(π/a) e^(−w²/(4a))$ over the whole line", INTEGRAL,
     "exp(-z*x^2)*cos(y*x)", "-inf", "inf", "sqrt(pi/z)*exp(-y^2/(4*z))"},
    {"$2 cos a cos b = cos(a − b) + cos(a + b)$", IDENTITY, "2*cos(y)*cos(z)", "0", "0",
     "cos(y - z) + cos(y + z)"},
    {"$∫ u dv = uv − ∫ v du$", INTEGRAL, "log(x)*2*x", "1", "z", "log(z)*z^2 - (z^2 - 1)/2"},
    {"$∫ du/(1 + u²) = atan u$", INTEGRAL, "1/(1 + x^2)", "0", "z", "atan(z)"},
    {"$1 + 2 + … + n = n(n + 1)/2$", SERIES, "x", "1", "17", "17*18/2"},
    {"$Σ z^k = 1/(1 − z)$", SERIES, "y^x", "0", "inf", "1/(1 - y)"},
    {"$Σ z^k/k = −log(1 − z)$", SERIES, "y^x/x", "1", "inf", "-log(1 - y)"},
    {"$Σ z^k/k! = e^z$", SERIES, "z^x/factorial(x)", "0", "inf", "exp(z)"},
    {"$Σ C(n, k) z^k = (1 + z)^n$", SERIES, "choose(7, x)*z^x", "0", "7", "(1 + z)^7"},
    {"$Σ Γ(k + r) z^k/k! = Γ(r) (1 − z)^(−r)$", SERIES, "gamma(x + z)*y^x/factorial(x)", "0", "inf",
     "gamma(z)*(1 - y)^(-z)"},
    {"$Σ C(n, k) B(k + a, n − k + b) = B(a, b)$", SERIES, "choose(7, x)*beta(x + y, 7 - x + z)",
     "0", "7", "beta(y, z)"},
    {"$Σ Γ(k + a) Γ(k + b)/(Γ(k + c) k!) = Γ(a) Γ(b) Γ(c − a − b)/(Γ(c − a) Γ(c − b))$", SERIES,
     "gamma(x + y)*gamma(x + z)/(gamma(x + 9)*factorial(x))", "0", "inf",
     "gamma(y)*gamma(z)*gamma(9 - y - z)/(gamma(9 - y)*gamma(9 - z))"},
    {"$Σ k^(−s) = ζ(s)$", SERIES, "x^(-z)", "1", "inf", "zeta(z)"},
    {"$f(−u) = f(u)$, so take twice one half", INTEGRAL, "cos(x)", "-y", "y", "2*sin(y)"},
    {"$f(−u) = −f(u)$", INTEGRAL, "1 + sin(x)", "-y", "y", "2*y"},
    {"$∫ du/u = log u$", INTEGRAL, "1/x", "1", "z", "log(z)"},
    {"$∫ u^(p − 1) du = u^p/p$", INTEGRAL, "x^(y - 1)", "0", "z", "z^y/y"},
    {"$∫₀^∞ u^(p − 1) e^(−ru) du = Γ(p)/r^p$", INTEGRAL, "x^(z - 1)*exp(-y*x)", "0", "inf",
     "gamma(z)/y^z"},
    {"$∫₀¹ u^(p − 1)/(1 + u) du = (ψ((p + 1)/2) − ψ(p/2))/2$", INTEGRAL, "x^(z - 1)/(1 + x)", "0",
     "1", "(polygamma(0, (z + 1)/2) - polygamma(0, z/2))/2"},
    {"$∫₀¹ u^(p − 1) (1 − u)^(q − 1) du = B(p, q)$", INTEGRAL, "x^(y - 1)*(1 - x)^(z - 1)", "0",
     "1", "beta(y, z)"},
    {"$∫₀^∞ u^(p − 1) (1 + u)^(−q) du = B(p, q − p)$", INTEGRAL, "x^(y - 1)*(1 + x)^(-z)", "0",
     "inf", "beta(y, z - y)"},
    {"$∫ e^(−a(u − m)²) du = √(π/a)$ over the whole line", INTEGRAL, "exp(-z*(x - y)^2)", "-inf",
     "inf", "sqrt(pi/z)"},
    {"$∫₀^∞ u^(−1/2) e^(−ru − w/u) du = √(π/r) e^(−2√(rw))$", INTEGRAL, "x^(-1/2)*exp(-z*x - y/x)",
     "0", "inf", "sqrt(pi/z)*exp(-2*sqrt(z*y))"},
    {"each side of 0 in turn", INTEGRAL, "exp(x)", "-y", "z", "(1 - exp(-y)) + (exp(z) - 1)"},
    {"$∂u^p/∂p = u^p log u$", INTEGRAL, "z^x*log(z)", "0", "y", "z^y - 1"},
};

int count_cited_formulas(void) {
    return LENGTH(formulas);
}

Claim build_cited_claim(int index) {
    Expr x = ex_symbol("x"), args[] = {x, ex_fraction(1, 3), ex_fraction(5, 2)};
    Expr before = ex_formula(formulas[index].body, args);
    Expr lo = ex_formula(formulas[index].lo, args), hi = ex_formula(formulas[index].hi, args);
    if (formulas[index].kind != IDENTITY)
        before = (formulas[index].kind == SERIES ? ex_series : ex_integral)(before, x, lo, hi);
    return (Claim){.before = before, .after = ex_formula(formulas[index].value, args)};
}

bool is_known_citation(const Message *math) {
    const char *shown = render_message(math, NOTATION_UNICODE);
    for (int k = 0; k < LENGTH(formulas); k++)
        if (string_equals(shown,
                          render_message(format_message(formulas[k].shown), NOTATION_UNICODE)))
            return true;
    return false;
}
