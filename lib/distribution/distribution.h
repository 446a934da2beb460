// An immutable probability distribution: a prior, posterior, predictive or sampling distribution.
#pragma once

#include "calculus/convergence.h"
#include "distribution/variables.h"

typedef struct Family Family;
typedef struct Distribution Distribution;

typedef struct {
    Expr weight;
    const Distribution *dist;
} MixtureComponent;

// A growable list; initialise with `ComponentList list = {0}`.
typedef struct {
    int count;
    MixtureComponent *items;
} ComponentList;

// Bit flags, so that dist_is_kind can take a set of them.
typedef enum {
    DIST_KERNEL = 1 << 0,          // known only by its kernel
    DIST_FAMILY = 1 << 1,          // a member of a named family
    DIST_POINT = 1 << 2,           // a point mass
    DIST_MIXTURE = 1 << 3,         // a discrete prior is a mixture of point masses
    DIST_PRODUCT = 1 << 4,         // p(a)·p(b | a)···
    DIST_REPARAMETERIZED = 1 << 5, // a monotone function of the variable has a named family
} DistributionKind;

struct Distribution {
    DistributionKind kind; // set only by the constructors
    int dimension;
    const Variable *variables;      // a range may depend on earlier variables
    const Assumptions *assumptions; // on the variables and all free symbols

    // The density or mass function up to a constant. It may contain sums over columns and
    // unevaluated integrals. NULL only if there are point masses.
    Expr kernel;
    Expr density; // normalised; NULL if improper, or if the constant has no closed form
    Convergence propriety;

    // Only the members of `kind` are valid. DIST_KERNEL has none.
    union {
        struct { // DIST_FAMILY
            const Family *family;
            const Expr *arguments; // by position
        };
        Expr point; // DIST_POINT: the location
        struct {    // DIST_MIXTURE: two or more components, none a mixture, with normalised weights
            int component_count;
            const MixtureComponent *components;
        };
        struct { // DIST_PRODUCT: two or more factors, none a product, each given the earlier ones
            int factor_count;
            const Distribution *const *factors;
        };
        struct {                                 // DIST_REPARAMETERIZED
            const Distribution *reparameterized; // a DIST_FAMILY, such as that of σ² for σ
            Expr inverse_map; // the variable, in terms of that of `reparameterized`
        };
    };

    // A distribution whose density, times a constant, is an upper bound on this density, such as
    // the prior when the likelihood is bounded. An expectation that is finite under `envelope` is
    // finite under this distribution.
    const Distribution *envelope;

    struct DistributionCache **cache; // mutable; numerical results reused between queries
};

// Returns whether `dist` is non-NULL and its kind is among `kinds`.
static inline bool dist_is_kind(const Distribution *dist, unsigned kinds) {
    return dist && (dist->kind & kinds);
}

// Returns the family of `dist`, or NULL if `dist` is NULL or of another kind.
static inline const Family *dist_get_family(const Distribution *dist) {
    return dist && dist->kind == DIST_FAMILY ? dist->family : NULL;
}

// Returns the location of a point mass, or NULL if `dist` is NULL or of another kind.
static inline Expr dist_get_point(const Distribution *dist) {
    return dist && dist->kind == DIST_POINT ? dist->point : NULL;
}

// Returns the number of components of a mixture, or 0 if `dist` is NULL or of another kind.
static inline int dist_count_components(const Distribution *dist) {
    return dist && dist->kind == DIST_MIXTURE ? dist->component_count : 0;
}

// Returns the number of factors of a product, or 0 if `dist` is NULL or of another kind.
static inline int dist_count_factors(const Distribution *dist) {
    return dist && dist->kind == DIST_PRODUCT ? dist->factor_count : 0;
}

// Returns the distribution of the transformed parameter if `dist` is reparameterised, else `dist`.
static inline const Distribution *dist_unwrap(const Distribution *dist) {
    return dist && dist->kind == DIST_REPARAMETERIZED ? dist->reparameterized : dist;
}

// Returns a DIST_KERNEL over `variables`, whose kernel, density and propriety the caller sets. The
// ranges of `variables` are added to `assumptions`.
Distribution *dist_create(int dimension, const Variable *variables, const Assumptions *assumptions);
// Returns the DIST_KERNEL of `x` with `density`, which must integrate to 1.
const Distribution *dist_create_from_density(Expr density, const Variable *x,
                                             const Assumptions *assumptions);
// Returns a DIST_REPARAMETERIZED with the propriety of `named`, for `x` = `inverse_map`. The caller
// sets its kernel and density.
Distribution *dist_create_reparameterized(Variable x, const Distribution *named, Expr inverse_map,
                                          const Assumptions *assumptions);
// Return a writable copy of `dist` with one field replaced. Cached results may depend on the
// assumptions, so only the first shares the cache of `dist`.
Distribution *dist_replace_propriety(const Distribution *dist, Convergence propriety);
Distribution *dist_replace_assumptions(const Distribution *dist, const Assumptions *assumptions);
// Returns the distribution proportional to `kernel`: recognises its family, decides propriety and
// normalises it where possible. Sets an error and returns NULL if `kernel` is undefined.
const Distribution *dist_normalize_kernel(Expr kernel, int dimension, const Variable *variables,
                                          const Assumptions *assumptions, Derivation *steps);
// Like dist_normalize_kernel, but records no steps and uses `propriety`, unless NULL, instead of a
// convergence test.
const Distribution *dist_create_from_kernel(Expr kernel, int dimension, const Variable *variables,
                                            const Assumptions *assumptions,
                                            const Convergence *propriety);
