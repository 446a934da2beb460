// The `steps` command: sets how derivation steps are displayed.
#include "commands/commands.h"

#include "runtime/heap.h"
#include "session/session.h"

static const struct {
    const char *words, *effect;
} modes[] = {
    [STEPS_ALL] = {"all on", "Every step is shown."},
    [STEPS_PAUSE] = {"pause", "At the prompt, Enter shows each next step."},
    [STEPS_OFF] = {"off", "Only results are shown."},
};

static bool run_steps(Context *context) {
    StepMode mode = session_get_steps_mode(context->session);
    for (int k = 0; k < LENGTH(modes); k++)
        if (string_is_one_of(ast_find_text(context->statement, "mode"), modes[k].words))
            mode = (StepMode)k;
    session_set_steps_mode(context->session, mode);
    report_add_text(context->report, "%s", modes[mode].effect);
    return true;
}

const Command steps_command = {
    .name = "steps",
    .group = "Session",
    .usage = "steps all\n"
             "steps pause\n"
             "steps off",
    .summary = "Show working at once, one step at a time, or not at all",
    .details = "With `steps pause`, try each step on paper before you press Enter.",
    .example = "steps off\n"
               "prior jeffreys poisson",
    .words = "all pause off",
    .run = run_steps,
};
