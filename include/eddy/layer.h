/*
 * What the core offers to code that builds on it, as streams, the work pool and HTTP do: state for
 * each loop, a place in the tick, and a part in freeing, dumps and stall reports.
 */
#ifndef EDDY_LAYER_H
#define EDDY_LAYER_H

#include <eddy/error.h>
#include <eddy/inspect.h>
#include <eddy/loop.h>
#include <eddy/memory.h>

EDDY_BEGIN_DECLS

/** A layer's operations, each of them optional. Its address identifies the layer. */
typedef struct eddy_layer {
    /** sizeof(eddy_layer). */
    size_t size;
    /** Bytes of zeroed state that each loop keeps for the layer. */
    size_t state_size;
    /** After eddy_notify(), with the posted callbacks. */
    void (*notified)(eddy_loop *loop, void *state);
    /** When EDDY_PHASE_IO was requested: after the readers and writers. */
    void (*io)(eddy_loop *loop, void *state);
    /** When EDDY_PHASE_CLOSE was requested: after the immediates. */
    void (*close)(eddy_loop *loop, void *state);
    /** When EDDY_PHASE_FLUSH was requested: before the wait, and at the end of the tick. */
    void (*flush)(eddy_loop *loop, void *state);
    /**
     * The backend instance was replaced, and operations in flight on the old one are gone. If
     * `forked`, this is a child process, without the parent's other threads. It may be called from
     * inside any call on the loop, so it runs no handlers. If the new instance fails to start, it
     * is called all the same, and again once one has.
     */
    void (*restarted)(eddy_loop *loop, void *state, bool forked);
    /** Writes a line for each live object, for eddy_dump(). */
    void (*dump)(eddy_loop *loop, void *state, FILE *out);
    /**
     * eddy_loop_free() has begun: close every object. Layers are told newest first, and then the
     * flush and close phases run until neither is requested.
     */
    void (*shutdown)(eddy_loop *loop, void *state);
    /** Frees what the state points to, after every layer has shut down. It runs no handlers. */
    void (*release)(eddy_loop *loop, void *state);
    /**
     * After eddy_request_trim(): frees the spare memory that hasn't been needed since the last such
     * call. It runs no handlers, and returns true to be called again.
     */
    bool (*trim)(eddy_loop *loop, void *state);
    /**
     * The thread that last ran the loop has called exit(), perhaps from a handler, and the loop
     * hasn't been freed: write out what would be lost. It may block, and runs no handlers.
     * eddy_loop_is_closing() is true meanwhile. A forked copy that wasn't taken over is skipped.
     */
    void (*exiting)(eddy_loop *loop, void *state);
} eddy_layer;

/**
 * Returns the loop's state for `layer`, which must outlive the loop, making it on first use. Making
 * it fails with ENOMEM, or with ECANCELED once eddy_loop_free() has begun.
 */
EDDY_API void *eddy_layer_state(eddy_loop *loop, const eddy_layer *layer);

/** The phases that layers can ask for. */
enum {
    EDDY_PHASE_IO = 1,
    EDDY_PHASE_CLOSE = 2,
    EDDY_PHASE_FLUSH = 4,
};

/**
 * Has every layer called once in each of `phases`. A request is work, keeps the loop from sleeping
 * and can't fail. One made during its own phase is for the next time. The I/O and close phases
 * count as having run a callback, so they end a waiting eddy_tick().
 */
EDDY_API void eddy_request_phases(eddy_loop *loop, unsigned phases);

/**
 * Has every layer's `trim` called in about a second, and then once a second until none returns
 * true; a run that runs out of work calls them at once, twice. It can't fail, isn't work, and
 * doesn't end a waiting eddy_tick().
 */
EDDY_API void eddy_request_trim(eddy_loop *loop);

/**
 * Now or while the loop is being freed, has eddy_loop_free() return this thread's last failure,
 * `error`, which no handler has heard of. The first such failure stands.
 */
EDDY_API void eddy_report_loss(eddy_loop *loop, int error);

/**
 * Wakes the loop and has every layer's `notified` called. Any thread may call it, while it knows
 * that the layer's `release` hasn't returned. It can't fail, and calls may merge.
 */
EDDY_API void eddy_notify(eddy_loop *loop);

/**
 * Has `to` hear the signals that wait for the listeners of `from`, for loops that start in turn but
 * must act as one. Neither may be in use on another thread. NULL is harmless.
 */
EDDY_API void eddy_copy_signals(eddy_loop *to, const eddy_loop *from);

/**
 * For the reader of `fd`, whose read has just found less than it had room for: the backend may put
 * off looking for what is left, for up to 50 ms. New input and the end are reported at once. Until
 * it is removed or added again, the reader may also be called when there is nothing to read.
 */
EDDY_API void eddy_reader_drained(eddy_loop *loop, int fd);

/**
 * Returns true if a time limit may fire after this tick's I/O. A reader must then not put off input
 * that has come, since eddy_add_time_limit() promises that it goes first.
 */
EDDY_API bool eddy_time_limit_is_due(const eddy_loop *loop);

/** Kinds of work that the core can't see for itself. */
typedef enum eddy_pending {
    /** Keeps the loop alive. Unlike eddy_hold(), the program can't undo it by mistake. */
    EDDY_PENDING_OBJECT,
    /** Also has every tick ask the backend, even if no descriptor is watched. */
    EDDY_PENDING_IO,
    /** Also keeps the virtual clock from jumping, as a job on another thread needs. */
    EDDY_PENDING_JOB,
} eddy_pending;

/** Adds `change`, which may be negative, to the loop's count of pending work of one kind. */
EDDY_API void eddy_count_pending(eddy_loop *loop, eddy_pending kind, int change);

/** Returns true once eddy_loop_free() has begun, when a layer must refuse to make new objects. */
EDDY_API bool eddy_loop_is_closing(const eddy_loop *loop);

/**
 * Returns true in a forked child that hasn't yet taken its copy of the loop over. A layer must then
 * leave alone whatever it shares with the parent, such as the backend, sockets and unsent output.
 */
EDDY_API bool eddy_loop_is_inherited(const eddy_loop *loop);

/**
 * Call this before a handler of the program's, so that stall reports name it. If it returns true,
 * call eddy_handler_end() afterwards. Pairs may nest. The strings are as in eddy_stall, and must
 * last until then.
 */
EDDY_API bool eddy_handler_begin(eddy_loop *loop, const char *kind, const char *id_kind,
                                 uint64_t id, eddy_any_fn fn);

/** Ends the innermost eddy_handler_begin() that returned true. */
EDDY_API void eddy_handler_end(eddy_loop *loop);

/**
 * Copies a caller's struct that starts with its own size, such as options or a handler table, into
 * `to`, which has `size` bytes. Fields that the caller's version lacks are zeroed, and so is all of
 * it if `from` is NULL. Fails with -EINVAL, naming `type`, if the size field isn't set or the
 * caller has set a field that this library doesn't know.
 */
EDDY_API int eddy_copy_sized(void *to, size_t size, const void *from, const char *type);

EDDY_END_DECLS

#endif
