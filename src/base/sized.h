/* Structs that carry their size, so that they can grow without breaking the ABI. */
#ifndef EDDY_BASE_SIZED_H
#define EDDY_BASE_SIZED_H

#include <stddef.h>

/* Far above any real struct, so that an uninitialised size is caught before it is followed. */
enum {
    LARGEST_STRUCT = 4096
};

/* Reads a function from a caller's table that isn't copied, and may be too short to have it. */
#define SIZED_FUNCTION(table, member)                                                              \
    ((table)->size >= offsetof(__typeof__(*(table)), member) + sizeof(table)->member               \
         ? (table)->member                                                                         \
         : NULL)

#endif
