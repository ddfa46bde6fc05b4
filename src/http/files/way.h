/* A file's own times don't show that a folder or a link above it has been swapped. */
#ifndef EDDY_HTTP_FILES_WAY_H
#define EDDY_HTTP_FILES_WAY_H

#include <stddef.h>
#include <stdint.h>

/*
 * Returns the last second in which a folder or a link may have been put in place, on the way to
 * `top` and through the first `size` bytes of `path`. It waits for the disk.
 */
int64_t eddy_http_date_of_way(const char *top, const char *path, size_t size);

#endif
