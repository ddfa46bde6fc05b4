/* The library's own uses of the allocator. */
#ifndef EDDY_BASE_MEMORY_H
#define EDDY_BASE_MEMORY_H

#include <eddy/memory.h>

#include <stdbool.h>

/* Resizes an array in place of the lvalue `array`. On failure it is false, and nothing changes. */
#define EDDY_RESIZE_ARRAY(array, count) eddy_resize_in_place(&(array), count, sizeof *(array))

bool eddy_resize_in_place(void *address_of_pointer, size_t count, size_t size);

/* Cuts an array of `capacity` items down to `count`. It can't fail, and records no error. */
#define EDDY_SHRINK_ARRAY(array, capacity, count)                                                  \
    ((array) = eddy_shrink(array, (capacity) * sizeof *(array), (count) * sizeof *(array)))

void *eddy_shrink(void *block, size_t old_size, size_t size);

/* Has the default allocator hand its free pages back to the system, where it needs telling. */
void eddy_release_free_memory(void);

/* The second calls eddy_release_free_memory() if much was freed between these two. */
void eddy_begin_counting_frees(void);
void eddy_end_counting_frees(void);

/* Lets the system take back the whole pages in a range. Each then reads as before, or as zeroes. */
void eddy_discard_pages(void *start, size_t size);

#endif
