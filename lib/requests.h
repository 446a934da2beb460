// Implements priori_answer_request.
#pragma once

#include "session/session.h"

// Returns the JSON reply to the JSON `text`. Never fails: an error is part of the reply.
const char *answer_request(Session *session, const char *text);
