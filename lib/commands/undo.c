// The `undo`, `reset` and `quit` commands, which discard the last change, the state or the session.
#include "commands/commands.h"

#include "session/session.h"

static bool run_undo(Context *context) {
    const char *undone = session_undo(context->session);
    if (!undone)
        return set_error("There is nothing to undo.");
    report_add_text(context->report, "Took back `%s`.", undone);
    return true;
}

const Command undo_command = {
    .name = "undo",
    .group = "Session",
    .usage = "undo",
    .summary = "Take back the last statement that changed anything",
    .details = "Repeat it to go further back: the last 50 changes are always kept.",
    .example = "let a = 1\n"
               "let a = 2\n"
               "undo\n"
               "a",
    .run = run_undo,
};

static bool run_reset(Context *context) {

    session_reset(context->session);
    report_add_text(context->report, "Starting afresh. `undo` brings everything back.");
    return true;
}

const Command reset_command = {
    .name = "reset",
    .group = "Session",
    .usage = "reset",
    .summary = "Forget the model, the data, all assumptions and all names",
    .example = "let a = 1\n"
               "reset\n"
               "a",
    .run = run_reset,
};

static bool run_quit(Context *context) {

    session_quit(context->session);
    return true;
}

const Command quit_command = {
    .name = "quit",
    .group = "Session",
    .usage = "quit",
    .summary = "Leave priori; exit and Ctrl-D do the same",
    .example = "quit",
    .run = run_quit,
};
