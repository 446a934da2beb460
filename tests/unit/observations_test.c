// Tests the merging of observation batches.
#include "harness.h"
#include "model/observations.h"
#include "playback.h"
#include "runtime/string_buffer.h"

#include <string.h>

TEST(repeated_observe_keeps_batch_count_and_loglik_size_bounded) {
    playback_start();
    playback_run("likelihood y[i] | theta ~ Exponential(theta); prior theta ~ Gamma(1, 1)");
    StringBuffer script = {0};
    for (int k = 1; k <= 600; k++)
        buffer_printf(&script, "observe %d\n", k);
    // 1 + 2 + ... + 600 is 180300.
    ck_assert_ptr_nonnull(
        strstr(playback_run(buffer_get_string(&script)), "shape = 601, rate = 180301"));
    const Model *model = session_get_state(playback_get_session()).model;
    const Observations **batches = NULL;
    ck_assert_int_le(list_batches(model->likelihoods[0].observations, &batches), 6);
    ck_assert_uint_le(model_compute_loglik(model).log_likelihood->size, 12);
    ck_assert_uint_eq(model_count_observations(model_truncate_data(model, 100)), 100);
}
