// Declares every command. Each is defined in the file named after it or after a closely related
// command, in this directory or in tutor/.
#ifndef PRIORI_COMMANDS_COMMANDS_H
#define PRIORI_COMMANDS_COMMANDS_H

#include "interp/context.h"

extern const Command likelihood_command;
extern const Command also_command;
extern const Command prior_command;
extern const Command family_command;
extern const Command assume_command;
extern const Command let_command;
extern const Command model_command;
extern const Command observe_command;
extern const Command history_command;
extern const Command fisher_command;
extern const Command posterior_command;
extern const Command predict_command;
extern const Command transform_command;
extern const Command invariance_command;
extern const Command conjugate_command;
extern const Command conditionals_command;
extern const Command catalogue_command;
extern const Command summary_command;
extern const Command mle_command;
extern const Command approximate_command;
extern const Command loss_command;
extern const Command decide_command;
extern const Command risk_command;
extern const Command consistency_command;
extern const Command plot_command;
extern const Command compare_command;
extern const Command simulate_command;
extern const Command seed_command;
extern const Command steps_command;
extern const Command why_command;
extern const Command latex_command;
extern const Command families_command;
extern const Command lessons_command;
extern const Command load_command;
extern const Command check_command;
extern const Command hint_command;
extern const Command quiz_command;
extern const Command exam_command;
extern const Command progress_command;
extern const Command help_command;
extern const Command undo_command;
extern const Command reset_command;
extern const Command save_command;
extern const Command quit_command;

#endif
