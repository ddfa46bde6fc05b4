/* A loop's running backend, which is replaced after a fork or when it has gone stale. */
#ifndef EDDY_CORE_INSTANCE_H
#define EDDY_CORE_INSTANCE_H

#include <eddy/backend.h>

#define WAKER_TOKEN UINT32_MAX

typedef struct backend_instance {
    eddy_backend backend;
    void *state;
    bool is_open;
    /* It must be replaced before it is next used. */
    bool stale;
    bool waiting;
    /* The layers have yet to hear of a fork. */
    bool forked;
    unsigned fork_generation;
    /* The thread's timer slack, or -1 until it is needed. */
    eddy_ns slack;
} backend_instance;

/* Opens the waker too, if it is closed. On failure, eddy_last_error() is the reason alone. */
int eddy_instance_open(eddy_loop *loop);

/* Closes the instance, if open, and the waker too if both are a parent's. */
void eddy_instance_close(eddy_loop *loop);

int eddy_instance_replace(eddy_loop *loop);

/* Lets other threads end a sleep, and turns `*timeout` into the backend's, which may be 0. */
int eddy_instance_before_sleep(eddy_loop *loop, eddy_ns *timeout);

/* Follows a wait that failed with `result`, or that showed the instance to be stale. */
int eddy_instance_recover(eddy_loop *loop, int result);

/* For a backend that has a `running` operation. */
void eddy_instance_set_running(eddy_loop *loop, bool is_running);

/* Has the loop woken through the returned descriptor, or sets `*timeout` to 0. */
int eddy_instance_embed(eddy_loop *loop, eddy_ns *timeout);

#endif
