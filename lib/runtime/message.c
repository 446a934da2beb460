#include "runtime/message.h"

#include "runtime/heap.h"
#include "runtime/string_buffer.h"

#include <string.h>

// `text` must be garbage-collected or static, and may be NULL.
static void add_text(Message *message, SegmentKind kind, bool in_math, const char *text) {
    if (text && *text)
        APPEND(message->segments, message->count, (MessageSegment){kind, in_math, .text = text});
}

static void add_message(Message *message, bool in_math, const Message *inner) {
    for (int k = 0; inner && k < inner->count; k++) {
        MessageSegment segment = inner->segments[k];
        segment.in_math |= in_math;
        APPEND(message->segments, message->count, segment);
    }
}

static void add_argument(Message *out, bool in_math, char conversion, va_list *arguments) {
    MessageSegment segment = {conversion == 'm' ? SEGMENT_EXPR : SEGMENT_NUMBER,
                              .in_math = in_math};
    if (conversion == 'm')
        segment.expr = va_arg(*arguments, const struct Node *);
    else if (conversion == 'g')
        segment.number = va_arg(*arguments, double);
    else if (conversion == 'p')
        add_message(out, in_math, va_arg(*arguments, const Message *));
    else if (conversion == 's')
        add_text(out, SEGMENT_VERBATIM, in_math, string_duplicate(va_arg(*arguments, char *)));
    else if (conversion == 'd')
        add_text(out, SEGMENT_TEXT, in_math, string_format("%d", va_arg(*arguments, int)));
    else if (conversion == 'z')
        add_text(out, SEGMENT_TEXT, in_math, string_format("%zu", va_arg(*arguments, size_t)));
    else
        add_text(out, SEGMENT_VERBATIM, in_math, string_copy(&conversion, 1));
    if (conversion == 'm' || conversion == 'g')
        APPEND(out->segments, out->count, segment);
}

const Message *vformat_message(const char *format, va_list arguments) {
    Message *result = NEW(Message);
    va_list rest;
    va_copy(rest, arguments);
    bool in_math = false;
    while (*format) {
        size_t length = strcspn(format, "$%");
        add_text(result, SEGMENT_TEXT, in_math, length ? string_copy(format, length) : NULL);
        format += length;
        if (*format == '$')
            in_math = !in_math;
        else if (*format && format[1])
            add_argument(result, in_math, *++format, &rest);
        format += *format != '\0';
    }
    va_end(rest);
    return result;
}

const Message *format_message(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const Message *result = vformat_message(format, arguments);
    va_end(arguments);
    return result;
}

const Message *message_join(const Message *list, const char *separator, const Message *item) {
    if (!list || !item)
        return list ? list : item;
    return format_message("%p%p%p", list, format_message(separator), item);
}
