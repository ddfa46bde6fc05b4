#include "slots.h"

#include "base/array.h"

#include <eddy/memory.h>

enum {
    SLOTS_PER_PAGE = 32
};

void *eddy_slot(struct slots *slots, int fd)
{
    size_t page = (size_t)fd / SLOTS_PER_PAGE;
    if (!ARRAY_RESERVE_ZEROED(slots->pages, slots->page_count, page + 1))
        return NULL;
    char **pages = slots->pages;
    if (!pages[page])
        pages[page] = eddy_alloc(SLOTS_PER_PAGE * slots->slot_size);
    return pages[page] ? pages[page] + (size_t)fd % SLOTS_PER_PAGE * slots->slot_size : NULL;
}

void eddy_free_slots(struct slots *slots, void (*visit)(void *context, void *slot), void *context)
{
    for (size_t page = 0; visit && page < slots->page_count; page++)
        for (size_t i = 0; slots->pages[page] && i < SLOTS_PER_PAGE; i++)
            visit(context, slots->pages[page] + i * slots->slot_size);
    for (size_t page = 0; page < slots->page_count; page++)
        eddy_free(slots->pages[page]);
    eddy_free(slots->pages);
}
