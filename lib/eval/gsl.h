// GSL initialisation.
#pragma once

#include <gsl/gsl_errno.h>

// Disables GSL's default error handler, which aborts even on underflow. Call it before any GSL
// routine that can fail.
static inline void disable_gsl_error_handler(void) {
    gsl_set_error_handler_off();
}
