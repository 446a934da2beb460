#include "runtime/split.h"

#include "runtime/heap.h"
#include "runtime/string_buffer.h"

#include <string.h>

bool string_list_add_unique(StringList *list, const char *string) {
    for (int k = 0; k < list->count; k++)
        if (string_equals(list->items[k], string))
            return false;
    APPEND(list->items, list->count, string);
    return true;
}

StringList string_split(const char *string, const char *separator) {
    StringList fields = {0};
    for (const char *end; (end = strstr(string, separator)); string = end + strlen(separator))
        APPEND(fields.items, fields.count, string_copy(string, (size_t)(end - string)));
    APPEND(fields.items, fields.count, string);
    return fields;
}

const char *string_trim(const char *string) {
    static const char whitespace[] = " \t\r\n";
    string += strspn(string, whitespace);
    size_t length = strlen(string);
    while (length && strchr(whitespace, string[length - 1]))
        length--;
    return string_copy(string, length);
}
