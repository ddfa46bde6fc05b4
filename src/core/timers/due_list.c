#include "due_list.h"

#include "base/memory.h"

#include <errno.h>

enum {
    DIGIT_BITS = 8,
    DIGITS = 1 << DIGIT_BITS,
    FEW_ENTRIES = 24
};

int eddy_due_list_resize(due_list *list, size_t capacity)
{
    if (capacity < list->capacity)
        list->capacity = capacity;
    if (!EDDY_RESIZE_ARRAY(list->entries, capacity) || !EDDY_RESIZE_ARRAY(list->scratch, capacity))
        return -ENOMEM;
    list->capacity = capacity;
    return 0;
}

void eddy_due_list_destroy(due_list *list)
{
    eddy_free(list->entries);
    eddy_free(list->scratch);
    *list = (due_list){0};
}

static void insertion_sort(due_entry *entries, size_t count)
{
    for (size_t next = 1; next < count; next++) {
        due_entry entry = entries[next];
        size_t at = next;
        for (; at > 0 && entries[at - 1].key > entry.key; at--)
            entries[at] = entries[at - 1];
        entries[at] = entry;
    }
}

static void sort_by_digit(due_list *list, uint64_t least, unsigned shift)
{
    due_entry *from = list->entries;
    due_entry *to = list->scratch;
    size_t count = list->count;

    uint32_t position[DIGITS] = {0};
    for (size_t i = 0; i < count; i++)
        position[(from[i].key - least) >> shift & (DIGITS - 1)]++;
    uint32_t total = 0;
    for (size_t digit = 0; digit < DIGITS; digit++) {
        uint32_t here = position[digit];
        position[digit] = total;
        total += here;
    }
    for (size_t i = 0; i < count; i++)
        to[position[(from[i].key - least) >> shift & (DIGITS - 1)]++] = from[i];

    list->entries = to;
    list->scratch = from;
}

void eddy_due_list_sort(due_list *list)
{
    if (list->count <= FEW_ENTRIES) {
        insertion_sort(list->entries, list->count);
        return;
    }

    uint64_t least = UINT64_MAX;
    uint64_t most = 0;
    bool sorted = true;
    for (size_t i = 0; i < list->count; i++) {
        uint64_t key = list->entries[i].key;
        sorted &= key >= most;
        least = key < least ? key : least;
        most = key > most ? key : most;
    }
    if (sorted)
        return;
    for (unsigned shift = 0; shift < 64 && (most - least) >> shift; shift += DIGIT_BITS)
        sort_by_digit(list, least, shift);
}
