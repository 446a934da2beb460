// String lists, splitting and trimming. Results are garbage-collected.
#pragma once

#include <stdbool.h>

typedef struct {
    int count;
    const char **items;
} StringList;

// Appends `string` to `list` and returns true, unless `list` has an equal item already.
bool string_list_add_unique(StringList *list, const char *string);
// Returns the substrings between occurrences of `separator`: one more than there are occurrences.
StringList string_split(const char *string, const char *separator);
// Returns a copy of `string` without leading and trailing whitespace.
const char *string_trim(const char *string);
