/* Named events, each with its listeners in the order added. */
#include "base/hash.h"
#include "base/listeners.h"
#include "loop_state.h"

#include <eddy/emitter.h>

enum {
    SHORTCUTS = 8
};

struct eddy_event {
    listener_array listeners;
    eddy_emitter *emitter;
    hash_link by_name;
    list_link in_emitter;
    /* Somebody holds it, so it stays even without listeners. */
    bool is_held;
    char name[];
};

struct eddy_emitter {
    hash_table by_name;
    list_link events;
    /* A name mostly comes at the same address again, and then needs no hashing. */
    struct shortcut {
        uintptr_t address;
        eddy_event *event;
    } shortcuts[SHORTCUTS];
    /* The last event to have lost its listeners. It stays, as it often gets one back at once. */
    eddy_event *spare;
    eddy_loop *loop;
    unsigned emitting;
    bool freed;
};

static uint64_t hash_name(const eddy_emitter *emitter, const char *name)
{
    return hash_bytes((uintptr_t)emitter, name, strlen(name));
}

static eddy_event *look_up(const eddy_emitter *emitter, const char *name)
{
    if (!emitter || !name)
        return NULL;
    HASH_FOR_EACH (link, &emitter->by_name, hash_name(emitter, name)) {
        eddy_event *event = OWNER_OF(link, eddy_event, by_name);
        if (strcmp(event->name, name) == 0)
            return event;
    }
    return NULL;
}

static inline eddy_event *find(eddy_emitter *emitter, const char *name)
{
    if (!emitter || !name)
        return NULL;
    uintptr_t address = (uintptr_t)name;
    /* Literals lie a few bytes apart, and the multiplication spreads them. */
    struct shortcut *shortcut =
        &emitter->shortcuts[(address * UINT64_C(0x9e3779b97f4a7c15) >> 32) * SHORTCUTS >> 32];
    if (shortcut->address == address && strcmp(shortcut->event->name, name) == 0)
        return shortcut->event;
    eddy_event *event = look_up(emitter, name);
    if (event)
        *shortcut = (struct shortcut){address, event};
    return event;
}

static eddy_event *find_or_make(eddy_emitter *emitter, const char *name)
{
    if (!emitter) {
        eddy_fail_null("emitter");
        return NULL;
    }
    if (!name || emitter->freed) {
        eddy_fail(EINVAL, "%s", name ? "the emitter has been freed" : "the event's name is NULL");
        return NULL;
    }
    eddy_event *event = find(emitter, name);
    if (event)
        return event;
    size_t size = strlen(name) + 1;
    event = eddy_alloc(sizeof *event + size);
    if (!event || hash_add(&emitter->by_name, &event->by_name, hash_name(emitter, name))) {
        eddy_free(event);
        return NULL;
    }
    memcpy(event->name, name, size);
    event->emitter = emitter;
    list_append(&emitter->events, &event->in_emitter);
    return event;
}

static bool is_unused(const eddy_event *event)
{
    return !event->listeners.count && !event->listeners.runs &&
           (!event->is_held || event->emitter->freed);
}

static void free_event(eddy_event *event)
{
    eddy_emitter *emitter = event->emitter;
    for (size_t i = 0; i < SHORTCUTS; i++)
        if (emitter->shortcuts[i].event == event)
            emitter->shortcuts[i] = (struct shortcut){0};
    if (emitter->spare == event)
        emitter->spare = NULL;
    hash_remove(&emitter->by_name, &event->by_name);
    list_remove(&event->in_emitter);
    eddy_listeners_destroy(&event->listeners);
    eddy_free(event);
}

static inline void retire_if_unused(eddy_event *event)
{
    if (!is_unused(event))
        return;
    eddy_emitter *emitter = event->emitter;
    if (emitter->freed) {
        free_event(event);
        return;
    }
    if (emitter->spare && emitter->spare != event && is_unused(emitter->spare))
        free_event(emitter->spare);
    emitter->spare = event;
}

static int add(eddy_emitter *emitter, const char *name, eddy_adapter_fn adapter, listener added)
{
    if (emitter && (!added.fn || !adapter))
        return eddy_fail(EINVAL, "can't add a listener: its function is NULL");
    eddy_event *event = find_or_make(emitter, name);
    if (!event)
        return -errno;
    added.adapter = (eddy_any_fn)adapter;
    int error = eddy_listeners_add(&event->listeners, added);
    retire_if_unused(event);
    return error;
}

static void call_plain(eddy_any_fn fn, void *payload, void *arg)
{
    ((eddy_listener_fn)fn)(payload, arg);
}

int eddy_on(eddy_emitter *emitter, const char *event, eddy_listener_fn fn, void *arg)
{
    return add(emitter, event, call_plain, (listener){.fn = (eddy_any_fn)fn, .arg = arg});
}

