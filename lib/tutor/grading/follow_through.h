// Follow-through: whether an answer is correct given the student's wrong answer to an earlier part.
#pragma once

#include "tutor/grading/answer.h"

// Returns YES if `answer` equals its key once `earlier` replaces the key of `earlier`: a prior, a
// posterior, an information, a log-likelihood, one of its derivatives, or a value that the later
// key contains. Returns NO if it does not, if the later key does not depend on the earlier one, or
// if `earlier` makes a formula constant. Sets no error, except at a limit or an interrupt.
Truth follows_from_earlier_answer(const Answer *answer, const Answer *earlier);
