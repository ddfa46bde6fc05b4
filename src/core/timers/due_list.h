/* A batch of due timers, put into firing order. */
#ifndef EDDY_CORE_DUE_LIST_H
#define EDDY_CORE_DUE_LIST_H

#include <stddef.h>
#include <stdint.h>

typedef struct due_entry {
    uint64_t key;
    /* The node's index, which its generation joins once the timer is known to be due. */
    uint64_t id;
} due_entry;

typedef struct due_list {
    due_entry *entries;
    due_entry *scratch;
    size_t count, capacity;
} due_list;

/* Keeps the entries. On failure the capacity is the smaller of the old and the new. */
int eddy_due_list_resize(due_list *list, size_t capacity);
void eddy_due_list_destroy(due_list *list);

/* Sorts by key in linear time. Equal keys keep their order. */
void eddy_due_list_sort(due_list *list);

#endif
