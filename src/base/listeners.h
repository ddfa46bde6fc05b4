/*
 * Callbacks in the order added, which may change while they are being run: hooks, signal listeners
 * and an emitter's listeners. Adding, finding and removing take constant time, amortised. A zeroed
 * array is empty.
 */
#ifndef EDDY_BASE_LISTENERS_H
#define EDDY_BASE_LISTENERS_H

#include <eddy/inspect.h>

typedef struct listener {
    /* NULL once removed. With `arg` and `signo` it is the key. */
    eddy_any_fn fn;
    void *arg;
    eddy_any_fn adapter;
    uint8_t signo;
    bool once, unreferenced;

    /* A hash index of places counted from 1: the next in this item's chain, oldest first, */
    uint32_t next;
    /* and the ends of the chain whose number is this item's place. */
    uint32_t chain_first, chain_last;
} listener;

typedef struct listener_array {
    listener *items;
    /* `length` includes the removed items, and `count` doesn't. */
    size_t length, count, capacity;
    /* The number of chains: 0 or a power of two, from `length` to `capacity`. */
    size_t chains;
    /* The runs under way. No item changes place during one, though the array may move. */
    unsigned runs;
} listener_array;

/* Returns the oldest listener with this key, or NULL. */
listener *eddy_listeners_find(listener_array *array, eddy_any_fn fn, void *arg, int signo);
int eddy_listeners_add(listener_array *array, listener added);

/* Closes the gaps, if there are many and no run is under way. */
void eddy_listeners_compact(listener_array *array);
void eddy_listeners_destroy(listener_array *array);

static inline void listeners_remove(listener_array *array, listener *item)
{
    item->fn = NULL;
    array->count--;
    eddy_listeners_compact(array);
}

/* Returns how many items the run is to look at. */
static inline size_t listeners_begin_run(listener_array *array)
{
    array->runs++;
    return array->length;
}

static inline void listeners_end_run(listener_array *array)
{
    array->runs--;
    if (array->count != array->length)
        eddy_listeners_compact(array);
}

#endif
