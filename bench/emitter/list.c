/* The floor: an array of functions for one event, which nothing may change. */
#include "emitter.h"

static struct listener {
    void (*fn)(void *payload, void *arg);
    void *arg;
} * listeners;
static size_t count;

void *add_listener(const char *name, void *arg)
{
    (void)name;
    if (!listeners)
        listeners = allocate(job.size, sizeof *listeners);
    listeners[count++] = (struct listener){count_call, arg};
    return arg;
}

void remove_listener(const char *name, void *added)
{
    (void)name, (void)added;
    skip("its list never changes");
}

void emit_held(const char *name, void *payload, uint64_t times)
{
    (void)name;
    while (times--)
        for (size_t i = 0; i < count; i++)
            listeners[i].fn(payload, listeners[i].arg);
}

void emit_by_name(const char *name, void *payload)
{
    (void)name, (void)payload;
    skip("its events have no names");
}
