#include "emitter.h"

#include "adapter.h"

#include <eddy/emitter.h>

static eddy_emitter *emitter;

void *add_listener(const char *name, void *arg)
{
    if (!emitter)
        emitter = eddy_emitter_new();
    checked(eddy_on(emitter, name, count_call, arg));
    return arg;
}

void remove_listener(const char *name, void *added)
{
    eddy_off(emitter, name, count_call, added);
}

void emit_held(const char *name, void *payload, uint64_t times)
{
    for (eddy_event *event = eddy_emitter_event(emitter, name); times; times--)
        eddy_event_emit(event, payload);
}

void emit_by_name(const char *name, void *payload)
{
    eddy_emit(emitter, name, payload);
}
