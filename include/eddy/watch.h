/*
 * Watching a file, a folder or a whole tree for changes.
 *
 * A watch is on a path, and not on the file that is there now. The path needn't exist, and the
 * watch goes on when the file, a folder above it or a symbolic link on the way is removed, renamed
 * or replaced. The disk is read on the work pool, never on the loop's thread.
 *
 * The loop owns a watch, and frees it when its `close` handler returns. A watch belongs to its
 * loop's thread. In a forked child that uses its copy of the loop, each watch starts afresh and
 * reports EDDY_CHANGE_LOOK_AGAIN; the parent's are not disturbed.
 */
#ifndef EDDY_WATCH_H
#define EDDY_WATCH_H

#include <eddy/loop.h>

EDDY_BEGIN_DECLS

/** A watched path. */
typedef struct eddy_watch eddy_watch;

/** What has happened. A rename is a removal of the old path and a change to the new one. */
typedef enum eddy_change_kind {
    /** The path has come to exist. A folder is reported before everything in it. */
    EDDY_CHANGE_CREATED = 1,
    /**
     * A file's contents or attributes may have changed, or another file has taken its name. For a
     * folder: its owner or mode has changed, or another folder has taken its name.
     */
    EDDY_CHANGE_MODIFIED,
    /** The path no longer exists. A folder is reported after everything in it. */
    EDDY_CHANGE_REMOVED,
    /**
     * Changes may have been lost, as when they came faster than they were read. Read again whatever
     * matters under the watched path. From this report on, changes are sure to be seen again. Up to
     * 65,536 events can wait for one watch, besides those in the kernel's queue.
     */
    EDDY_CHANGE_LOOK_AGAIN,
} eddy_change_kind;

/** One change. It and its strings are valid during the handler only. */
typedef struct eddy_change {
    /** sizeof(eddy_change) in the library. */
    size_t size;
    /** What changed: the watched path as it was given, followed by `relative`. */
    const char *path;
    /** The part of `path` below the watched folder, such as "src/a.c"; "" for the path itself. */
    const char *relative;
    eddy_change_kind kind;
    /** Whether it is a folder, or was one until it was removed. */
    bool is_folder;
} eddy_change;

/** A watch's handlers, each of them optional. They may make any call that a callback may. */
typedef struct eddy_watch_handlers {
    /** sizeof(eddy_watch_handlers). */
    size_t size;
    /**
     * Comes once: every change from now on is sure to be seen. One made earlier may not be, so this
     * is the time to read the files for the first time.
     */
    void (*ready)(eddy_watch *watch, void *arg);
    /** Several changes to a path may be reported as one, and one as several. */
    void (*change)(eddy_watch *watch, const eddy_change *change, void *arg);
    /**
     * Part of the job can't be done as it should, and `message` names the path and the cause. The
     * watch goes on. What is past a system limit (-ENOSPC, -EMFILE) is polled, a folder that can't
     * be read (-EACCES) is followed once it can, and anything else is tried again.
     */
    void (*error)(eddy_watch *watch, int error, const char *message, void *arg);
    /** Comes exactly once, and last: after eddy_watch_close(), or from eddy_loop_free(). */
    void (*close)(eddy_watch *watch, void *arg);
} eddy_watch_handlers;

/** Options for eddy_watch_path(). Zero is the default for each. */
typedef struct eddy_watch_options {
    /** sizeof(eddy_watch_options). */
    size_t size;
    /** The pause between two looks at whatever is polled. The default is a second. */
    eddy_ns poll_interval;
    /**
     * Names to leave out, with all that is under them, such as ".git" or "*.o": patterns as for
     * fnmatch(), without slashes, and then a NULL.
     */
    const char *const *ignore;
    /** Watches the whole tree under a folder, and not only the folder's own entries. */
    bool recursive;
    /** Polls everything. By default only file systems that are known to have no events are. */
    bool poll;
    /** Reports what is there at the start as EDDY_CHANGE_CREATED, before `ready`. */
    bool report_existing;
    /** Leave these zero. */
    bool reserved[5];
} eddy_watch_options;

/**
 * Starts to watch `path`. A relative path counts from the working folder at this call. Symbolic
 * links in `path` are followed, up to 40; those found inside a folder are reported as files.
 * `options` may be NULL, and everything is copied.
 *
 * Fails with EINVAL, ENAMETOOLONG, ENOMEM, ECANCELED while the loop is being freed, or EMFILE with
 * a message that names the limit. No handler runs after a failure.
 */
EDDY_API eddy_watch *eddy_watch_path(eddy_loop *loop, const char *path,
                                     const eddy_watch_options *options,
                                     const eddy_watch_handlers *handlers, void *arg);

/**
 * Ends a watch. Only `close` follows, in a later phase or tick. NULL, or a second call before
 * `close` has returned, is harmless.
 */
EDDY_API void eddy_watch_close(eddy_watch *watch);

/** Says whether the watch keeps the loop alive once it is ready, as it does at first. */
EDDY_API void eddy_watch_reference(eddy_watch *watch, bool referenced);

/** Returns true if any part of the watch is being polled. It is known from `ready` on. */
EDDY_API bool eddy_watch_is_polling(const eddy_watch *watch);

/** Returns the watch's loop. */
EDDY_API eddy_loop *eddy_watch_loop(const eddy_watch *watch);

EDDY_END_DECLS

#endif
