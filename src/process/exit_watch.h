/*
 * A descriptor that becomes readable when one child ends: a pidfd, or else a pipe that a waiting
 * thread writes to. Neither needs SIGCHLD, whose handler and mask belong to the program.
 *
 * The child stays a zombie until it is reaped here, so its id and its group's can't be reused.
 */
#ifndef EDDY_PROCESS_EXIT_WATCH_H
#define EDDY_PROCESS_EXIT_WATCH_H

#include "base/list.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/types.h>

enum {
    /* For a thread that runs none of the program's code. */
    WAITER_STACK_SIZE = 256 * 1024
};

typedef struct exit_watch {
    /* For the reaper. */
    list_link link;
    struct eddy_loop *reaper_loop;

    pid_t pid;
    int fd;
    /* The pipe's write end, or -1 if `fd` is a pidfd. */
    int thread_fd;
    bool has_thread;
    atomic_bool thread_saw_exit;
    pthread_t thread;
} exit_watch;

/* As eddy_exit_fn has them. */
typedef struct exit_status {
    int status, signo;
} exit_status;

/* Makes a watch before there is a child, which then doesn't run only to be given up. */
exit_watch *eddy_exit_watch_new(void);

/* Opens `fd`. */
int eddy_exit_watch_open(exit_watch *watch, pid_t pid);

/* Starts the thread, if one is needed. It can't be stopped, so this comes last. */
int eddy_exit_watch_start(exit_watch *watch);

/* Will `fd` become readable? */
bool eddy_exit_watch_is_started(const exit_watch *watch);

/* Signals the child or its group, unless it has been reaped. Returns 0 or a negative errno. */
int eddy_exit_watch_signal(const exit_watch *watch, int signo, bool whole_group);

/* Returns false if the child has yet to end. It neither waits nor reaps. */
bool eddy_exit_watch_peek(const exit_watch *watch, exit_status *ended);

/* Waits for the child, if it has yet to end, and reaps it. */
void eddy_exit_watch_reap(exit_watch *watch);

/* The thread must be gone: through reaping, or a fork. NULL is harmless. */
void eddy_exit_watch_free(exit_watch *watch);

/* Blocks until a child has ended, without reaping it. */
void eddy_await_exit(pid_t pid);

#endif
