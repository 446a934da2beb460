// Three-valued logic: a proposition that is neither proved nor refuted is UNKNOWN.
#pragma once

typedef enum { UNKNOWN, NO, YES } Truth;
