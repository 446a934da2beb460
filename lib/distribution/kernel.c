// Builds a distribution from a kernel: recognises its family, or else factorises it, or else tests
// its integral for convergence.
#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "distribution/elimination.h"
#include "distribution/factorization.h"
#include "distribution/family.h"
#include "distribution/recognition.h"
#include "runtime/budget.h"
#include "runtime/error.h"
#include "runtime/heap.h"

enum { SYMBOLIC_JOINT_BUDGET = 100000 };

// Returns the propriety of `kernel`. A joint kernel with sums over an unobserved sample gets a
// limited budget, since it is decided quickly or not at all.
static Convergence decide_kernel_propriety(Expr kernel, const Distribution *dist) {
    bool is_limited =
        dist->dimension > 1 &&
        (kernel->flags & (CONTAINS_REDUCTION | CONTAINS_COLUMN)) == CONTAINS_REDUCTION;
    long attempt = is_limited ? budget_begin_attempt(SYMBOLIC_JOINT_BUDGET) : 0;
    Convergence verdict =
        check_convergence(kernel, dist->dimension, dist->variables, dist->assumptions, NULL);
    bool is_complete = !is_limited || budget_end_attempt(attempt);
    return is_complete ? verdict : (Convergence){.reason = format_message("that needs the data")};
}

// Returns a distribution with no family. Tests `kernel` for convergence if `propriety` is NULL.
static const Distribution *create_unnamed_dist(Expr kernel, int dimension,
                                               const Variable *variables,
                                               const Assumptions *assumptions,
                                               const Convergence *propriety) {
    Distribution *dist = dist_create(dimension, variables, assumptions);
    dist->kernel = kernel;
    dist->propriety = propriety ? *propriety : decide_kernel_propriety(kernel, dist);
    if (dist->propriety.condition)
        dist->assumptions = assumptions_add(dist->assumptions, dist->propriety.condition);
    Expr total = dist->propriety.finite == YES || dist->propriety.condition ? kernel : NULL;
    for (int k = dimension - 1; k >= 0 && total; k--)
        total = try_integrate_kernel(total, variables[k], dist->assumptions);
    dist->density = total && !ex_is_zero(total) ? ex_div(kernel, total) : NULL;
    return dist;
}

// Returns one factor for each independent block of the variables remaining in `elimination`.
static Factorization split_independent_blocks(const Elimination *elimination,
                                              const Convergence *propriety) {
    Factorization joint = {0};
    const Assumptions *assumptions = elimination->assumptions;
    ExprList terms = ex_get_terms(elimination->log_kernel);
    int count = elimination->remaining_count;
    const Variable *left = elimination->remaining;
    while (count > 0) {
        ExprList connected = find_coupled_variables(terms, count, left);
        Variable *partitions[2] = {NULL, NULL};
        int sizes[2] = {0, 0};
        for (int k = 0; k < count; k++) {
            int partition = !exprs_has(connected, left[k].symbol);
            APPEND(partitions[partition], sizes[partition], left[k]);
        }
        Expr block =
            build_factored_exp(ex_select_terms(elimination->log_kernel, connected), assumptions);
        Expr kernel = extract_kernel(block, connected, assumptions);
        APPEND(joint.factors, joint.count,
               create_unnamed_dist(kernel, sizes[0], partitions[0], assumptions, propriety));
        left = partitions[1];
        count = sizes[1];
    }
    return joint;
}

// Splits leading simplex variables that are independent of the later `variables` into their own
// factor, so that it can be recognised. Returns NULL if there are none.
static const Distribution *try_split_simplex(Expr kernel, Expr log_kernel, int dimension,
                                             const Variable *variables,
                                             const Assumptions *assumptions) {
    ExprList connected = find_coupled_variables(ex_get_terms(log_kernel), dimension, variables);
    int count = connected.count;
    if (count < 2 || count == dimension || !is_simplex(count, variables) ||
        !exprs_has(connected, variables[count - 1].symbol))
        return NULL;
    Expr block_terms, others = ex_split_terms(log_kernel, connected, &block_terms);
    const Distribution *parts[] = {
        dist_normalize_kernel(build_factored_exp(block_terms, assumptions), count, variables,
                              assumptions, NULL),
        dist_normalize_kernel(build_factored_exp(others, assumptions), dimension - count,
                              variables + count, assumptions, NULL)};
    if (!parts[0] || !parts[1])
        return NULL;
    Distribution *dist = COPY(dist_create_product(LENGTH(parts), parts, assumptions));
    dist->kernel = kernel;
    return dist;
}

