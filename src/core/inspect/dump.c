/* What keeps a loop alive, as text. */
#include "core/loop_state.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

static void end_line(FILE *out, eddy_any_fn fn, bool unreferenced)
{
    char name[512];
    fprintf(out, ": %s%s\n", eddy_function_name(fn, name, sizeof name),
            unreferenced ? " (unreferenced)" : "");
}

static void dump_fds(const fd_table *table, FILE *out)
{
    for (size_t fd = 0; fd < table->length; fd++) {
        const fd_entry *entry = &table->entries[fd];
        bool is_closed = !entry->watched && !(entry->flags & FD_ALWAYS_READY);
        for (unsigned direction = 0; direction < DIRECTIONS; direction++) {
            if (!entry->listeners[direction].fn)
                continue;
            fprintf(out, "%s on fd %zu%s", direction == READER ? "reader" : "writer", fd,
                    is_closed ? ", closed but not removed" : "");
            end_line(out, (eddy_any_fn)entry->listeners[direction].fn,
                     entry->flags & FD_UNREFERENCED);
        }
    }
}

static void dump_timers(eddy_loop *loop, FILE *out)
{
    eddy_timers_apply_log(&loop->timers);
    const timer_pool *pool = &loop->timers.wheel.pool;
    eddy_ns now = loop_now(loop);
    for (uint32_t index = 0; index < pool->count; index++) {
        const timer_node *node = &pool->nodes[index];
        if (timer_pool_is_free(pool, index))
            continue;
        fprintf(out, "%s %" PRIu64, node->flags & TIMER_LIMIT ? "time limit" : "timer",
                timer_pool_id(pool, index));
        if (node->deadline == EDDY_FOREVER)
            fprintf(out, ", never due");
        else
            fprintf(out, ", due in %.3f ms", (double)((eddy_ns)node->deadline - now) / 1e6);
        if (node->flags & TIMER_WALL_CLOCK)
            fprintf(out, " by the wall clock");
        if (node->flags & TIMER_PERIODIC)
            fprintf(out, ", every %.3f ms", (double)pool->intervals[index] / 1e6);
        end_line(out, (eddy_any_fn)timer_pool_fn(pool, index), node->flags & TIMER_UNREFERENCED);
    }
}

static void dump_listeners(const listener_array *list, const char *kind, FILE *out)
{
    for (size_t i = 0; i < list->length; i++) {
        const listener *item = &list->items[i];
        if (!item->fn)
            continue;
        fputs(kind, out);
        if (item->signo)
            fprintf(out, " %d (%s)", item->signo, strsignal(item->signo));
        end_line(out, item->fn, item->unreferenced);
    }
}

static void dump_calls(const queued_call *call, const queued_call *end, const char *kind, FILE *out)
{
    for (; call != end; call++) {
        fputs(kind, out);
        end_line(out, (eddy_any_fn)call->fn, false);
    }
}

static void dump_posts(eddy_loop *loop, FILE *out)
{
    /* One at a time, because writing may block, and must not do so with the lock held. */
    size_t count = eddy_posts_waiting(&loop->posts);
    for (size_t i = 0; i < count; i++) {
        queued_call call = eddy_posts_peek(&loop->posts, i);
        dump_calls(&call, &call + 1, "posted callback", out);
    }
}

int eddy_dump(eddy_loop *loop, FILE *out)
{
    if (!loop)
        return eddy_reject_null(loop, "dump a loop");
    if (!out)
        return eddy_fail(EINVAL, "can't dump a loop: the stream is NULL");
    int saved = errno;
    errno = 0;
    dump_fds(&loop->fds, out);
    dump_timers(loop, out);
    dump_listeners(&loop->signals.listeners, "signal", out);
    dump_listeners(&loop->hooks[EDDY_IDLE], "idle callback", out);
    dump_calls(loop->deferred.filling.start, loop->deferred.filling.end, "deferred callback", out);
    dump_calls(loop->immediates.filling.start, loop->immediates.filling.end, "immediate callback",
               out);
    dump_posts(loop, out);
    if (loop->holds)
        fprintf(out, "holds: %zu\n", loop->holds);
    eddy_layers_dump(loop, out);
    if (fflush(out) != 0 || ferror(out))
        return eddy_fail_system(errno ? errno : EIO, "can't write the dump");
    errno = saved;
    return 0;
}
