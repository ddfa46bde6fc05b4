#include "reaper.h"

#include "base/thread.h"

#include <eddy/layer.h>

static void reap(exit_watch *watch)
{
    list_remove(&watch->link);
    eddy_exit_watch_reap(watch);
    eddy_exit_watch_free(watch);
}

static bool on_ended(eddy_loop *loop, int fd, void *watch)
{
    eddy_remove_fd(loop, fd);
    reap(watch);
    return true;
}

static void *run(void *arg)
{
    /* The list hangs from its first watch, so that handing it over needs no memory. */
    exit_watch *first = arg;
    eddy_loop *loop = first->reaper_loop;
    list_link watches;
    list_append(&first->link, &watches);
    if (loop)
        eddy_run(loop);
    eddy_loop_free(loop);
    /* Whatever the loop had no room for is waited for in turn. */
    while (!list_is_empty(&watches))
        reap(OWNER_OF(list_shift(&watches), exit_watch, link));
    return NULL;
}

void eddy_reap_later(list_link *watches)
{
    if (list_is_empty(watches))
        return;
    /* Made on this thread, so that no descriptor is opened behind the program's back. */
    eddy_loop *loop = eddy_loop_new("epoll,poll");
    LIST_FOR_EACH (link, watches) {
        exit_watch *watch = OWNER_OF(link, exit_watch, link);
        if (loop && eddy_exit_watch_is_started(watch))
            eddy_add_reader(loop, watch->fd, on_ended, watch);
    }
    exit_watch *first = OWNER_OF(watches->next, exit_watch, link);
    first->reaper_loop = loop;
    list_remove(watches);

    pthread_t thread;
    if (eddy_thread_start(&thread, 0, run, first) == 0) {
        pthread_detach(thread);
        return;
    }
    eddy_loop_free(loop);
    list_append(&first->link, watches);
    while (!list_is_empty(watches)) {
        exit_watch *watch = OWNER_OF(list_shift(watches), exit_watch, link);
        /* A waiting thread still uses its watch. */
        if (!watch->has_thread)
            eddy_exit_watch_free(watch);
    }
}
