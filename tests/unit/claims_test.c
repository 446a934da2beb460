// Tests of the checks on derivation steps, and of the formulas that steps cite.
#include "cited_formulas.h"
#include "claims.h"
#include "distribution/claims.h"
#include "distribution/family.h"
#include "harness.h"
#include "render/math.h"

TEST_EACH(cited_formula_is_true, count_cited_formulas()) {
    Claim claim = build_cited_claim(row);
    ck_assert_msg(verify_claim(claim) == YES, "%s", render_expr(claim.before, NOTATION_PLAIN));
}

static const Distribution *create_gamma(void) {
    return family_create_dist(family_find("Gamma"), (Expr[]){ex_int(3), ex_int(2)}, ex_symbol("t"),
                              NULL);
}

TEST(mean_claim_distinguishes_values) {
    Step step = {0};
    step_claim_mean(&step, create_gamma(), ex_symbol("t"), ex_fraction(3, 2));
    step_claim_mean(&step, create_gamma(), ex_symbol("t"), ex_fraction(2, 3));
    step_claim_mean(&step, create_gamma(), ex_symbol("t"), ex_inf());
    ck_assert(verify_claim(step.claims[0]) == YES);
    ck_assert(verify_claim(step.claims[1]) == NO);
    ck_assert(verify_claim(step.claims[2]) == NO);
}

TEST(maximum_claim_distinguishes_points) {
    const Distribution *dist = create_gamma();
    Step step = {0};
    step_claim_maximum(&step, dist->kernel, dist->variables, exprs_create_single(ex_int(1)), NULL);
    step_claim_maximum(&step, dist->kernel, dist->variables, exprs_create_single(ex_int(2)), NULL);
    ck_assert(verify_claim(step.claims[0]) == YES);
    ck_assert(verify_claim(step.claims[1]) == NO);
}

TEST(quantile_claim_distinguishes_values) {
    // The median is from SciPy.
    Step step = {0};
    step_claim_quantile(&step, create_gamma(), ex_symbol("t"), ex_fraction(1, 2),
                        ex_real(1.33703015686178));
    step_claim_quantile(&step, create_gamma(), ex_symbol("t"), ex_fraction(1, 2), ex_real(1.338));
    ck_assert(verify_claim(step.claims[0]) == YES);
    ck_assert(verify_claim(step.claims[1]) == NO);
}
