/* Arrays that grow. Each macro takes the pointer and its capacity as lvalues. */
#ifndef EDDY_BASE_ARRAY_H
#define EDDY_BASE_ARRAY_H

#include "memory.h"

/* Makes room for `needed` items, at least doubling. On failure it is false, and nothing changes. */
#define ARRAY_RESERVE(array, capacity, needed)                                                     \
    ((needed) <= (capacity) ||                                                                     \
     eddy_array_grow(&(array), &(capacity), needed, sizeof *(array), false))

/* The same, and the new items are zeroed. */
#define ARRAY_RESERVE_ZEROED(array, capacity, needed)                                              \
    ((needed) <= (capacity) ||                                                                     \
     eddy_array_grow(&(array), &(capacity), needed, sizeof *(array), true))

bool eddy_array_grow(void *address_of_pointer, size_t *capacity, size_t needed, size_t size,
                     bool zeroed);

#endif
