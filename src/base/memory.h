/* The library's own uses of the allocator. */
#ifndef EDDY_BASE_MEMORY_H
#define EDDY_BASE_MEMORY_H

#include <eddy/memory.h>

#include <stdbool.h>

/* Resizes an array in place of the lvalue `array`. On failure it is false, and nothing changes. */
#define EDDY_RESIZE_ARRAY(array, count) eddy_resize_in_place(&(array), count, sizeof *(array))

bool eddy_resize_in_place(void *address_of_pointer, size_t count, size_t size);

/* Lets the system take back the whole pages in a range. Each then reads as before, or as zeroes. */
void eddy_discard_pages(void *start, size_t size);

#endif
