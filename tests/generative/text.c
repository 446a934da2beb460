#include "text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static char arena[64 << 20];
static size_t used_bytes;

const char *format_text(const char *format, ...) {
    char *text = arena + used_bytes;
    va_list arguments;
    va_start(arguments, format);
    used_bytes += (size_t)vsnprintf(text, sizeof arena - used_bytes, format, arguments) + 1;
    va_end(arguments);
    if (used_bytes >= sizeof arena)
        abort();
    return text;
}

const char *format_list(int count, const double *values) {
    const char *items = "";
    for (int k = 0; k < count; k++)
        items = format_text("%s%s%.10g", items, k ? ", " : "", values[k]);
    return format_text("[%s]", items);
}

void release_texts(void) {
    used_bytes = 0;
}