// Returns `named` with the propriety condition that its variance is finite. A variance such as
// 1/Σ(x − x̄)² is positive where it is defined, but the kernel is constant where the divisor is 0.
// Divisors that depend on the joint's `variables` are skipped.
static const Distribution *require_finite_variance(const Distribution *named, ExprList variables) {
    if (!dist_is_kind(named, DIST_FAMILY) || !is_location(named->variables[0]))
        return named;
    Expr condition = ex_bool(true);
    ExprList factors = ex_get_factors(named->arguments[named->family->parameter_count - 1]);
    for (int k = 0; k < factors.count; k++) {
        Expr base = ex_get_base(factors.items[k]), exponent = ex_get_exponent(factors.items[k]);
        Expr divisor = ex_powi(base, ex_is_int(exponent, -2) ? 2 : 1);
        if (ex_has_minus_sign(exponent) && !ex_contains_any(base, variables) &&
            infer_signs(divisor, named->assumptions) == (MAY_BE_ZERO | MAY_BE_POSITIVE))
            condition = ex_and(condition, ex_less(ex_int(0), divisor));
    }
    if (condition == ex_bool(true))
        return named;
    Expr previous = named->propriety.condition;
    Distribution *dist =
        dist_replace_assumptions(named, assumptions_add(named->assumptions, condition));
    dist->propriety = create_propriety(previous ? ex_and(previous, condition) : condition,
                                       format_message("otherwise the kernel is flat"));
    return dist;
}

// Returns the distribution of `kernel` as a product of factors, or NULL if it does not factorise.
static const Distribution *factorize_joint_kernel(Expr kernel, int dimension,
                                                  const Variable *variables,
                                                  const Assumptions *assumptions,
                                                  const Convergence *propriety) {
    Expr log_kernel = build_expanded_log(kernel, assumptions);
    const Distribution *simplex =
        recognize_simplex_kernel(log_kernel, dimension, variables, assumptions).dist;
    simplex = simplex ? simplex
                      : try_split_simplex(kernel, log_kernel, dimension, variables, assumptions);
    if (simplex || has_error())
        return simplex;
    Elimination elimination =
        eliminate_variables(log_kernel, dimension, variables, NULL, assumptions, NULL);
    if (elimination.eliminated_count == 0 &&
        find_coupled_variables(ex_get_terms(elimination.log_kernel), dimension, variables).count ==
            dimension)
        return NULL;
    Factorization joint = split_independent_blocks(&elimination, propriety);
    joint.assumptions = assumptions;
    ExprList symbols = get_variable_symbols(dimension, variables);
    for (int k = elimination.eliminated_count - 1; k >= 0; k--)
        APPEND(joint.factors, joint.count,
               require_finite_variance(elimination.conditionals[k], symbols));

    // The product keeps the order of `variables`, which may differ from that of its factors.
    Distribution *dist = COPY(factorization_to_dist(joint));
    dist->variables = COPY_ARRAY(variables, dimension, 0);
    dist->assumptions = assume_variable_ranges(dist->assumptions, dimension, variables);
    dist->kernel = kernel;
    if (elimination.remaining_count == 0)
        dist->density = ex_mul(
            kernel, build_factored_exp(ex_neg(elimination.log_kernel), elimination.assumptions));
    return dist;
}

const Distribution *dist_create_from_kernel(Expr kernel, int dimension, const Variable *variables,
                                            const Assumptions *assumptions,
                                            const Convergence *propriety) {
    if (!ex_is_valid(kernel))
        return set_undefined_error("The density is undefined.");
    assumptions = assume_variable_ranges(assumptions, dimension, variables);
    kernel = extract_kernel(kernel, get_variable_symbols(dimension, variables), assumptions);
    const Distribution *dist;
    if (dimension == 1) {
        Expr log_kernel = build_expanded_log(kernel, assumptions);
        dist = require_finite_variance(recognize_kernel(log_kernel, *variables, assumptions).dist,
                                       (ExprList){0});
    } else {
        dist = factorize_joint_kernel(kernel, dimension, variables, assumptions, propriety);
    }
    dist = dist ? dist : create_unnamed_dist(kernel, dimension, variables, assumptions, propriety);
    return has_error() ? NULL : dist;
}

const Distribution *dist_normalize_kernel(Expr kernel, int dimension, const Variable *variables,
                                          const Assumptions *assumptions, Derivation *steps) {
    const Distribution *dist =
        dist_create_from_kernel(kernel, dimension, variables, assumptions, NULL);
    if (dist)
        add_recognition_step(dist, kernel, NULL, steps);
    return dist;
}
