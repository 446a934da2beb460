#include "data/summary_rows.h"

// Fewer observations than this do not establish a pattern.
enum { MIN_OBSERVATIONS = 2 };
// A total that was printed with the decimals of its terms differs from their sum only by rounding
// errors, which are far below this relative difference.
static const double TOTAL_TOLERANCE = 1e-9;

// A standard deviation printed with two digits is within this fraction of its value.
static const double SD_TOLERANCE = 0.05;

// Returns the row `offset` rows before the last, or an unlabelled row 0 if it is not retained.
static RowLabel get_recent_row(const RowLabels *labels, size_t offset) {
    return offset < labels->row_count && offset < MAX_SUMMARY_ROWS
               ? labels->recent[(labels->row_count - 1 - offset) % MAX_SUMMARY_ROWS]
               : (RowLabel){0};
}

// Returns whether the last value is the sum of the others, in a row that follows an empty row or is
// the only one with no label.
static bool ends_with_unlabelled_total(const RowLabels *labels, const double *values) {
    RowLabel last = get_recent_row(labels, 0);
    size_t other_count = labels->row_count - 1;
    bool is_detached = labels->counts[LABEL_NONE] == labels->row_count
                           ? last.number > get_recent_row(labels, 1).number + 1
                           : last.label == LABEL_NONE && labels->counts[LABEL_NONE] == 1;
    if (other_count < MIN_OBSERVATIONS || !is_detached)
        return false;
    double sum = 0;
    for (size_t k = 0; k < other_count; k++)
        sum += values[k];
    return fabs(values[other_count] - sum) < TOTAL_TOLERANCE * fabs(sum);
}

// Returns whether `values[count]` is the size, minimum, maximum or sd of the values before it.
static bool ends_with_statistic(const double *values, size_t count) {
    double last = values[count], min = INFINITY, max = -INFINITY, mean = 0, squares = 0;
    for (size_t k = 0; k < count; k++) {
        double deviation = values[k] - mean;
        mean += deviation / (double)(k + 1);
        squares += deviation * (values[k] - mean);
        min = fmin(min, values[k]);
        max = fmax(max, values[k]);
    }
    double sd = sqrt(squares / (double)(count - 1));
    return last == (double)count || last == min || last == max ||
           fabs(last - sd) < SD_TOLERANCE * sd;
}

size_t find_summary_row(const RowLabels *labels, const double *values, bool has_every_row) {
    const size_t *counts = labels->counts;
    size_t text_count = 0, statistic_count = 0;
    while (get_recent_row(labels, text_count).label >= LABEL_TEXT)
        text_count++;
    while (get_recent_row(labels, statistic_count).label >= LABEL_STATISTIC)
        statistic_count++;
    // Only the last rows have a label in words.
    size_t non_text_count = counts[LABEL_NUMBER] + counts[LABEL_NONE];
    if (text_count && non_text_count >= MIN_OBSERVATIONS &&
        non_text_count + text_count == labels->row_count)
        return get_recent_row(labels, text_count - 1).number;
    // Max may be a name and SD a state, but not if the last rows, and no others, have such labels.
    if (statistic_count > 1 && statistic_count < labels->row_count &&
        statistic_count == counts[LABEL_STATISTIC] + counts[LABEL_AVERAGE])
        return get_recent_row(labels, statistic_count - 1).number;
    if (statistic_count == 1 && counts[LABEL_STATISTIC] == 1 &&
        labels->row_count > MIN_OBSERVATIONS && ends_with_statistic(values, labels->row_count - 1))
        return get_recent_row(labels, 0).number;
    // A rating of Average would recur or occur anywhere; a summary is a single row near the end.
    for (size_t k = 0; counts[LABEL_AVERAGE] == 1 && k < MAX_SUMMARY_ROWS / 2; k++)
        if (get_recent_row(labels, k).label == LABEL_AVERAGE)
            return get_recent_row(labels, k).number;
    return has_every_row && ends_with_unlabelled_total(labels, values)
               ? get_recent_row(labels, 0).number
               : 0;
}
