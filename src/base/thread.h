/* Starting the library's own threads. */
#ifndef EDDY_BASE_THREAD_H
#define EDDY_BASE_THREAD_H

#include <pthread.h>

/*
 * Starts a thread that blocks every signal but those of its own faults. `stack` is a size in
 * bytes, or 0 for enough to run a program's code. Fails with a negative errno and no message.
 */
int eddy_thread_start(pthread_t *thread, size_t stack, void *(*body)(void *arg), void *arg);

#endif
