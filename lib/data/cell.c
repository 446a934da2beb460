// Parses numbers, missing-value markers and summary labels in table cells.
#include "data/cell.h"

#include "runtime/heap.h"
#include "runtime/string_buffer.h"
#include "syntax/glyphs.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_NUMBER_BYTES = 400, MAX_EXCERPT_BYTES = 60 };

static const char no_break_space[] = "\u00a0";

static bool accept_prefix(TableCell *cell, const char *prefix) {
    size_t length = strlen(prefix);
    if (cell->length < length || memcmp(cell->bytes, prefix, length) != 0)
        return false;
    *cell = (TableCell){cell->bytes + length, cell->length - length};
    return true;
}

static bool accept_suffix(TableCell *cell, const char *suffix) {
    size_t length = strlen(suffix);
    if (cell->length < length || memcmp(cell->bytes + cell->length - length, suffix, length) != 0)
        return false;
    cell->length -= length;
    return true;
}

bool cell_equals(TableCell a, TableCell b) {
    return a.length == b.length && memcmp(a.bytes, b.bytes, a.length) == 0;
}

TableCell cell_trim(const char *bytes, size_t length) {
    TableCell cell = {bytes, length};
    if (length && bytes[0] > ' ' && bytes[length - 1] > ' ')
        return cell;
    while (accept_prefix(&cell, " ") || accept_prefix(&cell, "\t") ||
           accept_prefix(&cell, no_break_space) || accept_suffix(&cell, " ") ||
           accept_suffix(&cell, "\t") || accept_suffix(&cell, no_break_space))
        continue;
    return cell;
}

// Returns whether `cell` equals one of the comma-separated `words`, ignoring case.
static bool matches_any_word(TableCell cell, const char *words) {
    for (size_t length; *words; words += length + (words[length] == ',')) {
        length = strcspn(words, ",");
        if (length == cell.length && strncasecmp(words, cell.bytes, length) == 0)
            return true;
    }
    return false;
}

// Moves the leading digits of `cell` to `*out`, and returns their count.
static int copy_digits(TableCell *cell, char **out) {
    int count = 0;
    for (; cell->length && cell_is_digit(*cell->bytes); cell->length--, count++)
        *(*out)++ = *cell->bytes++;
    return count;
}

// Moves the integer part of `cell` to `*out`, without thousands separators. Returns false if the
// digit groups are invalid.
static bool copy_integer_part(TableCell *cell, char decimal_mark, char **out) {
    const char *const separators[] = {
        decimal_mark == '.' ? "," : ".", " ", no_break_space, "\u202f", "'", "’"};
    const char *first = *out;
    int leading_count = copy_digits(cell, out);
    for (int k = 0; k < LENGTH(separators); k++)
        while (accept_prefix(cell, separators[k]))
            if (leading_count < 1 || leading_count > 3 || *first == '0' ||
                copy_digits(cell, out) != 3)
                return false;
    return true;
}

static void copy_sign(TableCell *cell, char **out) {
    if (accept_prefix(cell, "-") || accept_prefix(cell, "−"))
        *(*out)++ = '-';
    else
        accept_prefix(cell, "+");
}

// Returns the number in `cell`, or NaN. Only digits, signs, a point and an exponent are passed to
// strtod, which would also accept 0x10 and inf.
static double parse_general_number(TableCell cell, char decimal_mark) {
    char normalised[MAX_NUMBER_BYTES + 1];
    char *out = normalised;
    if (cell.length > MAX_NUMBER_BYTES)
        return NAN;
    copy_sign(&cell, &out);
    if (!copy_integer_part(&cell, decimal_mark, &out))
        return NAN;
    if (accept_prefix(&cell, decimal_mark == '.' ? "." : ",")) {
        *out++ = '.';
        copy_digits(&cell, &out);
    }
    if (accept_prefix(&cell, "e") || accept_prefix(&cell, "E")) {
        *out++ = 'e';
        copy_sign(&cell, &out);
        copy_digits(&cell, &out);
    }
    *out = '\0';
    char *end = NULL;
    errno = 0;
    double value = strtod(normalised, &end);
    return !cell.length && end == out && end != normalised && !errno ? value : NAN;
}

double cell_parse_number(TableCell cell, char decimal_mark) {
    double value = cell_parse_short_number(cell, decimal_mark);
    if (!isnan(value))
        return value;
    if (matches_any_word(cell, "true,false"))
        return cell.length == strlen("true");
    return parse_general_number(cell, decimal_mark);
}

double cell_parse_binary(TableCell cell) {
    return matches_any_word(cell, "yes,y,t") ? 1 : matches_any_word(cell, "no,n,f") ? 0 : NAN;
}

bool cell_is_number(TableCell cell) {
    return !isnan(cell_parse_number(cell, '.')) || !isnan(cell_parse_number(cell, ','));
}

bool cell_is_missing(TableCell cell) {
    return !cell.length || matches_any_word(cell, "NA,N/A,#N/A,NaN,<NA>,null,.");
}

