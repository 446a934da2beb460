// Replaces musl's qsort, a smoothsort that makes about three times as many comparisons as glibc's
// merge sort. Equal elements then also keep their order, as they do there.
#include <stdlib.h>
#include <string.h>

typedef int (*Comparator)(const void *, const void *);

// A copy of constant size is one instruction, and any other is a call into the browser.
static void copy_element(char *target, const char *source, size_t size) {
    if (size == sizeof(void *))
        memcpy(target, source, sizeof(void *));
    else
        memcpy(target, source, size);
}

// Sorts `count` elements of `size` bytes. `buffer` has space for half of them.
static void merge_sort(char *base, size_t count, size_t size, Comparator compare, char *buffer) {
    if (count < 2)
        return;
    size_t left_size = count / 2 * size;
    char *right = base + left_size, *end = base + count * size;
    merge_sort(base, count / 2, size, compare, buffer);
    merge_sort(right, count - count / 2, size, compare, buffer);
    if (compare(right - size, right) <= 0)
        return;
    for (size_t offset = 0; offset < left_size; offset += size)
        copy_element(buffer + offset, base + offset, size);
    for (char *left = buffer; left < buffer + left_size; base += size) {
        char **source = right < end && compare(left, right) > 0 ? &right : &left;
        copy_element(base, *source, size);
        *source += size;
    }
}

static int call_comparator(const void *a, const void *b, void *comparator) {
    return (*(Comparator *)comparator)(a, b);
}

void qsort(void *base, size_t nmemb, size_t size, Comparator compar) {
    char *buffer = malloc(nmemb / 2 * size + 1);
    if (buffer)
        merge_sort(base, nmemb, size, compar, buffer);
    else
        qsort_r(base, nmemb, size, call_comparator, (void *)&compar);
    free(buffer);
}
