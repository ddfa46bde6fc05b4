/* Ordinary programs fail on EAGAIN, but O_NONBLOCK is shared by all who have the same open file. */
#ifndef EDDY_PROCESS_BLOCKING_H
#define EDDY_PROCESS_BLOCKING_H

#include <stdbool.h>

/*
 * If `fd` is a non-blocking pipe or terminal, stores a blocking descriptor for it that shares no
 * flags. Otherwise, or if the system won't open it again, it stores -1. Fails only for want of
 * descriptors or memory.
 */
int eddy_open_blocking_twin(int fd, int *twin);

/* Is `fd` a non-blocking connection, other than the one that our own parent gave us as 0 to 2? */
bool eddy_is_own_nonblocking_socket(int fd);

void eddy_set_blocking(int fd, bool blocking);

#endif
