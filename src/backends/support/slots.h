/* A zeroed record for each descriptor, at an address that stays put while a library points to it.
 */
#ifndef EDDY_BACKENDS_SLOTS_H
#define EDDY_BACKENDS_SLOTS_H

#include <stddef.h>

struct slots {
    size_t slot_size;
    char **pages;
    size_t page_count;
};

/* Returns the record of `fd`, or NULL for lack of memory. */
void *eddy_slot(struct slots *slots, int fd);

/* Calls `visit`, unless it is NULL, on every record, then frees them. */
void eddy_free_slots(struct slots *slots, void (*visit)(void *context, void *slot), void *context);

#endif
