// The hints and the worked solution that a student can request at `answer>`.
#pragma once

#include "tutor/grading/hints.h"
#include "tutor/lesson/exercise.h"

// Returns a context in which the key of `problem` was computed.
Context create_problem_context(Session *session, const Problem *problem);
// Returns at least one hint for `problem`: the author's, and then those derived from its key or its
// choices. Sets no error, except at a limit or an interrupt.
HintList list_problem_hints(Session *session, const Problem *problem);
// Works as problem_report_solution, but with the steps of the question's own derivation.
void report_worked_solution(Report *report, Session *session, const Problem *problem);
