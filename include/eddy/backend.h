/*
 * Listing the backends, and writing one.
 *
 * A backend sets a descriptor's interest, waits, and reports what is ready. It never runs a user's
 * callback. Timers, queues, signals, wake-ups, always-ready files and stale events are the core's.
 */
#ifndef EDDY_BACKEND_H
#define EDDY_BACKEND_H

#include <eddy/error.h>
#include <eddy/loop.h>
#include <eddy/memory.h>

EDDY_BEGIN_DECLS

/** Interest and readiness. An error or a full hang-up is reported as both of the first two. */
enum {
    EDDY_READABLE = 1,
    EDDY_WRITABLE = 2,
    /** The descriptor was closed while watched. The core stops watching it. */
    EDDY_NOT_OPEN = 4,
};

/** What a backend can do, for eddy_backend.flags. */
enum {
    /**
     * `watch` itself fails with -EBADF for a closed descriptor and -EPERM for a regular file.
     * Without this flag the core finds both with fstat() and keeps them from the backend.
     */
    EDDY_BACKEND_CHECKS_FDS = 1,
    /** The kernel adds the thread's timer slack to a timeout, so the core takes it off first. */
    EDDY_BACKEND_HAS_SLACK = 2,
};

/** A backend. Operations fail with a negative errno. */
typedef struct eddy_backend {
    /** sizeof(eddy_backend). */
    size_t size;
    /** Up to 31 lower-case letters, digits and underscores. */
    const char *name;
    /** EDDY_BACKEND_* bits. */
    unsigned flags;

    /**
     * Starts an instance for `loop` and stores it in `*state`. Its descriptors are close-on-exec.
     * Those opened here never get the numbers 0 to 2. On failure, it says why with eddy_fail().
     */
    int (*open)(eddy_loop *loop, void **state);

    /**
     * Frees an instance, which may still be watching descriptors. If `forked`, this is a child's
     * copy, and the kernel objects that it shares with the parent must stay as they are. The core
     * makes no other call on such a copy.
     */
    void (*close)(void *state, bool forked);

    /**
     * Changes the level-triggered interest in `fd` from `before` to `after`, which are sets of
     * EDDY_READABLE and EDDY_WRITABLE and not both empty.
     *
     * The number may belong to another file than last time, so `before` may equal `after`. When
     * `after` is `before` with bits taken away, `fd` may be closed already. When `after` is 0, the
     * backend holds nothing of the file once it returns.
     *
     * `token` is never 0, and is for eddy_backend_ready(). -EPERM says that the file can't be
     * waited for, which makes it always ready. -ESTALE asks the core for a new instance. After any
     * other failure the interest is still `before`, unless `after` is 0.
     */
    int (*watch)(void *state, int fd, unsigned before, unsigned after, uint32_t token);

    /**
     * Waits until something is ready or `timeout` has passed, and calls eddy_backend_ready() for
     * every ready descriptor. `timeout` is 0, EDDY_FOREVER or at most a day; round it up. Returning
     * early, with 0 or -EINTR, is harmless. -ESTALE asks the core for a new instance.
     */
    int (*wait)(void *state, eddy_ns timeout);

    /**
     * Optional. Hands pending changes to the kernel and returns a descriptor that is readable
     * whenever `wait` has something to report.
     */
    int (*embed)(void *state);

    /** Not used. */
    void (*reserved)(void);

    /**
     * Optional, with EDDY_BACKEND_CHECKS_FDS. Returns true if `fd`, which is being watched, is
     * known to have been closed or given to another file since its last `watch`.
     */
    bool (*has_lost)(void *state, int fd);

    /**
     * Optional. eddy_run() has begun, or is about to return. In between, the loop stays on one
     * thread and isn't embedded. It returns 0, or -ESTALE to ask for a new instance.
     */
    int (*running)(void *state, bool is_running);

    /** Optional. Passes on eddy_reader_drained() for a watched descriptor. */
    void (*drained)(void *state, int fd);
} eddy_backend;

/**
 * Reports `events` on `fd`, from inside `wait`. It only takes note, and never calls the backend.
 *
 * A backend whose registrations follow the file passes the `token` of the `watch` call that made
 * the registration. An old token shows the core a registration that has outlived its descriptor,
 * and it replaces the instance. Other backends pass 0.
 */
EDDY_API void eddy_backend_ready(eddy_loop *loop, int fd, uint32_t token, unsigned events);

/**
 * Adds a backend, which eddy_loop_new() and $EDDY_BACKEND then find by name, and which comes last
 * in the default order. The struct and its name are copied. Any thread may call it. Fails with
 * -EEXIST if the name is taken, -EINVAL for a bad name or a missing operation, or -ENOMEM.
 */
EDDY_API int eddy_register_backend(const eddy_backend *backend);

/**
 * Returns the name of the backend at `index` in the default order, or NULL past the last. The list
 * includes backends that weren't built or can't start.
 */
EDDY_API const char *eddy_backend_name(size_t index);

/**
 * Starts and stops the named backend. Returns 0 if it works; otherwise a negative errno, with the
 * reason alone in eddy_last_error().
 */
EDDY_API int eddy_backend_check(const char *name);

EDDY_END_DECLS

#endif