// Returns `label` without a final colon or point, or a remark in parentheses: Total (n = 5).
static TableCell strip_label(TableCell label) {
    const char *remark = memchr(label.bytes, '(', label.length);
    if (remark)
        label = cell_trim(label.bytes, (size_t)(remark - label.bytes));
    if (!accept_suffix(&label, ":"))
        accept_suffix(&label, ".");
    return label;
}

typedef struct {
    const char *word;
    LabelKind kind;
} LabelWord;

// Sorted for bsearch, since every text cell is looked up.
// clang-format off
static const LabelWord label_words[] = {
    {"average", LABEL_AVERAGE}, {"avg", LABEL_AVERAGE}, {"count", LABEL_STATISTIC},
    {"grand total", LABEL_SUMMARY}, {"iqr", LABEL_STATISTIC}, {"max", LABEL_STATISTIC},
    {"maximum", LABEL_STATISTIC}, {"mean", LABEL_SUMMARY}, {"median", LABEL_SUMMARY},
    {"min", LABEL_STATISTIC}, {"minimum", LABEL_STATISTIC}, {"mode", LABEL_STATISTIC},
    {"n", LABEL_STATISTIC}, {"n/a", LABEL_NONE}, {"na", LABEL_NONE}, {"nan", LABEL_NONE},
    {"null", LABEL_NONE}, {"range", LABEL_STATISTIC}, {"s.d", LABEL_STATISTIC},
    {"sd", LABEL_STATISTIC}, {"se", LABEL_STATISTIC}, {"sem", LABEL_STATISTIC},
    {"st dev", LABEL_SUMMARY}, {"st. dev", LABEL_SUMMARY}, {"standard deviation", LABEL_SUMMARY},
    {"standard error", LABEL_SUMMARY}, {"std", LABEL_STATISTIC}, {"std dev", LABEL_SUMMARY},
    {"std. dev", LABEL_SUMMARY}, {"stddev", LABEL_SUMMARY}, {"stdev", LABEL_SUMMARY},
    {"subtotal", LABEL_SUMMARY}, {"sum", LABEL_SUMMARY}, {"total", LABEL_SUMMARY},
    {"totals", LABEL_SUMMARY}, {"var", LABEL_STATISTIC}, {"variance", LABEL_SUMMARY},
};
// clang-format on

static int compare_label(const void *key, const void *entry) {
    const TableCell *cell = key;
    const char *word = ((const LabelWord *)entry)->word;
    for (size_t k = 0; k < cell->length; k++) {
        // Setting this bit converts a letter to lower case, and never gives the NUL that ends
        // `word`.
        int difference = (unsigned char)(cell->bytes[k] | ' ') - word[k];
        if (difference)
            return difference;
    }
    return -word[cell->length];
}

static LabelKind find_label_kind(TableCell cell) {
    const LabelWord *entry =
        bsearch(&cell, label_words, LENGTH(label_words), sizeof *label_words, compare_label);
    return entry ? entry->kind : LABEL_TEXT;
}

bool cell_resembles_comment(TableCell cell) {
    return accept_prefix(&cell, "//") ||
           (accept_prefix(&cell, "%") && cell_is_number(cell_trim(cell.bytes, cell.length)));
}

LabelKind cell_classify_label(TableCell cell) {
    if (*cell.bytes < 'A' && *cell.bytes > 0)
        return cell_is_digit(*cell.bytes) || cell_is_number(cell) ? LABEL_NUMBER
               : cell_is_missing(cell)                            ? LABEL_NONE
                                                                  : LABEL_TEXT;
    char last = cell.bytes[cell.length - 1];
    if (last == ')' || last == ':' || last == '.')
        cell = strip_label(cell);
    LabelKind kind = find_label_kind(cell);
    const char *space = kind == LABEL_TEXT ? memchr(cell.bytes, ' ', cell.length) : NULL;
    // "Mean score" is as uncertain as "Average".
    if (space &&
        find_label_kind((TableCell){cell.bytes, (size_t)(space - cell.bytes)}) >= LABEL_AVERAGE)
        return LABEL_AVERAGE;
    return kind;
}

bool cell_may_be_list(TableCell cell, bool has_bare_commas) {
    int space_count = 0, comma_count = 0;
    for (size_t k = 0; k + 1 < cell.length; k++) {
        char byte = cell.bytes[k];
        // No number in a list starts like the last group of 3 050.
        if ((byte == ' ' || byte == ',') && cell.bytes[k + 1] == '0')
            return false;
        space_count += byte == ' ';
        comma_count += byte == ',';
    }
    return space_count ? !comma_count : has_bare_commas && comma_count > 1;
}

const char *cell_format_excerpt(TableCell cell) {
    const char *bytes = string_copy(cell.bytes, cell.length);
    StringBuffer excerpt = {0};
    while (*bytes && excerpt.length < MAX_EXCERPT_BYTES) {
        int length = utf8_get_length(bytes);
        buffer_append_bytes(&excerpt, length ? bytes : "?", length ? (size_t)length : 1);
        bytes += length ? length : 1;
    }
    buffer_append(&excerpt, *bytes ? "..." : "");
    return buffer_get_string(&excerpt);
}