// Returns the point mass at `symbol` = `value`.
const Distribution *dist_create_point(Expr symbol, Expr value, const Assumptions *assumptions);
// Appends `dist` with `weight` to `list`.
void components_add(ComponentList *list, Expr weight, const Distribution *dist);
// Like components_add, but adds `weight` to an equal point mass if `list` has one.
void components_merge(ComponentList *list, Expr weight, const Distribution *dist);
// Returns a point mass at each value of the integer variable of `dist`, weighted by the formula
// `mass`. Returns an empty list unless is_short_range accepts the range.
ComponentList dist_enumerate_points(const Distribution *dist, Expr mass, int max_count);
// Returns the mixture of `components`, which must have the same variables, with normalised weights.
// Sets an error and returns NULL if all weights are 0.
const Distribution *dist_create_mixture(int count, const MixtureComponent *components,
                                        const Assumptions *assumptions);
// Returns `dist` with one density or mass function over one range, as a likelihood requires. Sets
// an error and returns NULL for a single point mass, non-integer points, or points mixed with a
// continuous component.
const Distribution *dist_ensure_density(const Distribution *dist);
// Returns the product of `dists`, each of which is conditional only on earlier ones.
const Distribution *dist_create_product(int count, const Distribution *const *dists,
                                        const Assumptions *assumptions);
// Returns `dist` with `to` substituted for `from`: values for free symbols, or new symbols for its
// variables.
const Distribution *dist_substitute(const Distribution *dist, int count, const Expr *from,
                                    const Expr *to);
// A function that is applied to each formula and symbol of a distribution.
typedef Expr (*ExprMapper)(Expr e, const void *context);
// Returns `dist` with `mapper` applied to each formula and symbol.
const Distribution *dist_map_exprs(const Distribution *dist, ExprMapper mapper,
                                   const void *context);
// Returns `assumptions` with `mapper` applied. The range of a symbol that is mapped to a value is
// dropped.
const Assumptions *assumptions_map_exprs(const Assumptions *assumptions, ExprMapper mapper,
                                         const void *context);
// Returns the symbols of the variables of `dist`.
ExprList dist_get_symbols(const Distribution *dist);
// Returns a list expression of all formulas in `dist`, for searching.
Expr dist_collect_formulas(const Distribution *dist);
// Returns the symbols in `dist` other than its variables.
ExprList dist_find_free_symbols(const Distribution *dist);
// Returns whether `symbol` is a free symbol of `dist`; false for its own variables.
bool dist_depends_on(const Distribution *dist, Expr symbol);
// Returns those of `symbols` that are free symbols of `dist`.
ExprList dist_select_dependencies(const Distribution *dist, ExprList symbols);
// Returns the index of the variable `symbol` of `dist`, or −1.
int dist_find_variable(const Distribution *dist, Expr symbol);
// Returns the density of `dist` if it has one, otherwise its kernel, which may be NULL.
Expr dist_get_weight(const Distribution *dist);
// Returns the conjunction of the support bounds of `dist` that depend on `symbols`, such as y ≤ θ.
Expr dist_get_support_condition(const Distribution *dist, ExprList symbols);
// Returns the propriety of a distribution that is proper if and only if `condition` holds.
Convergence create_propriety(Expr condition, const Message *reason);
// Returns the propriety of a derived distribution that is proper if and only if `source` is.
Convergence inherit_propriety(const Distribution *source);
// Returns whether `dist` is a mixture of point masses only.
bool dist_is_discrete(const Distribution *dist);
// Returns if(condition, 1, 0), whose expectation is P(condition).
Expr create_indicator(Expr condition);
// Returns the unevaluated integral, or sum, of `body` over `variables`.
Expr build_integral(Expr body, int count, const Variable *variables);
// Returns the density of `dist`, which must have no point masses. The normalising constant may be
// an unevaluated integral.
Expr dist_get_density(const Distribution *dist);
// Returns the marginal distribution of `kept`, whose kernel may be an unevaluated integral. Sets an
// error and returns NULL if `dist` is improper, or if its point masses or dependent ranges are
// unsupported.
const Distribution *dist_marginalize(const Distribution *dist, ExprList kept, Derivation *steps);
// Returns the product of the factors of `dist` that contain `kept` or an ancestor of `kept`.
const Distribution *dist_extract_ancestors(const Distribution *dist, ExprList kept);
// Returns the distribution of `symbol` = `quantity`, a linear combination of the variables. Returns
// NULL unless it has a named family, possibly after reparameterisation.
const Distribution *dist_transform_linear(const Distribution *dist, Expr quantity, Expr symbol);
// Returns `e` with long fractions replaced by decimals, for display only.
Expr round_for_display(Expr e);
// Returns whether `e` has an internal column, or is too long even after round_for_display.
bool is_undisplayable(Expr e);
// Returns the right-hand side of a ~ or ∝: Gamma(shape = 29/2, rate = 5), a mixture, or the kernel.
const Message *dist_format(const Distribution *dist);
// Returns "θ | y ~ Gamma(...)" or "p(θ | y) ∝ ...", where `label` is θ | y.
const Message *dist_format_statement(const Message *label, const Distribution *dist);
// Returns the statement for dist_unwrap(`dist`), labelled with its variables and `given`.
const Message *dist_format_named(const Distribution *dist, const Message *given);
// Returns dist_format_label of the variables of `dist`.
const Message *dist_format_variables(const Distribution *dist, const Message *given);
// Returns the label "`symbols` | `given`", such as μ, σ | y. `given` may be NULL.
const Message *dist_format_label(ExprList symbols, const Message *given);
