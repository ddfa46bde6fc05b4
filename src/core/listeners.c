#include "listeners.h"

#include "base/memory.h"

#include <errno.h>

listener *eddy_listeners_find(const listener_list *list, listener wanted)
{
    for (size_t i = 0; i < list->length && wanted.fn; i++) {
        listener *item = &list->items[i];
        if (item->fn == wanted.fn && item->arg == wanted.arg && item->signo == wanted.signo)
            return item;
    }
    return NULL;
}

int eddy_listeners_add(listener_list *list, listener added)
{
    if (list->length == list->capacity) {
        size_t capacity = 2 * list->capacity + 4;
        if (!EDDY_RESIZE_ARRAY(list->items, capacity))
            return -ENOMEM;
        list->capacity = capacity;
    }
    list->items[list->length++] = added;
    list->count++;
    return 0;
}

static void close_gaps(listener_list *list)
{
    if (list->length == list->count)
        return;
    size_t kept = 0;
    for (size_t i = 0; i < list->length; i++)
        if (list->items[i].fn)
            list->items[kept++] = list->items[i];
    list->length = kept;
}

void eddy_listeners_remove(listener_list *list, listener *item)
{
    item->fn = NULL;
    list->count--;
    if (!list->running)
        close_gaps(list);
}

void eddy_listeners_end_run(listener_list *list)
{
    list->running = false;
    close_gaps(list);
}

void eddy_listeners_destroy(listener_list *list)
{
    eddy_free(list->items);
    *list = (listener_list){0};
}
