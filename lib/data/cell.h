// Parses and classifies the text of one table cell.
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct {
    const char *bytes;
    size_t length;
} TableCell;

// What a cell that is not read as a value says about its row.
typedef enum {
    LABEL_NONE,
    LABEL_NUMBER,
    LABEL_TEXT,
    LABEL_STATISTIC, // such as Max or SD, which may also be a name
    LABEL_AVERAGE,   // which may also be a rating
    LABEL_SUMMARY,   // such as Total or Median
    LABEL_KIND_COUNT,
} LabelKind;

// Returns whether `a` and `b` have the same bytes.
bool cell_equals(TableCell a, TableCell b);
// Returns the `length` `bytes` without leading and trailing spaces, tabs and no-break spaces.
TableCell cell_trim(const char *bytes, size_t length);
// Returns the number in `cell` with `decimal_mark` ('.' or ','), or NaN if it is not one. The other
// mark, a space or an apostrophe may separate thousands. TRUE and FALSE are 1 and 0.
double cell_parse_number(TableCell cell, char decimal_mark);
// Returns 1 for Yes, Y and T, 0 for No, N and F, in either case, and NaN for any other `cell`.
double cell_parse_binary(TableCell cell);
// Returns whether `cell` is a number with either decimal mark.
bool cell_is_number(TableCell cell);
// Returns whether `cell` is empty or a missing-value marker such as NA, NaN or #N/A.
bool cell_is_missing(TableCell cell);

// Returns whether `cell` starts a comment of another language: with //, or % and a number.
bool cell_resembles_comment(TableCell cell);
// Returns the kind of label that the non-empty `cell` is.
LabelKind cell_classify_label(TableCell cell);
// Returns whether `cell`, a number with thousands separators, may instead be a list of numbers, as
// 412 305 may. Commas are considered only if `has_bare_commas`.
bool cell_may_be_list(TableCell cell, bool has_bare_commas);
// Returns a prefix of `cell` as valid UTF-8, for an error message.
const char *cell_format_excerpt(TableCell cell);

// Returns whether `c` is an ASCII digit.
static inline bool cell_is_digit(char c) {
    return c >= '0' && c <= '9';
}

// Fast path of cell_parse_number: returns the value of a plain decimal of up to 15 digits, and NaN
// for any other `cell`. `decimal_mark` may be 0. Both operands of the division are exact, so it is
// correctly rounded. Inline, because it runs for every cell.
static inline double cell_parse_short_number(TableCell cell, char decimal_mark) {
    enum { EXACT_DIGITS = 15 };
    if (cell.length == 1)
        return cell_is_digit(*cell.bytes) ? (double)(*cell.bytes - '0') : NAN;
    bool is_negative = cell.length && cell.bytes[0] == '-';
    long digits = 0;
    long scale = 0;
    int count = 0;
    for (size_t k = is_negative; k < cell.length; k++) {
        if (cell_is_digit(cell.bytes[k]) && count++ < EXACT_DIGITS) {
            digits = 10 * digits + (cell.bytes[k] - '0');
            scale *= 10;
        } else if (cell.bytes[k] == decimal_mark && decimal_mark && !scale) {
            scale = 1;
        } else {
            return NAN;
        }
    }
    double mantissa = (double)(is_negative ? -digits : digits);
    return !count ? NAN : scale ? mantissa / (double)scale : mantissa;
}
