#include "listeners.h"

#include "array.h"
#include "hash.h"

enum {
    /* Room for this many isn't worth giving back. */
    KEPT_LISTENERS = 1024
};

static listener *chain_of(const listener_array *array, eddy_any_fn fn, void *arg)
{
    return &array->items[hash_number((uintptr_t)fn * 31 + (uintptr_t)arg) & (array->chains - 1)];
}

static void add_to_index(listener_array *array, size_t at)
{
    listener *item = &array->items[at];
    listener *chain = chain_of(array, item->fn, item->arg);
    uint32_t place = (uint32_t)at + 1;
    item->next = 0;
    *(chain->chain_last ? &array->items[chain->chain_last - 1].next : &chain->chain_first) = place;
    chain->chain_last = place;
}

static void rebuild_index(listener_array *array, size_t chains)
{
    array->chains = chains;
    for (size_t i = 0; i < chains; i++)
        array->items[i].chain_first = array->items[i].chain_last = 0;
    for (size_t i = 0; i < array->length; i++)
        if (array->items[i].fn)
            add_to_index(array, i);
}

listener *eddy_listeners_find(listener_array *array, eddy_any_fn fn, void *arg, int signo)
{
    if (!fn || !array->count)
        return NULL;
    for (uint32_t *link = &chain_of(array, fn, arg)->chain_first; *link;) {
        listener *item = &array->items[*link - 1];
        if (item->fn == fn && item->arg == arg && item->signo == signo)
            return item;
        /* Removed items leave their chain here, except the last, which `chain_last` names. */
        if (!item->fn && item->next)
            *link = item->next;
        else
            link = &item->next;
    }
    return NULL;
}

int eddy_listeners_add(listener_array *array, listener added)
{
    if (array->length == array->chains) {
        size_t chains = array->chains ? 2 * array->chains : 2;
        if (!ARRAY_RESERVE(array->items, array->capacity, chains))
            return -ENOMEM;
        rebuild_index(array, chains);
    }
    listener *item = &array->items[array->length];
    added.chain_first = item->chain_first;
    added.chain_last = item->chain_last;
    *item = added;
    add_to_index(array, array->length++);
    array->count++;
    return 0;
}

void eddy_listeners_compact(listener_array *array)
{
    if (array->runs || array->length <= 2 * array->count)
        return;
    size_t kept = 0;
    for (size_t i = 0; i < array->length; i++)
        if (array->items[i].fn)
            array->items[kept++] = array->items[i];
    array->length = kept;

    size_t chains = 2;
    while (chains < kept)
        chains *= 2;
    if (array->capacity > 4 * chains + KEPT_LISTENERS) {
        EDDY_SHRINK_ARRAY(array->items, array->capacity, chains);
        array->capacity = chains;
    }
    rebuild_index(array, chains);
}

void eddy_listeners_destroy(listener_array *array)
{
    eddy_free(array->items);
    *array = (listener_array){0};
}
