#include "calibration.h"

#include "harness.h"
#include "playback.h"

#include "runtime/heap.h"
#include "runtime/string_buffer.h"

#include <math.h>

enum { GROUP_COUNT = 3, GROUP_SIZE = 2, REPLICATE_COUNT = 50 };

const Model *build_model(const char *statements) {
    playback_start();
    const char *output = playback_run(statements);
    ck_assert_msg(!playback_has_failed(), "%s", output);
    return session_get_state(playback_get_session()).model;
}

// Draws the parameters m, s, v and t[1] into `truth`, and returns the model with data from them.
static const Model *simulate_hierarchy(bool is_conjugate, RandomGenerator *random, double *truth) {
    truth[0] = 2 * random_draw_normal(random);
    truth[1] =
        is_conjugate ? sqrt(4 / random_draw_gamma(random, 5)) : random_draw_gamma(random, 4) / 4;
    truth[2] = 5 / random_draw_gamma(random, 6);
    StringBuffer data = {0};
    for (int group = GROUP_COUNT; group > 0; group--) {
        truth[3] = truth[0] + truth[1] * random_draw_normal(random);
        for (int k = 0; k < GROUP_SIZE; k++)
            buffer_printf(&data, "%s%.6f", data.length ? ", " : "",
                          truth[3] + sqrt(truth[2]) * random_draw_normal(random));
    }
    return build_model(string_format(
        "likelihood y[i] | t, v ~ Normal(t[g[i]], v); prior t[j] | m, s ~ Normal(m, s^2); "
        "prior m ~ Normal(0, 4); prior %s; prior v ~ InvGamma(6, 5); observe g = [3, "
        "3, 2, 2, 1, 1], y = [%s]",
        is_conjugate ? "s^2 ~ InvGamma(5, 4)" : "s ~ Gamma(4, 4)", buffer_get_string(&data)));
}

// Draws m[1] and the three entries of S into `truth`, and returns the model with data from them.
static const Model *simulate_bivariate_normal(RandomGenerator *random, double *truth) {
    enum { DF = 7, ROW_COUNT = 5 };
    double first = 2 * random_draw_normal(random), second = first / 2 + random_draw_normal(random);
    // The inverse of S is a sum of squares of normal vectors, whose covariance is diag(1/4, 1).
    double a = 0, b = 0, c = 0;
    for (int k = 0; k < DF; k++) {
        double x = random_draw_normal(random) / 2, y = random_draw_normal(random);
        a += x * x, b += x * y, c += y * y;
    }
    truth[0] = first;
    truth[1] = c / (a * c - b * b);
    truth[2] = -b / (a * c - b * b);
    truth[3] = a / (a * c - b * b);
    StringBuffer data = {0};
    for (int row = 0; row < ROW_COUNT; row++) {
        double x = sqrt(truth[1]) * random_draw_normal(random);
        buffer_printf(&data, "%s[%.6f, %.6f]", row ? ", " : "", first + x,
                      second - b / c * x + random_draw_normal(random) / sqrt(c));
    }
    return build_model(string_format(
        "likelihood y[i] | m, S ~ MultivariateNormal(m, S); prior m ~ MultivariateNormal([0, 0], "
        "[[4, 2], [2, 2]]); prior S ~ InvWishart(%d, [[4, 0], [0, 1]]); observe y = [%s]",
        DF, buffer_get_string(&data)));
}

// Draws a, b, m and v[1] into `truth`, and returns the model with data from them.
static const Model *simulate_group_variances(RandomGenerator *random, double *truth) {
    truth[0] = random_draw_gamma(random, 8) / 2;
    truth[1] = random_draw_gamma(random, 6) / 3;
    truth[2] = 2 * random_draw_normal(random);
    StringBuffer data = {0};
    for (int group = GROUP_COUNT; group > 0; group--) {
        truth[3] = truth[0] * truth[1] / random_draw_gamma(random, truth[0]);
        for (int k = 0; k < GROUP_SIZE; k++)
            buffer_printf(&data, "%s%.6f", data.length ? ", " : "",
                          truth[2] + sqrt(truth[3]) * random_draw_normal(random));
    }
    return build_model(string_format(
        "likelihood y[i] | m, v ~ Normal(m, v[g[i]]); prior v[j] | a, b ~ InvGamma(a, a*b); prior "
        "a ~ Gamma(8, 2); "
        "prior b ~ Gamma(6, 3); prior m ~ Normal(0, 4); observe g = [3, 3, 2, 2, 1, 1], y = [%s]",
        buffer_get_string(&data)));
}

// Simulation-based calibration (Talts et al. 2018): if the parameters are drawn from the prior,
// their posterior quantiles are uniform. Their mean shows a bias, and their variance a wrong
// spread.
void assert_calibrated_on(CalibrationModel kind, CalibratedSampler draw, int sampler) {
    static const char *const names[] = {"m", "s", "v", "t[1]"};
    static const char *const matrix_names[] = {"m[1]", "S[1,1]", "S[1,2]", "S[2,2]"};
    static const char *const shape_names[] = {"a", "b", "m", "v[1]"};
    RandomGenerator *random = playback_retain(random_create((unsigned long)sampler + 1));
    double sums[LENGTH(names)] = {0}, square_sums[LENGTH(names)] = {0}, truth[LENGTH(names)] = {0};
    int count = 0;
    for (int replicate = 0; replicate < REPLICATE_COUNT; replicate++) {
        const Model *model = kind == CALIBRATION_MATRIX ? simulate_bivariate_normal(random, truth)
                             : kind == CALIBRATION_SHAPE
                                 ? simulate_group_variances(random, truth)
                                 : simulate_hierarchy(kind == CALIBRATION_CONJUGATE, random, truth);
        ExprList symbols = {0};
        for (int k = 0; k < LENGTH(names); k++)
            exprs_add(&symbols, ex_symbol((kind == CALIBRATION_MATRIX  ? matrix_names
                                           : kind == CALIBRATION_SHAPE ? shape_names
                                                                       : names)[k]));
        ChainValues draws[LENGTH(names)];
        // Whether a sampler applies depends only on the data, so ranks stay uniform.
        if (!draw(model, sampler, replicate + 1, symbols, draws))
            continue;
        count++;
        for (int k = 0; k < LENGTH(names); k++) {
            int draw_count = CHAIN_COUNT * draws[k].length;
            double centred = -0.5;
            for (int index = 0; index < draw_count; index++)
                centred += (draws[k].values[index] < truth[k]) / (double)draw_count;
            sums[k] += centred;
            square_sums[k] += centred * centred;
        }
    }
    ck_assert_int_gt(count, REPLICATE_COUNT * 9 / 10);
    for (int k = 0; k < LENGTH(names); k++) {
        ck_assert_double_eq_tol(sums[k] / count, 0, 3.5 * sqrt(1.0 / 12 / count));
        ck_assert_double_eq_tol(square_sums[k] / count, 1.0 / 12, 3.5 * sqrt(1.0 / 180 / count));
    }
}

void assert_calibrated(CalibratedSampler draw, int sampler) {
    assert_calibrated_on(CALIBRATION_HIERARCHY, draw, sampler);
}
