/* Using every core: a loop on each of several threads, and a server that they share. */
#ifndef EDDY_THREADS_H
#define EDDY_THREADS_H

#include <eddy/server.h>

EDDY_BEGIN_DECLS

/** One of the threads of eddy_run_threads(), with its loop. It lasts until that call returns. */
typedef struct eddy_thread eddy_thread;

/**
 * Gives a thread's loop its work, on that thread. It returns 0, or the negative errno of a call
 * that failed, such as eddy_fail().
 */
typedef int (*eddy_setup_fn)(eddy_thread *thread, void *arg);

/**
 * Runs a new loop on each of `count` threads, of which the caller's is the first. 0 is one for each
 * processor that the program may use, and the most is 4,096. The new threads block every signal
 * but those of faults, such as SIGSEGV.
 *
 * The set-ups run one at a time, in order, so they need no locks. No loop runs before the last has
 * succeeded, and none is freed before all have stopped or run out of work. Then each thread frees
 * its loop, and is joined. A signal that reaches one set-up's listener reaches later ones' too.
 *
 * Returns 0, or the first failure to start a thread, or to make, set up, run or free a loop, with
 * its sentence in eddy_last_error(). Any of those stops all the threads.
 */
EDDY_API int eddy_run_threads(size_t count, eddy_setup_fn setup, void *arg);

/** Stops every loop of the thread's group after its current tick. Any thread may call it. */
EDDY_API void eddy_stop_threads(eddy_thread *thread);

/**
 * As eddy_listen(), for a set-up: the threads that give the same `address` share its connections.
 * That holds for port 0, Unix sockets and "fd:3" too. The first thread's server owns a socket's
 * file. Outside the thread's set-up it fails with EINVAL.
 */
EDDY_API eddy_server *eddy_thread_listen(eddy_thread *thread, const char *address,
                                         const eddy_server_options *options);

/** Returns the thread's loop. Other threads may post to it from their loops, until those stop. */
EDDY_API eddy_loop *eddy_thread_loop(const eddy_thread *thread);

/** Returns the thread's number, from 0. */
EDDY_API size_t eddy_thread_index(const eddy_thread *thread);

/** Returns how many threads its group has. */
EDDY_API size_t eddy_thread_count(const eddy_thread *thread);

EDDY_END_DECLS

#endif
