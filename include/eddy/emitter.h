/*
 * Named events with listeners. An emitter needs no loop, and belongs to one thread at a time.
 *
 * Listeners run in the order added. A listener may add, remove, emit again or free the emitter. One
 * that is removed never runs again, and one that is added waits for the next emit.
 *
 * A call that is given the NULL of a failed eddy_emitter_new() repeats that failure, or does
 * nothing.
 */
#ifndef EDDY_EMITTER_H
#define EDDY_EMITTER_H

#include <eddy/inspect.h>
#include <eddy/loop.h>

EDDY_BEGIN_DECLS

/** A set of events. Names are case-sensitive, and are copied. */
typedef struct eddy_emitter eddy_emitter;

/** A listener. `payload` comes from eddy_emit(), and `arg` from the call that added it. */
typedef void (*eddy_listener_fn)(void *payload, void *arg);

/** Makes an emitter, which the caller frees. Fails with ENOMEM. */
EDDY_API eddy_emitter *eddy_emitter_new(void);

/** Frees an emitter. No listener runs after this, even in an emit under way. NULL is harmless. */
EDDY_API void eddy_emitter_free(eddy_emitter *emitter);

/** Adds a listener. One that is added twice runs twice. Fails with -EINVAL or -ENOMEM. */
EDDY_API int eddy_on(eddy_emitter *emitter, const char *event, eddy_listener_fn fn, void *arg);

/** As eddy_on(), but the listener is removed just before it first runs. */
EDDY_API int eddy_once(eddy_emitter *emitter, const char *event, eddy_listener_fn fn, void *arg);

/** Removes the oldest listener with this `fn` and `arg`. Returns false if there is none. */
EDDY_API bool eddy_off(eddy_emitter *emitter, const char *event, eddy_listener_fn fn, void *arg);

/** Removes every listener of `event`, or of all events if that is NULL. */
EDDY_API void eddy_off_all(eddy_emitter *emitter, const char *event);

/** Returns how many listeners `event` has. */
EDDY_API size_t eddy_listener_count(const eddy_emitter *emitter, const char *event);

/** Calls the listeners of `event` and returns how many ran. It needs no memory. */
EDDY_API size_t eddy_emit(eddy_emitter *emitter, const char *event, void *payload);

/* The rest is for objects that are emitters, such as servers, and want typed listeners. */

/** Casts `fn` back to its real type, and calls it with the parts of `payload`. */
typedef void (*eddy_adapter_fn)(eddy_any_fn fn, void *payload, void *arg);

/** As eddy_on(), for a listener of any type, which is called through `adapter`. */
EDDY_API int eddy_on_typed(eddy_emitter *emitter, const char *event, eddy_adapter_fn adapter,
                           eddy_any_fn fn, void *arg);

/** As eddy_off(), for a listener that eddy_on_typed() added. */
EDDY_API bool eddy_off_typed(eddy_emitter *emitter, const char *event, eddy_any_fn fn, void *arg);

/** One event of an emitter, for emitting it often without looking its name up. */
typedef struct eddy_event eddy_event;

/**
 * Returns the event called `name`, which lasts until the emitter is freed, however listeners come
 * and go. Fails with EINVAL or ENOMEM.
 */
EDDY_API eddy_event *eddy_emitter_event(eddy_emitter *emitter, const char *name);

/** As eddy_emit(). With NULL, nothing runs. */
EDDY_API size_t eddy_event_emit(eddy_event *event, void *payload);

/**
 * Has the listeners count as handlers of `loop`, so that its stall reports name them, with the
 * event as their kind. The loop must outlive the last emit.
 */
EDDY_API void eddy_emitter_set_loop(eddy_emitter *emitter, eddy_loop *loop);

/** Returns the oldest listener of `event`, or NULL, for a layer's dump. */
EDDY_API eddy_any_fn eddy_first_listener(const eddy_emitter *emitter, const char *event);

EDDY_END_DECLS

#endif