int eddy_once(eddy_emitter *emitter, const char *event, eddy_listener_fn fn, void *arg)
{
    return add(emitter, event, call_plain,
               (listener){.fn = (eddy_any_fn)fn, .arg = arg, .once = true});
}

int eddy_on_typed(eddy_emitter *emitter, const char *event, eddy_adapter_fn adapter, eddy_any_fn fn,
                  void *arg)
{
    return add(emitter, event, adapter, (listener){.fn = fn, .arg = arg});
}

bool eddy_off_typed(eddy_emitter *emitter, const char *event, eddy_any_fn fn, void *arg)
{
    eddy_event *found = find(emitter, event);
    listener *item = found ? eddy_listeners_find(&found->listeners, fn, arg, 0) : NULL;
    if (!item)
        return false;
    listeners_remove(&found->listeners, item);
    retire_if_unused(found);
    return true;
}

bool eddy_off(eddy_emitter *emitter, const char *event, eddy_listener_fn fn, void *arg)
{
    return eddy_off_typed(emitter, event, (eddy_any_fn)fn, arg);
}

static void clear(eddy_event *event)
{
    for (size_t i = 0; i < event->listeners.length; i++)
        event->listeners.items[i].fn = NULL;
    event->listeners.count = 0;
    eddy_listeners_compact(&event->listeners);
    if (is_unused(event))
        free_event(event);
}

void eddy_off_all(eddy_emitter *emitter, const char *event)
{
    eddy_event *found = find(emitter, event);
    if (found)
        clear(found);
    if (!emitter || event)
        return;
    for (list_link *link = emitter->events.next, *next; link != &emitter->events; link = next) {
        next = link->next;
        clear(OWNER_OF(link, eddy_event, in_emitter));
    }
}

size_t eddy_listener_count(const eddy_emitter *emitter, const char *event)
{
    const eddy_event *found = look_up(emitter, event);
    return found ? found->listeners.count : 0;
}

eddy_any_fn eddy_first_listener(const eddy_emitter *emitter, const char *event)
{
    const eddy_event *found = look_up(emitter, event);
    for (size_t i = 0; found && i < found->listeners.length; i++)
        if (found->listeners.items[i].fn)
            return found->listeners.items[i].fn;
    return NULL;
}

static void free_if_unused(eddy_emitter *emitter)
{
    if (emitter->freed && !emitter->emitting)
        eddy_free(emitter);
}

eddy_event *eddy_emitter_event(eddy_emitter *emitter, const char *name)
{
    eddy_event *event = find_or_make(emitter, name);
    if (event)
        event->is_held = true;
    return event;
}

size_t eddy_emit(eddy_emitter *emitter, const char *event, void *payload)
{
    return eddy_event_emit(find(emitter, event), payload);
}

static EDDY_COLD void call_observed(const eddy_event *event, eddy_any_fn fn,
                                    eddy_adapter_fn adapter, void *payload, void *arg)
{
    eddy_loop *loop = event->emitter->loop;
    bool timed = eddy_handler_begin(loop, event->name, NULL, 0, fn);
    adapter(fn, payload, arg);
    if (timed)
        eddy_handler_end(loop);
}

size_t eddy_event_emit(eddy_event *event, void *payload)
{
    if (!event)
        return 0;
    eddy_emitter *emitter = event->emitter;
    size_t ran = 0;
    emitter->emitting++;
    for (size_t i = 0, end = listeners_begin_run(&event->listeners); i < end; i++) {
        listener *item = &event->listeners.items[i];
        eddy_any_fn fn = item->fn;
        if (!fn)
            continue;
        if (item->once)
            listeners_remove(&event->listeners, item);
        if (emitter->loop && emitter->loop->observing)
            call_observed(event, fn, (eddy_adapter_fn)item->adapter, payload, item->arg);
        else
            ((eddy_adapter_fn)item->adapter)(fn, payload, item->arg);
        ran++;
    }
    listeners_end_run(&event->listeners);
    emitter->emitting--;
    retire_if_unused(event);
    free_if_unused(emitter);
    return ran;
}

eddy_emitter *eddy_emitter_new(void)
{
    eddy_emitter *emitter = eddy_alloc(sizeof *emitter);
    if (!emitter)
        return eddy_fail_to_make("emitter");
    list_init(&emitter->events);
    return emitter;
}

void eddy_emitter_set_loop(eddy_emitter *emitter, eddy_loop *loop)
{
    if (emitter)
        emitter->loop = loop;
}

void eddy_emitter_free(eddy_emitter *emitter)
{
    if (!emitter)
        return;
    emitter->freed = true;
    eddy_off_all(emitter, NULL);
    free_if_unused(emitter);
}
